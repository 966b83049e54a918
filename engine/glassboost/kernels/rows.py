"""Which rows are in which node."""

from collections import namedtuple
from typing import Any

import numpy as np

from glassboost.kernels.chance import uniform
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.derivatives import curvature
from glassboost.kernels.growth import SQUARES, Grower
from glassboost.kernels.memory import Bytes, Indices, Struct, copy, pointer_to, prefetch
from glassboost.kernels.routing import go_right, goes_right
from glassboost.kernels.table import BYTES, row_goes_right
from glassboost.kernels.vectors import (
    CAN_COMPRESS,
    compress,
    convert,
    count_true,
    from_bits,
    interleave,
    lane_numbers,
    load,
    look_up,
    pick,
    splat,
    store,
    to_bits,
    total,
    unzip,
    where,
)

# For each byte: the places of its zero bits, then of its one bits.
PICKS = (np.arange(256)[:, None] >> np.arange(8) & 1).argsort(kind="stable").astype(np.uint8)
Units = namedtuple("Units", "g_scale h_scale count_bits count steepness")
_Rule = namedtuple("_Rule", "cut missing_left set_bytes")  # a copy that can stay in registers


@helper
def span_of(grower: Grower, shard: int, node: int) -> Indices:
    return grower.spans + 2 * (shard * grower.capacity + node)


@helper
def _is_drawn(key: int, row: int, share: float) -> bool:
    return uniform(key, row) < share


@helper
def units_of(grower: Grower) -> Units:
    bits = grower.count_bits
    return Units(grower.g_scale, grower.h_scale / (1 << bits), bits, np.int64(bits > 0), grower.steepness)


@helper
def to_whole(units: Units, g: Any, h: Any) -> tuple[Any, Any]:
    """Rows' g and h as they are summed: h is at least one unit, and may carry the count."""
    h = max(convert(h * units.h_scale, np.int64), 1) << units.count_bits | units.count
    return convert(g * units.g_scale, np.int64), h


class Draw(Struct):
    key: int
    share: float
    first: int  # the first row's number among all training rows
    rows: int
    drawn: Bytes


@Kernel
def draw_rows(job: Draw, _: int, __: int) -> None:
    """The rows that a tree draws, for the steps that run in Python."""
    key, share, drawn = job.key, job.share, job.drawn
    first = job.first
    for row in range(job.rows):
        drawn[row] = _is_drawn(key, first + row, share)


@Kernel
def rows_are_elsewhere(grower: Grower, _: int, __: int) -> None:
    """In place of `open_rows`, for a grower that is told the root's span and totals."""


@Kernel
def open_rows(grower: Grower, shard: int, _: int) -> None:
    """Put a shard's drawn rows in the root, and sum their cells."""
    start, stop = grower.shard_starts[shard], grower.shard_starts[shard + 1]
    order, drawn, end = grower.order, grower.chosen_rows, stop
    if not drawn and grower.subsample < 1:
        key, share, drawn = grower.row_key, grower.subsample, grower.sides
        for row in range(start, stop):
            drawn[row] = _is_drawn(key, row, share)
    if drawn:
        end = start
        for row in range(start, stop):
            order[end], end = row, end + drawn[row]
    else:
        for row in range(start, stop):
            order[row] = row
    derivatives, width, units = grower.derivatives, grower.width, units_of(grower)
    G = H = squares = splat(0, np.int64, 8)
    needs_squares = grower.table.has_screened_sets
    for row in range(start, stop, 8):
        if width == 1:
            g = load(derivatives + row, 8)
            g, h = to_whole(units, g, curvature(units.steepness, g))
        else:
            g, h = unzip(load(derivatives + 2 * row, 16))
            g, h = to_whole(units, g, h)
            store(pointer_to(derivatives, np.int64) + 2 * row, interleave(g, h))
        kept = convert(load(drawn + row, 8), np.int64) if drawn else splat(1, np.int64, 8)
        counts = (kept > 0) & (lane_numbers(np.int64, 8) < stop - row)
        g = where(counts, g, 0)
        G, H = G + g, H + where(counts, h, 0)
        if needs_squares:
            size = convert(g, np.float64)
            squares += convert(size * size * (1 / SQUARES), np.int64)
    span = span_of(grower, shard, 0)
    span[0], span[1] = start, end
    totals = grower.shard_totals + 3 * shard
    totals[0], totals[1], totals[2] = total(G), total(H), total(squares)


@helper
def _deal(picks: Bytes, rows: Indices, go: Any, lefts: Indices, rights: Indices) -> None:
    """Sixteen rows to their sides. Each side may get leftovers, up to its sixteenth place."""
    if CAN_COMPRESS:
        sixteen = load(rows, 16)
        store(lefts, compress(sixteen, ~go))
        store(rights, compress(sixteen, go))
        return
    for first in range(0, 16, 8):
        eight, bits = load(rows + first, 8), to_bits(go) >> first & 255
        store(lefts, look_up(eight, convert(load(picks + 8 * bits, 8), np.int32)))
        store(rights, look_up(eight, convert(load(picks + 8 * (bits ^ 255), 8), np.int32)))
        gone = count_true(from_bits(bits, 8))
        lefts, rights = lefts + (8 - gone), rights + gone


@Kernel
def partition(grower: Grower, task: int, worker: int) -> None:
    """Apply the planned splits, in place: left rows close up, and right rows wait aside to follow them."""
    table, sets, shards, tasks = grower.table, grower.sets, grower.shard_count, grower.row_tasks
    order, aside, picks = grower.order, grower.benches[worker].aside, grower.picks
    for shard in range(shards * task // tasks, shards * (task + 1) // tasks):
        for split in range(grower.split_count):
            node, span = grower.nodes[grower.splits[split]], span_of(grower, shard, grower.splits[split])
            start, stop = np.int64(span[0]), np.int64(span[1])
            done = left = start
            codes, rule = (
                table.codes + node.feature * table.stride,
                _Rule(node.cut, node.missing_left, node.set_bytes),
            )
            while table.layout == BYTES and done + 16 <= stop:
                prefetch(codes + order[done + 64])
                rights = go_right(rule, sets, pick(codes, order + done, 16))
                _deal(picks, order + done, rights, order + left, aside + (done - left))
                done, left = done + 16, left + 16 - count_true(rights)
            for at in range(done, stop):
                row = aside[at - left] = order[left] = order[at]
                if table.layout == BYTES:
                    right = goes_right(rule, sets, codes[row])
                else:
                    right = grower.sides[row] = row_goes_right(table, node, sets, row)
                left += 1 - right
            copy(order + left, aside, stop - left)
            children = span_of(grower, shard, node.left)
            children[0], children[1], children[2], children[3] = start, left, left, stop

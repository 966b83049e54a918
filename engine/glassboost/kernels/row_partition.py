"""Keeping track of which rows are in which node.

`grower.row_order` holds row numbers. Within each shard, a node's rows are one span of it. Splitting the node
rearranges that span, so that the left child's rows come before the right child's.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.derivatives import hessian_from_gradient
from glassboost.kernels.grower_state import SQUARES, Grower
from glassboost.kernels.memory import Bytes, Indices, Struct, copy, pointer_to, prefetch
from glassboost.kernels.rng import uniform
from glassboost.kernels.routing import go_right, goes_right
from glassboost.kernels.table import DENSE, row_goes_right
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

# For each byte: the positions of its zero bits, then those of its one bits.
SHUFFLES = (np.arange(256)[:, None] >> np.arange(8) & 1).argsort(kind="stable").astype(np.uint8)
Quantization = namedtuple("Quantization", "gradient_scale hessian_scale count_bits count hessian_factor")
_Rule = namedtuple("_Rule", "cut missing_left set_bytes")  # a copy that can stay in registers


@inlined
def span_of(grower: Grower, shard: int, node: int) -> Indices:
    """Return a pointer to the start and stop of a node's rows in `grower.row_order`, within one shard."""
    return grower.spans + 2 * (shard * grower.capacity + node)


@inlined
def _is_drawn(key: int, row: int, fraction: float) -> bool:
    return uniform(key, row) < fraction


@inlined
def quantization_of(grower: Grower) -> Quantization:
    """Return what `quantize` needs to know about the tree, in a form that can stay in registers."""
    bits = grower.count_bits
    hessian_scale = grower.hessian_scale / (1 << bits)
    return Quantization(grower.gradient_scale, hessian_scale, bits, np.int64(bits > 0), grower.hessian_factor)


@inlined
def quantize(quantization: Quantization, g: Any, h: Any) -> tuple[Any, Any]:
    """Return vectors of gradients and Hessians as the integers that are summed.

    Each Hessian is at least 1, so a bin with rows is never empty. Its low bits may hold a count of 1.
    """
    h = max(convert(h * quantization.hessian_scale, np.int64), 1) << quantization.count_bits
    return convert(g * quantization.gradient_scale, np.int64), h | quantization.count


class RowSample(Struct):
    """The arguments of `draw_rows`."""

    key: int  # the grower's `row_key`
    fraction: float  # the probability that a row is drawn
    first: int  # the first row's number among all training rows
    rows: int  # the number of rows
    drawn: Bytes  # (rows,): the result, 1 for each row that is drawn


@Kernel
def draw_rows(job: RowSample, _: int, __: int) -> None:
    """Mark the rows that a tree draws, just as `fill_root` draws them, for the steps that run in Python."""
    key, fraction, drawn = job.key, job.fraction, job.drawn
    first = job.first
    for row in range(job.rows):
        drawn[row] = _is_drawn(key, first + row, fraction)


@Kernel
def skip_fill_root(grower: Grower, _: int, __: int) -> None:
    """Do nothing. It replaces `fill_root` on a cluster, where the workers supply the root's sums."""


@Kernel
def fill_root(grower: Grower, shard: int, _: int) -> None:
    """Put one shard's drawn rows in the root, turn the gradients and Hessians into integers, and sum them."""
    start, stop = grower.shard_starts[shard], grower.shard_starts[shard + 1]
    order, drawn, end = grower.row_order, grower.chosen_rows, stop
    if not drawn and grower.subsample < 1:
        key, fraction, drawn = grower.row_key, grower.subsample, grower.row_flags
        for row in range(start, stop):
            drawn[row] = _is_drawn(key, row, fraction)
    if drawn:
        end = start
        for row in range(start, stop):
            order[end], end = row, end + drawn[row]
    else:
        for row in range(start, stop):
            order[row] = row
    derivatives, width, quantization = grower.derivatives, grower.width, quantization_of(grower)
    G = H = squares = splat(0, np.int64, 8)
    needs_squares = grower.table.needs_dispersion
    for row in range(start, stop, 8):
        if width == 1:
            g = load(derivatives + row, 8)
            g, h = quantize(quantization, g, hessian_from_gradient(quantization.hessian_factor, g))
        else:
            g, h = unzip(load(derivatives + 2 * row, 16))
            g, h = quantize(quantization, g, h)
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


@inlined
def _partition_sixteen(shuffles: Bytes, rows: Indices, go: Any, lefts: Indices, rights: Indices) -> None:
    """Write sixteen row numbers to `lefts` or, where the mask `go` is true, to `rights`.

    Up to sixteen places may be overwritten on each side.
    """
    if CAN_COMPRESS:
        sixteen = load(rows, 16)
        store(lefts, compress(sixteen, ~go))
        store(rights, compress(sixteen, go))
        return
    for first in range(0, 16, 8):
        eight, bits = load(rows + first, 8), to_bits(go) >> first & 255
        store(lefts, look_up(eight, convert(load(shuffles + 8 * bits, 8), np.int32)))
        store(rights, look_up(eight, convert(load(shuffles + 8 * (bits ^ 255), 8), np.int32)))
        gone = count_true(from_bits(bits, 8))
        lefts, rights = lefts + (8 - gone), rights + gone


@Kernel
def partition(grower: Grower, task: int, worker: int) -> None:
    """Move the rows of each node in `grower.splits` to its children, within this task's shards.

    Rows that go left are packed at the start of the node's span. Those that go right are collected in spare
    memory, and then copied after them. Both keep their order.
    """
    table, sets, shards, tasks = grower.table, grower.sets, grower.shard_count, grower.row_tasks
    order, spare_rows, shuffles = grower.row_order, grower.scratches[worker].spare_rows, grower.shuffles
    for shard in range(shards * task // tasks, shards * (task + 1) // tasks):
        for split in range(grower.split_count):
            node, span = grower.nodes[grower.splits[split]], span_of(grower, shard, grower.splits[split])
            start, stop = np.int64(span[0]), np.int64(span[1])
            done = left = start
            bin_indices = table.bin_indices + node.feature * table.stride
            rule = _Rule(node.cut, node.missing_left, node.set_bytes)
            while table.layout == DENSE and done + 16 <= stop:
                prefetch(bin_indices + order[done + 64])
                rights = go_right(rule, sets, pick(bin_indices, order + done, 16))
                _partition_sixteen(shuffles, order + done, rights, order + left, spare_rows + (done - left))
                done, left = done + 16, left + 16 - count_true(rights)
            for at in range(done, stop):
                row = spare_rows[at - left] = order[left] = order[at]
                if table.layout == DENSE:
                    right = goes_right(rule, sets, bin_indices[row])
                else:
                    right = grower.row_flags[row] = row_goes_right(table, node, sets, row)
                left += 1 - right
            copy(order + left, spare_rows, stop - left)
            children = span_of(grower, shard, node.left)
            children[0], children[1], children[2], children[3] = start, left, left, stop

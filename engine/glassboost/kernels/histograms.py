"""Rows into histograms: gather a tile of rows once, then sweep it a few columns at a time to stay in L1."""

import numpy as np

from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import Bench, Grower
from glassboost.kernels.memory import Bytes, Ints, call, clear, copy, pointer_to, prefetch, scratch
from glassboost.kernels.rows import order_at, span_of
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import load, store

TILE = 1024
TILE_STRIDE = TILE + 8  # keeps a row's words out of one cache set
AHEAD = 24  # rows prefetched


@helper
def slot_cells(grower: Grower, slot: int, panel: int) -> Ints:
    return grower.pool + 2 * (slot * grower.table.cells + grower.table.panels[panel].cell)


@helper
def build(grower: Grower, worker: int, node: int, first: int, stop: int, panel: int, cells: Ints) -> None:
    """Write one panel's histogram of a node's rows from `first` to `stop`."""
    bench = grower.benches[worker]
    bench.node, bench.first, bench.stop, bench.cells = node, first, stop, cells
    call(grower.fill, grower, panel, worker)


@Kernel
def fill_part(grower: Grower, task: int, worker: int) -> None:
    part, panel = grower.parts[task % grower.part_count], task // grower.part_count
    build(grower, worker, part.node, part.first, part.stop, panel, slot_cells(grower, part.slot, panel))


@helper
def _next_tile(grower: Grower, bench: Bench) -> int:
    """List the request's next rows, followed by some more that are safe to prefetch."""
    order, skip, count = order_at(grower, grower.buds[bench.node].depth), bench.first, 0
    wanted = min(TILE + AHEAD, bench.stop - bench.first)
    for shard in range(grower.shard_count):
        span = span_of(grower, shard, bench.node)
        taken = min(span[1] - span[0] - skip, wanted - count)
        if taken > 0:
            copy(bench.tile_rows + count, order + (span[0] + skip), taken)
            count += taken
        skip = max(skip - (span[1] - span[0]), 0)
    bench.first += min(count, TILE)
    return min(count, TILE)


@helper
def _add(cells: Ints, code: int, cell: Ints) -> None:
    store(cells + 2 * code, load(cells + 2 * code, 2) + cell)


@helper
def _gather(bench: Bench, derivatives: Ints, packed: Ints, words: int, count: int) -> None:
    rows, cells, tile = bench.tile_rows, bench.tile_cells, bench.tile_words
    for at in range(count):
        row, later = np.int64(rows[at]), np.int64(rows[at + AHEAD])
        prefetch(packed + later * words)
        prefetch(derivatives + 2 * later)
        store(cells + 2 * at, load(derivatives + 2 * row, 2))
        for word in range(words):
            tile[word * TILE_STRIDE + at] = packed[row * words + word]


@helper
def _in_tile(bench: Bench, byte: int) -> Bytes:
    return pointer_to(bench.tile_words + byte // WORD * TILE_STRIDE, np.uint8) + byte % WORD


@Kernel
def fill_bytes(grower: Grower, index: int, worker: int) -> None:
    table, bench = grower.table, grower.benches[worker]
    panel, cells, tile_cells = table.panels[index], bench.cells, bench.tile_cells
    derivatives, packed = pointer_to(grower.derivatives, np.int64), table.packed + panel.packed
    live, live_count, starts = scratch(np.int64, 65), 0, table.byte_cells + panel.first_byte
    for byte in range(panel.words * WORD):
        live[live_count] = byte
        live_count += grower.live_bytes[panel.first_byte + byte]
    clear(cells, 2 * panel.cells_with_bundles)
    while live_count and bench.first < bench.stop:
        count = _next_tile(grower, bench)
        # Spelled out, so that each copy of the loop is unrolled for its width.
        if panel.words == 1:
            _gather(bench, derivatives, packed, 1, count)
        elif panel.words == 2:
            _gather(bench, derivatives, packed, 2, count)
        elif panel.words == 4:
            _gather(bench, derivatives, packed, 4, count)
        else:
            _gather(bench, derivatives, packed, 8, count)
        for first in range(0, live_count - 3, 4):
            a, b, c, d = live[first], live[first + 1], live[first + 2], live[first + 3]
            to_a, to_b, from_a, from_b = (
                cells + 2 * starts[a],
                cells + 2 * starts[b],
                _in_tile(bench, a),
                _in_tile(bench, b),
            )
            to_c, to_d, from_c, from_d = (
                cells + 2 * starts[c],
                cells + 2 * starts[d],
                _in_tile(bench, c),
                _in_tile(bench, d),
            )
            for at in range(count):
                cell = load(tile_cells + 2 * at, 2)
                _add(to_a, from_a[at * WORD], cell)
                _add(to_b, from_b[at * WORD], cell)
                _add(to_c, from_c[at * WORD], cell)
                _add(to_d, from_d[at * WORD], cell)
        for rest in range(live_count & -4, live_count):
            to_a, from_a = cells + 2 * starts[live[rest]], _in_tile(bench, live[rest])
            for at in range(count):
                _add(to_a, from_a[at * WORD], load(tile_cells + 2 * at, 2))
    moves = table.moves
    for move in range(panel.first_move, panel.end_move):
        _add(cells, moves[2 * move + 1], load(cells + 2 * moves[2 * move], 2))


@Kernel
def fill_lists(grower: Grower, index: int, worker: int) -> None:
    table, bench = grower.table, grower.benches[worker]
    derivatives, cells, rows = pointer_to(grower.derivatives, np.int64), bench.cells, bench.tile_rows
    starts, entries = table.row_starts + index * (table.rows + 1), table.entries
    clear(cells, 2 * table.panels[index].cells)
    while bench.first < bench.stop:
        for at in range(_next_tile(grower, bench)):
            row = rows[at]
            prefetch(starts + rows[at + AHEAD])
            prefetch(derivatives + 2 * rows[at + AHEAD])
            prefetch(entries + starts[rows[at + AHEAD // 2]])
            cell = load(derivatives + 2 * row, 2)
            for entry in range(starts[row], starts[row + 1]):
                _add(cells, entries[entry], cell)

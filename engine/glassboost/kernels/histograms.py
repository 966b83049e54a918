"""Rows into histograms: gather a tile of rows once, then sweep it a few columns at a time to stay in L1."""

import numpy as np

from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import Bench, Grower
from glassboost.kernels.memory import Bytes, Indices, Ints, call, clear, pointer_to, prefetch, scratch
from glassboost.kernels.rows import order_at, span_of
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import load, splat, store

TILE = 1024
TILE_STRIDE = TILE + 8  # keeps a row's words out of one cache set
AHEAD = 32  # rows prefetched
_RUN = 4  # rows swept between prefetches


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
def _list_rows(grower: Grower, bench: Bench, rows: Indices) -> int:
    """List up to a tile of the request's rows, and take them off it."""
    order, skip, count = order_at(grower, grower.buds[bench.node].depth), bench.first, 0
    wanted = min(TILE, bench.stop - bench.first)
    for shard in range(grower.shard_count if wanted else 0):
        span = span_of(grower, shard, bench.node)
        source, size = order + (span[0] + skip), span[1] - span[0]
        taken = max(min(size - skip, wanted - count), 0)
        for at in range(0, taken, 16):
            store(rows + (count + at), load(source + at, 16))
        count, skip = count + taken, max(skip - size, 0)
    store(rows + count, splat(0, np.int32, AHEAD))  # safe to prefetch
    bench.first += count
    return count


@helper
def _add(cells: Ints, code: int, cell: Ints) -> None:
    store(cells + 2 * code, load(cells + 2 * code, 2) + cell)


@helper
def _gather(bench: Bench, rows: Indices, derivatives: Ints, packed: Ints, words: int, count: int) -> None:
    cells, tile = bench.tile_cells, bench.tile_words
    for at in range(count):
        row, later = np.int64(rows[at]), np.int64(rows[at + AHEAD])
        prefetch(packed + later * words)
        prefetch(derivatives + 2 * later)
        store(cells + 2 * at, load(derivatives + 2 * row, 2))
        for word in range(words):
            tile[word * TILE_STRIDE + at] = packed[row * words + word]


@helper
def _column(bench: Bench, starts: Indices, byte: int) -> tuple[Bytes, Ints]:
    """A byte column's codes in the tile, and its cells."""
    codes = pointer_to(bench.tile_words + byte // WORD * TILE_STRIDE, np.uint8) + byte % WORD
    return codes, bench.cells + 2 * starts[byte]


@Kernel
def fill_bytes(grower: Grower, index: int, worker: int) -> None:
    table, bench = grower.table, grower.benches[worker]
    panel, cells, tile_cells = table.panels[index], bench.cells, bench.tile_cells
    derivatives, packed, words = pointer_to(grower.derivatives, np.int64), table.packed + panel.packed, panel.words
    live, live_count, starts = scratch(np.int64, 65), 0, table.byte_cells + panel.first_byte
    for byte in range(words * WORD):
        live[live_count] = byte
        live_count += grower.live_bytes[panel.first_byte + byte]
    clear(cells, 2 * panel.cells_with_bundles)
    rows, coming = bench.tile_rows, bench.tile_rows + TILE + AHEAD
    count = _list_rows(grower, bench, rows) if live_count else 0
    while count:
        # Spelled out, so that each copy of the loop is unrolled for its width.
        if words == 1:
            _gather(bench, rows, derivatives, packed, 1, count)
        elif words == 2:
            _gather(bench, rows, derivatives, packed, 2, count)
        elif words == 4:
            _gather(bench, rows, derivatives, packed, 4, count)
        else:
            _gather(bench, rows, derivatives, packed, 8, count)
        # Empty rows round the tile up. They repeat the first row's codes, which are sure to be in range.
        store(tile_cells + 2 * count, splat(0, np.int64, 8))
        for word in range(words):
            codes = bench.tile_words + word * TILE_STRIDE
            store(codes + count, splat(codes[0], np.int64, _RUN))
        coming_count, fetched = _list_rows(grower, bench, coming), 0
        for first in range(0, live_count - 3, 4):
            (from_a, to_a), (from_b, to_b) = _column(bench, starts, live[first]), _column(bench, starts, live[first + 1])
            (from_c, to_c), (from_d, to_d) = _column(bench, starts, live[first + 2]), _column(bench, starts, live[first + 3])
            for start in range(0, count, _RUN):
                if fetched < coming_count:  # memory is idle during the sweep, so the next tile can be on its way
                    prefetch(packed + coming[fetched] * words)
                    prefetch(derivatives + 2 * coming[fetched])
                    fetched += 1
                for at in range(start, start + _RUN):
                    a, b, c, d = from_a[at * WORD], from_b[at * WORD], from_c[at * WORD], from_d[at * WORD]
                    cell = load(tile_cells + 2 * at, 2)
                    _add(to_a, a, cell)
                    _add(to_b, b, cell)
                    _add(to_c, c, cell)
                    _add(to_d, d, cell)
        for rest in range(live_count & -4, live_count):
            from_a, to_a = _column(bench, starts, live[rest])
            for at in range(count):
                _add(to_a, from_a[at * WORD], load(tile_cells + 2 * at, 2))
        rows, coming, count = coming, rows, coming_count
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
        for at in range(_list_rows(grower, bench, rows)):
            row = rows[at]
            prefetch(starts + rows[at + AHEAD])
            prefetch(derivatives + 2 * rows[at + AHEAD])
            prefetch(entries + starts[rows[at + AHEAD // 2]])
            cell = load(derivatives + 2 * row, 2)
            for entry in range(starts[row], starts[row + 1]):
                _add(cells, entries[entry], cell)

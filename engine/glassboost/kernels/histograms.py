"""Rows into histograms."""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.derivatives import curvature
from glassboost.kernels.growth import Grower, Scratch
from glassboost.kernels.memory import Ints, address_of, call, clear, pointer_to, prefetch
from glassboost.kernels.rows import span_of, to_whole, units_of
from glassboost.kernels.table import WORD
from glassboost.kernels.tile import AHEAD, TILE, TILE_STRIDE, Tile, add_cell
from glassboost.kernels.vectors import convert, interleave, load, pick, splat, store

_NEAR_BYTES, _FAR_BYTES = 2**20, 2**22  # of a panel with its g and h: what L2 holds, and a fair share of L3


@helper
def slot_cells(grower: Grower, slot: int, panel: int) -> Ints:
    return grower.histograms + 2 * (slot * grower.table.cells + grower.table.panels[panel].cell)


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
def _list_rows(grower: Grower, bench: Scratch) -> int:
    """List up to a tile of the request's rows, and take them off it."""
    order, rows, skip, count = grower.order, bench.tile.rows, bench.first, 0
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
def _close_ranks(grower: Grower, bench: Scratch, panel: Any, word: int) -> int:
    """Move a word's drawn columns to its low bytes, list where their cells start, and return how many."""
    tile, first, width = bench.tile, panel.first_byte + word * WORD, 0
    codes, count = tile.words + word * TILE_STRIDE, tile.count
    for byte in range(WORD):
        if grower.live_bytes[first + byte]:
            tile.starts[width] = address_of(bench.cells + 2 * grower.table.byte_cells[first + byte])
            for at in range(0, count if byte > width else 0, 8):
                words = load(codes + at, 8)
                store(codes + at, words & ~(255 << 8 * width) | (words >> 8 * byte & 255) << 8 * width)
            width += 1
    return width


@helper
def _make_cells(grower: Grower, tile: Tile) -> None:
    """For rows that keep g alone."""
    cells, rows, derivatives, units = tile.cells, tile.rows, grower.derivatives, units_of(grower)
    for at in range(0, tile.count, 8):
        g = pick(derivatives, rows + at, 8)
        g, h = to_whole(units, g, curvature(units.steepness, g))
        store(cells + 2 * at, interleave(g, h))


@helper
def _aim(tile: Tile, source: Ints, words: int) -> None:
    """Have the sweep fetch the next tile's rows from `source`: a gather alone would wait for them."""
    rows, addresses = tile.rows, tile.addresses
    for at in range(0, tile.count, 8):
        store(addresses + at, convert(load(rows + at, 8), np.int64) * (WORD * words) + address_of(source))


@helper
def _unbundle(cells: Ints, move: Any) -> None:
    source, base, count = cells + 2 * move.source, cells + 2 * move.base, np.int64(move.count)
    summed = splat(0, np.int64, 2)
    for at in range(count):
        cell = load(source + 2 * at, 2)
        summed += cell
        add_cell(base, at, cell)
    store(cells + 2 * move.target, summed)


@Kernel
def fill_bytes(grower: Grower, index: int, worker: int) -> None:
    table, bench = grower.table, grower.benches[worker]
    panel, cells, tile = table.panels[index], bench.cells, bench.tile
    derivatives = pointer_to(grower.derivatives, np.int64)
    tile.all_cells = derivatives if grower.width == 2 else pointer_to(0, np.int64)
    tile.all_words = table.packed + panel.packed
    size = table.rows * (panel.words + grower.width) * WORD
    tile.is_near = size < _NEAR_BYTES
    clear(cells, 2 * panel.cells_with_bundles)
    later = _list_rows(grower, bench)
    while later:
        tile.count = later
        call(grower.gather_tile, tile, panel.words, 0)
        if grower.width == 1:
            _make_cells(grower, tile)
        later = _list_rows(grower, bench)
        for word in range(panel.words):
            tile.fetches = size > _FAR_BYTES and later > 0 and word < 2
            if tile.fetches:
                _aim(tile, tile.all_words if word else derivatives, panel.words if word else grower.width)
            call(grower.sweep_tile, tile, word, _close_ranks(grower, bench, panel, word))
    for move in range(panel.first_move, panel.end_move):
        _unbundle(cells, table.moves[move])


@Kernel
def fill_lists(grower: Grower, index: int, worker: int) -> None:
    table, bench = grower.table, grower.benches[worker]
    derivatives, cells, rows = pointer_to(grower.derivatives, np.int64), bench.cells, bench.tile.rows
    starts, entries = table.row_starts + index * (table.rows + 1), table.entries
    clear(cells, 2 * table.panels[index].cells)
    while bench.first < bench.stop:
        for at in range(_list_rows(grower, bench)):
            row = rows[at]
            prefetch(starts + rows[at + AHEAD])
            prefetch(derivatives + 2 * rows[at + AHEAD])
            prefetch(entries + starts[rows[at + AHEAD // 2]])
            cell = load(derivatives + 2 * row, 2)
            for entry in range(starts[row], starts[row + 1]):
                add_cell(cells, entries[entry], cell)

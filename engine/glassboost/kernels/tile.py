"""A tile of rows: gathered once, then swept eight columns at a time, so that their cells stay in L1.

The two loops are kernels of their own, which lets every address that they need stay in a register.
"""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, helper, unrolled
from glassboost.kernels.memory import Indices, Ints, Struct, pointer_to, prefetch, prefetch_to_l2
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import load, store

TILE = 1024
TILE_STRIDE = TILE + 8  # keeps a row's words out of one cache set
AHEAD = 32  # rows prefetched


class Tile(Struct):
    count: int
    rows: Indices  # then AHEAD more that are safe to prefetch
    cells: Ints  # each row's g and h
    words: Ints  # (WORD, TILE_STRIDE)
    all_words: Ints  # the table's, to gather from
    all_cells: Ints  # unset where the table has none
    starts: Ints  # for a sweep: the address of each byte's histogram
    addresses: Ints  # one for each row, which a sweep fetches meanwhile
    fetches: bool
    is_near: bool  # the table is so small that prefetching would only take time


@helper
def add_cell(cells: Ints, code: int, cell: Any) -> None:
    store(cells + 2 * code, load(cells + 2 * code, 2) + cell)


@helper
def _gather(width: int, tile: Tile) -> None:
    rows, cells, words, all_cells, all_words = (
        tile.rows,
        tile.cells,
        tile.words,
        tile.all_cells,
        tile.all_words,
    )
    is_near = tile.is_near
    for at in range(tile.count):
        row, later = np.int64(rows[at]), np.int64(rows[at + AHEAD])
        if not is_near:
            prefetch(all_words + later * width)
        if all_cells:
            if not is_near:
                prefetch(all_cells + 2 * later)
            store(cells + 2 * at, load(all_cells + 2 * row, 2))
        for word in range(WORD):
            if word < width:
                words[word * TILE_STRIDE + at] = all_words[row * width + word]


@Kernel
def gather_tile(tile: Tile, words: int, _: int) -> None:
    unrolled(_gather, words, WORD, (tile,))


@helper
def _sweep(width: int, tile: Tile, codes: Ints, starts: Any) -> None:
    cells, addresses, fetches = tile.cells, tile.addresses, tile.fetches
    for at in range(tile.count):
        word, cell = codes[at], load(cells + 2 * at, 2)
        if fetches:
            prefetch_to_l2(pointer_to(addresses[at], np.uint8))
        for byte in range(WORD):  # a fixed length, or the compiler unrolls the rows instead
            if byte < width:
                add_cell(pointer_to(starts[byte], np.int64), word >> 8 * byte & 255, cell)


@Kernel
def sweep_tile(tile: Tile, word: int, width: int) -> None:
    """Add each row to the histograms of the lowest `width` bytes of one of its words."""
    at = tile.starts
    starts = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    unrolled(_sweep, width, WORD, (tile, tile.words + word * TILE_STRIDE, starts))

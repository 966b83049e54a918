"""A tile of rows: gathered once, then swept eight columns at a time, so that their cells stay in L1.

The two loops are kernels of their own, which lets every address that they need stay in a register.
"""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined, unrolled
from glassboost.kernels.memory import Indices, Ints, Struct, pointer_to, prefetch, prefetch_to_l2
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import load, store

BATCH = 1024
BATCH_STRIDE = BATCH + 8  # keeps a row's words out of one cache set
AHEAD = 32  # rows prefetched


class RowBatch(Struct):
    count: int
    rows: Indices  # then AHEAD more that are safe to prefetch
    pairs: Ints  # each row's g and h
    words: Ints  # (WORD, TILE_STRIDE)
    all_words: Ints  # the table's, to gather from
    all_pairs: Ints  # unset where the table has none
    starts: Ints  # for a sweep: the address of each byte's histogram
    addresses: Ints  # one for each row, which a sweep fetches meanwhile
    fetches: bool
    is_near: bool  # the table is so small that prefetching would only take time


@inlined
def add_to_bin(histogram: Ints, bin_index: int, pair: Any) -> None:
    store(histogram + 2 * bin_index, load(histogram + 2 * bin_index, 2) + pair)


@inlined
def _gather(width: int, batch: RowBatch) -> None:
    rows, pairs, words, all_pairs, all_words = (
        batch.rows,
        batch.pairs,
        batch.words,
        batch.all_pairs,
        batch.all_words,
    )
    is_near = batch.is_near
    for at in range(batch.count):
        row, later = np.int64(rows[at]), np.int64(rows[at + AHEAD])
        if not is_near:
            prefetch(all_words + later * width)
        if all_pairs:
            if not is_near:
                prefetch(all_pairs + 2 * later)
            store(pairs + 2 * at, load(all_pairs + 2 * row, 2))
        for word in range(WORD):
            if word < width:
                words[word * BATCH_STRIDE + at] = all_words[row * width + word]


@Kernel
def gather_batch(batch: RowBatch, words: int, _: int) -> None:
    unrolled(_gather, words, WORD, (batch,))


@inlined
def _accumulate(width: int, batch: RowBatch, words: Ints, starts: Any) -> None:
    pairs, addresses, fetches = batch.pairs, batch.addresses, batch.fetches
    for at in range(batch.count):
        word, pair = words[at], load(pairs + 2 * at, 2)
        if fetches:
            prefetch_to_l2(pointer_to(addresses[at], np.uint8))
        for byte in range(WORD):  # a fixed length, or the compiler unrolls the rows instead
            if byte < width:
                add_to_bin(pointer_to(starts[byte], np.int64), word >> 8 * byte & 255, pair)


@Kernel
def accumulate_batch(batch: RowBatch, word: int, width: int) -> None:
    """Add each row to the histograms of the lowest `width` bytes of one of its words."""
    at = batch.starts
    starts = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    unrolled(_accumulate, width, WORD, (batch, batch.words + word * BATCH_STRIDE, starts))

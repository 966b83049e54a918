"""The inner loops of building a histogram, which work on one batch of a node's rows.

A node's rows lie scattered in the table, so a batch is first gathered into adjacent memory. It is then added
to the histograms of eight features at a time, which are few enough to stay in the L1 cache. The two loops are
kernels of their own, which lets every address that they need stay in a register.
"""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined, unrolled
from glassboost.kernels.memory import Indices, Ints, Struct, pointer_to, prefetch, prefetch_to_l2
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import load, store

BATCH = 1024  # the most rows in a batch
BATCH_STRIDE = BATCH + 8  # keeps a row's words out of one cache set
AHEAD = 32  # how many rows ahead to prefetch


class RowBatch(Struct):
    """Up to BATCH rows of one node, copied from the table."""

    count: int  # the number of rows
    rows: Indices  # (BATCH + AHEAD,): their row numbers, then some that are safe to prefetch
    pairs: Ints  # (BATCH, 2): each row's gradient and Hessian, as integers
    words: Ints  # (WORD, BATCH_STRIDE): `words[w, i]` holds eight bin indices of row i, a byte each
    all_words: Ints  # (table rows, words): the feature group's packed rows, to gather from
    all_pairs: Ints  # (table rows, 2): the pairs to gather from; unset where only gradients are stored
    starts: Ints  # (WORD,): the address of the histogram for each byte of the current word
    addresses: Ints  # (BATCH,): addresses of the next batch's data
    prefetches: bool  # whether `accumulate_batch` prefetches those addresses
    fits_cache: bool  # the table is so small that prefetching would only take time


@inlined
def add_to_bin(histogram: Ints, bin_index: int, pair: Any) -> None:
    """Add a (gradient, Hessian) pair to one bin, with a single vector addition."""
    store(histogram + 2 * bin_index, load(histogram + 2 * bin_index, 2) + pair)


@inlined
def _gather(word_count: int, batch: RowBatch) -> None:
    """Do the work of `gather_batch`, for rows of `word_count` words."""
    rows, pairs, words = batch.rows, batch.pairs, batch.words
    all_pairs, all_words, fits_cache = batch.all_pairs, batch.all_words, batch.fits_cache
    for at in range(batch.count):
        row, later = np.int64(rows[at]), np.int64(rows[at + AHEAD])
        if not fits_cache:
            prefetch(all_words + later * word_count)
        if all_pairs:
            if not fits_cache:
                prefetch(all_pairs + 2 * later)
            store(pairs + 2 * at, load(all_pairs + 2 * row, 2))
        for word in range(WORD):
            if word < word_count:
                words[word * BATCH_STRIDE + at] = all_words[row * word_count + word]


@Kernel
def gather_batch(batch: RowBatch, word_count: int, _: int) -> None:
    """Copy the bin indices, gradients and Hessians of `batch.rows` from the table into the batch."""
    unrolled(_gather, word_count, WORD, (batch,))


@inlined
def _accumulate(byte_count: int, batch: RowBatch, words: Ints, starts: Any) -> None:
    """Add each row's gradient and Hessian to its bin in `byte_count` histograms.

    This is the innermost loop of training. Each byte of a row's word is its bin index in one histogram.
    """
    pairs, addresses, prefetches = batch.pairs, batch.addresses, batch.prefetches
    for at in range(batch.count):
        word, pair = words[at], load(pairs + 2 * at, 2)
        if prefetches:
            prefetch_to_l2(pointer_to(addresses[at], np.uint8))
        for byte in range(WORD):  # a fixed length, or the compiler unrolls the rows instead
            if byte < byte_count:
                histogram, bin_index = pointer_to(starts[byte], np.int64), (word >> (8 * byte)) & 255
                add_to_bin(histogram, bin_index, pair)


@Kernel
def accumulate_batch(batch: RowBatch, word: int, byte_count: int) -> None:
    """Add each row of the batch to the histograms of the lowest `byte_count` bytes of one of its words."""
    at = batch.starts  # copied into a tuple, which can stay in registers
    starts = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    # This calls `_accumulate(byte_count, ...)`, through a copy in which `byte_count` is a constant.
    unrolled(_accumulate, byte_count, WORD, (batch, batch.words + word * BATCH_STRIDE, starts))

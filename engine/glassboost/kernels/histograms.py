"""Building a node's histogram: for each bin of each feature, the sums of its rows' gradients and Hessians.

In plain Python, the whole module would be::

    for row in rows_of(node):
        for feature in group:
            histogram[feature][bin_indices[feature, row]] += (gradient[row], hessian[row])

Dense rows go through that loop in batches; see `batch`.
"""

from typing import Any

import numpy as np

from glassboost.kernels.batch import AHEAD, BATCH, BATCH_STRIDE, RowBatch, add_to_bin
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.derivatives import hessian_from_gradient
from glassboost.kernels.grower_state import Grower, Scratch
from glassboost.kernels.memory import Ints, address_of, call, clear, pointer_to, prefetch
from glassboost.kernels.row_partition import quantization_of, quantize, span_of
from glassboost.kernels.table import WORD
from glassboost.kernels.vectors import convert, interleave, load, pick, splat, store

# Sizes of a group's packed rows with their gradients: what the L2 cache holds, and one core's part of L3.
_L2_BYTES, _L3_BYTES = 2**20, 2**22


@inlined
def slot_histogram(grower: Grower, slot: int, group: int) -> Ints:
    """Return one feature group's histogram within a slot of `grower.histograms`."""
    return grower.histograms + 2 * (slot * grower.table.bin_count + grower.table.groups[group].first_bin)


@inlined
def build_histogram(
    grower: Grower, worker: int, node: int, first: int, stop: int, group: int, histogram: Ints
) -> None:
    """Write into `histogram` one feature group's sums over a node's rows from `first` up to `stop`."""
    scratch = grower.scratches[worker]
    scratch.node, scratch.first, scratch.stop, scratch.histogram = node, first, stop, histogram
    call(grower.histogram_kernel, grower, group, worker)  # `build_dense_histogram` or its sparse form


@Kernel
def build_chunk(grower: Grower, task: int, worker: int) -> None:
    """Build the histogram of one chunk of rows and one feature group. There is a task for each such pair."""
    chunk, group = grower.chunks[task % grower.chunk_count], task // grower.chunk_count
    histogram = slot_histogram(grower, chunk.slot, group)
    build_histogram(grower, worker, chunk.node, chunk.first, chunk.stop, group, histogram)


@inlined
def _list_rows(grower: Grower, scratch: Scratch) -> int:
    """Put the node's next batch of row numbers in `scratch.batch.rows`, and return how many there are."""
    order, rows, skip, count = grower.row_order, scratch.batch.rows, scratch.first, 0
    wanted = min(BATCH, scratch.stop - scratch.first)
    for shard in range(grower.shard_count if wanted else 0):
        span = span_of(grower, shard, scratch.node)
        source, size = order + (span[0] + skip), span[1] - span[0]
        taken = max(min(size - skip, wanted - count), 0)
        for at in range(0, taken, 16):
            store(rows + (count + at), load(source + at, 16))
        count, skip = count + taken, max(skip - size, 0)
    store(rows + count, splat(0, np.int32, AHEAD))  # safe to prefetch
    scratch.first += count
    return count


@inlined
def _pack_drawn_bytes(grower: Grower, scratch: Scratch, group: Any, word: int) -> int:
    """Move the drawn columns' bytes to the low end of one word of each row, and return how many there are.

    It also writes the address of each such byte's histogram to `batch.starts`.
    """
    batch, first, kept = scratch.batch, group.first_byte + word * WORD, 0
    packed, count = batch.words + word * BATCH_STRIDE, batch.count
    for byte in range(WORD):
        if grower.drawn_bytes[first + byte]:
            first_bin = grower.table.byte_first_bin[first + byte]
            batch.starts[kept] = address_of(scratch.histogram + 2 * first_bin)
            for at in range(0, count if byte > kept else 0, 8):
                words = load(packed + at, 8)
                bin_indices = (words >> (8 * byte)) & 255
                store(packed + at, (words & ~(255 << (8 * kept))) | (bin_indices << (8 * kept)))
            kept += 1
    return kept


@inlined
def _derive_pairs(grower: Grower, batch: RowBatch) -> None:
    """Compute the batch's integer gradients and Hessians, where the rows store only their gradients."""
    pairs, rows, derivatives = batch.pairs, batch.rows, grower.derivatives
    quantization = quantization_of(grower)
    for at in range(0, batch.count, 8):
        g = pick(derivatives, rows + at, 8)
        g, h = quantize(quantization, g, hessian_from_gradient(quantization.hessian_factor, g))
        store(pairs + 2 * at, interleave(g, h))


@inlined
def _set_prefetch_addresses(batch: RowBatch, source: Ints, words: int) -> None:
    """List the next batch's addresses in `source`, to be prefetched while this batch is accumulated."""
    rows, addresses = batch.rows, batch.addresses
    for at in range(0, batch.count, 8):
        store(addresses + at, convert(load(rows + at, 8), np.int64) * (WORD * words) + address_of(source))


@inlined
def _unbundle(histogram: Ints, move: Any) -> None:
    """Apply one MOVE, which takes one bin of one feature out of a bundle's histogram."""
    source, base, count = histogram + 2 * move.source, histogram + 2 * move.base, np.int64(move.count)
    summed = splat(0, np.int64, 2)
    for at in range(count):
        pair = load(source + 2 * at, 2)
        summed += pair
        add_to_bin(base, at, pair)
    store(histogram + 2 * move.target, summed)


@Kernel
def build_dense_histogram(grower: Grower, group_index: int, worker: int) -> None:
    """Do the work of `build_histogram` for a DENSE table. The other arguments are in the thread's scratch."""
    table, scratch = grower.table, grower.scratches[worker]
    group, histogram, batch = table.groups[group_index], scratch.histogram, scratch.batch
    derivatives = pointer_to(grower.derivatives, np.int64)
    batch.all_pairs = derivatives if grower.width == 2 else pointer_to(0, np.int64)
    batch.all_words = table.packed + group.packed
    size = table.rows * (group.words + grower.width) * WORD
    batch.fits_cache = size < _L2_BYTES
    clear(histogram, 2 * group.bins_with_bundles)
    next_count = _list_rows(grower, scratch)
    while next_count:
        batch.count = next_count
        call(grower.gather_batch, batch, group.words, 0)  # copy those rows from the table
        if grower.width == 1:
            _derive_pairs(grower, batch)
        next_count = _list_rows(grower, scratch)  # listed early, so that they can be prefetched
        for word in range(group.words):  # add the batch to eight histograms at a time
            batch.prefetches = size > _L3_BYTES and next_count > 0 and word < 2
            if batch.prefetches:  # the gradients during the first word, and the bin indices during the second
                source = batch.all_words if word else derivatives
                _set_prefetch_addresses(batch, source, group.words if word else grower.width)
            byte_count = _pack_drawn_bytes(grower, scratch, group, word)
            call(grower.accumulate_batch, batch, word, byte_count)  # the additions themselves
    for move in range(group.first_move, group.end_move):  # only where features are bundled into one byte
        _unbundle(histogram, table.moves[move])


@Kernel
def build_sparse_histogram(grower: Grower, group_index: int, worker: int) -> None:
    """Do the work of `build_histogram` for a SPARSE table. The other arguments are in the thread's scratch.

    Only stored entries are added. The bin of zero is completed later, by `search.fill_implied_bin`.
    """
    table, scratch = grower.table, grower.scratches[worker]
    derivatives = pointer_to(grower.derivatives, np.int64)
    histogram, rows = scratch.histogram, scratch.batch.rows
    starts, entries = table.row_starts + group_index * (table.rows + 1), table.entries
    clear(histogram, 2 * table.groups[group_index].bin_count)
    while scratch.first < scratch.stop:
        for at in range(_list_rows(grower, scratch)):
            row = rows[at]
            prefetch(starts + rows[at + AHEAD])
            prefetch(derivatives + 2 * rows[at + AHEAD])
            prefetch(entries + starts[rows[at + AHEAD // 2]])
            pair = load(derivatives + 2 * row, 2)
            for entry in range(starts[row], starts[row + 1]):
                add_to_bin(histogram, entries[entry], pair)

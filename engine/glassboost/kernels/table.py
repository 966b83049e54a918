"""The training rows as kernels read them, in one of three layouts.

DENSE   a bin index for each row and feature. They are stored twice: feature by feature for sending rows
        through splits, and packed row by row for building histograms.
SPARSE  for sparse input: each row lists the histogram bins of its stored entries.
SORTED  for exact search: float64 values feature by feature, and each feature's rows in sorted order.

A histogram is an int64 array of shape (bins, 2), which holds G and H for each bin. A node's histogram joins
those of all feature groups, and a group's joins those of its features.
"""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct, pointer_to
from glassboost.kernels.records import MOST_BINS, record
from glassboost.kernels.routing import BLOCK, goes_right
from glassboost.kernels.vectors import first_true, load

DENSE, SPARSE, SORTED = range(3)
WORD = 8  # bytes in a word of a packed row; each holds one feature's bin index, or a bundle
STEP = 8  # bins that are scanned at once; a feature's histogram is padded to a multiple of this

# What the kernels know about one feature.
FEATURE = record(
    column="i4",  # the column that it reads, counted among the columns that have features
    group="i4",  # its feature group
    first_bin="i4",  # where its histogram starts within the group's
    bin_count="i4",  # the size of its histogram, with the missing values' bin and the padding
    # a bin that is not summed from rows, but is the node's total minus the other bins; or -1
    implied_bin="i4",
    edge_count="i4",  # the number of its bin edges
    edges="i8",  # where those start in `BinnedTable.edges`
    levels="i4",  # for a set feature: the number of its categories
    is_set="u1",  # whether it is split by a set of categories, and not by a threshold
    needs_chi_squared="u1",  # a set feature that may split a node only where `chi_squared_excess` is positive
    is_cut_in_order="u1",  # a set feature whose categories keep their own order, and are not sorted by G/H
    monotone="i1",  # its monotone constraint: 1, -1 or 0
)

# Features whose histograms are built together. The bins of a group's bundles (see `features.bundles`) follow
# those of its features.
FEATURE_GROUP = record(
    first_member="i8",  # its features are `BinnedTable.members[first_member:end_member]`
    end_member="i8",
    first_bin="i8",  # where its histogram starts within a node's
    bin_count="i8",  # the bins of its features
    bins_with_bundles="i8",  # the bins of its features and of its bundles
    first_byte="i8",  # the number of its first packed byte, counted over all groups
    words="i8",  # the words in each of its packed rows
    packed="i8",  # where its rows start in `BinnedTable.packed`
    first_move="i8",  # its bundles are taken apart by `BinnedTable.moves[first_move:end_move]`
    end_move="i8",
)

# One step in turning a bundle's histogram into its features' histograms. All are bins of the group.
MOVE = record(
    source="i4",  # the first of the bins in which the highest remaining digit has one given value
    count="i4",  # the number of those bins
    base="i4",  # the bundle's first bin; adding those bins to the ones from here removes the digit
    target="i4",  # the feature's bin, which gets their sum
)


class BinnedTable(Struct):
    """The rows of a table, binned. `features.binning.BinnedRows` makes it."""

    layout: int  # DENSE, SPARSE or SORTED
    rows: int  # the number of rows
    stride: int  # the length of a row of `bin_indices`, `numbers` or `sorted_rows`
    columns: int  # the number of columns that the features read; column subsampling draws from these
    feature_count: int
    needs_dispersion: bool  # whether any feature has `needs_chi_squared`
    features: Annotated[Any, FEATURE]  # (feature_count,)
    edges: Floats  # the bin edges, one feature after another
    group_count: int
    groups: Annotated[Any, FEATURE_GROUP]  # (group_count,)
    members: Indices  # (feature_count,): the feature indices, group by group
    bin_count: int  # the size of one node's histogram
    bin_indices: Bytes  # DENSE, (feature_count, stride)
    packed: Ints  # DENSE, (group_count, rows, words): the same, row by row, eight bytes to a word
    byte_of: Indices  # DENSE, (feature_count,): the packed byte that holds each feature
    byte_first_bin: Indices  # DENSE: for each packed byte, where its histogram starts within the group's
    byte_values: Bytes  # DENSE, (feature_count, MOST_BINS): what each bin index adds to its packed byte
    moves: Annotated[Any, MOVE]  # DENSE: the steps that take bundles apart, group by group
    row_starts: Ints  # SPARSE, (group_count, rows + 1): where each row's entries start
    entries: Indices  # SPARSE: each stored value's bin in its group's histogram, rising within a row
    numbers: Floats  # SORTED, (feature_count, stride): the values
    sorted_rows: Indices  # SORTED, (feature_count, stride): the rows by rising value, missing values last


@inlined
def _sparse_bin_index(table: BinnedTable, feature: Any, row: int) -> int:
    """Return a feature's bin index in one row of a SPARSE table."""
    starts = table.row_starts + (feature.group * (table.rows + 1) + row)
    for first in range(starts[0], starts[1], 16):
        lane = first_true(load(table.entries + first, 16) >= feature.first_bin)
        if lane < 16:
            bin_index = table.entries[first + lane] - feature.first_bin
            is_stored = first + lane < starts[1] and bin_index < feature.bin_count
            return bin_index if is_stored else feature.implied_bin
    return feature.implied_bin


@inlined
def row_goes_right(table: BinnedTable, node: Any, sets: Bytes, row: int) -> Any:
    """Return 1 if the node sends a row of a SPARSE or SORTED table right, and 0 if left."""
    if table.layout == SPARSE:
        return goes_right(node, sets, _sparse_bin_index(table, table.features[node.feature], row))
    value = table.numbers[node.feature * table.stride + row]
    if np.isnan(value):
        return 1 - node.missing_left
    return goes_right(node, sets, int(value) + 1) if node.set_bytes else np.int64(value > node.threshold)


@Kernel
def pack_rows(table: BinnedTable, block: int, _: int) -> None:
    """Fill `table.packed` from `table.bin_indices`, for one block of rows."""
    first = block * BLOCK
    rows = min(BLOCK, table.rows - first)
    for index in range(table.feature_count):
        group = table.groups[table.features[index].group]
        width = group.words * WORD
        out = pointer_to(table.packed + group.packed, np.uint8) + (
            first * width + table.byte_of[index] - group.first_byte
        )
        bin_indices = table.bin_indices + (index * table.stride + first)
        byte_values = table.byte_values + index * MOST_BINS
        for row in range(rows):
            out[row * width] += byte_values[bin_indices[row]]

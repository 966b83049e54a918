"""The training rows as kernels read them, in one of three layouts.

BYTES     a code for each row and view, view by view for routing, and again row by row for histograms
LISTS     for sparse input: each row lists the histogram cells of its stored entries
NUMBERS   for exact search: float64 values view by view, and each view's rows in sorted order
"""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct, pointer_to
from glassboost.kernels.records import MOST_BINS, record
from glassboost.kernels.routing import BLOCK, goes_right
from glassboost.kernels.vectors import first_true, load

DENSE, SPARSE, SORTED = range(3)
WORD = 8  # byte columns in a word of a packed row
STEP = 8  # cells scanned at once; a view's histogram is padded to a multiple of this

FEATURE = record(
    column="i4",
    group="i4",
    first_bin="i4",  # where its histogram starts, within the panel's
    bin_count="i4",
    implied_bin="i4",  # a code whose cell is not counted but is what the others leave of the total; or -1
    edge_count="i4",
    edges="i8",
    levels="i4",  # of a set: how many categories it tells apart
    is_set="u1",
    needs_chi_squared="u1",  # a set that is offered only where its categories differ by more than chance
    is_cut_in_order="u1",  # a set whose cuts follow its codes, and not the categories' G/H
    monotone="i1",
)

# A panel is a group of views whose histograms are built together. Its bundles' cells follow its views'.
FEATURE_GROUP = record(
    first_member="i8",
    end_member="i8",
    first_bin="i8",
    bin_count="i8",
    bins_with_bundles="i8",
    first_byte="i8",
    words="i8",
    packed="i8",
    first_move="i8",
    end_move="i8",
)

# In a bundle's histogram, the `count` cells from `source` are those in which the highest digit left has one
# value. Their sum is a view's cell, `target`. Adding them to the cells from `base` takes that digit away.
MOVE = record(source="i4", count="i4", base="i4", target="i4")


class BinnedTable(Struct):
    layout: int
    rows: int
    stride: int  # from one view's codes or numbers to the next
    columns: int
    feature_count: int
    needs_dispersion: bool
    features: Annotated[Any, FEATURE]
    edges: Floats
    group_count: int
    groups: Annotated[Any, FEATURE_GROUP]
    members: Indices  # the views, panel by panel
    bin_count: int
    bin_indices: Bytes
    packed: Ints  # each panel's (rows, words)
    byte_of: Indices  # for each view, the byte column that holds it
    byte_first_bin: Indices  # for each byte column, where its cells start within the panel's
    byte_values: Bytes  # (views, MOST_CODES): what each code adds to its byte
    moves: Annotated[Any, MOVE]
    row_starts: Ints  # (panels, rows + 1)
    entries: Indices
    numbers: Floats
    sorted_rows: Indices


@inlined
def _sparse_bin_index(table: BinnedTable, feature: Any, row: int) -> int:
    starts = table.row_starts + (feature.group * (table.rows + 1) + row)
    for first in range(starts[0], starts[1], 16):
        lane = first_true(load(table.entries + first, 16) >= feature.first_bin)
        if lane < 16:
            bin_index = table.entries[first + lane] - feature.first_bin
            return (
                bin_index
                if first + lane < starts[1] and bin_index < feature.bin_count
                else feature.implied_bin
            )
    return feature.implied_bin


@inlined
def row_goes_right(table: BinnedTable, node: Any, sets: Bytes, row: int) -> Any:
    """For LISTS and NUMBERS, whose rows go one at a time."""
    if table.layout == SPARSE:
        return goes_right(node, sets, _sparse_bin_index(table, table.features[node.feature], row))
    value = table.numbers[node.feature * table.stride + row]
    if np.isnan(value):
        return 1 - node.missing_left
    return goes_right(node, sets, int(value) + 1) if node.set_bytes else np.int64(value > node.threshold)


@Kernel
def pack_rows(table: BinnedTable, block: int, _: int) -> None:
    first = block * BLOCK
    rows = min(BLOCK, table.rows - first)
    for index in range(table.feature_count):
        group = table.groups[table.features[index].group]
        width = group.words * WORD
        out = pointer_to(table.packed + group.packed, np.uint8) + (
            first * width + table.byte_of[index] - group.first_byte
        )
        bin_indices, byte_values = (
            table.bin_indices + (index * table.stride + first),
            table.byte_values + index * MOST_BINS,
        )
        for row in range(rows):
            out[row * width] += byte_values[bin_indices[row]]

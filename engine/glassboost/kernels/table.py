"""The training rows as kernels read them, in one of three layouts.

BYTES     a code for each row and view, view by view for routing, and again row by row for histograms
LISTS     for sparse input: each row lists the histogram cells of its stored entries
NUMBERS   for exact search: float64 values view by view, and each view's rows in sorted order
"""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct, pointer_to
from glassboost.kernels.records import MOST_CODES, record
from glassboost.kernels.routing import BLOCK, goes_right
from glassboost.kernels.vectors import first_true, load

BYTES, LISTS, NUMBERS = range(3)
WORD = 8  # byte columns in a word of a packed row
STEP = 8  # cells scanned at once; a view's histogram is padded to a multiple of this

VIEW = record(
    column="i4",
    panel="i4",
    cell="i4",  # where its histogram starts, within the panel's
    cells="i4",
    implied="i4",  # a code whose cell is not counted but is what the others leave of the total; or -1
    edge_count="i4",
    edges="i8",
    levels="i4",  # of a set: how many categories it tells apart
    is_set="u1",
    is_screened="u1",  # a set that is offered only where its categories differ by more than chance
    is_cut_in_order="u1",  # a set whose cuts follow its codes, and not the categories' G/H
    monotone="i1",
)

# A panel is a group of views whose histograms are built together. Its bundles' cells follow its views'.
PANEL = record(
    first_member="i8",
    end_member="i8",
    cell="i8",
    cells="i8",
    cells_with_bundles="i8",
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
    view_count: int
    has_screened_sets: bool
    views: Annotated[Any, VIEW]
    edges: Floats
    panel_count: int
    panels: Annotated[Any, PANEL]
    members: Indices  # the views, panel by panel
    cells: int
    codes: Bytes
    packed: Ints  # each panel's (rows, words)
    byte_of: Indices  # for each view, the byte column that holds it
    byte_cells: Indices  # for each byte column, where its cells start within the panel's
    shares: Bytes  # (views, MOST_CODES): what each code adds to its byte
    moves: Annotated[Any, MOVE]
    row_starts: Ints  # (panels, rows + 1)
    entries: Indices
    numbers: Floats
    sorted_rows: Indices


@helper
def _listed_code(table: BinnedTable, view: Any, row: int) -> int:
    starts = table.row_starts + (view.panel * (table.rows + 1) + row)
    for first in range(starts[0], starts[1], 16):
        lane = first_true(load(table.entries + first, 16) >= view.cell)
        if lane < 16:
            code = table.entries[first + lane] - view.cell
            return code if first + lane < starts[1] and code < view.cells else view.implied
    return view.implied


@helper
def row_goes_right(table: BinnedTable, node: Any, sets: Bytes, row: int) -> Any:
    """For LISTS and NUMBERS, whose rows go one at a time."""
    if table.layout == LISTS:
        return goes_right(node, sets, _listed_code(table, table.views[node.feature], row))
    value = table.numbers[node.feature * table.stride + row]
    if np.isnan(value):
        return 1 - node.missing_left
    return goes_right(node, sets, int(value) + 1) if node.set_bytes else np.int64(value > node.threshold)


@Kernel
def pack_rows(table: BinnedTable, block: int, _: int) -> None:
    first = block * BLOCK
    rows = min(BLOCK, table.rows - first)
    for index in range(table.view_count):
        panel = table.panels[table.views[index].panel]
        width = panel.words * WORD
        out = pointer_to(table.packed + panel.packed, np.uint8) + (
            first * width + table.byte_of[index] - panel.first_byte
        )
        codes, shares = table.codes + (index * table.stride + first), table.shares + index * MOST_CODES
        for row in range(rows):
            out[row * width] += shares[codes[row]]

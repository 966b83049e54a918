"""Exact search: each view keeps each node's rows in sorted order, and every run of equal values is a cell."""

from typing import Any

import numpy as np

from glassboost.kernels.binning import midpoint
from glassboost.kernels.candidates import (
    arrange,
    beats,
    evidence,
    is_offered,
    rank_categories,
    record_split,
    score_view,
)
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import Grower, Scratch
from glassboost.kernels.memory import Indices, Ints, clear, pointer_to, prefetch
from glassboost.kernels.table import STEP
from glassboost.kernels.vectors import load, store


@helper
def rows_of(grower: Grower, node: int, view: int) -> Indices:
    table, bud = grower.table, grower.buds[node]
    return grower.lists + (((bud.depth & 1) * table.view_count + view) * (table.rows + 1) + bud.start)


@helper
def _hand_down(grower: Grower, parent: int, view: int) -> None:
    """Give the root the drawn rows, or two children their parent's, still in order."""
    table, sides = grower.table, grower.sides
    if parent < 0:
        source, target, end = table.sorted_rows + view * table.stride, rows_of(grower, 0, view), 0
        drawn, takes_all = (
            grower.chosen_rows if grower.chosen_rows else sides,
            grower.buds[0].rows == table.rows,
        )
        for at in range(table.rows):
            target[end] = source[at]
            end += takes_all or drawn[source[at]] != 0
        return
    child = grower.nodes[parent].left
    source, target = rows_of(grower, parent, view), rows_of(grower, child, view)
    left, right = 0, grower.buds[child].rows
    for at in range(grower.buds[parent].rows):
        side = sides[source[at]]
        target[left + (right - left) * side] = source[at]
        left, right = left + 1 - side, right + side


@helper
def collect(grower: Grower, bench: Scratch, rows: Indices, size: int, which: int) -> tuple[Ints, int]:
    """Return the cells of `size` rows that are sorted by one view, in the order of the scan.

    For numbers, `bench.keys` holds the threshold before each cell. Edges, if any, limit the cuts.
    """
    table, view = grower.table, grower.table.views[which]
    numbers, derivatives = table.numbers + which * table.stride, pointer_to(grower.derivatives, np.int64)
    cells, thresholds, edges = bench.small, bench.keys, table.edges + view.edges
    clear(cells, 2 * view.cells)
    count, previous, edge = 1, np.nan, 0
    for at in range(size):
        later = rows[min(at + 16, size - 1)]
        prefetch(numbers + later)
        prefetch(derivatives + 2 * later)
        value, cell = numbers[rows[at]], load(derivatives + 2 * rows[at], 2)
        if np.isnan(value) or view.is_set:
            place = cells + (0 if np.isnan(value) else 2 * int(value) + 2)
            store(place, load(place, 2) + cell)
            continue
        is_new = value != previous
        if view.edge_count:
            is_new = count == 1
            while edge < view.edge_count and edges[edge] < value:
                edge, is_new = edge + 1, True
        if is_new:
            thresholds[count], count = midpoint(previous, value), count + 1
        else:
            cell += load(cells + (2 * count - 2), 2)
        store(cells + (2 * count - 2), cell)
        previous = value
    if view.is_set:
        if view.is_screened and evidence(grower, view, cells) <= 0:
            clear(cells, 2 * view.cells)  # as if no category were here
        count = rank_categories(grower, bench, view, cells, cells)
        return arrange(bench, cells, count), count
    clear(cells + 2 * count, 2 * STEP)
    return cells, count


@helper
def offer_split(
    grower: Grower, bench: Scratch, place: int, which: int, score: float, cells: Ints, count: int
) -> None:
    """Make the best cut of the cells from `collect` the candidate at `place`, if it beats that one."""
    if beats(grower.candidates[place], score, which):
        upper = record_split(grower, bench, place, which, score, cells, count)
        if upper < count and not grower.table.views[which].is_set:
            grower.candidates[place].threshold = bench.keys[upper]


@helper
def _scan(grower: Grower, bench: Scratch, node: int, place: int, which: int, view: Any) -> None:
    cells, count = collect(grower, bench, rows_of(grower, node, which), grower.buds[node].rows, which)
    score = score_view(grower, grower.buds[node], view, cells, count, bench.scores)
    offer_split(grower, bench, place, which, score, cells, count)


@Kernel
def search_sorted(grower: Grower, task: int, worker: int) -> None:
    table, job, index = grower.table, grower.jobs[task % grower.job_count], task // grower.job_count
    panel, children = table.panels[index], 1 + (job.large >= 0)
    for is_large in range(children):
        grower.candidates[index * grower.capacity + (job.large if is_large else job.small)].score = -np.inf
    for member in range(panel.first_member, panel.end_member):
        which = table.members[member]
        view = table.views[which]
        if not grower.drawn_columns[view.column]:
            continue
        _hand_down(grower, job.parent, which)
        for is_large in range(children):
            node = job.large if is_large else job.small
            if not grower.nodes[node].stop and is_offered(grower, grower.buds[node], view.column):
                _scan(grower, grower.benches[worker], node, index * grower.capacity + node, which, view)

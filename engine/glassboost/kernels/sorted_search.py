"""Exact search, which tries a cut between every two distinct values.

Each node's rows are kept sorted by each feature. Every run of equal values becomes one bin of a histogram,
which is then scored like any other.
"""

from typing import Any

import numpy as np

from glassboost.kernels.binning import midpoint
from glassboost.kernels.candidates import (
    arrange,
    beats,
    chi_squared_excess,
    is_offered,
    rank_categories,
    record_split,
    score_feature,
)
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.grower_state import Grower, Scratch
from glassboost.kernels.memory import Indices, Ints, clear, pointer_to, prefetch
from glassboost.kernels.table import STEP
from glassboost.kernels.vectors import load, store


@inlined
def rows_of(grower: Grower, node: int, feature_index: int) -> Indices:
    """Return a node's row numbers, sorted by one feature."""
    table, open_node = grower.table, grower.open_nodes[node]
    return grower.sorted_lists + (
        ((open_node.depth & 1) * table.feature_count + feature_index) * (table.rows + 1) + open_node.start
    )


@inlined
def _inherit_sorted_rows(grower: Grower, parent: int, feature_index: int) -> None:
    """Divide a parent's sorted rows between its children, in order. At -1, give the root the drawn rows."""
    table, sides = grower.table, grower.row_flags
    if parent < 0:
        source = table.sorted_rows + feature_index * table.stride
        target = rows_of(grower, 0, feature_index)
        end = 0
        drawn = grower.chosen_rows if grower.chosen_rows else sides
        takes_all = grower.open_nodes[0].rows == table.rows
        for at in range(table.rows):
            target[end] = source[at]
            end += takes_all or drawn[source[at]] != 0
        return
    child = grower.nodes[parent].left
    source, target = rows_of(grower, parent, feature_index), rows_of(grower, child, feature_index)
    left, right = 0, grower.open_nodes[child].rows
    for at in range(grower.open_nodes[parent].rows):
        side = sides[source[at]]
        target[left + (right - left) * side] = source[at]
        left, right = left + 1 - side, right + side


@inlined
def sorted_histogram(
    grower: Grower, scratch: Scratch, rows: Indices, size: int, feature_index: int
) -> tuple[Ints, int]:
    """Return the histogram of `size` rows that are sorted by one feature, and its number of bins.

    For a numeric feature, `scratch.keys` gets the threshold before each bin. If the feature has bin edges,
    values between the same two edges share a bin.
    """
    table, feature = grower.table, grower.table.features[feature_index]
    numbers = table.numbers + feature_index * table.stride
    derivatives = pointer_to(grower.derivatives, np.int64)
    histogram, thresholds, edges = scratch.small, scratch.keys, table.edges + feature.edges
    clear(histogram, 2 * feature.bin_count)
    count, previous, edge = 1, np.nan, 0
    for at in range(size):
        later = rows[min(at + 16, size - 1)]
        prefetch(numbers + later)
        prefetch(derivatives + 2 * later)
        value, pair = numbers[rows[at]], load(derivatives + 2 * rows[at], 2)
        if np.isnan(value) or feature.is_set:
            place = histogram + (0 if np.isnan(value) else 2 * int(value) + 2)
            store(place, load(place, 2) + pair)
            continue
        is_new = value != previous
        if feature.edge_count:
            is_new = count == 1
            while edge < feature.edge_count and edges[edge] < value:
                edge, is_new = edge + 1, True
        if is_new:
            thresholds[count], count = midpoint(previous, value), count + 1
        else:
            pair += load(histogram + (2 * count - 2), 2)
        store(histogram + (2 * count - 2), pair)
        previous = value
    if feature.is_set:
        if feature.needs_chi_squared and chi_squared_excess(grower, feature, histogram) <= 0:
            clear(histogram, 2 * feature.bin_count)  # as if no category were here
        count = rank_categories(grower, scratch, feature, histogram, histogram)
        return arrange(scratch, histogram, count), count
    clear(histogram + 2 * count, 2 * STEP)
    return histogram, count


@inlined
def offer_split(
    grower: Grower,
    scratch: Scratch,
    place: int,
    feature_index: int,
    score: float,
    histogram: Ints,
    count: int,
) -> None:
    """Store the best cut of a `sorted_histogram` as candidate `place`, if it beats that candidate."""
    if beats(grower.candidates[place], score, feature_index):
        upper = record_split(grower, scratch, place, feature_index, score, histogram, count)
        if upper < count and not grower.table.features[feature_index].is_set:
            grower.candidates[place].threshold = scratch.keys[upper]


@inlined
def _scan(grower: Grower, scratch: Scratch, node: int, place: int, feature_index: int, feature: Any) -> None:
    """Score one feature's cuts for one node, and keep the best if it beats the node's candidate."""
    open_node, rows = grower.open_nodes[node], rows_of(grower, node, feature_index)
    histogram, count = sorted_histogram(grower, scratch, rows, open_node.rows, feature_index)
    score = score_feature(grower, open_node, feature, histogram, count, scratch.scores)
    offer_split(grower, scratch, place, feature_index, score, histogram, count)


@Kernel
def search_sorted(grower: Grower, task: int, worker: int) -> None:
    """Find two siblings' best splits in one feature group. There is a task for each search job and group."""
    table, job, index = grower.table, grower.jobs[task % grower.job_count], task // grower.job_count
    group, children = table.groups[index], 1 + (job.large >= 0)
    for is_large in range(children):
        grower.candidates[index * grower.capacity + (job.large if is_large else job.small)].score = -np.inf
    for member in range(group.first_member, group.end_member):
        feature_index = table.members[member]
        feature = table.features[feature_index]
        if not grower.drawn_columns[feature.column]:
            continue
        _inherit_sorted_rows(grower, job.parent, feature_index)
        for is_large in range(children):
            node = job.large if is_large else job.small
            if not grower.nodes[node].stop and is_offered(grower, grower.open_nodes[node], feature.column):
                place = index * grower.capacity + node
                _scan(grower, grower.scratches[worker], node, place, feature_index, feature)

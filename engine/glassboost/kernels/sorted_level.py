"""Exact search for the one split that a level of a symmetric tree shares.

One pass takes the level's rows in a feature's sorted order. Each row moves to the left side of its own node,
which changes that node's gain alone, so the level's summed gain is kept up to date as the pass goes.
"""

import numpy as np

from glassboost.kernels.candidates import is_offered, padded
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.gains import score_cut
from glassboost.kernels.grower_state import Grower, Scratch
from glassboost.kernels.memory import Ints, clear, pointer_to, stack_array
from glassboost.kernels.records import MOST_BINS
from glassboost.kernels.row_partition import span_of
from glassboost.kernels.sorted_search import offer_split, sorted_histogram


@Kernel
def record_row_nodes(grower: Grower, task: int, _: int) -> None:
    """Update `grower.node_of_row` for one search job's nodes. It takes the place of `search.search`."""
    if task >= grower.job_count:  # there is a task for each job and group, and one group's are enough
        return
    job = grower.jobs[task]
    for row in range(grower.table.rows if job.parent < 0 else 0):
        grower.node_of_row[row] = -1
    for is_large in range(1 + (job.large >= 0)):
        node = job.large if is_large else job.small
        for shard in range(grower.shard_count):
            span = span_of(grower, shard, node)
            for at in range(span[0], span[1]):
                grower.node_of_row[grower.row_order[at]] = node


@inlined
def _list_rows(grower: Grower, scratch: Scratch, feature_index: int, starts: Ints) -> int:
    """List the level's rows in a feature's order, and return their number.

    `starts` gets the position of the first missing value, and then that of each category.
    """
    table, size = grower.table, 0
    ordered = table.sorted_rows + feature_index * table.stride
    numbers = table.numbers + feature_index * table.stride
    for at in range(table.rows):
        scratch.level_rows[size] = ordered[at]
        size += grower.node_of_row[ordered[at]] >= grower.level_start
    for at in range(size - 1, -1, -1):
        value = numbers[scratch.level_rows[at]]
        if not (np.isnan(value) or table.features[feature_index].is_set):
            break
        starts[0 if np.isnan(value) else int(value) + 1] = at
    return size


@inlined
def _score_cuts(
    grower: Grower, scratch: Scratch, feature_index: int, histogram: Ints, count: int, starts: Ints
) -> float:
    """Write the level's score for each cut, laid out as by `score_feature`, and return the best."""
    limits = grower.limits
    feature = grower.table.features[feature_index]
    pairs = pointer_to(grower.derivatives, np.int64)
    sums, scores, best = scratch.left_sums, scratch.node_scores, 0.0
    clear(scratch.scores, 2 * padded(count))
    for missing_left in range(1 + (histogram[1] != 0)):
        clear(sums + 2 * grower.level_start, 2 * (grower.size - grower.level_start))
        clear(scores + grower.level_start, grower.size - grower.level_start)
        summed, at = 0.0, np.int64(0)
        for bin_index in range(1 - missing_left, count):
            if feature.is_set or bin_index < 2:
                at = starts[scratch.ranks[bin_index]] if feature.is_set else starts[0] * (bin_index == 0)
            remaining = histogram[2 * bin_index + 1]  # every row has some H, so this marks the bin's end
            while remaining:
                row = scratch.level_rows[at]
                node = grower.node_of_row[row]
                sums[2 * node] += pairs[2 * row]
                sums[2 * node + 1] += pairs[2 * row + 1]
                own = score_cut(
                    limits, grower.open_nodes[node], feature.monotone, sums[2 * node], sums[2 * node + 1]
                )
                own = max(own - limits.min_score, 0.0)
                summed, scores[node] = summed + (own - scores[node]), own
                at, remaining = at + 1, remaining - pairs[2 * row + 1]
            scratch.scores[missing_left * padded(count) + bin_index], best = summed, max(best, summed)
    return best


@Kernel
def search_sorted_level(grower: Grower, index: int, worker: int) -> None:
    """Find the level's best split in feature group `index`, and store it as its first node's candidate."""
    table, scratch, starts = grower.table, grower.scratches[worker], stack_array(np.int64, MOST_BINS)
    group, place = table.groups[index], index * grower.capacity + grower.level_start
    grower.candidates[place].score = -np.inf
    for member in range(group.first_member, group.end_member):
        feature_index = table.members[member]
        if is_offered(grower, grower.open_nodes[grower.level_start], table.features[feature_index].column):
            size = _list_rows(grower, scratch, feature_index, starts)
            histogram, count = sorted_histogram(grower, scratch, scratch.level_rows, size, feature_index)
            score = _score_cuts(grower, scratch, feature_index, histogram, count, starts)
            offer_split(grower, scratch, place, feature_index, score, histogram, count)

"""Exact search for the one split that a level of a symmetric tree shares.

One pass takes the level's rows in a feature's sorted order. Each row moves to the left side of its own node,
which changes that node's gain alone, so the level's summed gain is kept up to date as the pass goes.
"""

import numpy as np

from glassboost.kernels.candidates import is_offered, padded
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.gains import score_cut
from glassboost.kernels.growth import Grower, Scratch
from glassboost.kernels.memory import Ints, clear, pointer_to, scratch
from glassboost.kernels.records import MOST_CODES
from glassboost.kernels.rows import span_of
from glassboost.kernels.sorted_search import collect, offer_split


@Kernel
def note_nodes(grower: Grower, task: int, _: int) -> None:
    """Write the node of each row that has just been partitioned. It runs where histograms would be built."""
    if task >= grower.job_count:  # there is a task for each job and panel, and one panel's are enough
        return
    job = grower.jobs[task]
    for row in range(grower.table.rows if job.parent < 0 else 0):
        grower.node_of_row[row] = -1
    for is_large in range(1 + (job.large >= 0)):
        node = job.large if is_large else job.small
        for shard in range(grower.shard_count):
            span = span_of(grower, shard, node)
            for at in range(span[0], span[1]):
                grower.node_of_row[grower.order[at]] = node


@helper
def _list_rows(grower: Grower, bench: Scratch, which: int, starts: Ints) -> int:
    """List the level's rows in a feature's order, and return their number.

    `starts` gets the position of the first missing value, and then that of each category.
    """
    table, size = grower.table, 0
    ordered, numbers = table.sorted_rows + which * table.stride, table.numbers + which * table.stride
    for at in range(table.rows):
        bench.level_rows[size] = ordered[at]
        size += grower.node_of_row[ordered[at]] >= grower.level_start
    for at in range(size - 1, -1, -1):
        value = numbers[bench.level_rows[at]]
        if not (np.isnan(value) or table.views[which].is_set):
            break
        starts[0 if np.isnan(value) else int(value) + 1] = at
    return size


@helper
def _score_cuts(grower: Grower, bench: Scratch, which: int, cells: Ints, count: int, starts: Ints) -> float:
    """Write the level's score for each cut, laid out as by `score_view`, and return the best."""
    limits, view, pairs = grower.limits, grower.table.views[which], pointer_to(grower.derivatives, np.int64)
    sums, scores, best = bench.left_sums, bench.node_scores, 0.0
    clear(bench.scores, 2 * padded(count))
    for missing_left in range(1 + (cells[1] != 0)):
        clear(sums + 2 * grower.level_start, 2 * (grower.size - grower.level_start))
        clear(scores + grower.level_start, grower.size - grower.level_start)
        summed, at = 0.0, np.int64(0)
        for cell in range(1 - missing_left, count):
            if view.is_set or cell < 2:
                at = starts[bench.ranks[cell]] if view.is_set else starts[0] * (cell == 0)
            remaining = cells[2 * cell + 1]  # every row has some H, so this tells where the cell's rows end
            while remaining:
                row = bench.level_rows[at]
                node = grower.node_of_row[row]
                sums[2 * node] += pairs[2 * row]
                sums[2 * node + 1] += pairs[2 * row + 1]
                own = score_cut(limits, grower.buds[node], view.monotone, sums[2 * node], sums[2 * node + 1])
                own = max(own - limits.bar, 0.0)
                summed, scores[node] = summed + (own - scores[node]), own
                at, remaining = at + 1, remaining - pairs[2 * row + 1]
            bench.scores[missing_left * padded(count) + cell], best = summed, max(best, summed)
    return best


@Kernel
def search_sorted_level(grower: Grower, index: int, worker: int) -> None:
    """Find the level's best split within one panel, and keep it as its first node's candidate."""
    table, bench, starts = grower.table, grower.benches[worker], scratch(np.int64, MOST_CODES)
    panel, place = table.panels[index], index * grower.capacity + grower.level_start
    grower.candidates[place].score = -np.inf
    for member in range(panel.first_member, panel.end_member):
        which = table.members[member]
        if is_offered(grower, grower.buds[grower.level_start], table.views[which].column):
            cells, count = collect(
                grower, bench, bench.level_rows, _list_rows(grower, bench, which, starts), which
            )
            score = _score_cuts(grower, bench, which, cells, count, starts)
            offer_split(grower, bench, place, which, score, cells, count)

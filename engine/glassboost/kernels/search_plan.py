"""Plan the next histograms: for which nodes and columns, in which memory, on how many threads."""

import numpy as np

from glassboost.kernels.candidates import is_offered, level_draw
from glassboost.kernels.chance import uniform
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import SYMMETRIC, Grower
from glassboost.kernels.memory import Floats
from glassboost.kernels.records import Stop
from glassboost.kernels.rows import span_of

_ONE_ROW = int(Stop.ONE_ROW)
_PARTS_A_THREAD = 8


@helper
def bar_that_keeps(draws: Floats, count: int, kept: int) -> float:
    """A number with `kept` of the draws below it."""
    low, high, bar = 0.0, 1.0, 0.5
    for _ in range(54):
        bar, below = (low + high) / 2, 0
        for at in range(count):
            below += draws[at] < bar
        if below == kept:
            break
        low, high = (bar, high) if below < kept else (low, bar)
    return bar


@helper
def _draw_columns(grower: Grower, node: int) -> None:
    """Each draw is from the columns that the one before it kept: the tree's, the level's, the node's."""
    bud, draws, columns = grower.buds[node], grower.column_draws, grower.table.columns
    bud.level_bar = bud.node_bar = 1.0
    if grower.level_columns < grower.tree_columns:
        for column in range(columns):
            draws[column] = level_draw(grower, bud.depth, column) if grower.drawn_columns[column] else 2.0
        bud.level_bar = bar_that_keeps(draws, columns, grower.level_columns)
    if grower.node_columns < grower.level_columns:
        for column in range(columns):
            draws[column] = uniform(bud.key, column) if is_offered(grower, bud, column) else 2.0
        bud.node_bar = bar_that_keeps(draws, columns, grower.node_columns)


@Kernel
def mark_offered(grower: Grower, node: int, _: int) -> None:
    """For the inspector: 1 or 0 for each column, in `column_draws`."""
    _draw_columns(grower, node)
    for column in range(grower.table.columns):
        grower.column_draws[column] = is_offered(grower, grower.buds[node], column)


@helper
def release(grower: Grower, slot: int) -> None:
    if slot >= 0:
        grower.free_slots[grower.free_count] = slot
        grower.free_count += 1


@helper
def _prepare(grower: Grower, node: int, start: int) -> None:
    bud = grower.buds[node]
    bud.rows, bud.start = 0, start
    for shard in range(grower.shard_count):
        span = span_of(grower, shard, node)
        bud.rows += span[1] - span[0]
    if bud.rows < 2 and not grower.nodes[node].stop and grower.policy != SYMMETRIC:
        grower.nodes[node].stop = _ONE_ROW
    _draw_columns(grower, node)


@helper
def _give_slot(grower: Grower, node: int, inherited: int) -> None:
    bud = grower.buds[node]
    useful = grower.policy == SYMMETRIC or (bud.depth + 1 < grower.max_depth and bud.rows >= grower.keep_rows)
    if grower.nodes[node].stop or not useful:
        return
    if inherited >= 0:
        bud.slot = inherited
    elif grower.free_count:
        grower.free_count -= 1
        bud.slot = grower.free_slots[grower.free_count]


def most_parts(threads: int, panels: int) -> int:
    """Room for twice the parts that `_divide` aims for, since it rounds each node's up."""
    return 2 * max(3 * -(-threads // panels), -(-_PARTS_A_THREAD * threads // panels)) + 2


@helper
def _divide(grower: Grower) -> None:
    """Cut big nodes into parts, where whole nodes would leave some threads idle."""
    threads, panels, work = grower.pool.size, grower.table.panel_count, 0
    for index in range(grower.job_count):
        work += grower.buds[grower.jobs[index].small].rows
    most = max(grower.part_rows, -(-work // -(-threads // panels)))
    if grower.job_count > 1 and panels % threads:
        most = max(grower.part_rows, most // 2)
    # With plenty of rows, finer parts let a quicker thread take more of them.
    most = min(most, max(8 * grower.part_rows, -(-work // -(-_PARTS_A_THREAD * threads // panels))))
    grower.part_count = 0
    for index in range(grower.job_count):
        job = grower.jobs[index]
        rows, job.first_part = grower.buds[job.small].rows, grower.part_count
        pieces = -(-rows // most) if rows > most and threads > 1 else 0
        for piece in range(pieces):
            part = grower.parts[grower.part_count]
            part.node, part.first, part.stop = job.small, rows * piece // pieces, rows * (piece + 1) // pieces
            part.slot = grower.slot_count + grower.part_count
            grower.part_count += 1
        job.end_part = grower.part_count


@Kernel
def plan_search(grower: Grower, _: int, __: int) -> None:
    """After the rows have followed the splits; with no splits yet, for the root."""
    buds = grower.buds
    grower.job_count = max(grower.split_count, 1)
    for index in range(grower.job_count):
        job = grower.jobs[index]
        job.parent, job.small, job.large, job.parent_slot = -1, 0, -1, -1
        start = np.int64(0)
        if grower.split_count:
            job.parent = grower.splits[index]
            job.small, job.parent_slot, start = (
                grower.nodes[job.parent].left,
                buds[job.parent].slot,
                buds[job.parent].start,
            )
            job.large, buds[job.parent].slot = job.small + 1, -1
        for node in range(job.small, max(job.small, job.large) + 1):
            _prepare(grower, node, start)
            start += buds[node].rows
        if job.large >= 0 and buds[job.large].rows < buds[job.small].rows:
            job.small, job.large = job.large, job.small
        if job.large >= 0:
            _give_slot(grower, job.large, job.parent_slot)
        _give_slot(grower, job.small, -1)
    _divide(grower)

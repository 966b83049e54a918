"""Planning the next search: for which nodes and columns, in which histogram slots, and in how many chunks."""

import math

import numpy as np

from glassboost.kernels.candidates import is_offered, level_draw
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.grower_state import SYMMETRIC, Grower
from glassboost.kernels.memory import Floats
from glassboost.kernels.records import Stop
from glassboost.kernels.rng import uniform
from glassboost.kernels.row_partition import span_of

_ONE_ROW = int(Stop.ONE_ROW)
_CHUNKS_A_THREAD = 8


@inlined
def threshold_that_keeps(draws: Floats, count: int, kept: int) -> float:
    """Return a number that has `kept` of the `count` draws below it, found by bisection."""
    low, high, threshold = 0.0, 1.0, 0.5
    for _ in range(54):
        threshold, below = (low + high) / 2, 0
        for at in range(count):
            below += draws[at] < threshold
        if below == kept:
            break
        low, high = (threshold, high) if below < kept else (low, threshold)
    return threshold


@inlined
def _draw_columns(grower: Grower, node: int) -> None:
    """Set the thresholds that draw a node's columns (`colsample_bylevel` and `colsample_bynode`).

    The level draws from the tree's columns, and the node from the level's.
    """
    open_node, draws, columns = grower.open_nodes[node], grower.column_draws, grower.table.columns
    open_node.level_threshold = open_node.node_threshold = 1.0
    if grower.level_columns < grower.tree_columns:
        for column in range(columns):
            draws[column] = (
                level_draw(grower, open_node.depth, column) if grower.drawn_columns[column] else 2.0
            )
        open_node.level_threshold = threshold_that_keeps(draws, columns, grower.level_columns)
    if grower.node_columns < grower.level_columns:
        offered = 0  # the level's columns, less any that an interaction constraint bars
        for column in range(columns):
            draws[column] = uniform(open_node.key, column) if is_offered(grower, open_node, column) else 2.0
            offered += draws[column] < 2
        kept = _divide_up(grower.node_columns * offered, grower.level_columns)
        open_node.node_threshold = threshold_that_keeps(draws, columns, kept)


@Kernel
def mark_offered(grower: Grower, node: int, _: int) -> None:
    """Write 1 to `column_draws` for each column that a node may use, else 0. The inspector calls this."""
    _draw_columns(grower, node)
    for column in range(grower.table.columns):
        grower.column_draws[column] = is_offered(grower, grower.open_nodes[node], column)


@inlined
def release(grower: Grower, slot: int) -> None:
    """Return a histogram slot to the free ones, unless it is -1."""
    if slot >= 0:
        grower.free_slots[grower.free_count] = slot
        grower.free_count += 1


@inlined
def _prepare(grower: Grower, node: int, start: int) -> None:
    """Count a new node's rows and draw its columns. A node with one row becomes a leaf."""
    open_node = grower.open_nodes[node]
    open_node.rows, open_node.start = 0, start
    for shard in range(grower.shard_count):
        span = span_of(grower, shard, node)
        open_node.rows += span[1] - span[0]
    if open_node.rows < 2 and not grower.nodes[node].stop and grower.policy != SYMMETRIC:
        grower.nodes[node].stop = _ONE_ROW
    _draw_columns(grower, node)


@inlined
def _give_slot(grower: Grower, node: int, inherited: int) -> None:
    """Give a node a slot to keep its histogram in, if that will be read again and a slot is free.

    `inherited` is the parent's slot, which the node may overwrite, or -1.
    """
    open_node = grower.open_nodes[node]
    useful = grower.policy == SYMMETRIC or (
        open_node.depth + 1 < grower.max_depth and open_node.rows >= grower.keep_rows
    )
    if grower.nodes[node].stop or not useful:
        return
    if inherited >= 0:
        open_node.slot = inherited
    elif grower.free_count:
        grower.free_count -= 1
        open_node.slot = grower.free_slots[grower.free_count]


def most_chunks(threads: int, groups: int) -> int:
    """Return the most chunks that `_plan_chunks` can make: twice its aim, since it rounds up."""
    return 2 * max(3 * math.ceil(threads / groups), math.ceil(_CHUNKS_A_THREAD * threads / groups)) + 2


@inlined
def _divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor)


@inlined
def _plan_chunks(grower: Grower) -> None:
    """Divide large nodes into chunks of rows, where whole nodes would leave some threads idle."""
    threads, groups, all_rows = grower.pool.size, grower.table.group_count, 0
    for index in range(grower.job_count):
        all_rows += grower.open_nodes[grower.jobs[index].small].rows
    most_rows = max(grower.chunk_rows, _divide_up(all_rows, _divide_up(threads, groups)))
    if grower.job_count > 1 and groups % threads:
        most_rows = max(grower.chunk_rows, most_rows // 2)
    # With plenty of rows, smaller chunks let a quicker thread take more of them.
    wanted_chunks = _divide_up(_CHUNKS_A_THREAD * threads, groups)
    most_rows = min(most_rows, max(8 * grower.chunk_rows, _divide_up(all_rows, wanted_chunks)))
    grower.chunk_count = 0
    for index in range(grower.job_count):
        job = grower.jobs[index]
        rows, job.first_chunk = grower.open_nodes[job.small].rows, grower.chunk_count
        pieces = _divide_up(rows, most_rows) if rows > most_rows and threads > 1 else 0
        for piece in range(pieces):
            chunk = grower.chunks[grower.chunk_count]
            chunk.node = job.small
            chunk.first = rows * piece // pieces
            chunk.stop = rows * (piece + 1) // pieces
            chunk.slot = grower.slot_count + grower.chunk_count
            grower.chunk_count += 1
        job.end_chunk = grower.chunk_count


@Kernel
def plan_search(grower: Grower, _: int, __: int) -> None:
    """Write a search job for the children of each node that was just split, or else one for the root."""
    open_nodes = grower.open_nodes
    grower.job_count = max(grower.split_count, 1)
    for index in range(grower.job_count):
        job = grower.jobs[index]
        job.parent, job.small, job.large, job.parent_slot = -1, 0, -1, -1
        start = np.int64(0)
        if grower.split_count:
            job.parent = grower.splits[index]
            job.small = grower.nodes[job.parent].left
            job.parent_slot = open_nodes[job.parent].slot
            start = open_nodes[job.parent].start
            job.large, open_nodes[job.parent].slot = job.small + 1, -1
        for node in range(job.small, max(job.small, job.large) + 1):
            _prepare(grower, node, start)
            start += open_nodes[node].rows
        if job.large >= 0 and open_nodes[job.large].rows < open_nodes[job.small].rows:
            job.small, job.large = job.large, job.small
        if job.large >= 0:
            _give_slot(grower, job.large, job.parent_slot)
        _give_slot(grower, job.small, -1)
    _plan_chunks(grower)

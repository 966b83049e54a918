"""A table's rows through one finished tree."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.growth import Grower
from glassboost.kernels.memory import (
    LINE,
    Bytes,
    Floats,
    Indices,
    Ints,
    Struct,
    clear,
    copy,
    prefetch,
    scratch,
)
from glassboost.kernels.records import NODE
from glassboost.kernels.routing import BLOCK, add_values, descend, find_leaves, plan_crown
from glassboost.kernels.rows import span_of
from glassboost.kernels.table import BYTES, BinnedTable, row_goes_right
from glassboost.kernels.vectors import load, total

TALLIES = 4  # counters for each leaf, so that neighbouring rows do not wait for one another


class Walk(Struct):
    """A table's rows through one tree. Each array that is set gets its result."""

    table: BinnedTable
    shard_count: int
    shard_starts: Ints
    nodes: Annotated[Any, NODE]
    size: int
    sets: Bytes
    values: Floats  # of each node, after the learning rate
    raw: Floats
    leaves: Indices
    counts: Ints  # (shards, size and some slack, TALLIES)
    weight: Floats
    covers: Floats
    grower: Grower
    is_fresh: bool  # the grower has just grown this tree on these rows, so it knows where most of them are


@helper
def _tally_stride(walk: Walk) -> int:
    return walk.size + 16


@helper
def _find_places(grower: Grower, shard: int, places: Indices) -> None:
    """For each row of the shard, the deepest node that it was parted into; the root, if it was not drawn."""
    start, buds, order = grower.shard_starts[shard], grower.buds, grower.order
    clear(places, grower.shard_starts[shard + 1] - start)
    for node in range(grower.size):
        left, span = grower.nodes[node].left, span_of(grower, shard, node)
        if buds[node].rows and not (left and buds[left].rows + buds[left + 1].rows):
            for at in range(span[0], span[1]):
                places[order[at] - start] = node


@helper
def _list_lanes(walk: Walk, crown: Bytes, length: int, lanes: Ints) -> int:
    """Where the codes of up to 64 of the crown's views start. Returns how many."""
    count = listed = 0
    for entry in range(0, length, 2):
        lane = walk.nodes[crown[entry]].feature
        if not listed >> (lane & 63) & 1:
            lanes[count], count, listed = lane * walk.table.stride, count + 1, listed | 1 << (lane & 63)
    return count


@helper
def _descend_by_rows(walk: Walk, first: int, rows: int, leaves: Indices) -> None:
    """A step for every row in turn, so that the CPU overlaps their loads."""
    table, nodes, moved = walk.table, walk.nodes, True
    while moved:
        moved = False
        for row in range(rows):
            node = nodes[leaves[row]]
            if node.left:
                leaves[row], moved = node.left + row_goes_right(table, node, walk.sets, first + row), True


@helper
def _tally(counts: Ints, leaves: Indices, rows: int) -> None:
    for row in range(0, rows & -TALLIES, TALLIES):
        for tally in range(TALLIES):
            counts[leaves[row + tally] * TALLIES + tally] += 1
    for row in range(rows & -TALLIES, rows):
        counts[leaves[row] * TALLIES] += 1


@Kernel
def walk_shard(walk: Walk, shard: int, worker: int) -> None:
    table, nodes, values, leaves = walk.table, walk.nodes, walk.values, scratch(np.int32, BLOCK)
    start, stop = walk.shard_starts[shard], walk.shard_starts[shard + 1]
    counts = walk.counts + shard * _tally_stride(walk) * TALLIES
    covers = walk.covers + shard * _tally_stride(walk)
    if walk.counts:
        clear(counts, walk.size * TALLIES)
        clear(covers, walk.size)
    crown, lanes = scratch(np.uint8, 256), scratch(np.int64, 64)
    length = plan_crown(nodes, walk.size, crown)
    lane_count = _list_lanes(walk, crown, length, lanes) if table.layout == BYTES else 0
    resumes = walk.is_fresh and (table.layout != BYTES or walk.size > 255)  # a crown alone is quicker still
    if resumes:
        leaves = walk.grower.benches[worker].aside
        _find_places(walk.grower, shard, leaves)
    for first in range(start, stop, BLOCK):
        rows, codes = min(BLOCK, stop - first), table.codes + first
        for index in range(lane_count):  # too many streams for the CPU to follow by itself
            for line in range(2 * BLOCK, 3 * BLOCK, LINE):
                prefetch(codes + (lanes[index] + line))
        if table.layout != BYTES:
            clear(leaves, 0 if resumes else rows)
            _descend_by_rows(walk, first, rows, leaves)
        elif resumes:
            descend(nodes, walk.sets, codes, table.stride, rows, leaves)
        else:
            find_leaves(nodes, walk.size, walk.sets, crown, length, codes, table.stride, rows, leaves)
        if walk.leaves:
            copy(walk.leaves + first, leaves, rows)
        if walk.raw:
            add_values(walk.raw + first, values, leaves, rows)
        if walk.counts:
            _tally(counts, leaves, rows)
            weight = walk.weight + first
            for row in range(rows if walk.weight else 0):
                covers[leaves[row]] += weight[row]
        leaves = leaves + BLOCK * resumes


@helper
def count_rows(walk: Walk) -> None:
    """After a walk that tallied them, give each node its rows and their summed weight."""
    nodes = walk.nodes
    for index in range(walk.size - 1, -1, -1):
        node, rows, cover = nodes[index], 0, 0.0
        if node.left:
            rows = nodes[node.left].rows + nodes[node.left + 1].rows
            cover = nodes[node.left].cover + nodes[node.left + 1].cover
        for shard in range(0 if node.left else walk.shard_count):
            rows += total(load(walk.counts + (shard * _tally_stride(walk) + index) * TALLIES, TALLIES))
            cover += walk.covers[shard * _tally_stride(walk) + index]
        node.rows, node.cover = rows, cover if walk.weight else rows

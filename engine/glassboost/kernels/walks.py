"""Sending all the rows of a binned table through one finished tree, during training."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.grower_state import Grower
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
    stack_array,
)
from glassboost.kernels.records import NODE
from glassboost.kernels.routing import (
    BLOCK,
    MOST_TOP_SPLITS,
    TOP_SPLIT,
    add_values,
    descend,
    find_leaves,
    list_top_splits,
)
from glassboost.kernels.row_partition import span_of
from glassboost.kernels.table import DENSE, BinnedTable, row_goes_right
from glassboost.kernels.vectors import load, total

TALLIES = 4  # counters for each leaf, so that neighbouring rows do not wait for one another


class Walk(Struct):
    """The arguments of `walk_shard`. Each of the results `raw`, `leaves` and `counts` is optional."""

    table: BinnedTable
    shard_count: int
    shard_starts: Ints  # (shards + 1,): each shard's first row, then the number of rows
    nodes: Annotated[Any, NODE]  # (size,): the tree
    size: int
    sets: Bytes  # (sets, SET_BYTES): its sets of categories
    values: Floats  # (size,): each node's weight times the learning rate
    raw: Floats  # (rows,): the raw scores, to which each row's leaf value is added
    leaves: Indices  # (rows,): gets each row's leaf
    counts: Ints  # (shards, size and some padding, TALLIES): gets the number of rows in each leaf
    weight: Floats  # (rows,): sample weights; unset if all are 1
    covers: Floats  # (shards, size and some padding): gets each leaf's summed weight, along with `counts`
    grower: Grower  # read only if `is_fresh`
    is_fresh: bool  # the grower has just grown this tree on these rows, so it knows where most of them are


@inlined
def _tally_stride(walk: Walk) -> int:
    return walk.size + 16


@inlined
def _find_places(grower: Grower, shard: int, places: Indices) -> None:
    """Write the deepest node into which the grower partitioned each row of a shard; 0 if it was not drawn."""
    start, open_nodes, order = grower.shard_starts[shard], grower.open_nodes, grower.row_order
    clear(places, grower.shard_starts[shard + 1] - start)
    for node in range(grower.size):
        left, span = grower.nodes[node].left, span_of(grower, shard, node)
        if open_nodes[node].rows and not (left and open_nodes[left].rows + open_nodes[left + 1].rows):
            for at in range(span[0], span[1]):
                places[order[at] - start] = node


@inlined
def _list_feature_offsets(walk: Walk, top_splits: Any, length: int, offsets: Ints) -> int:
    """List where the bin indices of up to 64 features of the top splits start, and return how many."""
    count = listed = 0
    for entry in range(length):
        feature_index = top_splits[entry].feature
        if not listed >> (feature_index & 63) & 1:
            offsets[count] = feature_index * walk.table.stride
            count = count + 1
            listed = listed | 1 << (feature_index & 63)
    return count


@inlined
def _descend_by_rows(walk: Walk, first: int, rows: int, leaves: Indices) -> None:
    """Do as `routing.descend` does, for a SPARSE or SORTED table."""
    table, nodes, moved = walk.table, walk.nodes, True
    while moved:
        moved = False
        for row in range(rows):
            node = nodes[leaves[row]]
            if node.left:
                leaves[row], moved = node.left + row_goes_right(table, node, walk.sets, first + row), True


@inlined
def _tally(counts: Ints, leaves: Indices, rows: int) -> None:
    """Count each row in its leaf."""
    for row in range(0, rows & -TALLIES, TALLIES):
        for tally in range(TALLIES):
            counts[leaves[row + tally] * TALLIES + tally] += 1
    for row in range(rows & -TALLIES, rows):
        counts[leaves[row] * TALLIES] += 1


@Kernel
def walk_shard(walk: Walk, shard: int, worker: int) -> None:
    """Find the leaf of each row in one shard, and write whichever results the Walk asks for."""
    table, nodes, values, leaves = walk.table, walk.nodes, walk.values, stack_array(np.int32, BLOCK)
    start, stop = walk.shard_starts[shard], walk.shard_starts[shard + 1]
    counts = walk.counts + shard * _tally_stride(walk) * TALLIES
    covers = walk.covers + shard * _tally_stride(walk)
    if walk.counts:
        clear(counts, walk.size * TALLIES)
        clear(covers, walk.size)
    top_splits, offsets = stack_array(TOP_SPLIT, MOST_TOP_SPLITS), stack_array(np.int64, 64)
    length = list_top_splits(nodes, walk.size, top_splits)
    feature_count = _list_feature_offsets(walk, top_splits, length, offsets) if table.layout == DENSE else 0
    resumes = walk.is_fresh and (table.layout != DENSE or walk.size > 255)  # top splits alone are quicker
    if resumes:
        leaves = walk.grower.scratches[worker].spare_rows
        _find_places(walk.grower, shard, leaves)
    for first in range(start, stop, BLOCK):
        rows, bin_indices = min(BLOCK, stop - first), table.bin_indices + first
        for index in range(feature_count):  # too many streams for the CPU to follow by itself
            for line in range(2 * BLOCK, 3 * BLOCK, LINE):
                prefetch(bin_indices + (offsets[index] + line))
        if table.layout != DENSE:
            clear(leaves, 0 if resumes else rows)
            _descend_by_rows(walk, first, rows, leaves)
        elif resumes:
            descend(nodes, walk.sets, bin_indices, table.stride, rows, leaves)
        else:
            find_leaves(
                nodes, walk.size, walk.sets, top_splits, length, bin_indices, table.stride, rows, leaves
            )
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


@inlined
def count_rows(walk: Walk) -> None:
    """Set each node's `rows` and `cover` from the counts that `walk_shard` has written."""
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

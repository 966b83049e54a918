"""Exact path-dependent TreeSHAP, with rows in vector lanes.

A leaf's share of a Shapley value is an integral over u in (0, 1) of a product with one factor for each column
on its path, u·s + (1 − u)·r: s says whether the row passes that column's tests, and r is the share of cover
that does. The product is a polynomial, so Gauss-Legendre quadrature with half as many points as the path has
columns is exact. One traversal multiplies the factors on the way down and sums leaves on the way up.

Each edge changes its column's slope, (s − r) over its factor. A column's value sums that change times the
leaves below the edge. An interaction value sums the same times the change at each edge above.
"""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct
from glassboost.kernels.prediction import PredictionJob, bin_task_rows
from glassboost.kernels.records import record
from glassboost.kernels.routing import go_right
from glassboost.kernels.shap_paths import Paths
from glassboost.kernels.thread_pool import is_stopped
from glassboost.kernels.vectors import from_bits, load, splat, store, to_bits, where

ROWS = 64  # rows that pass through a tree together
_HALF = 32
TERMS = 5  # constants for each edge and point: three ratios of factors going down, two slopes going up

# One step of the depth-first traversal of a tree, along the edge from `parent` to `node`.
MOVE = record(
    node="i4",
    parent="i4",
    depth="i4",  # of `node`
    earlier="i4",  # the depth of the last edge above that tests the same column, or 0
    column="i4",  # the column that `parent` tests
    is_right="u1",  # whether `node` is the right child
    down="u1",  # whether the step enters `node`
    up="u1",  # whether it leaves `node`; a leaf's one step does both
)
# What the traversal knows about the node at one depth of its current path.
LEVEL = record(
    column="i8",  # the column that the edge into the node tests
    passed="i8",  # a bit for each row: s for that column, down to this node
    right="i8",  # a bit for each row that the parent sends right
)


class ShapScratch(Struct):
    """One thread's working memory."""

    moves: Annotated[Any, MOVE]  # the traversal of the current tree
    levels: Annotated[Any, LEVEL]  # (depth + 2,): the current path
    terms: Floats  # (nodes, points, TERMS): see `_find_terms`
    products: Floats  # (depth + 1, points, ROWS): the product of the factors down to each depth
    sums: Floats  # (depth + 1, points, ROWS): the sum of product times value, over the leaves below
    slopes: Floats  # for interactions, (depth + 1, points, ROWS): half the change of slope at each edge
    parts: Floats  # for interactions, (points, _HALF): what the edge being left adds to its column's value


class ShapJob(Struct):
    """The arguments of `explain` and `explain_pairs`."""

    rows: PredictionJob  # the trees and the rows; its `out` is (outputs, column_count, out_stride)
    paths: Paths
    column_count: int  # with interactions, the pairs count too, and follow the columns
    pair_places: Indices  # (pair_stride, pair_stride): the place in `out` of each pair of columns
    pair_stride: int
    points: Floats  # the quadrature points; the rule with n points starts at n(n − 1)/2
    point_weights: Floats  # their weights
    scratches: list[ShapScratch]  # one for each thread
    stop: Ints  # see `ThreadPool.run_interruptibly`


@inlined
def _plan_traversal(job: ShapJob, scratch: ShapScratch, start: int) -> int:
    """List the moves that traverse one tree, and return their number."""
    trees = job.rows.trees
    rules, paths = trees.rules + start, job.paths.nodes + start
    count, node, down = 0, np.int64(rules[0].left), True
    while node:
        move, parent = scratch.moves[count], np.int64(paths[node].parent)
        move.node = node
        move.parent = parent
        move.depth = paths[node].depth
        move.earlier = paths[paths[node].earlier].depth
        move.column = trees.columns[rules[parent].feature]
        move.is_right, move.down, move.up = node - rules[parent].left, down, not down or not rules[node].left
        count += 1
        if not move.up:
            node = np.int64(rules[node].left)
        elif move.is_right:
            node, down = parent, False
        else:
            node, down = node + 1, True
    return count


@inlined
def _find_terms(job: ShapJob, scratch: ShapScratch, start: int, size: int, points: int) -> None:
    """Compute the TERMS constants of each edge at each quadrature point. They are the same for all rows."""
    first, paths = points * (points - 1) // 2, job.paths.nodes + start
    for node in range(1, size):
        before, after = paths[paths[node].earlier].share, paths[node].share
        for point in range(points):
            u = job.points[first + point]
            weight = job.point_weights[first + point]
            terms = scratch.terms + (node * points + point) * TERMS
            per_old, new = 1 / (u + (1 - u) * before), u + (1 - u) * after
            terms[0] = new * per_old
            terms[1] = (new - u) * per_old
            terms[2] = after / before if before else 0.0
            old_slope = (1 - before) * per_old
            terms[3], terms[4] = weight * ((1 - after) / new - old_slope), weight * (-1 / (1 - u) - old_slope)


@inlined
def _add_pairs(job: ShapJob, scratch: ShapScratch, move: Any, points: int, half: int, out: Floats) -> None:
    """Add the interactions between the edge that is being left and those above it, for half of the rows."""
    places = job.pair_places + move.column * job.pair_stride
    for depth in range(1, move.depth):
        other = scratch.levels[depth].column
        if other != move.column:
            slopes = scratch.slopes + (depth * points * ROWS + half)
            pair = out + (places[other] * job.rows.out_stride + half)
            total = load(pair, _HALF)
            for point in range(points):
                total += load(scratch.parts + point * _HALF, _HALF) * load(slopes + point * ROWS, _HALF)
            store(pair, total)


@inlined
def _traverse(
    job: ShapJob,
    scratch: ShapScratch,
    start: int,
    count: int,
    points: int,
    bin_indices: Bytes,
    out: Floats,
    with_pairs: bool,
) -> None:
    """Add one tree's SHAP values for ROWS rows to `out`, and its interaction values if `with_pairs`."""
    weights = job.point_weights + points * (points - 1) // 2
    trees, levels, stride = job.rows.trees, scratch.levels, points * ROWS
    for index in range(count):
        move = scratch.moves[index]
        level, down, up, is_right = levels[move.depth], move.down, move.up, move.is_right
        passed_before = levels[move.earlier].passed
        if down:
            if not is_right:
                rule = trees.rules[start + move.parent]
                level.right = to_bits(
                    go_right(rule, trees.sets, load(bin_indices + rule.feature * job.rows.stride, ROWS))
                )
            if with_pairs:
                level.column = move.column
            level.passed = passed_before & (level.right if is_right else ~level.right)
        passed = level.passed
        value = trees.values[start + move.node]
        column = out + move.column * job.rows.out_stride
        for half in range(0, ROWS, _HALF):
            now, before = from_bits(passed >> half, _HALF), from_bits(passed_before >> half, _HALF)
            products = scratch.products + (move.depth * stride + half)
            sums = scratch.sums + (move.depth * stride + half)
            terms, shapley = scratch.terms + move.node * points * TERMS, splat(0.0, np.float64, _HALF)
            for at in range(0, stride, ROWS):
                if down:
                    here = load(products + (at - stride), _HALF) * where(
                        now, terms[0], where(before, terms[1], terms[2])
                    )
                    if up:
                        here *= value
                    else:
                        store(products + at, here)
                else:
                    here = load(sums + at, _HALF)
                slope = where(now, terms[3], where(before, terms[4], 0.0))
                if with_pairs and up:
                    store(scratch.parts + at // 2, here * slope)
                elif with_pairs:
                    store(
                        scratch.slopes + (move.depth * stride + half + at),
                        slope * (0.5 / weights[at // ROWS]),
                    )
                if up:
                    shapley += here * slope
                    store(
                        sums + (at - stride), here + load(sums + (at - stride), _HALF) if is_right else here
                    )
                terms = terms + TERMS
            if up:
                store(column + half, load(column + half, _HALF) + shapley)
                if with_pairs:
                    _add_pairs(job, scratch, move, points, half, out)


@Kernel
def explain(job: ShapJob, task: int, worker: int) -> None:
    """Add the SHAP values of one task's rows to `job.rows.out`."""
    _explain(job, task, worker, False)


@Kernel
def explain_pairs(job: ShapJob, task: int, worker: int) -> None:
    """Add the SHAP values and the interaction values of one task's rows to `job.rows.out`."""
    _explain(job, task, worker, True)


@inlined
def _explain(job: ShapJob, task: int, worker: int, with_pairs: bool) -> None:
    if is_stopped(job.stop):
        return
    trees, scratch = job.rows.trees, job.scratches[worker]
    bin_indices, first, rows = bin_task_rows(job.rows, task, worker)
    scratch.levels[0].passed = -1
    for tree in range(job.rows.first_tree, job.rows.end_tree):
        if is_stopped(job.stop):
            return
        start = trees.starts[tree]
        count, points = _plan_traversal(job, scratch, start), (job.paths.most_columns[tree] + 1) // 2
        _find_terms(job, scratch, start, trees.starts[tree + 1] - start, points)
        for at in range(points * ROWS):
            scratch.products[at] = 1.0
        out = job.rows.out + (tree % trees.outputs * job.column_count * job.rows.out_stride + first)
        for at in range(0, rows, ROWS):
            _traverse(job, scratch, start, count, points, bin_indices + at, out + at, with_pairs)

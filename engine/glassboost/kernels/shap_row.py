"""The SHAP values of a few rows. The arithmetic is that of `shapley`, with the points in vector lanes."""

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats
from glassboost.kernels.prediction import bin_task_rows
from glassboost.kernels.routing import goes_right
from glassboost.kernels.shapley import ShapJob
from glassboost.kernels.thread_pool import is_stopped
from glassboost.kernels.vectors import load, splat, store, total, where

FEW_ROWS = 20  # with fewer, taking them one by one is quicker
POINTS = 4  # that are taken together
# A node's entries in `ShapScratch.terms`. Each but the last has a number for each point.
_PRODUCT, _PER_FACTOR, _SLOPE, _PASSED = range(0, 4 * POINTS, POINTS)
NODE_TERMS = 4 * POINTS


@inlined
def _explain_row(job: ShapJob, tree: int, point: int, bin_indices: Bytes, terms: Floats, out: Floats) -> None:
    """Add to `out` the part of one row's SHAP values that comes from one tree, at POINTS points."""
    trees, start = job.rows.trees, job.rows.trees.starts[tree]
    rules, values, paths = trees.rules + start, trees.values + start, job.paths.nodes + start
    size, stride, out_stride = trees.starts[tree + 1] - start, job.rows.stride, job.rows.out_stride
    sets, columns = trees.sets, trees.columns
    u, weights = load(job.points + point, POINTS), load(job.point_weights + point, POINTS)
    store(terms + _PRODUCT, splat(1.0, np.float64, POINTS))
    store(terms + _PER_FACTOR, splat(1.0, np.float64, POINTS))
    store(terms + _SLOPE, splat(0.0, np.float64, POINTS))
    terms[_PASSED] = 1.0
    for node in range(size):
        left, own = rules[node].left, terms + node * NODE_TERMS
        if not left:  # from here on, a node's product is the sum of product times value over its leaves
            store(own, load(own, POINTS) * values[node])
            continue
        earlier = terms + paths[left].earlier * NODE_TERMS
        others = load(own, POINTS) * load(earlier + _PER_FACTOR, POINTS)
        right = earlier[_PASSED] * goes_right(rules[node], sets, bin_indices[rules[node].feature * stride])
        for side in range(2):
            child, share = terms + (left + side) * NODE_TERMS, paths[left + side].share
            passed = child[_PASSED] = right if side else earlier[_PASSED] - right
            factor = u * passed + (1.0 - u) * share
            per_factor = where(factor > 1e-300, 1.0 / factor, 0.0)
            store(child, others * factor)
            store(child + _PER_FACTOR, per_factor)
            store(child + _SLOPE, per_factor * (passed - share))
    for node in range(size - 1, -1, -1):
        left = rules[node].left
        if left:
            first, second = terms + left * NODE_TERMS, terms + (left + 1) * NODE_TERMS
            before = load(terms + (paths[left].earlier * NODE_TERMS + _SLOPE), POINTS)
            change = load(first, POINTS) * (load(first + _SLOPE, POINTS) - before)
            change += load(second, POINTS) * (load(second + _SLOPE, POINTS) - before)
            store(terms + node * NODE_TERMS, load(first, POINTS) + load(second, POINTS))
            out[columns[rules[node].feature] * out_stride] += total(change * weights)


@Kernel
def explain_rows(job: ShapJob, task: int, worker: int) -> None:
    """Add the SHAP values of one task's rows to `job.rows.out`, one row at a time."""
    bin_indices, first, rows = bin_task_rows(job.rows, task, worker)
    for tree in range(job.rows.first_tree, job.rows.end_tree):
        if is_stopped(job.stop):
            return
        points = -(-job.paths.most_columns[tree] // (2 * POINTS)) * POINTS
        out = job.rows.out + (tree % job.rows.trees.outputs * job.column_count * job.rows.out_stride + first)
        for row in range(rows):
            for point in range(points * (points - 1) // 2, points * (points + 1) // 2, POINTS):
                _explain_row(job, tree, point, bin_indices + row, job.scratches[worker].terms, out + row)

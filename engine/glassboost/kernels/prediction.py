"""Predicting raw scores: bin some rows by the model's own thresholds, then send them through every tree."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.binning import Inputs, bin_block
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Ints, Struct, copy, stack_array
from glassboost.kernels.records import RULE
from glassboost.kernels.routing import BLOCK, TOP_SPLIT, add_values, find_leaves, goes_right, list_top_splits
from glassboost.kernels.thread_pool import is_stopped

_FEW = 6  # with fewer rows than this, taking them one by one is quicker
_TREES_AT_ONCE = 32  # that a single row descends side by side


class Trees(Struct):
    """A model's trees as flat arrays. A rule's `feature` counts the features of the job's `Inputs`."""

    rules: Annotated[Any, RULE]  # (nodes,): one tree after another
    values: Floats  # (nodes,): each node's weight times the learning rate
    covers: Floats  # (nodes,): the summed weight of each node's training rows
    columns: Ints  # (features,): the column that each feature reads
    starts: Ints  # (trees + 1,): where each tree starts
    sets: Bytes  # (sets, SET_BYTES): the sets of categories
    outputs: int  # tree t adds to output t % outputs
    top_splits: Annotated[Any, TOP_SPLIT]  # every tree's, from `list_all_top_splits`
    top_starts: Ints  # (trees + 1,): where each tree's start


@Kernel
def list_all_top_splits(trees: Trees, count: int, _: int) -> None:
    """Write the `top_splits` and the `top_starts` of so many trees."""
    for tree in range(count):
        start, first = trees.starts[tree], trees.top_starts[tree]
        listed = list_top_splits(
            trees.rules + start, trees.starts[tree + 1] - start, trees.top_splits + first
        )
        trees.top_starts[tree + 1] = first + listed


class PredictionJob(Struct):
    """The arguments of `predict`."""

    trees: Trees
    first_tree: int  # the trees from `first_tree` up to `end_tree` are used
    end_tree: int
    inputs: Inputs  # the rows
    task_rows: int  # the rows in one task
    bin_indices: Bytes  # (workers, features, stride): each thread's working memory
    stride: int
    out: Floats  # (outputs, out_stride): the raw scores to add to
    out_stride: int
    stop: Ints  # see `ThreadPool.run_interruptibly`


@inlined
def bin_task_rows(job: PredictionJob, task: int, worker: int) -> tuple[Bytes, int, int]:
    """Bin one task's rows, and return their bin indices, the first row and the number of rows."""
    first = task * job.task_rows
    bin_indices = job.bin_indices + worker * job.inputs.feature_count * job.stride
    rows = min(job.task_rows, job.inputs.rows - first)
    for at in range(0, rows, BLOCK):
        bin_block(job.inputs, first + at, min(BLOCK, rows - at), bin_indices + at, job.stride)
    return bin_indices, first, rows


@inlined
def _predict_row(job: PredictionJob, bin_indices: Bytes, out: Floats) -> None:
    """Add every tree's value for one row. Several trees are descended in turn, to overlap loads."""
    rules = job.trees.rules
    sets = job.trees.sets
    stride = job.stride
    nodes = stack_array(np.int64, _TREES_AT_ONCE)
    output = 0
    for first in range(job.first_tree, job.end_tree, _TREES_AT_ONCE):
        roots, count, moved = job.trees.starts + first, min(_TREES_AT_ONCE, job.end_tree - first), 1
        copy(nodes, roots, count)
        while moved:
            moved = 0
            for tree in range(count):
                rule = rules[nodes[tree]]
                child = roots[tree] + rule.left + goes_right(rule, sets, bin_indices[rule.feature * stride])
                nodes[tree], moved = child if rule.left else nodes[tree], moved | rule.left
        for tree in range(count):
            out[output * job.out_stride] += job.trees.values[nodes[tree]]
            output = 0 if output + 1 == job.trees.outputs else output + 1


@Kernel
def predict(job: PredictionJob, task: int, worker: int) -> None:
    """Add the trees' values for one task's rows to `job.out`."""
    if is_stopped(job.stop):
        return
    trees, leaves = job.trees, stack_array(np.int32, BLOCK)
    bin_indices, first, rows = bin_task_rows(job, task, worker)
    if rows < _FEW:
        for row in range(rows):
            _predict_row(job, bin_indices + row, job.out + (first + row))
        return
    output = 0
    for tree in range(job.first_tree, job.end_tree):
        if is_stopped(job.stop):
            return
        start = trees.starts[tree]
        rules, values, size = trees.rules + start, trees.values + start, trees.starts[tree + 1] - start
        top_splits = trees.top_splits + trees.top_starts[tree]
        length = trees.top_starts[tree + 1] - trees.top_starts[tree]
        for at in range(0, rows, BLOCK):
            count, out = min(BLOCK, rows - at), job.out + (output * job.out_stride + first + at)
            find_leaves(
                rules, size, trees.sets, top_splits, length, bin_indices + at, job.stride, count, leaves
            )
            add_values(out, values, leaves, count)
        output = 0 if output + 1 == trees.outputs else output + 1

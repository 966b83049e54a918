"""Raw scores: bin a stretch of rows by the model's own thresholds, then pass it through every tree."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.binning import Inputs, bin_block
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Ints, Struct, copy, stack_array
from glassboost.kernels.records import RULE
from glassboost.kernels.routing import BLOCK, add_values, find_leaves, goes_right, list_top_splits
from glassboost.kernels.thread_pool import is_stopped

_FEW = 12  # with fewer rows than this, taking them one by one is quicker
_TREES_AT_ONCE = 32  # trees


class Trees(Struct):
    """Here a rule's `lane` is one of the inputs' lanes."""

    rules: Annotated[Any, RULE]
    values: Floats
    covers: Floats
    columns: Ints  # of each lane
    starts: Ints
    sets: Bytes
    outputs: int


class PredictionJob(Struct):
    trees: Trees
    first_tree: int
    end_tree: int
    inputs: Inputs
    task_rows: int  # rows in a task
    bin_indices: Bytes  # (workers, lanes, stride)
    stride: int
    out: Floats
    out_stride: int
    stop: Ints  # see Team.run_interruptibly


@inlined
def bin_task_rows(job: PredictionJob, task: int, worker: int) -> tuple[Bytes, int, int]:
    first, bin_indices = (
        task * job.task_rows,
        job.bin_indices + worker * job.inputs.feature_count * job.stride,
    )
    rows = min(job.task_rows, job.inputs.rows - first)
    for at in range(0, rows, BLOCK):
        bin_block(job.inputs, first + at, min(BLOCK, rows - at), bin_indices + at, job.stride)
    return bin_indices, first, rows


@inlined
def _predict_row(job: PredictionJob, bin_indices: Bytes, out: Floats) -> None:
    """A step in each of several trees in turn, so that the CPU overlaps their loads."""
    rules, sets, stride, nodes, output = (
        job.trees.rules,
        job.trees.sets,
        job.stride,
        stack_array(np.int64, _TREES_AT_ONCE),
        0,
    )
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
    """Adds to `out`, which is (outputs, out_stride)."""
    if is_stopped(job.stop):
        return
    trees, leaves, top_splits = job.trees, stack_array(np.int32, BLOCK), stack_array(np.uint8, 256)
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
        length = list_top_splits(rules, size, top_splits)
        for at in range(0, rows, BLOCK):
            count, out = min(BLOCK, rows - at), job.out + (output * job.out_stride + first + at)
            find_leaves(
                rules, size, trees.sets, top_splits, length, bin_indices + at, job.stride, count, leaves
            )
            add_values(out, values, leaves, count)
        output = 0 if output + 1 == trees.outputs else output + 1

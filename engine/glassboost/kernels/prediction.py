"""Raw scores: bin a stretch of rows by the model's own thresholds, then pass it through every tree."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.binning import Inputs, bin_block
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.memory import Bytes, Floats, Ints, Struct, copy, scratch
from glassboost.kernels.records import RULE
from glassboost.kernels.routing import BLOCK, add_values, find_leaves, goes_right, plan_crown
from glassboost.kernels.thread_pool import is_stopped

_FEW = 12  # with fewer rows than this, taking them one by one is quicker
_ABREAST = 32  # trees


class Trees(Struct):
    """Here a rule's `lane` is one of the inputs' lanes."""

    rules: Annotated[Any, RULE]
    values: Floats
    covers: Floats
    columns: Ints  # of each lane
    starts: Ints
    sets: Bytes
    outputs: int


class Pass(Struct):
    trees: Trees
    first_tree: int
    end_tree: int
    inputs: Inputs
    stretch: int  # rows in a task
    codes: Bytes  # (workers, lanes, stride)
    stride: int
    out: Floats
    out_stride: int
    stop: Ints  # see Team.run_interruptibly


@helper
def bin_stretch(job: Pass, task: int, worker: int) -> tuple[Bytes, int, int]:
    first, codes = task * job.stretch, job.codes + worker * job.inputs.lane_count * job.stride
    rows = min(job.stretch, job.inputs.rows - first)
    for at in range(0, rows, BLOCK):
        bin_block(job.inputs, first + at, min(BLOCK, rows - at), codes + at, job.stride)
    return codes, first, rows


@helper
def _predict_row(job: Pass, codes: Bytes, out: Floats) -> None:
    """A step in each of several trees in turn, so that the CPU overlaps their loads."""
    rules, sets, stride, nodes, output = (
        job.trees.rules,
        job.trees.sets,
        job.stride,
        scratch(np.int64, _ABREAST),
        0,
    )
    for first in range(job.first_tree, job.end_tree, _ABREAST):
        roots, count, moved = job.trees.starts + first, min(_ABREAST, job.end_tree - first), 1
        copy(nodes, roots, count)
        while moved:
            moved = 0
            for tree in range(count):
                rule = rules[nodes[tree]]
                child = roots[tree] + rule.left + goes_right(rule, sets, codes[rule.feature * stride])
                nodes[tree], moved = child if rule.left else nodes[tree], moved | rule.left
        for tree in range(count):
            out[output * job.out_stride] += job.trees.values[nodes[tree]]
            output = 0 if output + 1 == job.trees.outputs else output + 1


@Kernel
def predict(job: Pass, task: int, worker: int) -> None:
    """Adds to `out`, which is (outputs, out_stride)."""
    if is_stopped(job.stop):
        return
    trees, leaves, crown = job.trees, scratch(np.int32, BLOCK), scratch(np.uint8, 256)
    codes, first, rows = bin_stretch(job, task, worker)
    if rows < _FEW:
        for row in range(rows):
            _predict_row(job, codes + row, job.out + (first + row))
        return
    output = 0
    for tree in range(job.first_tree, job.end_tree):
        if is_stopped(job.stop):
            return
        start = trees.starts[tree]
        rules, values, size = trees.rules + start, trees.values + start, trees.starts[tree + 1] - start
        length = plan_crown(rules, size, crown)
        for at in range(0, rows, BLOCK):
            count, out = min(BLOCK, rows - at), job.out + (output * job.out_stride + first + at)
            find_leaves(rules, size, trees.sets, crown, length, codes + at, job.stride, count, leaves)
            add_values(out, values, leaves, count)
        output = 0 if output + 1 == trees.outputs else output + 1

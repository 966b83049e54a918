"""Leaf weights that the grower cannot find, such as those that minimise a quantile or Huber loss."""

import math
from typing import Annotated, Any

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Floats, Indices, Ints, Struct, clear
from glassboost.kernels.records import NODE
from glassboost.kernels.rng import uniform

APART = 16  # counters between two pieces' own, so that they share no cache line


class Groups(Struct):
    """Rows that are divided into groups, usually a tree's leaves, each of which needs its best step."""

    rows: int  # the number of rows
    count: int  # the number of groups
    groups: Indices  # (rows,): each row's group; -1 leaves the row out
    raw: Floats  # (rows,): the raw scores
    target: Floats  # (rows,)
    weight: Floats  # (rows,): sample weights; unset if all are 1
    parameter: float  # the quantile, or Huber's δ
    pieces: int  # the ranges of rows that are sorted side by side
    places: Ints  # (pieces, count + APART): each piece's number of rows in each group, and then their place
    starts: Ints  # (count + 1,): where each group starts in `pairs`
    pairs: Floats  # (3, rows, 2): residuals and weights, group by group, then working memory
    steps: Floats  # (count,): the result


@inlined
def _piece(job: Groups, piece: int) -> tuple[int, int, Ints]:
    """Return a piece's first row, the row after its last, and its `places`, which have room for group -1."""
    places = job.places + (piece * (job.count + APART) + 1)
    return job.rows * piece // job.pieces, job.rows * (piece + 1) // job.pieces, places


@Kernel
def count_groups(job: Groups, piece: int, _: int) -> None:
    """Count one piece's rows in each group. It is the first step of a counting sort."""
    first, stop, counts = _piece(job, piece)
    groups = job.groups
    clear(counts, job.count)
    for row in range(first, stop):
        counts[groups[row]] += 1


@Kernel
def place_groups(job: Groups, _: int, __: int) -> None:
    """Turn the counts into the places where each group, and each piece's part of it, starts."""
    place = 0
    for group in range(job.count):
        job.starts[group] = place
        for piece in range(job.pieces):
            places = _piece(job, piece)[2]
            places[group], place = place, place + places[group]
    job.starts[job.count] = place


@Kernel
def sort_into_groups(job: Groups, piece: int, _: int) -> None:
    """Write the residuals and weights of one piece's rows to their places in `job.pairs`."""
    first, stop, places = _piece(job, piece)
    groups, pairs, weight, raw, target = job.groups, job.pairs, job.weight, job.raw, job.target
    for row in range(first, stop):
        group = groups[row]
        if group >= 0:
            at = places[group]
            pairs[2 * at] = target[row] - raw[row]
            pairs[2 * at + 1] = weight[row] if weight else 1.0
            places[group] = at + 1


@inlined
def _quantile(job: Groups, group: int, share: float) -> float:
    """Return a weighted quantile of one group's residuals, by quickselect.

    Where a whole interval minimises the loss, return its middle.
    """
    start, count = job.starts[group], job.starts[group + 1] - job.starts[group]
    source, wanted = job.pairs + 2 * start, 0.0
    target, spare = source + 2 * job.rows, source + 4 * job.rows
    for at in range(count):
        wanted += source[2 * at + 1] * share
    slack, upper_bound, turn = wanted * 1e-12, math.inf, 0
    while True:
        turn += 1
        pivot = source[2 * int(uniform(turn, count) * count)]
        low, high, below, equal, next_up = 0, count - 1, 0.0, 0.0, upper_bound
        for at in range(count):
            value, weight = source[2 * at], source[2 * at + 1]
            target[2 * low] = target[2 * high] = value
            target[2 * low + 1] = target[2 * high + 1] = weight
            low, high = low + (value < pivot), high - (value > pivot)
            below, equal = below + weight * (value < pivot), equal + weight * (value == pivot)
        if low and below >= wanted - slack:
            source, count, upper_bound = target, low, pivot
        elif high < count - 1 and below + equal < wanted - slack:
            source, count, wanted = target + 2 * (high + 1), count - 1 - high, wanted - below - equal
        else:
            for at in range(high + 1, count):
                next_up = min(next_up, target[2 * at])
            return (
                pivot / 2 + next_up / 2 if below + equal <= wanted + slack and next_up < math.inf else pivot
            )
        target, spare = spare, target


@Kernel
def find_quantile(job: Groups, group: int, _: int) -> None:
    """Set one group's step to the quantile of its residuals."""
    if job.starts[group + 1] > job.starts[group]:
        job.steps[group] = _quantile(job, group, job.parameter)


@Kernel
def find_huber_step(job: Groups, group: int, _: int) -> None:
    """Set one group's step to the value that minimises its Huber loss.

    The loss's slope is piecewise linear, so Newton's method ends exactly. Bisection keeps it in a bracket.
    """
    pairs = job.pairs + 2 * job.starts[group]
    count = job.starts[group + 1] - job.starts[group]
    delta = job.parameter
    if count == 0:
        return
    low = high = pairs[0]
    for at in range(count):
        low, high = min(low, pairs[2 * at]), max(high, pairs[2 * at])
    step = min(max(0.0, low), high)
    for _turn in range(200):
        slope = inside = size = 0.0
        for at in range(count):
            error, weight = pairs[2 * at] - step, pairs[2 * at + 1]
            clipped = min(max(error, -delta), delta)
            slope = slope + weight * clipped
            inside = inside + weight * (clipped == error)
            size = size + weight * abs(clipped)
        low, high = (step, high) if slope > 0 else (low, step)
        guess = step + slope / inside
        guess = guess if low < guess < high else low / 2 + high / 2
        if abs(slope) <= size * 1e-12 or guess == step:
            break
        step = guess
    job.steps[group] = step


class NewLeaves(Struct):
    """The arguments of `replace_weights`."""

    nodes: Annotated[Any, NODE]  # the tree
    steps: Floats  # by node: the new weight of each leaf


@Kernel
def replace_weights(job: NewLeaves, size: int, _: int) -> None:
    """Set each leaf's weight to its step, and each split's to the Hessian-weighted mean of its children's."""
    for index in range(size - 1, -1, -1):
        node = job.nodes[index]
        node.weight = job.steps[index]
        if node.left:
            left, right = job.nodes[node.left], job.nodes[node.left + 1]
            fraction = (left.H + 1e-300) / (left.H + right.H + 2e-300)
            node.weight = fraction * left.weight + (1 - fraction) * right.weight

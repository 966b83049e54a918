"""The step that minimises a quantile or Huber loss within each group of rows."""

import math

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Floats, Indices, Ints, Struct, clear
from glassboost.kernels.rng import uniform


class Groups(Struct):
    rows: int
    count: int
    groups: Indices  # -1 leaves a row out
    raw: Floats
    target: Floats
    weight: Floats
    parameter: float  # the quantile, or Huber's δ
    starts: Ints
    pairs: Floats  # (3, rows, 2): residual and weight, group by group, then working room
    steps: Floats


@Kernel
def sort_into_groups(job: Groups, _: int, __: int) -> None:
    groups, places, pairs, weight, raw, target = (
        job.groups,
        job.starts + 1,
        job.pairs,
        job.weight,
        job.raw,
        job.target,
    )
    clear(job.starts, job.count + 2)
    for row in range(job.rows):
        places[groups[row] + 1] += groups[row] >= 0
    for group in range(job.count):
        places[group + 1] += places[group]
    for row in range(job.rows):
        group = groups[row]
        if group >= 0:
            at = places[group]
            pairs[2 * at], pairs[2 * at + 1], places[group] = (
                target[row] - raw[row],
                weight[row] if weight else 1.0,
                at + 1,
            )


@inlined
def _quantile(job: Groups, group: int, share: float) -> float:
    """Quickselect. Where a whole interval minimises the loss, its middle."""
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
    if job.starts[group + 1] > job.starts[group]:
        job.steps[group] = _quantile(job, group, job.parameter)


@Kernel
def find_huber_step(job: Groups, group: int, _: int) -> None:
    """The slope is piecewise linear, so Newton's method ends exactly; bisection keeps it in a bracket."""
    pairs, count, delta = (
        job.pairs + 2 * job.starts[group],
        job.starts[group + 1] - job.starts[group],
        job.parameter,
    )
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
            slope, inside, size = (
                slope + weight * clipped,
                inside + weight * (clipped == error),
                size + weight * abs(clipped),
            )
        low, high = (step, high) if slope > 0 else (low, step)
        guess = step + slope / inside
        guess = guess if low < guess < high else low / 2 + high / 2
        if abs(slope) <= size * 1e-12 or guess == step:
            break
        step = guess
    job.steps[group] = step

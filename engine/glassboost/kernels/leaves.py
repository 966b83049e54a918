"""The leaf values that minimise a quantile or Huber loss, which a Newton step cannot find."""

import math

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Floats, Indices, Ints, Struct, clear
from glassboost.kernels.rng import uniform


class Groups(Struct):
    """Rows that are divided into groups, usually a tree's leaves, each of which needs its best step."""

    rows: int  # the number of rows
    count: int  # the number of groups
    groups: Indices  # (rows,): each row's group; -1 leaves the row out
    raw: Floats  # (rows,): the raw scores
    target: Floats  # (rows,)
    weight: Floats  # (rows,): sample weights; unset if all are 1
    parameter: float  # the quantile, or Huber's δ
    starts: Ints  # (count + 2,): where each group starts in `pairs`
    pairs: Floats  # (3, rows, 2): residuals and weights, group by group, then working memory
    steps: Floats  # (count,): the result


@Kernel
def sort_into_groups(job: Groups, _: int, __: int) -> None:
    """Write each row's residual and weight to `job.pairs`, group by group, with a counting sort."""
    groups = job.groups
    places = job.starts + 1
    pairs = job.pairs
    weight = job.weight
    raw = job.raw
    target = job.target
    clear(job.starts, job.count + 2)
    for row in range(job.rows):
        places[groups[row] + 1] += groups[row] >= 0
    for group in range(job.count):
        places[group + 1] += places[group]
    for row in range(job.rows):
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

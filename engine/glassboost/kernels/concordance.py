"""Harrell's concordance index for survival models, in O(n log n)."""

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Floats, Ints, Struct


class Pairs(Struct):
    """The arguments and results of `count_pairs`. Rows are latest first and, at one time, censored first."""

    rows: int  # the number of rows
    times: Floats  # (rows,)
    events: Floats  # (rows,): 1 for an event, and 0 for a censored row
    weights: Floats  # (rows,)
    ranks: Ints  # (rows,): the rank of each row's predicted risk, from 1
    sums: Floats  # (rows + 1,): a Fenwick tree, by rank, of the weights of the rows that outlived this one
    agreeing: float  # gets the weight of the pairs in which the earlier event has more risk; ties count half
    comparable: float  # gets the weight of all pairs in which one row is known to have outlived the other


@inlined
def _up_to(sums: Floats, rank: int) -> float:
    """Return the Fenwick tree's sum over the ranks from 1 to `rank`."""
    weight = 0.0
    while rank:
        weight, rank = weight + sums[rank], rank & (rank - 1)
    return weight


@Kernel
def count_pairs(job: Pairs, _: int, __: int) -> None:
    """Sum the weights of the comparable pairs of rows, and of those that the risks put in the right order."""
    entered, outlived = 0, 0.0
    for row in range(job.rows):
        if not job.events[row]:
            continue
        while job.times[entered] > job.times[row] or not job.events[entered]:
            rank = job.ranks[entered]
            while rank <= job.rows:
                job.sums[rank] += job.weights[entered]
                rank += rank & -rank
            entered, outlived = entered + 1, outlived + job.weights[entered]
        job.agreeing += (
            job.weights[row] * (_up_to(job.sums, job.ranks[row] - 1) + _up_to(job.sums, job.ranks[row])) / 2
        )
        job.comparable += job.weights[row] * outlived

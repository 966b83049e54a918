"""Harrell's concordance in O(n log n)."""

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Floats, Ints, Struct


class Pairs(Struct):
    """Rows are latest first and, at one time, the censored first."""

    rows: int
    times: Floats
    events: Floats
    weights: Floats
    ranks: Ints  # of the risk, from 1
    sums: Floats  # a Fenwick tree of the weight that outlived the row in hand, by rank
    agreeing: float
    comparable: float


@inlined
def _up_to(sums: Floats, rank: int) -> float:
    weight = 0.0
    while rank:
        weight, rank = weight + sums[rank], rank & (rank - 1)
    return weight


@Kernel
def count_pairs(job: Pairs, _: int, __: int) -> None:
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

"""Ranking each query's rows, and LambdaMART's gradients, in which a pair counts by its effect on NDCG."""

import math

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.exp_log import exp
from glassboost.kernels.memory import Floats, Ints, Struct, clear
from glassboost.kernels.vectors import lane_numbers, load, splat, store, total, where

QUERIES_A_TASK = 16
LANES = 8  # pairs in a vector
SCRATCH_ARRAYS = 5


class Ranking(Struct):
    """The arguments of `rank_queries` and `lambdarank_gradients`. Arrays by row are in the rows' order."""

    query_count: int
    starts: Ints  # (query_count + 1,): where each query starts in `order`
    order: Ints  # rows query by query, best score first; kept between rounds, when it is nearly sorted
    raw: Floats  # (rows,): the raw scores
    gains: Floats  # (rows,): each row's gain
    discounts: Floats  # the DCG discount for each rank, and LANES more
    top: int  # the ranks that count in `dcg`
    dcg: Floats  # (query_count,): gets each query's discounted cumulative gain
    paired: int  # pairs count if one row is ranked above this
    ideal: Floats  # (query_count,): the DCG by which a query's gains are divided
    weights: Floats  # (query_count,)
    scratch: Floats  # (threads, SCRATCH_ARRAYS, stride): one query's numbers, in the order of their ranks
    stride: int  # LANES more than the largest query
    derivatives: Floats  # (rows, 2): gets the gradients and Hessians


@inlined
def _queries(job: Ranking, task: int) -> range:
    return range(task * QUERIES_A_TASK, min((task + 1) * QUERIES_A_TASK, job.query_count))


@Kernel
def rank_queries(job: Ranking, task: int, _: int) -> None:
    """Sort the rows of one task's queries, and compute their DCG. Rows with equal scores share ranks."""
    raw = job.raw
    for query in _queries(job, task):
        order, count, gap = job.order + job.starts[query], job.starts[query + 1] - job.starts[query], 1
        while gap * 20 < count:
            gap = gap * 3 + 1
        while gap:  # Shell's sort
            for place in range(gap, count):
                row = order[place]
                while place >= gap and (raw[row], order[place - gap]) > (raw[order[place - gap]], row):
                    order[place], place = order[place - gap], place - gap
                order[place] = row
            gap //= 3
        first, dcg = 0, 0.0
        while first < min(count, job.top):
            stop, gains, discounts = first, 0.0, 0.0
            while stop == first or (stop < count and raw[order[stop]] == raw[order[first]]):
                gains, discounts = (
                    gains + job.gains[order[stop]],
                    discounts + job.discounts[stop] * (stop < job.top),
                )
                stop += 1
            first, dcg = stop, dcg + gains / (stop - first) * discounts
        job.dcg[query] = dcg


@Kernel
def lambdarank_gradients(job: Ranking, task: int, worker: int) -> None:
    """Compute the gradients and Hessians of the rows in one task's queries, which must be sorted."""
    raw, discounts = job.scratch + worker * SCRATCH_ARRAYS * job.stride, job.discounts
    gains, odds, g, h = raw + job.stride, raw + 2 * job.stride, raw + 3 * job.stride, raw + 4 * job.stride
    zero = splat(0.0, np.float64, LANES)
    for query in _queries(job, task):
        order, count = job.order + job.starts[query], job.starts[query + 1] - job.starts[query]
        for place in range(count):
            raw[place], gains[place] = job.raw[order[place]], job.gains[order[place]] / job.ideal[query]
        for at in range(0, count, LANES):
            store(odds + at, exp(load(raw + at, LANES) - raw[0]))
        clear(g, count + LANES)
        clear(h, count + LANES)
        sizes, apart = zero, 1.0 * (raw[0] != raw[count - 1])
        for upper in range(min(count, job.paired)):
            own_g = own_h = zero
            for at in range((upper + 1) & -LANES, count, LANES):
                lower, lower_odds = lane_numbers(np.int64, LANES) + at, load(odds + at, LANES)
                ahead = gains[upper] - load(gains + at, LANES)
                # Pairs that are already far apart matter less, unless all the scores are equal.
                gap = (0.01 + raw[upper] - load(raw + at, LANES)) * apart + (1 - apart)
                change = ahead * (discounts[upper] - load(discounts + at, LANES)) / gap
                wrong = where(ahead > 0.0, lower_odds, odds[upper]) / (odds[upper] + lower_odds)
                is_pair = (lower > upper) & (lower < count)
                gradient = where(is_pair, wrong * change, 0.0)
                hessian = where(is_pair, abs(gradient) * (1.0 - wrong), 0.0)
                store(g + at, load(g + at, LANES) + gradient)
                store(h + at, load(h + at, LANES) + hessian)
                own_g, own_h, sizes = own_g + gradient, own_h + hessian, sizes + abs(gradient)
            g[upper] -= total(own_g)
            h[upper] += total(own_h)
        # Without this, the queries with the most pairs would drown the others.
        size = 2 * total(sizes)
        scale = job.weights[query] * (math.log2(1 + size) / size if size > 0 else 0.0)
        for place in range(count):
            job.derivatives[2 * order[place]] = g[place] * scale
            job.derivatives[2 * order[place] + 1] = h[place] * scale

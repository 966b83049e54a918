"""LambdaMART's gradients: each pair of a query's rows counts by how much swapping them would change NDCG."""

import math

from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import Floats, Ints, Struct

QUERIES_A_TASK = 16


class Ranking(Struct):
    """The arguments of `lambdarank_gradients`. Arrays by row are in the rows' own order, unless noted."""

    query_count: int
    starts: Ints  # (query_count + 1,): where each query starts in `order`
    order: Ints  # rows query by query, best score first; kept between rounds, when it is nearly sorted
    raw: Floats  # (rows,): the raw scores
    gains: Floats  # (rows,): each row's gain, divided by its query's ideal DCG
    discounts: Floats  # the DCG discount for each rank
    top: int  # pairs count if one row is ranked above this
    weights: Floats  # (query_count,)
    odds: Floats  # (rows,): working memory, in the order of `order`
    derivatives: Floats  # (rows, 2): gets the gradients and Hessians


@Kernel
def lambdarank_gradients(job: Ranking, task: int, _: int) -> None:
    """Compute the gradients and Hessians of the rows in one task's queries."""
    raw, gains, out, discounts = job.raw, job.gains, job.derivatives, job.discounts
    for query in range(task * QUERIES_A_TASK, min((task + 1) * QUERIES_A_TASK, job.query_count)):
        start = job.starts[query]
        order, odds, count = job.order + start, job.odds + start, job.starts[query + 1] - start
        gap = 1
        while gap * 9 < count:
            gap = gap * 3 + 1
        while gap:  # Shell's sort
            for place in range(gap, count):
                row = order[place]
                while place >= gap and (raw[row], order[place - gap]) > (raw[order[place - gap]], row):
                    order[place], place = order[place - gap], place - gap
                order[place] = row
            gap //= 3
        for place in range(count):
            odds[place] = math.exp(max(raw[order[place]] - raw[order[0]], -700.0))
            out[2 * order[place]] = out[2 * order[place] + 1] = 0.0
        gradient_sum, all_tied = 0.0, raw[order[0]] == raw[order[count - 1]]
        for upper in range(min(count, job.top)):
            first = order[upper]
            for lower in range(upper + 1, count):
                second = order[lower]
                ahead = gains[first] - gains[second]
                change = abs(ahead) * (discounts[upper] - discounts[lower])
                if not all_tied:  # pairs that are already far apart matter less
                    change /= 0.01 + raw[first] - raw[second]
                wrong = (odds[lower] if ahead > 0 else odds[upper]) / (odds[upper] + odds[lower])
                gradient, hessian = math.copysign(wrong * change, ahead), wrong * (1 - wrong) * change
                out[2 * first], out[2 * second] = out[2 * first] - gradient, out[2 * second] + gradient
                out[2 * first + 1] = out[2 * first + 1] + hessian
                out[2 * second + 1] = out[2 * second + 1] + hessian
                gradient_sum += 2 * abs(gradient)
        # Without this, the queries with the most pairs would drown the others.
        scale = job.weights[query] * (math.log2(1 + gradient_sum) / gradient_sum if gradient_sum > 0 else 0.0)
        for place in range(count):
            out[2 * order[place]] *= scale
            out[2 * order[place] + 1] *= scale

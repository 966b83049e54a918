"""Each row's loss, gradient and Hessian, in one pass, for the losses that look at one row at a time."""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.exp_log import exp, log
from glassboost.kernels.memory import Bytes, Floats, Ints, Struct, clear, prefetch
from glassboost.kernels.records import Formula
from glassboost.kernels.vectors import (
    convert,
    interleave,
    lane_numbers,
    load,
    multiply_add,
    splat,
    store,
    total,
    where,
)

LANES = 16  # rows in a vector


class LossState(Struct):
    """The raw scores and targets of some rows, and the loss, gradients and Hessians that follow from them.

    `losses.objective.Objective` makes it. Arrays are padded to a multiple of LANES rows, and shards start on
    such a multiple.
    """

    formula: int  # a Formula
    parameter: float  # the quantile, Huber's δ or the Tweedie power
    outputs: int  # the raw scores for each row
    stride: int  # the number of rows, with the padding
    shard_count: int
    shard_starts: Ints  # (shards + 1,): each shard's first row, then the number of rows
    raw: Floats  # (outputs, stride): the raw scores
    target: Floats  # (stride,)
    labels: Bytes  # (stride,): class numbers; if set, they take the place of `target`
    weight: Floats  # (stride,): sample weights; unset if all are 1
    # (outputs, stride, width): the gradients and Hessians; unset if only the loss is wanted
    derivatives: Floats
    width: int  # 2 to store both; 1 to store gradients alone, from which the Hessians follow
    hessian_factor: float  # the factor in `hessian_from_gradient`
    losses: Floats  # (shards,): the summed loss
    abs_sums: Floats  # (outputs, shards, 2): the sums of the absolute gradients and of the Hessians
    class_sums: Floats  # (shards, outputs, 2, LANES): working memory for those under softmax
    evaluate: Kernel  # `evaluate_pointwise` or `evaluate_softmax`


@inlined
def hessian_from_gradient(hessian_factor: float, g: Any) -> Any:
    """Return the Hessians of unweighted rows from their gradients.

    A factor of 0 stands for squared error, whose Hessian is 1. For a class with probability p the Hessian is
    the factor times p(1 − p), and the absolute gradient is either p or 1 − p.
    """
    return multiply_add(abs(g) * (1.0 - abs(g)), hessian_factor, 1.0 * (hessian_factor == 0))


@inlined
def _is_logistic(formula: int) -> bool:
    return formula == Formula.LOG_LOSS.value or formula == Formula.CROSS_ENTROPY.value


@inlined
def _pointwise(formula: int, parameter: float, raw: Any, y: Any) -> tuple[Any, Any, Any, Any]:
    """Return the loss, the gradient, the Hessian and a factor, for a vector of rows.

    The factor is from 1 to 2, and the caller must add its logarithm to the loss. It can multiply many factors
    first, which saves logarithms.
    """
    error, one = raw - y, splat(1.0, np.float64, LANES)
    if formula == Formula.SQUARED_ERROR.value:
        return 0.5 * error * error, error, one, one
    if _is_logistic(formula):
        odds = exp(-abs(raw))
        likelier = 1.0 / (1.0 + odds)
        g = where(raw >= 0.0, 1.0 - y - odds * likelier, odds * likelier - y)
        h = hessian_from_gradient(1.0, g) if formula == Formula.LOG_LOSS.value else odds * likelier * likelier
        return max(raw, 0.0) - raw * y, g, h, 1.0 + odds
    if formula == Formula.QUANTILE.value:
        slope = where(error > 0.0, 1 - parameter, where(error < 0.0, -parameter, 0.0))
        return slope * error, slope, one, one
    if formula == Formula.ABSOLUTE_ERROR.value:
        return abs(error), where(error > 0.0, 1.0, where(error < 0.0, -1.0, 0.0)), one, one
    if formula == Formula.HUBER.value:
        slope = min(max(error, -parameter), parameter)
        return slope * (error - 0.5 * slope), slope, one, one
    # The rest are half a deviance, less a part that depends on the target alone.
    if formula == Formula.POISSON.value:
        mean = exp(raw)
        return mean - y * raw, mean - y, mean, one
    low, high = 1 - parameter, 2 - parameter
    ratio = y * exp(low * raw)
    if formula == Formula.GAMMA.value:
        return ratio + raw, 1.0 - ratio, ratio, one
    mean = exp(high * raw)
    return mean / high - ratio / low, mean - ratio, high * mean - low * ratio, one


@inlined
def _weights(state: LossState, at: int, stop: int) -> Any:
    """Return the weights of the vector of rows from `at`, with 0 for those from `stop` on."""
    weight = load(state.weight + at, LANES) if state.weight else splat(1.0, np.float64, LANES)
    return weight if at + LANES <= stop else where(lane_numbers(np.int64, LANES) < stop - at, weight, 0.0)


@inlined
def _targets(state: LossState, at: int) -> Any:
    if state.labels:
        return convert(convert(load(state.labels + at, LANES), np.int32), np.float64)
    return load(state.target + at, LANES)


@inlined
def _store_derivatives(place: Floats, width: int, g: Any, h: Any) -> None:
    """Store a vector of gradients and, at width 2, their Hessians."""
    if width == 1:
        store(place, g)
    else:
        store(place, interleave(g, h))


@Kernel
def evaluate_pointwise(state: LossState, shard: int, _: int) -> None:
    """Compute one shard's summed loss, gradients and Hessians, for a loss with one output."""
    formula, parameter = state.formula, state.parameter
    raw, out, width = state.raw, state.derivatives, state.width
    losses = gradient_sums = hessian_sums = splat(0.0, np.float64, LANES)
    product, stop = splat(1.0, np.float64, LANES), state.shard_starts[shard + 1]
    for at in range(state.shard_starts[shard], stop, LANES):
        weight = _weights(state, at, stop)
        loss, g, h, factor = _pointwise(formula, parameter, load(raw + at, LANES), _targets(state, at))
        if state.weight and _is_logistic(formula):
            loss += log(factor)
        else:
            product *= where(weight > 0.0, factor, 1.0)
        losses += loss * weight
        if at % (256 * LANES) == 0 or at + LANES >= stop:  # one logarithm serves many rows
            losses, product = losses + log(product), splat(1.0, np.float64, LANES)
        if out:
            g, h = g * weight, h * weight
            _store_derivatives(out + width * at, width, g, h)
            gradient_sums, hessian_sums = gradient_sums + abs(g), hessian_sums + h
    state.losses[shard] = total(losses)
    state.abs_sums[2 * shard] = total(gradient_sums)
    state.abs_sums[2 * shard + 1] = total(hessian_sums)


@Kernel
def evaluate_softmax(state: LossState, shard: int, _: int) -> None:
    """Compute one shard's summed loss, gradients and Hessians under softmax.

    With K classes the Hessian is p(1 − p)·K/(K − 1), as in Friedman's paper. The factor allows for K trees
    moving at once, so that two classes take the same step as log loss does.
    """
    classes, stride, raw, out = state.outputs, state.stride, state.raw, state.derivatives
    start, stop, width = state.shard_starts[shard], state.shard_starts[shard + 1], state.width
    losses = zero = splat(0.0, np.float64, LANES)
    sums = state.class_sums + shard * classes * 2 * LANES
    clear(sums, classes * 2 * LANES)
    for at in range(start, stop, LANES):
        weight, target, top = _weights(state, at, stop), _targets(state, at), load(raw + at, LANES)
        for output in range(1, classes):
            for line in range(0, LANES, 8):
                prefetch(raw + (output * stride + at + 2 * LANES + line))
            top = max(top, load(raw + (output * stride + at), LANES))
        summed = own = zero
        for output in range(classes):
            score = load(raw + (output * stride + at), LANES) - top
            own, odds = where(target == output, score, own), exp(score)
            summed += odds
            if out:
                for line in range(0, width * LANES, 8):
                    prefetch(out + (width * (output * stride + at + LANES) + line))
                store(out + width * (output * stride + at), odds)
        losses += (log(summed) - own) * weight
        reciprocal = 1.0 / summed
        for output in range(classes if out else 0):
            place, size = out + width * (output * stride + at), sums + output * 2 * LANES
            g = load(place, LANES) * reciprocal - where(target == output, 1.0, 0.0)
            g, h = g * weight, hessian_from_gradient(state.hessian_factor, g) * weight
            _store_derivatives(place, width, g, h)
            store(size, load(size, LANES) + abs(g))
            store(size + LANES, load(size + LANES, LANES) + h)
    state.losses[shard] = total(losses)
    for half in range(2 * classes):
        state.abs_sums[2 * (half // 2 * state.shard_count + shard) + half % 2] = total(
            load(sums + half * LANES, LANES)
        )

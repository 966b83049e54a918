"""The formulas for a leaf's weight and a split's gain.

Without an L1 penalty or bounds, a node's weight is −G/(H + λ) and its score is G²/(H + λ). A split's score is
the sum of its two sides' scores minus the parent's, which is twice its gain before γ.
"""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.grower_state import Limits
from glassboost.kernels.memory import Floats, Ints
from glassboost.kernels.table import STEP
from glassboost.kernels.vectors import (
    convert,
    interleave,
    largest,
    load,
    running_pairs,
    splat,
    store,
    unzip,
    where,
)

ROUNDING = 1e-13  # a gain below this fraction of the parent's score is rounding error


@inlined
def leaf_weight(limits: Limits, bounds: Any, G: Any, H: Any) -> Any:
    """Return the Newton step −G/(H + λ), with G shrunk by α, clipped to `bounds.low` and `bounds.high`.

    G and H may be numbers or vectors. Python also calls this and `side_score` on arrays, with a Settings in
    place of the limits.
    """
    shrunk = G - np.minimum(np.maximum(G, -limits.reg_alpha), limits.reg_alpha)
    return np.minimum(np.maximum(-shrunk / (H + limits.reg_lambda), bounds.low), bounds.high)


@inlined
def side_score(limits: Limits, G: Any, H: Any, weight: Any) -> Any:
    """Return twice the fall in the penalised loss when rows with these sums get this weight."""
    return -(2.0 * (G * weight + limits.reg_alpha * abs(weight)) + (H + limits.reg_lambda) * weight * weight)


@inlined
def weight_and_score(limits: Limits, open_node: Any) -> tuple[float, float]:
    """Return the weight and the score that a node would have as a leaf."""
    G, H = float(open_node.G), float(open_node.H & ~limits.count_mask)
    weight = leaf_weight(limits, open_node, G, H) if H else 0.0
    return weight, side_score(limits, G, H, weight)


@inlined
def is_heavy_enough(limits: Limits, H: Any) -> Any:
    """Return whether a side meets `min_child_weight` and `min_child_samples`. H may be a vector."""
    return (H & ~limits.count_mask >= limits.least_H) & (H & limits.count_mask >= limits.least_rows)


@inlined
def score_cut(limits: Limits, open_node: Any, monotone: int, left_G: int, left_H: int) -> float:
    """Return the score of the cut that has these sums on its left side, or -inf if it is not allowed."""
    if not (is_heavy_enough(limits, left_H) and is_heavy_enough(limits, open_node.H - left_H)):
        return -np.inf
    gl, hl = float(left_G), float(left_H & ~limits.count_mask)
    gr, hr = float(open_node.G - left_G), float((open_node.H - left_H) & ~limits.count_mask)
    left, right = leaf_weight(limits, open_node, gl, hl), leaf_weight(limits, open_node, gr, hr)
    if (right - left) * monotone < 0:
        return -np.inf
    parent = weight_and_score(limits, open_node)[1] * (1 + ROUNDING)
    return side_score(limits, gl, hl, left) + side_score(limits, gr, hr, right) - parent


@inlined
def score_cuts(
    limits: Limits,
    open_node: Any,
    monotone: int,
    histogram: Ints,
    count: int,
    missing_left: int,
    scores: Floats,
) -> float:
    """Write the score of the cut after each bin, or -inf where it is not allowed, and return the best.

    A running sum over the bins gives each cut's left side, for STEP cuts at a time. Bin 0 holds the missing
    values. The bins past `count`, up to a multiple of STEP, must be empty.
    """
    sums = interleave(splat(histogram[0], np.int64, STEP), splat(histogram[1], np.int64, STEP)) * (
        missing_left - 1
    )
    all_G, all_H, parent = open_node.G, open_node.H, weight_and_score(limits, open_node)[1] * (1 + ROUNDING)
    least_H = limits.least_H
    reg_lambda = limits.reg_lambda
    mask = limits.count_mask
    is_plain = limits.is_plain
    best = splat(-np.inf, np.float64, STEP)
    for at in range(0, count, STEP):
        sums = running_pairs(sums, load(histogram + 2 * at, 16))
        left_G, left_H = unzip(sums)
        HL, HR = left_H, all_H - left_H
        if mask:
            allowed = is_heavy_enough(limits, HL) & is_heavy_enough(limits, HR)
            HL, HR = HL & ~mask, HR & ~mask
        else:
            allowed = min(HL, HR) >= least_H
        gl, gr = convert(left_G, np.float64), convert(all_G - left_G, np.float64)
        hl, hr = convert(HL, np.float64), convert(HR, np.float64)
        if is_plain:  # the same sum, with one division
            hl, hr = hl + reg_lambda, hr + reg_lambda
            score = (gl * gl * hr + gr * gr * hl) / (hl * hr)
        else:
            left, right = leaf_weight(limits, open_node, gl, hl), leaf_weight(limits, open_node, gr, hr)
            score = side_score(limits, gl, hl, left) + side_score(limits, gr, hr, right)
            allowed &= (right - left) * monotone >= 0.0
        score = where(allowed, score - parent, -np.inf)
        store(scores + at, score)
        best = max(best, score)
    return largest(best)

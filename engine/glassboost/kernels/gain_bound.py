"""A ceiling on a view's best score, from its cells' upper 32 bits, so that few views need an exact scan.

With a = H_L + λ, b = H_R + λ and c = a + b, the sides' scores add up to G²/c + c·(G_L − a·G/c)²/(a·b).
Each dropped half is under one unit. The ceiling allows for those and for float32, so it changes no result.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.gains import weight_and_score
from glassboost.kernels.grower_state import Limits
from glassboost.kernels.memory import Ints, pointer_to, prefetch
from glassboost.kernels.records import MOST_BINS
from glassboost.kernels.vectors import (
    convert,
    interleave,
    largest,
    load,
    multiply_add,
    running_pairs,
    splat,
    total,
    unzip,
    where,
)

_UNIT = 2.0**32
_SINGLE = 2.0**-20  # more than the relative error of a few steps in float32

BoundTerms = namedtuple("BoundTerms", "works reg_lambda slope doubt span least_product factor offset parent")


@inlined
def bound_terms(limits: Limits, open_node: Any) -> BoundTerms:
    G, reg_lambda = open_node.G / _UNIT, limits.reg_lambda / _UNIT
    c = open_node.H / _UNIT + 2 * reg_lambda
    lost = MOST_BINS + 1 + c * _SINGLE  # the most by which a sum can fall short
    parent = weight_and_score(limits, open_node)[1]
    least, span = limits.least_H / _UNIT + reg_lambda - 2 * lost, c - lost
    return BoundTerms(
        limits.is_plain and not limits.count_mask and least > 1 and c < 1e12,
        reg_lambda,
        -G / c,
        lost * (1 + abs(G / c)) + abs(G) * _SINGLE,
        span,
        least * (span - least) * (1 - _SINGLE),
        c * _UNIT * (1 + 4 * _SINGLE),
        G * G / c * _UNIT * (1 + 1e-12) - parent,
        parent,
    )


@inlined
def upper_bound(terms: BoundTerms, histogram: Ints, count: int) -> float:
    """Cells past `count` can only raise it."""
    halves, best = pointer_to(histogram, np.int32), splat(0.0, np.float32, 16)
    for missing_left in range(1 + (histogram[1] != 0)):
        sums = interleave(splat(halves[1], np.int32, 16), splat(halves[3], np.int32, 16)) * (missing_left - 1)
        for at in range(0, count, 16):
            for line in range(0, 64, 16):  # the next view's, since a wide histogram is not in the cache
                prefetch(halves + 4 * (at + MOST_BINS) + line)
            sums = running_pairs(sums, unzip(load(halves + 4 * at, 64))[1])
            left_G, left_H = unzip(sums)
            a = convert(left_H, np.float32) + terms.reg_lambda
            excess = abs(multiply_add(a, terms.slope, convert(left_G, np.float32))) + terms.doubt
            product = a * (terms.span - a)
            best = max(where(product >= terms.least_product, excess * excess / product, 0.0), best)
    return largest(best) * terms.factor + terms.offset


@inlined
def set_upper_bound(terms: BoundTerms, feature: Any, histogram: Ints) -> float:
    """No grouping of categories beats giving each its own leaf, and an equal share of one side's λ."""
    share, scores = terms.reg_lambda * _UNIT / (feature.edge_count + 1) + 1e-300, splat(0.0, np.float64, 8)
    for at in range(0, feature.bin_count, 8):
        G, H = unzip(convert(load(histogram + 2 * at, 16), np.float64))
        scores += G * G / (H + share)
    return total(scores) * (1 + 1e-12) - terms.parent

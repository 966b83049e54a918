"""A quick upper bound on a feature's best score, so that few features need an exact scan.

The bound reads only the upper 32 bits of each sum, and computes in float32. It allows for both errors, so it
changes no result. With a = H_L + λ, b = H_R + λ and c = a + b, the scores of a split's two sides add up to
G²/c + c·(G_L − a·G/c)²/(a·b).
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

_UNIT = 2.0**32  # the value of 1 in the upper half of a sum; dropping the lower half loses less than this
_SINGLE = 2.0**-20  # more than the relative error of a few steps in float32

# In units of _UNIT, with a, b and c as above:
#   works          whether the bound holds for this node; if not, every feature is scanned
#   slope          −G/c
#   doubt          the most by which G_L − a·G/c can be wrong
#   span           a lower bound on c
#   least_product  a lower bound on a·b in any split that `min_child_weight` allows
#   factor         c, and `offset` G²/c minus the `parent`'s score, both in the tree's units again
BoundTerms = namedtuple("BoundTerms", "works reg_lambda slope doubt span least_product factor offset parent")


@inlined
def bound_terms(limits: Limits, open_node: Any) -> BoundTerms:
    """Return the terms of the upper bound that are the same for all features of a node."""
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
    """Return an upper bound on the score of any cut of a numeric feature.

    The last vector may read bins past `count`, which can only raise the bound.
    """
    halves, best = pointer_to(histogram, np.int32), splat(0.0, np.float32, 16)
    for missing_left in range(1 + (histogram[1] != 0)):
        sums = interleave(splat(halves[1], np.int32, 16), splat(halves[3], np.int32, 16)) * (missing_left - 1)
        for at in range(0, count, 16):
            for line in range(0, 64, 16):  # the next feature's, as a wide histogram is not in the cache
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
    """Return an upper bound on the score of any split of a set feature.

    No grouping of categories beats giving each its own leaf, and an equal share of one side's λ.
    """
    share, scores = terms.reg_lambda * _UNIT / (feature.edge_count + 1) + 1e-300, splat(0.0, np.float64, 8)
    for at in range(0, feature.bin_count, 8):
        G, H = unzip(convert(load(histogram + 2 * at, 16), np.float64))
        scores += G * G / (H + share)
    return total(scores) * (1 + 1e-12) - terms.parent

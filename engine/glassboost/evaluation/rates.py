"""Intervals for a weighted share of rows, and for the ratio of two such shares.

The bootstrap gives no width to a share of 0 and too little to one of few rows, so these use Wilson's score
interval, with an effective number of rows that allows for weights and groups.
"""

import math
from typing import NamedTuple

import numpy as np

from glassboost.losses import Targets

_Z = 1.959963984540054  # 95% of a normal distribution lies within this


class Bounded(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


UNDEFINED = Bounded(math.nan, math.nan, math.nan)


def wilson(share: float, rows: float) -> Bounded:
    """Return a share of this many independent rows with its Wilson score interval."""
    pull = _Z**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Bounded(share, centre - reach if share > 0 else 0.0, centre + reach if share < 1 else 1.0)


def share_of(targets: Targets, positions: np.ndarray, is_counted: np.ndarray) -> Bounded:
    """Return the weighted share of the rows at `positions` for which `is_counted` holds."""
    if not len(positions):
        return UNDEFINED
    counted, weights = is_counted[positions], targets.weights[positions]
    share = float(np.average(counted, weights=weights))
    return wilson(share, _effective_rows(targets, positions, share, counted - share))


def actual_over_predicted(
    targets: Targets, positions: np.ndarray, is_positive: np.ndarray, predicted: np.ndarray
) -> Bounded:
    """Return the positives among the rows at `positions`, divided by the sum of their probabilities.

    The two sums rise and fall together, so their ratio is steadier than the share of positives alone.
    """
    actual, chances, weights = is_positive[positions], predicted[positions], targets.weights[positions]
    share, mean, spread = (
        float(np.average(each, weights=weights)) for each in (actual, chances, chances * (1 - chances))
    )
    if not mean:
        return UNDEFINED
    gain = mean * (1 - mean) / spread if spread and 0 < share < 1 else 1.0
    rows = _effective_rows(targets, positions, share, actual - share / mean * chances, gain)
    return Bounded(*(each / mean for each in wilson(share, rows)))


def _effective_rows(
    targets: Targets, positions: np.ndarray, share: float, residuals: np.ndarray, gain: float = 1.0
) -> float:
    """Return how many independent, unweighted rows would give a share as steady as this one.

    It follows from the residuals, summed by group if there are groups. Few rows can agree by luck, so it is
    at most `gain` times Kish's effective number.
    """
    weights = totals = targets.weights[positions]
    errors = weights * residuals
    if targets.group is not None:
        units = np.unique(targets.group[positions], return_inverse=True)[1]
        errors, totals = np.bincount(units, errors), np.bincount(units, weights)
    squared_total = weights.sum() ** 2
    if not (0 < share < 1 and len(totals) > 1 and errors.any()):
        return float(squared_total / (totals @ totals))
    return float(squared_total * min(gain / (weights @ weights), share * (1 - share) / (errors @ errors)))


def ratio(top: Bounded, bottom: Bounded) -> Bounded:
    """Return the ratio of two independent estimates, with an interval that is recovered from theirs.

    This is the method MOVER-R, which also holds where either estimate is 0.
    """
    if math.isnan(top.value + bottom.value) or not (top.value or bottom.value):
        return UNDEFINED
    inverse_of_high = _lower_limit(bottom, top)
    return Bounded(
        top.value / bottom.value if bottom.value else math.inf,
        _lower_limit(top, bottom),
        1 / inverse_of_high if inverse_of_high else math.inf,
    )


def _lower_limit(top: Bounded, bottom: Bounded) -> float:
    """Return the least r for which the interval of top - r * bottom holds 0: the root of a quadratic."""
    product, constant = top.value * bottom.value, top.low * (2 * top.value - top.low)
    leading = bottom.high * (2 * bottom.value - bottom.high)
    return constant and constant / (product + math.sqrt(max(product**2 - leading * constant, 0)))

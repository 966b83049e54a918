"""The difference between two models' scores on the same rows, and what its interval allows one to say."""

import math
from typing import NamedTuple

import numpy as np

from glassboost.metrics import METRICS
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples, interval
from glassboost.model.model import Model

BETTER, WORSE, NO_BETTER, TOO_FEW_ROWS = "better", "worse", "no better", "too few rows"
# A gain is small up to these shares of the distance from a perfect score: 1 for AUC, and 0 for an error.
_SMALL_OF_SCORE, _SMALL_OF_ERROR = 0.05, 0.02
FEWEST_UNITS = 5  # rows, groups or rare cases; with fewer there is no interval
_Z = 1.959964


class PairedDifference(NamedTuple):
    """One score of two models, the first less the second, and the 95% interval of that difference."""

    value: float
    other: float
    difference: float
    low: float
    high: float


def deciding_score(model: Model) -> str:
    """Return the name of the metric by which a model is set against others, unless the user names one."""
    loss, chosen = model.loss, model.settings.eval_metric if model.record else None
    if isinstance(chosen, str) and chosen in METRICS and not METRICS[chosen].uses_cutoff:
        return chosen
    if loss.task == "multiclass":  # accuracy moves too coarsely, and class weights distort probabilities
        return "auc" if model.probability_note else "log_loss"
    return "pinball" if loss.quantile else "mae" if loss.solves_leaves else loss.metric


def independent_units(rows: RawScores, resamples: Resamples) -> int:
    """Return how many things are resampled, or how many of them have the rarer outcome if that is fewer."""
    if not resamples.count:
        return 0
    targets = rows.targets
    sides = [targets.values == 0, targets.values == 1] if rows.loss.task == "binary" else []
    sides += [targets.event > 0] if targets.event is not None else []
    sides += [targets.values > 0] if rows.loss.task == "count" else []
    return min([resamples.units, *(len(np.unique(resamples.block[each])) for each in sides)])


def paired_difference(first: np.ndarray, second: np.ndarray, units: int) -> PairedDifference:
    """Return the difference of a metric, given each model's value and then its values on the same resamples.

    A percentile interval is too narrow for few `units`, so it is widened as Student's t widens a normal one.
    """
    difference = float(first[0] - second[0])
    ends = np.full(2, np.nan)
    if units >= FEWEST_UNITS:
        ends = difference + _widening(units) * (np.array(interval(first - second)) - difference)
    return PairedDifference(float(first[0]), float(second[0]), difference, *ends.tolist())


def _widening(units: int) -> float:
    """Return t / z, by the Cornish-Fisher series, times the factor that makes the variance unbiased."""
    freedom, square = units - 1, _Z**2
    ratio = 1 + (square + 1) / (4 * freedom) + (5 * square**2 + 16 * square + 3) / (96 * freedom**2)
    return ratio * math.sqrt(units / freedom)


def distance_from_perfect(score: str, value: float) -> float:
    """Return how far a value is from a metric's best, which is 1 if higher is better and otherwise 0."""
    return 1 - value if METRICS[score].higher_is_better else value


def small_gain(score: str, value: float) -> float:
    """Return the largest gain over a metric's value that does not count as doing better."""
    share = _SMALL_OF_SCORE if METRICS[score].higher_is_better else _SMALL_OF_ERROR
    return share * distance_from_perfect(score, value)


def outcome(score: str, found: PairedDifference) -> str:
    """Return what a difference shows of the first model: BETTER, WORSE, NO_BETTER or TOO_FEW_ROWS."""
    least, most = sorted(METRICS[score].better * each for each in (found.low, found.high))
    rounding = 1e-9 * abs(found.other)
    if least > rounding:
        return BETTER
    if most < -rounding:
        return WORSE
    return NO_BETTER if most <= small_gain(score, found.other) else TOO_FEW_ROWS

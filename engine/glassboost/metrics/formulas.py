"""The formula of each metric.

Each takes `MetricInputs` and returns an array: the metric of the rows, then that of each bootstrap resample.
Early stopping asks for no resamples. A metric that the rows leave undefined is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from glassboost.losses import survival
from glassboost.metrics.ordering import RankCounts
from glassboost.metrics.raw_scores import RawScores, decide
from glassboost.metrics.resamples import Resamples

T = TypeVar("T")

_BINS, _FEWEST_BINS = 512, 64  # on which the spread of an area is measured, shared among the classes
_PAIRED_ROWS, _PAIRED_EVENTS, _PAIRED_UNITS, _PAIRED_RESAMPLES = 4000, 1000, 200, 300


@dataclass(eq=False)
class MetricInputs:
    """All that a metric may depend on. It also keeps the sums that several metrics share."""

    rows: RawScores
    resamples: Resamples
    cutoff: float = 0.5
    costs: tuple[float, float] | None = None  # of a false alarm and of a miss
    shared: dict[Any, Any] = field(default_factory=dict)


def _shared(function: Callable[[MetricInputs], T]) -> Callable[[MetricInputs], T]:
    """Make a function run only once for the same inputs."""

    @wraps(function)
    def once(inputs: MetricInputs) -> T:
        if function not in inputs.shared:
            inputs.shared[function] = function(inputs)
        return inputs.shared[function]

    return once


def unknown(inputs: MetricInputs) -> np.ndarray:
    """Return NaN, for a function of the user's that a saved model no longer has."""
    return np.full(1 + inputs.resamples.count, np.nan)


# Metrics of the order of the scores


def _rank_counts(inputs: MetricInputs, output: int, bins: int) -> tuple[RankCounts, RankCounts | None]:
    """Return the exact counts of one output, and those of any resamples, on at most so many bins."""
    rows, resamples = inputs.rows, inputs.resamples
    if resamples.count or not rows.loss.has_classes:
        ordering = rows.ordering(output)
        return ordering.counts(), ordering.resampled_counts(resamples, bins) if resamples.count else None
    scores = rows.raw[0] if len(rows.raw) == 1 else rows.predicted[output]
    return RankCounts.of_rows(scores, rows.is_of_class(output), rows.targets.weight), None


@_shared
def _only_rank_counts(inputs: MetricInputs) -> tuple[RankCounts, RankCounts | None]:
    return _rank_counts(inputs, 0, _BINS)


def _of_ranks(
    formula: Callable[[RankCounts], np.ndarray], exact: RankCounts, binned: RankCounts | None
) -> np.ndarray:
    """Return the exact value, and around it the spread that the binned resamples show."""
    if binned is None:
        return formula(exact)[None]
    values = formula(binned)
    return np.clip(formula(exact) + (values - values[0]), 0, 1)


def auc(inputs: MetricInputs) -> np.ndarray:
    """Return the area under the ROC curve. Of many classes, it is the mean of each against the rest."""
    if len(inputs.rows.raw) == 1:
        return _of_ranks(RankCounts.auc, *_only_rank_counts(inputs))
    present = np.bincount(inputs.rows.targets.values.astype(np.intp)).nonzero()[0].tolist()
    bins = max(2 * _BINS // len(present), _FEWEST_BINS)
    areas = np.array([_of_ranks(RankCounts.auc, *_rank_counts(inputs, output, bins)) for output in present])
    # A resample that lacks a rare class keeps that class's own value.
    return np.where(np.isnan(areas), areas[:, :1], areas).mean(axis=0)


def average_precision(inputs: MetricInputs) -> np.ndarray:
    return _of_ranks(RankCounts.average_precision, *_only_rank_counts(inputs))


def ks(inputs: MetricInputs) -> np.ndarray:
    return _of_ranks(RankCounts.ks, *_only_rank_counts(inputs))


def gini(inputs: MetricInputs) -> np.ndarray:
    return 2 * auc(inputs) - 1


# Metrics of probabilities


def log_loss(inputs: MetricInputs) -> np.ndarray:
    rows, y = inputs.rows, inputs.rows.targets.values
    if len(rows.raw) == 1:  # 1 − p would lose the digits of a probability near 0
        of_true_class = rows.loss.inverse_link(rows.raw * (2.0 * y - 1))[0]
    else:
        of_true_class = np.take_along_axis(rows.predicted, y.astype(np.intp)[None], 0)[0]
    return inputs.resamples.mean(-np.log(np.maximum(of_true_class, np.finfo(float).tiny)))


# Metrics of predicted classes


@_shared
def _predicted_classes(inputs: MetricInputs) -> np.ndarray:
    return decide(inputs.rows.loss, inputs.rows.raw, inputs.cutoff)


@_shared
def _class_totals(inputs: MetricInputs) -> tuple[np.ndarray, ...]:
    """Return the weight of each class's correct, actual and predicted rows, as (1 + resamples, classes)."""
    actual, predicted = inputs.rows.targets.values.astype(np.intp), _predicted_classes(inputs)
    return tuple(
        inputs.resamples.totals_by_bin(values, classes, max(len(inputs.rows.raw), 2))
        for values, classes in ((predicted == actual, actual), (1.0, actual), (1.0, predicted))
    )


def _mean_of_defined(by_class: np.ndarray) -> np.ndarray:
    return np.nansum(by_class, 1) / np.isfinite(by_class).sum(1)


def accuracy(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(_predicted_classes(inputs) == inputs.rows.targets.values)


def error(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(_predicted_classes(inputs) != inputs.rows.targets.values)


def scores_by_class(inputs: MetricInputs) -> dict[str, np.ndarray]:
    """Return each class's precision, recall and F1 against the rest, as (1 + resamples, classes)."""
    correct, actual, predicted = _class_totals(inputs)
    return {
        "precision": correct / predicted,
        "recall": correct / actual,
        "f1": 2 * correct / (actual + predicted),
    }


def balanced_accuracy(inputs: MetricInputs) -> np.ndarray:
    return _mean_of_defined(scores_by_class(inputs)["recall"])


def precision(inputs: MetricInputs) -> np.ndarray:
    return scores_by_class(inputs)["precision"][:, 1]


def recall(inputs: MetricInputs) -> np.ndarray:
    return scores_by_class(inputs)["recall"][:, 1]


def f1(inputs: MetricInputs) -> np.ndarray:
    by_class = scores_by_class(inputs)["f1"]
    return by_class[:, 1] if len(inputs.rows.raw) == 1 else _mean_of_defined(by_class)


def cost(inputs: MetricInputs) -> np.ndarray:
    assert inputs.costs
    correct, actual, _ = _class_totals(inputs)
    return (actual - correct) @ inputs.costs / actual.sum(1)


# Metrics of residuals


def _residuals(inputs: MetricInputs) -> np.ndarray:
    return inputs.rows.targets.values - inputs.rows.predicted[0]


@_shared
def mean_squared_error(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(_residuals(inputs) ** 2)


def rmse(inputs: MetricInputs) -> np.ndarray:
    return np.sqrt(mean_squared_error(inputs))


def mae(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(np.abs(_residuals(inputs)))


def mape(inputs: MetricInputs) -> np.ndarray:
    sizes, mean = np.abs(inputs.rows.targets.values), inputs.resamples.mean
    return mean(np.abs(_residuals(inputs)) / np.where(sizes > 0, sizes, np.inf)) / mean(sizes > 0)


def wape(inputs: MetricInputs) -> np.ndarray:
    size = inputs.resamples.mean(np.abs(inputs.rows.targets.values))
    return mae(inputs) / np.where(size > 0, size, np.nan)


def rmsle(inputs: MetricInputs) -> np.ndarray:
    y, predicted = inputs.rows.targets.values, np.maximum(inputs.rows.predicted[0], 0)
    return np.sqrt(inputs.resamples.mean((np.log1p(np.where(y < 0, np.nan, y)) - np.log1p(predicted)) ** 2))


def r2(inputs: MetricInputs) -> np.ndarray:
    y, mean = inputs.rows.targets.values, inputs.resamples.mean
    # Measured from a typical target, no digits are lost, and a constant target has no variance at all.
    few = sorted(y[:9].tolist())
    centred = y - few[len(few) // 2]
    variance = mean(centred**2) - mean(centred) ** 2
    return 1 - mean_squared_error(inputs) / np.where(variance > 0, variance, np.nan)


def bias(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(_residuals(inputs))


def pinball(inputs: MetricInputs) -> np.ndarray:
    """Return the pinball loss at the quantile that the model predicts, or else at the median."""
    residuals, quantile = _residuals(inputs), inputs.rows.loss.quantile or 0.5
    return inputs.resamples.mean(residuals * (quantile - (residuals < 0)))


def coverage(inputs: MetricInputs) -> np.ndarray:
    return inputs.resamples.mean(_residuals(inputs) <= 0)


# Metrics of counts, rankings and survival


def deviance(inputs: MetricInputs) -> np.ndarray:
    """Return twice the loss. Its kernel is faster but gives only a mean, and resamples need each row's."""
    rows = inputs.rows
    if not inputs.resamples.count:
        from glassboost.losses.objective import mean_loss

        return np.array([2 * mean_loss(rows.loss, rows.targets, rows.raw)])
    y, mean, power = rows.targets.values, rows.predicted[0], rows.loss.parameter
    if power == 1:
        halves = y * np.log(np.where(y > 0, y, 1) / mean) - y + mean
    elif power == 2:
        halves = np.log(mean / y) + y / mean - 1
    else:
        low, high = 1 - power, 2 - power
        halves = y**high / (low * high) + mean**low * (mean / high - y / low)
    return 2 * inputs.resamples.mean(halves)


def balance(inputs: MetricInputs) -> np.ndarray:
    mean = inputs.resamples.mean
    return mean(inputs.rows.targets.values) / mean(inputs.rows.predicted[0])


def ndcg(top: int, inputs: MetricInputs) -> np.ndarray:
    """Return the mean NDCG of the first `top` places, over the queries that have a relevant row."""
    values, weights = inputs.rows.queries.ndcg_by_query(inputs.rows.raw[0], top)
    return inputs.resamples.total_of_groups(values * weights) / inputs.resamples.total_of_groups(weights)


def concordance(inputs: MetricInputs) -> np.ndarray:
    """Return Harrell's concordance index.

    Pairs cannot be summed by block, so each resample is counted anew. With many rows that is done on a share
    of them, and the spread is scaled to match.
    """
    targets, risk, resamples = inputs.rows.targets, inputs.rows.raw[0], inputs.resamples
    assert targets.event is not None
    exact = np.array([survival.concordance(targets, risk)])
    if not resamples.count:
        return exact
    blocks, events = resamples.times_drawn.shape[1], max(targets.event.sum(), 1)
    needed = max(_PAIRED_ROWS / len(targets), _PAIRED_EVENTS / events, _PAIRED_UNITS / resamples.units)
    kept_blocks = min(math.ceil(blocks * needed), blocks)
    kept = np.flatnonzero(resamples.block < kept_blocks)
    kept = kept[np.lexsort((targets.event[kept], -targets.values[kept]))]  # so that sorting again is quick
    some, risk = targets.take(kept), risk[kept]
    again = Resamples(some, min(resamples.count, _PAIRED_RESAMPLES), resamples.seed)
    weights = (some.weights * times[again.block] for times in again.times_drawn)
    values = np.array([survival.concordance(replace(some, weight=each), risk) for each in weights])
    return np.clip(exact + (values - values[0]) * (kept_blocks / blocks) ** 0.5, 0, 1)

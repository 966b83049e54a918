"""Calibrating prediction intervals on rows that a model did not learn from.

The method is normalised split conformal prediction (Papadopoulos and others, 2008; Lei and others, 2018):

1. A few shallow trees learn the size of the held-out errors, which is called the spread.
2. Each error is divided by its row's spread, from trees that did not see that row.
3. The quantiles of those ratios, with the correction for a finite sample, are the factors of the two ends.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.entities import by_entity
from glassboost.data.schema import Encoded, Schema
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses.links import LOG, LOGIT
from glassboost.model.intervals import Intervals, natural_size, spread_inputs, spread_of, targets_checksum
from glassboost.model.model import Model
from glassboost.model.spread import SpreadTrees
from glassboost.settings import Settings
from glassboost.training.rounds import best_rounds, with_fixed_rounds

FEWEST_ROWS = 3  # which support a coverage of a half
_MOST_ROWS = 20_000  # these place the coverage to within a fifth of a point
_FEWEST_FOR_TREES = 40  # rows; fewer get the same spread
_MOST_COLUMNS, _MOST_CATEGORIES = 64, 32
_FOLDS = 3
_LEVELS = 256  # of coverage, at which the factors are kept
_SHARES_BELOW = (0.5, 0.3, 0.7, 0.1, 0.9)  # of the misses; the first is kept unless another is clearly better
_CLEARLY = 0.97  # times the width
_SPREAD = Settings(
    loss="gamma", learning_rate=0.25, max_depth=4, grow_policy="symmetric", reg_lambda=20.0, cat_smooth=20.0,
    min_child_weight=0.0, colsample_bynode=1.0, max_bin=32, categories="sets", max_delta_step=1.0,
    n_estimators=120, early_stopping_rounds=5, bundle_columns=False, n_jobs=1,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows, and their raw scores from trees that did not learn from them."""

    rows: Subset
    raw: np.ndarray  # (rows,)
    source: str  # a key of `intervals.SOURCES`

    @classmethod
    def of_folds(cls, rows: Subset, folds: Sequence[tuple[np.ndarray, np.ndarray]]) -> HeldOut:
        """Gather the positions in `rows` that each fold held out, and their raw scores."""
        positions, raw = (np.concatenate(each) for each in zip(*folds, strict=True))
        return cls(rows.take(positions), raw, "folds")


def calibrate(
    model: Model, held: HeldOut, new_run: Callable[..., Any], learned_from: np.ndarray | None = None
) -> Intervals | None:
    """Return intervals for a model whose errors are like those of `held`, or None if the rows are too few.

    `new_run` is the class `Run`, which calls this function when it ends. `learned_from` are the training
    targets, which help to tell what values the target can have.
    """
    seen = model.task.targets(held.rows).values
    checksum = targets_checksum(seen)
    seen = seen if learned_from is None else np.append(seen, learned_from)
    is_whole = bool((seen == np.round(seen)).all())
    is_never_negative = model.loss.link in (LOG, LOGIT) or seen.min() >= 0
    limits = 0.0 if is_never_negative else -np.inf, 1.0 if model.loss.link is LOGIT else np.inf

    chosen = _chosen_rows(held.rows)
    rows, predicted = held.rows.take(chosen), model.loss.inverse_link(held.raw[chosen])
    rows = by_entity(rows, model.task.roles)[0] if model.provenance.entities else rows
    targets = model.task.targets(rows)
    weights = targets.weights / targets.weights.max()
    weights /= weights.mean()
    count = weights.sum() ** 2 / (weights**2).sum()  # Kish's effective number of rows
    if count < FEWEST_ROWS - 1e-9:
        return None

    places, columns = _columns_to_read(model)
    encoded = model.schema.encode(rows.features)
    inputs = spread_inputs(predicted, targets.offset, places, columns, model.schema, encoded)
    schema = Schema((Column("prediction"), Column("exposure"), *columns))
    power = model.loss.parameter / 2 if model.loss.task == "count" else 0.0
    errors = targets.values - predicted
    sized = errors / natural_size(predicted, power)
    spread, raw = _learn_spread(Encoded(schema, inputs, len(rows)), sized, weights, _folds_of(rows), new_run)
    scale = spread_of(raw, predicted, power)
    slack = 0.5 * is_whole  # the ends are rounded, so a whole number is covered from half a unit away
    below, above = (-errors - slack) / scale, (errors - slack) / scale
    is_by_time = rows.time is not None or model.task.roles.time is not None  # given rows carry no times
    if is_by_time:  # the latest errors lean one way by drift, which says nothing of the next period's way
        below = above = np.maximum(below, above)
    tails = _Tail(below, weights, count, is_by_time), _Tail(above, weights, count, is_by_time)

    def width(share_below: float) -> float:
        _, low, high = _factors(*tails, np.clip([0.05, 0.1, 0.2], 2 / (count + 1), 1), share_below)
        ends = np.clip(predicted + np.multiply.outer([low, high], scale), *limits)
        return float(((ends[1] - ends[0]) @ weights).sum()) * (_CLEARLY if share_below == 0.5 else 1)

    share_below = 0.5 if is_by_time else min(_SHARES_BELOW, key=width)
    factors = _factors(*tails, np.geomspace(2 / (count + 1), 1, _LEVELS), share_below)
    return Intervals(
        spread, places, power, factors, limits, is_whole, len(rows), held.source, is_by_time, checksum
    )


class _Tail:
    """How far the targets lie beyond their predictions on one side, in units of the spread.

    With `is_both`, the scores are those of both sides together, of which each side has half.
    """

    def __init__(self, scores: np.ndarray, weights: np.ndarray, count: float, is_both: bool) -> None:
        order = np.argsort(-scores, kind="stable")
        self._scores, weights = scores[order], weights[order] / weights.sum()
        # Of n rows of equal weight, a new one exceeds the k-th largest with the chance k / (n + 1).
        self._shares = ((weights.cumsum() - weights / 2) * count + 0.5) / (count + 1) / (1 + is_both)
        self.least = 1 / (count + 1)
        self.most = max(float(np.interp(0, -self._scores, self._shares)), self.least)  # at the prediction

    def beyond(self, shares: np.ndarray) -> np.ndarray:
        """Return the distances that these shares of new rows exceed. No end passes the prediction."""
        return np.maximum(np.interp(shares, self._shares, self._scores), 0)


def _factors(below: _Tail, above: _Tail, misses: np.ndarray, share_below: float) -> np.ndarray:
    """Return `Intervals.factors`. Misses that one side cannot have, as below a count of 0, go opposite."""
    low = np.minimum(np.maximum(misses * share_below, misses - above.most), below.most)
    low = np.clip(low, below.least, misses - above.least)
    return np.array([misses, -below.beyond(low), above.beyond(misses - low)])


def _chosen_rows(rows: Subset) -> np.ndarray:
    """Return the positions of the rows to use: all, or else the latest or a random sample."""
    if len(rows) <= _MOST_ROWS:
        return np.arange(len(rows))
    order = np.random.default_rng(0).permutation(len(rows))
    if rows.time is not None:
        order = order[np.argsort(rows.time[order], kind="stable")]
    return np.sort(order[-_MOST_ROWS:])


def _folds_of(rows: Subset) -> np.ndarray:
    """Return each row's fold. Rows of one period or group have errors alike, so they stay together."""
    units = rows.group if rows.time is None else rows.time
    if units is None or len(distinct := np.unique(units)) < _FOLDS:
        units = distinct = np.arange(len(rows))
    order = np.searchsorted(distinct, units)
    if rows.time is None:
        order = np.random.default_rng(0).permutation(len(distinct))[order]
    return order * _FOLDS // len(distinct)


def _columns_to_read(model: Model) -> tuple[tuple[int, ...], list[Column]]:
    """Return the places of the columns that the spread reads, and those columns as it knows them."""
    inputs = model.schema.inputs
    places = [place for place, column in inputs.items() if column.kind != "text"]
    if len(places) > _MOST_COLUMNS:
        gains = model.split_gains().sum(axis=0)
        places = sorted(sorted(places, key=lambda place: -gains[place])[:_MOST_COLUMNS])
    columns = [
        Column(f"x{place}", inputs[place].kind, inputs[place].categories[:_MOST_CATEGORIES])
        for place in places
    ]
    return tuple(places), columns


def _learn_spread(
    inputs: Encoded, errors: np.ndarray, weights: np.ndarray, folds: np.ndarray, new_run: Callable[..., Any]
) -> tuple[SpreadTrees, np.ndarray]:
    """Return the trees that predict the square root of an error's size, and their out-of-fold raw scores."""

    def start(train: Subset, validation: Subset | None, settings: Settings) -> Any:
        data = Dataset(Roles("error"), train, validation)
        return new_run(data, replace(settings, early_stopping_rounds=None), interactive=False)

    # The square root keeps a few large errors from deciding the trees. The gamma loss needs it above 0.
    sizes = np.sqrt(np.abs(errors))
    sizes += 0.05 * sizes.mean() or 1e-20
    rows = Subset(inputs, sizes, np.arange(len(sizes)), None if (weights == 1).all() else weights)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(_FOLDS)]
    runs, rounds = [], 0
    if len(rows) >= _FEWEST_FOR_TREES:
        runs = [start(rows.take(train), rows.take(rest), _SPREAD) for train, rest in splits]
        rounds = min(best_rounds(runs, _SPREAD, ThreadPool(1), None), runs[0].rounds)
    whole = start(rows, None, with_fixed_rounds(_SPREAD, max(rounds, 1)))
    whole.advance(np.inf, rounds)
    spread = whole.model()
    raw = np.full(len(rows), spread.base[0])
    for run, (_, rest) in zip(runs, splits, strict=False):
        raw[rest] = run.model(rounds).raw_scores(inputs[rest])[0]
    return SpreadTrees.of(vars(spread) | {"forest": spread.forest.compact()}), raw

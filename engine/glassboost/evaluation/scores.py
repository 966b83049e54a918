"""The scores. Each function gives a family that shares its sums: their values, then each resample's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glassboost.evaluation.classes import EVEN_COSTS, break_even
from glassboost.evaluation.draws import Draws
from glassboost.evaluation.ranking import NDCG_PLACES, ndcg_by_place
from glassboost.evaluation.scored import RawScores
from glassboost.losses import Loss
from glassboost.losses.survival import concordance
from glassboost.metrics import METRICS, decide

Values = dict[str, np.ndarray]
Family = Callable[[RawScores, Draws], Values]

_BINS, _FEWEST_BINS = 512, 64  # on which the spread of an area is measured, shared among the classes
_PAIRED_ROWS, _PAIRED_EVENTS, _PAIRED_UNITS, _PAIRED_RESAMPLES = 4000, 1000, 200, 300


@dataclass(frozen=True)
class Score:
    label: str
    help: str
    better: int  # 1 where higher is better, −1 where lower is, 0 where neither


def _known(name: str, help: str) -> Score:
    return Score(METRICS[name].label, help, 1 if METRICS[name].higher_is_better else -1)


SCORES = {
    "auc": _known(
        "auc",
        "The chance that a row of the class gets a higher probability than another row; "
        "of many classes, the mean of theirs.",
    ),
    "average_precision": _known("average_precision", "The precision at each positive row, on average."),
    "ks": Score("KS", "The widest gap between the two classes' distributions of probability.", 1),
    "log_loss": Score("Log loss", "Minus the log of the probability given to the true class.", -1),
    "brier": Score("Brier score", "The squared error of the probability.", -1),
    "accuracy": _known("accuracy", "The share of rows whose class is predicted."),
    "balanced_accuracy": Score("Balanced accuracy", "The mean of the classes' recalls.", 1),
    "precision": Score("Precision", "Of the rows that are flagged, the share that are positive.", 1),
    "recall": Score("Recall", "Of the positive rows, the share that are flagged.", 1),
    "f1": Score("F1", "The harmonic mean of precision and recall; of many classes, the mean of theirs.", 1),
    "cost": Score("Cost per row", "What false alarms and misses cost, on average.", -1),
    "rmse": _known("rmse", "The root of the mean squared error."),
    "mae": _known("mae", "The mean size of the error."),
    "r2": _known("r2", "The share of the target's variance that is explained."),
    "bias": Score("Mean residual", "The bias: actual less predicted. Above 0, predictions are too low.", 0),
    "pinball": Score("Pinball loss", "The loss that the true quantile minimises.", -1),
    "coverage": Score("Share below", "Rows at or below their prediction. It should be near the quantile.", 0),
    "deviance": _known("deviance", "The mean Poisson, gamma or Tweedie deviance, as the loss has it."),
    "gini": Score("Gini", "How well the predicted rates order the rows: 0 is chance.", 1),
    "balance": Score("Actual ÷ predicted", "The ratio of the two totals. It should be near 1.", 0),
    "ndcg": _known("ndcg", "The discounted gain of a query's first rows, as a share of the best order's."),
    **{
        f"ndcg_{top}": Score(f"NDCG@{top}", f"NDCG down to place {top}.", 1)
        for top in NDCG_PLACES.values()
        if top != NDCG_PLACES["ndcg"]
    },
    "concordance": _known(
        "concordance", "The share of pairs in which the earlier event has the higher risk."
    ),
}


def _binary_order(rows: RawScores, draws: Draws) -> Values:
    return rows.ordering().summaries(draws, _BINS)


def _binary_probabilities(rows: RawScores, draws: Draws) -> Values:
    y = rows.targets.values
    return {
        "log_loss": draws.mean(np.logaddexp(0, rows.raw[0] * (1 - 2 * y))),
        "brier": draws.mean((rows.predicted[0] - y) ** 2),
    }


def _class_order(rows: RawScores, draws: Draws) -> Values:
    """Each class against the rest. A resample that lacks a rare class keeps that class's own value."""
    present = np.unique(rows.targets.values).astype(int).tolist()
    bins = max(2 * _BINS // len(present), _FEWEST_BINS)
    areas = np.array([rows.ordering(output).summaries(draws, bins)["auc"] for output in present])
    return {"auc": np.where(np.isnan(areas), areas[:, :1], areas).mean(axis=0)}


def _class_probabilities(rows: RawScores, draws: Draws) -> Values:
    given = np.take_along_axis(rows.predicted, rows.targets.values.astype(np.intp)[None], 0)[0]
    return {"log_loss": draws.mean(-np.log(np.maximum(given, np.finfo(float).tiny)))}


def _decisions(cutoff: float, costs: tuple[float, float] | None, rows: RawScores, draws: Draws) -> Values:
    truth, said = rows.targets.values.astype(np.intp), decide(rows.loss, rows.raw, cutoff)
    right, actual, called = (
        draws.totals(values, bins, max(len(rows.raw), 2))
        for values, bins in ((said == truth, truth), (1.0, truth), (1.0, said))
    )
    everything, f1 = actual.sum(1), 2 * right / (actual + called)
    found = {"accuracy": right.sum(1) / everything, "balanced_accuracy": _mean_of_known(right / actual)}
    if len(rows.raw) > 1:
        return found | {"f1": _mean_of_known(f1)}
    found |= {"precision": right[:, 1] / called[:, 1], "recall": right[:, 1] / actual[:, 1], "f1": f1[:, 1]}
    return found | ({"cost": (actual - right) @ costs / everything} if costs else {})


def _mean_of_known(by_class: np.ndarray) -> np.ndarray:
    return np.nansum(by_class, 1) / np.isfinite(by_class).sum(1)


def _errors(rows: RawScores, draws: Draws) -> Values:
    y = rows.targets.values
    residuals = y - rows.predicted[0]
    squared = draws.mean(residuals**2)
    found = {"rmse": squared**0.5, "mae": draws.mean(np.abs(residuals))}
    if rows.loss.task == "count":
        return found
    centred = y - np.median(y)  # so that no digits are lost, and a constant target has no variance at all
    variance = draws.mean(centred**2) - draws.mean(centred) ** 2
    r2 = 1 - squared / np.where(variance > 0, variance, np.nan)
    return found | {"r2": r2, "bias": draws.mean(residuals)}


def _quantiles(rows: RawScores, draws: Draws) -> Values:
    errors = rows.predicted[0] - rows.targets.values
    pinball = errors * ((errors > 0) - rows.loss.parameter)
    return {"pinball": draws.mean(pinball), "coverage": draws.mean(errors >= 0)}


def _counts(rows: RawScores, draws: Draws) -> Values:
    y, mean, power = rows.targets.values, rows.predicted[0], rows.loss.parameter
    if power == 1:
        halves = y * np.log(np.where(y > 0, y, 1) / mean) - y + mean
    elif power == 2:
        halves = np.log(mean / y) + y / mean - 1
    else:
        low, high = 1 - power, 2 - power
        halves = y**high / (low * high) - y * mean**low / low + mean**high / high
    return {"deviance": 2 * draws.mean(halves), "balance": draws.total(y) / draws.total(mean)}


def _gini(rows: RawScores, draws: Draws) -> Values:
    return {"gini": 2 * rows.ordering().summaries(draws, _BINS)["auc"] - 1}


def _ndcg(rows: RawScores, draws: Draws) -> Values:
    """A query's weight is the mean of its rows', so each row stands for its share of the query."""
    queries, by_place = rows.queries, ndcg_by_place(rows, max(NDCG_PLACES.values()))
    shares = (np.isfinite(by_place[:, 0]) / np.diff(queries.starts))[queries.of_row]
    return {
        name: draws.total(np.nan_to_num(by_place[queries.of_row, top - 1]) * shares) / draws.total(shares)
        for name, top in NDCG_PLACES.items()
    }


def _concordance(rows: RawScores, draws: Draws) -> Values:
    """Pairs cannot be summed by block, so each resample is counted anew: of many rows, on a share of them."""
    targets, blocks = rows.targets, draws.counts.shape[1]
    assert targets.event is not None
    exact = np.array([concordance(targets, rows.raw[0])])
    if not draws.resamples:
        return {"concordance": exact}
    needs = (_PAIRED_ROWS, len(targets)), (_PAIRED_EVENTS, targets.event.sum()), (_PAIRED_UNITS, draws.units)
    share = min(math.ceil(blocks * max(wanted / max(there, 1) for wanted, there in needs)), blocks) / blocks
    kept = np.flatnonzero(draws.block < round(share * blocks))
    kept = kept[np.lexsort((targets.event[kept], -targets.values[kept]))]  # so that sorting again is quick
    some, risk = targets.take(kept), rows.raw[0, kept]
    again = Draws(some, min(draws.resamples, _PAIRED_RESAMPLES), draws.seed)
    weights = (some.weights * counts[again.block] for counts in again.counts)
    values = np.array([concordance(replace(some, weight=each), risk) for each in weights])
    return {"concordance": np.clip(exact + (values - values[0]) * share**0.5, 0, 1)}


@dataclass(frozen=True)
class ScoreFamily:
    """A family of scores, with their names."""

    names: tuple[str, ...]
    compute: Family
    compute_baseline: Family | None = None  # where the baseline is not scored by `compute` itself
    key: object = None  # what the values depend on, beside the rows

    def baselines(self, rows: RawScores) -> dict[str, float]:
        found = (self.compute_baseline or self.compute)(rows.baseline, Draws(rows.targets))
        return {name: float(found[name][0]) for name in self.names}


def scorings(loss: Loss, cutoff: float, costs: tuple[float, float] | None) -> list[ScoreFamily]:
    """All that suit a model, with the one that people quote first."""
    decisions = partial(_decisions, cutoff, costs)
    if loss.task == "binary":
        names = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", *["cost"] * bool(costs))
        # The model's cut-off suits its own probabilities, and could make the baseline needlessly bad.
        of_baseline = partial(_decisions, break_even(costs or EVEN_COSTS), costs)
        return [
            ScoreFamily(("auc", "average_precision", "ks"), _binary_order),
            ScoreFamily(("log_loss", "brier"), _binary_probabilities),
            ScoreFamily(names, decisions, of_baseline, (cutoff, costs)),
        ]
    errors = ScoreFamily(("rmse", "mae", *("r2", "bias") * (loss.task == "regression")), _errors)
    return {
        "multiclass": [
            ScoreFamily(("accuracy", "balanced_accuracy", "f1"), decisions),
            ScoreFamily(("auc",), _class_order),
            ScoreFamily(("log_loss",), _class_probabilities),
        ],
        "regression": [
            *[ScoreFamily(("pinball", "coverage"), _quantiles)] * (loss.name == "quantile"),
            errors,
        ],
        "count": [ScoreFamily(("deviance", "balance"), _counts), ScoreFamily(("gini",), _gini), errors],
        "ranking": [ScoreFamily(tuple(NDCG_PLACES), _ndcg)],
        "survival": [ScoreFamily(("concordance",), _concordance)],
    }[loss.task]

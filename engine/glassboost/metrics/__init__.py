"""Scores of a model on some rows. All of them use the rows' weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from glassboost.losses.base import Loss, Targets
from glassboost.losses.ranking import NDCG_AT, Queries
from glassboost.losses.survival import concordance


@dataclass(frozen=True)
class Metric:
    label: str
    tasks: tuple[str, ...]
    higher_is_better: bool
    compute: Callable[[Loss, Targets, np.ndarray], float]  # from raw scores of (outputs, rows)

    def at(self, cutoff: float) -> Callable[[Loss, Targets, np.ndarray], float]:
        """`compute` for a model with this cut-off."""
        return partial(_accuracy, cutoff=cutoff) if self.compute is _accuracy else self.compute


def _side(targets: Targets, scores: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen rows' scores in rising order, and the weight up to each, starting from 0."""
    scores = scores[chosen]
    if targets.weight is None:
        return np.sort(scores), np.arange(len(scores) + 1.0)
    order = np.argsort(scores)
    return scores[order], np.append(0, np.cumsum(targets.weight[chosen][order]))


def _sides(targets: Targets, scores: np.ndarray, label: int) -> tuple[np.ndarray, ...]:
    return *_side(targets, scores, targets.values == label), *_side(targets, scores, targets.values != label)


def _area(targets: Targets, scores: np.ndarray, label: int) -> float:
    positives, up_to_positive, negatives, up_to_negative = _sides(targets, scores, label)
    if not (len(positives) and len(negatives)):
        return np.nan
    beaten = (
        sum(up_to_negative[np.searchsorted(negatives, positives, side)] for side in ("left", "right")) / 2
    )
    return float((beaten * np.diff(up_to_positive)).sum() / up_to_positive[-1] / up_to_negative[-1])


def _auc(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    """With many classes, the mean of each one against the rest."""
    if len(raw) == 1:
        return _area(targets, raw[0], 1)
    chances = loss.inverse_link(raw)
    return float(
        np.mean([_area(targets, chances[label], label) for label in np.unique(targets.values).astype(int)])
    )


def _average_precision(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    positives, up_to_positive, negatives, up_to_negative = _sides(targets, raw[0], 1)
    if not len(positives):
        return np.nan
    hits = up_to_positive[-1] - up_to_positive[np.searchsorted(positives, positives)]
    misses = up_to_negative[-1] - up_to_negative[np.searchsorted(negatives, positives)]
    return float((hits / (hits + misses) * np.diff(up_to_positive)).sum() / up_to_positive[-1])


def decide(loss: Loss, raw: np.ndarray, cutoff: float) -> np.ndarray:
    """Each row's predicted class, numbered as in `Targets.values`."""
    return (loss.inverse_link(raw[0]) > cutoff).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)


def _accuracy(loss: Loss, targets: Targets, raw: np.ndarray, cutoff: float = 0.5) -> float:
    return targets.mean(decide(loss, raw, cutoff) == targets.values)


def _errors(loss: Loss, targets: Targets, raw: np.ndarray) -> np.ndarray:
    return loss.inverse_link(raw)[0] - targets.values


def _rmse(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    return targets.mean(_errors(loss, targets, raw) ** 2) ** 0.5


def _mae(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    return targets.mean(np.abs(_errors(loss, targets, raw)))


def _r2(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    variance = targets.mean((targets.values - targets.mean(targets.values)) ** 2)
    return 1 - _rmse(loss, targets, raw) ** 2 / variance if variance else np.nan


def _deviance(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    from glassboost.losses.objective import mean_loss

    return 2 * mean_loss(loss, targets, raw)


_CLASSES, _NUMBERS = ("binary", "multiclass"), ("regression", "count")

METRICS = {
    "auc": Metric("AUC", _CLASSES, True, _auc),
    "average_precision": Metric("Average precision", ("binary",), True, _average_precision),
    "accuracy": Metric("Accuracy", _CLASSES, True, _accuracy),
    "rmse": Metric("RMSE", _NUMBERS, False, _rmse),
    "mae": Metric("MAE", _NUMBERS, False, _mae),
    "r2": Metric("R²", _NUMBERS, True, _r2),
    "deviance": Metric("Deviance", ("count",), False, _deviance),
    "ndcg": Metric(
        f"NDCG@{NDCG_AT}", ("ranking",), True, lambda _, targets, raw: Queries(targets).ndcg(raw[0])
    ),
    "concordance": Metric(
        "Concordance", ("survival",), True, lambda _, targets, raw: concordance(targets, raw[0])
    ),
}

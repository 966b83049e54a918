"""The one registry of metrics, for early stopping, `Model.score`, evaluation and tuning.

To add a metric, write its formula in `formulas` and give it an entry in `METRICS`. `evaluate` then reports it
with an interval and a baseline, and `eval_metric` accepts it. Every metric uses the rows' weights.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from glassboost.losses.base import Loss, Targets
from glassboost.losses.ranking import NDCG_AT
from glassboost.metrics import formulas
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores, decide
from glassboost.metrics.resamples import Resamples

__all__ = ["EVAL_METRICS", "METRICS", "Metric", "decide", "usual_scores"]

HIGHER, LOWER, NEITHER = 1, -1, 0


@dataclass(frozen=True)
class Metric:
    """A metric: its formula, its description, and the models that it suits."""

    label: str
    help: str
    formula: Callable[[MetricInputs], np.ndarray]
    tasks: tuple[str, ...]  # those for which it is defined
    better: int  # which way is better: HIGHER, LOWER or NEITHER
    uses_cutoff: bool = False  # it judges the predicted classes
    needs_costs: bool = False
    is_reported: Callable[[Loss], bool] = lambda loss: True  # whether `evaluate` shows it for such a model
    if_undefined: float = math.nan  # what `compute` gives, where early rounds may leave the metric undefined

    @property
    def higher_is_better(self) -> bool:
        return self.better == HIGHER

    @np.errstate(divide="ignore", invalid="ignore")
    def compute(self, loss: Loss, targets: Targets, raw: np.ndarray, cutoff: float = 0.5) -> float:
        """Return the metric of raw scores of shape (outputs, rows)."""
        value = float(
            self.formula(MetricInputs(RawScores(loss, targets, raw), Resamples(targets), cutoff))[0]
        )
        return self.if_undefined if math.isnan(value) else value


def _is_quantile(loss: Loss) -> bool:
    return loss.quantile is not None


_BINARY, _CLASSES = ("binary",), ("binary", "multiclass")
_REGRESSION, _COUNT, _NUMBERS = ("regression",), ("count",), ("regression", "count")

# In the order in which `evaluate` reports them.
# fmt: off
METRICS: dict[str, Metric] = {
    "auc": Metric(
        "AUC", "The chance that a row of the class gets a higher probability than another row; "
        "of many classes, the mean of theirs.", formulas.auc, _CLASSES, HIGHER),
    "average_precision": Metric(
        "Average precision", "The precision at each positive row, on average.",
        formulas.average_precision, _BINARY, HIGHER),
    "ks": Metric(
        "KS", "The widest gap between the two classes' distributions of probability.",
        formulas.ks, _BINARY, HIGHER),
    "log_loss": Metric(
        "Log loss", "Minus the log of the probability given to the true class.",
        formulas.log_loss, _CLASSES, LOWER),
    "brier": Metric(
        "Brier score", "The squared error of the probability.", formulas.mean_squared_error, _BINARY, LOWER),
    "accuracy": Metric(
        "Accuracy", "The share of rows whose class is predicted.",
        formulas.accuracy, _CLASSES, HIGHER, uses_cutoff=True),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "The mean of the classes' recalls.",
        formulas.balanced_accuracy, _CLASSES, HIGHER, uses_cutoff=True),
    "precision": Metric(
        "Precision", "Of the rows that are flagged, the share that are positive.",
        formulas.precision, _BINARY, HIGHER, uses_cutoff=True, if_undefined=0.0),
    "recall": Metric(
        "Recall", "Of the positive rows, the share that are flagged.",
        formulas.recall, _BINARY, HIGHER, uses_cutoff=True),
    "f1": Metric(
        "F1", "The harmonic mean of precision and recall; of many classes, the mean of theirs.",
        formulas.f1, _CLASSES, HIGHER, uses_cutoff=True),
    "cost": Metric(
        "Cost per row", "What false alarms and misses cost, on average.",
        formulas.cost, _BINARY, LOWER, uses_cutoff=True, needs_costs=True),
    "pinball": Metric(
        "Pinball loss", "The loss that the true quantile minimises.",
        formulas.pinball, _REGRESSION, LOWER, is_reported=_is_quantile),
    "coverage": Metric(
        "Share below", "Rows at or below their prediction. It should be near the quantile.",
        formulas.coverage, _REGRESSION, NEITHER, is_reported=_is_quantile),
    "deviance": Metric(
        "Deviance", "The mean Poisson, gamma or Tweedie deviance, as the loss has it.",
        formulas.deviance, _COUNT, LOWER),
    "balance": Metric(
        "Actual ÷ predicted", "The ratio of the two totals. It should be near 1.",
        formulas.balance, _COUNT, NEITHER),
    "gini": Metric(
        "Gini", "How well the predicted rates order the rows: 0 is chance.", formulas.gini, _COUNT, HIGHER),
    "rmse": Metric("RMSE", "The root of the mean squared error.", formulas.rmse, _NUMBERS, LOWER),
    "mae": Metric("MAE", "The mean size of the error.", formulas.mae, _NUMBERS, LOWER),
    "r2": Metric(
        "R²", "The share of the target's variance that is explained.",
        formulas.r2, _NUMBERS, HIGHER, is_reported=lambda loss: loss.task != "count"),
    "bias": Metric(
        "Mean residual", "The bias: actual less predicted. Above 0, predictions are too low.",
        formulas.bias, _REGRESSION, NEITHER),
    "ndcg": Metric(
        f"NDCG@{NDCG_AT}", "The discounted gain of a query's first rows, as a share of the best order's.",
        partial(formulas.ndcg, NDCG_AT), ("ranking",), HIGHER),
    "ndcg_5": Metric("NDCG@5", "NDCG down to place 5.", partial(formulas.ndcg, 5), ("ranking",), HIGHER),
    "ndcg_1": Metric("NDCG@1", "NDCG down to place 1.", partial(formulas.ndcg, 1), ("ranking",), HIGHER),
    "concordance": Metric(
        "Concordance", "The share of pairs in which the earlier event has the higher risk.",
        formulas.concordance, ("survival",), HIGHER),
}
# fmt: on

# Early stopping needs to know which way is better, and costs are given only after training.
EVAL_METRICS = tuple(name for name, each in METRICS.items() if each.better and not each.needs_costs)
_USUAL = ("auc", "average_precision", "accuracy", "rmse", "mae", "r2", "deviance", "ndcg", "concordance")


def usual_scores(loss: Loss, targets: Targets, raw: np.ndarray, cutoff: float) -> dict[str, float]:
    """Return the metrics of `Model.score`: the commonest ones that suit the loss's task."""
    suited = [name for name in _USUAL if loss.task in METRICS[name].tasks]
    return {name: METRICS[name].compute(loss, targets, raw, cutoff) for name in suited}

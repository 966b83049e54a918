"""The one registry of metrics, for early stopping, `Model.score`, evaluation and tuning.

To add a metric, write its formula in `formulas` and give it an entry in `METRICS`. `evaluate` then reports it
with an interval and a baseline, and `eval_metric` accepts it. Every metric uses the rows' weights.
"""

import re
from functools import partial
from typing import Any

import numpy as np

from glassboost.losses.base import Loss, Targets
from glassboost.losses.ranking import NDCG_AT
from glassboost.metrics import formulas
from glassboost.metrics.custom import CUSTOM, CustomMetric
from glassboost.metrics.metric import HIGHER, LOWER, NEITHER, Metric
from glassboost.metrics.raw_scores import decide

__all__ = ["EVAL_METRICS", "HIGHER", "LOWER", "METRICS", "Metric", "decide", "own_name", "usual_scores"]

# Other libraries' names for the same numbers.
ALIASES = {
    "log_loss": ("logloss", "mlogloss", "binary_logloss", "multi_logloss"),
    "error": ("merror", "binary_error", "multi_error"),
    "auc": ("roc_auc",),
    "average_precision": ("aucpr",),
    "mae": ("l1", "mean_absolute_error"),
    "mse": ("l2", "mean_squared_error"),
    "rmse": ("l2_root", "root_mean_squared_error"),
    "mape": ("mean_absolute_percentage_error",),
    "pinball": ("quantile",),
}
_OWN_NAMES = {alias: name for name, aliases in ALIASES.items() for alias in aliases}
_NDCG_AT_K = re.compile(r"ndcg@([1-9][0-9]{0,8})")


class _Registry(dict[Any, Metric]):
    """The listed metrics by name. Indexing also finds NDCG at any k, and the user's own functions."""

    def __missing__(self, key: Any) -> Metric:
        if isinstance(key, CustomMetric):
            return key.as_metric()
        if key == CUSTOM:  # all that a saved model knows of a function
            return Metric("Custom metric", "A function of yours.", formulas.unknown, (), NEITHER)
        if found := _NDCG_AT_K.fullmatch(key):
            return _ndcg_at(int(found[1]))
        raise KeyError(key)


def _ndcg_at(k: int) -> Metric:
    return Metric(f"NDCG@{k}", f"NDCG down to place {k}.", partial(formulas.ndcg, k), ("ranking",), HIGHER)


def _never(loss: Loss) -> bool:
    return False


def _is_quantile(loss: Loss) -> bool:
    return loss.quantile is not None


_BINARY, _CLASSES = ("binary",), ("binary", "multiclass")
_REGRESSION, _COUNT, _NUMBERS = ("regression",), ("count",), ("regression", "count")

# In the order in which `evaluate` reports them.
# fmt: off
METRICS = _Registry({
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
    "error": Metric(
        "Error rate", "The share of rows whose class is not predicted.",
        formulas.error, _CLASSES, LOWER, uses_cutoff=True, is_reported=_never),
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
        "Gini", "How well the predictions order the rows: 0 is chance. Of two classes, it is 2 × AUC − 1.",
        formulas.gini, (*_BINARY, *_COUNT), HIGHER),
    "rmse": Metric("RMSE", "The root of the mean squared error.", formulas.rmse, _NUMBERS, LOWER),
    "mae": Metric("MAE", "The mean size of the error.", formulas.mae, _NUMBERS, LOWER),
    "mse": Metric(
        "MSE", "The mean squared error.", formulas.mean_squared_error, _NUMBERS, LOWER, is_reported=_never),
    "rmsle": Metric(
        "RMSLE", "The RMSE of log(1 + x). A prediction below 0 counts as 0.",
        formulas.rmsle, _NUMBERS, LOWER, is_reported=_never, undefined_for="have a target below 0"),
    "r2": Metric(
        "R²", "The share of the target's variance that is explained.",
        formulas.r2, _NUMBERS, HIGHER, is_reported=lambda loss: loss.task != "count"),
    "bias": Metric(
        "Mean residual", "The bias: actual less predicted. Above 0, predictions are too low.",
        formulas.bias, _REGRESSION, NEITHER),
    "mape": Metric(
        "MAPE", "The mean size of the error as a share of the target, over the rows whose target is not 0. "
        "0.1 is 10%.",
        formulas.mape, _NUMBERS, LOWER, undefined_for="all have the target 0"),
    "wape": Metric(
        "WAPE", "The total size of the errors as a share of the total size of the targets. 0.1 is 10%.",
        formulas.wape, _NUMBERS, LOWER, undefined_for="all have the target 0"),
    "ndcg": Metric(
        f"NDCG@{NDCG_AT}", "The discounted gain of a query's first rows, as a share of the best order's.",
        partial(formulas.ndcg, NDCG_AT), ("ranking",), HIGHER),
    "ndcg_5": _ndcg_at(5),
    "ndcg_1": _ndcg_at(1),
    "concordance": Metric(
        "Concordance", "The share of pairs in which the earlier event has the higher risk.",
        formulas.concordance, ("survival",), HIGHER),
})
# fmt: on

# Early stopping needs to know which way is better, and costs are given only after training.
EVAL_METRICS = tuple(name for name, each in METRICS.items() if each.better and not each.needs_costs)
_USUAL = ("auc", "average_precision", "accuracy", "rmse", "mae", "r2", "deviance", "ndcg", "concordance")


def own_name(name: str) -> str | None:
    """Return the registry's name for a metric that early stopping can watch, or None if there is none."""
    name = _OWN_NAMES.get(name, name)
    return name if name in EVAL_METRICS or _NDCG_AT_K.fullmatch(name) else None


def recorded_name(eval_metric: str | CustomMetric, loss: Loss) -> str:
    """Return the name under which a history keeps `eval_metric`: for "loss", the loss's usual metric."""
    return (
        CUSTOM
        if isinstance(eval_metric, CustomMetric)
        else loss.metric
        if eval_metric == "loss"
        else eval_metric
    )


def usual_scores(loss: Loss, targets: Targets, raw: np.ndarray, cutoff: float) -> dict[str, float]:
    """Return the metrics of `Model.score`: the commonest ones that suit the loss's task."""
    suited = [name for name in _USUAL if loss.task in METRICS[name].tasks]
    return {name: METRICS[name].compute(loss, targets, raw, cutoff) for name in suited}

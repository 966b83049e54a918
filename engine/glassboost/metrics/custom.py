"""Metrics that the user gives as functions, in the style of scikit-learn, XGBoost or LightGBM."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.losses.base import Loss, Targets
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.metric import HIGHER, LOWER, Metric

CUSTOM = "custom"  # what a history and a saved model call any function
_BLUR = 0.1  # of nearly perfect predictions, so that none is a probability or a count of exactly 0


@dataclass(frozen=True)
class CustomMetric:
    """One value that the user's `function(y_true, y_pred)` returns, with its name and its direction."""

    function: Callable[..., Any]
    name: str
    higher_is_better: bool
    place: int = 0  # among the function's values, if it returns a list

    @classmethod
    def learn(cls, function: Callable[..., Any], loss: Loss, targets: Targets) -> list["CustomMetric"]:
        """Return the metrics of a function, by calling it on these rows.

        A function that returns a bare number does not say which way is better. Higher is, if it gives nearly
        perfect predictions more than it gives the same predictions in the opposite order.
        """
        if hasattr(function, "_score_func"):
            raise SettingError(
                "eval_metric takes a function of y_true and y_pred, such as r2_score, and not a scorer."
            )
        good, bad = _good_and_bad_predictions(loss, targets)
        try:
            results = _results(function, loss, targets, good)
        except ValueError as error:
            if loss.has_classes:
                error.add_note(
                    'An eval_metric function gets probabilities. For labels, use a name like "f1".'
                )
            raise
        if (only := results[0])[2] is None:
            results = [(only[0], only[1], only[1] > _results(function, loss, targets, bad)[0][1])]
        return [cls(function, name, bool(higher), place) for place, (name, _, higher) in enumerate(results)]

    def as_metric(self) -> Metric:
        """Return it in the form of the registry's metrics. It gives no value for resamples."""
        better = HIGHER if self.higher_is_better else LOWER
        return Metric(self.name, "A function of yours.", self._formula, (), better, undefined_for="give NaN")

    def _formula(self, inputs: MetricInputs) -> np.ndarray:
        rows, key = inputs.rows, id(self.function)
        if key not in inputs.shared:
            inputs.shared[key] = _results(self.function, rows.loss, rows.targets, rows.predicted)
        return np.array([inputs.shared[key][self.place][1]])


def _good_and_bad_predictions(loss: Loss, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Return nearly perfect predictions, and the same ones in the opposite order, as (outputs, rows)."""
    y = targets.values.astype(np.float64)
    if targets.outputs > 1:
        perfect = (y == np.arange(targets.outputs)[:, None]).astype(np.float64)
    else:
        perfect = (1 / (1 + y) if loss.task == "survival" else y)[None]  # an early event is a high risk
    good = (1 - _BLUR) * perfect + _BLUR * (1 / len(perfect) if len(perfect) > 1 else perfect.mean())
    order, bad = np.argsort(y, kind="stable"), np.empty_like(good)
    bad[:, order] = good[:, order[::-1]]
    return good, bad


def _results(
    function: Callable[..., Any], loss: Loss, targets: Targets, predicted: np.ndarray
) -> list[tuple[str, float, bool | None]]:
    """Call the function, and return each value with its name and whether higher is better, if it says so."""
    parameters = inspect.signature(function).parameters
    required = sum(
        each.default is each.empty and each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        for each in parameters.values()
    )
    order, sizes = np.arange(len(targets)), None  # indexing by it makes copies, which the function may change
    if required > 3 and targets.group is not None:  # sizes can describe only queries whose rows are adjacent
        queries = np.unique(targets.group, return_inverse=True)[1]
        order, sizes = np.argsort(queries, kind="stable"), np.bincount(queries)
    y = targets.values[order].astype(np.int64 if loss.has_classes else np.float64)
    weight = None if targets.weight is None else targets.weight[order]
    arguments = [y, predicted[0, order] if len(predicted) == 1 else predicted.T[order], weight, sizes]
    takes_keyword = required < 3 and weight is not None and "sample_weight" in parameters
    result = function(*arguments[: max(required, 2)], **({"sample_weight": weight} if takes_keyword else {}))

    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    if isinstance(result, Real):
        return [(name, float(result), None)]
    triples = result if isinstance(result, list) and result else [result]
    if not all(isinstance(each, tuple) and len(each) == 3 and isinstance(each[1], Real) for each in triples):
        raise SettingError(
            f"The eval_metric {name} must return a number or (name, value, higher_is_better), "
            f"not {result!r:.80}."
        )
    return [(str(own), float(value), bool(higher)) for own, value, higher in triples]

"""Losses and scores as they are shown to people: each number with the label that is true of it.

Training minimises half the squared error and half the deviance, and histories, trials and `Model.score` keep
those values. Whatever shows them under a name takes them through here.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassboost.losses import LOSSES, Loss
from glassboost.losses.custom import CustomLoss
from glassboost.metrics import METRICS
from glassboost.model.model import Model
from glassboost.settings import Settings


@dataclass(frozen=True)
class ReportedMetric:
    """The label of a loss or a metric, and the factor that turns its stored value into what that names."""

    label: str
    factor: float = 1.0
    has_class_weights: bool = False

    @property
    def loss_noun(self) -> str:
        """What to call a loss within a phrase: "loss", unless the number is not the loss itself."""
        return "loss" if self.factor == 1 else self.label.lower()

    def value(self, stored: Any) -> Any:
        """Return the reported value of a stored number, array or table."""
        return stored * self.factor


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """One curve of a model's history, as it is reported."""

    metric: ReportedMetric
    values: np.ndarray  # by round; index 0 is before the first tree


def loss_title(model: Model) -> str:
    """Return the name of the loss that trained a model. A custom one only borrows `model.loss`."""
    if model.source and model.has_custom_loss:
        return model.source.objective
    return CustomLoss.label if model.has_custom_loss else model.loss.label


def reported_loss(loss: Loss | type[Loss]) -> ReportedMetric:
    """Return how the mean of a built-in loss is reported."""
    return ReportedMetric(loss.reported_label or loss.label, loss.reported_factor)


def reported_score(name: Any, settings: Settings) -> ReportedMetric:
    """Return how an item of `Model.score` is reported. `name` is a metric's, or "loss"."""
    if name != "loss":
        try:
            return ReportedMetric(METRICS[name].label)
        except KeyError:  # a project from a later version may have a metric that this one lacks
            return ReportedMetric(str(name))
    if settings.loss in LOSSES:
        return reported_loss(LOSSES[settings.loss_name])
    return ReportedMetric("Change in custom loss")  # it is found by integrating the gradient from F_0


def reported_scores(scores: Any, settings: Settings) -> dict[str, tuple[str, Any]]:
    """Return the label and the reported value of each item of `Model.score`, or of each such column.

    A loss that is reported in another form takes that form's name, so half the deviance merges with
    "deviance".
    """
    found = {}
    for name, stored in scores.items():
        metric = reported_score(name, settings)
        key = metric.loss_noun.replace(" ", "_") if name == "loss" else name
        found[key] = metric.label, metric.value(stored)
    return found


def reported_in_training(name: Any, settings: Settings) -> ReportedMetric:
    """Return how a score that training recorded is reported. Unlike a later one, it has class weights."""
    metric = reported_score(name, settings)
    ignores_class_weights = name in ("auc", "ks", "recall") and settings.loss_name == "log_loss"
    if settings.class_weight is None or ignores_class_weights:
        return metric
    return replace(metric, label=f"{metric.label} (class weights)", has_class_weights=True)


def learning_curves(model: Model) -> dict[str, LearningCurve]:
    """Return the curves that the model's history has, by their names in it. Without a record it has none."""
    if model.record is None:
        return {}
    history, loss = model.history, reported_in_training("loss", model.settings)
    score = reported_in_training(history.metric, model.settings)
    if METRICS[history.metric].uses_cutoff and model.cutoff != 0.5:  # training did not know the later cut-off
        score = replace(score, label=f"{score.label} at 0.5")
    metrics = {"validation_loss": loss, "validation_score": score, "train_loss": loss}
    return {
        name: LearningCurve(metric, metric.value(stored))
        for name, metric in metrics.items()
        if (stored := getattr(history, name)) is not None
    }


def headline_score(model: Model) -> LearningCurve | None:
    """Return the validation curve that sums a run up, or None without validation rows.

    That is the recorded metric where there is one. A quantile is judged by its own loss unless the user chose
    a metric, since every other one rewards the middle of the target.
    """
    curves = learning_curves(model)
    if curves and model.loss.quantile and model.settings.eval_metric == "loss":
        return curves.get("validation_loss")
    return curves.get("validation_score") or curves.get("validation_loss")

"""Scoring sets of rows by several metrics, round by round."""

from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset, Subset
from glassboost.features.inputs import FeatureValues
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.metrics import METRICS
from glassboost.metrics.custom import CustomMetric
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples
from glassboost.model.forest import Forest
from glassboost.model.task import Task
from glassboost.settings import SETTINGS, Settings, check_settings
from glassboost.training.booster_state import BoosterState
from glassboost.training.defaults import check_metric_suits, learn_metrics

NamedMetrics = dict[str, str | CustomMetric]  # "loss", a name in the registry, or a function


def named_metrics(eval_metric: Any, settings: Settings, dataset: Dataset, task: Task) -> NamedMetrics:
    """Return every metric in the user's `eval_metric`, under the name that the user gave it."""
    if not check_settings({"eval_metric": eval_metric}):
        eval_metric = settings.eval_metric  # a model that is continued brings its own
    found: NamedMetrics = {}
    for given in (eval_metric or ["loss"]) if isinstance(eval_metric, list | tuple) else [eval_metric]:
        checked = SETTINGS["eval_metric"].check(given)
        if isinstance(given, str):
            check_metric_suits(checked, task.loss)
            found[given] = checked
            continue
        for each in learn_metrics(checked, dataset, task) if callable(checked) else [checked]:
            name = each if isinstance(each, str) else each.name
            found[f"{name}_{len(found) + 1}" if name in found else name] = each  # as two lambdas need
    return found


def metric_values(metrics: NamedMetrics, loss: Loss, targets: Targets, raw: np.ndarray) -> dict[str, float]:
    """Return the value of each metric but "loss". They share the predictions and any sorting."""
    inputs = MetricInputs(RawScores(loss, targets, raw), Resamples(targets))
    return {name: METRICS[metric].of(inputs) for name, metric in metrics.items() if metric != "loss"}


class FollowedRows:
    """Rows besides a run's own, which are binned once and then pass through each new tree."""

    def __init__(self, state: BoosterState, subset: Subset, targets: Targets) -> None:
        rows, self._state = state.rows, state
        values = FeatureValues(rows.features, rows.schema.encode(subset.features), len(subset))
        self._table = rows.binned.routing_table(values)
        self.objective = Objective(rows.loss, targets, rows.pool, width=0)
        start = rows.start
        self.objective.raw[:] = start.raw_scores(subset) if start else targets.first_scores(state.setup.base)

    def add_last_round(self, forest: Forest) -> None:
        """Add the forest's last round to the raw scores."""
        self._state.add_round(forest, forest.rounds - 1, self.objective, self._table)

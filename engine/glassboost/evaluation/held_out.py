"""The loss curve and the scores of a model that keeps none of its own, on rows that others were scored on."""

from dataclasses import dataclass, replace

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.evaluation.reporting import LearningCurve, reported_loss
from glassboost.losses.objective import mean_loss
from glassboost.metrics import usual_scores
from glassboost.model.model import Model

_MOST_SCORES = 2**23  # raw scores in memory at a time


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """How a model does on some rows, measured now rather than in training."""

    rows: int
    loss: LearningCurve
    metrics: dict[str, float]  # of the whole model, by their names in `METRICS`


def held_out_scores(model: Model, subset: Subset) -> HeldOutScores:
    """Return a model's mean loss on these rows after each round, and its metrics after the last."""
    subset = model.task.without_unseen_classes(subset)
    targets, raw = model.task.targets(subset), model.raw_scores(subset, 0)
    losses, stride = [mean_loss(model.loss, targets, raw)], max(_MOST_SCORES // raw.size, 1)
    for start in range(0, model.rounds, stride):
        forest = model.forest.between(start, min(start + stride, model.rounds))
        staged = replace(model, forest=forest, base=np.zeros(model.outputs)).staged_raw(subset)
        before = raw
        for added in staged[1:]:
            raw = before + added.T
            losses.append(mean_loss(model.loss, targets, raw))
    metric = reported_loss(model.loss)
    curve = LearningCurve(metric, metric.value(np.array(losses)))
    return HeldOutScores(len(subset), curve, usual_scores(model.loss, targets, raw, model.cutoff))

"""A run brought back from its saved trees, so that it can be inspected, continued and forked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.rows import TrainingRows
from glassboost.training.run import Run

_SAME_LOSS = 1e-7  # relative; processors round differently
_OTHER_ROWS = (
    "This run's trees do not fit its rows as this version of Glassboost prepares them. "
    "Its model still predicts and explains, but to inspect, continue or fork it, train it again."
)


class ScheduleEntry(NamedTuple):
    """Settings that hold from the round after `after`. A fork has its parent's stages, then its own."""

    after: int
    settings: Settings


def schedule_of(run: Run) -> tuple[ScheduleEntry, ...]:
    return tuple(ScheduleEntry(*entry) for entry in run.eras)


def reopen(dataset: Dataset, model: Model, schedule: tuple[ScheduleEntry, ...]) -> Run:
    """Bin the rows again and pass them through the trees. No tree is grown."""
    settings = replace(schedule[0].settings, early_stopping_rounds=None)  # so no rounds are chosen
    run = Run(dataset, settings, rows=TrainingRows(dataset, settings, saved=model))
    if _layout(run.model()) != _layout(model):  # kernels trust that a split's view is there
        raise DataError(_OTHER_ROWS)
    for entry in (*schedule, ScheduleEntry(model.rounds, schedule[-1].settings)):
        run = run.retrace(model, *entry)
    losses = run.model(run.rounds).history.train_loss
    if not np.isclose(
        losses[-1], model.history.train_loss[model.rounds], _SAME_LOSS, _SAME_LOSS * abs(losses[0])
    ):
        raise DataError(_OTHER_ROWS)
    run.forked_at = schedule[-1].after or None
    return run


def _layout(model: Model) -> object:
    features = [(feature.column, feature.kind, feature.levels) for feature in model.views]
    return model.loss.name, model.outputs, model.schema.names, features

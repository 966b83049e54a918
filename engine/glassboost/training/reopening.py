"""Rebuilding a run from its saved trees, so that it can be inspected, continued and forked."""

from dataclasses import replace

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.training.rows import TrainingRows
from glassboost.training.run import Run
from glassboost.training.timeline import ScheduleEntry

_SAME_LOSS = 1e-7  # relative; processors round differently
_OTHER_ROWS = (
    "This run's trees do not fit its rows as this version of Glassboost prepares them. "
    "Its model still predicts and explains, but to inspect, continue or fork it, train it again."
)


def reopen(dataset: Dataset, model: Model, schedule: tuple[ScheduleEntry, ...]) -> Run:
    """Return the run that trained a saved model, by binning its rows again and replaying its trees.

    No tree is grown. A DataError is raised if the rows do not give the model's features and training loss.
    """
    model = model.with_recalibration(None)
    settings = replace(schedule[0].settings, early_stopping_rounds=None)  # so no rounds are chosen
    run = Run(dataset, settings, rows=TrainingRows(dataset, settings, saved=model))
    if _layout(run.model()) != _layout(model):  # kernels trust that a split's feature is there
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
    """Return what two models must share for the trees of one to be applied to the other's binned rows."""
    features = [feature.to_saved() for feature in model.features]
    return model.loss.name, model.outputs, model.schema.names, features

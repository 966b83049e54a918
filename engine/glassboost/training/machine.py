"""The moving parts of a run: the scores of its rows, and the kernels' state."""

import numpy as np

from glassboost.kernels.boosting import boost
from glassboost.losses.objective import Objective
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.rows import TrainingRows
from glassboost.training.steps import PythonSteps, needs_python
from glassboost.training.store import TreeStore
from glassboost.training.workspace import make_booster


class Machine:
    def __init__(self, data: TrainingRows, settings: Settings, start: Model | None) -> None:
        self._data, self._first_view = data, len(start.views) if start else 0
        self.training = Objective(data.loss, data.targets, data.team)
        self.validation = None
        if data.held_targets is not None:
            self.validation = Objective(data.loss, data.held_targets, data.team, derivatives=False)
        for objective, part in ((self.training, data.part), (self.validation, data.held)):
            if objective and start:
                objective.raw[:] = start.predict_raw(part).T
            elif objective:
                objective.begin(data.base)
        self.booster = make_booster(
            data, settings, self.training.scoring, self.validation and self.validation.scoring
        )
        self.booster.round = start.rounds if start else 0
        self.steps = (
            PythonSteps(data, settings, self.training, self.booster) if needs_python(data, settings) else None
        )

    def evaluate(self) -> tuple[float, float]:
        return self.training.evaluate(), self.validation.evaluate() if self.validation else np.nan

    def train(self, store: TreeStore, rounds: int) -> np.ndarray:
        """Add from one to `rounds` rounds to the store, and return their training and validation losses."""
        booster = self.booster
        store.offer(booster, 1 if self.steps else rounds)
        if self.steps:
            self.steps.run_round()
            losses = np.array([self.evaluate()])
        else:
            booster.losses = losses = np.full((rounds, 2), np.nan)
            self._data.team.lead(boost, booster, rounds)
            for side, objective in enumerate(filter(None, (self.training, self.validation))):
                losses[:, side] = objective.mean(losses[:, side])
        store.take(booster, self._first_view)
        return losses[: booster.rounds_done]

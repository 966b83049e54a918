"""A run: the rounds of one training, to be taken one at a time or many at once."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.errors import SettingError
from glassboost.losses import METRICS
from glassboost.model.forest import Forest
from glassboost.model.history import History
from glassboost.model.model import Model
from glassboost.training.defaults import choose_settings, continuing
from glassboost.training.machine import Machine
from glassboost.training.rows import TrainingRows
from glassboost.training.store import TreeStore


class Run(Iterator["Run"]):
    """Each `next` trains one round. With `start`, rounds are added to that model's.

    With `headline`, the task's usual metric is recorded for each round beside the validation loss.
    """

    def __init__(
        self, dataset: Dataset, *, start: Model | None = None, headline: bool = True, **given: Any
    ) -> None:
        self.dataset, self.settings = dataset, choose_settings(dataset, **continuing(start, given))
        self.data, self._start = TrainingRows(dataset, self.settings, start), start
        self._machine: Machine | None = Machine(self.data, self.settings, start)
        self._store = TreeStore(
            start.forest if start else Forest.empty(self.data.task.outputs), self.settings
        )
        self.best_round = self.rounds
        self.planned_rounds = self.rounds + self.settings.n_estimators

        watches_metric = self.settings.eval_metric != "loss"
        self.metric = self.settings.eval_metric if watches_metric else self.data.task.loss.metric
        self._keeps_scores = self.data.held is not None and (headline or watches_metric)
        self._patience = self.settings.early_stopping_rounds if self.data.held is not None else None
        self._seconds_a_round, self._best = np.inf, np.inf
        # An earlier model's curves were measured on other rows, so only its last round has a place in ours.
        self._curves: list[list[float]] = [[np.nan] * self.rounds for _ in range(3)]
        self._record(np.array([self._machine.evaluate()]))

    @property
    def rounds(self) -> int:
        return self._store.rounds

    @property
    def finished(self) -> bool:
        return self._machine is None or self._rounds_left() <= 0

    def __next__(self) -> "Run":
        if self.finished:
            raise StopIteration
        self._train(1)
        return self

    def advance(self, seconds: float) -> None:
        """Train for about this long, and for at least one round unless finished."""
        deadline = time.perf_counter() + seconds
        while not self.finished:
            fitting = (
                (deadline - time.perf_counter()) / self._seconds_a_round
                if self._seconds_a_round < np.inf
                else 1
            )
            self._train(int(max(min(fitting, self._rounds_left(), 1024), 1)))
            if time.perf_counter() + self._seconds_a_round > deadline:
                return

    def close(self) -> None:
        """End the run and free its working memory. Its models and binned rows stay."""
        self._machine = None

    def model(self, rounds: int | None = None) -> Model:
        """The model after `rounds` rounds; by default the best round's under early stopping, else the last's."""
        done, data = len(self._curves[0]) - 1, self.data
        train, validation, scores = (np.array(curve[: done + 1]) for curve in self._curves)
        history = History(
            train, None if data.held is None else validation, scores if self._keeps_scores else None, self.metric,
            min(self.best_round, done), len(data.part), 0 if data.held is None else len(data.held),
        )  # fmt: skip
        views, cutoff = (
            (self._start.views + data.views, self._start.cutoff) if self._start else (data.views, 0.5)
        )
        whole = Model(
            data.task, data.schema, views, data.base, self._store.forest(done), self.settings, history,
            self.dataset.recipe, cutoff,
        )  # fmt: skip
        return whole.up_to(rounds if rounds is not None else history.best_round if self._patience else done)

    def _rounds_left(self) -> int:
        """Before the run could end."""
        stop = self.best_round + self._patience if self._patience else self.planned_rounds
        return min(stop, self.planned_rounds) - self.rounds

    def _train(self, rounds: int) -> None:
        assert self._machine is not None
        began = time.perf_counter()
        try:
            losses = self._machine.train(self._store, 1 if self._keeps_scores else rounds)
            self._record(losses)
        except BaseException:
            self.close()  # a round that was cut short leaves the scores out of step with the trees
            raise
        self._seconds_a_round = max((time.perf_counter() - began) / len(losses), 1e-6)

    def _record(self, losses: np.ndarray) -> None:
        """`losses` has a row for each new round: on the training rows, then on the validation rows."""
        assert self._machine is not None
        if not np.isfinite(losses[:, 0]).all():
            raise SettingError(
                "Training diverged: the loss is no longer a number. Lower learning_rate, or raise reg_lambda."
            )
        watched, metric, held = losses[:, 1].tolist(), METRICS[self.metric], self._machine.validation
        if self._keeps_scores and held is not None:
            score = metric.compute(self.data.task.loss, held.targets, held.raw)
            self._curves[2].append(score)
            if self.settings.eval_metric != "loss" and not np.isnan(score):
                watched = [-score if metric.higher_is_better else score]
        for round, value in enumerate(watched, len(self._curves[0])):
            if value < self._best or held is None:
                self._best, self.best_round = value, round
        self._curves[1] += losses[:, 1].tolist()
        self._curves[0] += losses[:, 0].tolist()  # last: a snapshot counts its rounds from this

"""The members of one kind of model, which train side by side and stop at the same round."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.bagging.folds import Folds, member_seeds
from glassboost.training.rounds import first_near_lowest, with_fixed_rounds
from glassboost.training.rows import TrainingRows, encode_rows
from glassboost.training.run import Run

_AT_ONCE = 8  # members, where no early stopping needs them all in memory together
_PATIENCES_LEFT = 3  # the rounds that are guessed to remain under early stopping
_STEP_SECONDS = 0.02  # for each member, between chances to stop


class TrainedMember(NamedTuple):
    """A member's own model, and the fold that it held out, if any."""

    model: Model
    fold: int | None


class Bag:
    """Trains one member for each of `wanted`, which are folds to hold out, or None for all the rows.

    Every member learns its own target statistics, so that no held-out target reaches it. `setup` has the same
    features as all the training rows define them, which are those that the joined model uses. `stream` tells
    this bag's random draws from another's.
    """

    def __init__(
        self,
        folds: Folds,
        wanted: Sequence[int | None],
        settings: Settings,
        generated: Sequence[Feature],
        stream: tuple[int, ...],
    ) -> None:
        self.settings, self.generated, self._folds = settings, generated, folds
        self.setup = encode_rows(folds.dataset_of(None), settings, None, None, folds.task, generated).setup
        self._wanted = list(
            zip(wanted, member_seeds(settings.random_state, len(wanted), *stream), strict=True)
        )
        self.members: list[TrainedMember] = []
        self.rounds = 0  # the best so far
        self._sums = np.zeros((folds.task.outputs + 1, len(folds.encoded)))  # of raw scores, then of members
        self._runs: list[tuple[Run, int | None]] = []
        threads = thread_count(settings.n_jobs)
        self._pool = ThreadPool(min(threads, len(wanted)))
        self._threads_each = threads // self._pool.size

    @property
    def out_of_fold(self) -> np.ndarray:
        """Each row's mean raw score from the members that held it out, or NaN, as (outputs, rows)."""
        with np.errstate(invalid="ignore"):
            return self._sums[:-1] / self._sums[-1]

    @property
    def share_done(self) -> float:
        """How much of the training is done. Under early stopping the end is unknown, so it is a guess."""
        patience, most = self.settings.early_stopping_rounds, self.settings.n_estimators
        under_way = sum(
            run.rounds / (min(run.rounds + _PATIENCES_LEFT * patience, most) if patience else most)
            for run, _ in self._runs
        )
        return (len(self.members) + under_way) / len(self._wanted)

    def train(self) -> Iterator[None]:
        """Train the members, yielding after each moment of work."""
        size = len(self._wanted) if self.settings.early_stopping_rounds else max(_AT_ONCE, self._pool.size)
        for first in range(0, len(self._wanted), size):
            self._runs = []
            for start in range(first, min(first + size, len(self._wanted)), self._pool.size):
                some = self._wanted[start : min(start + self._pool.size, first + size)]
                self._runs += filter(None, self._pool.map(self._start, some))
                yield
            yield from self._advance_runs()
            self._keep_runs()
            yield

    def _advance_runs(self) -> Iterator[None]:
        """Train the runs in hand side by side, until early stopping or the round limit ends them."""
        patience, most = self.settings.early_stopping_rounds, self.settings.n_estimators
        runs, done = [run for run, _ in self._runs], 0
        while runs and done < (goal := min(self.rounds + patience if patience else most, most)):
            # The goal depends only on whole goals that were reached, so timing cannot change the result.
            while behind := [run for run in runs if run.rounds < goal]:
                least = min(run.rounds for run in behind)
                lagging = [run for run in behind if run.rounds <= least + max(least // 10, 2)]
                self._pool.map(methodcaller("advance", _STEP_SECONDS, goal), lagging)
                yield
            self.rounds, done = self._best_round(goal), goal

    def cut_short(self, keeps_unfinished: bool) -> None:
        """End training now. If no member has finished, the others may be kept at their best round."""
        runs = [run for run, _ in self._runs]
        if runs and keeps_unfinished and not self.members:
            self._pool.map(next, [run for run in runs if not run.rounds])
            self.rounds = self._best_round(min(run.rounds for run in runs))
            self._keep_runs()
        self._runs = []

    def _start(self, wanted: tuple[int | None, int]) -> tuple[Run, int | None] | None:
        """Return a member's run and its fold, or None if the fold's rows cannot be trained on."""
        (fold, seed), folds = wanted, self._folds
        settings = replace(
            self.settings, random_state=seed, early_stopping_rounds=None, n_jobs=self._threads_each
        )
        settings = replace(
            folds.settings_of(fold, settings), n_bags=1, bagging="folds", preset="glassboost", time_limit=None
        )
        data = folds.dataset_of(fold)
        try:
            rows = TrainingRows(data, settings, saved=self.setup, task=folds.task)
            return Run(data, settings, rows=rows, interactive=False), fold
        except (DataError, SettingError):
            if fold is None or len(self._wanted) == 1:
                raise
            return None  # a fold can lack any event, or have rows too alike for the metric

    def _best_round(self, reached: int) -> int:
        """Return the round, of at most `reached`, with the best mean score on the folds."""
        if not self.settings.early_stopping_rounds:
            return reached
        curves = [run.watched[: reached + 1] for run, _ in self._runs]
        sizes = [run.setup.validation_rows for run, _ in self._runs]
        return max(first_near_lowest(np.average(curves, axis=0, weights=sizes)), 1)

    def _keep_runs(self) -> None:
        """Turn the runs into members, and add their predictions for the rows that they held out."""
        for member, raw in self._pool.map(partial(self._finish, self.rounds), self._runs):
            self.members.append(member)
            if member.fold is not None:
                rows = self._folds.splits[member.fold][1]
                self._sums[:-1, rows] += raw
                self._sums[-1, rows] += 1
        self._runs = []

    def _finish(
        self, rounds: int, started: tuple[Run, int | None]
    ) -> tuple[TrainedMember, np.ndarray | None]:
        run, fold = started
        model = run.model(rounds)
        raw = None if fold is None else replace(model, n_jobs=1).raw_scores(run.dataset.validation)
        settings = replace(with_fixed_rounds(run.settings, rounds), n_jobs=self.settings.n_jobs)
        model = model.with_record(history=model.history.up_to(rounds), settings=settings, profile=None)
        # The tables that the member learned are not needed again, and can be large.
        features = self._shared(model.features)
        return TrainedMember(replace(model, forest=model.forest.compact(), features=features), fold), raw

    def _shared(self, features: Sequence[Feature]) -> tuple[Feature, ...]:
        """Return a member's features as all the training rows define them."""
        by_name: dict[str, list[Feature]] = {}
        for feature in self.setup.features:  # a column has one statistic for each class, in order
            by_name.setdefault(repr(feature.to_saved()), []).append(feature)
        return tuple((by_name.get(repr(feature.to_saved())) or [feature]).pop(0) for feature in features)

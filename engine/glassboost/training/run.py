"""A run: the rounds of one training, to be taken one at a time or many at once."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Dataset
from glassboost.errors import SettingError
from glassboost.metrics import METRICS
from glassboost.model.forest import Forest
from glassboost.model.history import CURVES, History
from glassboost.model.model import Model
from glassboost.model.record import TrainingRecord
from glassboost.model.task import Task
from glassboost.settings import Settings, check_settings
from glassboost.training.booster_state import BoosterState
from glassboost.training.defaults import changed_settings, choose_settings_and_task
from glassboost.training.inspection import Inspection, Inspector
from glassboost.training.memory_needs import ADVICE
from glassboost.training.node_histograms import NodeHistograms
from glassboost.training.rounds import STEP_SECONDS, choose_rounds
from glassboost.training.rows import TrainingRows
from glassboost.training.store import TreeStore
from glassboost.training.timeline import Timeline
from glassboost.training.validation_gains import validation_gains

Progress = Callable[["Run"], Any]


class Run(Iterator["Run"]):
    """Each `next` trains one round. With `start`, rounds are added to that model's.

    Early stopping watches the validation rows. Where there are none, the run first chooses its number of
    rounds on inner splits of the training rows, and then trains that many on all of them. While it chooses,
    it calls `progress` with the run on an inner split about ten times a second; raise there to cancel.

    An `interactive` run also records the task's usual metric in each round, and keeps checkpoints that make
    `inspect` and `fork` quick.
    """

    state_type: Any = BoosterState  # a run on a cluster has another

    def __init__(
        self,
        dataset: Dataset,
        chosen: Settings | None = None,
        /,
        *,
        start: Model | None = None,
        interactive: bool = True,
        task: Task | None = None,
        rows: TrainingRows | None = None,
        progress: Progress | None = None,
        **given: Any,
    ) -> None:
        """A caller that has them already passes `chosen` and `task`, from `choose_settings_and_task`, and
        `rows`, which is the dataset as binned for the same loss and bins.
        """
        requested, task = (chosen, task) if chosen else choose_settings_and_task(dataset, start, given)
        self.settings, encoded = _with_chosen_rounds(dataset, [(0, requested)], start, progress)
        self.dataset, self._interactive = dataset, interactive
        self.data = rows.with_own_pool() if rows else TrainingRows(encoded, requested, start, task=task)
        self.forked_at: int | None = None
        self._patient_from = 0
        self._timeline = Timeline(self.data, requested)
        forest = start.forest if start else Forest.empty(self.data.task.outputs)
        # An earlier model's curves were measured on other rows, so only its last round has a place in ours.
        state = self.state_type(self.data, self.settings)
        self._begin(state, forest, [[np.nan] * forest.rounds for _ in CURVES])

    def _begin(
        self, state: BoosterState, forest: Forest, curves: list[list[float]], before: Any = None
    ) -> None:
        settings = self.settings
        self._state: BoosterState | None = state
        self._store, self._curves = TreeStore(forest, settings), curves
        self.planned_rounds = (self.data.start.rounds if self.data.start else 0) + settings.n_estimators
        self._watches_metric, is_held = settings.eval_metric != "loss", self.data.held is not None
        self.metric = settings.eval_metric if self._watches_metric else self.data.task.loss.metric
        self._keeps_scores = is_held and (self._interactive or self._watches_metric)
        self._patience = settings.early_stopping_rounds if is_held else None
        self._seconds_a_round, self._best, self.best_round = 0.0, np.inf, forest.rounds
        self.watched: list[float] = []  # for each round, what early stopping wants to lower
        self._watch(0)
        # A user's loss is measured from where its machine starts, so a fork adds what came before.
        losses = np.array([state.evaluate()])
        self._shift = np.array(before) - losses[0] if before and callable(settings.loss) else 0
        self._record(losses)

    @property
    def rounds(self) -> int:
        return self._store.rounds

    @property
    def requested_settings(self) -> Settings:
        """The settings before the rounds were chosen on inner splits; otherwise the same as `settings`."""
        return self._timeline.schedule[-1][1]

    @property
    def finished(self) -> bool:
        return self._state is None or self._rounds_left() <= 0

    def __next__(self) -> "Run":
        if self.finished:
            raise StopIteration
        self._train(1)
        return self

    def advance(self, seconds: float, until: int | None = None) -> None:
        """Train for about this long and at least one round, but not past round `until` or the end."""
        deadline, until = time.perf_counter() + seconds, self.planned_rounds if until is None else until
        while not self.finished and self.rounds < until:
            fitting = (deadline - time.perf_counter()) / self._seconds_a_round if self._seconds_a_round else 1
            self._train(int(max(min(fitting, self._rounds_left(), until - self.rounds, 1024), 1)))
            if time.perf_counter() + self._seconds_a_round > deadline:
                return

    def close(self) -> None:
        """End the run and free its working memory. Its models and binned rows stay."""
        self._state = None

    def model(self, rounds: int | None = None) -> Model:
        """The model after `rounds` rounds; by default the best under early stopping, else the last."""
        done, data = len(self._curves[0]) - 1, self.data
        train, validation, scores = (np.array(curve[: done + 1]) for curve in self._curves)
        history = History(
            train,
            None if data.held is None else validation,
            scores if self._keeps_scores else None,
            self.metric,
            min(self.best_round, done),
            len(data.part),
            0 if data.held is None else len(data.held),
        )
        features, cutoff = (
            (data.start.features + data.features, data.start.cutoff) if data.start else (data.features, 0.5)
        )
        record = TrainingRecord(self.settings, history, self.dataset.provenance, data.profile)
        forest, n_jobs = self._store.forest(done), self.settings.n_jobs
        whole = Model(data.task, data.schema, features, data.base, forest, record, cutoff, n_jobs=n_jobs)
        return whole.up_to(rounds if rounds is not None else history.best_round if self._patience else done)

    def settings_at(self, round: int) -> Settings:
        """Those that trained this round: a fork's earlier rounds had its parent's."""
        return self._timeline.settings_at(max(round, 1))

    def fork(self, round: int, *, progress: Progress | None = None, **changes: Any) -> "Run":
        """A run that goes on from this one's `round` with changed settings, to `n_estimators` in all.

        With early stopping and no validation rows, changed settings get their number of rounds chosen anew,
        and `progress` is called meanwhile, unless `n_estimators` is given without `early_stopping_rounds`.
        """
        if self.dataset.validation is None and "n_estimators" in check_settings(changes):
            changes = {"early_stopping_rounds": None} | changes
        requested = changed_settings(self.requested_settings, changes)
        is_a_repeat = requested == self.requested_settings and round >= self.schedule[-1][0]
        return self._fork(round, requested, self.settings if is_a_repeat else None, progress)

    def _fork(
        self, round: int, requested: Settings, settings: Settings | None, progress: Progress | None = None
    ) -> "Run":
        """Fork with `settings`, which are `requested` with the rounds chosen, or None to choose them here."""
        earlier, start = self.model(round), self.data.start
        other = copy.copy(self)
        other.forked_at = round
        if requested != self.requested_settings:  # new settings get their full patience
            other._patient_from = round
        other._timeline, state = self._timeline.branch(round, earlier.forest, requested)
        if settings is None:
            kept = round - (start.rounds if start else 0)
            settings, _ = _with_chosen_rounds(self.dataset, other.schedule, start, progress, kept)
        other.settings = settings
        curves = [curve[:round] for curve in self._curves]
        if settings.eval_metric != self.settings.eval_metric:  # earlier rounds were judged by another measure
            curves[2] = [np.nan] * round
        other._begin(state, earlier.forest.compact(), curves, [curve[round] for curve in self._curves[:2]])
        return other

    @property
    def schedule(self) -> list[tuple[int, Settings]]:
        """Each round after which the requested settings changed, and those settings."""
        return [next(same) for _, same in groupby(self._timeline.schedule, key=lambda era: era[1])]

    def retrace(self, model: Model, round: int, requested: Settings) -> "Run":
        """Take a saved model's rounds for this run's own, and fork at `round`. This run is used up."""
        unknown = np.full(model.rounds + 1, np.nan)
        curves = (unknown if (curve := getattr(model.history, name)) is None else curve for name in CURVES)
        self._store = TreeStore(model.forest, self.settings)
        self._curves = [curve[: model.rounds + 1].tolist() for curve in curves]
        self._timeline.retrace(model.forest, round)
        if round < model.rounds or not _chooses_rounds(self.dataset, requested):
            return self._fork(round, requested, requested)
        # The model says how many rounds were chosen, unless a version that did not choose them saved it.
        has_rounds = model.settings.early_stopping_rounds is None
        return self._fork(round, requested, model.settings if has_rounds else None)

    def inspect(self, round: int, node: int, output: int = 0) -> Inspection:
        """Rebuild what the grower saw at one node of a tree."""
        model = self.model(round)
        if not 0 <= node < len(model.tree(round, output).nodes):
            raise SettingError(f"Tree {round} has no node {node}.")
        with self._timeline.state_after(round - 1, model.forest) as state:
            return Inspector(
                NodeHistograms(state, model.forest, output), model, round, output, node
            ).inspect()

    def validation_gains(self, round: int, output: int = 0) -> np.ndarray | None:
        """For each node of a tree, what its split gains on the validation rows; None without such rows."""
        model = self.model(round)
        model.tree(round, output)  # refuses a tree that is not there
        with self._timeline.state_after(round - 1, model.forest) as state:
            found = validation_gains(state, model.forest, output)
        return found[0] if found else None

    def row_factors(self, round: int) -> np.ndarray:
        """How many times each training row counts in a round's trees: 0 where it was not drawn."""
        model = self.model(round)
        model.tree(round)  # refuses a tree that is not there
        with self._timeline.state_after(round - 1, model.forest) as state:
            drawn = NodeHistograms(state, model.forest, 0).drawn
            factors = state.steps.factors if state.steps else None
            return drawn.astype(np.float64) if factors is None else factors.copy()

    def _rounds_left(self) -> int:
        """Before the run could end."""
        stop = (
            max(self.best_round, self._patient_from) + self._patience
            if self._patience
            else self.planned_rounds
        )
        return min(stop, self.planned_rounds) - self.rounds

    @memory.guarded("Training", ADVICE)
    def _train(self, rounds: int) -> None:
        assert self._state is not None
        began = time.perf_counter()
        try:
            losses = self._state.train(self._store, 1 if self._keeps_scores else rounds)
            self._record(losses)
        except BaseException:
            self.close()  # a round that was cut short leaves the scores out of step with the trees
            raise
        self._seconds_a_round = max((time.perf_counter() - began) / len(losses), 1e-6)

    def _record(self, losses: np.ndarray) -> None:
        """`losses` has a row for each new round: on the training rows, then on the validation rows."""
        assert self._state is not None
        if not np.isfinite(losses[:, 0]).all():
            raise SettingError(
                "Training diverged: the loss is not a number. Lower learning_rate, or raise reg_lambda."
            )
        losses = losses + self._shift
        first, scores = len(self._curves[0]), [np.nan] * len(losses)
        if self._keeps_scores:
            scores = [self._state.score(self.metric)]
            if self._watches_metric and np.isnan(scores[0]):
                raise SettingError(
                    f"The validation rows are too alike to have an {self.metric}. Choose another eval_metric."
                )
        self._curves[2] += scores
        self._curves[1] += losses[:, 1].tolist()
        self._curves[0] += losses[:, 0].tolist()  # last: a snapshot counts its rounds from this
        self._watch(first)
        if self._interactive:
            self._timeline.note(self._state)

    def _watch(self, first: int) -> None:
        """Look for a better round from `first` on."""
        sign = -1 if self._watches_metric and METRICS[self.metric].higher_is_better else 1
        self.watched += [sign * value for value in self._curves[1 + self._watches_metric][first:]]
        for round in range(first, len(self.watched)):
            if self.watched[round] < self._best or self.data.held is None:
                self._best, self.best_round = self.watched[round], round


def _chooses_rounds(dataset: Dataset, settings: Settings) -> bool:
    return dataset.validation is None and bool(settings.early_stopping_rounds)


def _with_chosen_rounds(
    dataset: Dataset,
    schedule: list[tuple[int, Settings]],
    start: Model | None,
    progress: Progress | None,
    kept: int = 0,
) -> tuple[Settings, Dataset]:
    """Return the last era's settings, and the dataset to train on.

    Where early stopping has no validation rows, a number of rounds that was chosen on inner splits takes its
    place. That is at least one more than the `kept` rounds of a fork.
    """
    settings = schedule[-1][1]
    if not _chooses_rounds(dataset, settings):
        return settings, dataset
    rounds = settings.n_estimators
    if kept < rounds:
        rounds, dataset = choose_rounds(
            dataset, settings, start, progress, partial(_inner_run, schedule, progress)
        )
        rounds = max(rounds, kept + 1)
    return replace(settings, n_estimators=rounds, early_stopping_rounds=None), dataset


def _inner_run(
    schedule: list[tuple[int, Settings]], progress: Progress | None, split: Dataset, settings: Settings
) -> Run:
    """Return a run on an inner split that has repeated all eras but the last, and goes on with `settings`."""
    shared: dict[str, Any] = {
        name: getattr(settings, name) for name in ("early_stopping_rounds", "eval_metric", "n_jobs")
    }
    earlier = [replace(era, n_estimators=end, **shared) for (_, era), (end, _) in pairwise(schedule)]
    first, *later = *earlier, settings
    run = Run(split, first, interactive=False)
    for following in later:
        while not run.finished:
            run.advance(STEP_SECONDS)
            if progress:
                progress(run)
        run = run.fork(run.rounds, **vars(following))
    return run

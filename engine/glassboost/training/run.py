"""The `Run`, which trains a model round by round, records its learning curves and stops it early.

The trees themselves are grown by the run's backend. For rows in this process, that is
`booster_state.BoosterState`; `backend.py` says what any backend must do.
"""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Dataset
from glassboost.errors import SettingError
from glassboost.metrics import METRICS, recorded_name
from glassboost.model.forest import Forest
from glassboost.model.history import CURVES, History
from glassboost.model.intervals import Intervals, has_quantity
from glassboost.model.model import Model
from glassboost.model.record import TrainingRecord
from glassboost.model.task import Task
from glassboost.settings import Settings, check_settings
from glassboost.training.backend import Backend
from glassboost.training.booster_state import BoosterState
from glassboost.training.conformal import HeldOut, calibrate
from glassboost.training.defaults import (
    changed_settings,
    choose_settings_and_task,
    with_learned_metric,
)
from glassboost.training.inner_choices import InnerChoices, chooses_rounds
from glassboost.training.inspection import Inspection, Inspector
from glassboost.training.memory_needs import ADVICE
from glassboost.training.node_histograms import NodeHistograms
from glassboost.training.rows import TrainingRows
from glassboost.training.store import TreeStore
from glassboost.training.timeline import ScheduleEntry, Timeline, earlier_settings
from glassboost.training.validation_gains import validation_gains

Progress = Callable[["Run"], Any]
_MOST_ROUNDS_A_CALL = 1024


class _Curves(NamedTuple):
    """The learning curves so far, from round 0 on, with NaN for what was not recorded."""

    train_loss: list[float]
    validation_loss: list[float]
    validation_score: list[float]


class Run(Iterator["Run"]):
    """The training of one model, which you can take round by round, inspect and fork.

    A run is an iterator. Each `next` trains one round and returns the run itself. A round adds one tree, or
    one for each class if there are more than two. To train a model in one call, use `train`.

    Early stopping watches the validation rows. Where there are none, the run first chooses its number of
    rounds on inner splits, each of which holds out some training rows, and then trains on all of them.

    Parameters
    ----------
    data : Dataset
        The rows, from `prepare`. For rows that are not in this process, such as those on a cluster, it is a
        `training.backend.Backend`, which brings its own settings. Such a run cannot be inspected or forked.
    chosen : Settings, optional
        The value of every setting, as from `choose_settings`, in place of `given`.
    start : Model, optional
        A model to add rounds to.
    interactive : bool, default True
        Whether to record the task's usual metric in each round, and to keep the checkpoints that make
        `inspect` and `fork` quick. Training is faster without.
    calibrates : bool, optional
        Whether the finished run's model gets prediction intervals. By default, as `interactive`.
    task, rows : optional
        The dataset's Task and its TrainingRows, for a caller that has them already for `chosen`.
    progress : callable, optional
        While the rounds are being chosen, it is called about ten times a second with the run on an inner
        split. Raise an exception there to cancel.
    **given
        Any settings, as for `train`.

    Attributes
    ----------
    settings : Settings
        The value of every setting.
    planned_rounds : int
        The round at which the run ends, unless it stops early.
    best_round : int
        The round that did best on the validation rows; without them, the latest.
    metric : str
        The name of the metric in `History.validation_score`.
    watched : list of float
        What early stopping minimises, from round 0 on: the validation loss, or else `eval_metric`, negated
        if higher is better.
    forked_at : int or None
        For a fork, the last round that it shares with its parent.
    setup : TrainingSetup
        What was learned from the rows before the first round, such as the schema and the features.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
    >>> run = gb.Run(data, n_estimators=5)
    >>> next(run).rounds
    1
    >>> [step.rounds for step in run]
    [2, 3, 4, 5]
    >>> run.model().predict(frame).shape
    (569,)
    """

    def __init__(
        self,
        data: Dataset | Backend,
        chosen: Settings | None = None,
        /,
        *,
        start: Model | None = None,
        interactive: bool = True,
        calibrates: bool | None = None,
        task: Task | None = None,
        rows: TrainingRows | None = None,
        progress: Progress | None = None,
        **given: Any,
    ) -> None:
        self._timeline: Timeline | None = None  # only rows in this process can be taken back to a round
        self._held_out: HeldOut | None = None  # from the inner splits
        if isinstance(data, Dataset):
            if start and (start.formulas, start.where) != (data.shaping.texts, data.shaping.where):
                raise SettingError("To continue a model, its formulas and filters must stay the same.")
            requested, task = (chosen, task) if chosen else choose_settings_and_task(data, start, given)
            if requested.n_bags > 1:
                raise SettingError(
                    "A Run is one sequence of trees. For several bags, use train or a BaggedRun."
                )
            choices = InnerChoices(data, requested, start, task, rows)
            # Without validation rows, this trains other runs on inner splits, to choose the number of rounds.
            settings = choices.with_rounds([ScheduleEntry(0, requested)], Run, progress)
            rows, self._held_out = choices.training_rows(), choices.held_out
            self._timeline = Timeline(data, rows, requested)
            backend: Backend = BoosterState(rows, settings)
        else:
            backend = data
        self.setup = setup = backend.setup
        self.forked_at: int | None = None
        self._interactive, self._patience_from = interactive, 0
        # A model that is continued may have seen any row that could be held out.
        self._calibrates = (interactive if calibrates is None else calibrates) and not setup.start
        forest = setup.first_forest
        # The curves of a model to continue were measured on other rows, unless it is being resumed.
        history = setup.start.history if setup.start and setup.resumes_until else None
        self._begin(backend, backend.settings, forest, _first_points(history, forest.rounds))

    def _begin(
        self,
        backend: Backend,
        settings: Settings,
        forest: Forest,
        curves: _Curves,
        parent_losses: list[float] | None = None,
    ) -> None:
        """Start from `forest`, and record its losses. `curves` stop just before its last round."""
        setup, has_validation = self.setup, self.setup.validation_rows > 0
        self.settings = settings
        self._backend: Backend | None = backend
        self._store, self._curves = TreeStore(forest, settings), curves
        self.planned_rounds = setup.resumes_until or setup.first_forest.rounds + settings.n_estimators
        self._watches_metric = settings.eval_metric != "loss"
        self.metric = recorded_name(settings.eval_metric, setup.task.loss)
        self._records_metric = has_validation and (self._interactive or self._watches_metric)
        self._patience = settings.early_stopping_rounds if has_validation else None
        self._seconds_a_round, self._best_watched, self.best_round = 0.0, np.inf, forest.rounds
        self.watched: list[float] = []
        self._intervals: dict[int, Intervals | None] = {}  # by round
        self._watch(0)  # the rounds that `curves` already have
        losses, self._loss_offset = np.array([backend.evaluate()]), np.zeros(2)
        # A user's loss function is measured from where its backend starts, so a fork adds what came before.
        if parent_losses and callable(settings.loss):
            self._loss_offset = np.array(parent_losses) - losses[0]
        self._record(losses)

    @property
    def dataset(self) -> Dataset:
        """The dataset that the run was given."""
        return self._local_timeline().dataset

    @property
    def rows(self) -> TrainingRows:
        """The training and validation rows, as binned for the kernels."""
        return self._local_timeline().rows

    @property
    def rounds(self) -> int:
        """The number of rounds so far, including those of a model that the run continues."""
        return self._store.rounds

    @property
    def forest(self) -> Forest:
        """All the trees so far."""
        return self._store.forest(self.rounds)

    @property
    def backend(self) -> Backend | None:
        """What holds the rows' raw scores and grows the trees, until the run is closed."""
        return self._backend

    @property
    def latest_scores(self) -> tuple[float, ...]:
        """The training loss, the validation loss and `metric` after the latest round; NaN if not recorded."""
        return tuple(curve[-1] for curve in self._curves)

    @property
    def requested_settings(self) -> Settings:
        """The settings before the rounds were chosen on inner splits; otherwise the same as `settings`."""
        return self.schedule[-1].settings

    @property
    def finished(self) -> bool:
        """Whether the run has reached its last round, has stopped early or was closed."""
        return self._backend is None or self._rounds_left() <= 0

    def __next__(self) -> "Run":
        if self.finished:
            raise StopIteration
        self._train(1)
        return self

    def advance(self, seconds: float, until: int | None = None) -> None:
        """Train for about so many seconds, and for at least one round, unless the run has ended.

        Parameters
        ----------
        seconds : float
            How long to train. With `math.inf`, training goes on to `until` or to the end.
        until : int, optional
            A round that training must not pass.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = gb.Run(data, n_estimators=20)
        >>> run.advance(60, until=8)
        >>> run.rounds, run.finished
        (8, False)
        """
        deadline = time.perf_counter() + seconds
        until = self.planned_rounds if until is None else until
        while not self.finished and self.rounds < until:
            # Ask for as many rounds at once as there is time for, since each return to Python has a cost.
            in_time = (deadline - time.perf_counter()) / self._seconds_a_round if self._seconds_a_round else 1
            rounds = min(in_time, self._rounds_left(), until - self.rounds, _MOST_ROUNDS_A_CALL)
            self._train(max(int(rounds), 1))
            if time.perf_counter() + self._seconds_a_round > deadline:
                return

    def close(self) -> None:
        """End the run and free its working memory. It can still give models, be inspected and be forked."""
        self._backend = None

    def model(self, rounds: int | None = None) -> Model:
        """Return the model as it was after some round. Further training does not change it.

        Parameters
        ----------
        rounds : int, optional
            How many rounds to keep. By default, up to the best one under early stopping, and otherwise all.

        Returns
        -------
        Model
            Once the run has finished, the default round of a numeric target has prediction intervals.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = gb.Run(data, n_estimators=5)
        >>> run.advance(60)
        >>> run.model().rounds, run.model(2).rounds
        (5, 2)
        """
        done, setup = len(self._curves.train_loss) - 1, self.setup
        train, validation, scores = (np.array(curve[: done + 1]) for curve in self._curves)
        history = History(
            train,
            validation if setup.validation_rows else None,
            scores if self._records_metric else None,
            self.metric,
            min(self.best_round, done),
            setup.train_rows,
            setup.validation_rows,
        )
        start, forest, n_jobs = setup.start, self._store.forest(done), self.settings.n_jobs
        features = start.features + setup.features if start else setup.features
        cutoff = start.cutoff if start else 0.5
        earlier = earlier_settings(self.schedule)
        record = TrainingRecord(self.settings, history, setup.provenance, setup.profile, None, earlier)
        whole = Model(setup.task, setup.schema, features, setup.base, forest, record, cutoff, n_jobs=n_jobs)
        by_default = history.best_round if self._patience else done
        rounds = by_default if rounds is None else whole.checked_rounds(rounds)
        calibrated = by_default or min(rounds, 1)  # the window shows a first tree even if none helped
        if self._calibrates and self.finished and rounds >= calibrated and has_quantity(whole):
            intervals = self._intervals_of(whole.up_to(calibrated))
            if intervals and calibrated < done:
                intervals = replace(intervals, round=calibrated)
            whole = replace(whole, intervals=intervals)
        return whole.up_to(rounds)

    def _intervals_of(self, model: Model) -> Intervals | None:
        """Return the intervals of the finished run's model, if any rows here were held out from it."""
        if self._timeline and model.rounds not in self._intervals:
            rows, held = self.rows, self._held_out if model.rounds == self.planned_rounds else None
            if rows.validation is not None:
                held = HeldOut(rows.validation, model.raw_scores(rows.validation)[0], "validation")
            self._intervals[model.rounds] = calibrate(model, held, Run, rows.targets.values) if held else None
        return self._intervals.get(model.rounds)

    def settings_at(self, round: int) -> Settings:
        """Return the settings that trained a round. A fork's earlier rounds had its parent's settings.

        Parameters
        ----------
        round : int
            The round, counted from 1.

        Returns
        -------
        Settings
        """
        return self._timeline.settings_at(max(round, 1)) if self._timeline else self.settings

    def fork(self, round: int, *, progress: Progress | None = None, **changes: Any) -> "Run":
        """Return a new run that keeps this one's first rounds, and goes on with changed settings.

        With early stopping and no validation rows, the number of rounds is chosen anew for the changed
        settings, unless `n_estimators` is given without `early_stopping_rounds`.

        Parameters
        ----------
        round : int
            The last round to keep.
        progress : callable, optional
            Called while the rounds are being chosen, as in `Run`.
        **changes
            The settings to change. `n_estimators` counts the kept rounds too. The loss and the bins stay.

        Returns
        -------
        Run

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = gb.Run(data, n_estimators=5, max_depth=4)
        >>> run.advance(60)
        >>> fork = run.fork(3, max_depth=1)
        >>> fork.advance(60)
        >>> fork.rounds, fork.settings_at(3).max_depth, fork.settings_at(4).max_depth
        (5, 4, 1)
        """
        if self.dataset.validation is None and "n_estimators" in check_settings(changes):
            changes = {"early_stopping_rounds": None} | changes
        changes = with_learned_metric(check_settings(changes), self.dataset, self.setup.task)
        requested = changed_settings(self.requested_settings, changes)
        is_a_repeat = requested == self.requested_settings and round >= self.schedule[-1].after
        return self._fork(round, requested, self.settings if is_a_repeat else None, progress)

    def _fork(
        self, round: int, requested: Settings, settings: Settings | None, progress: Progress | None = None
    ) -> "Run":
        """Fork with `settings`, which are `requested` with the rounds chosen, or None to choose them here."""
        earlier, start = self.model(round), self.setup.start
        other = copy.copy(self)
        other.forked_at = round
        if requested != self.requested_settings:  # new settings get their full patience
            other._patience_from = round
        other._timeline, state = self._local_timeline().branch(round, earlier.forest, requested)
        if settings is None:
            kept = round - (start.rounds if start else 0)
            choices = InnerChoices(self.dataset, requested, start, self.setup.task, self.rows)
            settings = choices.with_rounds(other.schedule, Run, progress, kept)
            other._held_out = choices.held_out
        curves = _Curves(*(curve[:round] for curve in self._curves))
        if settings.eval_metric != self.settings.eval_metric:  # earlier rounds were judged by another measure
            curves = curves._replace(validation_score=[np.nan] * round)
        losses = [self._curves.train_loss[round], self._curves.validation_loss[round]]
        other._begin(state, settings, earlier.forest.compact(), curves, losses)
        return other

    @property
    def schedule(self) -> list[ScheduleEntry]:
        """The parameter schedule, as pairs of a round and the requested settings that hold after it."""
        if self._timeline is None:
            return [ScheduleEntry(self.setup.first_forest.rounds, self.settings)]
        # A fork that changed nothing needs no entry.
        return [next(same) for _, same in groupby(self._timeline.schedule, lambda entry: entry.settings)]

    def retrace(self, model: Model, round: int, requested: Settings) -> "Run":
        """Adopt a saved model's trees and curves, and return a fork. This run must not be used afterwards.

        It is a step of reopening a saved run, which `SavedRun` does for you.

        Parameters
        ----------
        model : Model
            A model that was trained on this run's rows.
        round : int
            The round after which the fork continues.
        requested : Settings
            The fork's settings.

        Returns
        -------
        Run
        """
        self._store = TreeStore(model.forest, self.settings)
        self._curves = _first_points(model.history, model.rounds + 1)
        self._local_timeline().retrace(model.forest, round)
        if round < model.rounds or not chooses_rounds(self.dataset, requested):
            return self._fork(round, requested, requested)
        # The model says how many rounds were chosen, unless a version that did not choose them saved it.
        has_rounds = model.settings.early_stopping_rounds is None
        other = self._fork(round, requested, model.settings if has_rounds else None)
        if model.intervals:  # the inner splits that calibrated them are not trained again
            other._intervals[model.rounds] = model.intervals
        return other

    def inspect(self, round: int, node: int, output: int = 0) -> Inspection:
        """Return what the grower saw at one node: its rows, and the gain of each split that it could make.

        Parameters
        ----------
        round : int
            The tree's round, counted from 1.
        node : int
            The node's index in the tree. The root is 0.
        output : int, default 0
            Which of the round's trees, where there is one for each class.

        Returns
        -------
        Inspection

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = next(gb.Run(data, n_estimators=5))
        >>> type(run.inspect(round=1, node=0)).__name__
        'Inspection'
        """
        model = self.model(round)
        if not 0 <= node < len(model.tree(round, output).nodes):
            raise SettingError(f"Tree {round} has no node {node}.")
        with self._local_timeline().state_after(round - 1, model.forest) as state:
            histograms = NodeHistograms(state, model.forest, output)
            return Inspector(histograms, model, round, output, node).inspect()

    def validation_gains(self, round: int, output: int = 0) -> np.ndarray | None:
        """Return what each split of a tree gains on the validation rows.

        A split that fits noise gains on the training rows, but tends to fall below zero here.

        Parameters
        ----------
        round : int
            The tree's round, counted from 1.
        output : int, default 0
            Which of the round's trees, where there is one for each class.

        Returns
        -------
        ndarray of shape (nodes,), or None
            Each node's gain, with NaN for a leaf. None if there are no validation rows.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = next(gb.Run(data, max_depth=1))
        >>> (run.validation_gains(1) > 0).tolist()
        [True, False, False]
        """
        model = self.model(round)
        model.tree(round, output)  # refuses a tree that is not there
        with self._local_timeline().state_after(round - 1, model.forest) as state:
            found = validation_gains(state, model.forest, output)
        return found[0] if found else None

    def row_factors(self, round: int) -> np.ndarray:
        """Return how many times each training row counts in a round's trees.

        Parameters
        ----------
        round : int
            The round, counted from 1.

        Returns
        -------
        ndarray of shape (training rows,)
            0 for a row that was not sampled, and otherwise 1, or the factor that GOSS gave it.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(validation=0.2))
        >>> run = next(gb.Run(data, subsample=0.5))
        >>> sorted(set(run.row_factors(1).tolist()))
        [0.0, 1.0]
        """
        model = self.model(round)
        model.tree(round)  # refuses a tree that is not there
        with self._local_timeline().state_after(round - 1, model.forest) as state:
            drawn = NodeHistograms(state, model.forest, 0).drawn
            factors = state.python_steps.factors if state.python_steps else None
            return drawn.astype(np.float64) if factors is None else factors.copy()

    def _local_timeline(self) -> Timeline:
        """Return the timeline, or raise an error if the rows are not in this process."""
        if self._timeline is None:
            raise SettingError("A run on a cluster cannot be forked or inspected: its rows are not here.")
        return self._timeline

    def _rounds_left(self) -> int:
        """Return how many rounds remain before early stopping or the round limit could end the run."""
        end = self.planned_rounds
        if self._patience:
            end = min(end, max(self.best_round, self._patience_from) + self._patience)
        return end - self.rounds

    @memory.guarded("Training", ADVICE)
    def _train(self, rounds: int) -> None:
        """Have the backend train at least one round and at most `rounds`, and record them."""
        assert self._backend is not None
        began = time.perf_counter()
        try:
            losses = self._backend.train(self._store, 1 if self._records_metric else rounds)
            self._record(losses)
        except BaseException:
            self.close()  # a round that was cut short leaves the scores out of step with the trees
            raise
        self._seconds_a_round = max((time.perf_counter() - began) / len(losses), 1e-6)

    def _record(self, losses: np.ndarray) -> None:
        """Add new rounds to the curves. `losses` is (rounds, 2): the training and the validation loss."""
        assert self._backend is not None
        if not np.isfinite(losses[:, 0]).all():
            raise SettingError(
                "Training diverged: the loss is not a number. Lower learning_rate, or raise reg_lambda."
            )
        losses, curves = losses + self._loss_offset, self._curves
        first, scores = len(curves.train_loss), [np.nan] * len(losses)
        if self._records_metric:
            scores = [self._backend.score(self.settings.eval_metric if self._watches_metric else self.metric)]
            if self._watches_metric and np.isnan(scores[0]):
                metric = METRICS[self.settings.eval_metric]
                raise SettingError(
                    f"The validation rows {metric.undefined_for}, so they have no {metric.label}. "
                    "Choose another eval_metric."
                )
        curves.validation_score.extend(scores)
        curves.validation_loss.extend(losses[:, 1].tolist())
        curves.train_loss.extend(losses[:, 0].tolist())  # last: `model` on another thread counts rounds by it
        self._watch(first)
        if self._interactive and self._timeline and isinstance(self._backend, BoosterState):
            self._timeline.checkpoint_if_due(self._backend)

    def _watch(self, first: int) -> None:
        """Extend `watched` from round `first` on, and update `best_round`."""
        sign = -1 if self._watches_metric and METRICS[self.settings.eval_metric].higher_is_better else 1
        curve = self._curves.validation_score if self._watches_metric else self._curves.validation_loss
        self.watched += [sign * value for value in curve[first:]]
        for round in range(first, len(self.watched)):
            if self.watched[round] < self._best_watched or not self.setup.validation_rows:
                self._best_watched, self.best_round = self.watched[round], round


def _first_points(history: History | None, count: int) -> _Curves:
    """Return the first `count` points of each of the CURVES, with NaN for a curve that was not recorded."""
    curves = (getattr(history, name) if history else None for name in CURVES)
    return _Curves(*([np.nan] * count if curve is None else curve[:count].tolist() for curve in curves))

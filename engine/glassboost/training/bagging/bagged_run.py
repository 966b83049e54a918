"""The `BaggedRun`, which trains bags of members, blends them, and gives one model."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Dataset
from glassboost.data.entities import EntityWarning, describe_entities
from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature
from glassboost.model.bag_record import BagRecord, Candidate
from glassboost.model.history import History
from glassboost.model.intervals import Intervals, has_quantity
from glassboost.model.model import Model
from glassboost.model.record import TrainingRecord
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.bagging.bag import Bag, TrainedMember
from glassboost.training.bagging.blending import Judge
from glassboost.training.bagging.folds import Folds
from glassboost.training.bagging.joining import Share, join, loss_curve, mean_training_curve
from glassboost.training.bagging.recipes import RECIPES, Recipe, final_settings
from glassboost.training.candidates import Breadth
from glassboost.training.conformal import HeldOut, calibrate
from glassboost.training.defaults import choose_settings_and_task, without_zero_weights
from glassboost.training.feature_search import FeatureSearch, find_features
from glassboost.training.memory_needs import ADVICE
from glassboost.training.rows import loss_of, targets_of
from glassboost.training.run import Run

_WIDE = Breadth(numbers=48, categories=10, repeating_numbers=12)
_SHARES = 20  # among which a blend divides the model
_NODES = 1_500_000  # in the model; each share gets a member of its own as far as this allows
_TRYING, _USABLE = 0.6, 0.93  # of a time limit: for trying candidates, and for all but joining the members
_ALONE_TAKES = 1.3  # times a member's time beside others, which use the threads better


class _OutOfTime(Exception):
    """Ends a search for features, which cannot be paused."""


@dataclass
class _Tried:
    """A candidate that has been trained on the folds."""

    record: Candidate
    bag: Bag
    seconds: float
    raw: np.ndarray  # (outputs, held-out rows)
    on_all_rows: list[TrainedMember] = field(default_factory=list)


class BaggedRun:
    """The training of a model with several members, which you can watch and stop at any time.

    It serves `n_bags` and the presets "best" and "random_forest". `train` uses it for those by itself.

    With `n_bags` alone, each member holds out one fold, and the model is their mean. The preset "best" trains
    such a bag for each of several kinds of model, and blends them by their out-of-fold predictions. It then
    trains the chosen kinds again on all the training rows, and those are the model's members. So they are too
    with a time role, where no fold trains on the latest rows.

    Parameters
    ----------
    data : Dataset
        The rows, from `prepare`. Validation rows get a learning curve, but decide nothing.
    chosen : Settings, optional
        The value of every setting, as from `choose_settings`, in place of `given`.
    task : optional
        The dataset's Task, for a caller that has it already for `chosen`.
    **given
        Any settings, as for `train`. Under "best", each that differs from its default holds for every kind
        of model.

    Attributes
    ----------
    settings : Settings
        The value of every setting.
    activity : str
        What it is doing, such as "Trying: Leaf-wise".
    share_done : float
        About how much of the work is done, from 0 to 1.
    finished, is_stopped : bool
        Whether training has ended, and whether `stop` was called before that.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> run = gb.BaggedRun(gb.prepare(frame, gb.Roles("diagnosis")), n_bags=4, n_estimators=20)
    >>> while not run.finished:
    ...     run.advance(0.1)
    >>> bag = run.model().bag
    >>> len(bag.members), bag.metric, bag.score > 0.95
    (4, 'auc', True)
    >>> run.out_of_fold().shape
    (569, 2)
    """

    @memory.guarded("Training", ADVICE)
    def __init__(
        self, data: Dataset, chosen: Settings | None = None, /, *, task: Task | None = None, **given: Any
    ) -> None:
        self._clock = time.perf_counter()  # moved on by any time between the calls of `advance`
        settings, task = (chosen, task) if chosen else choose_settings_and_task(data, None, given)
        if settings.n_bags < 2:
            raise SettingError('A BaggedRun needs n_bags of at least 2, or a preset such as "best".')
        self.dataset, self.settings = data, settings
        self._task = task or Task.learn(without_zero_weights(data.train), data.roles, settings)
        self._folds = folds = Folds(data, settings, self._task)
        if folds.entities and not data.provenance.entities:
            warnings.warn(describe_entities(*folds.entities.record), EntityWarning, stacklevel=2)
        self._judge = Judge(
            loss_of(self._task, settings), folds.targets.take(folds.held_out), settings.eval_metric
        )
        self._is_best, self._search_until = settings.preset == "best", _TRYING
        self._tried: list[_Tried] = []
        self._intervals: Intervals | None = None
        self._shares = np.zeros(0, np.int64)  # of each of those
        self.is_stopped, self.finished, self.activity, self.share_done = False, False, "", 0.0
        self._steps, self._paused_at = self._work(), time.perf_counter()

    @property
    def candidates(self) -> list[Candidate]:
        """The kinds of model that have been tried so far, with their scores and their weights."""
        weights = (self._shares / max(self._shares.sum(), 1)).tolist()
        return [
            replace(each.record, weight=weight) for each, weight in zip(self._tried, weights, strict=False)
        ]

    @memory.guarded("Training", ADVICE)
    def advance(self, seconds: float) -> None:
        """Train for about so many seconds, unless the run has ended.

        Parameters
        ----------
        seconds : float
            How long to train. With `math.inf`, training goes on to the end.
        """
        began = time.perf_counter()
        self._clock += began - self._paused_at
        try:
            for _ in self._steps:
                if time.perf_counter() - began >= seconds:
                    return
            self.finished, self.activity, self.share_done = True, "", 1.0
        finally:
            self._paused_at = time.perf_counter()

    def stop(self) -> None:
        """Make the run end with the best model so far, after a little more `advance`. It is thread-safe."""
        self.is_stopped |= not self.finished

    def model(self) -> Model:
        """Return the best model so far. There is one as soon as `candidates` is not empty.

        Returns
        -------
        Model
            Its `bag` has the members, the candidates and the out-of-fold scores. Once the run has finished,
            the model of a numeric target has prediction intervals.
        """
        if not self._tried:
            raise SettingError("There is no model yet. Advance the run, or stop it and then advance it.")
        raw, factor, shifts = self._blended()
        shares = []
        for index, candidate in enumerate(self.candidates):
            own = self._members_of(self._tried[index]) if candidate.weight else []
            shares += [Share(member, index, factor * candidate.weight / len(own)) for member in own]
        features, forest, members = join(shares)
        base = np.average([each.base for each in members], axis=0, weights=[each.weight for each in members])
        judge, setup = self._judge, self._tried[0].bag.setup
        bag = BagRecord(
            members, tuple(self.candidates), judge.loss(raw), judge.score(raw), judge.metric, raw.shape[1]
        )
        model = Model(self._task, setup.schema, features, base + shifts, forest, n_jobs=self.settings.n_jobs)
        history = History(
            mean_training_curve(members), None, None, judge.metric, model.rounds, setup.train_rows, 0
        )
        record = TrainingRecord(
            self.settings, self._with_validation(history, model), self.dataset.provenance, setup.profile, bag
        )
        if self.finished and has_quantity(model):
            self._intervals = self._intervals or self._calibrated(model, raw[0])
        return replace(model, record=record, intervals=self._intervals)

    def out_of_fold(self) -> np.ndarray:
        """Return each training row's prediction from the members that did not train on it.

        Returns
        -------
        ndarray of shape (training rows,), or (training rows, classes) of probabilities
            It is NaN for a row that no fold holds out, such as one of the earliest under a time role.
        """
        weight, folds = self.dataset.train.weight, self._folds
        rows = folds.held_out if weight is None else np.flatnonzero(weight)[folds.held_out]
        found = self._task.estimates(self._blended()[0])
        every = np.full((len(self.dataset.train), *found.shape[1:]), np.nan)
        every[rows] = found
        return every

    # The work

    def _work(self) -> Iterator[None]:
        """Try the candidates, and train the chosen ones on all the rows. Time that is left goes to more."""
        waiting = list(enumerate(RECIPES if self._is_best else (Recipe("Bag", {}),)))
        yield from self._try_until(_TRYING, waiting)
        if self._is_best or self._folds.is_by_time:
            self.activity = "Training on all rows"
            for index in np.argsort(-self._shares, kind="stable")[: np.count_nonzero(self._shares)].tolist():
                yield from self._train_on_all_rows(index)
                self.share_done += (1 - _TRYING) * self._shares[index] / _SHARES
        if not self._folds.is_by_time:  # there, members that lack the latest rows would do harm
            yield from self._try_until(_USABLE, waiting)

    def _try_until(self, share: float, waiting: list[tuple[int, Recipe]]) -> Iterator[None]:
        """Try the waiting candidates in turn, until about this share of the time limit has passed."""
        self._search_until = share
        while waiting and not (self._tried and self._is_past(share, self._tried[-1].seconds / 2)):
            place, recipe = waiting[0]
            self.activity = f"Trying: {recipe.name}"
            self.share_done = max(self.share_done, place / len(RECIPES) * _TRYING)
            try:
                generated = self._features_of(recipe) if self._is_best else self._usual_features()
            except _OutOfTime:
                return
            del waiting[0]
            if generated is not None:
                settings = recipe.settings(self.settings, self._usual) if self._is_best else self.settings
                limit = _TRYING if self._folds.is_by_time else _USABLE
                yield from self._try(recipe.name, settings, generated, place, limit)

    def _try(
        self, name: str, settings: Settings, generated: Sequence[Feature], place: int, limit: float
    ) -> Iterator[None]:
        """Train one candidate on the folds, and blend anew."""
        folds, began = self._folds, self._seconds
        bag = Bag(folds, range(len(folds.splits)), settings, generated, (place,))
        yield from self._trained(bag, limit, must_finish=False)
        if not bag.members and not self._tried:
            raise DataError("No fold of the training rows can be trained on. Use fewer bags, or more rows.")
        if not bag.members:
            return
        raw = bag.out_of_fold[:, folds.held_out]
        if not self._tried and np.isnan(raw).any():  # some members did not train
            folds.held_out = folds.held_out[~np.isnan(raw[0])]
            raw = bag.out_of_fold[:, folds.held_out]
            self._judge = Judge(
                loss_of(self._task, settings), folds.targets.take(folds.held_out), settings.eval_metric
            )
        if np.isnan(raw).any():
            return
        record = Candidate(
            name, bag.rounds, self._judge.loss(raw), self._judge.score(raw), 0.0, len(generated)
        )
        tried = [*self._tried, _Tried(record, bag, self._seconds - began, raw)]
        self._shares, self._tried = self._judge.blend([each.raw for each in tried], _SHARES), tried
        yield

    def _train_on_all_rows(self, index: int) -> Iterator[None]:
        """Train a chosen candidate's final members, as far as there is time for them."""
        tried, folds, shares = self._tried[index], self._folds, self._shares[index]
        # How many times a member's rounds on the folds there is time to train
        affordable = math.inf
        if self.settings.time_limit:
            allowed = (self.settings.time_limit * _USABLE - self._seconds) * shares / self._shares_left(index)
            rows_trained = sum(len(train) for train, _ in folds.splits)
            affordable = allowed / (tried.seconds * len(folds.encoded) / rows_trained * _ALONE_TAKES)
        may_slow = self._is_best and self.settings.learning_rate == self._usual.learning_rate
        settings = final_settings(tried.bag.settings, tried.bag.rounds, affordable if may_slow else 1)
        growth, count = settings.n_estimators / tried.bag.rounds, self.settings.n_bags
        if self._is_best:
            nodes = len(tried.bag.members[0].model.forest.nodes) * growth
            count = int(np.clip(_NODES * shares / _SHARES // nodes, 1, shares))
        # One hasty member would do no better than the folds' members, unless those lack the latest rows.
        count = int(min(count, max(affordable / growth, folds.is_by_time))) * (
            affordable > 2 or folds.is_by_time
        )
        if self.is_stopped or not count:
            return
        bag = Bag(folds, [None] * count, settings, tried.bag.generated, (index, 1))
        yield from self._trained(bag, _USABLE, must_finish=True)
        tried.on_all_rows = bag.members

    def _shares_left(self, index: int) -> int:
        """Return the shares of this candidate, and of those that come after it for their final members."""
        order = np.argsort(-self._shares, kind="stable").tolist()
        return int(self._shares[order[order.index(index) :]].sum())

    def _trained(self, bag: Bag, limit: float, must_finish: bool) -> Iterator[None]:
        """Train a bag until it ends, the run is stopped, or this share of the time limit has passed."""
        for _ in bag.train():
            if not (self._is_best or must_finish):  # there is no other candidate to count
                self.share_done = max(self.share_done, limit * bag.share_done)
            if self._is_past(limit):
                return bag.cut_short(keeps_unfinished=not (must_finish or (self._tried and self.is_stopped)))
            yield

    @property
    def _seconds(self) -> float:
        return time.perf_counter() - self._clock

    def _is_past(self, share: float, more_seconds: float = 0.0) -> bool:
        """Return whether the run was stopped, or so many more seconds would pass this share of the limit."""
        return (
            self.is_stopped or self._seconds + more_seconds > (self.settings.time_limit or math.inf) * share
        )

    # Features

    @cached_property
    def _usual(self) -> Settings:
        """The preset's settings for this table, from which those that the user gave can be told."""
        given = {"preset": self.settings.preset, "loss": self.settings.loss}
        return choose_settings_and_task(self.dataset, None, given)[0]

    @cached_property
    def _search(self) -> FeatureSearch | None:
        folds = self._folds
        return FeatureSearch.of(
            folds.dataset, folds.encoded, self.settings, self._task, _WIDE, self._check_time
        )

    def _check_time(self) -> None:
        if self._is_past(self._search_until):
            raise _OutOfTime

    def _features_of(self, recipe: Recipe) -> Sequence[Feature] | None:
        most = self.settings.generated_features
        return recipe.features(self._search if most and not recipe.is_plain else None, most)

    def _usual_features(self) -> Sequence[Feature]:
        if not self.settings.generated_features:
            return ()
        with suppress(_OutOfTime):
            return find_features(
                self._folds.dataset, self._folds.encoded, self.settings, self._task, self._check_time
            )
        return ()

    # The result

    def _members_of(self, tried: _Tried) -> list[TrainedMember]:
        """Return the members that stand for a candidate. Of folds by time, only the last has recent rows."""
        is_forward = self._folds.is_by_time and self.settings.bagging == "folds"
        return tried.on_all_rows or tried.bag.members[-1 if is_forward else 0 :]

    def _blended(self) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the blended out-of-fold raw scores, and the factor and the shifts that they were given."""
        raw = np.average([each.raw for each in self._tried], axis=0, weights=self._shares)
        if self.settings.bagging == "folds" or not self._task.loss.raw_unit:
            return raw, 1.0, np.zeros(self._task.outputs)
        start = self._folds.targets.take(self._folds.held_out).first_scores(self._tried[0].bag.setup.base)
        factor, shifts = self._judge.calibrate(start, raw - start)
        return start + factor * (raw - start) + shifts[:, None], factor, shifts

    def _calibrated(self, model: Model, out_of_fold: np.ndarray) -> Intervals | None:
        """Return the intervals, from any validation rows or else from the out-of-fold raw scores."""
        folds = self._folds
        if self.dataset.validation is not None:
            rows = without_zero_weights(self.dataset.validation)
            held = HeldOut(rows, model.raw_scores(rows)[0], "validation")
        else:  # of folds by time, the last is most like what comes next
            is_used = np.isin(folds.held_out, folds.splits[-1][1] if folds.is_by_time else folds.held_out)
            is_used |= not is_used.any()
            held = HeldOut.of_folds(folds.grouped, [(folds.held_out[is_used], out_of_fold[is_used])])
        return calibrate(model, held, Run, folds.targets.values)

    def _with_validation(self, history: History, model: Model) -> History:
        """Return the history with the model's learning curve on any validation rows."""
        if self.dataset.validation is None:
            return history
        rows = self._task.without_unseen_classes(without_zero_weights(self.dataset.validation))
        targets = targets_of(self._task, self._folds.encoded, rows, self.settings.class_weight)[1]
        assert targets is not None
        judge = Judge(loss_of(self._task, self.settings), targets, self.settings.eval_metric)
        return replace(history, validation_loss=loss_curve(model, rows, judge), validation_rows=len(rows))

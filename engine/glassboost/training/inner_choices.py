"""The choices that a run makes by trials on its training rows: its generated features and its rounds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from glassboost.data.dataset import Dataset, Subset
from glassboost.features.base import Feature
from glassboost.kernels.thread_pool import thread_count
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.conformal import HeldOut
from glassboost.training.defaults import FIXED_ROUNDS, without_zero_weights
from glassboost.training.feature_search import find_features
from glassboost.training.inner_splits import encode_training_rows
from glassboost.training.rounds import choose_rounds, run_to_end, with_fixed_rounds
from glassboost.training.rows import TrainingRows, require_memory
from glassboost.training.timeline import ScheduleEntry


def chooses_rounds(dataset: Dataset, settings: Settings) -> bool:
    """Return whether early stopping is on but has no validation rows to watch."""
    return dataset.validation is None and bool(settings.early_stopping_rounds)


class InnerChoices:
    """Makes those choices for one dataset, whose rows it encodes at most once.

    `rows` are given where the training rows have been binned already, and so have their features.
    Once rounds have been chosen for a numeric target, `held_out` has the predictions of the inner splits.
    """

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        start: Model | None = None,
        task: Task | None = None,
        rows: TrainingRows | None = None,
    ) -> None:
        self._data = data.with_same_rows(without_zero_weights(data.train))
        self._settings, self._start, self._task, self._rows = settings, start, task, rows
        self.held_out: HeldOut | None = None

    @cached_property
    def _encoded(self) -> Subset:
        return encode_training_rows(self._data, threads=thread_count(self._settings.n_jobs))

    @cached_property
    def features(self) -> Sequence[Feature]:
        """The generated features. A model that is continued brings its own, so then there are none."""
        if self._rows:
            return [feature for feature in self._rows.features if feature.is_generated]
        if self._start or not self._settings.generated_features:
            return ()
        self._task = self._task or Task.learn(self._data.train, self._data.roles, self._settings)
        # An error from within the search would name its sample's rows and its pilot's settings.
        table, sizes = self._encoded.features, (len(self._data.train), len(self._data.validation or ()))
        require_memory(table.schema, table.values, sizes, self._task, self._settings)
        return find_features(self._data, self._encoded, self._settings, self._task)

    def training_rows(self) -> TrainingRows:
        """Return the binned rows, with the generated features."""
        if self._rows:
            return self._rows.with_own_pool()
        generated = self.features
        data = self._data.with_same_rows(vars(self).get("_encoded", self._data.train))
        return TrainingRows(data, self._settings, self._start, task=self._task, generated=generated)

    def with_rounds(
        self, schedule: list[ScheduleEntry], new_run: Callable[..., Any], progress: Any, kept: int = 0
    ) -> Settings:
        """Return the schedule's last settings, with fixed rounds if early stopping has no rows to watch.

        The rounds are then chosen on inner splits, and are more than the `kept` rounds of a fork. `new_run`
        is the class `Run`, and `progress` is as there.
        """
        settings = schedule[-1].settings
        if not chooses_rounds(self._data, settings):
            return settings
        rounds = settings.n_estimators
        if kept < rounds and self._start:  # it may have seen any row that could be held out
            rounds = min(rounds, FIXED_ROUNDS)
        elif kept < rounds:
            make_run = partial(run_through_schedule, new_run, schedule, self.features, progress)
            rounds, folds, group = choose_rounds(self._data, self._encoded, settings, progress, make_run)
            self.held_out = HeldOut.of_folds(replace(self._data.train, group=group), folds) if folds else None
        return with_fixed_rounds(settings, max(rounds, min(kept + 1, settings.n_estimators)))


def run_through_schedule(
    new_run: Callable[..., Any],
    schedule: list[ScheduleEntry],
    generated: Sequence[Feature],
    progress: Any,
    split: Dataset,
    settings: Settings,
    task: Task | None = None,
) -> Any:
    """Return a run on other rows that has followed the schedule, and goes on with `settings`."""
    shared = {name: vars(settings)[name] for name in ("early_stopping_rounds", "eval_metric", "n_jobs")}
    earlier = [replace(each, n_estimators=end, **shared) for (_, each), (end, _) in pairwise(schedule)]
    first, *later = *earlier, settings
    run = new_run(
        split, first, interactive=False, rows=TrainingRows(split, first, task=task, generated=generated)
    )
    for following in later:
        run_to_end(run, progress)
        run = run.fork(run.rounds, **vars(following))
    return run

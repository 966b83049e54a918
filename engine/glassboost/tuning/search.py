"""Tuning: a search for the settings that score best on held-out rows, within a budget."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import pandas as pd

from glassboost.data.dataset import Dataset
from glassboost.data.splits import Split
from glassboost.errors import FileError, OutOfMemoryError, SettingError
from glassboost.evaluation.reporting import reported_in_training
from glassboost.kernels.thread_pool import thread_count
from glassboost.settings import SETTINGS, Settings, check_settings
from glassboost.training.defaults import PATIENCE, changed_settings, choose_settings
from glassboost.training.rounds import STEP_SECONDS
from glassboost.tuning.search_space import Space, asked_spans, search_space
from glassboost.tuning.splits import USUAL_FOLDS, Splits, dataset_and_settings, sign_of
from glassboost.tuning.trials import STATES, TuningTrial, run_trial
from glassboost.tuning.workers import wait, worker_count, working

USUAL_SECONDS = 60
# A trial is drawn from the results of those at least this many before it. That lets several train at once,
# and makes the search the same for any number of threads.
_UNDER_WAY = 8
_MANY_CELLS = 4_000_000  # a table this large keeps all threads busy with one trial at a time


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    dataset: Dataset
    folds: int | None  # None where the validation rows judged the trials
    given: dict[str, Any]  # the user's settings, and those that tuning holds fixed
    settings: Settings  # of the first trial
    space: Space
    trials: tuple[TuningTrial, ...] = ()
    seconds: float = 0.0

    def __repr__(self) -> str:
        best = f", best {self.measure} {self.reported_score(self.best):.4g}" if self.trials else ""
        return f"<Tuning: {len(self.trials)} trials{best}>"

    @property
    def measure(self) -> str:
        """The label of `reported_score`."""
        return reported_in_training(self.settings.eval_metric, self.settings).label

    def reported_score(self, trial: TuningTrial) -> float:
        """Return a trial's score as it is quoted: the whole squared error, say, where the loss is half."""
        return reported_in_training(self.settings.eval_metric, self.settings).value(trial.score)

    @property
    def higher_is_better(self) -> bool:
        return sign_of(self.settings) < 0

    @cached_property
    def ranking(self) -> list[TuningTrial]:
        """The complete trials from the best down, then the pruned, then the failed."""
        sign = sign_of(self.settings)
        return sorted(self.trials, key=lambda each: (STATES.index(each.state), sign * each.score))

    @cached_property
    def records(self) -> list[TuningTrial]:
        """The complete trials that beat all before them."""
        sign, records = sign_of(self.settings), list(self.trials[:1])
        for trial in self.trials:
            if trial.state == "complete" and sign * trial.score < sign * records[-1].score:
                records.append(trial)
        return records

    @property
    def best(self) -> TuningTrial:
        if not self.trials:
            raise SettingError("Tuning was stopped before its first trial ended.")
        return self.records[-1]

    @property
    def best_settings(self) -> dict[str, Any]:
        return self.settings_of(self.best)

    def share_done(self, seconds: float | None, trials: int | None) -> float:
        """Of this budget."""
        most_seconds, most_trials = _budget(seconds, trials)
        return min(max(self.seconds / most_seconds, len(self.trials) / most_trials), 1)

    def settings_of(self, trial: TuningTrial) -> dict[str, Any]:
        """Keywords with which `train`, or `cross_validate` after folds, repeats a trial on `dataset`."""
        wanted, given = vars(changed_settings(self.settings, trial.values)), self.given | trial.values
        while True:  # a saved tuning may have begun from other defaults than this version has
            chosen = vars(choose_settings(self.dataset, **given))
            if not (moved := {name: value for name, value in wanted.items() if chosen[name] != value}):
                return given
            given |= moved

    def table(self) -> pd.DataFrame:
        """A row for each trial."""
        rows = [vars(trial) | trial.values for trial in self.trials]
        columns = ["number", "state", "score", "rounds", "trained", "seconds", *self.space]
        return pd.DataFrame(rows, columns=columns).rename(columns={"number": "trial"}).set_index("trial")

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it, without the rows."""
        plain = {name: getattr(self, name) for name in ("folds", "given", "space", "seconds")}
        return plain | {"settings": vars(self.settings), "trials": [vars(each) for each in self.trials]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], dataset: Dataset) -> "Tuning":
        try:
            given, settings = check_settings(saved["given"]), Settings(**check_settings(saved["settings"]))
            space = {SETTINGS[name].name: tuple(span) for name, span in saved["space"].items()}
            trials = tuple(TuningTrial.from_dict(each, space) for each in saved["trials"])
            return cls(dataset, saved["folds"], given, settings, space, trials, float(saved["seconds"]))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise FileError(f"The saved tuning is damaged: {error}") from error


def tune(
    data: Any,
    target: str | None = None,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    search: Any = None,
    folds: int | None = None,
    prune: bool = True,
    validation: Any = None,
    client: Any = None,
    progress: Callable[[Tuning], Any] | None = None,
    stop: threading.Event | None = None,
    **given: Any,
) -> Tuning:
    """Takes the roles and settings that `train` does, and searches the usual settings that are not given.

    `search` names others, as a list or as a dict of spans. It ends after `seconds` or `trials`, whichever is
    first, or once `stop` is set. The first trial has the settings as they stand, and always gets its time.
    """
    seconds, most = _budget(seconds, trials)
    split = Split() if folds is None else None
    dataset, given = dataset_and_settings(
        data, given | {"target": target}, split=split, validation=validation
    )
    folds = USUAL_FOLDS if folds is None and dataset.validation is None else folds
    given = check_settings(given)
    settings = choose_settings(dataset, **given)
    asked = asked_spans(search, settings, given)
    given["learning_rate"] = settings.learning_rate
    if not settings.early_stopping_rounds:
        settings = replace(settings, early_stopping_rounds=PATIENCE)
        given["early_stopping_rounds"] = PATIENCE

    if client:
        at_once, n_jobs = worker_count(client), settings.n_jobs or 1
        under_way = max(2 * at_once, _UNDER_WAY)
    else:
        under_way = 1 if math.prod(dataset.train.features.shape) > _MANY_CELLS else _UNDER_WAY
        at_once = min(thread_count(settings.n_jobs), under_way)
        n_jobs = thread_count(settings.n_jobs) // at_once
    splits = Splits.of(dataset, folds, replace(settings, n_jobs=n_jobs))
    rows, sign = splits.binned(0)[1], sign_of(settings)
    result = Tuning(dataset, folds, given, settings, search_space(asked, settings, rows))
    if seconds < math.inf and not client:
        _compile(splits, result)
    began = time.perf_counter()

    def is_over() -> bool:
        return bool(stop and stop.is_set()) or bool(result.trials and time.perf_counter() - began >= seconds)

    with working(splits, client, at_once) as submit:
        first = {name: getattr(settings, name) for name in asked}
        pending = deque([(1, first, submit(run_trial, 1, first, settings, math.inf, math.inf))])
        from glassboost.tuning.proposals import Proposer  # Optuna loads while the first trial trains

        proposer, number, bar = Proposer(result.space, settings.random_state, sign), 1, math.inf
        while pending:
            if wait(pending[0][2], 0 if is_over() else STEP_SECONDS):
                if trial := _outcome(*pending.popleft()):
                    proposer.tell(trial)
                    result = replace(result, trials=(*result.trials, trial))
                    bar = min(bar, sign * trial.score) if prune and trial.state == "complete" else bar
            elif is_over() and not result.trials:
                break
            elif is_over():
                pending.popleft()  # those behind it may have ended
            while result.trials and len(pending) < under_way and number < most and not is_over():
                number += 1
                values = _tidied(proposer.ask(number), result)
                left = seconds - (time.perf_counter() - began)
                pending.append((number, values, submit(run_trial, number, values, settings, bar, left)))
            result = replace(result, seconds=time.perf_counter() - began)
            if progress:
                progress(result)
    return result


def _budget(seconds: Any, trials: Any) -> tuple[float, float]:
    if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
        raise SettingError(f"seconds must be a number above 0, not {seconds!r}.")
    if trials is not None and not (isinstance(trials, Integral) and int(trials) > 0):
        raise SettingError(f"trials must be a whole number above 0, not {trials!r}.")
    return float(seconds or (math.inf if trials else USUAL_SECONDS)), float(trials or math.inf)


def _compile(splits: Splits, tuning: Tuning) -> None:
    """A round at the start and at each end of the space: a machine's first use would spend the budget so."""
    ends = [{name: span[end] for name, span in tuning.space.items()} for end in (0, -1)]
    shallow = {"max_depth": 2}
    for values in ({}, *ends):
        with suppress(SettingError, OutOfMemoryError):  # a trial will report it
            splits.start(0, changed_settings(tuning.settings, _tidied(values, tuning) | shallow)).advance(0)


def _tidied(values: dict[str, Any], tuning: Tuning) -> dict[str, Any]:
    """Three digits, as a person would type them."""
    for name, value in values.items():
        if isinstance(value, float):
            values[name] = min(max(float(f"{value:.3g}"), tuning.space[name][0]), tuning.space[name][1])
    return values


def _outcome(number: int, values: dict[str, Any], future: Any) -> TuningTrial | None:
    try:
        return future.result()
    except (SettingError, OutOfMemoryError):  # it diverged, or would not fit in memory
        if number == 1:
            raise
        return TuningTrial(number, values, "failed", math.nan, 0, 0, 0.0)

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
from typing import Any, Literal

import pandas as pd

from glassboost.data.dataset import Dataset
from glassboost.data.splits import Split
from glassboost.errors import OutOfMemoryError, SettingError
from glassboost.evaluation.reporting import reported_in_training
from glassboost.kernels.thread_pool import thread_count
from glassboost.settings import AUTO, SETTINGS, Settings, check_settings
from glassboost.training.defaults import PATIENCE, changed_settings, choose_settings
from glassboost.training.rounds import STEP_SECONDS
from glassboost.tuning.damage import reading_saved
from glassboost.tuning.optimism import optimism
from glassboost.tuning.search_space import Space, asked_spans, search_space
from glassboost.tuning.splits import USUAL_FOLDS, Splits, dataset_and_settings, sign_of
from glassboost.tuning.trials import STATES, TuningTrial, run_trial
from glassboost.tuning.workers import wait, worker_count, working

USUAL_SECONDS = 60
# A trial is drawn from the results of those at least this many before it. That lets several train at once,
# and makes the search the same for any number of threads.
_UNDER_WAY = 8
_MANY_VALUES = 4_000_000  # a table this large keeps all threads busy with one trial at a time


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`. `best_settings` gives the keywords with which to train the final model.

    Attributes
    ----------
    dataset : Dataset
        The rows on which the trials were trained and scored.
    folds : int or None
        The number of folds, or None if the trials were scored on the validation rows.
    given : dict
        The user's settings, and those that tuning holds fixed.
    settings : Settings
        The settings of the first trial.
    space : dict
        For each searched setting, its lowest and highest value or its choices.
    trials : tuple of TuningTrial
        The trials that have ended, in order.
    seconds : float
        How long the search has run.
    """

    dataset: Dataset
    folds: int | None
    given: dict[str, Any]
    settings: Settings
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
        """Whether the best trial has the highest score, not the lowest."""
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
        """The complete trial with the best score."""
        if not self.trials:
            raise SettingError("Tuning was stopped before its first trial ended.")
        return self.records[-1]

    @property
    def best_settings(self) -> dict[str, Any]:
        """The keywords that repeat the best trial, as `settings_of` gives them."""
        return self.settings_of(self.best)

    @cached_property
    def optimism(self) -> float | None:
        """About how far the search flatters the best trial's `reported_score`, or None if that is unknown.

        It comes from choosing the best trial on some of the folds or validation rows and scoring it on the
        others. Every trial was proposed with all the rows in view, so it can fall short.
        """
        sign, complete = sign_of(self.settings), [each for each in self.trials if each.state == "complete"]
        if len({len(each.block_scores) for each in complete}) != 1:
            return None
        found = optimism([[sign * score for score in each.block_scores] for each in complete])
        return None if found is None else self.reported_score(replace(self.best, score=found))

    @property
    def optimism_note(self) -> str:
        """Two sentences on what the best trial gained, and how much of that may be luck; "" if unknown."""
        if len(self.trials) < 2 or self.optimism is None:
            return ""
        first, best = self.reported_score(self.trials[0]), self.reported_score(self.best)
        if (gain := abs(best - first)) == 0:
            return "No trial beat the first."
        left = (
            f"expect a gain of about {gain - self.optimism:.2g}" if gain > self.optimism else "expect no gain"
        )
        return (
            f"The best trial beats the first by {gain:.2g}. Being the best of {len(self.trials):,} flatters "
            f"it by about {self.optimism:.2g}, so on new rows {left}."
        )

    def share_done(self, seconds: float | None, trials: int | None) -> float:
        """Return how much of a budget of seconds and trials has been used, from 0 to 1."""
        most_seconds, most_trials = _budget(seconds, trials)
        return min(max(self.seconds / most_seconds, len(self.trials) / most_trials), 1)

    def settings_of(self, trial: TuningTrial) -> dict[str, Any]:
        """Return the keywords that repeat a trial on `dataset`.

        Parameters
        ----------
        trial : TuningTrial
            One of `trials`.

        Returns
        -------
        dict
            Settings for `train` or, if the search used folds, for `cross_validate`.
        """
        wanted, given = vars(changed_settings(self.settings, trial.values)), self.given | trial.values
        while True:  # a saved tuning may have begun from other defaults than this version has
            chosen = vars(choose_settings(self.dataset, **given))
            if not (moved := {name: value for name, value in wanted.items() if chosen[name] != value}):
                return given
            given |= moved

    def table(self) -> pd.DataFrame:
        """Return the trials as a table.

        Returns
        -------
        DataFrame
            A row for each trial, with its `state`, `score`, `rounds`, `trained` and `seconds`, and a
            column for each searched setting.
        """
        rows = [vars(trial) | trial.values for trial in self.trials]
        columns = ["number", "state", "score", "rounds", "trained", "seconds", *self.space]
        return pd.DataFrame(rows, columns=columns).rename(columns={"number": "trial"}).set_index("trial")

    def to_dict(self) -> dict[str, Any]:
        """Return the result as values that JSON can hold, without `dataset`."""
        plain = {name: getattr(self, name) for name in ("folds", "given", "space", "seconds")}
        return plain | {"settings": vars(self.settings), "trials": [vars(each) for each in self.trials]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any], dataset: Dataset) -> "Tuning":
        """Rebuild a result from what `to_dict` returned, or raise a FileError if that is damaged."""
        with reading_saved("tuning"):
            given, settings = check_settings(saved["given"]), Settings(**check_settings(saved["settings"]))
            space = {SETTINGS[name].name: tuple(span) for name, span in saved["space"].items()}
            trials = tuple(TuningTrial.from_dict(each, space) for each in saved["trials"])
            return cls(dataset, saved["folds"], given, settings, space, trials, float(saved["seconds"]))


def tune(
    data: Any,
    target: str | None = None,
    *,
    seconds: float | None = None,
    trials: int | None = None,
    search: Any = None,
    folds: int | Literal["auto"] | None = "auto",
    prune: bool = True,
    validation: Any = None,
    client: Any = None,
    progress: Callable[[Tuning], Any] | None = None,
    stop: threading.Event | None = None,
    **given: Any,
) -> Tuning:
    """Search for the settings that score best on held-out rows, within a budget.

    The first trial has the settings as they stand and is not cut short by `seconds`, so the best trial is
    never worse than those. The learning rate is held fixed, and early stopping chooses each trial's rounds.
    A trial's score is its best validation loss, or its best `eval_metric` if one is given.

    Parameters
    ----------
    data : DataFrame or Dataset
        A table that has the target, or a dataset from `prepare`, whose test rows are never used.
    target : str, optional
        The column to predict. A dataset already has its own.
    seconds : float, optional
        The time limit. It is 60 if neither `seconds` nor `trials` is given.
    trials : int, optional
        The most trials to run. The search ends at whichever limit comes first.
    search : list of str or dict, optional
        The settings to search, by name or with spans, as in {"max_depth": (3, 8), "gamma": None}, where
        None keeps the usual span. By default the usual settings are searched, except those that you set.
    folds : int, "auto" or None, default "auto"
        Score each trial by cross-validation with this many folds. With None, use the validation rows: a
        DataFrame holds out a fifth, and a dataset that has none gets five folds. "auto" does the same, but
        for a table of under 10,000 rows, with no second table, it takes three to five folds.
    prune : bool, default True
        Whether to stop a trial early once it is unlikely to beat the best.
    validation : DataFrame, optional
        A second table on which to score the trials.
    client : Dask client or concurrent.futures.Executor, optional
        Where to train; by default on this machine's threads.
    progress : callable, optional
        Called with the `Tuning` so far, after each trial and about ten times a second.
    stop : threading.Event, optional
        Setting it ends the search and keeps the trials so far.
    **given
        Roles and settings, as `train` takes them.

    Returns
    -------
    Tuning
        The trials, and the best settings. The best score is the best of many tries on the same rows, so it
        is too good, by about `optimism`.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> tuning = gb.tune(frame, "diagnosis", trials=3, search={"max_depth": (2, 4)}, n_estimators=20)
    >>> len(tuning.trials), list(tuning.best.values)
    (3, ['max_depth'])
    >>> model = gb.train(tuning.dataset, **tuning.best_settings)
    """
    seconds, most = _budget(seconds, trials)
    is_auto = isinstance(folds, str) and folds == AUTO
    split = Split() if folds is None or is_auto else None
    dataset, given = dataset_and_settings(
        data, given | {"target": target}, split=split, validation=validation
    )
    folds = USUAL_FOLDS if folds is None and dataset.validation is None else folds
    given = check_settings(given)
    settings = choose_settings(dataset, **given)
    if settings.n_bags > 1:
        what = f"preset={settings.preset!r}" if "n_bags" not in given else f"n_bags={settings.n_bags}"
        raise SettingError(
            f"Tuning tries one sequence of trees at a time, so it cannot take {what}. "
            "Tune without it, and then train with the best settings and n_bags."
        )
    asked = asked_spans(search, settings, given)
    given["learning_rate"] = settings.learning_rate
    if not settings.early_stopping_rounds:
        settings = replace(settings, early_stopping_rounds=PATIENCE)
        given["early_stopping_rounds"] = PATIENCE

    if client:
        at_once, n_jobs = worker_count(client), settings.n_jobs or 1
        under_way = max(2 * at_once, _UNDER_WAY)
    else:
        under_way = 1 if math.prod(dataset.train.features.shape) > _MANY_VALUES else _UNDER_WAY
        at_once = min(thread_count(settings.n_jobs), under_way)
        n_jobs = thread_count(settings.n_jobs) // at_once
    count: Any = folds
    if is_auto:
        splits = Splits.usual(dataset, replace(settings, n_jobs=n_jobs))
        count = len(splits) if splits.assignments else None
    else:
        splits = Splits.of(dataset, folds, replace(settings, n_jobs=n_jobs))
    rows, sign = splits.binned(0)[1], sign_of(settings)
    result = Tuning(dataset, count, given, settings, search_space(asked, settings, rows))
    if seconds < math.inf and not client:
        _compile(splits, result)
    began = time.perf_counter()

    def is_over() -> bool:
        return bool(stop and stop.is_set()) or bool(result.trials and time.perf_counter() - began >= seconds)

    with working(splits, client, at_once) as submit:
        first = {name: getattr(settings, name) for name in asked}
        pending = deque([(1, first, submit(run_trial, 1, first, settings, math.inf, math.inf))])
        from glassboost.tuning.proposals import Proposer  # Optuna loads while the first trial trains

        proposer, number, to_beat = Proposer(result.space, settings.random_state, sign), 1, math.inf
        while pending:
            if wait(pending[0][2], 0 if is_over() else STEP_SECONDS):
                if trial := _outcome(*pending.popleft()):
                    proposer.tell(trial)
                    result = replace(result, trials=(*result.trials, trial))
                    if prune and trial.state == "complete":
                        to_beat = min(to_beat, sign * trial.score)
            elif is_over() and not result.trials:
                break
            elif is_over():
                pending.popleft()  # those behind it may have ended
            while result.trials and len(pending) < under_way and number < most and not is_over():
                number += 1
                values = _tidied(proposer.ask(number), result)
                left = seconds - (time.perf_counter() - began)
                pending.append((number, values, submit(run_trial, number, values, settings, to_beat, left)))
            result = replace(result, seconds=time.perf_counter() - began)
            if progress:
                progress(result)
    return result


def _budget(seconds: Any, trials: Any) -> tuple[float, float]:
    """Return the checked limits on seconds and on trials, with infinity for no limit."""
    if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
        raise SettingError(f"seconds must be a number above 0, not {seconds!r}.")
    if trials is not None and not (isinstance(trials, Integral) and int(trials) > 0):
        raise SettingError(f"trials must be a whole number above 0, not {trials!r}.")
    return float(seconds or (math.inf if trials else USUAL_SECONDS)), float(trials or math.inf)


def _compile(splits: Splits, tuning: Tuning) -> None:
    """Train a round with the first settings and at each end of the space, before the clock starts.

    On a machine's first use, compiling the kernels would otherwise spend the budget.
    """
    ends = [{name: span[end] for name, span in tuning.space.items()} for end in (0, -1)]
    shallow = {"max_depth": 2}
    for values in ({}, *ends):
        with suppress(SettingError, OutOfMemoryError):  # a trial will report it
            splits.start(0, changed_settings(tuning.settings, _tidied(values, tuning) | shallow)).advance(0)


def _tidied(values: dict[str, Any], tuning: Tuning) -> dict[str, Any]:
    """Round the floats among the values to three digits, as a person would type them, within their spans."""
    for name, value in values.items():
        if isinstance(value, float):
            values[name] = min(max(float(f"{value:.3g}"), tuning.space[name][0]), tuning.space[name][1])
    return values


def _outcome(number: int, values: dict[str, Any], future: Any) -> TuningTrial | None:
    """Return a finished future's trial, a failed trial if it raised, or None if it was called off."""
    try:
        return future.result()
    except (SettingError, OutOfMemoryError):  # it diverged, or would not fit in memory
        if number == 1:
            raise
        return TuningTrial(number, values, "failed", math.nan, 0, 0, 0.0)

"""What the user sees of each round: the scores of the evaluation sets, printed lines and callbacks."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from glassboost.data.dataset import Dataset, Subset
from glassboost.errors import DataError, SettingError
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Targets
from glassboost.losses.objective import Objective
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import AUTO, Settings
from glassboost.training.booster_state import BoosterState
from glassboost.training.defaults import without_zero_weights
from glassboost.training.evaluated_rows import FollowedRows, NamedMetrics, metric_values, named_metrics
from glassboost.training.rounds import STEP_SECONDS, run_to_end
from glassboost.training.rows import loss_of, targets_of
from glassboost.training.run import Progress, Run

Scores = dict[str, dict[str, float]]  # by set, then by metric
Curves = dict[str, dict[str, list[float]]]
TRAIN = "train"  # the set that is scored if there is no other


@dataclass(frozen=True, eq=False)
class RoundReport:
    """What a callback is given after each round. If the callback returns True, training stops.

    Attributes
    ----------
    round : int
        The round that has just been trained, counted from 1.
    scores : dict of str to dict of str to float
        Each evaluation set's metrics after it, as in ``scores["validation_0"]["auc"]``.
    evals_result : dict of str to dict of str to list of float
        The same for every round so far.
    run : Run
        The run, for its `best_round`, its `planned_rounds` or its `model()` so far.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> def stop_at_five(report: gb.RoundReport) -> bool:
    ...     return report.round == 5
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> gb.train(frame, "species", n_estimators=50, callbacks=[stop_at_five]).rounds
    5
    """

    round: int
    scores: Scores
    evals_result: Curves = field(repr=False)
    run: Run = field(repr=False)


class Monitor:
    """Scores the evaluation sets after each round of one training, prints the scores and calls the callbacks.

    `eval_metric` is as the user gave it. The sets are `others`, followed by the dataset's validation rows
    under `validation_name`. Where early stopping's own curve is all that is wanted, that curve is copied
    afterwards, and training does not return to Python for each round.
    """

    def __init__(
        self,
        eval_metric: Any = AUTO,
        verbose: Any = 0,
        callbacks: Any = None,
        others: Mapping[str, Subset] | None = None,
        validation_name: str = "validation",
    ) -> None:
        if not isinstance(verbose, Integral | None):
            raise SettingError(f"verbose must be True, False or a number of rounds, not {verbose!r}.")
        self._eval_metric, self._period = eval_metric, max(int(verbose or 0), 0)
        self._callbacks = _checked_callbacks(callbacks)
        self._others, self._last_name = dict(others or {}), validation_name
        self.evals_result: Curves = {}  # from the first new round on
        self._first_scores: Scores = {}  # before it
        self._first_round = 0

    def prepare(self, dataset: Dataset, settings: Settings, task: Task) -> None:
        """Check the metrics and the sets, before any time is spent on training."""
        if self._callbacks and settings.n_bags > 1:
            raise SettingError(
                "callbacks follow one sequence of trees, so they cannot go with several bags. Give train a "
                "progress function, which can call the run's stop."
            )
        self._dataset, self._settings, self._task = dataset, settings, task
        self._metrics: NamedMetrics = named_metrics(self._eval_metric, settings, dataset, task)
        self._last_name = self._last_name if dataset.validation is not None else TRAIN
        self._sets = {name: self._with_targets(name, subset) for name, subset in self._others.items()}
        self._is_plain = not (self._sets or self._period or self._callbacks or len(self._metrics) > 1)

    def scores_after(self, round: int) -> Scores:
        """Return each set's metrics after one of the model's rounds."""
        if round <= self._first_round:
            return self._first_scores
        place = round - self._first_round - 1
        return {
            name: {metric: curve[place] for metric, curve in curves.items()}
            for name, curves in self.evals_result.items()
        }

    def follow_run(self, run: Run, progress: Progress | None) -> None:
        """Train a run until it ends or a callback stops it."""
        self._first_round = run.rounds
        if self._is_plain:
            run_to_end(run, progress)
            return self._copy_history(run.model())
        state = run.backend
        assert isinstance(state, BoosterState)
        followed = {name: FollowedRows(state, *rows) for name, rows in self._sets.items()}
        self._record(run.rounds, self._scores_now(run, state, followed))
        self._say(self._plan(run))
        due = time.perf_counter() + STEP_SECONDS
        for _ in run:
            for each in followed.values():
                each.add_last_round(run.forest)
            self._record(run.rounds, scores := self._scores_now(run, state, followed))
            report = RoundReport(run.rounds, scores, self.evals_result, run)
            answers = [callback(report) for callback in self._callbacks]  # each sees the last round too
            if any(answers):
                run.close()
            self._print_if_due(run.rounds, scores, run.finished)
            if progress and (run.finished or time.perf_counter() > due):
                progress(run)
                due = time.perf_counter() + STEP_SECONDS
        if run.settings.early_stopping_rounds:
            self._say(f"The best round is {run.best_round:,}.")

    def follow_bag(self, model: Model) -> None:
        """Score the rounds of a finished bag. While its members train, there is no one latest round."""
        last = self._dataset.validation
        if self._is_plain and (last is None or self._settings.eval_metric == "loss"):
            return self._copy_history(model)
        sets = self._sets | {
            self._last_name: self._with_targets(self._last_name, last or self._dataset.train)
        }
        loss = loss_of(self._task, self._settings)
        objectives = {name: Objective(loss, each, ThreadPool(1), width=0) for name, (_, each) in sets.items()}
        by_round = zip(*(model.raw_by_round(subset) for subset, _ in sets.values()), strict=True)
        for round, raws in enumerate(by_round):
            for objective, raw in zip(objectives.values(), raws, strict=True):
                objective.raw[:] = raw
            self._record(round, scores := {name: self._scores(each, {}) for name, each in objectives.items()})
            self._print_if_due(round, scores, round == model.rounds)

    def _with_targets(self, name: str, subset: Subset) -> tuple[Subset, Targets]:
        """Return the rows of a set that count, and their targets, weighted as the validation rows' are."""
        try:
            subset = self._task.without_unseen_classes(without_zero_weights(subset))
            train = without_zero_weights(self._dataset.train)
            targets = targets_of(self._task, train, subset, self._settings.class_weight)[1]
        except DataError as error:
            raise DataError(f"In {name}: {error}") from error
        assert targets is not None
        return subset, targets

    def _scores_now(self, run: Run, state: BoosterState, followed: dict[str, FollowedRows]) -> Scores:
        """Return every set's scores after the run's latest round. What the run has measured is reused."""
        train_loss, validation_loss, score = run.latest_scores
        known = {"loss": validation_loss if state.validation else train_loss}
        if state.validation:
            watched = self._settings.eval_metric
            known |= {name: score for name, each in self._metrics.items() if each == watched != "loss"}
        last = self._scores(state.validation or state.training, known)
        return {name: self._scores(each.objective, {}) for name, each in followed.items()} | {
            self._last_name: last
        }

    def _scores(self, objective: Objective, known: dict[str, float]) -> dict[str, float]:
        """Return the metrics of some rows' raw scores, in the user's order."""
        wanted = {name: each for name, each in self._metrics.items() if name not in known}
        found = known | metric_values(wanted, self._task.loss, objective.targets, objective.raw)
        return {name: found[name] if name in found else objective.evaluate() for name in self._metrics}

    def _record(self, round: int, scores: Scores) -> None:
        if round == self._first_round:
            self._first_scores = scores
            self.evals_result = {name: {metric: [] for metric in each} for name, each in scores.items()}
            return
        for name, values in scores.items():
            for metric, value in values.items():
                self.evals_result[name][metric].append(value)

    def _copy_history(self, model: Model) -> None:
        """Take one curve from the model's history: the one that was watched, or else the training loss."""
        history, metric = model.history, next(iter(self._metrics))
        curve = history.validation_loss if self._settings.eval_metric == "loss" else history.validation_score
        if curve is None:
            curve, metric = history.train_loss, "loss"
        first, *later = curve[self._first_round :].tolist()
        self._first_scores = {self._last_name: {metric: first}}
        self.evals_result = {self._last_name: {metric: later}}

    def _plan(self, run: Run) -> str:
        """Return a sentence that says what decides the number of rounds."""
        watched = next(name for name, each in self._metrics.items() if each == self._settings.eval_metric)
        if patience := run.settings.early_stopping_rounds:
            return f"Early stopping watches {watched} on {self._last_name}, with a patience of {patience:,}."
        if self._settings.early_stopping_rounds and not run.setup.start:
            return (
                f"Early stopping watched {watched} on inner splits, and chose {run.planned_rounds:,} rounds."
            )
        return f"Training to round {run.planned_rounds:,}, with no early stopping."

    def _print_if_due(self, round: int, scores: Scores, is_last: bool) -> None:
        if self._period and round and (is_last or round % self._period == 0):
            cells = (
                f"{name}-{key}: {value:.6g}" for name, each in scores.items() for key, value in each.items()
            )
            self._say("  ".join([f"[{round}]", *cells]))

    def _say(self, line: str) -> None:
        if self._period:
            print(line, flush=True)


def _checked_callbacks(callbacks: Any) -> list[Callable[[RoundReport], Any]]:
    """Return the callbacks as a list. Other libraries' own are refused, since they expect those libraries."""
    listed = list(callbacks) if isinstance(callbacks, list | tuple) else [callbacks] * (callbacks is not None)
    for each in listed:
        if type(each).__module__.partition(".")[0] in ("lightgbm", "xgboost") or not callable(each):
            raise SettingError(
                f"A callback must be a function of a RoundReport, not a {type(each).__name__}. In place of "
                "another library's callbacks, use early_stopping_rounds, verbose and evals_result_."
            )
    return listed

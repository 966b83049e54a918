"""Cross-validation: one set of settings, judged on every row in turn."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.kernels.thread_pool import thread_count
from glassboost.model.history import CURVES
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings, check_settings
from glassboost.training.bagging.bagged_run import BaggedRun
from glassboost.training.defaults import choose_settings_and_task
from glassboost.training.evaluated_rows import NamedMetrics, metric_values, named_metrics
from glassboost.training.rounds import STEP_SECONDS
from glassboost.tuning.damage import reading_saved
from glassboost.tuning.splits import USUAL_FOLDS, Splits, dataset_and_settings, stopping, table_rows
from glassboost.tuning.workers import wait, worker_count, working

_FIRST_ROUNDS = 128  # asked of a client's worker, which may have to begin again for each further request


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The result of `cross_validate`.

    Attributes
    ----------
    settings : Settings
        The settings with which every fold was trained.
    method : {"time", "group", "stratified", "random", "given"}
        How the rows were divided into folds.
    held_rows : list of ndarray
        For each fold, the positions in the table of its validation rows.
    sizes : list of (int, int)
        For each fold, the number of training rows and of validation rows.
    curves : dict of ndarray
        The curves of a model's history, each of shape (folds, rounds trained + 1). With several bags they
        are NaN until training ends, and a fold with fewer rounds than another keeps its last value.
    rounds : int
        The best round of the mean curve or, without early stopping or with several bags, the last.
    models : list of Model
        Each fold's model after `rounds` rounds. It is complete only when training ends.
    scores : DataFrame
        A row for each fold, with the columns of `Model.score` and any others in `eval_metric`. It is empty
        until training ends.
    out_of_fold : ndarray of shape (rows,) or (rows, classes), or None until training ends
        For each row of the table, the prediction or the class probabilities from the fold that held it out.
        It is NaN for a row that none held out, and the mean for a row that several did.
    time_spans : sequence of (str, str)
        With a time role, the times that each fold's training rows and validation rows cover.
    """

    settings: Settings
    method: str
    held_rows: list[np.ndarray]
    sizes: list[tuple[int, int]]
    curves: dict[str, np.ndarray]
    rounds: int
    models: list[Model]
    scores: pd.DataFrame
    out_of_fold: np.ndarray | None = None
    time_spans: Sequence[tuple[str, str]] = ()

    def __repr__(self) -> str:
        means = "".join(f", {name} {value:.4g}" for name, value in self.scores.mean().items())
        return f"<CrossValidation: {len(self.sizes)} folds, {self.rounds} rounds{means}>"

    def summary(self) -> pd.DataFrame:
        """Return each score's mean and standard deviation, over the folds in which it is defined.

        Returns
        -------
        DataFrame
            A row for each score, with the columns `mean` and `std`.
        """
        return pd.DataFrame({"mean": self.scores.mean(), "std": self.scores.std()})

    def band(self, curve: str = "validation_loss") -> pd.DataFrame:
        """Return the mean of the folds' learning curves, with a band of one standard deviation.

        Parameters
        ----------
        curve : str, default "validation_loss"
            A key of `curves`: also "train_loss" or, with an `eval_metric`, "validation_score".

        Returns
        -------
        DataFrame
            A row for each round from 0, with the columns `mean`, `low` and `high`.
        """
        if curve not in self.curves:
            raise SettingError(f"The curves are {', '.join(self.curves)}, not {curve!r}.")
        mean, spread = self.curves[curve].mean(axis=0), self.curves[curve].std(axis=0, ddof=1)
        return pd.DataFrame({"mean": mean, "low": mean - spread, "high": mean + spread}).rename_axis("round")

    def to_dict(self) -> dict[str, Any]:
        """Return the result as values that JSON can hold, without `models`, `held_rows` and `out_of_fold`."""
        plain = {name: getattr(self, name) for name in ("method", "sizes", "rounds")}
        plain |= {"time_spans": list(self.time_spans)} if self.time_spans else {}
        curves = {name: curve.tolist() for name, curve in self.curves.items()}
        return plain | {
            "settings": vars(self.settings),
            "curves": curves,
            "scores": self.scores.to_dict("list"),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "CrossValidation":
        """Rebuild a result from what `to_dict` returned, or raise a FileError if that is damaged."""
        with reading_saved("cross-validation"):
            sizes = [(int(train), int(validation)) for train, validation in saved["sizes"]]
            curves = {
                name: np.array(each, float).reshape(len(sizes), -1) for name, each in saved["curves"].items()
            }
            length = min(curves[name].shape[1] for name in ("train_loss", "validation_loss"))
            rounds = range(length)[saved["rounds"]]
            settings = Settings(**check_settings(saved["settings"]))
            numbers = {name: list(map(float, each)) for name, each in saved["scores"].items()}
            scores = _by_fold(numbers, len(sizes))
            spans = [(str(train), str(held)) for train, held in saved.get("time_spans", ())]
            spans = spans if len(spans) == len(sizes) else []
            return cls(settings, str(saved["method"]), [], sizes, curves, rounds, [], scores, None, spans)


def _by_fold(scores: Any, folds: int) -> pd.DataFrame:
    return pd.DataFrame(scores, pd.RangeIndex(1, folds + 1, name="fold"), dtype=float)


def cross_validate(
    data: Any,
    target: str | None = None,
    *,
    folds: Any = USUAL_FOLDS,
    client: Any = None,
    progress: Callable[[CrossValidation], Any] | None = None,
    **given: Any,
) -> CrossValidation:
    """Estimate how well some settings predict new rows, by k-fold cross-validation.

    Early stopping watches the mean of the folds' curves, so all folds are scored at the same round. A group
    stays within one fold. With a time role, each fold is a period that is predicted from earlier rows alone.

    With several bags, as under ``preset="best"``, each fold trains a whole such model on its training rows,
    with a `time_limit` of its own. The fold's validation rows then decide nothing.

    Parameters
    ----------
    data : DataFrame or Dataset
        A table that has the target, or a dataset from `prepare`, whose test rows are never used.
    target : str, optional
        The column to predict. A dataset already has its own.
    folds : int, splitter or iterable, default 5
        The number of folds, from 2 to 100. Or a scikit-learn splitter, which is given the `group` role as its
        groups. Or pairs of the training and validation rows' positions in the table.
    client : Dask client or concurrent.futures.Executor, optional
        Where to train; by default on this machine's threads.
    progress : callable, optional
        Called from time to time with the `CrossValidation` so far.
    **given
        Roles, formulas, filters and settings, as `train` takes them.

    Returns
    -------
    CrossValidation
        Each fold's scores, curves and model, and the out-of-fold predictions.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> result = gb.cross_validate(frame, "diagnosis", folds=3, n_estimators=20)
    >>> len(result.models), list(result.scores.columns)
    (3, ['loss', 'auc', 'average_precision', 'accuracy'])
    >>> bool(result.summary().loc["auc", "mean"] > 0.95)
    True
    """
    dataset, given = dataset_and_settings(data, given | {"target": target})
    settings, task = choose_settings_and_task(dataset, None, given)
    metrics = named_metrics(given.get("eval_metric"), settings, dataset, task)
    scored = partial(_scored, task=task, metrics=metrics, rows=table_rows(dataset))
    threads = worker_count(client) if client else thread_count(settings.n_jobs)
    at_once = min(threads, folds) if isinstance(folds, int) and folds > 0 else threads
    n_jobs = (settings.n_jobs or 1) if client else threads // at_once
    splits = Splits.of(dataset, 0 if folds is None else folds, replace(settings, n_jobs=n_jobs))
    sizes = [(len(train), len(validation)) for train, validation in splits.assignments or ()]
    result = CrossValidation(settings, splits.method, splits.held_rows(), sizes, {}, 0, [], pd.DataFrame())
    result = replace(result, time_spans=splits.time_spans())

    if settings.n_bags > 1:
        # Under "best", only what the caller gave holds for every candidate, so no default is passed on.
        own = given | {"loss": settings.loss, "n_jobs": n_jobs, "random_state": settings.random_state}
        with working(splits, client, at_once) as submit:
            futures = [submit(_train_bag, fold, own) for fold in range(len(splits))]
            return scored(_gather_bags(result, futures, progress), splits)

    with working(splits, client, at_once) as submit:

        def on_each_fold(function: Callable[..., Any], *arguments: Any) -> list[Any]:
            futures = [submit(function, fold, *arguments) for fold in range(len(splits))]
            for future in futures:
                while not wait(future, STEP_SECONDS):
                    if progress and result.curves:
                        progress(result)
            return [future.result() for future in futures]

        done, end = -1, min(settings.early_stopping_rounds or math.inf, settings.n_estimators)
        while done < end:
            goal = min(max(end, 2 * done, _FIRST_ROUNDS), settings.n_estimators) if client else end
            steps = on_each_fold(_advance, settings, goal, math.inf if client else STEP_SECONDS)
            models = [model for model, _ in steps]
            mean, best, end = stopping([watched for _, watched in steps], settings)
            done, histories = len(mean) - 1, [model.history for model in models]
            curves = {
                name: np.array([getattr(each, name)[: done + 1] for each in histories])
                for name in CURVES
                if getattr(histories[0], name) is not None
            }
            result = replace(result, curves=curves, rounds=best)
            if progress:
                progress(result)

    fixed = replace(settings, n_estimators=max(best, 1), early_stopping_rounds=None)
    models = [
        replace(
            each.with_record(history=each.history.up_to(best), settings=fixed),
            forest=each.up_to(best).forest.compact(),
            n_jobs=fixed.n_jobs,
        )
        for each in models
    ]
    return scored(replace(result, models=models), splits)


def _scored(
    result: CrossValidation, splits: Splits, task: Task, metrics: NamedMetrics, rows: int
) -> CrossValidation:
    """Return the result with its models' scores and predictions on their folds. The table has `rows` rows."""
    classes, scores = task.classes, []
    sums, counts = np.zeros((rows, task.outputs if classes is None else len(classes))), np.zeros((rows, 1))
    for fold, model in enumerate(result.models):
        held = splits.validation(fold)
        raw, estimates = model.raw_scores(held), np.zeros((len(held), sums.shape[1]))
        # A fold's training rows may lack a class, which then has the probability 0.
        places = np.arange(model.outputs) if model.classes is None else task.class_numbers(model.classes)
        estimates[:, places] = model.task.estimates(raw).reshape(len(held), -1)
        np.add.at(sums, held.rows, estimates)
        np.add.at(counts, held.rows, 1)
        known = model.task.without_unseen_classes(held)
        raw = raw if known is held else model.raw_scores(known)
        scores.append(model.score(known) | metric_values(metrics, model.loss, model.task.targets(known), raw))
    means = sums / np.where(counts > 0, counts, np.nan)
    return replace(
        result, scores=_by_fold(scores, len(scores)), out_of_fold=means if means.shape[1] > 1 else means[:, 0]
    )


def _train_bag(splits: Splits, fold: int, given: dict[str, Any]) -> Model | None:
    """Train a model of several members on one fold's training rows. Return None if it was called off."""
    with splits.fold(fold) as data:
        run = BaggedRun(data, **given)
        while not run.finished:
            if splits.closed.is_set():
                return None
            run.advance(STEP_SECONDS)
        return run.model()


def _gather_bags(
    result: CrossValidation, futures: list[Any], progress: Callable[[CrossValidation], Any] | None
) -> CrossValidation:
    """Wait for each fold's model in turn, and return the result with the models and their curves."""
    names = ("train_loss", "validation_loss")
    result = replace(result, curves={name: np.full((len(futures), 1), np.nan) for name in names})
    for future in futures:
        while not wait(future, STEP_SECONDS):
            if progress:
                progress(result)
        result = replace(result, models=[*result.models, future.result()])
    rounds = max(model.rounds for model in result.models)
    curves = {
        name: np.array(
            [np.pad(getattr(each.history, name), (0, rounds - each.rounds), "edge") for each in result.models]
        )
        for name in names
    }
    result = replace(result, curves=curves, rounds=rounds)
    if progress:
        progress(result)
    return result


def _advance(
    splits: Splits, fold: int, settings: Settings, goal: int, seconds: float
) -> tuple[Model, list[float]]:
    """Train a fold towards round `goal` for about `seconds`, and return its model and its watched curve."""
    if fold not in splits.runs:
        splits.runs[fold] = splits.start(fold, settings)
    run = splits.runs[fold]
    run.advance(seconds, goal)
    return run.model(), run.watched[:]

"""Cross-validation: one set of settings, judged on every row in turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.errors import FileError, SettingError
from glassboost.kernels.thread_pool import thread_count
from glassboost.model.history import CURVES
from glassboost.model.model import Model
from glassboost.settings import Settings, check_settings
from glassboost.training.defaults import choose_settings
from glassboost.training.rounds import STEP_SECONDS
from glassboost.tuning.splits import USUAL_FOLDS, Splits, dataset_and_settings, stopping
from glassboost.tuning.workers import wait, worker_count, working

_FIRST_ROUNDS = 128  # asked of a client's worker, which may have to begin again for each further request


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    settings: Settings
    method: str  # "time", "group", "stratified" or "random"
    held_rows: list[np.ndarray]  # each fold's positions in the table
    sizes: list[tuple[int, int]]  # each fold's training rows and held rows
    curves: dict[str, np.ndarray]  # those of a model's history, each as (folds, rounds + 1)
    rounds: int  # the best on the mean curve or, without early stopping, the last
    models: list[Model]  # each fold's, after `rounds`; while it is under way there are none, and no scores
    scores: pd.DataFrame  # a row for each fold, and a column for the loss and each metric

    def __repr__(self) -> str:
        means = "".join(f", {name} {value:.4g}" for name, value in self.scores.mean().items())
        return f"<CrossValidation: {len(self.sizes)} folds, {self.rounds} rounds{means}>"

    def summary(self) -> pd.DataFrame:
        """For each score, its mean and standard deviation over the folds that have one."""
        return pd.DataFrame({"mean": self.scores.mean(), "std": self.scores.std()})

    def band(self, curve: str = "validation_loss") -> pd.DataFrame:
        """By round: the folds' mean, and one standard deviation below and above it."""
        if curve not in self.curves:
            raise SettingError(f"The curves are {', '.join(self.curves)}, not {curve!r}.")
        mean, spread = self.curves[curve].mean(axis=0), self.curves[curve].std(axis=0, ddof=1)
        return pd.DataFrame({"mean": mean, "low": mean - spread, "high": mean + spread}).rename_axis("round")

    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it, without the models and the rows."""
        plain = {name: getattr(self, name) for name in ("method", "sizes", "rounds")}
        curves = {name: curve.tolist() for name, curve in self.curves.items()}
        return plain | {
            "settings": vars(self.settings),
            "curves": curves,
            "scores": self.scores.to_dict("list"),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "CrossValidation":
        try:
            sizes = [(int(kept), int(held)) for kept, held in saved["sizes"]]
            curves = {
                name: np.array(each, float).reshape(len(sizes), -1) for name, each in saved["curves"].items()
            }
            rounds = range(curves["validation_loss"].shape[1])[saved["rounds"]]
            settings = Settings(**check_settings(saved["settings"]))
            scores = _by_fold(saved["scores"], len(sizes))
            return cls(settings, str(saved["method"]), [], sizes, curves, rounds, [], scores)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise FileError(f"The saved cross-validation is damaged: {error}") from error


def _by_fold(scores: Any, folds: int) -> pd.DataFrame:
    return pd.DataFrame(scores, pd.RangeIndex(1, folds + 1, name="fold"), dtype=float)


def cross_validate(
    data: Any,
    target: str | None = None,
    *,
    folds: int = USUAL_FOLDS,
    client: Any = None,
    progress: Callable[[CrossValidation], Any] | None = None,
    **given: Any,
) -> CrossValidation:
    """Takes the roles and settings that `train` does. Early stopping watches the mean of the folds' curves.

    A group stays within one fold. With a time role, each fold is a period, predicted from earlier rows alone.
    """
    dataset, given = dataset_and_settings(data, given | {"target": target})
    settings = choose_settings(dataset, **given)
    threads = worker_count(client) if client else thread_count(settings.n_jobs)
    at_once = min(threads, folds) if isinstance(folds, int) and folds > 0 else 1
    n_jobs = (settings.n_jobs or 1) if client else threads // at_once
    splits = Splits.of(dataset, folds or 0, replace(settings, n_jobs=n_jobs))
    sizes = [(len(kept), len(held)) for kept, held in splits.sides or ()]
    result = CrossValidation(settings, splits.method, splits.held_rows(), sizes, {}, 0, [], pd.DataFrame())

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
            each, forest=each.up_to(best).forest.compact(), history=each.history.up_to(best), settings=fixed
        )
        for each in models
    ]
    scores = [model.score(splits.held(fold)) for fold, model in enumerate(models)]
    return replace(result, models=models, scores=_by_fold(scores, len(models)))


def _advance(
    splits: Splits, fold: int, settings: Settings, goal: int, seconds: float
) -> tuple[Model, list[float]]:
    if fold not in splits.runs:
        splits.runs[fold] = splits.start(fold, settings)
    run = splits.runs[fold]
    run.advance(seconds, goal)
    return run.model(), run.watched[:]

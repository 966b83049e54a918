"""Backward elimination: the score against the number of columns, and the smallest model that is as good."""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.entities import by_entity
from glassboost.data.names import find_columns
from glassboost.data.schema import Encoded, Schema
from glassboost.errors import DataError, SettingError
from glassboost.evaluation.origin import split_rows
from glassboost.evaluation.paired import deciding_score
from glassboost.explain.importance import sample_rows, shap_importance
from glassboost.kernels.thread_pool import thread_count
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import BAGGED_PRESETS, Settings, check_settings
from glassboost.training.defaults import choose_settings, choose_settings_and_task, without_zero_weights
from glassboost.training.inner_splits import inner_folds, inner_hold_out
from glassboost.training.rounds import STEP_SECONDS
from glassboost.training.run import Run
from glassboost.tuning.elimination_steps import Elimination, EliminationStep, StepScorer
from glassboost.tuning.splits import MOST_FOLDS, USUAL_FOLDS, dataset_and_settings, pooled, stopping

FEWEST_FOR_ONE_SPLIT = 10_000  # rows; a smaller table is judged on folds
MOST_ROWS = 50_000  # a larger table is sampled
_ONE_AT_A_TIME, _DROPPED, _DROPPED_IF_WIDE, _WIDE = 20, 0.2, 0.4, 50  # columns, shares of them, and columns
_QUICK_RATE, _QUICK_PATIENCE = 0.12, 20
_SHAP_ROWS = 200


def eliminate_columns(
    data: Any,
    target: str | None = None,
    *,
    folds: int | None = None,
    required: Iterable[str] = (),
    progress: Callable[[Elimination], Any] | None = None,
    stop: threading.Event | None = None,
    **given: Any,
) -> Elimination:
    """Drop the least important columns step by step, and find the smallest model that is as good.

    Each fold ranks the columns by its own model's SHAP values, and drops its own, so the held-out targets
    never rank a column. The columns that a step names are those that matter most over all the folds.

    Parameters
    ----------
    data : DataFrame or Dataset
        A table that has the target, or a dataset from `prepare`, whose test rows are never used.
    target : str, optional
        The column to predict. A dataset already has its own.
    folds : int, optional
        The number of folds, or 1 for a single split. By default 5, or 1 from 10,000 rows up.
    required : list of str, optional
        Columns that are never dropped.
    progress : callable, optional
        Called from time to time with the `Elimination` so far.
    stop : threading.Event, optional
        Once it is set, the steps so far are returned.
    **given
        Roles, formulas, filters and settings, as `train` takes them. To be quick, each model is one sequence
        of trees and, unless they are given, has a higher learning rate and no generated features.

    Returns
    -------
    Elimination
        Its `chosen` step has the columns to keep, and `dropped()` lists those to ignore.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> found = gb.eliminate_columns(frame, "species", folds=2, n_estimators=20)
    >>> len(found.chosen.columns) < len(found.steps[0].columns)
    True
    >>> small = gb.train(frame, "species", ignored=found.dropped(), n_estimators=20)
    """
    dataset, given = dataset_and_settings(data, given | {"target": target})
    dataset, given = replace(dataset, test=None), _as_single_model(check_settings(given))
    settings, task = choose_settings_and_task(dataset, None, given)
    paths, held = _paths(dataset, settings, task, folds)
    names = paths[0].schema.names
    safe = set(find_columns([required] if isinstance(required, str) else list(required), names))
    sizes = _sizes(len(paths[0].kept), max(len(safe.intersection(paths[0].kept)), 1))
    scorer, named = StepScorer(task, held), paths[0].kept
    result = Elimination("", (), len(sizes), len(paths), len(held))

    def check_in() -> None:
        if progress:
            progress(result)
        if stop and stop.is_set():
            raise _Stopped

    threads = thread_count(settings.n_jobs)
    at_once, columns = min(threads, len(paths)), []
    with ThreadPoolExecutor(at_once, thread_name_prefix="glassboost-split") as pool:
        for size in sizes:
            named = _first(named, size, safe)
            for path in paths:
                path.shrink(size, safe)
            features = dataset.train.features.iloc[:, sorted(named)]
            smaller = dataset.with_same_rows(replace(dataset.train, features=features))
            quick = replace(_quick(smaller, given), n_jobs=threads // at_once)
            try:
                models = _train(paths, quick, task, pool, check_in)
            except _Stopped:
                break
            named = _in_order(named, sum(pool.map(_Path.rank, paths, models), np.zeros(len(names))))
            columns.append(tuple(names[each] for each in named))
            raw = [model.raw_scores(path.rows(path.held)) for path, model in zip(paths, models, strict=True)]
            score = deciding_score(models[0])
            steps = tuple(map(EliminationStep, columns, *scorer.add(score, np.hstack(raw))))
            result = replace(result, score=score, steps=steps)
    if progress:
        progress(result)
    return result


def elimination_of(
    model: Model, tables: list[pd.DataFrame], progress: Callable[[Elimination], Any] | None = None
) -> Elimination:
    """Eliminate a saved model's columns, with its own settings, on its training and validation rows."""
    model = model.judged
    found = split_rows(model, *tables)
    if "train" not in found:
        raise DataError("An elimination needs the table that the model was trained on, in Glassboost.")
    settings = model.bag.members[0].settings if model.bag else model.settings
    if model.has_custom_loss:
        raise SettingError("The model does not keep its loss function. Give that to eliminate_columns.")
    # What was chosen for the whole model is chosen anew for each step.
    anew = ("n_estimators", "early_stopping_rounds", "learning_rate", "generated_features")
    given = {name: value for name, value in vars(settings).items() if name not in anew}
    train, validation = (found[name].part if name in found else None for name in ("train", "validation"))
    assert train
    dataset = Dataset(model.task.roles, train, validation, None, model.provenance, model.schema.shaping)
    return eliminate_columns(dataset, progress=progress, **given)


class _Stopped(Exception):
    """The caller has asked the elimination to stop."""


class _Path:
    """One split's own way down: its rows, which are encoded once, and the columns that it has left."""

    def __init__(self, roles: Roles, schema: Schema, train: Subset, held: Subset) -> None:
        self.roles, self.schema, self.train, self.held = roles, schema, train, held
        self.kept = list(schema.inputs)  # the most important first, once they have been ranked

    def shrink(self, size: int, safe: set[int]) -> None:
        """Keep so many columns."""
        self.kept = _first(self.kept, size, safe)
        kept = set(self.kept)
        # A dropped column keeps its place, so that constraints which name it or count on it still hold.
        columns = (
            each if at in kept else replace(each, kind="unused")
            for at, each in enumerate(self.schema.columns)
        )
        self.schema = replace(self.schema, columns=tuple(columns))

    def rows(self, subset: Subset) -> Subset:
        """Return some of the path's rows with the columns that it has left."""
        source = [
            each if at in self.schema.inputs else None for at, each in enumerate(subset.features.source)
        ]
        return replace(subset, features=replace(subset.features, schema=self.schema, source=source))

    def start(self, settings: Settings, task: Task) -> Run:
        data = Dataset(self.roles, self.rows(self.train), self.rows(self.held))
        return Run(data, replace(settings, early_stopping_rounds=None), task=task, interactive=False)

    def rank(self, model: Model) -> np.ndarray:
        """Put the columns in order of their mean absolute SHAP value, and return that for every column.

        SHAP values need no targets, so held-out rows can give them. On the training rows, a target statistic
        would hold each row's own target, and a category of many levels would seem to matter too much.
        """
        found = shap_importance(model.shap(self.rows(sample_rows(self.held, _SHAP_ROWS, False, 0))))
        importance = found.reindex(self.schema.names, fill_value=0).to_numpy()
        self.kept = _in_order(self.kept, importance)
        return importance


def _in_order(columns: list[int], importance: np.ndarray) -> list[int]:
    return sorted(columns, key=lambda index: -importance[index])


def _first(columns: list[int], size: int, safe: set[int]) -> list[int]:
    """Return so many of the ranked columns, in their order: the `safe` ones, and the first of the others."""
    kept = set(sorted(columns, key=lambda index: index not in safe)[:size])
    return [index for index in columns if index in kept]


def _paths(dataset: Dataset, settings: Settings, task: Task, folds: int | None) -> tuple[list[_Path], Subset]:
    """Return a path for each split, and all their held-out rows."""
    if folds is not None and not (isinstance(folds, int) and 1 <= folds <= MOST_FOLDS):
        raise SettingError(f"folds must be a whole number from 1 to {MOST_FOLDS}, not {folds!r}.")
    if not isinstance(dataset.train.features, pd.DataFrame):
        raise DataError("An elimination names columns, so the table must be a DataFrame.")
    rows = task.without_unseen_classes(without_zero_weights(pooled(dataset)))
    folds = folds or (USUAL_FOLDS if len(rows) < FEWEST_FOR_ONE_SPLIT else 1)
    rows = sample_rows(by_entity(rows, dataset.roles)[0], MOST_ROWS, True, settings.random_state)
    schema, values = Schema.learn_and_encode(rows.features, dataset.shaping)
    if not schema.inputs:
        raise DataError("No column is of use to a model, so there is none to drop.")
    splits = inner_hold_out(rows, settings, 0.25) if folds == 1 else inner_folds(rows, settings, folds)
    if not splits:
        raise DataError("The rows are too few or too alike to hold any out, so columns cannot be judged.")
    rows = replace(rows, features=Encoded(schema, values, len(rows)), sources=None, identifiers=None)
    paths = [_Path(dataset.roles, schema, rows.take(train), rows.take(held)) for train, held in splits]
    return paths, rows.take(np.concatenate([held for _, held in splits]))


def _sizes(columns: int, fewest: int) -> list[int]:
    """Return the number of columns at each step. The more there are, the more go at once."""
    sizes = [columns]
    while (left := sizes[-1]) > fewest:
        share = _DROPPED_IF_WIDE if left > _WIDE else _DROPPED
        sizes.append(max(left - (1 if left <= _ONE_AT_A_TIME else math.ceil(share * left)), fewest))
    return sizes


def _as_single_model(given: dict[str, Any]) -> dict[str, Any]:
    """Return checked settings without those that ask for several bags, or that go with a preset of bags."""
    left_out = ["n_bags", "bagging", "time_limit"]
    left_out += ["preset", "n_estimators"] if given.get("preset") in BAGGED_PRESETS else []
    return {name: value for name, value in given.items() if name not in left_out}


def _quick(dataset: Dataset, given: dict[str, Any]) -> Settings:
    """Return the settings of one step, with quicker values for those that the user left open."""
    usual = choose_settings(dataset, **given)
    quicker: dict[str, Any] = {"generated_features": 0}
    if usual.early_stopping_rounds and "learning_rate" not in given:
        quicker |= {
            "learning_rate": max(usual.learning_rate, _QUICK_RATE),
            "early_stopping_rounds": _QUICK_PATIENCE,
        }
    return replace(usual, **{name: value for name, value in quicker.items() if name not in given})


def _train(
    paths: list[_Path], settings: Settings, task: Task, pool: ThreadPoolExecutor, check_in: Callable[[], None]
) -> list[Model]:
    """Train every path to the round that is best on the mean of the held-out curves."""
    check_in()
    runs = list(pool.map(lambda path: path.start(settings, task), paths))
    best, end = 0, min(settings.early_stopping_rounds or settings.n_estimators, settings.n_estimators)
    while runs[0].rounds < end:
        while behind := [run for run in runs if run.rounds < end]:
            check_in()
            list(pool.map(partial(Run.advance, seconds=STEP_SECONDS, until=end), behind))
        _, best, end = stopping([run.watched for run in runs], settings)
    return [run.model(max(best, 1)) for run in runs]

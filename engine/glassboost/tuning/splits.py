"""The splits on which settings are judged. Each is binned once, however many runs use it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.entities import kept_together
from glassboost.data.splits import SplitAssignment, folds, method_for
from glassboost.data.time_span import time_span
from glassboost.errors import DataError, SettingError
from glassboost.losses import LOSSES
from glassboost.metrics import METRICS
from glassboost.settings import Settings
from glassboost.training.bagging.blending import Judge
from glassboost.training.defaults import without_zero_weights
from glassboost.training.inner_choices import InnerChoices
from glassboost.training.rows import TrainingRows
from glassboost.training.run import Run
from glassboost.training.train import BESIDE_THE_TABLE, as_dataset
from glassboost.tuning.given_folds import are_given, given_folds

USUAL_FOLDS, MOST_FOLDS = 5, 100
_FOLDS_BY_ROWS = ((2500, 5), (5000, 4), (10_000, 3))  # tuning's default below so many rows
_FOR_PREPARE = ("formulas", "where", *BESIDE_THE_TABLE)


def dataset_and_settings(data: Any, given: dict[str, Any], **how: Any) -> tuple[Dataset, dict[str, Any]]:
    """Return the dataset and the settings, from keywords that mix roles and settings as in `train`."""
    roles = {each.name: given.get(each.name) for each in fields(Roles)}
    how |= {name: given.get(name) for name in _FOR_PREPARE}
    settings = {name: value for name, value in given.items() if name not in (*roles, *_FOR_PREPARE)}
    return as_dataset(data, roles, loss=settings.get("loss"), **how), settings


class Splits:
    """A dataset's own validation split, or folds of its rows. The test rows never enter."""

    def __init__(
        self,
        data: Dataset,
        assignments: list[SplitAssignment] | None,
        settings: Settings,
        are_given: bool = False,
    ) -> None:
        self._data, self.assignments, self._settings = data, assignments, settings
        self._are_given = are_given
        self._binned: dict[int, tuple[Dataset, TrainingRows]] = {}
        self._locks = [threading.Lock() for _ in range(len(assignments) if assignments else 1)]
        self.runs: dict[int, Run] = {}  # those that a later task may take further
        self.closed = threading.Event()  # tells tasks in this process to give up

    @classmethod
    def of(cls, data: Dataset, count: Any, settings: Settings) -> "Splits":
        """Divide the rows into `count` folds, or use the dataset's own validation rows if it is None.

        In place of a number, `count` may be the user's own folds: see `given_folds`.
        """
        if count is None:
            return cls(replace(data, test=None), None, settings)
        if are_given(count):
            subset, given = given_folds(count, pooled(data), table_rows(data), MOST_FOLDS)
            return cls(Dataset(data.roles, subset, shaping=data.shaping), given, settings, are_given=True)
        if not isinstance(count, Integral) or not 2 <= int(count) <= MOST_FOLDS:
            raise SettingError(f"folds must be a whole number from 2 to {MOST_FOLDS}, not {count!r}.")
        subset = without_zero_weights(pooled(data))
        stratify = LOSSES[settings.loss_name]().has_classes
        assignments = folds(kept_together(subset, data), int(count), stratify, settings.random_state)
        return cls(Dataset(data.roles, subset, shaping=data.shaping), assignments, settings)

    @classmethod
    def usual(cls, data: Dataset, settings: Settings) -> "Splits":
        """Return what tuning judges on by default: folds of a small table, or else the validation rows.

        A search soon fits the luck of a few validation rows. The folds grow fewer as the table grows.
        """
        if data.validation is None:
            return cls.of(data, USUAL_FOLDS, settings)
        rows = len(data.train) + len(data.validation)
        count = next((count for most, count in _FOLDS_BY_ROWS if rows < most), None)
        if count and "validation" in data.provenance.drawn and not _may_be_tied_to_rows(settings):
            with suppress(DataError, SettingError):  # there are too few groups, or a fold lacks a class
                splits = cls.of(data, count, settings)
                for index in range(count):
                    splits.start(index, settings)
                return splits
        return cls.of(data, None, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        # Binned rows hold addresses, so they are not pickled.
        return Splits, (self._data, self.assignments, self._settings, self._are_given)

    def __len__(self) -> int:
        return len(self._locks)

    @property
    def method(self) -> str:
        """How the rows were divided into folds: see `data.splits.method_for`."""
        if self._are_given:
            return "given"
        return method_for(self._data.roles, LOSSES[self._settings.loss_name]().has_classes)

    def validation(self, index: int) -> Subset:
        """Return one fold's validation rows."""
        assert self.assignments
        return self._data.train.take(self.assignments[index][1])

    def held_rows(self) -> list[np.ndarray]:
        """Return, for each fold, the positions in the table of its validation rows."""
        return [self._data.train.rows[validation] for _, validation in self.assignments or ()]

    def time_spans(self) -> list[tuple[str, str]]:
        """Return, for each fold, the times that its training and validation rows cover, if they have any."""
        rows = self._data.train
        if rows.time is None or rows.time_column is None:
            return []
        values, order = rows.time_column.iloc[:, 0], rows.time
        return [
            (time_span(values.iloc[train], order[train]), time_span(values.iloc[held], order[held]))
            for train, held in self.assignments or ()
        ]

    def binned(self, index: int) -> tuple[Dataset, TrainingRows]:
        """Return one split's dataset and its binned rows, which are made on first use."""
        with self._locks[index]:
            if index not in self._binned:
                self._binned[index] = self._bin(index)
        return self._binned[index]

    def start(self, index: int, settings: Settings) -> Run:
        """Start a run on one split. It never stops early, as that is decided on the splits' mean."""
        data, rows = self.binned(index)
        return Run(data, replace(settings, early_stopping_rounds=None), rows=rows, interactive=False)

    def block_errors(self, runs: list[Run], round: int) -> list[float]:
        """Return what early stopping watches at one round, by fold or by fifth of the validation rows."""
        if self.assignments:
            return [run.watched[round] for run in runs]
        rows, metric = runs[0].rows, self._settings.eval_metric
        if _may_be_tied_to_rows(self._settings):
            return []
        assert rows.validation is not None and rows.validation_targets is not None
        raw, group = (
            replace(runs[0].model(round), n_jobs=1).raw_scores(rows.validation),
            rows.validation.group,
        )
        block = (np.arange(len(rows.validation)) if group is None else pd.factorize(group)[0]) % USUAL_FOLDS
        places = (np.flatnonzero(block == each) for each in np.unique(block))
        with np.errstate(divide="ignore", invalid="ignore"):  # a block may have only one class
            return [
                Judge(rows.loss, rows.validation_targets.take(at), metric).error(raw[:, at]) for at in places
            ]

    def _bin(self, index: int) -> tuple[Dataset, TrainingRows]:
        if self.assignments is None:
            return self._data, InnerChoices(self._data, self._settings).training_rows()
        with self.fold(index) as data:
            return data, InnerChoices(data, self._settings).training_rows()

    @contextmanager
    def fold(self, index: int) -> Iterator[Dataset]:
        """Yield one fold's dataset, and name the fold in any DataError that the block raises."""
        assert self.assignments
        train, validation = map(self._data.train.take, self.assignments[index])
        try:
            yield Dataset(self._data.roles, train, validation, shaping=self._data.shaping)
        except DataError as error:
            raise DataError(f"In fold {index + 1} of {len(self)}: {error}") from error


def _may_be_tied_to_rows(settings: Settings) -> bool:
    """Return whether the loss or the metric is a user's function, which may expect just these rows."""
    return callable(settings.loss) or not isinstance(settings.eval_metric, str)


def table_rows(data: Dataset) -> int:
    """Return the number of rows in the table that a dataset came from."""
    record = data.provenance.tables.get("train")
    return record.rows if record else int(np.max(data.train.rows)) + 1


def sign_of(settings: Settings) -> int:
    """Return −1 if a higher `eval_metric` is better and else 1, so that sign × score is to be minimised."""
    return -1 if settings.eval_metric != "loss" and METRICS[settings.eval_metric].higher_is_better else 1


def stopping(curves: list[list[float]], settings: Settings) -> tuple[np.ndarray, int, int]:
    """Apply early stopping to the mean of several runs' `watched` curves.

    Return the mean curve up to the round at which training ends, the best round, and that last round. Where
    the end is still to come, it is the earliest that it can be. Rounds past it change nothing.
    """
    done = min(map(len, curves))
    mean = np.array([curve[:done] for curve in curves]).sum(axis=0) / len(curves)
    patience, best, values = settings.early_stopping_rounds, 0, mean.tolist()
    if not patience:
        return mean, done - 1, settings.n_estimators
    for round, value in enumerate(values):
        if round > best + patience:
            break
        if value < values[best]:
            best = round
    end = min(best + patience, settings.n_estimators)
    return mean[: end + 1], best, end


def pooled(data: Dataset) -> Subset:
    """Return the training rows, with any validation rows from the same table, in the table's order."""
    if data.validation is None or not data.provenance.split or "validation" in data.provenance.tables:
        return data.train
    return data.pooled(("train", "validation"))

"""The splits on which settings are judged. Each is binned once, however many runs use it."""

import threading
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.entities import kept_together
from glassboost.data.splits import SplitAssignment, folds, method_for
from glassboost.errors import DataError, SettingError
from glassboost.losses import LOSSES
from glassboost.metrics import METRICS
from glassboost.settings import Settings
from glassboost.training.defaults import weighted_rows
from glassboost.training.rows import TrainingRows
from glassboost.training.run import Run
from glassboost.training.train import as_dataset

USUAL_FOLDS, MOST_FOLDS = 5, 100


def dataset_and_settings(data: Any, given: dict[str, Any], **how: Any) -> tuple[Dataset, dict[str, Any]]:
    """`given` mixes roles and settings, as `train` takes them."""
    roles = {each.name: given.get(each.name) for each in fields(Roles)}
    settings = {name: value for name, value in given.items() if name not in roles}
    return as_dataset(data, roles, loss=settings.get("loss"), **how), settings


class Splits:
    """A dataset's own validation split, or folds of its rows. The test rows never enter."""

    def __init__(self, data: Dataset, sides: list[SplitAssignment] | None, settings: Settings) -> None:
        self._data, self.sides, self._settings = data, sides, settings
        self._binned: dict[int, tuple[Dataset, TrainingRows]] = {}
        self._locks = [threading.Lock() for _ in range(len(sides) if sides else 1)]
        self.runs: dict[int, Run] = {}  # those that a later task may take further
        self.closed = threading.Event()  # tells tasks in this process to give up

    @classmethod
    def of(cls, data: Dataset, count: int | None, settings: Settings) -> "Splits":
        if count is None:
            return cls(replace(data, test=None), None, settings)
        if not isinstance(count, Integral) or not 2 <= count <= MOST_FOLDS:
            raise SettingError(f"folds must be a whole number from 2 to {MOST_FOLDS}, not {count!r}.")
        part = weighted_rows(_pooled(data))
        stratify = LOSSES[settings.loss_name]().has_classes
        sides = folds(kept_together(part, data), int(count), stratify, settings.random_state)
        return cls(Dataset(data.roles, part), sides, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Splits, (self._data, self.sides, self._settings)  # binned rows hold addresses, so they stay

    def __len__(self) -> int:
        return len(self._locks)

    @property
    def method(self) -> str:
        return method_for(self._data.roles, LOSSES[self._settings.loss_name]().has_classes)

    def held(self, index: int) -> Subset:
        assert self.sides
        return self._data.train.take(self.sides[index][1])

    def held_rows(self) -> list[np.ndarray]:
        """Each fold's positions in the table."""
        return [self._data.train.rows[held] for _, held in self.sides or ()]

    def binned(self, index: int) -> tuple[Dataset, TrainingRows]:
        with self._locks[index]:
            if index not in self._binned:
                self._binned[index] = self._bin(index)
        return self._binned[index]

    def start(self, index: int, settings: Settings) -> Run:
        """A run that never stops early: that is decided on the mean of all the splits."""
        data, rows = self.binned(index)
        return Run(data, replace(settings, early_stopping_rounds=None), rows=rows, interactive=False)

    def _bin(self, index: int) -> tuple[Dataset, TrainingRows]:
        if self.sides is None:
            return self._data, TrainingRows(self._data, self._settings)
        kept, held = map(self._data.train.take, self.sides[index])
        data = Dataset(self._data.roles, kept, held)
        try:
            return data, TrainingRows(data, self._settings)
        except DataError as error:
            raise DataError(f"In fold {index + 1} of {len(self)}: {error}") from error


def sign_of(settings: Settings) -> int:
    """What turns the score that early stopping watches into one to lower, and back."""
    metric = METRICS.get(settings.eval_metric)
    return -1 if metric and metric.higher_is_better else 1


def stopping(curves: list[list[float]], settings: Settings) -> tuple[np.ndarray, int, int]:
    """The mean of the runs' `watched` up to where early stopping ends it, the best round, and that end.

    Where the end is still to come, it is the earliest that it can be. Rounds past it change nothing.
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


def _pooled(data: Dataset) -> Subset:
    """The training rows, and the validation rows if they were drawn from the same table, in its order."""
    if data.validation is None or "validation" in data.recipe or "split" not in data.recipe:
        return data.train
    joined: dict[str, Any] = {}
    for name, first in vars(data.train).items():
        join = pd.concat if isinstance(first, pd.DataFrame) else np.concatenate
        is_by_row = not (first is None or isinstance(first, bool))
        joined[name] = join([first, getattr(data.validation, name)]) if is_by_row else first
    return (part := Subset(**joined)).take(np.argsort(part.rows))

"""The small model that tells how large a row's error is likely to be, for prediction intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.schema import Schema
from glassboost.features.base import Feature
from glassboost.model.forest import Forest
from glassboost.model.predictor import Predictor
from glassboost.model.task import Task


@dataclass(frozen=True, eq=False)
class SpreadTrees:
    """Trees whose raw score is the log of the square root of an error's size. The fields are a `Model`'s."""

    task: Task
    schema: Schema
    features: tuple[Feature, ...]
    base: np.ndarray
    forest: Forest

    @classmethod
    def of(cls, model_fields: Mapping[str, Any]) -> "SpreadTrees":
        """Return the trees of a model, from a dict of its fields."""
        return cls(**{each.name: model_fields[each.name] for each in fields(cls)})

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle or save. The predictor is left out, since it holds memory addresses."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.features, n_jobs=1)

    def raw_scores(self, columns: list[np.ndarray]) -> np.ndarray:
        """Return each row's raw score, from an array for each column of `schema`."""
        return self._predictor.predict(columns, len(columns[0]), self.base, self.forest.rounds)[0]

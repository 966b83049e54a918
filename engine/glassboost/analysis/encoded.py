"""Rows that are encoded once and then predicted many times, with one column's values replaced."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Part
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.prepare import named, prepare
from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.model.model import Model


@dataclass(frozen=True, eq=False)
class Encoded:
    model: Model
    columns: list[Any]  # an array for each of the schema's columns, or None
    rows: int
    offset: np.ndarray | None  # the log of the exposure, where the rows have one

    @classmethod
    def of(cls, model: Model, X: Any) -> "Encoded":
        table, offset = model._rows(X, None, needs_exposure=False)
        if not table.shape[0]:
            raise DataError("There are no rows to explain.")
        encoded = model.schema.encode(table)
        if not isinstance(encoded, list):
            encoded = list(encoded.T.toarray().astype(float) if is_sparse(encoded) else encoded.T)
        return cls(model, encoded, table.shape[0], offset)

    def repeated(self, times: int) -> "Encoded":
        def tile(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else np.tile(values, times)

        return Encoded(self.model, list(map(tile, self.columns)), self.rows * times, tile(self.offset))

    def with_column(self, index: int, values: np.ndarray) -> "Encoded":
        return replace(self, columns=[*self.columns[:index], values, *self.columns[index + 1 :]])

    def raw(self, rounds: int | None) -> np.ndarray:
        """(outputs, rows)."""
        model, stop = self.model, self.model._checked(rounds)
        raw = model._predictor_for(0, stop)[0].predict(self.columns, self.rows, model.base, stop)
        return raw if self.offset is None else raw + self.offset


def column_index(model: Model, name: str) -> int:
    """The place in the schema of a column that the model reads."""
    index = find_columns([str(name)], model.schema.names)[0]
    if (column := model.schema.columns[index]).kind == "unused":
        raise DataError(f"The model does not read the column {column.name!r}. {column.reason}")
    return index


def values_of(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame.iloc[:, find_columns([name], distinct_names(frame.columns))[0]]


def labelled(model: Model, X: Any) -> Part:
    """The rows that have a target which the model can be scored on."""
    if not isinstance(X, Part):
        frame, roles = named(X), model.task.roles
        has_weight = roles.weight and match([roles.weight], list(frame.columns))[0] >= 0
        group = roles.group if model.loss.needs == "group" else None
        roles = replace(
            roles, weight=roles.weight if has_weight else None, group=group, time=None, ignored=()
        )
        X = prepare(frame, roles, drop_missing_target=True).train
    return model.task.knowable(X)

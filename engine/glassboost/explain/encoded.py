"""Rows that are encoded once, and then predicted or explained many times."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.dataset import Subset
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.prepare import as_subset, named
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues

_VISITS_A_STRIDE = 2**14  # of a row to a tree: a few milliseconds of SHAP
_MOST_KEPT = 2**26  # bytes


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """The waterfall and partial dependence take it in place of a table. Use it on one thread at a time."""

    schema: Schema
    columns: list[Any]  # an array for each of the schema's columns, or None
    rows: int
    offset: np.ndarray | None  # the log of the exposure, where the rows have one
    table: Any = None
    _sums: dict[tuple[int, bytes], ShapValues] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, model: Model, X: Any) -> "PreparedRows":
        if isinstance(X, PreparedRows):
            if X.schema != model.schema:
                raise DataError("These rows were encoded for a model with other columns.")
            return X
        table, offset = model._rows(X, None, needs_exposure=False)
        if not table.shape[0]:
            raise DataError("There are no rows to explain.")
        encoded = model.schema.encode(table)
        if not isinstance(encoded, list):
            encoded = list(encoded.T.toarray().astype(float) if is_sparse(encoded) else encoded.T)
        return cls(model.schema, encoded, table.shape[0], offset, table)

    def take(self, positions: np.ndarray) -> "PreparedRows":
        *columns, offset = (
            None if each is None else each[positions] for each in (*self.columns, self.offset)
        )
        return PreparedRows(self.schema, columns, len(positions), offset)

    def with_column(self, index: int, values: np.ndarray) -> "PreparedRows":
        return replace(self, columns=[*self.columns[:index], values, *self.columns[index + 1 :]], table=None)

    def raw(self, model: Model, rounds: int | None) -> np.ndarray:
        """(outputs, rows)."""
        stop = model._checked(rounds)
        raw = model._predictor_for(0, stop)[0].predict(self.columns, self.rows, model.base, stop)
        return raw if self.offset is None else raw + self.offset

    def shap(self, model: Model, rounds: int | None = None) -> ShapValues:
        """As `Model.shap`. Sums up to some rounds are kept, so another round costs only a few trees."""
        stop, size = model._checked(rounds), 8 * self.rows * len(self.columns) * model.outputs
        least = max(_VISITS_A_STRIDE // (max(self.rows, 64) * model.outputs), size * stop // _MOST_KEPT, 1)
        stride = 1 << least.bit_length() - 1
        kept = sorted((key for key in self._sums if key[0] <= stop), reverse=True)
        start = next((at for at, trees in kept if trees == _fingerprint(model, at)), 0)
        total = self._sums.get((start, _fingerprint(model, start)))
        while total is None or start < stop:
            end = min((start // stride + 1) * stride, stop)
            more = model._shap(self.columns, self.rows, self.offset, start, end)
            if total is not None:
                more = replace(
                    more, values=total.values + more.values, base_values=total.base_values + more.base_values
                )
            start, total = end, more
            for key in [key for key in self._sums if key[0] % stride]:
                del self._sums[key]
            if end:
                self._sums[end, _fingerprint(model, end)] = total
        return total


def _fingerprint(model: Model, round: int) -> bytes:
    """What a round's trees add tells a later snapshot of a run from a fork of it."""
    return model.forest.between(round - 1, round).values.tobytes() if round else b""


def column_index(model: Model, name: str) -> int:
    """The place in the schema of a column that the model reads."""
    index = find_columns([str(name)], model.schema.names)[0]
    if (column := model.schema.columns[index]).kind == "unused":
        raise DataError(f"The model does not read the column {column.name!r}. {column.reason}")
    return index


def values_of(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame.iloc[:, find_columns([name], distinct_names(frame.columns))[0]]


def weights_of(model: Model, X: Any) -> np.ndarray | None:
    """A part's row weights, or those of a table that has the model's weight column."""
    if isinstance(X, Subset):
        return X.weight
    name = model.task.roles.weight
    if name and isinstance(X, pd.DataFrame) and match([name], distinct_names(X.columns))[0] >= 0:
        return role_array("weight", values_of(X, name), len(X))
    return None


def labelled(model: Model, X: Any) -> Subset:
    """The rows that have a target which the model can be scored on."""
    if not isinstance(X, Subset):
        frame, roles = named(X), model.task.roles
        has_weight = roles.weight and match([roles.weight], list(frame.columns))[0] >= 0
        group = roles.group if model.loss.needs == "group" else None
        roles = replace(
            roles, weight=roles.weight if has_weight else None, group=group, time=None, ignored=()
        )
        X = as_subset(frame, roles, drop_missing_target=True, features=model.schema.names)
    return model.task.knowable(X)

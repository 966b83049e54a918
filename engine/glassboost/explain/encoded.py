"""Rows that are encoded once, and then predicted or explained many times."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.dataset import Subset
from glassboost.data.encoded_text import EncodedText
from glassboost.data.formulas.sources import as_encoded, from_feature
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.prepare import as_subset
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues

_VISITS_A_STRIDE = 2**14  # of a row to a tree: a few milliseconds of SHAP
_MOST_KEPT = 2**26  # bytes


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """Rows that are encoded for one schema, with a cache of their SHAP values.

    `waterfall` and `partial_dependence` take it in place of a table. Use it on one thread at a time.
    """

    schema: Schema
    columns: list[Any] = field(repr=False)  # an array for each of the schema's columns, or None
    rows: int
    offset: np.ndarray | None  # the log of the exposure, where the rows have one
    table: Any = field(default=None, repr=False)
    formula_values: dict[str, Any] = field(default_factory=dict, repr=False)  # as from `Shaping.values`
    init_score: np.ndarray | None = field(default=None, repr=False)  # (rows, outputs), if a Subset has them
    _sums: dict[tuple[int, bytes], ShapValues] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, model: Model, X: Any) -> "PreparedRows":
        """Return the rows of `X`, encoded for the model. Prepared rows are returned as they are."""
        if isinstance(X, PreparedRows):
            if X.schema != model.schema:
                raise DataError("These rows were encoded for a model with other columns.")
            return X
        table, offset = model.table_and_offset(X, None, needs_exposure=False)
        if not table.shape[0]:
            raise DataError("There are no rows to explain.")
        encoded = model.schema.encode(table)
        if not isinstance(encoded, list):
            encoded = list(encoded.toarray().T.astype(float, order="C") if is_sparse(encoded) else encoded.T)
        formulas = model.schema.formula_inputs.values()
        values = (
            model.schema.shaping.values(table, formulas)
            if formulas and isinstance(table, pd.DataFrame)
            else {}
        )
        return cls(
            model.schema,
            encoded,
            table.shape[0],
            offset,
            table,
            values,
            model.init_scores(X, None, table.shape[0]),
        )

    def take(self, positions: np.ndarray) -> "PreparedRows":
        """Return the rows at these positions."""
        *columns, offset, init_score = (
            None if each is None else each[positions]
            for each in (*self.columns, self.offset, self.init_score)
        )
        values = {name: each.take(positions) for name, each in self.formula_values.items()}
        return PreparedRows(self.schema, columns, len(positions), offset, None, values, init_score)

    def with_column(self, index: int, values: np.ndarray) -> "PreparedRows":
        """Return the rows with the encoded values of one column replaced."""
        return replace(self, columns=[*self.columns[:index], values, *self.columns[index + 1 :]], table=None)

    def with_change(self, index: int, values: np.ndarray) -> "PreparedRows":
        """Return what `with_column` does, with the formulas that read the column computed again.

        Free text takes the values as its lengths, and keeps its words.
        """
        if isinstance(texts := self.columns[index], EncodedText):
            values = texts.with_lengths(values)
        shaping, column = self.schema.shaping, self.schema.columns[index]
        moved = {
            at: name for at, name in self.schema.formula_inputs.items() if column.name in shaping.reads(name)
        }
        rows = self.with_column(index, values)
        if not moved:
            return rows
        known = {
            name: each for name, each in self.formula_values.items() if column.name not in shaping.reads(name)
        }
        known[column.name] = from_feature(column, shaping.types[column.name], values)
        shaping.complete(known, self.rows)
        for at, name in moved.items():
            if name not in known:
                raise DataError(f"To vary {column.name!r}, the rows need every column that {name!r} reads.")
            rows = rows.with_column(at, as_encoded(self.schema.columns[at], shaping.types[name], known[name]))
        return replace(rows, formula_values=known)

    def raw(self, model: Model, rounds: int | None) -> np.ndarray:
        """Return the raw scores after `rounds` rounds, as (outputs, rows)."""
        raw = model.raw_of_encoded(self.columns, self.rows, self.offset, rounds)
        return raw if self.init_score is None else raw + self.init_score.T

    def shap(self, model: Model, rounds: int | None = None) -> ShapValues:
        """Return the SHAP values, as `Model.shap` does.

        Partial sums are cached at regular rounds, so asking for another round costs only a few trees.
        """
        stop, size = model.checked_rounds(rounds), 8 * self.rows * len(self.columns) * model.outputs
        least = max(_VISITS_A_STRIDE // (max(self.rows, 64) * model.outputs), size * stop // _MOST_KEPT, 1)
        stride = 1 << least.bit_length() - 1
        kept = sorted((key for key in self._sums if key[0] <= stop), reverse=True)
        start = next((at for at, trees in kept if trees == _fingerprint(model, at)), 0)
        total = self._sums.get((start, _fingerprint(model, start)))
        while total is None or start < stop:
            end = min((start // stride + 1) * stride, stop)
            more = model.shap_of_encoded(self.columns, self.rows, self.offset, start, end, self.init_score)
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
    """Return the leaf values of one round, which tell a later snapshot of a run from a fork of it."""
    return model.forest.between(round - 1, round).values.tobytes() if round else b""


def column_index(model: Model, name: str) -> int:
    """Return a column's index in the schema. Raise a DataError unless the model reads that column."""
    index = find_columns([str(name)], model.schema.names)[0]
    if (column := model.schema.columns[index]).kind == "unused":
        raise DataError(f"The model does not read the column {column.name!r}. {column.reason}")
    return index


def values_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a frame's column, found by the same loose matching of names as a model uses."""
    return frame.iloc[:, find_columns([name], distinct_names(frame.columns))[0]]


def weights_of(model: Model, X: Any) -> np.ndarray | None:
    """Return the row weights of a subset, or of a table that has the model's weight column."""
    if isinstance(X, Subset):
        return X.weight
    name = model.task.roles.weight
    X = model.with_formulas(X) if name in model.formulas and isinstance(X, pd.DataFrame) else X
    if name and isinstance(X, pd.DataFrame) and match([name], distinct_names(X.columns))[0] >= 0:
        return role_array("weight", values_of(X, name), len(X))
    return None


def fair_model(model: Model, X: Any, rounds: int | None) -> tuple[Model, int | None]:
    """Return the model and the rounds with which to measure errors: see `Model.for_scores_on`."""
    if model.for_scores_on(X) is model:
        return model, rounds
    return model.up_to(model.checked_rounds(rounds)).judged, None


def labelled(model: Model, X: Any) -> Subset:
    """Return the rows whose target the model can be scored on, as a subset."""
    if not isinstance(X, Subset):
        frame, roles = model.with_formulas(X), model.task.roles
        model.check_target(frame)
        has_weight = roles.weight and match([roles.weight], list(frame.columns))[0] >= 0
        group = roles.group if model.loss.needs == "group" else None
        roles = replace(
            roles, weight=roles.weight if has_weight else None, group=group, time=None, ignored=()
        )
        X = as_subset(
            frame, roles, drop_missing_target=True, features=model.schema.names, shaping=model.schema.shaping
        )
    return model.task.without_unseen_classes(X)

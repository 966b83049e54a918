"""What a model knows about the user's columns, and how any table is turned into numbers for it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.categories import is_plain_number
from glassboost.data.column import Column
from glassboost.data.formulas.sources import as_series
from glassboost.data.learning import grain_of, learn_column, unless_constant
from glassboost.data.names import distinct_names, find_columns, listed, match
from glassboost.data.shaping import NO_SHAPING, Shaping
from glassboost.data.values import (
    as_dense,
    as_floats,
    is_dask,
    is_sparse,
)
from glassboost.errors import DataError, MissingExtraError
from glassboost.extras import require
from glassboost.threads import map_columns

_NUMERIC = "fiub"
_SHORT = 10_000  # rows, which are quickly copied into one array


@dataclass(frozen=True)
class Schema:
    """The columns of a model's training table, and the way to encode any table that has them.

    Attributes
    ----------
    columns : tuple of Column
        Every column that was offered as a feature, with those that turned out to be of no use.
    named : bool
        False if it was learned from an array, whose columns are then matched by position.
    shaping : Shaping
        The formulas, whose results are among `columns`, and the filters that the training rows met.
    absent_is_missing : bool
        Whether an entry that a sparse matrix does not store is missing, as in XGBoost, and not 0.
    """

    columns: tuple[Column, ...]
    named: bool = True
    shaping: Shaping = NO_SHAPING
    absent_is_missing: bool = False

    def __repr__(self) -> str:
        return f"Schema({listed(self.names)})"

    @classmethod
    def learn(cls, features: Any) -> "Schema":
        """Return the schema of a table, inferring each column's kind from its values."""
        return cls.learn_and_encode(features)[0]

    @classmethod
    def learn_and_encode(
        cls, features: Any, shaping: Shaping = NO_SHAPING, threads: int = 1
    ) -> tuple["Schema", Any]:
        """Return the schema and what its `encode` would give, in one pass over each column."""
        if isinstance(features, Encoded):
            return features.schema, features.values
        features = as_table(features)
        named = isinstance(features, pd.DataFrame)
        names = distinct_names(features.columns) if named else [f"x{i}" for i in range(features.shape[1])]
        if is_sparse(features):
            return cls(tuple(map(Column, names)), named), features
        if not named and features.dtype.kind in _NUMERIC:
            features = as_floats(features)
            return cls(tuple(map(unless_constant, map(Column, names), features.T)), named), features
        frame = features if named else pd.DataFrame(features, copy=False)
        given = [(name, values) for name, (_, values) in zip(names, frame.items(), strict=True)]
        learned = map_columns(lambda each: learn_column(*each), given, len(frame), threads)
        encoded = [None if column.kind == "unused" else values for column, values in learned]
        return cls(tuple(column for column, _ in learned), named, shaping), encoded

    def extended(self, features: Any) -> "Schema":
        """Return the schema with what later rows add: new categories, and unused columns that now vary."""
        features = as_table(features)
        columns = list(self.columns)
        if is_sparse(features) and not self._all_numbers:
            features = self._dense(features)
        if is_sparse(features):
            self._check_width(features)
            for index in set(np.unique(features.tocsr().indices).tolist()).difference(self.inputs):
                columns[index] = Column(columns[index].name)
            return replace(self, columns=tuple(columns))
        is_plain = self._all_numbers and not any(column.grain for column in columns)
        for index, values in ({} if is_plain else self.used(features)).items():
            column = columns[index] = columns[index].with_new_categories(values)
            if column.grain and (grain := grain_of(column, column.encode(values))) != "year":
                columns[index] = replace(column, grain=grain)
        if unused := [index for index in range(len(columns)) if index not in self.inputs]:
            if self.named and isinstance(features, pd.DataFrame):
                places = match([columns[index].name for index in unused], distinct_names(features.columns))
            else:
                self._check_width(features)
                places = unused
            table = features if isinstance(features, pd.DataFrame) else pd.DataFrame(features, copy=False)
            for index, place in zip(unused, places, strict=True):
                if place >= 0 and (learned := Schema.learn(table.iloc[:, [place]])).inputs:
                    columns[index] = replace(learned.columns[0], name=columns[index].name)
        return replace(self, columns=tuple(columns))

    @property
    def names(self) -> list[str]:
        """The names of all the columns."""
        return [column.name for column in self.columns]

    @cached_property
    def inputs(self) -> dict[int, Column]:
        """The columns that a model reads, by their index."""
        return {index: column for index, column in enumerate(self.columns) if column.kind != "unused"}

    @cached_property
    def formula_inputs(self) -> dict[int, str]:
        """The names of those of `inputs` that are formulas, by their index."""
        return {index: each.name for index, each in self.inputs.items() if each.name in self.shaping.by_name}

    @cached_property
    def raw_inputs(self) -> dict[str, Column]:
        """The columns that scoring needs, by name: `inputs`, with their sources in place of formulas."""
        own = {each.name: each for index, each in self.inputs.items() if index not in self.formula_inputs}
        sources = self.shaping.sources_of(*self.formula_inputs.values())
        return own | {source.name: source.column for source in sources if source.name not in own}

    @cached_property
    def optional_inputs(self) -> dict[str, Column]:
        """The other columns that a filter or a formula reads, such as the target's, by name."""
        return {each.name: each.column for each in self.shaping.sources if each.name not in self.raw_inputs}

    def encode(self, features: Any) -> Any:
        """Return a table as numbers for the kernels.

        A numeric array or sparse matrix stays one. Any other table becomes a list with an array for each
        column, or None where the column is unused.
        """
        if isinstance(features, Encoded) and features.schema is self:
            return features.values
        if type(features) is not np.ndarray or features.ndim != 2:
            features = as_table(features)
        if self._all_numbers and not isinstance(features, pd.DataFrame) and features.dtype.kind in _NUMERIC:
            self._check_width(features)
            return as_floats(features) if type(features) is np.ndarray else self._with_gaps(features)
        if self._is_plain_frame(features) and (numbers := features.to_numpy()).dtype.kind == "f":
            return list(as_floats(numbers).T)  # making a Series of each column takes longer than predicting
        encoded: list[np.ndarray | None] = [None] * len(self.columns)
        for index, values in self.used(features).items():
            encoded[index] = self.columns[index].encode(values)
        return encoded

    def unseen(self, features: Any) -> dict[str, dict[str, int]]:
        """Return the categories that training never saw and their row counts, by column name."""
        used = {} if self._all_numbers else self.used(as_table(features))
        columns = ((self.columns[index], values) for index, values in used.items())
        return {c.name: new for c, values in columns if c.kind == "category" and (new := c.unseen(values))}

    def to_dict(self) -> dict[str, Any]:
        saved = {"columns": [column.to_dict() for column in self.columns], "named": self.named}
        saved |= {"absent_is_missing": True} if self.absent_is_missing else {}
        return saved | ({"shaping": self.shaping.to_dict()} if self.shaping else {})

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        """Return the schema that `to_dict` described. Raise a DataError if the description is invalid."""
        try:
            shaping = Shaping.from_dict(saved["shaping"]) if "shaping" in saved else NO_SHAPING
            columns = tuple(map(Column.from_dict, saved["columns"]))
            return cls(columns, bool(saved["named"]), shaping, bool(saved.get("absent_is_missing")))
        except MissingExtraError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DataError(f"The description of the columns is damaged: {error}") from error

    @cached_property
    def _all_numbers(self) -> bool:
        """Whether every column that is read is a plain number, so that an array needs no encoding."""
        return all(column.is_plain_number for column in self.inputs.values())

    def _is_plain_frame(self, features: Any) -> bool:
        """Return whether a table is a short DataFrame of just our columns, all of which are plain numbers.

        A frame that was read from a file has its columns' spellings in `attrs`, which may change their unit.
        """
        return (
            self._all_numbers
            and not self.formula_inputs
            and isinstance(features, pd.DataFrame)
            and len(features) <= _SHORT
            and not features.attrs
            and features.columns.tolist() == self.names
            and len(self.inputs) == len(self.columns)
        )

    def _with_gaps(self, features: Any) -> Any:
        """Return a sparse matrix as one whose absent entries are missing, if they are so to this schema."""
        if not (self.absent_is_missing and is_sparse(features)):
            return features
        from glassboost.data.sparse_gaps import MatrixWithGaps

        return MatrixWithGaps(features)

    def _check_width(self, features: Any) -> None:
        if self.shaping.formulas:  # their columns are not the user's, so positions would mean two things
            raise DataError("This model has formulas, so it needs a table with column names, not an array.")
        if features.shape[1] != len(self.columns):
            raise DataError(f"The model takes {len(self.columns)} columns, but got {features.shape[1]}.")

    def _dense(self, matrix: Any) -> np.ndarray:
        """Return a sparse matrix as an array, if every category that the model reads is a number."""
        others = (each for each in self.inputs.values() if each.kind != "number")
        if not all(each.kind == "category" and all(map(is_plain_number, each.categories)) for each in others):
            raise DataError("This model reads categories or dates, which a sparse matrix cannot hold.")
        return as_dense(matrix)

    def used(self, features: Any) -> dict[int, pd.Series]:
        """Return the table's values for each column that the model reads, by the column's index."""
        if is_sparse(features):
            features = self._dense(self._with_gaps(features))
        computed: dict[int, pd.Series] = {}
        used = list(self.inputs)
        if self.named and isinstance(features, pd.DataFrame):
            if self.formula_inputs:
                computed = self._computed(features)
                used = [index for index in used if index not in computed]
            positions = find_columns([self.columns[i].name for i in used], distinct_names(features.columns))
        else:
            self._check_width(features)
            features = features if isinstance(features, pd.DataFrame) else pd.DataFrame(features, copy=False)
            positions = used
        series = [values for _, values in features.items()]
        found = {index: series[position] for index, position in zip(used, positions, strict=True)}
        return dict(sorted((found | computed).items())) if computed else found

    def _computed(self, frame: pd.DataFrame) -> dict[int, pd.Series]:
        """Return the formulas whose sources the table has. It must have any others as columns of its own."""
        shaping, names = self.shaping, self.formula_inputs
        values = shaping.values(frame, names.values())
        shaping.require_found(frame, [name for name in names.values() if name not in values])
        return {
            index: as_series(name, shaping.types[name], values[name])
            for index, name in names.items()
            if name in values
        }


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows that a schema has already turned into numbers. They stand in for a table, with that schema."""

    schema: Schema
    source: Any  # as from `Schema.encode`
    rows: int
    positions: np.ndarray | None = None  # if only these rows of `source` are meant

    @property
    def values(self) -> Any:
        """The rows' numbers. Each use gathers them anew, so that folds which wait hold no copies."""
        if self.positions is None:
            return self.source
        if isinstance(self.source, list):
            return [None if column is None else column[self.positions] for column in self.source]
        return self.source[self.positions]

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.schema.columns)

    def __getitem__(self, positions: np.ndarray) -> "Encoded":
        chosen = positions if self.positions is None else self.positions[positions]
        return Encoded(self.schema, self.source, len(positions), chosen)


def as_table(features: Any) -> Any:
    """Return a DataFrame, a sparse matrix or a 2-D array, from anything that holds rows."""
    if isinstance(features, pd.DataFrame | Encoded) or is_sparse(features):
        return features
    if isinstance(features, pd.Series):  # one row, as `frame.iloc[0]` gives
        return pd.DataFrame([features])
    if isinstance(features, dict):
        return pd.DataFrame(features if any(map(np.ndim, features.values())) else [features])
    if isinstance(features, list) and features and isinstance(features[0], dict):
        return pd.DataFrame(features)
    if isinstance(features, str | os.PathLike):
        raise DataError(f"Expected a table, but got {listed([features])}. Read a file with read_table first.")
    if is_dask(features):
        raise DataError(
            "This needs rows in memory. A Dask DataFrame goes to train or predict_dask; or call its compute."
        )
    if hasattr(features, "collect_schema"):  # a polars DataFrame or LazyFrame
        features = features.lazy().collect()
    if hasattr(features, "to_pandas"):  # polars and pyarrow
        require("pyarrow", subject=f"A table from {type(features).__module__.partition('.')[0]}")
        return features.to_pandas()
    if isinstance(features, np.ma.MaskedArray):
        return pd.DataFrame(features).to_numpy()
    try:
        array = np.asarray(features)
    except ValueError as error:
        raise DataError("Every row must have the same number of values.") from error
    if array.ndim != 2:
        raise DataError(f"Expected a table of rows and columns, but got an array of shape {array.shape}.")
    if array.dtype.kind == "U":
        return np.array(features, dtype=object)  # numbers stay numbers
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))  # as pandas needs

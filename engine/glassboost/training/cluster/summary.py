"""A table on a cluster, as the client knows it: each column's sample and distinct values, and no row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.dataset import Subset
from glassboost.data.entities import by_identifier
from glassboost.data.learning import is_plainly_an_id, learn_column
from glassboost.data.names import listed
from glassboost.data.schema import Schema
from glassboost.data.target import target_values
from glassboost.data.values import category_codes, native
from glassboost.errors import DataError
from glassboost.kernels.records import MOST_IN_SET
from glassboost.model.task import MOST_CLASSES
from glassboost.training.cluster.draws import SAMPLE_ROWS
from glassboost.training.cluster.partitions import IDENTIFIER, Key
from glassboost.training.cluster.workers import Workers

_PLENTY = 32  # rows of a category; more would not change the column's features
_TARGET = ("target",)
NO_TEXT = "It is free text, which training on a cluster does not read."


@dataclass(frozen=True)
class FeatureShape:
    """The shape and dtypes of a table that is not here, which is all that the defaults read of it."""

    shape: tuple[int, int]
    dtypes: list[Any]


class Summary:
    """A sample and the distinct values of each column, gathered from the workers.

    What is learned from it is the same on any cluster, and for a short table the same as from its rows.
    """

    def __init__(self, workers: Workers) -> None:
        self.rows, self.no_target = map(int, np.sum(workers.ask("count"), axis=0))
        if not self.rows:
            raise DataError("No row has both a target and a weight above 0.")
        self._samples = _joined(workers.ask("sample", SAMPLE_ROWS / self.rows))
        self.names = [key for key in self._samples if isinstance(key, str)]
        as_text = {name: self._samples[name].dtype.kind in "Ob" for name in self.names} | {_TARGET: False}
        wanted = {
            key: is_text
            for key, is_text in as_text.items()
            if (_is_no_id(self._samples[key]) if is_text else self._has_few(key))
        }
        self._distinct = _joined(workers.ask("distinct_values", wanted))
        self._texts = {key for key, is_text in wanted.items() if is_text}

    def _has_few(self, key: Key) -> bool:
        """Return whether a value that the sample missed would matter, as a class or as a bin of its own."""
        values, most = self._samples[key], MOST_CLASSES + 1 if key == _TARGET else MOST_IN_SET
        return values.head(4 * most).nunique() < most and values.nunique() < most

    def as_subset(self) -> Subset:
        """Return a substitute for the training rows, from which to choose the settings and the task."""
        roles = {key[0]: values.to_numpy() for key, values in self._samples.items() if _is_role(key)}
        roles["target"] = target_values(self._with_missed(_TARGET))
        features = FeatureShape(
            (self.rows, len(self.names)), [self._samples[name].dtype for name in self.names]
        )
        return Subset(features, rows=np.broadcast_to(0, self.rows), **roles)

    def entity_id(self) -> str | None:
        """Return the name of the repeated ID that has the fewest values in the sample, if there is one."""
        ids = {key[1]: each for key, each in self._samples.items() if key[:1] == (IDENTIFIER,)}
        entities = by_identifier(pd.DataFrame(ids), is_sample=len(self._samples[_TARGET]) < self.rows)
        return entities.columns[0] if entities else None

    def schema(self) -> Schema:
        """Learn each column's kind and categories."""
        return Schema(tuple(map(self._column, self.names)))

    def extended(self, schema: Schema) -> Schema:
        """Return the schema of a model that is to be continued, with what these rows add to it."""
        if texts := [column.name for column in schema.columns if column.kind == "text"]:
            raise DataError(f"The model reads free text in {listed(texts)}, so a cluster cannot continue it.")
        pairs = zip(schema.columns, schema.extended(self._distinct_values()).columns, strict=True)
        columns = (old if new.kind == "text" or old.reason == NO_TEXT else new for old, new in pairs)
        return replace(schema, columns=tuple(columns))

    def _distinct_values(self) -> pd.DataFrame:
        """Return a table whose columns have the values of the real ones, each twice so that none is an ID."""
        columns = {
            name: self._distinct[name].index.to_series() if name in self._texts else self._with_missed(name)
            for name in self.names
        }
        rows = 2 * max(map(len, columns.values()))
        return pd.DataFrame(
            {name: each.array[np.arange(rows) % len(each)] for name, each in columns.items()}, copy=False
        )

    def sample(self, schema: Schema) -> Any:
        """Return each column's sample, encoded and sorted, in the order of the schema's columns."""
        samples = pd.DataFrame({name: self._samples[name] for name in self.names}, copy=False)
        return [None if values is None else np.sort(values) for values in schema.encode(samples)]

    def representative_values(self, column: Column, name: str, sample: np.ndarray) -> np.ndarray:
        """Return encoded values from which the same features and bins follow as from the whole column."""
        if name not in self._distinct:
            return sample
        distinct = self._distinct[name]
        values = column.encode(distinct.index.to_series() if name in self._texts else distinct)
        if column.kind == "category":
            counts = distinct.to_numpy() if name in self._texts else np.ones(len(distinct), np.intp)
            return np.repeat(values, np.minimum(counts, _PLENTY))
        if len(np.unique(sample)) >= MOST_IN_SET:
            return sample
        return np.sort(np.append(sample, np.setdiff1d(values[~np.isnan(values)], sample)))

    def _with_missed(self, key: Key) -> pd.Series:
        """Return a column's sample, followed by the distinct values that the sample missed."""
        sample = self._samples[key]
        distinct = self._distinct.get(key, sample[:0])
        return pd.concat([sample, distinct[~distinct.isin(sample)].drop_duplicates()], ignore_index=True)

    def _column(self, name: str) -> Column:
        """Learn one column's kind and categories, as they would be learned from all its rows."""
        sampled = learn_column(name, self._samples[name] if name in self._texts else self._with_missed(name))[
            0
        ]
        if sampled.kind == "text":
            return Column(name, "unused", reason=NO_TEXT)
        if name not in self._distinct and len(self._samples[name]) < self.rows:
            sampled = replace(sampled, grain="")  # a row outside the sample may have a fraction
        if name not in self._texts or sampled.ordered:
            return sampled
        distinct = self._distinct[name]
        labels, counts = distinct.index.to_series(), distinct.to_numpy()
        # Two of a label show that it is no ID; missing values show it by outnumbering the labels.
        few = labels.repeat(np.minimum(counts, np.where(labels.isna(), len(labels), 2)))
        is_categorical = isinstance(self._samples[name].dtype, pd.CategoricalDtype)
        column = learn_column(name, few.astype("category") if is_categorical else few)[0]
        if column.kind == "text":  # with the repeats left out, long names of categories pass for prose
            column = learn_column(name, few.astype("category"))[0]
        if column.kind != "category":
            return column
        totals = distinct.groupby(level=0).sum().to_dict()
        return replace(column, categories=tuple(sorted(column.categories, key=lambda n: (-totals[n], n))))


def _is_role(key: Key) -> bool:
    return isinstance(key, tuple) and len(key) == 1


def _is_no_id(sample: pd.Series) -> bool:
    if is_plainly_an_id(sample):
        return False
    category_codes(sample)  # refuses lists and other objects
    return True


def _joined(answers: list[dict[Key, pd.Series]]) -> dict[Key, pd.Series]:
    """Join the workers' answers into one Series for each column."""
    joined = {}
    for key, first in answers[0].items():
        values = pd.concat([answer[key] for answer in answers])
        if isinstance(first.dtype, pd.CategoricalDtype):
            values = values.astype("category")
        joined[key] = native(values if values.index.dtype == "str" else values.reset_index(drop=True))
    return joined

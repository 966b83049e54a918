"""How new rows differ from the training rows: unseen categories, missing shares and shifted columns."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.categories import UNSEEN
from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.names import category_name, counted, listed
from glassboost.data.profile import ColumnProfile
from glassboost.data.schema import as_table
from glassboost.data.values import category_codes, is_sparse
from glassboost.errors import DataError
from glassboost.model.model import Model

SHIFTED = 0.25  # the customary line for a large shift in the stability index
MISSING_GAP = 0.05  # between two shares of missing values
_ERRORS = 4  # standard errors: among hundreds of columns, chance alone should flag none
_MOST_NAMED = 1000  # unseen categories of a column that are counted by name


@dataclass(frozen=True, eq=False)
class ColumnDrift:
    column: Column
    trained: ColumnProfile | None
    counts: np.ndarray  # of the new rows, in the profile's bins; missing values come last
    unseen_rows: int  # these are in no bin
    unseen: tuple[tuple[str, int], ...]  # categories and their rows, the most frequent first

    @property
    def rows(self) -> int:
        return int(self.counts.sum()) + self.unseen_rows

    @property
    def missing(self) -> float:
        return float(self.counts[-1] / self.rows)

    @property
    def trained_missing(self) -> float:
        return self.trained.counts[-1] / sum(self.trained.counts) if self.trained else np.nan

    @cached_property
    def shift(self) -> float:
        """The population stability index of the known values, less what chance alone gives on average."""
        index, chance = self._stability
        return max(index - chance, 0.0) if index == index else np.nan

    @property
    def is_shifted(self) -> bool:
        """By chance, the index is about chi-squared, so few rows must differ by more."""
        spread = self._stability[1] * np.sqrt(2 / max(len(self.counts) - 2, 1))
        return bool(self.shift > max(SHIFTED, _ERRORS * spread))

    @property
    def missing_differs(self) -> bool:
        if not self.trained:
            return False
        before = sum(self.trained.counts)
        pooled = (self.counts[-1] + self.trained.counts[-1]) / (self.rows + before)
        error = np.sqrt(pooled * (1 - pooled) * (1 / self.rows + 1 / before))
        return bool(abs(self.missing - self.trained_missing) > max(MISSING_GAP, _ERRORS * error))

    def shares(self) -> pd.DataFrame:
        """Each bin's `values` in words, and its share of the `training` rows and of the `new` ones."""
        before = np.array(self.trained.counts if self.trained else np.full(len(self.counts), np.nan))
        table = pd.DataFrame(
            {
                "values": [*self._bin_names(), "missing", "unseen"],
                "training": np.append(before / before.sum(), 0),
                "new": np.append(self.counts, self.unseen_rows) / self.rows,
            }
        )
        return table[(table["training"] > 0) | (table["new"] > 0)].reset_index(drop=True)

    def findings(self) -> list[Finding]:
        name, texts = self.column.name, []
        if self.unseen_rows:
            rows, values = counted(self.unseen_rows, "row"), listed([value for value, _ in self.unseen])
            texts.append(f"{name!r} has categories that training never saw, in {rows}: {values}.")
        if self.missing_differs:
            texts.append(
                f"{name!r} is missing in {self.missing:.1%} of the rows, "
                f"against {self.trained_missing:.1%} in training."
            )
        found = [Finding(text, name, "warning") for text in texts]
        if self.is_shifted:
            shares = self.shares().head(np.count_nonzero(self.counts[:-1] + self._before))
            values, before, now = shares.iloc[(shares["new"] - shares["training"]).argmax()]
            values = listed([values]) if self.column.kind == "category" else values
            text = (
                f"{name!r} has shifted: {now:.0%} of the rows are {values}, against {before:.0%} in training."
            )
            is_expected = self.column.kind == "date"  # time goes on
            found.append(Finding(text, name, "note" if is_expected else "warning"))
        return found

    @property
    def _before(self) -> np.ndarray:
        return np.array(self.trained.counts[:-1] if self.trained else [0])

    @cached_property
    def _stability(self) -> tuple[float, float]:
        before, now = self._before, self.counts[:-1]
        if not (before.any() and now.any()):
            return np.nan, np.nan
        expected = (before + 0.5) / (before + 0.5).sum()
        found = (now + expected * len(now) / 2) / (now.sum() + len(now) / 2)  # so that no bin is empty
        chance = (len(now) - 1) * (1 / before.sum() + 1 / now.sum())
        return float((found - expected) @ np.log(found / expected)), float(chance)

    def _bin_names(self) -> list[str]:
        column, edges = self.column, self.trained.edges if self.trained else ()
        if not edges:
            return ["any value"]
        if column.kind == "category":
            rest = column.categories[len(edges) :]
            return [*column.categories[: len(edges)], f"{len(rest):,} others" if rest[1:] else rest[0]]
        marks = list(map(column.format, edges))
        below, above = ("until", "after") if column.kind == "date" else ("up to", "above")
        return [f"{below} {marks[0]}", *map("{} to {}".format, marks, marks[1:]), f"{above} {marks[-1]}"]


@dataclass(frozen=True, eq=False)
class Drift:
    columns: tuple[ColumnDrift, ...]  # those that the model reads: the flagged first, then by shift

    def findings(self) -> list[Finding]:
        return [finding for column in self.columns for finding in column.findings()]

    def to_frame(self) -> pd.DataFrame:
        fields = ["shift", "is_shifted", "trained_missing", "missing", "missing_differs", "unseen_rows"]
        rows = [[getattr(each, name) for name in fields] for each in self.columns]
        return pd.DataFrame(
            rows, pd.Index([each.column.name for each in self.columns], name="column"), fields
        )


class DriftCounter:
    """Takes the new rows a chunk at a time. Where chunks fall changes nothing."""

    def __init__(self, model: Model) -> None:
        trained = model.profile.columns if model.profile else {}
        self._columns = model.schema.inputs
        self._trained = {index: trained.get(each.name) for index, each in self._columns.items()}
        self._bins = {index: each or ColumnProfile((), (0, 0)) for index, each in self._trained.items()}
        self._counts = {index: np.zeros(len(each.counts), np.int64) for index, each in self._bins.items()}
        self._unseen_rows: Counter[int] = Counter()
        self._unseen: dict[int, dict[str, int]] = {index: {} for index in self._columns}

    def add(self, encoded: Any, given: dict[int, pd.Series]) -> None:
        """The rows as the schema encodes them, and by column index as they were given."""
        for index, column in self._columns.items():
            values = encoded[index] if isinstance(encoded, list) else encoded[:, index]
            if column.kind == "category" and (is_new := values == UNSEEN).any():
                values, named = values[~is_new], self._unseen[index]
                self._unseen_rows[index] += int(is_new.sum())
                codes, labels = category_codes(given[index][is_new], category_name)
                codes, met = pd.factorize(codes)
                for code, count in zip(met.tolist(), np.bincount(codes).tolist(), strict=True):
                    if labels[code] in named or len(named) < _MOST_NAMED:
                        named[labels[code]] = named.get(labels[code], 0) + count
            self._counts[index] += self._bins[index].count(values)

    def result(self) -> Drift:
        columns = [
            ColumnDrift(
                column,
                self._trained[index],
                self._counts[index].copy(),
                self._unseen_rows[index],
                tuple(Counter(self._unseen[index]).most_common()),
            )
            for index, column in self._columns.items()
        ]
        return Drift(
            tuple(sorted(columns, key=lambda each: (not each.findings(), -np.nan_to_num(each.shift))))
        )


def compare_rows(model: Model, rows: Any) -> Drift:
    """How a table differs from the rows that the model learned from."""
    table, counter = as_table(rows), DriftCounter(model)
    if is_sparse(table) or not table.shape[0]:
        raise DataError("To be compared, a table needs rows, and cannot be a sparse matrix.")
    counter.add(model.schema.encode(table), model.schema.used(table))
    return counter.result()

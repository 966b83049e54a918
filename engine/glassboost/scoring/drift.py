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
    """How one column of new rows differs from the same column in training.

    Attributes
    ----------
    column : Column
        The model's description of the column.
    trained : ColumnProfile or None
        The training rows' counts by bin, if the model kept them.
    counts : ndarray
        The new rows' counts in the same bins. Missing values come last.
    unseen_rows : int
        How many rows have a category that training never saw. They are in no bin.
    unseen : tuple of (str, int)
        Those categories and their row counts, the most frequent first.
    """

    column: Column
    trained: ColumnProfile | None
    counts: np.ndarray
    unseen_rows: int
    unseen: tuple[tuple[str, int], ...]

    def __repr__(self) -> str:
        return f"ColumnDrift({self.column.name!r}, shift={self.shift:.3g}, unseen_rows={self.unseen_rows})"

    @property
    def rows(self) -> int:
        """The number of new rows."""
        return int(self.counts.sum()) + self.unseen_rows

    @property
    def missing(self) -> float:
        """The share of the new rows in which the value is missing."""
        return float(self.counts[-1] / self.rows)

    @property
    def trained_missing(self) -> float:
        """The share of the training rows in which the value was missing, or NaN if unknown."""
        return self.trained.counts[-1] / sum(self.trained.counts) if self.trained else np.nan

    @cached_property
    def shift(self) -> float:
        """The population stability index (PSI) of the known values, less its mean by chance alone."""
        index, chance = self._stability
        return max(index - chance, 0.0) if index == index else np.nan

    @property
    def is_shifted(self) -> bool:
        """Whether the PSI is large, and larger than chance would make it.

        By chance it is about chi-squared, so a few rows must differ by more than many.
        """
        spread = self._stability[1] * np.sqrt(2 / max(len(self.counts) - 2, 1))
        return bool(self.shift > max(SHIFTED, _ERRORS * spread))

    @property
    def missing_differs(self) -> bool:
        """Whether the share of missing values has changed by much, and by more than chance."""
        if not self.trained:
            return False
        before = sum(self.trained.counts)
        pooled = (self.counts[-1] + self.trained.counts[-1]) / (self.rows + before)
        error = np.sqrt(pooled * (1 - pooled) * (1 / self.rows + 1 / before))
        return bool(abs(self.missing - self.trained_missing) > max(MISSING_GAP, _ERRORS * error))

    def shares(self) -> pd.DataFrame:
        """Return a row for each bin: its `values` in words, and its `training` and `new` shares."""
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
        """Return a sentence for each way in which the column differs from training."""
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
        """The PSI, and its expected value if both sets of rows came from one distribution."""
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
        ends = list(map(column.floor, edges))
        inner = map(column.format_range, (end + column.step for end in ends), ends[1:])
        below, above = ("until", "after") if column.kind == "date" else ("up to", "above")
        return [f"{below} {column.format(ends[0])}", *inner, f"{above} {column.format(ends[-1])}"]


@dataclass(frozen=True, eq=False)
class Drift:
    """How new rows differ from the rows that a model was trained on.

    Attributes
    ----------
    columns : tuple of ColumnDrift
        One for each column that the model reads. Those with findings come first, and then the order is by
        PSI.
    """

    columns: tuple[ColumnDrift, ...]

    def __repr__(self) -> str:
        return f"Drift(columns={len(self.columns)}, findings={len(self.findings())})"

    def findings(self) -> list[Finding]:
        """Return the findings of all the columns. The list is empty if nothing differs much."""
        return [finding for column in self.columns for finding in column.findings()]

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each column: its PSI (`shift`), missing shares and unseen rows."""
        fields = ["shift", "is_shifted", "trained_missing", "missing", "missing_differs", "unseen_rows"]
        rows = [[getattr(each, name) for name in fields] for each in self.columns]
        return pd.DataFrame(
            rows, pd.Index([each.column.name for each in self.columns], name="column"), fields
        )


class DriftCounter:
    """Counts new rows into the training bins, a chunk at a time. The size of the chunks changes nothing."""

    def __init__(self, model: Model) -> None:
        trained = model.profile.columns if model.profile else {}
        self._columns = model.schema.inputs
        self._trained = {index: trained.get(each.name) for index, each in self._columns.items()}
        self._bins = {index: each or ColumnProfile((), (0, 0)) for index, each in self._trained.items()}
        self._counts = {index: np.zeros(len(each.counts), np.int64) for index, each in self._bins.items()}
        self._unseen_rows: Counter[int] = Counter()
        self._unseen: dict[int, dict[str, int]] = {index: {} for index in self._columns}

    def add(self, encoded: Any, given: dict[int, pd.Series]) -> None:
        """Count a chunk, given as the schema encodes it and as it was read, by column index."""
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
    """Compare a table with the rows that a model was trained on, to detect drift.

    Parameters
    ----------
    model : Model
        A trained model.
    rows : DataFrame or array
        The new rows. They need no target.

    Returns
    -------
    Drift
        For each column: its population stability index, its share of missing values and its unseen
        categories.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> drift = gb.compare_rows(model, frame.assign(area_m2=frame["area_m2"] * 3))
    >>> drift.columns[0].column.name, drift.columns[0].is_shifted
    ('area_m2', True)
    """
    table, counter = as_table(rows), DriftCounter(model)
    if is_sparse(table) or not table.shape[0]:
        raise DataError("To be compared, a table needs rows, and cannot be a sparse matrix.")
    counter.add(model.schema.encode(table), model.schema.used(table))
    return counter.result()

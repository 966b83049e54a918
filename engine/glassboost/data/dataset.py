"""The rows that a run learns from and is judged on, and the job of each column."""

import copy
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.provenance import Checksum, Provenance
from glassboost.data.shaping import NO_SHAPING, Shaping
from glassboost.data.time_span import time_span

SUBSETS = ("train", "validation", "test")
SMALLER = "Use fewer rows, or ignore some columns."


@dataclass(frozen=True)
class Roles:
    """The columns that have a job other than being a feature. Every other column is a feature.

    Parameters
    ----------
    target : str
        The column to predict.
    weight : str, optional
        How much each row counts.
    group : str, optional
        Rows with the same value stay on one side of a split. For ranking, it is the query.
    time : str, optional
        A split holds out the latest rows. The column is a feature too, unless it is ignored.
    exposure : str, optional
        For counts: how long, or how much, each row was at risk.
    event : str, optional
        For survival: 1 where the event happened, and 0 where the time is censored.
    ignored : tuple of str, default ()
        Columns that no tree learns from.
    positive_class : optional
        Of two classes, the one to detect. By default, the last in sorted order.
    same_entities : bool, default False
        Whether the model will score the same entities, such as customers, that it trains on. If not, a split
        keeps each entity's rows together.
    keep : tuple of str, default ()
        Where the target is a formula, the columns that it reads are ignored. These stay features, because
        they are known before the outcome.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> data = gb.prepare(frame, gb.Roles("species", ignored=("island",)))
    >>> "island" in data.train.features
    False
    """

    target: str
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    exposure: str | None = None
    event: str | None = None
    ignored: tuple[str, ...] = ()
    positive_class: Any = None
    same_entities: bool = False
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subset:
    """Some rows of a table, such as the training rows: their features, and an array for each role.

    Attributes
    ----------
    features : DataFrame, 2-D array or sparse matrix
        The feature columns, as the user gave them, and those of any formulas.
    target : ndarray of shape (rows,)
        The classes or numbers to predict.
    rows : ndarray of shape (rows,)
        The rows' positions in the table that they came from.
    weight, group, time, exposure, event : ndarray of shape (rows,), or None
        The values of the columns with those roles, as numbers.
    identifiers : DataFrame or None
        The columns, ignored ones too, that may name an entity such as a customer.
    is_categorical : bool
        Whether the target was a pandas Categorical, so that its numbers are classes.
    sources : DataFrame or None
        The columns that the features' formulas read, and that are not features themselves.
    init_score : ndarray of shape (rows, outputs), or None
        Raw scores from elsewhere, to which the trees add.
    time_column : DataFrame or None
        The column with the time role, as the user gave it.
    """

    features: Any
    target: np.ndarray
    rows: np.ndarray
    weight: np.ndarray | None = None
    group: np.ndarray | None = None
    time: np.ndarray | None = None
    exposure: np.ndarray | None = None
    event: np.ndarray | None = None
    identifiers: pd.DataFrame | None = None
    is_categorical: bool = False
    sources: pd.DataFrame | None = None
    init_score: np.ndarray | None = None
    time_column: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def with_sources(self) -> Any:
        """`features` and `sources` as one table, from which formulas can be computed again."""
        if self.sources is None or not isinstance(self.features, pd.DataFrame):
            return self.features  # rows that are encoded already hold the formulas' values
        return pd.concat([self.features, self.sources], axis=1)

    @property
    def time_span(self) -> str:
        """The rows' first and last time, as in "2024-01-01 to 2024-06-30", or "" without a time role."""
        if self.time is None or self.time_column is None:
            return ""
        return time_span(self.time_column.iloc[:, 0], self.time)

    @property
    def checksum(self) -> Checksum:
        """A checksum of which rows these are, by which a model recognises them later."""
        return Checksum(len(self), zlib.crc32(np.ascontiguousarray(self.rows, "<i8").data))

    def require_copy(self, rows: int) -> None:
        """Raise `OutOfMemoryError` if a copy of this many rows would not fit in memory."""
        is_dense = isinstance(self.features, pd.DataFrame | np.ndarray)
        if is_dense and 8 * rows * (self.features.shape[1] + 2) >= memory.WORTH_ASKING:
            memory.require(rows * (_row_bytes(self.features) + 16), "Splitting the rows", SMALLER)

    def take(self, positions: np.ndarray) -> "Subset":
        """Return the rows at these positions, which count within this subset."""

        def pick(values: Any) -> Any:
            if isinstance(values, pd.DataFrame):
                return values.iloc[positions]
            return values if values is None or isinstance(values, bool) else values[positions]

        self.require_copy(len(positions))
        return Subset(**{each.name: pick(getattr(self, each.name)) for each in fields(self)})


def _joined(parts: list[Any]) -> Any:
    """Return one field of several subsets end to end, or None if one of them lacks it."""
    if isinstance(parts[0], bool):
        return parts[0]
    if any(each is None for each in parts):
        return None
    if not isinstance(parts[0], pd.DataFrame):
        return np.concatenate(parts)
    frame = pd.concat(parts)
    frame.attrs = parts[0].attrs  # how the training table spelled its values
    return frame


def _row_bytes(features: pd.DataFrame | np.ndarray) -> int:
    """Return a lower bound on the bytes in a row. Text and categories count as one byte."""
    if isinstance(features, np.ndarray):
        return features.itemsize * features.shape[1]
    return sum(getattr(kind, "itemsize", 1) for kind in features.dtypes)


@dataclass(frozen=True)
class Dataset:
    """Rows split into training, validation and test subsets. `prepare` and `Plan.dataset` make one.

    Attributes
    ----------
    roles : Roles
        The job of each column.
    train : Subset
        The rows that the trees learn from.
    validation : Subset or None
        The rows that early stopping watches.
    test : Subset or None
        Rows that training never sees, for a final score.
    provenance : Provenance
        Which tables the rows came from, and how they were split. A model keeps it.
    shaping : Shaping
        The formulas and the row filters. A model keeps them too.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> data = gb.prepare(frame, gb.Roles("species"), gb.Split(validation=0.2, test=0.1))
    >>> list(data.subsets)
    ['train', 'validation', 'test']
    >>> "loss" in gb.train(data, n_estimators=5).score(data.test)
    True
    """

    roles: Roles
    train: Subset
    validation: Subset | None = None
    test: Subset | None = None
    provenance: Provenance = field(default_factory=Provenance)
    shaping: Shaping = NO_SHAPING

    def __post_init__(self) -> None:
        # A fold or a refit is made with `replace`, and must not pass for the split that it came from.
        if self.provenance.tables:
            checksums = {name: subset.checksum for name, subset in self.subsets.items()}
            vars(self)["provenance"] = replace(self.provenance, subsets=checksums)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(subset):,} {name}" for name, subset in self.subsets.items())
        return f"<Dataset for {self.roles.target!r}: {sizes} rows>"

    def with_same_rows(self, train: Subset) -> "Dataset":
        """Return the dataset with its provenance, but its training rows encoded or without idle ones."""
        other = copy.copy(self)
        vars(other)["train"] = train
        return other

    def pooled(self, names: Collection[str]) -> Subset:
        """Return some subsets as one, in their table's order. Any second table's rows come after those."""
        subsets, tables = list[Subset](), self.provenance.tables
        for name, subset in sorted(
            self.subsets.items(), key=lambda each: each[0] not in self.provenance.drawn
        ):
            if name in names and name != "train" and name in tables:  # it numbers its own rows and groups
                subset = replace(subset, rows=subset.rows + 1 + max(each.rows.max() for each in subsets))
                if subset.group is not None:
                    last = max(each.group.max() for each in subsets if each.group is not None)
                    subset = replace(subset, group=subset.group + 1 + last)
            subsets += [subset] * (name in names)
        self.train.require_copy(2 * sum(map(len, subsets)))
        joined = Subset(**{each: _joined([vars(one)[each] for one in subsets]) for each in vars(self.train)})
        return joined.take(np.argsort(joined.rows))

    @property
    def subsets(self) -> dict[str, Subset]:
        """The subsets that exist, keyed by "train", "validation" and "test"."""
        return {name: subset for name in SUBSETS if (subset := getattr(self, name)) is not None}

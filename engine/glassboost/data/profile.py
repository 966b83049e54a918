"""A small summary of the training rows' columns, which a model keeps so that new rows can be compared."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse

BINS = 10
COMMON = 20  # categories that are counted one by one
_MOST_ROWS, _FEWEST_ROWS, _CELLS = 20_000, 2_000, 500_000
_MOST_TWINS = 32


@dataclass(frozen=True)
class ColumnProfile:
    """A histogram of one training column.

    Numbers and dates are counted between their deciles, and the most frequent categories one by one.
    """

    edges: tuple[float, ...]  # a value on an edge belongs to the bin below
    counts: tuple[int, ...]  # for each bin, and last for missing values
    twins: tuple[tuple[float, float], ...] = ()  # ranges in which float32 merged different values

    def count(self, values: np.ndarray) -> np.ndarray:
        """Return the counts of other encoded values in the same bins."""
        return _count(np.sort(values), self.edges)


class Profile:
    """Histograms of the training columns, from an unweighted sample of the rows.

    It is made from the histograms or from the samples. A sample is counted only when somebody asks, since
    that would add a tenth to a small fit.
    """

    def __init__(self, columns: dict[str, ColumnProfile] | list[tuple[Column, np.ndarray]]) -> None:
        self._columns = columns

    @property
    def columns(self) -> dict[str, ColumnProfile]:
        """The histograms, by column name."""
        if isinstance(found := self._columns, list):
            found = self._columns = {column.name: _learn(column, np.sort(values)) for column, values in found}
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return Profile, (self.columns,)  # a pickled estimator must not carry rows

    @classmethod
    def learn(cls, schema: Schema, encoded: Any) -> "Profile | None":
        """Return the profile of the encoded rows.

        Sparse matrices and unnamed float32 arrays get None: they have no names to compare by, and no values
        that float32 would merge.
        """
        if is_sparse(encoded) or (not schema.named and getattr(encoded, "dtype", None) == np.float32):
            return None
        used = list(schema.inputs)
        is_list = isinstance(encoded, list)
        rows = len(encoded[used[0]] if is_list else encoded) if used else 0
        size = min(max(_CELLS // max(len(used), 1), _FEWEST_ROWS), _MOST_ROWS, rows)
        starts = np.arange(size + 1) * rows // max(size, 1)  # one row from each stretch
        drawn = starts[:-1] + (np.random.default_rng(0).random(size) * np.diff(starts)).astype(np.intp)
        columns = encoded if is_list else encoded[drawn].T
        return cls([(schema.columns[i], columns[i].take(drawn) if is_list else columns[i]) for i in used])

    def to_dict(self) -> dict[str, Any]:
        return {name: vars(column) for name, column in self.columns.items()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Profile":
        """Return the profile that `to_dict` gave. Raise a ValueError, or the like, for anything else."""
        columns = {}
        for name, fields in saved.items():
            edges, counts = tuple(map(float, fields["edges"])), tuple(map(int, fields["counts"]))
            if len(counts) != len(edges) + 2 or min(counts) < 0 or not (np.diff(edges) > 0).all():
                raise ValueError(f"the profile of {name!r} is wrong.")
            twins = tuple((float(low), float(high)) for low, high in fields["twins"])
            columns[name] = ColumnProfile(edges, counts, twins)
        return cls(columns)


def _learn(column: Column, ordered: np.ndarray) -> ColumnProfile:
    """Return the histogram of a column's sorted values."""
    finite = ordered[np.isfinite(ordered)]
    if column.kind == "category":
        edges = np.arange(min(len(column.categories) - 1, COMMON)) + 0.5
    elif len(finite):
        # Each edge lies halfway to the next value, so that rounding moves no row across it.
        deciles = np.unique(finite[np.arange(1, BINS) * len(finite) // BINS])
        above = finite.searchsorted(deciles, "right")
        above = np.unique(np.where(above < len(finite), above, finite.searchsorted(finite[-1])))
        above = above[above > 0]
        edges = np.unique(finite[above - 1].astype(float) / 2 + finite[above].astype(float) / 2)
    else:
        edges = np.zeros(0)
    twins = _twins(finite) if column.kind == "number" else ()
    return ColumnProfile(tuple(edges.tolist()), tuple(_count(ordered, edges).tolist()), twins)


def _count(ordered: np.ndarray, edges: Any) -> np.ndarray:
    """Return how many of the sorted values lie in each bin, and last how many are missing."""
    ends = ordered.searchsorted(np.append(edges, np.inf), "right")  # NaN sorts last
    return np.diff(np.concatenate([[0], ends, [len(ordered)]]))


def _twins(ordered: np.ndarray) -> tuple[tuple[float, float], ...]:
    """Return the ranges in which different sorted values become equal as float32."""
    with np.errstate(over="ignore"):
        rounded = ordered.astype(np.float32)
    merged = np.unique(rounded[1:][(rounded[1:] == rounded[:-1]) & (ordered[1:] != ordered[:-1])]).tolist()
    return ((merged[0], merged[-1]),) if len(merged) > _MOST_TWINS else tuple((each, each) for each in merged)

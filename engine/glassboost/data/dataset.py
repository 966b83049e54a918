"""The rows that a run learns from and is judged on, and the job of each column."""

import zlib
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.provenance import Checksum, Provenance

SUBSETS = ("train", "validation", "test")
SMALLER = "Use fewer rows, or ignore some columns."


@dataclass(frozen=True)
class Roles:
    """Columns with a job other than being a feature, by name."""

    target: str
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    exposure: str | None = None
    event: str | None = None
    ignored: tuple[str, ...] = ()
    positive_class: Any = None
    same_entities: bool = False


@dataclass(frozen=True)
class Subset:
    """Some rows: their features as the user gave them, and one array for each role."""

    features: Any  # a DataFrame, a 2-D array or a scipy sparse matrix
    target: np.ndarray
    rows: np.ndarray  # positions in the table that the rows came from
    weight: np.ndarray | None = None
    group: np.ndarray | None = None
    time: np.ndarray | None = None
    exposure: np.ndarray | None = None
    event: np.ndarray | None = None
    identifiers: pd.DataFrame | None = None  # columns, ignored ones too, that may name an entity
    is_categorical: bool = False  # the target was a pandas Categorical, so its numbers are classes

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def checksum(self) -> Checksum:
        """A checksum of which rows these are, by which a model recognises them later."""
        return Checksum(len(self), zlib.crc32(np.ascontiguousarray(self.rows, "<i8").data))

    def require_copy(self, rows: int) -> None:
        """Refuse where memory could not hold so many of the rows again."""
        is_dense = isinstance(self.features, pd.DataFrame | np.ndarray)
        if is_dense and 8 * rows * (self.features.shape[1] + 2) >= memory.WORTH_ASKING:
            memory.require(rows * (_row_bytes(self.features) + 16), "Splitting the rows", SMALLER)

    def take(self, positions: np.ndarray) -> "Subset":
        def pick(values: Any) -> Any:
            if isinstance(values, pd.DataFrame):
                return values.iloc[positions]
            return values if values is None or isinstance(values, bool) else values[positions]

        self.require_copy(len(positions))
        return Subset(**{each.name: pick(getattr(self, each.name)) for each in fields(self)})


def _row_bytes(features: pd.DataFrame | np.ndarray) -> int:
    """The least: text and categories count as one byte."""
    if isinstance(features, np.ndarray):
        return features.itemsize * features.shape[1]
    return sum(getattr(kind, "itemsize", 1) for kind in features.dtypes)


@dataclass(frozen=True)
class Dataset:
    roles: Roles
    train: Subset
    validation: Subset | None = None
    test: Subset | None = None
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        # A fold or a refit is made with `replace`, and must not pass for the split that it came from.
        if self.provenance.tables:
            checksums = {name: subset.checksum for name, subset in self.subsets.items()}
            vars(self)["provenance"] = replace(self.provenance, subsets=checksums)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(subset):,} {name}" for name, subset in self.subsets.items())
        return f"<Dataset for {self.roles.target!r}: {sizes} rows>"

    @property
    def subsets(self) -> dict[str, Subset]:
        """The subsets that exist, keyed by "train", "validation" and "test"."""
        return {name: subset for name in SUBSETS if (subset := getattr(self, name)) is not None}

    parts = subsets

    @property
    def recipe(self) -> dict[str, Any]:
        """The provenance as a dict, as in `Model.recipe`."""
        return self.provenance.to_dict()

"""The base class of all features, and the registry of their kinds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.data.display import format_number
from glassboost.data.ragged import ranges
from glassboost.errors import ExportError

KINDS: dict[str, type["Feature"]] = {}  # by their names in a model file


@dataclass(frozen=True, eq=False)
class Feature:
    """What a split reads: a named function of one or more of the user's columns.

    A kind of feature is a subclass that sets `kind` and `reads` and defines `read`. Defining the class
    registers it, so that a model file can name it. The exports refuse a kind unless it defines `to_sql` or
    `xgboost_kind`. Wherever a method takes `sources`, they are the schema's entries for `columns`.
    """

    columns: tuple[int, ...]  # the positions in the schema of the columns that it reads

    kind: ClassVar[str]  # the name of its kind in a model file, such as "value" or "month"
    reads: ClassVar[tuple[tuple[str, ...], ...]]  # for each of `columns`, the kinds of column that it may be
    fewest_columns: ClassVar[int | None] = None  # if it can do with only the first few of `reads`
    is_generated: ClassVar[bool] = False
    levels = 0  # how many categories it tells apart if it is split into sets of them, and otherwise 0

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @property
    def column(self) -> int:
        """The first of `columns`, with which the feature is listed and, unless generated, subsampled."""
        return self.columns[0]

    @property
    def credited(self) -> tuple[int, ...]:
        """Those of `columns` that share the feature's SHAP value. They include the first."""
        return self.columns

    def sources(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Return the columns that the feature reads, from all the columns of a schema."""
        return tuple(columns[index] for index in self.columns)

    def read(self, *values: np.ndarray) -> np.ndarray:
        """Return the feature's value in each row, from an array of encoded values for each of `columns`.

        All the arrays are float32 or float64, with NaN for a missing value. A row's result must depend on
        that row alone.
        """
        raise NotImplementedError

    def read_one(self, *values: float) -> float:
        """Return what `read` does for a single row."""
        return float(self.read(*(np.array([value]) for value in values))[0])

    def values(self, encoded: Sequence[Any]) -> np.ndarray:
        """Return what `read` does, from the encoded values of all the columns of a schema."""
        return self.read(*[encoded[index] for index in self.columns])

    @classmethod
    def read_together(cls, features: Sequence[Self], encoded: Sequence[Any]) -> dict["Feature", np.ndarray]:
        """Return the `values` of several features of this kind. A kind may share work between them."""
        return {feature: feature.values(encoded) for feature in features}

    def extended(self, sources: Sequence[Column]) -> Self:
        """Return a feature that has the same values after its columns have gained categories."""
        return self

    # In a rule

    def name(self, sources: Sequence[Column]) -> str:
        """Return the feature's name in rules and messages, as in "rooms" or "listed: month"."""
        return f"{self.kind}({', '.join(source.name for source in sources)})"

    def subject(self, sources: Sequence[Column]) -> str:
        """Return the first half of a rule, which for most kinds is the feature's name."""
        return self.name(sources)

    def test(self, threshold: float, sources: Sequence[Column]) -> str:
        """Return the second half of a rule that compares with a threshold, as in "≤ 2.5"."""
        return f"≤ {self.format(threshold, sources)}"

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        """Return a threshold as a rule shows it."""
        return format_number(threshold)

    def missing_goes_left(self, threshold: float, missing_left: bool) -> bool:
        """Return whether a split sends left the rows in which the user's value is missing."""
        return missing_left

    # In a model file

    def to_saved(self) -> list[Any]:
        """Return the feature's entry in the file's header: its column or columns, kind and parameter."""
        return [self.column if len(self.columns) == 1 else list(self.columns), self.kind, self.parameter]

    @property
    def parameter(self) -> Any:
        """What the kind needs besides its columns, as a value that JSON can hold. 0 stands for nothing."""
        return 0

    @property
    def learned(self) -> np.ndarray:
        """The numbers that the feature learned in training, which the file keeps as an array."""
        return np.zeros(0)

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        """Return the feature that was saved, or raise a ValueError if the file's values cannot be right.

        `learned` begins with this feature's numbers, and goes on with those of later features.
        """
        if parameter != 0:
            raise ValueError(f"a feature of the kind {cls.kind!r} takes no parameter.")
        return cls(columns)

    # In an export

    @property
    def export_key(self) -> Hashable:
        """A value that is equal for features that an export can compute once between them."""
        return repr(self.to_saved()), self.learned.tobytes()

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        """Return what `read` does as an SQL expression, from the names of the columns' encoded values."""
        raise self._refusal("SQL", sources)

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        """Return the word by which `xgboost_input.py` knows how to compute the feature."""
        raise self._refusal("XGBoost", sources)

    def _refusal(self, export: str, sources: Sequence[Column]) -> ExportError:
        return ExportError(f"The {export} export cannot compute the feature {self.name(sources)!r}.")


def columns_of_splits(features: Sequence[Feature], indices: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pair each split with every column that it reads. `indices` has the splits' feature indices.

    The three results give, for each pair, the split's position in `indices`, the column, and the column's
    share of the split: 1 for a feature of one column, ½ for a feature of two, and so on.
    """
    counts = np.array([len(feature.columns) for feature in features], np.intp)
    columns = np.array([column for feature in features for column in feature.columns], np.intp)
    starts, counts = (np.cumsum(counts) - counts)[indices], counts[indices]
    splits = np.repeat(np.arange(len(indices)), counts)
    return splits, columns[ranges(starts, counts)], 1 / counts[splits]

"""The kinds of feature that only other libraries' models need."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.features.base import Feature
from glassboost.features.kinds import CategoryFeature, Value, table_places
from glassboost.kernels.records import MOST_IN_SET


@dataclass(frozen=True, eq=False)
class MaskedValue(Feature):
    """A number that counts as missing from `low` to `high`, as 0 does under LightGBM's `zero_as_missing`."""

    low: float
    high: float
    kind, reads = "masked", (("number",),)

    def read(self, *values: np.ndarray) -> np.ndarray:
        (numbers,) = values
        return np.where(
            (numbers >= np.float64(self.low)) & (numbers <= np.float64(self.high)), np.nan, numbers
        )

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name} ({(self.low + self.high) / 2:.6g} is missing)"

    def test(self, threshold: float, sources: Sequence[Column]) -> str:
        return Value(self.columns).test(threshold, sources)

    @property
    def parameter(self) -> list[float]:
        return [self.low, self.high]

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        low, high = map(float, parameter)
        if not -np.inf < low <= high < np.inf:
            raise ValueError("a range of missing values is wrong.")
        return cls(columns, low, high)

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        return f"CASE WHEN {values[0]} NOT BETWEEN {self.low:.17e} AND {self.high:.17e} THEN {values[0]} END"

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind


@dataclass(frozen=True, eq=False)
class CategoryGroups(CategoryFeature):
    """The number of a category's group, for splits that send a set of groups left.

    A group is the categories that none of the feature's splits tells apart. So a column may have any number
    of categories, and as many of these features as its splits need.
    """

    groups: np.ndarray  # float32: for each category, then NaN for missing values, then for unseen categories
    levels: int = field()  # the number of groups
    kind = "groups"

    def read(self, *values: np.ndarray) -> np.ndarray:
        return self.groups.take(table_places(*values))

    @classmethod
    def read_together(cls, features: Sequence[Self], encoded: Sequence[Any]) -> dict[Feature, np.ndarray]:
        places = {column: table_places(encoded[column]) for column in {each.column for each in features}}
        return {each: each.groups.take(places[each.column]) for each in features}

    def goes_left(self, source: Column, threshold: float, members: Any, missing_left: bool) -> np.ndarray:
        return np.unpackbits(members, bitorder="little")[self.sql_lookup(source, np.zeros(0))[:-2]] > 0

    @property
    def learned(self) -> np.ndarray:
        return self.groups

    @property
    def parameter(self) -> int:
        return self.levels

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        size = len(sources[0].categories) + 2
        groups = learned[:size]
        is_sized = type(parameter) is int and 0 < parameter <= MOST_IN_SET and groups.shape == (size,)
        if not (is_sized and np.isin(groups[~np.isnan(groups)], range(parameter)).all()):
            raise ValueError("a grouping of categories is wrong.")
        return cls(columns, groups.astype(np.float32), parameter)

    def sql_lookup(self, source: Column, thresholds: np.ndarray) -> np.ndarray:
        """Return each category's group plus 1, and 0 for whatever counts as missing."""
        return np.nan_to_num(self.groups + 1).astype(np.intp)

    def xgboost_lookup(self, source: Column) -> list[float]:
        return self.groups.tolist()

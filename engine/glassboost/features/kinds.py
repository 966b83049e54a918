"""The kinds of feature: a column's value, a set of categories, a target statistic and a calendar part."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.features import generated, text  # noqa: F401 (registers their kinds for `load_features`)
from glassboost.features.base import KINDS, Feature
from glassboost.kernels.records import MOST_IN_SET

_DAY = 86_400  # seconds
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Value(Feature):
    """A number as it is, or a date as its seconds since 1970."""

    kind, reads = "value", (("number", "date"),)

    def read(self, *values: np.ndarray) -> np.ndarray:
        return values[0]

    def name(self, sources: Sequence[Column]) -> str:
        return sources[0].name

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        threshold = sources[0].floor(threshold)
        # Large numbers are shown whole, and rounding up would name a value that goes right.
        return sources[0].format(math.floor(threshold) if 1e5 <= abs(threshold) < math.inf else threshold)

    def test(self, threshold: float, sources: Sequence[Column]) -> str:
        """Return "≤ 2.5", or "< 3" where the threshold is the last number that float32 keeps below 3."""
        if abs(threshold) < 1e38 and not sources[0].step:
            below, above = np.float32(threshold), np.float32(math.nextafter(threshold, math.inf))
            is_round = above == np.float32(f"{above:.6g}") or (abs(above) < 2**23 and above % 1 == 0)
            if below != above and is_round:
                return f"< {sources[0].format(float(above))}"
        return super().test(threshold, sources)

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        return values[0]

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return sources[0].kind


def table_places(codes: np.ndarray) -> np.ndarray:
    """Return each row's index into a lookup of categories, which ends with missing and then unseen."""
    return np.where(np.isnan(codes), -2, codes).astype(np.intp)


class CategoryFeature(Feature):
    """A feature of one categorical column, whose rules list categories and whose exports look them up.

    The lookups have an entry for each category, then one for missing values, then one for unseen categories.
    """

    reads = (("category",),)

    def name(self, sources: Sequence[Column]) -> str:
        return sources[0].name

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind

    def goes_left(self, source: Column, threshold: float, members: Any, missing_left: bool) -> np.ndarray:
        """Return whether a split sends each category left. `members` is its bitset of bins, if it has one."""
        raise NotImplementedError

    def sql_lookup(self, source: Column, thresholds: np.ndarray) -> np.ndarray:
        """Return the whole numbers that the trees compare in SQL, given their splits' sorted thresholds."""
        raise NotImplementedError

    def xgboost_lookup(self, source: Column) -> list[float]:
        """Return the numbers that XGBoost is given."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class CategorySet(CategoryFeature):
    """A category's code, for splits that send a set of categories left.

    It tells the first `levels` categories apart, which are the most frequent. The rest count as missing.
    """

    levels: int = field()  # with no default
    kind = "set"

    def read(self, *values: np.ndarray) -> np.ndarray:
        (codes,) = values
        return np.where((codes >= 0) & (codes < self.levels), codes, np.float32(np.nan))

    def goes_left(self, source: Column, threshold: float, members: Any, missing_left: bool) -> np.ndarray:
        goes_left = np.full(len(source.categories), missing_left)
        goes_left[: self.levels] = np.unpackbits(members, bitorder="little")[1 : self.levels + 1]
        return goes_left

    @property
    def parameter(self) -> int:
        return self.levels

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        if type(parameter) is not int or not 0 < parameter <= min(MOST_IN_SET, len(sources[0].categories)):
            raise ValueError("a set is wrong.")
        return cls(columns, parameter)

    @property
    def export_key(self) -> Hashable:
        """The same for any number of levels, since the codes of the most levels serve for fewer too."""
        return self.kind, self.columns

    def sql_lookup(self, source: Column, thresholds: np.ndarray) -> np.ndarray:
        """Return each category's code plus 1, and 0 for whatever counts as missing."""
        places = np.arange(1, len(source.categories) + 3)
        return np.where(places <= self.levels, places, 0)

    def xgboost_lookup(self, source: Column) -> list[float]:
        """Return each category's code, or 0 and 1 for false and true."""
        is_true = [name == "True" for name in source.categories]
        return [*map(float, is_true if source.index.is_flag else range(len(is_true))), np.nan, np.nan]


@dataclass(frozen=True, eq=False)
class TargetStatistic(CategoryFeature):
    """A number for each category that sums up its training rows' targets; see `training.statistics`."""

    table: np.ndarray  # for each category, then for missing values, then for unseen categories
    kind = "table"

    def read(self, *values: np.ndarray) -> np.ndarray:
        return self.table[table_places(*values)]

    @classmethod
    def read_together(cls, features: Sequence[Self], encoded: Sequence[Any]) -> dict[Feature, np.ndarray]:
        places = {column: table_places(encoded[column]) for column in {each.column for each in features}}
        return {each: each.table.take(places[each.column]) for each in features}

    def extended(self, sources: Sequence[Column]) -> Self:
        """Return the statistic with each new category taking the number of an unseen one."""
        added = len(sources[0].categories) + 2 - len(self.table)
        return replace(self, table=np.insert(self.table, -2, np.full(added, self.table[-1])))

    def goes_left(self, source: Column, threshold: float, members: Any, missing_left: bool) -> np.ndarray:
        return self.table[:-2] <= threshold

    def missing_goes_left(self, threshold: float, missing_left: bool) -> bool:
        return bool(self.table[-2] <= threshold)

    @property
    def learned(self) -> np.ndarray:
        return self.table

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        size = len(sources[0].categories) + 2
        if parameter != 0 or learned[:size].shape != (size,):
            raise ValueError("a target statistic is wrong.")
        return cls(columns, learned[:size])

    def sql_lookup(self, source: Column, thresholds: np.ndarray) -> np.ndarray:
        """Return how many thresholds lie below each statistic."""
        return thresholds.searchsorted(self.table)

    def xgboost_lookup(self, source: Column) -> list[float]:
        return self.table.tolist()


class CalendarPart(Feature):
    """A part of a date that comes round again, such as its month.

    Its SQL is only arithmetic on floats, since SQLite and DuckDB share no date functions and divide whole
    numbers differently.
    """

    reads = (("date",),)

    def read(self, *values: np.ndarray) -> np.ndarray:
        known = np.abs(values[0]) < 1e15
        seconds = np.floor(np.where(known, values[0], 0)).astype(np.int64)
        return np.where(known, self.of_seconds(seconds).astype(np.float32), np.float32(np.nan))

    def of_seconds(self, seconds: np.ndarray) -> np.ndarray:
        """Return the part of each date, from its whole seconds since 1970."""
        raise NotImplementedError

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name}: {self.kind}"

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind


class Month(CalendarPart):
    """A date's month, from 1 for January."""

    kind = "month"

    def of_seconds(self, seconds: np.ndarray) -> np.ndarray:
        return (seconds // _DAY).view("M8[D]").astype("M8[M]").view(np.int64) % 12 + 1

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return _MONTHS[(math.floor(threshold) - 1) % 12]

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        """Return the month through the day of the century and of the year, both counted from March."""
        days = f"floor({values[0]} / {_DAY})"
        of_century = f"floor({_remainder(f'(4 * {days} + 2877875)', 146_097)} / 4)"
        of_year = f"floor({_remainder(f'(4 * {of_century} + 3)', 1461)} / 4)"
        return _remainder(f"(floor((5 * {of_year} + 2) / 153) + 2)", 12) + " + 1"


class Weekday(CalendarPart):
    """A date's day of the week, from 0 for Monday."""

    kind = "weekday"

    def of_seconds(self, seconds: np.ndarray) -> np.ndarray:
        return (seconds // _DAY + 3) % 7

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return _WEEKDAYS[math.floor(threshold) % 7]

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        return _remainder(f"(floor({values[0]} / {_DAY}) + 3)", 7)


class Hour(CalendarPart):
    """A date's hour, from 0 to 23."""

    kind = "hour"

    def of_seconds(self, seconds: np.ndarray) -> np.ndarray:
        return seconds % _DAY // 3600

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return f"{math.floor(threshold)}:59"

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        return _remainder(f"floor({values[0]} / 3600)", 24)


CALENDAR = (Month, Weekday, Hour)


def _remainder(value: str, divisor: int) -> str:
    """Return SQL for Python's `value % divisor`."""
    return f"({value} - {divisor} * floor({value} / {divisor}))"


def load_features(saved: list[Any], learned: np.ndarray, schema: Sequence[Column]) -> tuple[Feature, ...]:
    """Return the features of a model file, or raise a ValueError if one does not suit the schema's columns.

    `saved` has each feature's `to_saved`, and `learned` has their learned numbers end to end.
    """
    features = []
    for read, name, parameter in saved:
        if name not in KINDS:
            raise ValueError(f"it has a feature of the unknown kind {name!r}.")
        kind, columns = KINDS[name], tuple(read) if type(read) is list else (read,)
        is_known = all(type(index) is int and 0 <= index < len(schema) for index in columns)
        is_enough = (kind.fewest_columns or len(kind.reads)) <= len(columns) <= len(kind.reads)
        if not (is_known and is_enough and len(set(columns)) == len(columns)):
            raise ValueError("a feature reads the wrong columns.")
        sources = [schema[index] for index in columns]
        for source, allowed in zip(sources, kind.reads, strict=False):
            if source.kind not in allowed:
                raise ValueError(f"a feature does not suit the column {source.name!r}.")
        features.append(kind.from_saved(columns, parameter, learned, sources))
        learned = learned[len(features[-1].learned) :]
    return tuple(features)

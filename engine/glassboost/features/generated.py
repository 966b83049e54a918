"""The kinds of feature that training generates from the user's columns: arithmetic, and tables by group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import add, mul, sub, truediv
from typing import Any, ClassVar, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.data.copies import mixed
from glassboost.data.display import format_number
from glassboost.data.formulas.syntax import spell_name
from glassboost.data.parsing.spelling import DURATION
from glassboost.features.base import Feature

OPERATORS = {"-": np.subtract, "+": np.add, "*": np.multiply, "/": np.divide}
_ON_FLOATS = {"-": sub, "+": add, "*": mul, "/": truediv}
_SIGNS = {"-": "−", "+": "+", "*": "×", "/": "÷"}
_NUMBER, _KEY = ("number",), ("category", "number")
LARGEST_TERM = 1e25  # in size, of a value or a weight in a weighted sum, which so cannot overflow
KEY_SPLITTER = 2.0**29 + 1  # see `key_values`


class Generated(Feature):
    """A feature that a search chose. Column subsampling draws it by itself, as if it were a column."""

    is_generated = True

    def formula(self, sources: Sequence[Column]) -> str | None:
        """Return the formula that computes the feature, or None if it needs what training learned."""
        return None


@dataclass(frozen=True, eq=False)
class Arithmetic(Generated):
    """Two or three numbers, combined from left to right. A result that is not finite is missing."""

    operators: str  # one fewer than the columns
    kind, reads, fewest_columns = "arithmetic", (_NUMBER,) * 3, 2

    def read(self, *values: np.ndarray) -> np.ndarray:
        result = values[0]
        with np.errstate(all="ignore"):
            for operator, operand in zip(self.operators, values[1:], strict=True):
                result = OPERATORS[operator](result, operand, dtype=np.float64)
                result[np.isinf(result)] = np.nan
        return result

    def read_one(self, *values: float) -> float:
        result = values[0]
        for sign, operand in zip(self.operators, values[1:], strict=True):
            result = _ON_FLOATS[sign](result, operand) if operand or sign != "/" else math.nan
            result = math.nan if math.isinf(result) else result
        return result

    def name(self, sources: Sequence[Column]) -> str:
        return self._written([source.name for source in sources], _SIGNS)

    def formula(self, sources: Sequence[Column]) -> str:
        return self._written(list(map(_in_formula, sources)), {operator: operator for operator in OPERATORS})

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        is_whole = "/" not in self.operators and all(source.step for source in sources)
        return format_number(np.floor(threshold) if is_whole else threshold)

    def _written(self, names: list[str], signs: dict[str, str]) -> str:
        text = f"{names[0]} {signs[self.operators[0]]} {names[1]}"
        if len(names) == 2:
            return text
        needs_brackets = self.operators[0] in "+-" and self.operators[1] in "*/"
        return f"{f'({text})' if needs_brackets else text} {signs[self.operators[1]]} {names[2]}"

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind

    @property
    def parameter(self) -> str:
        return self.operators

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        if type(parameter) is not str or len(parameter) != len(columns) - 1 or set(parameter) - {*OPERATORS}:
            raise ValueError("a feature's operators are wrong.")
        return cls(columns, parameter)


@dataclass(frozen=True, eq=False)
class WeightedSum(Generated):
    """A weighted sum of two to four numbers, so that a split on it cuts across their axes.

    A value that is missing or too large counts as the column's entry in `fills`.
    """

    weights: tuple[float, ...]
    fills: tuple[float, ...]
    kind, reads, fewest_columns = "weighted sum", (_NUMBER,) * 4, 2

    def read(self, *values: np.ndarray) -> np.ndarray:
        total = np.zeros(len(values[0]))
        with np.errstate(all="ignore"):
            for column, weight, fill in zip(values, self.weights, self.fills, strict=True):
                total += np.where(np.abs(column) < LARGEST_TERM, column, np.float64(fill)) * weight
        return total

    def read_one(self, *values: float) -> float:
        total = 0.0
        for value, weight, fill in zip(values, self.weights, self.fills, strict=True):
            total += (value if abs(value) < LARGEST_TERM else fill) * weight
        return total

    def name(self, sources: Sequence[Column]) -> str:
        pairs = zip(self.weights, sources, strict=True)
        terms = [f"{format_number(weight)} × {source.name}" for weight, source in pairs]
        return terms[0] + "".join(f" − {each[1:]}" if each[0] == "−" else f" + {each}" for each in terms[1:])

    def formula(self, sources: Sequence[Column]) -> str:
        terms = zip(self.weights, map(_in_formula, sources), self.fills, strict=True)
        return " + ".join(f"{weight!r} * coalesce({name}, {fill!r})" for weight, name, fill in terms)

    def to_sql(self, values: Sequence[str], sources: Sequence[Column]) -> str:
        return " + ".join(
            f"CASE WHEN abs({value}) < {LARGEST_TERM:.0e} THEN {value} ELSE {fill:.16e} END * {weight:.16e}"
            for value, weight, fill in zip(values, self.weights, self.fills, strict=True)
        )

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind

    @property
    def parameter(self) -> list[list[float]]:
        return [list(self.weights), list(self.fills)]

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        numbers = np.array(parameter, np.float64)
        if numbers.shape != (2, len(columns)) or not (np.abs(numbers) < LARGEST_TERM).all():
            raise ValueError("a feature's weights are wrong.")
        return cls(columns, *map(tuple, numbers.tolist()))


@dataclass(frozen=True, eq=False)
class GroupTable(Generated):
    """A number for each group of rows, where a group has the same values in some columns.

    Missing is a value like any other. Until training has filled it in, the table is empty.
    """

    output: int = 0  # for a statistic: whose gradients it sums up
    # (groups, columns of a group + 1): each group's values as from `key_values`, and then its number
    table: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    unseen: float = 0.0  # the number of a group that the table lacks

    reads: ClassVar[tuple[tuple[str, ...], ...]] = (_KEY,) * 3
    fewest_columns = 1
    first_key = 0  # the columns before this one do not define the groups

    def read(self, *values: np.ndarray) -> np.ndarray:
        known, numbers = self._sorted
        hashes = key_hashes([key_values(each) for each in values[self.first_key :]])
        places = known[:-1].searchsorted(hashes)
        return np.where(known[places] == hashes, numbers[places], self.unseen)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """The groups' hashes in rising order and their numbers, each with a spare entry at the end."""
        hashes = key_hashes(list(self.table[:, :-1].T))
        order = np.argsort(hashes)
        return np.append(hashes[order], np.uint64(0)), np.append(self.table[order, -1], self.unseen)

    def _groups(self, sources: Sequence[Column]) -> str:
        return " & ".join(source.name for source in sources[self.first_key :])

    def xgboost_kind(self, sources: Sequence[Column]) -> str:
        return self.kind

    @property
    def parameter(self) -> int:
        return self.output

    @property
    def learned(self) -> np.ndarray:
        return np.concatenate([[len(self.table), self.unseen], self.table.ravel()])

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        width, groups = len(columns) - cls.first_key + 1, learned[0] if len(learned) > 1 else -1
        is_whole = 0 <= groups * width <= len(learned) - 2 and groups == int(groups)
        if type(parameter) is not int or parameter < 0 or not is_whole:
            raise ValueError("a feature's table is wrong.")
        return cls(columns, parameter, learned[2 : 2 + int(groups) * width].reshape(-1, width), learned[1])

    def with_table(self, keys: Sequence[np.ndarray], numbers: np.ndarray, unseen: float) -> Self:
        """Return the feature with these groups and their numbers."""
        return replace(self, table=np.column_stack([*keys, numbers]), unseen=float(unseen))


class GroupStatistic(GroupTable):
    """The target statistic of a combination of categories, or of a number that is taken for a category."""

    kind = "group statistic"

    def name(self, sources: Sequence[Column]) -> str:
        return f"{self._groups(sources)}: target statistic{f' {self.output + 1}' * bool(self.output)}"


class GroupCount(GroupTable):
    """How many training rows have the same values."""

    kind = "group count"

    def name(self, sources: Sequence[Column]) -> str:
        return f"{self._groups(sources)}: count"


class GroupDeviation(GroupTable):
    """A number, less its mean among the training rows of the same category."""

    kind, reads, fewest_columns = "group deviation", (_NUMBER, ("category",)), 2
    first_key = 1

    def read(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return values[0] - super().read(*values)

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name} − its mean by {self._groups(sources)}"


def _in_formula(source: Column) -> str:
    """Return how a formula reads a column as the number that the model has for it."""
    return f"seconds({spell_name(source.name)})" if source.unit == DURATION else spell_name(source.name)


def key_values(values: np.ndarray) -> np.ndarray:
    """Return a column as the values that define groups, with infinity for missing.

    They are rounded to float32's 24 bits, so that a value finds its group whichever type it comes in.
    Veltkamp's split does that with arithmetic alone, so SQL can too. A category's code stays as it is.
    """
    with np.errstate(all="ignore"):
        scaled = np.multiply(values, KEY_SPLITTER, dtype=np.float64)
        rounded = scaled - (scaled - values)
    rounded[np.isnan(rounded)] = np.inf
    return rounded


def key_hashes(keys: Sequence[np.ndarray]) -> np.ndarray:
    """Return a 64-bit hash of each row's key values."""
    hashes = np.zeros(len(keys[0]), np.uint64)
    for values in keys:
        hashes = mixed(hashes, values)
    return hashes

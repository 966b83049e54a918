"""How both formats treat a value that is not spelled like any of a column's categories."""

import re
from dataclasses import dataclass
from math import isfinite
from typing import cast

from glassboost.data.categories import is_plain_number
from glassboost.data.column import Column
from glassboost.data.parsing import kind_of

_NUMBER_MARKS = "0123456789+-−.,'’()%kKMBbmn \u00a0\u202f"  # all that a number without a unit is written with


@dataclass(frozen=True)
class OtherSpellings:
    """The last steps of `CategoryIndex`, for formats that can parse only plain numbers.

    A model finds 1,000 or 31 Jan 2024 among its categories by value. An export cannot, so it refuses text
    that might be found so: text that has a digit, is written with `marks` alone, and lacks the `shape`.
    """

    truths: dict[str, int]  # the code of each word for true or false
    is_flag: bool  # any other value is refused
    has_numbers: bool  # if not, a number is refused, since it is likely a label code
    needs_text: bool  # two categories are one number, so a value of a numeric type is refused
    numbers: list[tuple[float, int]]  # the value and the code of each category that is matched as a number
    has_decimal_comma: bool  # 1.500 is then no plain number
    marks: str | None  # None for any characters
    shape: str  # such as 0000-00-00, if all have one; a new text of that shape is sure to be a new value


def other_spellings(column: Column) -> OtherSpellings:
    """Return how the exports match or refuse other spellings of a column's categories."""
    index, categories = column.index, column.categories
    by_value = cast(dict[tuple[str, float], int], index.by_value)
    numbers = [(value, code) for (unit, value), code in by_value.items() if not unit and isfinite(value)]
    # Among names and IDs, a few always look like amounts or dates. New names must not be refused for that.
    is_measured = (len(by_value) - len(numbers)) * 2 >= len(categories)
    shapes = {re.sub("[0-9]", "0", categories[code]) for code in by_value.values()}
    return OtherSpellings(
        truths=index.truths,
        is_flag=index.is_flag,
        has_numbers=any(map(is_plain_number, categories))
        or any(kind_of(name) in ("number", "number%") for name in categories[:20]),
        needs_text=not index.takes_numbers,
        numbers=numbers,
        has_decimal_comma=column.decimal == ",",
        marks=None if is_measured else _NUMBER_MARKS if numbers else "",
        shape=shapes.pop() if len(shapes) == 1 else "",
    )

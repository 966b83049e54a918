"""The operations that every formula comes down to, each on whole columns.

Numbers, truths (1 and 0), dates and durations (in seconds) are float64 arrays, with NaN for missing. Text is
an Arrow array, with null for missing. No operation changes its operands. The SQL export has its own spelling
of each one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.errors import DataError
from glassboost.extras import pa, pc

TEXT = "large_string"  # an Arrow type
DAY = 86_400  # seconds
CALENDAR_RANGE = (-62_135_596_800.0, 253_402_300_799.0)  # the years 1 to 9999, in seconds since 1970
LONGEST_TEXT = 100_000  # bytes; joining text to itself doubles its length each time
TEXT_JOB = ("Computing a formula's text", "Use fewer rows, or shorter text.")  # for a refusal
PLAIN_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$"


def _finite(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Return the function with missing in place of an infinite result, as from a division by zero."""

    def compute(*operands: np.ndarray) -> np.ndarray:
        result = function(*operands)
        result[np.isinf(result)] = np.nan
        return result

    return compute


def _unless_missing(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Return a function of two operands that is missing wherever either is."""
    return lambda left, right: np.where(np.isnan(left) | np.isnan(right), np.nan, function(left, right))


def _numbers(values: pa.Array) -> np.ndarray:
    return values.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _choose(test: np.ndarray, yes: Any, no: Any) -> Any:
    if isinstance(yes, np.ndarray):
        return np.where(test == 1, yes, np.where(test == 0, no, np.nan))
    return pc.if_else(pa.array(test == 1, mask=np.isnan(test)), yes, no)


def _coalesce(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.where(np.isnan(first), second, first)
    return pc.coalesce(first, second)


def _is_missing(values: Any) -> np.ndarray:
    return (
        np.isnan(values).astype(np.float64) if isinstance(values, np.ndarray) else _numbers(values.is_null())
    )


def _equal(left: Any, right: Any) -> np.ndarray:
    if isinstance(left, np.ndarray):
        return _unless_missing(np.equal)(left, right)
    return _numbers(pc.equal(left, right))


def _among(values: Any, *members: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return np.where(np.isnan(values), np.nan, np.isin(values, members))
    found = _numbers(pc.is_in(values, pa.array(members, TEXT)))
    return np.where(_is_missing(values), np.nan, found) if values.null_count else found


def _calendar(part: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function of dates, from one of their days and months since 1970."""

    def compute(seconds: np.ndarray) -> np.ndarray:
        known = np.abs(seconds) < 1e15
        days = np.floor(np.where(known, seconds, 0) / DAY).astype(np.int64).view("M8[D]")
        return np.where(known, part(days, days.astype("M8[M]")), np.nan)

    return compute


def _within_calendar(seconds: np.ndarray) -> np.ndarray:
    return np.where((seconds >= CALENDAR_RANGE[0]) & (seconds <= CALENDAR_RANGE[1]), seconds, np.nan)


def _require_room(lengths: np.ndarray) -> None:
    """Refuse to make texts of these lengths, in bytes, if one is too long or memory cannot hold them all."""
    if (lengths > LONGEST_TEXT).any():
        raise DataError(f"A formula would make a text of more than {LONGEST_TEXT:,} bytes.")
    memory.require(np.nansum(lengths), *TEXT_JOB)


def _concat(left: pa.Array, right: pa.Array) -> pa.Array:
    _require_room(_numbers(pc.binary_length(left)) + _numbers(pc.binary_length(right)))
    return pc.binary_join_element_wise(left, right, pa.scalar("", TEXT))


def _replace(text: pa.Array, old: str, new: str) -> pa.Array:
    if not old:
        return text
    if (growth := len(new.encode()) - len(old.encode())) > 0:
        _require_room(_numbers(pc.binary_length(text)) + growth * _numbers(pc.count_substring(text, old)))
    return pc.replace_substring(text, old, new)


def _around(text: pa.Array, mark: str, side: str) -> pa.Array:
    """Return the text "before" or "after" the first `mark`, and missing where there is no mark."""
    return pc.struct_field(
        pc.extract_regex(text, rf"(?s)^(?P<before>.*?){re.escape(mark)}(?P<after>.*)$"), side
    )


def _to_text(numbers: np.ndarray) -> pa.Array:
    codes, distinct = pd.factorize(numbers + 0.0)  # −0 becomes 0
    return pa.array([f"{each:.15g}" for each in distinct.tolist()], TEXT).take(
        pa.array(codes, mask=codes < 0)
    )


def _to_number(text: pa.Array) -> np.ndarray:
    text = pc.utf8_trim_whitespace(text)
    return _numbers(pc.if_else(pc.match_substring_regex(text, PLAIN_NUMBER), text, None)).copy()


def shortened(numbers: Any) -> Any:
    """Return numbers rounded to 36 bits, or about 11 digits, by Veltkamp's split. SQL can do so too."""
    scaled = numbers * (2.0**17 + 1)
    return scaled - (scaled - numbers)


# An operation takes its operands, and then its parameters, which are plain numbers or text.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": _finite(np.add),
    "subtract": _finite(np.subtract),
    "multiply": _finite(np.multiply),
    "divide": _finite(np.divide),
    "power": _finite(_unless_missing(np.power)),
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "sqrt": np.sqrt,
    "exp": _finite(np.exp),
    "ln": _finite(np.log),
    "log10": _finite(np.log10),
    "log2": _finite(np.log2),
    "shorten": shortened,
    "min": np.minimum,
    "max": np.maximum,
    "less": _unless_missing(np.less),
    "equal": _equal,
    "among": _among,
    # As in SQL, false and missing is false, and true or missing is true.
    "and": lambda left, right: np.where((left == 0) | (right == 0), 0.0, left * right),
    "or": lambda left, right: np.where((left == 1) | (right == 1), 1.0, left + right),
    "not": lambda test: 1 - test,
    "if": _choose,
    "coalesce": _coalesce,
    "is_missing": _is_missing,
    "within_calendar": _within_calendar,
    "months": _calendar(lambda days, months: months.view(np.int64)),  # since January 1970
    "day": _calendar(lambda days, months: (days - months).view(np.int64) + 1),
    "lower": lambda text: pc.utf8_lower(text),
    "upper": lambda text: pc.utf8_upper(text),
    "trim": lambda text: pc.utf8_trim_whitespace(text),
    "length": lambda text: _numbers(pc.utf8_length(text)),
    "substring": lambda text, start, count: pc.utf8_slice_codeunits(text, start - 1, start - 1 + count),
    "right": lambda text, count: pc.utf8_slice_codeunits(text, -count),
    "before": lambda text, mark: _around(text, mark, "before"),
    "after": lambda text, mark: _around(text, mark, "after"),
    "contains": lambda text, part: _numbers(pc.match_substring(text, part)),
    "like": lambda text, pattern: _numbers(pc.match_like(text, pattern.replace("\\", "\\\\"))),
    "concat": _concat,
    "replace": _replace,
    "to_text": _to_text,
    "to_number": _finite(_to_number),
}
INEXACT = {"power", "exp", "ln", "log10", "log2"}  # each maths library rounds their last bit in its own way
GIVE_TEXT = {
    "lower",
    "upper",
    "trim",
    "substring",
    "right",
    "before",
    "after",
    "concat",
    "replace",
    "to_text",
}

"""Inferring a column's kind from its values: number, date, category, free text or unused."""

import re
from dataclasses import fields, replace
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from glassboost.data import prose
from glassboost.data.column import Column, Grain
from glassboost.data.encoded_text import EncodedText
from glassboost.data.names import category_name
from glassboost.data.parsing import choose_parser, is_word, kind_of
from glassboost.data.parsing.cells import PADDING, Cells, matches
from glassboost.data.parsing.missing import means_no_number
from glassboost.data.parsing.numbers import is_currency, without_codes
from glassboost.data.parsing.parser import Hints
from glassboost.data.parsing.spelling import DURATION, Spelling, spelling_of
from glassboost.data.values import (
    category_codes,
    code_counts,
    floats,
    is_whole,
    mostly_exceed_one,
    native_or_text,
    spread,
)
from glassboost.data.zones import zone_name
from glassboost.errors import DataError
from glassboost.extras import require
from glassboost.kernels.records import MOST_IN_SET

ID = "Every value is different, as in an ID."
CONSTANT = "Every row has the same value."
EMPTY = "Every value is missing."
_FEW = 64  # distinct values; with more, two spellings of one number are likelier a typo than two codes
_FIRST = 20  # labels, among which a word is looked for
_LONG = 500  # rows
_ID_SAMPLE = 200_000
_BLOCK = 32_768  # rows, which stay in the processor's cache
_is_decimal = re.compile(r"[-+\d.eE]{0,24}").fullmatch


def learn_column(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    """Return a column's description, and its values as numbers. A constant column is unused."""
    column, encoded = learn_kind(name, values)
    column = unless_constant(column, encoded)
    return replace(column, grain=grain) if (grain := grain_of(column, encoded)) else column, encoded


def grain_of(column: Column, values: np.ndarray) -> Grain:
    """Return whether all of a column's known values are whole numbers, years, or dates without a time."""
    if column.kind not in ("number", "date"):
        return ""
    for start, stop in pairwise([0, *range(_FEW, len(values), _BLOCK), len(values)]):  # most fail at once
        block = values[start:stop] / 86_400 if column.kind == "date" else values[start:stop]
        if (block > np.floor(block)).any():
            return ""
    if column.kind == "date":
        return "day"
    is_year = not any(((rows < 1800) | (rows > 2100)).any() for rows in (values[:_FEW], values))
    return "year" if is_year else "whole"


def learn_kind(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    """Return what `learn_column` does, but describe a constant column like any other."""
    spelling, values = spelling_of(values), native_or_text(values)
    column, encoded = (_learn_text if values.dtype.kind in "Ob" else _learn_typed)(name, values)
    is_bare = values.dtype.kind in "fiu" and not (spelling.is_scaled or spelling.unit)
    if is_bare and mostly_exceed_one(encoded):
        column = replace(column, percent="unclear")
    column = _with_spelling(column, encoded, spelling)
    return column, column.encode(values) if column.kind == "text" and column.missing else encoded


def is_plainly_an_id(values: pd.Series) -> bool:
    """Return whether a long text column has another value in every row. That spares making its labels.

    It holds for most prose too. The hashes and splits that saved models record depend on this very rule.
    """
    if len(values) < _LONG or not isinstance(values.dtype, pd.StringDtype):
        return False
    text = values.array
    if len(text[:_LONG].unique()) < _LONG or text.isna().any():
        return False
    first = text[0].strip()
    if kind_of(first) in ("date", "duration", "number", "number%") or _is_decimal(first):
        return False
    if len(text) > _ID_SAMPLE:  # if one row in a hundred had a twin, some pairs would be among these
        text = text.take(np.sort(np.random.default_rng(0).choice(len(text), _ID_SAMPLE, replace=False)))
    return len(text.unique()) == len(text)


def _learn_typed(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    """Return the column and the numbers for values that are numbers, dates or durations already."""
    encoded = floats(values)
    if values.dtype.kind not in "Mm":
        return Column(name), encoded
    span = (float(np.fmin.reduce(encoded)), float(np.fmax.reduce(encoded))) if values.count() else ()
    if values.dtype.kind == "m":
        return Column(name, unit=DURATION, span=span), encoded
    zone = getattr(values.dtype, "tz", None)
    return Column(name, "date", zone=zone and zone_name(zone), span=span), encoded


def _with_spelling(column: Column, encoded: np.ndarray, spelling: Spelling) -> Column:
    """Return the column with the spelling that its text had. The user may have changed it since reading."""
    if not (found := spelling.to_dict()):
        return column
    found = {each.name: found[each.name] for each in fields(Spelling) if each.name in found}
    if column.kind == "number":  # a code that was put back after reading, as by `fillna(0)`, is a value
        found["missing"] = [code for code in spelling.missing if without_codes(encoded, (code,)) is encoded]
    if DURATION in (column.unit, spelling.unit):
        found["unit"] = column.unit
    found |= {"zone": column.zone, "needs_offset": spelling.needs_offset and column.zone == spelling.zone}
    return replace(column, **found)


def _learn_text(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    """Return the column and the numbers for text or booleans: an ID, prose, parsed values or categories."""
    if is_plainly_an_id(values):
        if prose.reads_as_prose(values):
            return Column(name, "text"), EncodedText.of(values)
        return Column(name, "unused", reason=ID), np.arange(len(values), dtype=np.float64)
    codes, labels = category_codes(values, category_name)
    if getattr(values.dtype, "ordered", False) and len(labels) <= MOST_IN_SET:
        # Levels that no row has are kept too, since their place in the order is known.
        column = Column(name, "category", tuple(labels), ordered=True)
        return column, spread(np.arange(len(labels)), codes, np.nan, np.float32)
    # A Categorical is the user's word that these are categories.
    is_declared = isinstance(values.dtype, pd.CategoricalDtype)
    if not is_declared and (parsed := _learn_parsed(name, labels)):
        return parsed[0], spread(parsed[1], codes, np.nan)
    sizes = code_counts(codes, len(labels))
    if not is_declared and prose.is_prose(labels, sizes):
        return Column(name, "text"), EncodedText.of(values)
    counts = sizes.tolist()
    if max(counts, default=0) == 1 and sum(counts) > max(len(codes) / 2, 1):
        return Column(name, "unused", reason=ID), spread(np.arange(len(labels)), codes, np.nan)
    # Ties go by name, so that the order of the rows does not matter.
    order = sorted(compress(range(len(counts)), counts), key=labels.__getitem__)
    order.sort(key=counts.__getitem__, reverse=True)
    rank = np.zeros(len(labels))
    rank[order] = np.arange(len(order))
    column = Column(name, "category", tuple(labels[code] for code in order))
    return column, spread(rank, codes, np.nan, np.float32)


def _learn_parsed(name: str, labels: list[str]) -> tuple[Column, np.ndarray] | None:
    """Return a column and each label's number, if all labels are plainly dates, durations or amounts."""
    if not labels or kind_of(labels[0]) == "text":
        return None
    # Words and bare whole numbers are categories, and need no parser, and so no pyarrow.
    filled = [label for label in labels[:_FIRST] if not means_no_number(label.strip(PADDING))]
    if any(map(is_word, filled)) or all(map(_is_bare, labels)):
        return None
    require("pyarrow", subject=f"Telling whether the text in {name!r} holds numbers or dates")
    cells = Cells.of(labels)
    parser = choose_parser(name, cells, Hints(in_frame=True))
    try:
        values = pd.Series(parser.read(cells))
        if values.dtype.kind in "Ob" or parser.unreadable or not parser.finish():
            return None
    except DataError:
        return None
    if values.dtype.kind in "fi" and _may_be_codes(cells, values.to_numpy(float), parser.spelling.unit):
        return None
    column, numbers = _learn_typed(name, values)
    return (_with_spelling(column, numbers, parser.spelling), numbers) if values.nunique() > 1 else None


def _is_bare(label: str) -> bool:
    """Return whether a label is digits alone, or a word for a missing number."""
    return (label.isascii() and label.isdecimal()) or (means_no_number(label) and is_word(label))


def _may_be_codes(cells: Cells, numbers: np.ndarray, unit: str) -> bool:
    """Return whether numbers in text may be names: bare whole numbers, 5A and 6A, or 3.1 beside 3.10."""
    finite = numbers[np.isfinite(numbers)]
    is_amount = is_currency(unit) if unit else matches(cells.texts, r"\d[ ,'’]\d{3}|\d ?[%kKMB]$").any()
    return len(np.unique(finite)) < len(finite) <= _FEW or (is_whole(finite) and not is_amount)


def unless_constant(column: Column, values: np.ndarray) -> Column:
    """Return the column, or an unused one of that name if all its values are equal or missing."""
    if column.kind in ("unused", "text") or not len(values):  # texts of one length still differ
        return column
    first = values[0]
    for rows in (values[:64], values):  # nearly every column shows two values at once
        if not (np.isnan(rows) if first != first else rows == first).all():
            return column
    return Column(column.name, "unused", reason=EMPTY if first != first else CONSTANT)

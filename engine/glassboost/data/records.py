"""Rows as JSON gives them, encoded without a DataFrame, which would take far longer than predicting."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import compress
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.categories import UNSEEN
from glassboost.data.column import Column
from glassboost.data.encoded_text import EncodedText
from glassboost.data.formulas.sources import SourceColumn
from glassboost.data.names import category_name, find_columns, listed, match, match_once
from glassboost.data.parsing.numbers import missing_numbers
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.zones import named_zone
from glassboost.errors import DataError

_is_iso = re.compile(
    r"(19|20|21)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:[0-5]\d)?)?", re.ASCII
).fullmatch
_is_plain = re.compile(r"-?\d{1,9}(\.\d{1,6})?", re.ASCII).fullmatch
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)

# Gives a value's number, or None for a value that takes the column's own, slower parser.
Reader = Callable[[Any], float | None]
_NUMBERS = frozenset([int, float])


class RowError(DataError):
    """Raised for a mistake in one row of a request. `row` counts from 0."""

    def __init__(self, message: str, row: int | None = None, column: str | None = None) -> None:
        super().__init__(message if row is None else f"In rows[{row}]: {message}")
        self.row, self.column = row, column


class RecordNames:
    """Finds columns in rows that are dicts, whose keys may spell the names loosely.

    A row must name every required column, so that a misspelt name cannot pass for a missing value.
    """

    def __init__(self, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self._required, self._optional, self._all = required, optional, frozenset([*required, *optional])
        self._keys = lru_cache(8)(self._find_keys)

    def spelled(self, rows: list[Any]) -> list[dict[str, Any]]:
        """Return the rows with the columns under their exact names."""
        return [
            row if type(row) is dict and row.keys() >= self._all else self._respelled(row, position)
            for position, row in enumerate(rows)
        ]

    def _respelled(self, row: Any, position: int) -> dict[str, Any]:
        if type(row) is not dict:
            raise RowError("Each row must be an object of column names and values.", position)
        try:
            return {name: row[key] for name, key in self._keys(tuple(row)).items()}
        except DataError as error:
            places = match(self._required, tuple(row))
            absent = [name for name, at in zip(self._required, places, strict=True) if at < 0]
            message = str(error).replace("The table", "The row") + " For a missing value, send null."
            raise RowError(message, position, absent[0] if absent else None) from None

    def _find_keys(self, keys: tuple[str, ...]) -> dict[str, str]:
        """Return the key that stands for each column that is there, by the column's name."""
        places = [*find_columns(self._required, keys), *match_once(self._optional, keys, self._required)]
        names = [*self._required, *self._optional]
        return {name: keys[at] for name, at in zip(names, places, strict=True) if at >= 0}


class RecordEncoder:
    """Encodes the numbers, dates and categories of rows from `RecordNames`. An absent value is missing."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self._names = columns, [column.name for column in columns]
        self._readers = [_reader(column) for column in columns]
        self._all_plain = all(column.is_plain_number for column in columns)

    def encode(self, rows: list[dict[str, Any]]) -> tuple[np.ndarray, dict[str, list[str]]]:
        """Return the numbers, as (columns, rows), and each column's unseen categories."""
        numbers = np.empty((len(self.columns), len(rows)))
        left: dict[int, dict[int, str]] = {}  # text for the slower parser, by column and row
        unseen: dict[str, list[str]] = {}
        for position, row in enumerate(rows):
            values: list[Any] = list(map(row.get, self._names))
            try:
                if self._all_plain and _NUMBERS.issuperset(map(type, values)):
                    numbers[:, position] = values
                    continue
                found = list(map(call, self._readers, values))
            except (TypeError, OverflowError):
                raise self._refusal(values, position) from None
            numbers[:, position] = found
            for place, number in enumerate(found) if None in found else ():
                if number is None:
                    left.setdefault(place, {})[position] = values[place]
        for place, texts in left.items():
            numbers[place, list(texts)] = parsed = _parse(self.columns[place], list(texts.items()))
            if self.columns[place].kind == "category" and UNSEEN in parsed:
                new = compress(texts.values(), parsed == UNSEEN)
                unseen[self._names[place]] = list(dict.fromkeys(map(category_name, new)))
        return numbers, unseen

    def _refusal(self, values: list[Any], position: int) -> RowError:
        """Return the error for the first value in a row that has the wrong type."""
        for column, read, value in zip(self.columns, self._readers, values, strict=True):
            try:
                read(value)
            except (TypeError, OverflowError):
                wanted = "one text or number" if column.kind == "category" else f"a {column.kind}"
                wanted = "a duration such as 1:30:00" if column.unit == DURATION else wanted
                return _wrong_type(column.name, wanted, value, position)
        raise AssertionError


def free_text(column: Column, rows: list[dict[str, Any]]) -> EncodedText:
    """Encode a column of free text, from rows as `RecordNames` gives them."""
    return EncodedText.of_list(_single_values(column.name, rows), column.missing)


def source_text(source: SourceColumn, rows: list[dict[str, Any]]) -> list[str | None]:
    """Return the texts that `SourceColumn.read` would give, from rows as `RecordNames` gives them."""
    texts = []
    for position, value in enumerate(_single_values(source.name, rows)):
        if type(value) in (int, float):
            try:
                source.check_number(value)
            except DataError as error:
                message = str(error).replace(", or read the file with schema=model.schema", "")
                raise RowError(message, position, source.name) from None
        text = "" if value is None else category_name(value)
        texts.append(None if text in source.blanks else text)
    return texts


def _single_values(name: str, rows: list[dict[str, Any]]) -> list[Any]:
    """Return a text column's value in each row, with None for NaN. Refuse a list or an object."""
    values: list[Any] = []
    for row in rows:
        if type(value := row.get(name)) in (list, dict):
            raise _wrong_type(name, "one text or number", value, len(values))
        values.append(value if value == value else None)
    return values


def _wrong_type(name: str, wanted: str, value: Any, position: int) -> RowError:
    return RowError(f"The column {name!r} must hold {wanted}, but it has {listed([value])}.", position, name)


def _parse(column: Column, values: list[tuple[int, Any]]) -> np.ndarray:
    """Encode values that come with their rows. Each is read as if alone, and a fault names its row."""
    try:
        if (
            column.kind == "category"
            and not column.is_coded
            and all(type(value) is str for _, value in values)
        ):
            return column.index.encode_texts([value for _, value in values])
        return column.encode(pd.Series([value for _, value in values], dtype=object))
    except DataError as error:
        if len(values) == 1:
            raise RowError(f"{error}"[:500], values[0][0], column.name) from None
    half = len(values) // 2
    return np.append(_parse(column, values[:half]), _parse(column, values[half:]))


def _reader(column: Column) -> Reader:
    """Return a fast function from one of the column's values to its number."""
    if column.kind == "category":
        return _category_reader(column)
    codes = frozenset(missing_numbers(column.missing).tolist() if column.missing else ())
    zone = column.zone and named_zone(column.zone)

    def read_number(value: Any) -> float | None:
        if value is None or value in codes:
            return np.nan
        if type(value) is not str:
            return float(value)
        return read_number(float(value)) if column.decimal != "," and _is_plain(value) else None

    def read_date(value: Any) -> float | None:
        if value is None or value != value:
            return np.nan
        if _is_iso(value) and value not in column.missing and not column.is_abbreviated:
            with suppress(ValueError):
                moment = datetime.fromisoformat(value)
                if moment.tzinfo or not column.needs_offset:
                    moment = moment.astimezone(zone) if zone and moment.tzinfo else moment
                    return (moment.replace(tzinfo=None) - _EPOCH) / _SECOND
        return None

    def read_duration(value: Any) -> float | None:
        if type(value) is not str and value is not None:
            raise TypeError
        return None

    return read_date if column.kind == "date" else read_duration if column.unit == DURATION else read_number


def _category_reader(column: Column) -> Reader:
    index = column.index

    def read(value: Any) -> float | None:
        if (code := index.codes.get(value)) is not None:
            return code
        if value is None or value != value:
            return np.nan
        return index.codes.get(category_name(value)) if index.takes_numbers else None

    return read

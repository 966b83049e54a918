"""A column of text, or a stretch of one, seen by its distinct values."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glassboost.data.names import listed
from glassboost.extras import pa, pc

TEXT = "large_string"  # the Arrow type that pandas keeps text in, so that no column is copied
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction to some, thousands to others
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"
_ASCII_PADDING = PADDING.encode("ascii", "ignore").decode()
Parsed = TypeVar("Parsed")


class Cells:
    """The text of some rows of one column. An empty cell is null. `rows` are their numbers in the file."""

    def __init__(self, text: pa.ChunkedArray, rows: np.ndarray | None = None) -> None:
        self.text, self.rows = text, rows
        self._parsed: dict[Callable, Any] = {}

    @classmethod
    def of(cls, texts: list[str]) -> Cells:
        return cls(pa.chunked_array([pa.array(texts, TEXT)]))

    @cached_property
    def sample(self) -> set[str]:
        """The distinct values in a few stretches from all over the column."""
        return {cell.strip() for cell in sample(self.text)}

    @cached_property
    def distinct(self) -> pa.Array:
        return self.text.unique().drop_null()

    @cached_property
    def texts(self) -> pa.Array:
        """The distinct values, tidied, in order of appearance."""
        return tidy(self.distinct)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place in `texts`. An empty cell has the place after the last."""
        return pc.index_in(self.text, self.distinct).fill_null(len(self.texts)).to_numpy()

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that have each of `texts`."""
        return np.bincount(self.codes, minlength=len(self.texts) + 1)[:-1]

    def parsed(self, parse: Callable[[Cells], Parsed]) -> Parsed:
        """Return `parse(self)`, which is worked out once."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def are_among(self, texts: Collection[str]) -> np.ndarray:
        """Return, for each distinct value, whether it is one of these."""
        return np.array(pc.is_in(self.texts, pa.array(list(texts), TEXT)))

    def first(self, which: np.ndarray) -> str:
        """Return the earliest of the distinct values that `which` marks, with its row, for a message."""
        code = int(which.argmax())
        row = "" if self.rows is None else f" in row {self.rows[(self.codes == code).argmax()]:,}"
        return listed([self.texts[code].as_py()]) + row


def cell_text(value: Any) -> str:
    """Return a value of any type as text that reads back as that value, whatever the decimal mark is."""
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    if isinstance(value, str) or not isinstance(value, float | np.floating | Decimal):
        return str(value)
    text = str(value).removesuffix(".0")
    return text + "0" if EITHER_WAY.fullmatch(text) else text


def sample(text: pa.ChunkedArray, size: int = 40) -> list[str]:
    """Return the values in five stretches that are spread over a column."""
    if len(text) <= 5 * size:
        return text.drop_null().to_pylist()
    starts = range(0, len(text) - size + 1, (len(text) - size) // 4)
    return [cell for start in starts for cell in text[start : start + size].drop_null().to_pylist()]


def tidy(text: Any) -> Any:
    """Return text without stray spaces or padding, and with one form for each accent."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return pc.ascii_trim(text, _ASCII_PADDING)
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), "[\u00a0\u202f]", " ")
    return pc.utf8_trim(text, PADDING)


def without(text: pa.ChunkedArray, absent: Collection[str]) -> pa.ChunkedArray:
    """Return the text with null in place of these values."""
    found = pc.is_in(text, pa.array(list(absent), TEXT))
    return pc.if_else(found, None, text) if pc.any(found).as_py() else text


def matches(text: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Return, for each text, whether it holds this regular expression."""
    return np.array(pc.match_substring_regex(text, pattern).fill_null(False))


def joined(*texts: pa.Array | str) -> pa.Array:
    """Return the texts joined element by element."""
    return pc.binary_join_element_wise(
        *(pa.scalar(each, TEXT) if isinstance(each, str) else each for each in (*texts, ""))
    )


def by_distinct(text: pa.Array, read: Callable[[str], Any]) -> np.ndarray:
    """Return `read` of each text, calling it once for each distinct one."""
    coded = text.dictionary_encode()
    return np.array([read(each) for each in coded.dictionary.to_pylist()])[coded.indices.to_numpy()]

"""The columns of a raw table that formulas read, and the way between a column and a formula's values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.formulas.operations import CALENDAR_RANGE, TEXT
from glassboost.data.learning import learn_kind
from glassboost.data.names import category_name, listed
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.parsing.spelling import DURATION, spelling_of
from glassboost.data.values import TRUTHS, category_codes, native
from glassboost.errors import DataError
from glassboost.extras import pa, pc, require

_KINDS = {"number": "number", "duration": "number", "date": "date", "truth": "category", "text": "category"}
_PADDED = r"^0[0-9]+$|^[0-9]+\.[0-9]*0$"  # text that changes if it is taken for a number
LONGEST_DURATION = 9e12  # seconds, which fit 64 bits as microseconds
_FEW_TEXTS = 64  # up to here, looking each one up is quicker than finding the distinct ones


@dataclass(frozen=True)
class SourceColumn:
    """A column that a formula reads: its type, and how the training file spelled its values.

    Text keeps no list of its values, since the column may be one that the model must not hold, such as names.
    """

    column: Column
    type: str  # as in `Expression`
    is_padded: bool = False  # it is text with values such as 007, for which numbers cannot stand in

    @classmethod
    def learn(cls, name: str, values: pd.Series) -> "SourceColumn":
        """Return the description of a column, from its values."""
        column = learn_kind(name, values)[0]
        if column.kind in ("number", "date"):
            return cls(column, DURATION if column.unit == DURATION else column.kind)
        if 0 < len(column.categories) <= 2 and column.index.truths:
            return cls(replace(column, ordered=False), "truth")
        require("pyarrow", subject=f"A formula or filter that reads the text in {name!r}")
        has_na = ("NA",) * ("NA" in column.categories)  # which is then Namibia, and not a missing value
        text = cls(Column(name, "category", has_na, missing=spelling_of(values).missing), "text")
        labels = pa.array(column.categories, TEXT) if column.kind == "category" else text.read(values)
        return replace(text, is_padded=bool(pc.any(pc.match_substring_regex(labels, _PADDED)).as_py()))

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column.to_dict(), "type": self.type, "is_padded": self.is_padded}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SourceColumn":
        source = cls(Column.from_dict(saved["column"]), saved["type"], bool(saved["is_padded"]))
        is_truth = source.type != "truth" or all(each.lower() in TRUTHS for each in source.column.categories)
        if _KINDS.get(source.type) != source.column.kind or not is_truth:
            raise ValueError(f"a formula cannot read {source.name!r}.")
        return source

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def blanks(self) -> frozenset[str]:
        """The texts that stand for a missing value in a column of text."""
        return frozenset({*ANYWHERE, "NA", *self.column.missing}.difference(self.column.categories))

    def read(self, values: pd.Series) -> Any:
        """Return a column's values as a formula takes them."""
        if self.type != "text":
            return self.from_encoded(self.column.encode(values))
        if self.column.categories:  # the reader may have taken NA for missing
            values = self.column.index.as_written(values, spelling_of(values))
        if native(values).dtype.kind in "fiu" and values.count():
            self.check_number(values.dropna().iloc[0])
        codes, labels = category_codes(values, category_name)
        text = pa.array([None if each in self.blanks else each for each in labels], TEXT)
        return text.take(pa.array(codes, mask=codes < 0))

    def from_encoded(self, encoded: np.ndarray) -> np.ndarray:
        """Return what `read` does, from the result of `column.encode`. It is not for text."""
        if self.type == "truth":
            return self._truths[np.where(encoded >= 0, encoded, -1).astype(np.intp)]
        numbers, is_infinite = encoded.astype(np.float64, copy=False), np.isinf(encoded)
        return np.where(is_infinite, np.nan, numbers) if is_infinite.any() else numbers

    def check_number(self, number: Any) -> None:
        """Raise a DataError if a number cannot stand for text in this column."""
        if self.is_padded:
            raise DataError(
                f"The column {self.name!r} held codes such as 007 or 1.10 in training, but here it has the "
                f"number {listed([number])}. Pass it as text, or read the file with schema=model.schema."
            )

    @cached_property
    def _truths(self) -> np.ndarray:
        """The truth of each category, and then NaN for any other value."""
        return np.array([*(TRUTHS[name.lower()] for name in self.column.categories), np.nan])


def as_series(name: str, type: str, values: Any, index: pd.Index | None = None) -> pd.Series:
    """Return a formula's values as a column of a table."""
    if type == "text":
        values = pd.array(values, "str")
    elif type == "truth":
        is_missing = np.isnan(values)
        values = pd.arrays.BooleanArray(values == 1, is_missing) if is_missing.any() else values == 1
    elif type != "number":
        low, high = CALENDAR_RANGE if type == "date" else (-LONGEST_DURATION, LONGEST_DURATION)
        microseconds = np.round(np.where((values >= low) & (values <= high), values, np.nan) * 1e6)
        values = microseconds.astype("M8[us]" if type == "date" else "m8[us]")
    return pd.Series(values, index, name=name, copy=False)


def as_encoded(column: Column, type: str, values: Any) -> np.ndarray:
    """Return a formula's values as `column.encode` would give them, where that is quick without pandas."""
    if type == "truth" and column.kind == "category":
        codes = column.index.codes_of(["False", "True"])
        return np.where(values == 1, codes[1], np.where(values == 0, codes[0], np.float32(np.nan)))
    if type == "text" and column.kind == "category" and len(values) <= _FEW_TEXTS:
        return column.index.codes_of([category_name(each or "") for each in values.to_pylist()])
    return values if type == "number" == column.kind else column.encode(as_series(column.name, type, values))


def from_feature(column: Column, type: str, encoded: np.ndarray) -> Any:
    """Return a feature's encoded values as a formula takes them. An unseen category becomes missing."""
    if column.kind != "category" and type != "text":
        return encoded.astype(np.float64, copy=False)
    if column.kind != "category":
        raise DataError(f"{column.name!r} cannot be varied, since a formula reads it as text.")
    codes = np.where(encoded >= 0, encoded, len(column.categories)).astype(np.intp)
    if type == "text":
        return pa.array([*column.categories, None], TEXT).take(codes)
    return np.array([*(TRUTHS.get(name.lower(), np.nan) for name in column.categories), np.nan])[codes]

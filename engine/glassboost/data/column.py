"""What a model knows about one of the user's columns, and how its values become numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from functools import cached_property
from numbers import Number
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.dates import parse_dates
from glassboost.data.missing import ANYWHERE, means_no_number
from glassboost.data.names import category_name, label, listed, loose, loose_index
from glassboost.data.numbers import parse_numbers, without_codes
from glassboost.data.values import (
    TRUTHS,
    category_codes,
    code_counts,
    factorized,
    floats,
    native,
    spread,
)
from glassboost.data.views import MOST_IN_SET
from glassboost.errors import DataError

Kind = Literal["number", "category", "date", "unused"]
UNSEEN = -1
SECONDS = "s"  # the unit of a column of durations
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}  # as pandas infers objects
_is_number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII).fullmatch
_MOMENT, _MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d))?"), "00:00:00"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()  # most frequent first, unless `ordered`; continuing a model appends
    reason: str = ""  # why the column is unused
    zone: str | None = None  # dates are wall-clock times in this zone
    # How the training file wrote the values, so that a file to be scored is read alike.
    decimal: str | None = None
    date_order: str | None = None
    unit: str = ""
    missing: tuple[str, ...] = ()
    ordered: bool = False  # the categories rise in the order that the user declared

    def to_dict(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Column":
        column = cls(**saved)
        texts = [
            column.name,
            column.reason,
            column.zone or "",
            column.unit,
            *column.categories,
            *column.missing,
        ]
        known = column.decimal in (None, ".", ",") and column.date_order in (None, "day", "month", "year")
        known &= isinstance(column.ordered, bool)
        if column.kind not in get_args(Kind) or not known or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"{column.name!r} is not a valid column.")
        return replace(column, categories=tuple(column.categories), missing=tuple(column.missing))

    def format(self, value: float) -> str:
        """An encoded value in the user's terms."""
        if value != value:
            return "missing"
        if self.kind == "category":
            return self.categories[int(value)] if 0 <= value < len(self.categories) else "unseen"
        if self.kind == "date" and -6e10 < value < 2.5e11:  # the years 100 to 9800
            moment = datetime(1970, 1, 1) + timedelta(seconds=round(value))
            return moment.isoformat(" ").removesuffix(":00").removesuffix(" 00:00")
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.kind == "category":
            codes, labels = category_codes(values, category_name)
            indices = self._indices(labels)
            if not self._has_numbers and UNSEEN in indices:
                self._refuse_label_codes(values)
            elif self._has_numbers and not isinstance(values.dtype, pd.StringDtype) and self._twins:
                self._refuse_twins(values)
            return spread(indices, codes, np.nan, np.float32)
        values = native(values)
        if values.dtype.kind == "O":
            codes, distinct = factorized(values)
            return spread(self._parse(list(map(self._spelled, distinct.tolist()))), codes, np.nan)
        is_date, is_duration = values.dtype.kind == "M", values.dtype.kind == "m"
        is_wrong = is_date != (self.kind == "date") or (is_duration and self.unit != SECONDS)
        if is_wrong and values.notna().any():
            raise self._wrong_kind(values.dropna().iloc[0])
        if self.zone and isinstance(values.dtype, pd.DatetimeTZDtype):
            values = values.dt.tz_convert(self.zone)
        return without_codes(floats(values), self.missing)

    def unseen(self, values: pd.Series) -> dict[str, int]:
        """The categories that training never saw, with their row counts, the commonest first."""
        codes, labels = category_codes(values, category_name)
        counts = code_counts(codes, len(labels))
        new = np.flatnonzero((self._indices(labels) == UNSEEN) & (counts > 0))
        return {labels[code]: int(counts[code]) for code in new[np.argsort(-counts[new], kind="stable")]}

    def with_new_categories(self, values: pd.Series) -> "Column":
        """Return the column with these values' unseen categories added. The others keep their codes."""
        if self.kind != "category" or not (new := self.unseen(values)):
            return self
        self.encode(values)  # refuses label codes
        if self.ordered and getattr(values.dtype, "ordered", False):
            declared = tuple(category_codes(values, category_name)[1])
            if declared[: len(self.categories)] == self.categories and len(declared) <= MOST_IN_SET:
                return replace(self, categories=declared)  # higher levels keep the order
        return replace(self, categories=(*self.categories, *sorted(new)), ordered=False)

    def _indices(self, labels: list[str]) -> np.ndarray:
        exact = self.codes
        return np.array([exact[n] if n in exact else self.code_of(n) for n in labels], np.float32)

    def code_of(self, name: str) -> float:
        """Return a category's code. Case, spacing and a closing ".0" are overlooked if only one fits."""
        if name not in self.codes:
            name = label(name)
        return self.codes[name] if name in self.codes else self._loose_index.get(loose(name), UNSEEN)

    def _refuse_label_codes(self, values: pd.Series) -> None:
        """Raise where a column of text comes as numbers, or from a file as nothing but digits."""
        present = values.dropna().drop_duplicates().astype(object)
        new = [name for name in map(category_name, present) if self.code_of(name) == UNSEEN]
        are_digits = len(present) == len(new) > 1 and all(label(name).isdecimal() for name in new)
        if new and (are_digits or pd.api.types.infer_dtype(present) in _NUMERIC):
            raise DataError(
                f"The column {self.name!r} held text in training, such as {listed(self.categories[:2])}, but "
                f"here it has {listed(new[:2])}. Pass the text itself, not codes for it."
            )

    def _refuse_twins(self, values: pd.Series) -> None:
        """Raise where a column of numbers has one that several categories spell."""
        present = values.dropna().drop_duplicates().astype(object)
        for number in present if pd.api.types.infer_dtype(present) in _NUMERIC else ():
            if twins := self._twins.get(float(number)):
                raise DataError(
                    f"The number {label(number)} in the column {self.name!r} could be any of the categories "
                    f"{listed(twins)}. Pass the column as text."
                )

    @property
    def takes_numbers(self) -> bool:
        """Whether any number can safely be looked up among the categories."""
        return self._has_numbers and not self._twins

    @cached_property
    def _has_numbers(self) -> bool:
        return self.is_flag or any(map(_is_number, self.categories))

    @cached_property
    def _twins(self) -> dict[float, list[str]]:
        """The categories that are different spellings of one number, as 3.1 and 3.10 are."""
        by_value: dict[float, list[str]] = {}
        for name in filter(_is_number, self.categories):
            by_value.setdefault(float(name), []).append(name)
        return {value: names for value, names in by_value.items() if len(names) > 1}

    @cached_property
    def direction(self) -> int:
        """1 if the values rise with their codes, -1 if they fall, and 0 if they have no order."""
        if self.kind != "category" or self.ordered:
            return int(self.kind == "number" or self.ordered)
        truths = [TRUTHS.get(name.lower()) for name in self.categories[:3]]
        return 1 if truths in ([0, 1], [0]) else -1 if truths in ([1, 0], [1]) else 0

    @cached_property
    def _loose_index(self) -> dict[str, int]:
        return loose_index(self.categories)

    @cached_property
    def is_flag(self) -> bool:
        return len(self.categories) <= 2 and set(self.categories) <= {"True", "False"}

    @cached_property
    def codes(self) -> dict[str, float]:
        """The code of each exact spelling: NaN where it stands for missing."""
        index = dict.fromkeys([*ANYWHERE, "NA", *map(label, self.missing)], np.nan)  # as a file is read
        index = dict(_retyped(self.categories)) | index
        index |= {name: position for position, name in enumerate(self.categories)}
        if self.is_flag:
            index |= {"1": index.get("True", UNSEEN), "0": index.get("False", UNSEEN)}
        return index

    def _spelled(self, value: Any) -> str:
        """As the training file would have it. Text is no label here, since "2.000" may be two thousand."""
        if isinstance(value, str):
            return value.strip()
        return label(value).replace(".", self.decimal or ".") if isinstance(value, Number) else str(value)

    def _parse(self, labels: list[str]) -> np.ndarray:
        """Numbers or dates that came as text. A date's order is never guessed from the rows to be scored."""
        text = pa.array(labels, pa.string())
        if self.kind == "date":
            dates = parse_dates(text, self.date_order or "day")
            if dates.by_order and not self.date_order:
                example = next(each for each in labels if not means_no_number(each))
                raise DataError(f"Write the dates in {self.name!r} with the year first, not as {example!r}.")
            parsed = dates.values
        else:
            numbers = parse_numbers(text, self.decimal or ".")
            parsed = pd.Series(
                numbers.values if numbers.unit in ("", self.unit) else np.full(len(text), np.nan)
            )
        parsed = parsed.where(~np.isin(labels, self.missing))
        for index in np.flatnonzero(parsed.isna()):
            if labels[index] not in self.missing and not means_no_number(labels[index]):
                raise self._wrong_kind(labels[index])
        return self.encode(parsed)

    def _wrong_kind(self, example: Any) -> DataError:
        return DataError(f"The column {self.name!r} must hold {self.kind}s, but it has {str(example)!r}.")


def _retyped(categories: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """What a spreadsheet, a file or pandas makes of categories that look like numbers or dates."""
    has_one_width = len({len(name) for name in categories if name.isdecimal()}) == 1
    for position, name in enumerate(categories):
        if has_one_width and name.startswith("0") and name.isdecimal():
            yield name.lstrip("0") or "0", position
        elif name.endswith("0") and label(name) != name:
            yield label(name), position
        elif name[4:5] == "-" and (found := _MOMENT.fullmatch(name)):
            day, time = found[1], found[2] or _MIDNIGHT
            yield f"{day} {time}", position
            yield f"{day}T{time}", position
            if time == _MIDNIGHT:
                yield day, position

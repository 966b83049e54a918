"""What a model knows about one of the user's columns, and how its values become numbers."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from glassboost.data.categories import UNSEEN, CategoryIndex
from glassboost.data.display import format_number
from glassboost.data.encoded_text import EncodedText
from glassboost.data.names import category_name, listed
from glassboost.data.parsing import choose_parser
from glassboost.data.parsing.cells import Cells, cell_text
from glassboost.data.parsing.dates import FIRST_YEAR, in_century
from glassboost.data.parsing.numbers import other_unit, power_of, without_codes
from glassboost.data.parsing.parser import Hints
from glassboost.data.parsing.spelling import DURATION, SECONDS, Spelling, SpellingAsRead, spelling_of
from glassboost.data.values import (
    TRUTHS,
    category_codes,
    code_counts,
    factorized,
    floats,
    mostly_exceed_one,
    native_or_text,
    spread,
)
from glassboost.errors import DataError
from glassboost.extras import require
from glassboost.kernels.records import MOST_IN_SET

Kind = Literal["number", "category", "date", "text", "unused"]
Percent = Literal["fraction", "unclear", "whole"]  # 0.25, an error, or 25 as in format 1
Grain = Literal["", "whole", "year", "day"]
_DAY = 86_400  # seconds
_YEAR = 31_556_952  # seconds
_IN_A_FRAME = Hints(in_frame=True)


def hash_name(value: int) -> str:
    """Return what stands for the name of a category that is known only by its hash."""
    return f"#{value % 2**32:08x}"


@dataclass(frozen=True)
class Column(Spelling):
    """One column of a schema: its kind, its categories, and how the training file spelled its values.

    Attributes
    ----------
    name : str
        The column's name.
    kind : {"number", "category", "date", "text", "unused"}
        How the model reads it. A duration is a number of seconds. "text" is prose, read by its words.
    categories : tuple of str
        The most frequent first, unless they are `ordered`. Continuing a model appends any new ones.
    reason : str
        Why the column is unused, if it is.
    ordered : bool
        Whether the categories rise in an order that the user declared.
    span : tuple of float
        The least and the greatest date or duration in training, in seconds.
    takes_truths : bool
        Whether a number may be written as true or false. Other libraries do not tell the two kinds apart.
    is_coded : bool
        Whether an imported model knows only the codes of the categories, so that text is refused.
    hashes : tuple of int
        In a CatBoost model, the hash of each category, and then the one that a missing value takes. A
        category whose name is unknown is called by its hash, as in "#1a2b3c4d".
    grain : {"", "whole", "year", "day"}
        Whether every training value was a whole number, a year such as 2019, or a date without a time. It
        only decides how values and thresholds are shown.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    reason: str = ""
    ordered: bool = False
    # What 25% means here. It is unclear where training had no percent signs and most values exceeded 1.
    percent: Percent = "fraction"
    span: tuple[float, ...] = ()
    takes_truths: bool = False
    is_coded: bool = False
    hashes: tuple[int, ...] = ()
    grain: Grain = field(default="", compare=False)

    def __repr__(self) -> str:
        count = f", categories={len(self.categories)}" if self.categories else ""
        return f"Column({self.name!r}, {self.kind!r}{count})"

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Column":
        """Return the column that `to_dict` described. Raise a ValueError if the description is invalid."""
        column = cls(**saved)
        column.check()
        if not (
            column.kind in get_args(Kind)
            and column.percent in get_args(Percent)
            and type(column.is_coded) is type(column.takes_truths) is bool
            and column.grain in get_args(Grain)
            and len(column.hashes) in (0, len(column.categories) + 1)
            and all(type(each) is int and abs(each) <= 2**31 for each in column.hashes)
            and isinstance(column.ordered, bool)
            and all(isinstance(text, str) for text in (column.name, column.reason, *column.categories))
            and len(column.span) in (0, 2)
            and all(abs(each) < 1e20 for each in column.span)
        ):
            raise ValueError(f"{column.name!r} is not a valid column.")
        lists: dict[str, Any] = {
            name: tuple(getattr(column, name)) for name in ("categories", "span", "hashes")
        }
        return replace(column, **lists)

    def format(self, value: float) -> str:
        """Return an encoded value in the user's terms, as charts and tables show it."""
        if self.grain == "day":
            value = self.floor(value)
        is_year = self.grain == "year" and 0 < value < 10_000
        if self.kind == "number" and self.unit != DURATION and value == value and not is_year:
            return format_number(value)
        return self.to_text(value).replace("-", "−") if self.unit == DURATION else self.to_text(value)

    def format_range(self, low: float, high: float) -> str:
        """Return the encoded values from `low` to `high` in words, as in "56 to 68 characters"."""
        first, last = self.format(low), self.format(high)
        if first == last:
            return last
        return f"{format_number(low) if self.kind == 'text' else first} to {last}"

    @property
    def step(self) -> float:
        """The least gap between two encoded values, such as 1 for whole numbers, or 0 if there is none."""
        return _DAY if self.grain == "day" else float(bool(self.grain) or self.kind == "text")

    def floor(self, threshold: float) -> float:
        """Return the greatest value up to a threshold that the column can hold: 2 for 2.5, if it is whole."""
        return threshold // self.step * self.step if self.step and math.isfinite(threshold) else threshold

    def to_text(self, value: float) -> str:
        """Return an encoded value as text that can be read back: with no commas, and a hyphen for a minus."""
        if value != value:
            return "missing"
        if self.kind == "category":
            return self.categories[int(value)] if 0 <= value < len(self.categories) else "unseen"
        if self.kind == "text":
            return f"{value:,.0f} character{'s' * bool(value != 1)}"
        if self.kind == "date" and -6e10 < value < 2.5e11:  # the years 100 to 9800
            moment = datetime(1970, 1, 1) + timedelta(seconds=round(value))
            return moment.isoformat(" ").removesuffix(":00").removesuffix(" 00:00")
        if self.unit == DURATION and abs(value) < 3e9:
            minutes, seconds = divmod(round(abs(value), 6), 60)
            clock = f"{'-' * bool(value < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
            return clock.rstrip("0").removesuffix(".")
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"

    @property
    def is_plain_number(self) -> bool:
        """Whether the column holds numbers that are neither durations nor codes for a missing value."""
        return self.kind == "number" and self.unit != DURATION and not self.missing

    def encode(self, values: pd.Series) -> np.ndarray:
        """Return the values as numbers: a category's code, or the seconds of a date or a duration.

        Free text gives its lengths, as an `EncodedText`, which keeps the words too.
        """
        if self.kind == "text":
            return EncodedText.of(values, self.missing)
        if self.kind == "category":
            return self.index.encode(self._whole_codes(values) if self.is_coded else values)
        as_read, values = spelling_of(values), native_or_text(values)
        if values.dtype.kind != "O":
            return self._encode_typed(values, as_read)
        require("pyarrow", subject=f"Reading the text in {self.name!r} as {self.kind}s")
        codes, distinct = factorized(values)
        cells = Cells.of(list(map(cell_text, distinct.tolist())))
        parser = choose_parser(self.name, cells, self.hints(_IN_A_FRAME))
        parsed = parser.read(cells)
        if parser.unreadable:
            raise parser.refusal()
        return spread(self._encode_typed(pd.Series(parsed), parser.spelling), codes, np.nan)

    def _whole_codes(self, values: pd.Series) -> pd.Series:
        """Return the values without their fractions. Refuse text, all of which would pass as unseen."""
        try:
            return pd.Series(np.trunc(Column(self.name).encode(values), dtype=np.float64))
        except DataError as error:
            raise DataError(
                f"The model knows only the codes of the categories in {self.name!r}, so it needs numbers. To "
                "score the names, import it with them in the order of their codes, as in "
                f"categories={{{self.name!r}: [...]}}."
            ) from error

    def hints(self, given: Hints) -> Hints:
        """Return what a parser needs to read this column for scoring, besides the user's options."""
        return replace(
            given,
            kind=given.kind or ("category" if self.kind == "text" else self.kind),  # both are read as written
            from_model=not given.kind,
            missing=tuple(dict.fromkeys((*given.missing, *self.missing))),
            trained=self,
            takes_truths=self.takes_truths,
            categories=self.categories,
            trained_first_year=self._first_year,
        )

    def unseen(self, values: pd.Series) -> dict[str, int]:
        """Return the categories that training never saw, with their row counts, the commonest first."""
        codes, labels = category_codes(values, self.index.spell)
        counts = code_counts(codes, len(labels))
        new = np.flatnonzero((self.index.codes_of(labels) == UNSEEN) & (counts > 0))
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

    @cached_property
    def index(self) -> CategoryIndex:
        """The lookup from a value to its category's code."""
        return CategoryIndex(self.name, self.categories, self, self.hashes)

    @cached_property
    def hash_table(self) -> np.ndarray:
        """`hashes`, and then a number for unseen categories that is no hash."""
        return np.array([*self.hashes, 2**32], np.int64)

    @cached_property
    def has_unnamed_categories(self) -> bool:
        """Whether some category is known only by its hash."""
        return any(name == hash_name(each) for name, each in zip(self.categories, self.hashes, strict=False))

    @cached_property
    def direction(self) -> int:
        """1 if the values rise with their codes, -1 if they fall, and 0 if they have no order."""
        if self.kind != "category" or self.ordered:
            return int(self.kind == "number" or self.ordered)
        truths = [TRUTHS.get(name.lower()) for name in self.categories[:3]]
        return 1 if truths in ([0, 1], [0]) else -1 if truths in ([1, 0], [1]) else 0

    @property
    def _first_year(self) -> int | None:
        """The first year of the century around the training dates, or None if they span more."""
        if not self.span:
            return FIRST_YEAR
        first, last = (int(1970 + seconds // _YEAR) for seconds in self.span)
        return (first + last + 1) // 2 - 50 if last - first < 100 else None

    def _encode_typed(self, values: pd.Series, as_read: SpellingAsRead) -> np.ndarray:
        """Return numbers, dates or durations that need no parsing as the model's numbers."""
        found = {"M": "date", "m": DURATION}.get(values.dtype.kind, "number")
        wanted = DURATION if self.unit == DURATION else self.kind
        if found != wanted and (found, self.unit) != (DURATION, SECONDS):
            if values.notna().any():
                example = listed([values.dropna().iloc[0]])
                raise DataError(f"The column {self.name!r} must hold {wanted}s, but it has {example}.")
            return np.full(len(values), np.nan)
        if found == "number":
            return without_codes(self._in_own_unit(floats(values), as_read), self.missing)
        seconds = floats(self._on_own_clock(values, as_read) if found == "date" else values)
        if self.span and self.is_abbreviated != as_read.is_abbreviated:
            self._check_abbreviation(seconds)
        return seconds

    def _in_own_unit(self, numbers: np.ndarray, as_read: SpellingAsRead) -> np.ndarray:
        """Return the numbers in the unit that the model learned. Raise if they are in another."""
        unit = "%" if as_read.is_percent and self.percent == "whole" else self.unit
        if as_read.is_percent and self.percent == "unclear" and mostly_exceed_one(numbers) is False:
            raise DataError(
                f"The column {self.name!r} has percentages, and 25% is read as 0.25. But the model learned "
                "numbers that mostly exceed 1. If they were percentages too, leave out the percent signs."
            )
        if as_read.is_scaled and (power := power_of(unit)):
            codes, distinct = pd.factorize(numbers)  # in decimal, since 0.07 * 100 is not 7
            return spread([float(Decimal(str(each)).scaleb(-power)) for each in distinct], codes, np.nan)
        if self.unit and as_read.unit not in ("", self.unit):
            raise other_unit(self.name, f"numbers in {as_read.unit!r}", self.unit)
        return numbers

    def _on_own_clock(self, dates: pd.Series, as_read: SpellingAsRead) -> pd.Series:
        """Return the dates as wall-clock times in the training data's zone and century."""
        is_zoned, problem = isinstance(dates.dtype, pd.DatetimeTZDtype), ""
        if self.needs_offset and not is_zoned:
            problem = "each time needs its offset from UTC, as in training"
        elif as_read.needs_offset and not self.zone:
            problem = "the times were moved to UTC. Read the file with schema=model.schema"
        elif as_read.is_abbreviated and self._first_year is None:
            problem = "the century of a two-digit year is unknown. Write all four digits, or set first_year"
        if problem and dates.notna().any():
            raise DataError(f"In {self.name!r}, {problem}.")
        if is_zoned:
            dates = (dates.dt.tz_convert(self.zone) if self.zone else dates).dt.tz_localize(None)
        return in_century(dates, self._first_year) if as_read.is_abbreviated and self._first_year else dates

    def _check_abbreviation(self, seconds: np.ndarray) -> None:
        """Raise where a value fits the training data only if 39 or 3:45 was taken the wrong way."""
        low, high = self.span
        outside = seconds[(seconds < low) | (seconds > high)]
        if self.kind == "date":
            rivals = outside[:, None] + np.array([-100, 100]) * _YEAR
            doubt = "two-digit years may have been read in the wrong century. Set first_year for that file"
        else:
            rivals = outside[:, None] * (60 if self.is_abbreviated else 1 / 60)
            doubt = "a value such as 3:45 may mean minutes, not hours. Write hours, minutes and seconds"
        if (fits := ((rivals >= low) & (rivals <= high)).any(axis=1)).any():
            raise DataError(
                f"In {self.name!r}, {self.format(outside[fits][0])} lies outside the training values, "
                f"{self.format(low)} to {self.format(high)}. Here or in training, {doubt}."
            )

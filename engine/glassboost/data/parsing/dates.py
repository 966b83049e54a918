"""Dates as people write them, with or without a time of day and an offset from UTC."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd

from glassboost.data.parsing.cells import Cells, by_distinct, joined
from glassboost.data.parsing.durations import HALF_OF_DAY
from glassboost.data.parsing.months import month_number
from glassboost.data.parsing.parser import ColumnParser, Hints, only
from glassboost.data.zones import offset_name
from glassboost.extras import pa, pc

FIRST_YEAR = 1950  # the earliest that two digits can mean, unless the column or a model shows otherwise
_HOURS_FROM_UTC = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.+?)(?:[ T,_:]+"
    rf"(?P<time>\d\d?[:.]\d\d(?:[:.]\d\d)?(?:{HALF_OF_DAY})?|\d\d?{HALF_OF_DAY})"
    rf"(?:[.,](?P<fraction>\d+))?(?P<half>{HALF_OF_DAY})? ?"
    rf"(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|{'|'.join(_HOURS_FROM_UTC)})?"
    r"(?: \([\w ]+ Time\))?)?$"  # JavaScript adds the zone's name
)
_split_time = re.compile(_DAY_AND_TIME).match
_is_iso = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?").fullmatch
_YEAR_FIRST = re.compile(
    r"([12]\d{3})([-/.])(\d\d?)\2(\d\d?)|(9999|0001)(-)(12|01)-(31|01)"
    r"|([12]\d{3})([年년]) ?(\d\d?)[月월] ?(\d\d?)[日일]"
)
_YEAR_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)/((?:19|20)\d\d)")
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/]|\.(?=\d\d?\. ?\d{4}|\d\d\.)|\. )(\d\d?)\2(\d{4}|\d\d)")
_WITH_NAME = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* |[\w.-]+, (?=.*\d.*\D\d))?"  # a weekday
    r"(?:(\d\d?)(?:st|nd|rd|th|er|\.| de(?= ))?[-/ ]?)?(?:d['’])?([^\W\d_]{3,12})\.?(?: de)?[-/ ]?"
    r"(?:(\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ]))?(\d{4}|\d\d)"
    r"(?: ?[грr]\.?)?"  # "year" in Russian, Ukrainian or Polish
)
_AS_NUMBER = re.compile(r"([1-9]\d{4}(?:[.,]\d+)?)|([12]\d{3})(\d\d)(\d\d)(?:\.0)?")  # 45322 or 20240131
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_ZERO = date(1899, 12, 30).toordinal() - _EPOCH  # from which a spreadsheet counts days
_MICROSECONDS = 1_000_000
_ADVICE = "Set date_order to 'day' or 'month', whichever comes first."


def looks_like_date(text: str) -> bool:
    """Return whether the text is a date in some order of day, month and year."""
    day = found["day"] if (found := _split_time(text.replace("\u202f", " "))) else ""
    return any(not np.isnan(_day_number(day, order)) for order in ("day", "month", "year"))


def may_be_date(text: str) -> bool:
    """Return False if `DateParser` certainly cannot read this text, which has no padding."""
    return bool(_is_iso(text)) or looks_like_date(text)  # in ISO form, any year will do


def proven_order(texts: Iterable[str]) -> str | None:
    """Return whether these dates have the day or the month first, if they show just one of the two."""
    days = (found["day"] for text in texts if (found := _split_time(text)))
    return only({order for day in days if (order := _needed_order(day))})


def parse_dates(cells: Cells, order: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each distinct value's seconds since 1970 on its own clock, or NaN, and its offset from UTC."""

    def read(text: str) -> float:
        is_ambiguous = not order and _THREE_NUMBERS.fullmatch(text) and not _needed_order(text)
        return np.nan if is_ambiguous else _day_number(text, _needed_order(text) or order or "day")

    parts = _split(cells)
    return by_distinct(parts.days, read) * 86400 + parts.seconds + parts.microseconds / 1e6, parts.offsets


def in_century(dates: pd.Series, first_year: int) -> pd.Series:
    """Return the dates moved by whole centuries into the hundred years from `first_year`."""
    centuries = ((dates.dt.year.fillna(first_year) - first_year) // 100).to_numpy(np.int64)
    moments = dates.to_numpy("datetime64[us]")
    months = moments.astype("datetime64[M]")
    return pd.Series((months - centuries * np.timedelta64(100, "Y")) + (moments - months))


def _needed_order(text: str) -> str | None:
    """Return the order in which alone a date of three numbers exists."""
    if not _THREE_NUMBERS.fullmatch(text):
        return None
    day, month = (not np.isnan(_day_number(text, order)) for order in ("day", "month"))
    if day and (not month or "." in text):  # nobody writes month.day.year
        return "day"
    return "month" if month and not day else None


@dataclass(frozen=True)
class _Parts:
    """Dates split into days, times and offsets, since each has few distinct values even in a long column."""

    days: pa.Array  # as text
    seconds: np.ndarray  # since midnight; NaN for a time that does not exist
    microseconds: np.ndarray
    offsets: np.ndarray  # seconds ahead of UTC; NaN for none


def _split(cells: Cells) -> _Parts:
    """Split the distinct values into their days, times and offsets."""
    parts = pc.extract_regex(cells.texts, _DAY_AND_TIME).flatten()
    day, time, fraction, half, zone = (part.fill_null("") for part in parts)
    micro = pc.utf8_slice_codeunits(pc.utf8_rpad(fraction, 6, "0"), 0, 6).cast(pa.int64()).to_numpy()
    return _Parts(day, by_distinct(joined(time, half), _seconds), micro, by_distinct(zone, _offset))


@lru_cache(2**16)
def _fields(text: str, order: str) -> tuple[str, int, int] | None:
    """Return the year as it is written, the month and the day. They need not make a date that exists."""
    month: str | int
    if found := _YEAR_FIRST.fullmatch(text):
        year, _, month, day = filter(None, found.groups())
    elif found := _THREE_NUMBERS.fullmatch(text):
        a, _, b, c = found.groups()
        year, month, day = {"day": (c, b, a), "month": (c, a, b), "year": (a, b, c)}[order]
    elif found := _YEAR_MONTH.fullmatch(text):
        year, month, day = found[1], found[2], "1"
    elif found := _MONTH_YEAR.fullmatch(text):
        year, month, day = found[2], found[1], "1"
    elif (found := _WITH_NAME.fullmatch(text)) and (found[1] or found[3] or len(found[4]) == 4):
        year, month, day = found[4], month_number(found[2]), found[1] or found[3] or "1"
    else:
        return None
    return (year, int(month), int(day)) if len(year) > 1 else None


def _day_number(text: str, order: str, first_year: int = FIRST_YEAR) -> float:
    """Return the days since 1970, or NaN."""
    if fields := _fields(text, order):
        year, month, day = fields
        with suppress(ValueError):
            full = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
            return float(date(full, month, day).toordinal() - _EPOCH)
    return np.nan


def _day_from_number(text: str) -> float:
    """Return the days since 1970 for a date that was saved as a number, or NaN."""
    if not (found := _AS_NUMBER.fullmatch(text)):
        return np.nan
    if found[1]:
        return float(found[1].replace(",", ".")) + _SERIAL_ZERO
    return _day_number("-".join(found.groups()[1:]), "year")


def _seconds(time: str) -> float:
    """Return a time's seconds since midnight, or NaN if there is no such time."""
    hour, minute, second = [*map(int, re.findall(r"\d+", time)), 0, 0, 0][:3]
    if "m" in time.lower() and hour <= 12:
        hour = hour % 12 + 12 * ("p" in time.lower())
    seconds = hour * 3600 + minute * 60 + second
    return seconds if seconds <= 86400 and minute < 60 and second <= 60 else np.nan


def _offset(zone: str) -> float:
    """Return how many seconds a zone is ahead of UTC, or NaN for no zone."""
    if not (found := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone.replace("UTC", ""))):
        return _HOURS_FROM_UTC.get(zone.upper(), np.nan) * 3600.0
    return int(found[1] + "1") * (int(found[2]) % 24 * 3600 + int(found[3] or 0) % 60 * 60)


def _first_year(short_years: set[int]) -> int:
    """Return where the century starts for two-digit years. An unbroken run across 49 and 50 stays whole."""
    years = np.array(sorted((year - FIRST_YEAR) % 100 for year in short_years))
    gaps = np.diff(years, append=years[0] + 100)
    if gaps.max() < 5 * gaps[-1]:
        return FIRST_YEAR
    start, half = years[gaps.argmax() + 1], (100 - gaps.max()) // 2
    return int(FIRST_YEAR + (start + half) % 100 - half)


class DateParser(ColumnParser):
    """Reads a column of dates that share an order of day and month."""

    noun, option = "date", "date_order"

    def __init__(self, name: str, hints: Hints) -> None:
        super().__init__(name, hints)
        self.exact_type = pa.timestamp("us")
        self._days: dict[str, None] = {}  # the distinct days as written, in order of appearance
        self._offsets: set[float] = set()
        self._has_local_times = False
        self._proofs: dict[str, str] = {}  # for each order, a day that needs it
        self._order: str | None = None
        self._first_year: int | None = FIRST_YEAR

    def survey(self, cells: Cells) -> None:
        if (plain := cells.parsed(self._plain)) is not None:
            self._offsets |= {0} if plain.type.tz else set()
            self._has_local_times |= not plain.type.tz
            return
        parts = cells.parsed(_split)
        readable = by_distinct(parts.days, looks_like_date).astype(bool) & ~np.isnan(parts.seconds)
        offsets = parts.offsets[readable]
        self._offsets.update(np.unique(offsets[~np.isnan(offsets)]).tolist())
        self._has_local_times |= bool(np.isnan(offsets).any())
        days = parts.days.filter(readable).unique().to_pylist()
        self._days.update(dict.fromkeys(days))
        for text in filter(_THREE_NUMBERS.fullmatch, days):
            day, month = _day_number(text, "day"), _day_number(text, "month")
            self.has_ambiguous_values |= day < month or day > month
            if order := _needed_order(text):
                self._proofs.setdefault(order, text)
        self.proven = set(self._proofs)
        if not all(map(self.hints.is_blank, cells.texts.filter(~readable).to_pylist())):
            self.exact_type = None

    def settle(self, elsewhere: set[str]) -> None:
        hints, trained = self.hints, self.hints.trained
        if numbered := list(filter(_THREE_NUMBERS.fullmatch, self._days)):
            self._order = hints.date_order or (trained and trained.date_order) or None
            self._order = self._order or self._guess_order(numbered, elsewhere)
            if self.needs_proof and elsewhere and self._order not in elsewhere:
                fault = f"dates are read with the {self._order} first, but not those of the other columns"
                self.doubt(f"In {self.name!r}, {fault}. {_ADVICE}")
            self.spell(date_order=self._order)
        years = {fields[0] for text in self._days if (fields := _fields(text, self._order or "day"))}
        short = {int(year) for year in years if len(year) == 2}
        if hints.first_year or trained:
            self._first_year = hints.first_year or hints.trained_first_year
        elif short:
            self._first_year = _first_year(short)
        self.spell(is_abbreviated=bool(short) and len(short) == len(years) and not hints.first_year)
        if trained:
            self.spell(zone=trained.zone)
        elif self._offsets and not self._has_local_times:
            minutes = int(min(self._offsets)) // 60 if len(self._offsets) == 1 else 0
            self.spell(zone=offset_name(minutes), needs_offset=len(self._offsets) > 1)
        if self._offsets or hints.missing:
            self.exact_type = None

    def _guess_order(self, days: list[str], elsewhere: set[str]) -> str | None:
        """Return the order that the column or the other columns show, or None."""
        if len(self.proven) == 2:
            self.doubt(
                f"In {self.name!r}, {self._proofs['day']!r} and {self._proofs['month']!r} disagree. {_ADVICE}"
            )
        order = only(self.proven or elsewhere)
        numbers = {
            each: np.array([_day_number(text, each) for text in days]) for each in ("day", "month", "year")
        }
        for each in ("day", "month") if len(days) > 12 else ():
            dates = numbers[each].astype("datetime64[D]")
            is_monthly = (dates == dates.astype("datetime64[M]")).all()
            if is_monthly and not order:
                order = each
        usual, rival = numbers[order or "day"], numbers["year"]
        fits_better = np.isnan(usual).any() or (len(days) > 12 and np.ptp(rival) * 3 < np.ptp(usual))
        if not np.isnan(rival).any() and fits_better:
            advice = "Set date_order to 'year', 'day' or 'month', whichever comes first."
            self.doubt(f"In {self.name!r}, {days[0]!r} may have the year first. {advice}")
            return "year"
        if order:
            self.note(f"dates were read with the {order} first.")
        return order

    def convert(self, cells: Cells) -> pd.api.extensions.ExtensionArray:
        if (plain := cells.parsed(self._plain)) is not None:
            self.count_plain(plain, set())
            local = plain.cast(pa.timestamp("us")).to_pandas()
            return self._in_zone(local, np.full(len(local), 0 if plain.type.tz else np.nan)).array
        parts, is_code = cells.parsed(_split), cells.are_among(self.hints.missing)
        seconds = np.round(self._day_numbers(cells, parts, is_code) * 86400) + parts.seconds
        readable = ~np.isnan(seconds) & ~is_code
        self.count(cells, readable)
        ticks = np.where(readable, seconds, 0).astype(np.int64) * _MICROSECONDS + parts.microseconds
        values = self._in_zone(pd.Series(ticks.view("datetime64[us]")).where(readable), parts.offsets)
        if self.spelling.is_abbreviated and not self.hints.trained and readable.any():
            first, last = values.min().year, values.max().year
            self.note(f"two-digit years were read as {first} to {last}. If they are not, set first_year.")
        return values.reindex(range(len(values) + 1)).array.take(cells.codes)

    def _day_numbers(self, cells: Cells, parts: _Parts, is_code: np.ndarray) -> np.ndarray:
        """Return each distinct value's days since 1970. One that only another order can read is an error."""
        order, first_year = self._order or "day", self._first_year or FIRST_YEAR
        other = "day" if order == "month" else "month"
        days = by_distinct(parts.days, lambda text: _day_number(text, order, first_year)).astype(float)
        rivals = by_distinct(parts.days, lambda text: _day_number(text, other, first_year)).astype(float)
        advice = _ADVICE if cells.rows is not None else "Write the dates with the year first."
        if not self._order and (is_ambiguous := ((days < rivals) | (days > rivals)) & ~is_code).any():
            fault = f"{cells.first(is_ambiguous)} can be read with the day or the month first"
            self.doubt(f"In {self.name!r}, {fault}. {advice}")
        if (is_reversed := np.isnan(days) & ~np.isnan(rivals) & ~is_code).any():
            if self.hints.trained or np.isnan(days).all() or not self.hints.date_order:
                fault = f"dates are read with the {order} first, but {cells.first(is_reversed)} cannot be"
                self.doubt(f"In {self.name!r}, {fault}. {advice}")
            days = days if self.hints.date_order else np.fmax(days, np.where(is_reversed, rivals, np.nan))
        if self._first_year is None:
            is_short = by_distinct(parts.days, lambda text: len((_fields(text, order) or [""])[0]) == 2)
            if is_short.any():
                advice = "Write all four digits" + ", or set first_year" * (cells.rows is not None)
                self.doubt(f"In {self.name!r}, the century of {cells.first(is_short)} is unknown. {advice}.")
        if self.hints.kind and not self.hints.in_frame and np.isnan(days).any():
            numbers = np.where(is_code, np.nan, by_distinct(parts.days, _day_from_number))
            if not np.isnan(numbers).all():
                self.note("numbers were read as a spreadsheet's dates, or as year, month and day.")
            days = np.fmax(days, numbers)
        return days

    def _in_zone(self, local: pd.Series, offsets: np.ndarray) -> pd.Series:
        """Move the times that have an offset to the column's zone. With no zone, each keeps its clock."""
        if not self.spelling.zone or np.isnan(offsets).all():
            return local
        utc = (local - (offsets * _MICROSECONDS).astype("timedelta64[us]")).dt.tz_localize("UTC")
        moved = utc.dt.tz_convert(self.spelling.zone)
        return moved if moved.count() == local.count() else moved.dt.tz_localize(None).fillna(local)

    def _plain(self, cells: Cells) -> pa.ChunkedArray | None:
        """Return the dates if a program wrote them in ISO form, which pyarrow converts many times faster."""
        if cells.sample and not self.hints.missing and all(map(_is_iso, cells.sample)):
            with suppress(pa.ArrowInvalid):
                return cells.text.cast(pa.timestamp("us", "UTC" if min(cells.sample).endswith("Z") else None))
        return None

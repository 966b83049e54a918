"""Dates as people write them. Month names are English whatever the system's language."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_DAY_AND_TIME = (
    r"(?i)^(?P<day>.+?)(?:[ T,_]+(?P<time>\d\d?[:.]\d\d(?:[:.]\d\d)?(?: ?[AP]M)?|\d\d? ?[AP]M)"
    r"(?:[.,](?P<fraction>\d+))?(?P<half> ?[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_split_time = re.compile(_DAY_AND_TIME).match
_YEAR_FIRST = re.compile(r"([12]\d{3})([-/.])(\d\d?)\2(\d\d?)|(9999|0001)(-)(12|01)-(31|01)")
_YEAR_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)/((?:19|20)\d\d)")
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/]|\.(?=\d\d?\. ?\d{4}|\d\d\.)|\. )(\d\d?)\2(\d{4}|\d\d)")
_WITH_NAME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?)?([a-z]{3,9})\.?[-/ ]?"
    r"(?:(\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ]))?(\d{4}|\d\d)"
)
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_ZERO = date(1899, 12, 30).toordinal() - _EPOCH
_MICROSECONDS = 1_000_000


@dataclass(frozen=True)
class Dates:
    values: pd.Series  # NaT where the text is no date in the order asked for
    by_order: dict[str, np.ndarray]  # day numbers of the distinct days, for each order; empty if none matters
    day_texts: list[str]


def looks_like_date(text: str) -> bool:
    day = found["day"] if (found := _split_time(text)) else ""
    return any(not np.isnan(_day_number(day, order)) for order in ("day", "month"))


def parse_dates(text: pa.Array, order: str) -> Dates:
    """Days, times and zones are read apart, since each has few distinct values even in a long column."""
    day, time, fraction, half, zone = (
        p.fill_null("") for p in pc.extract_regex(text, _DAY_AND_TIME).flatten()
    )
    days = day.dictionary_encode()
    day_texts = days.dictionary.to_pylist()
    by_order = {order: np.array([_day_number(each, order) for each in day_texts])}
    seconds = by_order[order][days.indices.to_numpy()] * 86400
    seconds += _each(pc.binary_join_element_wise(time, half, pa.scalar("", time.type)), _seconds)
    offsets = _each(zone, _offset)
    known = ~np.isnan(seconds)
    micro = pc.cast(pc.utf8_slice_codeunits(pc.utf8_rpad(fraction, 6, "0"), 0, 6), pa.int64()).to_numpy()
    ticks = np.where(known, seconds - np.nan_to_num(offsets), 0).astype(np.int64) * _MICROSECONDS + micro
    values = pd.Series(ticks.view("datetime64[us]")).where(known)
    if len(zones := np.unique(offsets[known & ~np.isnan(offsets)])):
        shared = timezone(timedelta(seconds=int(zones[0]) if len(zones) == 1 else 0))
        values = values.dt.tz_localize("UTC").dt.tz_convert(shared)
    if not any(map(_THREE_NUMBERS.fullmatch, day_texts)):
        return Dates(values, {}, day_texts)
    for other in {"day", "month"} - {order}:
        by_order[other] = np.array([_day_number(each, other) for each in day_texts])
    return Dates(values, by_order, day_texts)


def from_numbers(numbers: np.ndarray) -> pd.Series:
    """Dates that were saved as 20240131 or as a spreadsheet's count of days; NaT for other numbers."""
    serial = np.where((numbers >= 10_000) & (numbers < 100_000), numbers + _SERIAL_ZERO, np.nan)
    compact = np.where((numbers > 1e7) & (numbers < 3e7) & (numbers == np.floor(numbers)), numbers, np.nan)
    dates = pd.to_datetime(pd.Series(compact).astype("Int64").astype("str"), format="%Y%m%d", errors="coerce")
    from_serial = pd.Series(pd.to_datetime((serial * 86400).round(), unit="s"))
    return dates.dt.as_unit("us").fillna(from_serial.dt.as_unit("us"))


def _each(text: pa.Array, read: Callable[[str], float]) -> np.ndarray:
    distinct = text.dictionary_encode()
    return np.array([read(each) for each in distinct.dictionary.to_pylist()])[distinct.indices.to_numpy()]


def _day_number(text: str, order: str) -> float:
    """Days since 1970, or NaN."""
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
    elif (found := _WITH_NAME.fullmatch(text.lower())) and (found[1] or found[3] or len(found[4]) == 4):
        year, month, day = found[4], _MONTH.get(found[2], 0), found[1] or found[3] or "1"
    else:
        return np.nan
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    try:
        return float(date(century + int(year), int(month), int(day)).toordinal() - _EPOCH)
    except ValueError:
        return np.nan


def _seconds(time: str) -> float:
    hour, minute, second = [*map(int, re.findall(r"\d+", time)), 0, 0, 0][:3]
    if time[-1:] in ("M", "m") and hour <= 12:
        hour = hour % 12 + 12 * (time[-2] in "Pp")
    seconds = hour * 3600 + minute * 60 + second
    return seconds if seconds <= 86400 and minute < 60 and second <= 60 else np.nan


def _offset(zone: str) -> float:
    if not zone[1:2].isdigit():
        return 0.0 if zone else np.nan
    seconds = int(zone[1:3]) % 24 * 3600 + int(zone[3:].lstrip(":") or 0) % 60 * 60
    return -seconds if zone[0] == "-" else seconds

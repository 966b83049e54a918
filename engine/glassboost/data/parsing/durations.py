"""Durations and times of day. A time of day is the duration since midnight, as it is in a spreadsheet."""

import re

import numpy as np
import pandas as pd

from glassboost.data.parsing.cells import Cells, matches
from glassboost.data.parsing.parser import ColumnParser
from glassboost.data.parsing.spelling import DURATION
from glassboost.extras import pc

HALF_OF_DAY = r" ?[AaPp]\.? ?[Mm]\.?"
_CLOCK = r"(-?\d{1,4} days?,? \+?|-)?\d{1,6}:[0-5]\d(:[0-5]\d)?([.,]\d{1,9})?"
_ISO = r"-?P\d{1,4}D|-?P(\d{1,4}D)?T(\d{1,6}H)?(\d{1,6}M)?(\d{1,9}(\.\d+)?S)?"
_WORDS = r"(\d{1,4}(\.\d+)? ?(D|days?|h|hours?|m|min|minutes?|s|sec|seconds?) ?)"
_DURATION = rf"{_CLOCK}|(1[0-2]|0?[1-9])(:[0-5]\d){{0,2}}{HALF_OF_DAY}|{_ISO}|{_WORDS}{{2,4}}"
_match_duration = re.compile(_DURATION, re.ASCII).fullmatch


def looks_like_duration(text: str) -> bool:
    """Return whether the text can only be a duration or a time of day."""
    return text != "PT" and bool(_match_duration(text.replace("\u202f", " ")))  # PT alone is Portugal


def count_durations(texts: list[str]) -> int:
    """Return how many texts are durations. This includes 45m, which on its own might be metres."""
    return sum(looks_like_duration(text) or bool(re.fullmatch(_WORDS, text)) for text in texts)


def parse_durations(cells: Cells) -> np.ndarray:
    """Return the distinct values as durations, or NaT.

    As in a spreadsheet, 8:30 is hours and minutes, and 8:30.5 is minutes and seconds.
    """
    texts = cells.texts
    is_duration = matches(texts, rf"^({_DURATION}|-?{_WORDS})$")
    is_afternoon = matches(texts, rf"\d{HALF_OF_DAY}$") & matches(texts, "[Pp]")
    has_twelve = matches(texts, rf"^12(:.*)?{HALF_OF_DAY}$")
    for pattern, replacement in (
        (rf"^(\d+){HALF_OF_DAY}$", r"\1:00"),
        (rf"(\d){HALF_OF_DAY}$", r"\1"),
        (r"(:\d\d),", r"\1."),
        (r"^(-?)(\d+:\d\d\.)", r"\10:\2"),
        (r"(^|[-+ ])(\d+:\d\d)$", r"\1\2:00"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    values = np.full(len(texts), np.timedelta64("NaT"), "timedelta64[us]")
    values[is_duration] = pd.to_timedelta(texts.filter(is_duration).to_pylist(), errors="coerce").to_numpy()
    return values + (is_afternoon.astype(int) - has_twelve) * np.timedelta64(12, "h")


class DurationParser(ColumnParser):
    """Reads a column of durations or times of day."""

    noun = "duration"

    def settle(self, elsewhere: set[str]) -> None:
        self.spell(unit=DURATION)

    def convert(self, cells: Cells) -> np.ndarray:
        values = parse_durations(cells)
        values[cells.are_among(self.hints.missing)] = np.timedelta64("NaT")
        readable = ~np.isnat(values)
        self.count(cells, readable)
        is_short = matches(cells.texts, r"^-?\d+:\d\d$")
        if is_short.any():
            self.spell(is_abbreviated=True)
            self.note("times such as 8:30 were read as hours and minutes.")
            # A playing time is written 3:45 below an hour, and 1:02:03 above it.
            if (has_seconds := matches(cells.texts, r"^\d+:\d\d:([1-5]\d|0[1-9])$")).any():
                self.doubt(
                    f"In {self.name!r}, {cells.first(is_short)} may be hours or minutes, since "
                    f"{cells.first(has_seconds)} has seconds. Write every value with hours and seconds, or "
                    "set the kind to category."
                )
        return np.append(values, np.timedelta64("NaT")).take(cells.codes)

"""From a column of text to values. The reader, training and scoring all go through these parsers."""

import re
import unicodedata
from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from glassboost.data.parsing.categories import CategoryParser, TruthParser
from glassboost.data.parsing.cells import PADDING, Cells, matches
from glassboost.data.parsing.dates import DateParser, looks_like_date, may_be_date, parse_dates
from glassboost.data.parsing.durations import (
    DurationParser,
    count_durations,
    looks_like_duration,
    parse_durations,
)
from glassboost.data.parsing.missing import means_no_number
from glassboost.data.parsing.numbers import CODE, NumberParser, may_be_number, parse_numbers, unit_of
from glassboost.data.parsing.parser import ColumnParser, Hints
from glassboost.data.parsing.spelling import DURATION, SECONDS

_PLAIN = {".": r"-?(0|[1-9]\d{0,14})(\.\d+)?", ",": r"-?(0|[1-9]\d{0,14})"}  # numbers, by the decimal mark
_is_code = re.compile(CODE, re.ASCII).fullmatch


@lru_cache(maxsize=2**14)
def kind_of(cell: str) -> str:
    """Return "" for an empty cell; else "missing", "date", "duration", "text", or "number" and its unit."""
    if not cell.strip(" ,;"):
        return ""
    if means_no_number(cell):
        return "missing"
    if looks_like_date(cell):
        return "date"
    if looks_like_duration(cell):
        return "duration"
    unit = unit_of(cell)
    return "text" if unit is None else f"number{unit}"


def is_word(text: str) -> bool:
    """Return True if no parser can read the text as a number, date or duration, so that none need try."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ").strip(PADDING)
    return not (may_be_number(text) or may_be_date(text) or count_durations([text.removeprefix("-")]))


def choose_parser(name: str, cells: Cells, hints: Hints) -> ColumnParser:
    """Return the parser that the hints ask for, or that a sample of the cells suggests."""
    if hints.kind in ("category", "date"):
        return (DateParser if hints.kind == "date" else CategoryParser)(name, hints)
    if hints.takes_truths and any(cell.strip().lower() in TruthParser.words for cell in cells.sample):
        return TruthParser(name, hints)
    if hints.from_model and hints.trained and hints.trained.unit != SECONDS:
        return (DurationParser if hints.trained.unit == DURATION else NumberParser)(name, hints)
    seen = [cell for cell in cells.sample if not hints.is_blank(cell)]
    seen = seen or [cell for cell in cells.texts[:200].to_pylist() if not hints.is_blank(cell)]
    kinds = [kind_of(cell) for cell in seen]
    if not hints.kind and kinds.count("date") * 2 >= max(len(kinds), 1):
        return DateParser(name, hints)
    if "duration" in kinds and count_durations(seen) * 2 >= len(kinds):
        return DurationParser(name, hints)
    if hints.kind or sum(kind.startswith("number") for kind in kinds) * 5 >= len(kinds):
        return NumberParser(name, hints)
    return CategoryParser(name, hints)


def comparable_values(texts: list[str], decimal: str, date_order: str | None) -> list[Hashable]:
    """Return for each text a key that is equal for every spelling of one number, date or duration.

    Other text has the key None, and so has a code such as 007. A key depends on its own text alone.
    """
    # Most categories are words or plain numbers, which need no parser, and so no pyarrow.
    is_plain = re.compile(_PLAIN[decimal], re.ASCII).fullmatch
    keys: dict[str, Hashable] = {text: ("", float(text)) for text in texts if is_plain(text)}
    if others := [text for text in texts if not (text in keys or _is_code(text) or is_word(text))]:
        keys.update(zip(others, _parsed_values(others, decimal, date_order), strict=True))
    return list(map(keys.get, texts))


def _parsed_values(texts: list[str], decimal: str, date_order: str | None) -> list[Hashable]:
    """Return the keys of `comparable_values`, by trying each parser."""
    cells = Cells.of(texts)
    numbers = parse_numbers(cells.texts)
    readings = [(numbers.units, np.where(matches(cells.texts, CODE), np.nan, numbers.values(decimal)))]
    if np.isnan(readings[0][1]).any():
        seconds, offsets = parse_dates(cells, date_order)
        readings.append((np.char.add("date ", offsets.astype(str)), seconds))
        readings.append((np.full(len(seconds), DURATION), parse_durations(cells) / np.timedelta64(1, "s")))
    keys: list[Hashable] = [None] * len(cells.texts)
    for units, values in readings:
        for place in np.flatnonzero(~np.isnan(values)).tolist():
            keys[place] = (str(units[place]), float(values[place]))
    return [keys[code] for code in cells.codes.tolist()]

"""Where a table ends: above any totals and footnotes."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.finding import Finding
from glassboost.data.names import listed
from glassboost.data.numbers import parse_numbers, proven_mark
from glassboost.data.reading.grid import TEXT, Body, Rows, rows_named
from glassboost.data.reading.layout import Pattern, filled, kind_of

TOP_ROWS, TAIL_ROWS = 50, 200
_is_total = re.compile(
    r"(?i)((grand|overall) )?(totals?|totale|sum|summe|gesamt|totaal)\b.{0,20}|all"
).fullmatch
_is_mean = re.compile(r"(?i)(averages?|avg\.?|mean|mittelwert|durchschnitt):?").fullmatch
_is_footnote = re.compile(
    r"(?i)(sources?|notes?|footnotes?)\b|[*#©†`]|\(?\d+ (rows|records)|end of|\x1a"
).match


def drop_footer(top: Rows, end: Body, count: int, again: Callable[[], Iterable[Body]]) -> list[Finding]:
    """Trim the last rows of a table of `count`. To check totals, `again` gives all its rows once more."""
    tail, numbers, notes = end.cells(0, len(end.rows)), end.rows, []
    pattern = Pattern(top[: max(count * 2 // 3, 2)])
    stop = len(tail)
    while stop > 1 and not _is_solid(tail[stop - 1], pattern):
        stop -= 1
    while stop < len(tail) and not _starts_footer(tail[stop], pattern, numbers[stop] > numbers[stop - 1] + 1):
        stop += 1
    if stop < len(tail):
        text = " ".join(filter(None, tail[stop]))
        notes.append(Finding(f"Left out {rows_named(numbers[stop:])}, below the table: {listed([text])}."))

    def sums_up(row: list[str], start: int) -> bool:
        return _is_summary(row, tail[:start], pattern, partial(_add_up, again, numbers[start - 1]))

    has_two = stop > 3 and any(_is_mean(cell) for row in tail[stop - 2 : stop] for cell in row)
    for start in (stop - 2, stop - 1) if has_two else (stop - 1,):
        if start > 1 and all(sums_up(row, start) for row in tail[start:stop]):
            for row, number in zip(tail[start:stop], numbers[start:stop], strict=True):
                what = "averages" if any(map(_is_mean, row)) else "totals"
                notes.append(Finding(f"Left out row {number:,}: it holds {what}."))
            stop = start
            break
    end.keep(np.arange(len(tail)) < stop)
    return notes


def _is_solid(row: list[str], pattern: Pattern) -> bool:
    if (
        _is_footnote(row[0])
        and not any(map(_is_footnote, pattern.values[0]))
        and (": " in row[0] or not pattern.fits(row))
        and not pattern.familiar(row)
    ):
        return False
    return pattern.is_wide(row) and (pattern.fits(row) > 0 or not pattern.misfits(row))


def _starts_footer(row: list[str], pattern: Pattern, after_gap: bool) -> bool:
    """A row with few values is still data, unless it stands apart or reads like a note."""
    index, text = next(((index, cell) for index, cell in enumerate(row) if cell), (0, ""))
    if pattern.familiar(row) or not filled(row):
        return False
    if len(row) == 1:
        return kind_of(text) == "text" and bool(pattern.typed) and (after_gap or bool(_is_footnote(text)))
    longest = max((len(cell.split()) for cell in pattern.values[index]), default=0)
    is_prose = len(text.split()) > max(2 * longest, 3)
    return (
        after_gap
        or is_prose
        or bool(_is_footnote(text))
        or (index in pattern.typed and kind_of(text) == "text" and filled(row) == 1)
    )


def _is_summary(
    row: list[str], data: Rows, pattern: Pattern, add_up: Callable[[list[int]], tuple[np.ndarray, np.ndarray]]
) -> bool:
    """Totals or averages that say so, and are right or have no other words; or totals without a word."""
    above = Pattern(data)
    words = [index for index, cell in enumerate(row) if kind_of(cell) == "text"]
    new = [row[index] for index in words if not above.values[index][row[index]]]
    is_mean = any(map(_is_mean, new))
    says_so = is_mean or any(map(_is_total, new))
    has_labels = any(kind_of(cell) in ("text", "date") for cell in data[-1])
    if not says_so and (words or not has_labels or any(kind_of(cell) == "date" for cell in row)):
        return False
    stands_alone = len(words) == 1 and sum(kind_of(cell) == "text" for cell in data[-1]) != 1
    if says_so and stands_alone and not is_mean:  # "Average" may be a rating, so its numbers must prove it
        return True
    if not (places := [index for index in pattern.typed if kind_of(row[index]).startswith("number")][:12]):
        return False
    sums, counts = add_up(places)
    stated = _either_way(pa.chunked_array([[row[index] for index in places]], TEXT))
    found = sums / np.maximum(counts, 1) if is_mean else sums
    agrees = ((stated != 0) & np.isclose(found, stated, rtol=0.01)).any(axis=0)
    return bool(agrees.any() if says_so else agrees.all() and len(data) > 2)


def _add_up(
    again: Callable[[], Iterable[Body]], last_row: int, places: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the count of these columns' numbers down to that row, by decimal mark and column."""
    sums, counts = np.zeros((2, 2, len(places)))
    for body in again():
        if count := int(np.searchsorted(body.rows, last_row, "right")):
            for place, index in enumerate(places):
                values = _either_way(body.columns[index][:count])
                sums[:, place] += values.sum(axis=1, where=np.isfinite(values))
                counts[:, place] += np.isfinite(values).sum(axis=1)
    return sums, counts


def _either_way(cells: pa.ChunkedArray) -> np.ndarray:
    text = pc.utf8_trim_whitespace(cells.cast(TEXT)).combine_chunks()
    with suppress(pa.ArrowInvalid):  # plain numbers need none of the slow parsing
        plain = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        with_point = text.filter(pc.match_substring(text, "."))[:100].to_pylist()
        if not with_point or proven_mark(with_point):
            return np.array([plain, plain])
    return np.array([parse_numbers(text.fill_null(""), mark).values for mark in ".,"])

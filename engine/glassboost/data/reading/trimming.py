"""Leaving out what is not data: empty rows and columns, repeated headers, totals and footnotes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.finding import Finding
from glassboost.data.names import counted, listed
from glassboost.data.numbers import parse_numbers
from glassboost.data.reading.grid import TEXT, Body, Rows, sample
from glassboost.data.reading.layout import Pattern, filled, kind_of
from glassboost.errors import FileError

_TAIL_ROWS = 200
_is_total = re.compile(
    r"(?i)((grand|overall) )?(totals?|totale|sum|summe|gesamt|totaal)\b.{0,20}|all"
).fullmatch
_is_footnote = re.compile(
    r"(?i)(sources?|notes?|footnotes?)\b|[*#©†`]|\(?\d+ (rows|records)|end of|\x1a"
).match


def trim(body: Body, names: list[str], keep_end: bool) -> list[int]:
    """Trim the body and note what went. Returns the positions of the columns that stay."""
    kept = [i for i, name in enumerate(names) if name or not _is_void(body.columns[i])]
    body.columns = [body.columns[index] for index in kept]
    if not kept:
        body.keep(np.zeros(len(body.rows), bool))
    end = body.rows[-1] if len(body.rows) else 0
    empty = _rows_equal(body, [""] * len(kept))
    blank_rows = body.rows[empty]
    body.keep(~empty)
    if len(kept) > 1 and (repeats := _rows_equal(body, [names[index] for index in kept])).any():
        body.notes.append(Finding(f"Left out {rows_named(body.rows[repeats])}: the header again."))
        body.keep(~repeats)
    if not keep_end and len(body.rows) > 1:
        _drop_footer(body)
    if len(body.rows) and len(
        inside := blank_rows[(blank_rows > body.rows[0]) & (blank_rows < body.rows[-1])]
    ):
        body.notes.append(Finding(f"Left out {rows_named(inside)}: empty."))
    _check_lengths(body, len(names), kept[-1] + 1 if kept else 0, end)
    return kept


def rows_named(rows: np.ndarray) -> str:
    if len(rows) == 1:
        return f"row {rows[0]:,}"
    if rows[-1] - rows[0] == len(rows) - 1:
        return f"rows {rows[0]:,} to {rows[-1]:,}"
    return f"{len(rows):,} rows between rows {rows[0]:,} and {rows[-1]:,}"


def _is_void(cells: pa.ChunkedArray) -> bool:
    if cells.type != TEXT or any(cell.strip(" ,;") for cell in sample(cells)):
        return False
    return not pc.any(pc.match_substring_regex(cells, r"[^\s,;]")).as_py()


def _rows_equal(body: Body, texts: list[str]) -> np.ndarray:
    """Which rows hold exactly these texts. Nearly all are ruled out by the first column."""
    equal = np.ones(len(body.rows), bool)
    for cells, text in zip(body.columns, texts, strict=True):
        if not equal.any():
            break
        places = slice(None) if equal.all() else np.flatnonzero(equal)
        cells = cells if isinstance(places, slice) else cells.filter(equal)
        if cells.type == TEXT:
            equal[places] = np.array(pc.equal(pc.ascii_trim_whitespace(cells), text).fill_null(not text))
        else:
            equal[places] = np.array(cells.is_null()) & (not text)
    return equal


def _drop_footer(body: Body) -> None:
    count = len(body.rows)
    start = max(count - _TAIL_ROWS, 0)
    judged = Body(body.columns[:60], body.rows)
    tail, numbers = judged.cells(start, count), body.rows[start:]
    pattern = Pattern(judged.cells(0, min(max(count * 2 // 3, 2), 50)))
    solid = len(tail)
    while solid > 1 and not _is_solid(tail[solid - 1], pattern):
        solid -= 1
    end = solid
    while end < len(tail) and not _starts_footer(tail[end], pattern, numbers[end] > numbers[end - 1] + 1):
        end += 1
    if end < len(tail):
        text = " ".join(filter(None, tail[end]))
        body.notes.append(
            Finding(f"Left out {rows_named(numbers[end:])}, below the table: {listed([text])}.")
        )
        body.keep(np.arange(count) < start + end)
    if end > 2 and _is_totals(body, tail[:end], pattern):
        body.notes.append(Finding(f"Left out row {numbers[end - 1]:,}: it holds totals."))
        body.keep(np.arange(len(body.rows)) < len(body.rows) - 1)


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


def _is_totals(body: Body, tail: Rows, pattern: Pattern) -> bool:
    """A last row that says so and adds up or has no other words; or one that adds up without a word."""
    row, above = tail[-1], Pattern(tail[:-1])
    words = [index for index, cell in enumerate(row) if kind_of(cell) == "text"]
    says_so = any(_is_total(row[index]) and not above.values[index][row[index]] for index in words)
    has_labels = any(kind_of(cell) in ("text", "date") for cell in tail[-2])
    if not says_so and (words or not has_labels or any(kind_of(cell) == "date" for cell in row)):
        return False
    if says_so and len(words) == 1 and sum(kind_of(cell) == "text" for cell in tail[-2]) != 1:
        return True
    sums = []
    for index in [index for index in pattern.typed if kind_of(row[index]).startswith("number")][:12]:
        cells = pc.utf8_trim_whitespace(body.columns[index].cast(TEXT)).fill_null("").combine_chunks()
        readings = [np.nan_to_num(parse_numbers(cells, mark).values, posinf=0, neginf=0) for mark in ".,"]
        sums.append(any(each[-1] and np.isclose(each[:-1].sum(), each[-1], rtol=0.01) for each in readings))
        if says_so and sums[-1]:
            return True
    return bool(sums) and all(sums) and len(body.rows) > 3


def _check_lengths(body: Body, width: int, used: int, end: int) -> None:
    """Rows with too many values cannot be placed; rows with too few may be cut off."""
    numbers = np.fromiter(body.fields, np.int64, len(body.fields))
    numbers = numbers[np.isin(numbers, body.rows)]
    lengths = np.array([body.fields[number] for number in numbers.tolist()], np.int64)
    if len(long := numbers[lengths > width]):
        raise FileError(
            f"Row {long[0]:,} has {body.fields[long[0]]} values for {counted(width, 'column')}. A value that "
            "holds the separator needs quotation marks. Mend the row, or set separator or last_row."
        )
    short = numbers[lengths < used]
    if body.open_ended and short.tolist() == [end] and len(body.rows) > 2:
        raise FileError(
            f"It seems cut off: it ends in row {end:,}, after {body.fields[end]} of {used} values. "
            f"Fetch it again, or set last_row to {end - 1} to read the complete rows."
        )
    if len(short):
        text = f"There are too few values in {rows_named(short)}; the last columns count as missing there."
        body.notes.append(Finding(text, level="warning"))

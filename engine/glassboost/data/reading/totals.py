"""Rows that sum up other rows. A label suggests one, and arithmetic confirms it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.finding import Finding
from glassboost.data.parsing import kind_of
from glassboost.data.parsing.cells import EITHER_WAY, TEXT, Cells, matches
from glassboost.data.parsing.numbers import parse_numbers
from glassboost.data.reading.grid import RowBlock, Rows
from glassboost.data.reading.layout import RowPattern

Data = Callable[[], Iterator[RowBlock]]  # gives a table's rows anew, in pieces
_CHECKED = 12  # columns
_SHEET_ROWS = 2**20  # subtotals come from spreadsheets, which hold no more rows than this
_TOTAL = "totals?|totale|sum|summe|gesamt|totaal"
_SUBTOTAL = rf"(?i)\b(sub|zwischen|gesamt)?({_TOTAL}|ergebnis)\b"
_is_total = re.compile(rf"(?i)((grand|overall) )?({_TOTAL})\b.{{0,20}}|all").fullmatch
_is_mean = re.compile(r"(?i)(averages?|avg\.?|mean|mittelwert|durchschnitt):?").fullmatch


def find_totals(tail: RowBlock, pattern: RowPattern, data: Data, notes: list[Finding]) -> int:
    """Return how many of a table's last rows stand above its totals and averages."""
    rows, stop = tail.cells(), len(tail.rows)
    has_two = stop > 3 and any(_is_mean(cell) for row in rows[-2:] for cell in row)
    for start in (stop - 2, stop - 1) if has_two else (stop - 1,):
        if start > 1 and all(
            _sums_up(row, rows[:start], tail.rows[start], pattern, data) for row in rows[start:]
        ):
            for row, number in zip(rows[start:], tail.rows[start:], strict=True):
                what = "averages" if any(map(_is_mean, row)) else "totals"
                notes.append(Finding(f"Left out row {number:,}: it holds {what}."))
            return start
    return stop


def find_subtotals(tail: RowBlock, pattern: RowPattern, data: Data) -> np.ndarray:
    """Return the rows that say "total" and sum up the group above them, if most such rows do."""
    none, last_rows = np.zeros(0, np.int64), tail.cells()
    places = [index for index, kind in pattern.typed.items() if kind.startswith("number")][:_CHECKED]
    has_label = re.compile(_SUBTOTAL).search
    # The last group's subtotal is among the last rows, so most tables need no further look.
    labels = {index for row in last_rows for index, cell in enumerate(row) if has_label(cell)}
    if not (labels and places) or tail.rows[-1] > _SHEET_ROWS:
        return none

    def labelled(body: RowBlock) -> RowBlock:
        return body.where(np.any([matches(body.columns[index], _SUBTOTAL) for index in labels], 0))

    found = RowBlock.joined(list(map(labelled, data())))
    if len(found.rows) < 2:
        return none
    stated = np.stack([_either_way(found.columns[index]) for index in places], axis=-1).swapaxes(0, 1)
    sums, _, sizes = _group_sums(data, found.rows, places)
    fits_group = np.asarray(_agrees(sums, stated).any(axis=(1, 2)))
    if fits_group[sizes > 1].sum() * 2 <= (sizes > 1).sum():
        return none
    # The others are totals too if they name a group, as "Asia Total" does and "Total Wine" does not.
    names = {"", "grand", "overall"}
    for body in data():
        for index in labels:
            names.update(
                name.strip().lower() for name in body.columns[index].unique().drop_null().to_pylist()
            )
    texts = (next(filter(has_label, (row[index] for index in labels)), "") for row in found.cells())
    names_group = [re.sub(_SUBTOTAL, "", text).strip(" :-()").lower() in names for text in texts]
    return found.rows[fits_group | names_group]


def _sums_up(row: list[str], above: Rows, end: int, pattern: RowPattern, data: Data) -> bool:
    """Return whether a row holds totals or averages of the rows before row `end`, the last being `above`.

    It must say so and be right, or say so and have no other words, or be right and have no words at all.
    """
    known = RowPattern(above).values
    words = [index for index, cell in enumerate(row) if kind_of(cell) == "text"]
    new = [row[index] for index in words if not known[index][row[index]]]
    is_mean = any(map(_is_mean, new))
    says_so = is_mean or any(map(_is_total, new))
    has_labels = any(kind_of(cell) in ("text", "date") for cell in above[-1])
    if not says_so and (words or not has_labels or any(kind_of(cell) == "date" for cell in row)):
        return False
    stands_alone = len(words) == 1 and sum(kind_of(cell) == "text" for cell in above[-1]) != 1
    if says_so and stands_alone and not is_mean:  # "Average" may be a rating, so its numbers must prove it
        return True
    places = [index for index in pattern.typed if kind_of(row[index]).startswith("number")][:_CHECKED]
    if not places:
        return False
    sums, counts, _ = _group_sums(data, np.array([end]), places)
    stated = _either_way(Cells.of([row[index] for index in places]).text)
    agrees = _agrees(sums[0] / np.maximum(counts[0], 1) if is_mean else sums[0], stated).any(axis=0)
    return bool(agrees.any() if says_so else agrees.all() and len(above) > 2)


def _agrees(found: np.ndarray, stated: np.ndarray) -> np.ndarray:
    """Return where a computed sum is within 1% of the stated one, which must not be 0."""
    return (stated != 0) & (np.abs(found - stated) <= 0.01 * np.abs(stated))


def _group_sums(data: Data, ends: np.ndarray, places: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add up some columns over the rows between one of `ends` and the next.

    Return the sums and the counts of numbers, as (groups, decimal marks, columns), and each group's size.
    """
    sums, counts = np.zeros((2, len(ends), 2, len(places)))
    sizes = np.zeros(len(ends), np.int64)
    for body in takewhile(lambda body: not len(body.rows) or body.rows[0] < ends[-1], data()):
        body = body.where((body.rows < ends[-1]) & ~np.isin(body.rows, ends))
        groups = ends.searchsorted(body.rows)
        sizes += np.bincount(groups, minlength=len(ends))
        for place, index in enumerate(places):
            for mark, values in enumerate(_either_way(body.columns[index])):
                is_number = np.isfinite(values)
                sums[:, mark, place] += np.bincount(groups[is_number], values[is_number], len(ends))
                counts[:, mark, place] += np.bincount(groups[is_number], minlength=len(ends))
    return sums, counts, sizes


def _either_way(cells: pa.ChunkedArray) -> np.ndarray:
    """Return the numbers with a decimal point and with a decimal comma, as (2, rows)."""
    text = pc.utf8_trim_whitespace(cells).combine_chunks().cast(TEXT)
    with suppress(pa.ArrowInvalid):  # plain numbers need none of the slow parsing
        plain = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        with_point = text.filter(pc.match_substring(text, "."))[:100].to_pylist()
        if not with_point or not all(map(EITHER_WAY.fullmatch, with_point)):
            return np.array([plain, plain])
    numbers = parse_numbers(text.fill_null(""))
    return np.array([numbers.values(mark) for mark in ".,"])

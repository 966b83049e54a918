"""Which rows and columns below the header are data: not empty ones, repeated headers, totals or footnotes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.finding import Finding
from glassboost.data.names import counted
from glassboost.data.parsing.cells import matches, sample
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.footer import find_footer
from glassboost.data.reading.grid import RowBlock, Rows, rows_named
from glassboost.data.reading.layout import JUDGED_COLUMNS, RowPattern
from glassboost.data.reading.totals import find_subtotals, find_totals
from glassboost.errors import FileError

_TOP_ROWS, _TAIL_ROWS = 50, 200
_FILLED = r"[^\s,;]"


@dataclass(frozen=True)
class Extent:
    """The part of a file that is data. Rows are numbered as in the file."""

    rows: int  # how many are data
    last_row: int
    left_out: np.ndarray  # the rows that are not data, in rising order
    columns: list[int]
    notes: list[Finding]

    def has(self, row: int) -> bool:
        """Return whether a row below the header is data."""
        return row <= self.last_row and row not in self.left_out

    def trim(self, body: RowBlock) -> RowBlock:
        """Return what is data in a piece of the file."""
        body = replace(body, columns=[body.columns[index] for index in self.columns])
        return body.where((body.rows <= self.last_row) & ~_is_among(body.rows, self.left_out))


def find_extent(
    pieces: Iterator[RowBlock], again: Callable[[], Iterator[RowBlock]], names: list[str], given: ReadOptions
) -> Extent:
    """Return the rows and columns that are data, in one pass over the pieces.

    `again` gives the pieces anew, in case totals have to be checked.
    """
    scan = _Scan(names)
    for body in pieces:
        scan.add(body)
    columns, empty, repeats = scan.columns, np.concatenate(scan.empty), np.concatenate(scan.repeats)
    if scan.tail is None or not scan.count:
        return Extent(0, 0, empty, columns, [])
    left_out, notes = np.union1d(empty, repeats), []
    if len(repeats):
        notes.append(Finding(f"Left out {rows_named(repeats)}: the header again."))

    def data() -> Iterator[RowBlock]:
        """Yield the first columns of the rows that still count as data."""
        return map(Extent(0, int(tail.rows[-1]), left_out, columns[:JUDGED_COLUMNS], []).trim, again())

    tail = replace(scan.tail, columns=[scan.tail.columns[index] for index in columns[:JUDGED_COLUMNS]])
    top = [[row[index] for index in columns[:JUDGED_COLUMNS]] for row in scan.top]
    pattern = RowPattern(top[: max(scan.count * 2 // 3, 2)])
    if given.last_row is None:
        tail = tail.head(find_footer(tail, pattern, notes))
    if given.totals != "keep":
        if len(subtotals := find_subtotals(tail, pattern, data)):
            notes.append(Finding(f"Left out {rows_named(subtotals)}: subtotals. Set totals to keep them."))
            left_out, tail = np.union1d(left_out, subtotals), tail.where(~np.isin(tail.rows, subtotals))
        if given.last_row is None:
            tail = tail.head(find_totals(tail, pattern, data, notes))
    last_row = int(tail.rows[-1] if len(tail.rows) else scan.first_row)
    count = last_row + 1 - scan.first_row - int(((left_out >= scan.first_row) & (left_out <= last_row)).sum())
    if len(inside := empty[(empty > scan.first_row) & (empty < last_row)]):
        notes.append(Finding(f"Left out {rows_named(inside)}: empty."))
    extent = Extent(count, last_row, left_out, columns, notes)
    notes += scan.check_lengths(extent)
    return extent


class _Scan:
    """Gathers, piece by piece, all that is needed to judge a file's rows."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self.columns = [index for index, name in enumerate(names) if name]
        self.empty, self.repeats = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        # These four leave out the empty rows and the repeated headers.
        self.top: Rows = []
        self.tail: RowBlock | None = None
        self.count = self.first_row = 0
        self._lengths = [np.zeros((0, 2), np.int64)]  # the number and length of each ragged row
        self._broken_row = 0  # the last row, if no line break follows it

    def add(self, body: RowBlock) -> None:
        known, names = set(self.columns), self._names
        # A column with no name stays once it has a value.
        self.columns = [i for i, cells in enumerate(body.columns) if i in known or not _is_empty(cells)]
        is_empty = _rows_equal(body, [""] * len(names), names)
        is_repeat = _rows_equal(body, names, names) & ~is_empty & (len(self.columns) > 1)
        self.empty.append(body.rows[is_empty])
        self.repeats.append(body.rows[is_repeat])
        self._lengths.append(np.array(list(body.lengths.items()), np.int64).reshape(-1, 2))
        self._broken_row = int(body.rows[-1]) if body.open_ended and len(body.rows) else 0
        places = np.flatnonzero(~(is_empty | is_repeat))
        if len(places) and len(self.top) < _TOP_ROWS:
            self.top += body.take(places[: _TOP_ROWS - len(self.top)]).cells()
            self.first_row = self.first_row or int(body.rows[places[0]])
        end = body.take(places[-_TAIL_ROWS:])
        if self.tail and len(places) < _TAIL_ROWS:
            end = RowBlock.joined([self.tail, end])
            end = end.take(np.arange(len(end.rows))[-_TAIL_ROWS:])
        self.tail, self.count = end, self.count + len(places)

    def check_lengths(self, extent: Extent) -> list[Finding]:
        """Raise for a row with too many values, or a last row that breaks off. Tell of other short rows."""
        rows, lengths = np.concatenate(self._lengths).T
        is_data = (rows <= extent.last_row) & ~_is_among(rows, extent.left_out)
        rows, lengths, width = rows[is_data], lengths[is_data], len(self._names)
        if (is_long := lengths > width).any():
            raise FileError(
                f"Row {rows[is_long][0]:,} has {lengths[is_long][0]} values for {counted(width, 'column')}. "
                "A value that holds the separator needs quotation marks. Mend the row, or set separator or "
                "last_row."
            )
        short = rows[lengths <= extent.columns[-1]]
        if short.tolist() == [end := self._broken_row] and extent.rows > 2:
            raise FileError(
                f"It seems cut off: it ends in row {end:,}, after {lengths[-1]} of {extent.columns[-1] + 1} "
                f"values. Fetch it again, or set last_row to {end - 1} to read the complete rows."
            )
        text = "There are too few values in {}; the last columns count as missing there."
        return [Finding(text.format(rows_named(short)), level="warning")] if len(short) else []


def _is_among(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return `np.isin` for rising numbers, in a time that does not grow with all of `others`."""
    near = others[slice(*others.searchsorted([rows[0], rows[-1] + 1]))] if len(rows) else rows
    return np.isin(rows, near)


def _is_empty(cells: pa.ChunkedArray) -> bool:
    """Return whether a column holds nothing but spaces and stray separators."""
    return not any(cell.strip(" ,;") for cell in sample(cells)) and not matches(cells, _FILLED).any()


def _rows_equal(body: RowBlock, texts: list[str], names: list[str]) -> np.ndarray:
    """Return which rows hold exactly these texts. The first column rules out nearly all."""
    equal = np.ones(len(body.rows), bool)
    for cells, text, name in zip(body.columns, texts, names, strict=True):
        if not equal.any():
            break
        places = slice(None) if equal.all() else np.flatnonzero(equal)
        cells = cells if isinstance(places, slice) else cells.filter(equal)
        if name:
            equal[places] = np.array(pc.equal(pc.ascii_trim_whitespace(cells), text).fill_null(not text))
        else:  # stray separators past the last column are no value
            equal[places] = ~matches(cells, _FILLED)
    return equal

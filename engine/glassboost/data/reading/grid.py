"""Blocks of rows, as every kind of file gives them before any parsing, and the limits on their size."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from glassboost import memory
from glassboost.errors import FileError

MOST_BYTES = 8 * 2**30  # after unpacking
MOST_ROWS = 100_000_000
MOST_COLUMNS = 50_000
HEAD_ROWS = 300  # the header must be among these, unless its row is given

Progress = Callable[[float], None]
Rows = list[list[str]]
MEMORY_ADVICE = "Keep fewer of its rows or columns, or train on a Dask cluster."


@dataclass(frozen=True)
class RowBlock:
    """Rows below the header, column by column. Unless the file stores types, a cell is text or null."""

    columns: list[pa.ChunkedArray]
    rows: np.ndarray  # each row's number in the file
    lengths: dict[int, int] = field(default_factory=dict)  # by row number, where not one value a column
    open_ended: bool = False  # no line break follows the last row

    @classmethod
    def joined(cls, pieces: list["RowBlock"]) -> "RowBlock":
        """Return the rows of all the blocks as one."""
        columns = [
            pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
            for parts in zip(*(piece.columns for piece in pieces), strict=True)
        ]
        return cls(columns, np.concatenate([piece.rows for piece in pieces]))

    def slice(self, start: int, stop: int) -> "RowBlock":
        return RowBlock([each[start:stop] for each in self.columns], self.rows[start:stop])

    def head(self, count: int) -> "RowBlock":
        return self.slice(0, count)

    def where(self, is_kept: np.ndarray) -> "RowBlock":
        """Return the rows that a boolean mask keeps."""
        if is_kept[: (count := int(is_kept.sum()))].all():
            return self.head(count)
        mask = pa.array(is_kept)
        return RowBlock([each.filter(mask) for each in self.columns], self.rows[is_kept])

    def take(self, places: np.ndarray) -> "RowBlock":
        """Return the rows at a few rising places that lie near each other."""
        near = self.slice(places[0], places[-1] + 1) if len(places) else self.head(0)
        return near.where(np.isin(near.rows, self.rows[places]))

    def cells(self) -> Rows:
        """Return the rows as lists of stripped text."""
        columns = [column.to_pylist() for column in self.columns]
        return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def rows_named(rows: np.ndarray) -> str:
    """Return rising row numbers in a few words, for a message."""
    if len(rows) == 1:
        return f"row {rows[0]:,}"
    if rows[-1] - rows[0] == len(rows) - 1:
        return f"rows {rows[0]:,} to {rows[-1]:,}"
    return f"{len(rows):,} rows between rows {rows[0]:,} and {rows[-1]:,}"


def check_rows(count: int) -> None:
    """Raise a FileError if there are no rows of data."""
    if not count:
        raise FileError("It has no rows of data.")


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Raise a FileError if a file has more bytes, rows or columns than the limits allow."""
    if size > MOST_BYTES:
        raise FileError(f"It is too large: the limit is {MOST_BYTES / 2**30:g} GB, unpacked.")
    for count, most, noun in ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise FileError(f"It is too large: the limit is {most:,} {noun}.")


class MemoryForecast:
    """Refuses a file as soon as its first pieces show that the whole would not fit in memory."""

    def __init__(self, progress: Progress, reads_all: bool = True) -> None:
        self._progress, self._reads_all, self._done = progress, reads_all, 0.0
        self._bytes = self._cells = 0

    def report(self, done: float) -> None:
        """Note the share of the file that has been read, and pass it on."""
        self._done = done
        self._progress(done)

    def add(self, body: RowBlock) -> RowBlock:
        """Count a piece that will be held, and return it."""
        for column in body.columns:
            self._bytes += column.get_total_buffer_size()
            self._cells += len(column)
        if self._bytes >= memory.WORTH_ASKING:
            done = self._done if self._reads_all and self._done else 1
            # The frame's values are made while the pieces are still held.
            memory.require(
                (self._bytes + 8 * self._cells) / done - self._bytes, "The rest of it", MEMORY_ADVICE
            )
        return body

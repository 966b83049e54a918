"""What every kind of file offers to the reader: rows of cells, with no meaning yet."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from glassboost.data.finding import Finding
from glassboost.errors import FileError

MOST_BYTES = 8 * 2**30  # after unpacking
MOST_ROWS = 100_000_000
MOST_COLUMNS = 50_000
HEAD_ROWS = 300  # the header must be among these, unless its row is given

TEXT = pa.large_string()  # what pandas keeps text in, so that no column is copied
Progress = Callable[[float], None]
Rows = list[list[str]]


@dataclass
class Body:
    """The rows below the header, column by column. Cells are text or floats; an empty one is null."""

    columns: list[pa.ChunkedArray]
    rows: np.ndarray  # each row's number in the file
    fields: dict[int, int] = field(default_factory=dict)  # by row number, where not one field a column
    open_ended: bool = False  # no line break follows the last row
    notes: list[Finding] = field(default_factory=list)

    def keep(self, kept: np.ndarray) -> None:
        count = int(kept.sum())
        mask = None if kept[:count].all() else pa.array(kept)
        self.columns = [each[:count] if mask is None else each.filter(mask) for each in self.columns]
        self.rows = self.rows[kept]

    def cells(self, start: int, stop: int) -> Rows:
        columns = [column[start:stop].to_pylist() for column in self.columns]
        return [
            ["" if cell is None else str(cell).strip() for cell in row] for row in zip(*columns, strict=True)
        ]


def check_size(*, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MOST_BYTES:
        raise FileError(f"It is too large: the limit is {MOST_BYTES / 2**30:g} GB, unpacked.")
    for count, most, noun in ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise FileError(f"It is too large: the limit is {most:,} {noun}.")


def sample(cells: pa.ChunkedArray, size: int = 40) -> list:
    """The values in a few stretches from all over a column."""
    if len(cells) <= 5 * size:
        return cells.drop_null().to_pylist()
    starts = range(0, len(cells) - size + 1, (len(cells) - size) // 4)
    return [cell for start in starts for cell in cells[start : start + size].drop_null().to_pylist()]

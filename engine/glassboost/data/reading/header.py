"""A table's column names, and what stands above its first row of data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glassboost.data.finding import Finding
from glassboost.data.names import counted, listed, tidy_name
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.delimited import DelimitedFile
from glassboost.data.reading.grid import HEAD_ROWS, Rows, check_rows, check_size, rows_named
from glassboost.data.reading.layout import Layout, find_layout, joined_header
from glassboost.data.reading.stored import TypedFile
from glassboost.data.reading.workbook import Workbook
from glassboost.data.schema import Schema
from glassboost.errors import FileError


@dataclass(frozen=True)
class Header:
    """The top of a table."""

    headings: list[str]  # as the file spells them; empty for a column that has none
    options: ReadOptions  # those given, and those that the top of the file settles
    notes: list[Finding]

    @property
    def names(self) -> list[str]:
        return list(map(tidy_name, self.headings))


def find_header(
    file: DelimitedFile | Workbook | TypedFile, given: ReadOptions, schema: Schema | None
) -> Header:
    """Return the header of an opened file. A model's `schema` helps to find it."""
    if isinstance(file, TypedFile):
        return Header([name if tidy_name(name) else "" for name in file.names], given, [])
    head, layout, used = locate(file, given, schema)
    cells = head[layout.header_row - 1] if layout.header_row else []
    if layout.has_two_rows:
        cells = joined_header(cells, head[layout.header_row])
    headings = [cell if tidy_name(cell).strip(" ,;") else "" for cell in cells]
    notes = list(_skipped(head, layout, given))
    data = [row for row in head[layout.first_row - 1 : given.last_row] if any(row)]
    lengths = Counter(map(len, data))
    if headings and list(lengths) == [len(headings) + 1] and all(row[-1].strip() for row in data):
        if len({row[0] for row in data}) < len(data):
            raise FileError(
                f"Its rows have {len(headings) + 1} values, but its header has "
                f"{counted(len(headings), 'name')}. Add the missing name, or set separator or header_row."
            )
        text = "The header is one name short, so the first column was taken to be the unnamed one."
        return Header(["", *headings], used, [Finding(text, level="warning"), *notes])  # as R writes it
    width = max(sorted(lengths), key=lengths.__getitem__ if headings else None, default=1)
    return Header(headings + [""] * (width - len(headings)), used, notes)


def locate(
    file: DelimitedFile | Workbook, given: ReadOptions, schema: Schema | None
) -> tuple[Rows, Layout, ReadOptions]:
    """Return a file's first rows, where its table starts, and the options with those guesses."""
    head = file.head(HEAD_ROWS + (given.first_row or given.header_row or 0))
    check_size(columns=max(map(len, head), default=0))
    if not any(cell.strip() for row in head for cell in row):
        raise FileError(
            "It is empty." if len(head) < HEAD_ROWS else "Its first rows are empty. Set header_row."
        )
    if max(given.header_row or 0, given.first_row or 0) > len(head):
        raise FileError(f"It ends in row {len(head):,}, above the header_row or first_row that was given.")
    expected = list(schema.raw_inputs) if schema else []
    layout = find_layout(head[: given.last_row], given.header_row, given.first_row, expected)
    if given.last_row is not None and given.last_row < layout.first_row:
        check_rows(0)
    used = replace(given, header_row=layout.header_row, first_row=layout.first_row)
    if isinstance(file, DelimitedFile):
        used = replace(used, separator=file.separator, encoding=file.encoding or "utf-8")
    return head, layout, used


def _skipped(head: Rows, layout: Layout, given: ReadOptions) -> Iterator[Finding]:
    """Tell of the rows above the data that the user did not ask to skip."""
    header_row, first_row = layout.header_row, layout.first_row
    above = range(1, 1 if given.header_row is not None or given.first_row else header_row or first_row)
    below = range(
        header_row + 1 + layout.has_two_rows, first_row if header_row and not given.first_row else 0
    )
    for place, numbers in (("above the table", above), ("below the header", below)):
        if filled := [number for number in numbers if any(map(str.strip, head[number - 1]))]:
            rows, text = np.arange(filled[0], filled[-1] + 1), tidy_name(" ".join(head[filled[0] - 1]))
            yield Finding(f"Left out {rows_named(rows)}, {place}: {listed([text])}.")
    if layout.has_two_rows:
        yield Finding(f"The column names were joined from rows {header_row} and {header_row + 1}.")
    if not header_row and given.header_row is None:
        yield Finding("Found no header, so the columns are numbered. Set header_row if there is one.")

"""The steps that reading a whole file and reading one in chunks share."""

import csv
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from glassboost.data.finding import Finding
from glassboost.data.names import counted, distinct_names, listed, tidy_name
from glassboost.data.read_options import Pasted, ReadOptions
from glassboost.data.reading.delimited import Delimited
from glassboost.data.reading.grid import HEAD_ROWS, LESS, Rows, check_size, rows_named
from glassboost.data.reading.layout import find_layout
from glassboost.data.reading.sources import Source
from glassboost.data.reading.workbook import Workbook
from glassboost.data.schema import Schema
from glassboost.errors import FileError, OutOfMemoryError


def locate(
    table: Delimited | Workbook, sheets: list[str], given: ReadOptions, schema: Schema | None
) -> tuple[Rows, ReadOptions]:
    head = table.head(HEAD_ROWS + (given.first_row or given.header_row or 0))
    check_size(columns=max(map(len, head), default=0))
    if not any(cell.strip() for row in head for cell in row):
        raise FileError(
            "It is empty." if len(head) < HEAD_ROWS else "Its first rows are empty. Set header_row."
        )
    if max(given.header_row or 0, given.first_row or 0) > len(head):
        raise FileError(f"It ends in row {len(head):,}, above the header_row or first_row that was given.")
    expected = [column.name for column in schema.inputs.values()] if schema else []
    layout = find_layout(head[: given.last_row], given.header_row, given.first_row, expected)
    if given.last_row is not None and given.last_row < layout.first_row:
        check_rows(0)
    used = replace(given, sheet=next(iter(sheets), None), **vars(layout))
    if isinstance(table, Delimited):
        used = replace(used, separator=table.separator, encoding=table.encoding or "utf-8")
    return head, used


def header_of(head: Rows, used: ReadOptions, notes: list[Finding]) -> list[str]:
    """A name for each column of the data, or an empty one."""
    cells = head[used.header_row - 1] if used.header_row else []
    header = [tidy_name(cell) if cell.strip(" ,;") else "" for cell in cells]
    data = [row for row in head[(used.first_row or 1) - 1 : used.last_row] if any(row)]
    lengths = Counter(map(len, data))
    if header and list(lengths) == [len(header) + 1] and all(row[-1].strip() for row in data):
        if len({row[0] for row in data}) == len(data):  # R names its rows, but not that column
            text = "The header is one name short, so the first column was taken to be the unnamed one."
            notes.append(Finding(text, level="warning"))
            return ["", *header]
        raise FileError(
            f"Its rows have {len(header) + 1} values, but its header has {counted(len(header), 'name')}. "
            "Add the missing name, or set separator or header_row."
        )
    width = max(sorted(lengths), key=lengths.__getitem__ if header else None, default=1)
    return header + [""] * (width - len(header))


def other_sheets(sheets: list[str], given: ReadOptions) -> list[Finding]:
    if len(sheets) > 1 and given.sheet is None:
        return [Finding(f"Read {listed(sheets[:1])}. Set sheet to read {listed(sheets[1:])} instead.")]
    return []


def skipped(head: Rows, used: ReadOptions, given: ReadOptions) -> Iterator[Finding]:
    """Tell of the rows above the data that the user did not ask to skip."""
    header_row, first_row = used.header_row or 0, used.first_row or 1
    above = range(1, 1 if given.header_row is not None or given.first_row else header_row or first_row)
    below = range(header_row + 1, first_row if header_row and not given.first_row else 0)
    for place, numbers in (("above the table", above), ("below the header", below)):
        if filled := [number for number in numbers if any(map(str.strip, head[number - 1]))]:
            rows, text = np.arange(filled[0], filled[-1] + 1), tidy_name(" ".join(head[filled[0] - 1]))
            yield Finding(f"Left out {rows_named(rows)}, {place}: {listed([text])}.")
    if not header_row and given.header_row is None:
        yield Finding("Found no header, so the columns are numbered. Set header_row if there is one.")


def column_names(header: dict[int, Any], notes: list[Finding]) -> list[str]:
    given = [tidy_name(str(name)) or f"Column {index + 1}" for index, name in header.items()]
    names = distinct_names(given)
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notes.append(Finding(f"Repeated column names got a number: {listed(renamed)}."))
    return names


def check_rows(count: int) -> None:
    if not count:
        raise FileError("It has no rows of data.")


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Say which file is at fault, and put the libraries' complaints into words."""
    subject = "Cannot read the pasted text" if isinstance(source, Pasted) else f"Cannot read {source}"
    try:
        yield
    except FileError as error:
        raise FileError(f"{subject}. {error}") from error
    except FileNotFoundError as error:
        raise FileError(f"{subject}. There is no such file.") from error
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "that encoding")
        raise FileError(
            f"{subject}. Not all of it is text in {encoding}. Set encoding, such as cp1252."
        ) from error
    except OutOfMemoryError as error:
        raise OutOfMemoryError(f"{subject}. {error}") from error
    except MemoryError as error:
        raise OutOfMemoryError(f"{subject}. It needs more memory than is free. {LESS}") from error
    except (
        OSError,
        EOFError,
        csv.Error,
        zlib.error,
        zipfile.BadZipFile,
        NotImplementedError,
        pa.ArrowException,
    ) as error:
        reason = getattr(error, "strerror", None) or f"It is damaged or cut off ({str(error).rstrip('.')})"
        raise FileError(f"{subject}. {reason}.") from error

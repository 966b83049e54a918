"""The steps of reading, in order: open, find the header, trim, and give each column its kind."""

import csv
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.finding import Finding
from glassboost.data.names import counted, distinct_names, listed, tidy_name
from glassboost.data.read_options import Pasted, ReadOptions
from glassboost.data.reading.delimited import Delimited
from glassboost.data.reading.grid import HEAD_ROWS, Progress, Rows, check_size
from glassboost.data.reading.kinds import type_stored, type_text
from glassboost.data.reading.layout import find_layout
from glassboost.data.reading.sources import Source, opened
from glassboost.data.reading.stored import Stored
from glassboost.data.reading.trimming import rows_named, trim
from glassboost.data.reading.workbook import Workbook
from glassboost.data.schema import Schema
from glassboost.errors import FileError

_PARSING = 0.6  # of the time that reading takes, roughly


class ReadingWarning(UserWarning):
    """The reader left out rows, or took a guess that its user should know of."""


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    options: ReadOptions  # those given and those guessed
    notes: tuple[Finding, ...]
    sheets: tuple[str, ...]  # the one that was read comes first
    as_typed: pd.DataFrame | None = None  # the same rows and columns, as the file spells them


@dataclass(frozen=True)
class Preview:
    rows: Rows
    options: ReadOptions
    sheets: tuple[str, ...]


def read_table(source: Source, *, schema: Schema | None = None, **options: Any) -> pd.DataFrame:
    """Read a table from a file. The options are the fields of `ReadOptions`; the rest is guessed.

    Pass a model's `schema` for a file that it will score. A ReadingWarning tells what was left out.
    """
    reading = read(source, ReadOptions.of(options), schema=schema)
    if reading.notes:
        warnings.warn("\n".join(note.text for note in reading.notes), ReadingWarning, stacklevel=2)
    return reading.frame


def read(
    source: Source,
    options: ReadOptions | None = None,
    *,
    schema: Schema | None = None,
    progress: Progress | None = None,
    as_typed: bool = False,
) -> Reading:
    """As `read_table`, with the guesses and notes as data. To cancel, raise from `progress`."""
    given = options or ReadOptions()
    report = progress or (lambda _: None)

    def parsing(done: float) -> None:
        report(done * _PARSING)

    def typing(done: float) -> None:
        report(_PARSING + done * (1 - _PARSING))

    with _explained(source), opened(source, given) as (table, sheets):
        notes = []
        if len(sheets) > 1 and given.sheet is None:
            notes.append(
                Finding(f"Read {listed(sheets[:1])}. Set sheet to read {listed(sheets[1:])} instead.")
            )
        if isinstance(table, Stored):
            cells = table.frame(parsing)
            cells.columns = _names(dict(enumerate(cells.columns)), notes)
            _check_rows(len(cells))
            used = replace(given, sheet=next(iter(sheets), None))
            frame, used = type_stored(cells, used, schema, notes, typing)
        else:
            head, used = _locate(table, sheets, given, schema)
            only_text = bool(as_typed or schema or given.kinds or given.decimal == ",")
            header = _header(head, used, notes)
            notes += _skipped(head, used, given)
            body = table.body(used.first_row or 1, used.last_row, len(header), parsing, only_text)
            _check_rows(len(body.rows))
            kept = trim(body, header, keep_end=given.last_row is not None)
            _check_rows(len(body.rows))
            notes += body.notes
            names = _names({index: header[index] for index in kept}, notes)
            used = replace(used, last_row=int(body.rows[-1]))
            if isinstance(table, Delimited):
                used = replace(used, encoding=table.encoding or "utf-8")
            cells = pa.table(body.columns, names).to_pandas() if as_typed else None
            frame, used = type_text(names, body, used, schema, notes, typing)
    return Reading(frame, used, tuple(notes), tuple(sheets), cells if as_typed else None)


def peek(source: Source, options: ReadOptions | None = None) -> Preview:
    """The first rows as they stand in the file, and the guesses that need no more than those."""
    given = options or ReadOptions()
    with _explained(source), opened(source, given) as (table, sheets):
        if isinstance(table, Stored):
            return Preview(table.head(), given, tuple(sheets))
        head, used = _locate(table, sheets, given, None)
        return Preview(head[:HEAD_ROWS], used, tuple(sheets))


def _locate(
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
    expected = [column.name for column in schema.columns if column.kind != "unused"] if schema else []
    layout = find_layout(head[: given.last_row], given.header_row, given.first_row, expected)
    if given.last_row is not None and given.last_row < layout.first_row:
        _check_rows(0)
    used = replace(given, sheet=next(iter(sheets), None), **vars(layout))
    if isinstance(table, Delimited):
        used = replace(used, separator=table.separator, encoding=table.encoding or "utf-8")
    return head, used


def _header(head: Rows, used: ReadOptions, notes: list[Finding]) -> list[str]:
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


def _skipped(head: Rows, used: ReadOptions, given: ReadOptions) -> Iterator[Finding]:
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


def _names(header: dict[int, Any], notes: list[Finding]) -> list[str]:
    given = [tidy_name(str(name)) or f"Column {index + 1}" for index, name in header.items()]
    names = distinct_names(given)
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notes.append(Finding(f"Repeated column names got a number: {listed(renamed)}."))
    return names


def _check_rows(count: int) -> None:
    if not count:
        raise FileError("It has no rows of data.")


@contextmanager
def _explained(source: Source) -> Iterator[None]:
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
    except MemoryError as error:
        raise FileError(f"{subject}. It is too large for this computer's memory.") from error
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

"""The steps of reading, in order: open, find the header, trim, and give each column its kind."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.provenance import remember_source
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading import steps
from glassboost.data.reading.delimited import Delimited
from glassboost.data.reading.grid import HEAD_ROWS, TEXT, Body, Forecast, Progress, Rows
from glassboost.data.reading.kinds import type_stored, type_text
from glassboost.data.reading.sources import Source, can_reopen, opened
from glassboost.data.reading.stored import Stored
from glassboost.data.reading.trimming import Trimmer
from glassboost.data.reading.workbook import Workbook
from glassboost.data.schema import Schema

_PARSING = 0.6  # of the time that reading takes, roughly


class ReadingWarning(UserWarning):
    """The reader left out rows, or took a guess that its user should know of."""


@dataclass(frozen=True)
class Reading:
    frame: pd.DataFrame
    options: ReadOptions  # those given and those guessed
    notes: tuple[Finding, ...]
    sheets: tuple[str, ...]  # the one that was read comes first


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
) -> Reading:
    """As `read_table`, with the guesses and notes as data. To cancel, raise from `progress`."""
    given = options or ReadOptions()
    only_text = bool(schema or given.kinds or given.decimal == ",")
    read_as = partial(_read, source, given, schema, progress or (lambda _: None))
    try:
        return read_as(only_text)
    except _SpellingLost:
        pass  # leaving the handler frees the first attempt
    return read_as(only_text=True)


class _SpellingLost(Exception):
    """A stretch of a column was parsed as floats, but the whole is text, where 250.10 is not 250.1."""


def _read(
    source: Source, given: ReadOptions, schema: Schema | None, report: Progress, only_text: bool
) -> Reading:
    def parsing(done: float) -> None:
        report(done * _PARSING)

    def typing(done: float) -> None:
        report(_PARSING + done * (1 - _PARSING))

    with steps.explained(source), opened(source, given) as (table, sheets):
        notes = steps.other_sheets(sheets, given)
        if isinstance(table, Stored):
            cells = table.frame(parsing)
            cells.columns = steps.column_names(dict(enumerate(cells.columns)), notes)
            steps.check_rows(len(cells))
            used = replace(given, sheet=next(iter(sheets), None))
            frame, used = type_stored(cells, used, schema, notes, typing)
        else:
            head, used = steps.locate(table, sheets, given, schema)
            header = steps.header_of(head, used, notes)
            notes += steps.skipped(head, used, given)
            pieces = _pieces(table, used, len(header), parsing, only_text or not can_reopen(source))
            parsed = {i for piece in pieces for i, cells in enumerate(piece.columns) if cells.type != TEXT}
            body, kept = _trimmed(pieces, header, given.last_row is not None, notes)
            del pieces  # so that each column's text is freed once it is read
            names = steps.column_names({index: header[index] for index in kept}, notes)
            used = replace(used, last_row=int(body.rows[-1]))
            if isinstance(table, Delimited):
                used = replace(used, encoding=table.encoding or "utf-8")
            frame, used = type_text(names, body, used, schema, notes, typing)
            if any(kind.kind == "O" and i in parsed for i, kind in zip(kept, frame.dtypes, strict=True)):
                raise _SpellingLost
    remember_source(frame, source, given)
    return Reading(frame, used, tuple(notes), tuple(sheets))


def peek(source: Source, options: ReadOptions | None = None) -> Preview:
    """The first rows as they stand in the file, and the guesses that need no more than those."""
    given = options or ReadOptions()
    with steps.explained(source), opened(source, given) as (table, sheets):
        if isinstance(table, Stored):
            return Preview(table.head(), given, tuple(sheets))
        head, used = steps.locate(table, sheets, given, None)
        return Preview(head[:HEAD_ROWS], used, tuple(sheets))


def _pieces(
    table: Delimited | Workbook, used: ReadOptions, width: int, progress: Progress, only_text: bool
) -> list[Body]:
    forecast, pieces = Forecast(progress, reads_all=used.last_row is None), []
    for piece in table.pieces(used.first_row or 1, used.last_row, width, forecast.report, only_text):
        forecast.add(piece.columns)
        pieces.append(piece)
    return pieces


def _trimmed(
    pieces: list[Body], header: list[str], keep_end: bool, notes: list[Finding]
) -> tuple[Body, list[int]]:
    """The rows and columns that stay, and those columns' positions."""
    steps.check_rows(len(pieces))
    whole = Body.joined(pieces)
    trimmer = Trimmer(lambda: iter([replace(whole)]), header, keep_end)
    pieces = list(trimmer)
    steps.check_rows(len(pieces))
    body = Body.joined(pieces)
    notes += trimmer.notes
    return replace(body, columns=[body.columns[index] for index in trimmer.kept]), trimmer.kept

"""Reading a whole file: find its table, and give each column its values."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.provenance import remember_source
from glassboost.data.read_options import OPTIONS, ReadOptions
from glassboost.data.reading.columns import TableParser, as_frame, merged_notes, with_proven
from glassboost.data.reading.delimited import DelimitedFile
from glassboost.data.reading.grid import HEAD_ROWS, Progress, Rows
from glassboost.data.reading.header import locate
from glassboost.data.reading.sources import Source, open_table, reading_errors
from glassboost.data.reading.stored import TypedFile
from glassboost.data.reading.table import FileTable
from glassboost.data.schema import Schema

_PARSING = 0.6  # of the time that reading takes, roughly


class ReadingWarning(UserWarning):
    """The reader left out rows, or took a guess that its user should know of."""


@dataclass(frozen=True)
class Reading:
    """The result of `read`: a table, and how it was read.

    Attributes
    ----------
    frame : DataFrame
        The table.
    options : ReadOptions
        The options, both given and guessed.
    notes : tuple of Finding
        What was left out or guessed.
    sheets : tuple of str
        The sheets of a workbook, or the files of an archive. The one that was read comes first.
    """

    frame: pd.DataFrame = field(repr=False)
    options: ReadOptions
    notes: tuple[Finding, ...]
    sheets: tuple[str, ...]


@dataclass(frozen=True)
class Preview:
    """The result of `peek`: the top of a file, before any value is parsed.

    Attributes
    ----------
    rows : list of list of str
        The first rows, with any titles and the header.
    options : ReadOptions
        The options, both given and guessed.
    sheets : tuple of str
        The sheets of a workbook, or the files of an archive. The one that is shown comes first.
    decodings : dict of str to str
        If the text is not Unicode, one value as each of the usual encodings would read it.
    """

    rows: Rows = field(repr=False)
    options: ReadOptions
    sheets: tuple[str, ...]
    decodings: dict[str, str] = field(default_factory=dict)


def read_table(source: Source, *, schema: Schema | None = None, **options: Any) -> pd.DataFrame:
    """Read a table from a file, guessing whatever is not given.

    It reads delimited text, Excel and OpenDocument workbooks, Parquet, Feather, JSON, ARFF and the files of
    Stata, SPSS and SAS, also inside gzip, bzip2 or zip. Titles, footnotes and totals are left out, and a
    `ReadingWarning` says so.

    Parameters
    ----------
    source : str or path
        The file. Its content decides the format, whatever its name.
    schema : Schema, optional
        For a file that a model will score, ``model.schema``. The columns are then read as in training.
    **options
        Any of the fields of `glassboost.data.reading.ReadOptions`: `sheet`, `encoding`, `separator`,
        `decimal`, `date_order`, `header_row`, `first_row`, `last_row`, `missing`, `column_missing`, `kinds`,
        `first_year` and `totals`.

    Returns
    -------
    DataFrame
        The table, with numbers, dates and durations parsed.

    Raises
    ------
    FileError
        If the file cannot be read as a table.
    DataError
        If a value can be read in two ways, as 01/02/2024 can, and nothing settles which.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> frame.shape, frame["listed"].dtype.kind
    ((4000, 12), 'M')
    >>> gb.read_table(SAMPLES[1].path, kinds={"floor": "category"})["floor"].dtype.name
    'category'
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
    """Read a table as `read_table` does, and return the guesses and notes in place of a warning.

    Parameters
    ----------
    source : str, path or Pasted
        The file, or pasted text.
    options : ReadOptions, optional
        What is not to be guessed.
    schema : Schema, optional
        For a file that a model will score, ``model.schema``.
    progress : callable, optional
        Called with the share that is done, from 0 to 1. Raise from it to cancel.

    Returns
    -------
    Reading
        The frame, the options that were used, and the notes.
    """
    given, report = options or ReadOptions(), progress or (lambda _: None)
    with reading_errors(source):
        table = FileTable(source, given, schema, lambda done: report(done * _PARSING), hold=True)
        columns = TableParser(table, schema)
        values, parsers = columns.read(table.whole(), lambda done: report(_PARSING + done * (1 - _PARSING)))
        frame = as_frame(values, parsers, table.rows)
    remember_source(frame, source, given)
    notes = (*table.notes, *merged_notes(parsers))
    return Reading(frame, with_proven(table.options, parsers), notes, table.sheets)


def peek(source: Source, options: ReadOptions | None = None) -> Preview:
    """Return the first rows as they stand in the file, and the guesses that need no more than those."""
    given = options or ReadOptions()
    with reading_errors(source), open_table(source, given, lenient=True) as (file, sheets):
        if isinstance(file, TypedFile):
            return Preview(file.head(), given, tuple(sheets))
        head, _, used = locate(file, given, None)
        sample = file.sample if isinstance(file, DelimitedFile) else b""
        decodings = {name: sample.decode(name, "replace") for name in OPTIONS["encoding"].choices}
        decodings = {name: text for name, text in decodings.items() if sample and not name.startswith("utf")}
        return Preview(
            head[:HEAD_ROWS], replace(used, sheet=next(iter(sheets), None)), tuple(sheets), decodings
        )

"""Reading a whole file: find its table, and give each column its values."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.provenance import remember_source
from glassboost.data.read_options import OPTIONS, ReadOptions
from glassboost.data.reading.columns import Columns, as_frame, merged_notes, with_proven
from glassboost.data.reading.delimited import Delimited
from glassboost.data.reading.grid import HEAD_ROWS, Progress, Rows
from glassboost.data.reading.header import locate
from glassboost.data.reading.sources import Source, explained, opened
from glassboost.data.reading.stored import Stored
from glassboost.data.reading.table import FileTable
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
    decodings: dict[str, str] = field(default_factory=dict)  # by encoding: a value that is not Unicode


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
    given, report = options or ReadOptions(), progress or (lambda _: None)
    with explained(source):
        table = FileTable(source, given, schema, lambda done: report(done * _PARSING), hold=True)
        columns = Columns(table, schema)
        values, parsers = columns.read(table.whole(), lambda done: report(_PARSING + done * (1 - _PARSING)))
        frame = as_frame(values, parsers, table.rows)
    remember_source(frame, source, given)
    notes = (*table.notes, *merged_notes(parsers))
    return Reading(frame, with_proven(table.options, parsers), notes, table.sheets)


def peek(source: Source, options: ReadOptions | None = None) -> Preview:
    """Return the first rows as they stand in the file, and the guesses that need no more than those."""
    given = options or ReadOptions()
    with explained(source), opened(source, given, lenient=True) as (file, sheets):
        if isinstance(file, Stored):
            return Preview(file.head(), given, tuple(sheets))
        head, _, used = locate(file, given, None)
        sample = file.sample if isinstance(file, Delimited) else b""
        decodings = {name: sample.decode(name, "replace") for name in OPTIONS["encoding"].choices}
        decodings = {name: text for name, text in decodings.items() if sample and not name.startswith("utf")}
        return Preview(
            head[:HEAD_ROWS], replace(used, sheet=next(iter(sheets), None)), tuple(sheets), decodings
        )

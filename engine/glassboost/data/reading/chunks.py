"""Reading a file for a model, a chunk at a time. A first pass settles how each column is parsed."""

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.parsing.parser import ColumnParser, are_typos
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.columns import (
    TableParser,
    as_frame,
    cells_for,
    merged_notes,
    proven,
    with_proven,
)
from glassboost.data.reading.grid import Progress, RowBlock
from glassboost.data.reading.sources import Source, reading_errors
from glassboost.data.reading.table import FileTable
from glassboost.data.schema import Schema
from glassboost.errors import DataError

_SCANNING = 0.4  # of the time before the first chunk, roughly
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_PLAIN = {  # how programs write each type
    pa.int64(): rf"^{_WHOLE}$",
    pa.float64(): rf"^{_WHOLE}(\.\d+)?([eE][-+]\d\d?)?$",
    pa.timestamp("us"): r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$",
}


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows of a file, in the forms that scoring needs."""

    frame: pd.DataFrame  # the columns that the schema reads, under its names
    cells: dict[str, pa.ChunkedArray]  # the same, as the file has them
    shown: pa.Table  # every column, to be saved
    body: RowBlock  # every column, as the file has it


class ChunkedFile:
    """A file that gives the same values in chunks as `read` gives whole.

    With `typed`, a chunk shows numbers and dates as such where that loses nothing; otherwise as text.
    """

    def __init__(
        self, source: Source, options: ReadOptions, schema: Schema, progress: Progress, typed: bool = False
    ) -> None:
        self._source = source
        with reading_errors(source):
            self._table = table = FileTable(
                source, options, schema, lambda done: progress(done * _SCANNING), False
            )
            self.rows, self.headings, self.names = table.rows, table.headings, table.names
            self._columns = columns = TableParser(table, _named(schema, table.names))
            self._own_names = {
                name: column.name if schema.named else schema.names[table.names.index(name)]
                for name, column in columns.inputs.items()
            }
            self._parsers: dict[str, ColumnParser] = {}
            unread = [name for name in table.names if name not in columns.inputs and name not in table.typed]
            # For each column that nobody reads, the types in which all its cells so far are written.
            self._plain: dict[str, list[pa.DataType]] = {}
            typed = typed and not table.is_stored
            self._survey(unread if typed else [], progress)
            self._settled = self._settle(unread)
            self.options = with_proven(table.options, self._settled)
        self._types = self._shown_types() if typed else {}

    @property
    def inputs(self) -> list[str]:
        """The columns of a chunk's `frame`: the schema's raw inputs, and the optional ones that are here."""
        return list(self._own_names.values())

    @property
    def notes(self) -> tuple[Finding, ...]:
        """The reader's findings. They are complete after the last chunk."""
        return (*self._table.notes, *merged_notes(self._parsers))

    def chunks(self, most_rows: int) -> Generator[Chunk, None, None]:
        """Yield the chunks. Only after the last is it certain that the file has no fault."""
        with reading_errors(self._source), closing(self._table.pieces()) as pieces:
            for body in pieces:
                count = -(-len(body.rows) // most_rows)
                step = -(-len(body.rows) // count)
                for start in range(0, len(body.rows), step):
                    yield self._chunk(body.slice(start, start + step))
        for parser in self._parsers.values():
            parser.finish()

    def parse(
        self, columns: Mapping[str, pa.ChunkedArray], rows: np.ndarray, like: Mapping[str, Column]
    ) -> pd.DataFrame:
        """Return whole columns that were gathered from the chunks, each read `like` any column of a model."""
        read = {
            name: self._columns.read_one(name, column, rows, self._settled, like.get(name))
            for name, column in columns.items()
        }
        values, parsers = ({name: each[side] for name, each in read.items()} for side in (0, 1))
        return as_frame(values, parsers, len(rows))

    def _survey(self, unread: list[str], progress: Progress) -> None:
        """Show every piece to the parsers, and find the types that the `unread` columns could have."""
        done = 0
        for body in self._table.pieces():
            columns = dict(zip(self._table.names, body.columns, strict=True))
            for name in filter(self._own_names.__contains__, columns):
                parser = self._parsers.get(name) or self._columns.parser(name, columns[name])
                self._parsers[name] = parser
                if parser.option:
                    parser.survey(cells_for(parser, columns[name], body.rows))
            for name in unread:
                if columns[name].null_count < len(body.rows):
                    self._plain[name] = _plain_types(columns[name], self._plain.get(name, list(_PLAIN)))
            done += len(body.rows)
            progress(_SCANNING + (1 - _SCANNING) * done / self.rows)

    def _settle(self, unread: list[str]) -> dict[str, ColumnParser]:
        """Settle the parsers, and return them with those of any other columns that were asked for proof."""
        parsers = dict(self._parsers)
        if unread and any(parser.needs_proof for parser in parsers.values()):
            for number, body in enumerate(self._table.pieces()):
                found = self._columns.proofs(body, unread)
                parsers |= {f"{name} {number}": each for name, each in found.items() if each.proven}
        for parser in self._parsers.values():
            parser.settle(proven(parsers, parser.option) if parser.needs_proof else set())
        return parsers

    def _shown_types(self) -> dict[str, pa.DataType | None]:
        """Return, for each column that has one, the type in which it is saved without loss."""
        decimal = self.options.decimal or ("," if self.options.separator == ";" else ".")
        plain = {name: kinds[0] for name, kinds in self._plain.items() if kinds}
        types = {name: kind for name, kind in plain.items() if decimal == "." or kind != pa.float64()}
        return types | {name: parser.exact_type for name, parser in self._parsers.items()}

    def _chunk(self, body: RowBlock) -> Chunk:
        columns, own = dict(zip(self._table.names, body.columns, strict=True)), self._own_names
        values = {}
        for name, parser in self._parsers.items():
            values[name] = parser.convert(cells_for(parser, columns[name], body.rows))
            if parser.hints.from_model and parser.unreadable and not are_typos(parser.unreadable, self.rows):
                raise parser.refusal()
        shown = [
            (pa.array(values[name], from_pandas=True) if name in values else column).cast(kind)
            if (kind := self._types.get(name))
            else column
            for name, column in columns.items()
        ]
        parsers = {own[name]: parser for name, parser in self._parsers.items()}
        return Chunk(
            as_frame({own[name]: each for name, each in values.items()}, parsers, len(body.rows)),
            {own[name]: columns[name] for name in values},
            pa.table(shown, self.headings),
            body,
        )


def _named(schema: Schema, names: list[str]) -> Schema:
    """Return the schema with names. A model that learned from an array takes the file's columns in order."""
    if schema.named:
        return schema
    if len(names) != len(schema.columns):
        raise DataError(f"The model takes {len(schema.columns)} columns, but got {len(names)}.")
    return Schema(tuple(replace(each, name=name) for each, name in zip(schema.columns, names, strict=True)))


def _plain_types(text: pa.ChunkedArray, possible: list[pa.DataType]) -> list[pa.DataType]:
    """Return those of the types that hold all of this text with nothing lost: 007 is no number."""
    for kind in possible:
        try:
            text.cast(kind)
        except pa.ArrowInvalid:
            continue
        if pc.all(pc.match_substring_regex(text, _PLAIN[kind])).as_py():
            return [kind, pa.float64()] if kind == pa.int64() else [kind]
    return []

"""Reading a file for a model, a chunk at a time. A first pass settles how each column is to be read."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.numbers import without_codes
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.columns import Hints, Spelled, read_column
from glassboost.data.reading.faithful import PlainType, type_as_read
from glassboost.data.reading.grid import TEXT, Body, Progress, join
from glassboost.data.reading.kinds import hints_for, merged_notes, read_columns, with_proven
from glassboost.data.reading.pieces import Pieces
from glassboost.data.reading.sources import Source
from glassboost.data.reading.witnesses import Witnesses, read_chunk
from glassboost.data.schema import Schema
from glassboost.data.values import native
from glassboost.data.writing import as_text, is_period
from glassboost.errors import DataError

_SAMPLED_CELLS, _SAMPLED_ROWS = 2**19, 10_000  # of other columns, which may prove a mark or a date order


@dataclass(frozen=True)
class Chunk:
    frame: pd.DataFrame  # the columns that the schema reads, under its names
    cells: dict[str, pa.ChunkedArray]  # the same, as the file has them
    shown: pa.Table  # every column, to be saved


class ChunkedFile:
    """Making one takes the first pass, so a fault anywhere in the file shows before any row is used.

    With `typed`, a chunk shows numbers and dates as such where that loses nothing; otherwise as text.
    """

    def __init__(
        self, source: Source, options: ReadOptions, schema: Schema, progress: Progress, typed: bool = False
    ) -> None:
        self._pieces = pieces = Pieces(source, options, schema)
        self.rows = 0
        self._plain: dict[str, PlainType] = {}
        self._samples: dict[str, Spelled] = {}
        with closing(pieces.first(progress)) as bodies:
            for body in bodies:
                if not self.rows:
                    self._begin(schema, body, typed and not pieces.is_stored)
                self._survey(dict(zip(pieces.names, body.columns, strict=True)), body.rows)
                self.rows += len(body.rows)
        self.headings = [pieces.headings[index] for index in pieces.kept]
        self._settle(typed and not pieces.is_stored)

    def _begin(self, schema: Schema, body: Body, typed: bool) -> None:
        pieces = self._pieces
        self._hints, models = hints_for(pieces.names, pieces.options, _named(schema, pieces.names))
        self._models = models or {}
        self._own_names = {
            name: column.name if schema.named else schema.columns[pieces.names.index(name)].name
            for name, column in self._models.items()
        }
        cells = dict(zip(pieces.names, body.columns, strict=True))
        self._natives = {
            name
            for name in self._models
            if pieces.is_stored and _is_ready(cells[name].type, self._hints[name])
        }
        self._witnesses = {
            name: Witnesses(name, self._hints[name])
            for name in self._models
            if name not in self._natives and self._hints[name].kind != "category"
        }
        others = [] if pieces.is_stored else [name for name in pieces.names if name not in self._models]
        self._samples = {name: Spelled(pa.chunked_array([], TEXT), np.zeros(0, int)) for name in others}
        self._plain = {name: PlainType() for name in others if typed}

    def _survey(self, cells: dict[str, pa.ChunkedArray], rows: np.ndarray) -> None:
        for name, witnesses in self._witnesses.items():
            witnesses.add(as_text(cells[name]), rows)
        for name, plain in self._plain.items():
            plain.add(cells[name])
        wanted = min(_SAMPLED_CELLS // max(len(self._samples), 1), _SAMPLED_ROWS) - self.rows
        for name, sample in self._samples.items() if wanted > 0 else ():
            more = pa.chunked_array([cells[name].take(np.arange(min(wanted, len(rows)))).combine_chunks()])
            self._samples[name] = Spelled(join([sample.text, more]), np.append(sample.rows, rows[:wanted]))

    def _settle(self, typed: bool) -> None:
        options = self._pieces.options
        self._spelled = {name: each.spelled() for name, each in self._witnesses.items()}
        found = read_columns(
            self._spelled | self._samples, self._hints, self._models, options, lambda _: None
        )
        self.options = with_proven(options, found)
        self.notes = (*self._pieces.notes, *merged_notes({name: found[name].notes for name in self._spelled}))
        has_point = self.options.decimal == "." or (not self.options.decimal and options.separator != ";")
        self._types = {name: plain.settled(has_point) for name, plain in self._plain.items()}
        for name, spelled in self._spelled.items() if typed else ():
            self._types[name] = type_as_read(spelled, found[name], self._hints[name])

    def chunks(self, most_rows: int) -> Generator[Chunk, None, None]:
        with closing(self._pieces.again()) as bodies:
            for body in bodies:
                count = -(-len(body.rows) // most_rows)
                step = -(-len(body.rows) // count)
                for start in range(0, len(body.rows), step):
                    cells = [column[start : start + step] for column in body.columns]
                    yield self._chunk(
                        dict(zip(self._pieces.names, cells, strict=True)), body.rows[start : start + step]
                    )

    def _chunk(self, cells: dict[str, pa.ChunkedArray], rows: np.ndarray) -> Chunk:
        values = {name: self._values(name, cells[name], rows) for name in self._models}
        shown = []
        for name in (self._pieces.names[index] for index in self._pieces.kept):
            if (kind := self._types.get(name)) is None:
                shown.append(cells[name])
            else:
                shown.append(
                    (pa.array(values[name], from_pandas=True) if name in values else cells[name]).cast(kind)
                )
        own = self._own_names
        return Chunk(
            pd.DataFrame({own[name]: each for name, each in values.items()}, range(len(rows)), copy=False),
            {own[name]: cells[name] for name in values},
            pa.table(shown, self.headings),
        )

    def _values(self, name: str, cells: pa.ChunkedArray, rows: np.ndarray) -> Any:
        hints = self._hints[name]
        if name in self._spelled:
            return read_chunk(name, as_text(cells), rows, self._spelled[name], hints)
        if name not in self._natives:
            return read_column(name, Spelled(as_text(cells), rows), hints).values
        if hints.kind == "category":
            return cells.to_pandas(integer_object_nulls=True)  # as floats, long codes would lose digits
        values = native(cells.to_pandas())
        return without_codes(values.to_numpy(), hints.missing) if values.dtype.kind in "fiu" else values


def _named(schema: Schema, names: list[str]) -> Schema:
    """A model that learned from an array takes the file's columns in their order."""
    if schema.named:
        return schema
    if len(names) != len(schema.columns):
        raise DataError(f"The model takes {len(schema.columns)} columns, but got {len(names)}.")
    return Schema(tuple(replace(each, name=name) for each, name in zip(schema.columns, names, strict=True)))


def _is_ready(stored: pa.DataType, hints: Hints) -> bool:
    """Whether a stored column has the kind that is asked for, so that it need not be read as text."""
    if hints.kind == "category":
        return not hints.missing
    if hints.kind == "date":
        return pa.types.is_timestamp(stored) or pa.types.is_date(stored) or is_period(stored)
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    return any(check(stored) for check in checks)

"""Parsing a file's columns.

Where one leaves its decimal mark or date order open, the others may settle it.
"""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.names import find_columns, listed, match_once
from glassboost.data.parsing import choose_parser
from glassboost.data.parsing.categories import CategoryParser
from glassboost.data.parsing.cells import Cells
from glassboost.data.parsing.numbers import without_codes
from glassboost.data.parsing.parser import ColumnParser, Hints, only
from glassboost.data.parsing.spelling import DURATION, SECONDS, remember_spellings
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.grid import Progress, RowBlock
from glassboost.data.reading.table import FileTable
from glassboost.data.schema import Schema
from glassboost.data.text import as_text, is_period
from glassboost.data.values import native
from glassboost.errors import DataError

Parsers = Mapping[str, ColumnParser]
_DATE_NAME = re.compile(r"(?i)date|(^|[ _])(day|time|at|on)$")
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}


class TypedParser(ColumnParser):
    """Takes a column whose stored type is the kind that is asked for, so that there is nothing to parse."""

    def convert(self, cells: Cells) -> Any:
        stored, hints = cells.text, self.hints
        # As floats, long codes would lose digits.
        values = stored.to_pandas(types_mapper=_NULLABLE.get if stored.null_count else None)
        if hints.kind == "category":
            return (values if hints.from_model else values.astype("category")).array
        if not pa.types.is_dictionary(stored.type):
            values = native(values)
        if hints.missing and values.dtype.kind in "fiu":
            return without_codes(values.to_numpy(float, na_value=np.nan), hints.missing)
        return values.array


class TableParser:
    """Chooses and runs a parser for each column of a file, from the options and any model's schema."""

    def __init__(self, table: FileTable, schema: Schema | None) -> None:
        self._table, options = table, table.options

        def by_name(wanted: Mapping[str, Any]) -> dict[str, Any]:
            places = find_columns(list(wanted), table.names)
            return dict(zip((table.names[place] for place in places), wanted.values(), strict=True))

        kinds, missing = by_name(options.kinds), by_name(options.column_missing)
        self._is_scoring = schema is not None and schema.named
        self._required: set[str] = set()
        self.inputs: dict[str, Column] = {}  # by the file's spelling of their names
        if schema and schema.named:
            optional = schema.optional_inputs
            places = match_once(list(optional), table.names, taken=schema.raw_inputs)
            found = {name: optional[name] for name, at in zip(optional, places, strict=True) if at >= 0}
            shaping, formulas = schema.shaping, schema.formula_inputs.values()
            if formulas:  # so that the error says which formula needs an absent column
                shaping.require(
                    pd.DataFrame(columns=table.names), [shaping.by_name[name] for name in formulas]
                )
            self.inputs = by_name(schema.raw_inputs | found)
            self._required = set(by_name(schema.raw_inputs))
        self.hints: dict[str, Hints] = {}
        for name in table.names:
            given = Hints(
                kinds.get(name),
                options.decimal,
                options.date_order,
                options.first_year,
                (*options.missing, *missing.get(name, ())),
                options.separator,
                table.is_encoding_guessed,
            )
            self.hints[name] = self.inputs[name].hints(given) if name in self.inputs else given

    def parser(self, name: str, column: pa.ChunkedArray) -> ColumnParser:
        """Return a new parser for a column, of which this is the whole or the first piece."""
        hints = self.hints[name]
        if name in self._table.typed:
            stored = _stored_kind(column.type)
            if _is_ready(stored, hints):
                return TypedParser(name, hints)
            decimal = hints.decimal if stored == "category" else None  # stored numbers print with a point
            hints = replace(hints, kind=hints.kind or "category", separator=",", decimal=decimal)
        return choose_parser(name, Cells(as_text(column)), hints)

    def read(self, body: RowBlock, progress: Progress) -> tuple[dict[str, Any], dict[str, ColumnParser]]:
        """Return the values of all the columns of `body`, which is emptied, and their finished parsers."""
        columns = dict(zip(self._table.names, body.columns, strict=True))
        body.columns.clear()  # so that each column's text is freed once it is read
        values: dict[str, Any] = {}
        parsers: dict[str, ColumnParser] = {}
        waiting: dict[str, Cells] = {}

        def start(name: str) -> None:
            parsers[name] = parser = self.parser(name, columns[name])
            cells = cells_for(parser, columns.pop(name), body.rows)
            parser.survey(cells)
            if parser.needs_proof:
                waiting[name] = cells
            else:
                values[name], parsers[name] = self._complete(parser, cells, set())

        names, pool = self._table.names, ThreadPoolExecutor(pa.cpu_count())  # pyarrow releases the GIL
        try:
            for count, _ in enumerate((pool.map if len(body.rows) > 50_000 else map)(start, names), 1):
                progress(count / len(names))
        finally:
            pool.shutdown(cancel_futures=True)
        settled = {name: parsers[name] for name in values}
        shown = {option: proven(settled, option) for option in ("decimal", "date_order")}
        for name in filter(waiting.__contains__, names):
            parser = parsers[name]
            values[name], parsers[name] = self._complete(parser, waiting.pop(name), shown[parser.option])
        return {name: values[name] for name in names}, {name: parsers[name] for name in names}

    def read_one(
        self, name: str, column: pa.ChunkedArray, rows: np.ndarray, others: Parsers, like: Column | None
    ) -> tuple[Any, ColumnParser]:
        """Return one whole column's values and its parser. `others` settle what it leaves open."""
        if like and name not in self.inputs:
            self.hints[name] = like.hints(self.hints[name])
        parser = self.parser(name, column)
        parser.survey(cells := cells_for(parser, column, rows))
        return self._complete(parser, cells, proven(others, parser.option) if parser.needs_proof else set())

    def proofs(self, body: RowBlock, names: list[str]) -> dict[str, ColumnParser]:
        """Return the finished parsers of those of these columns that need no other column's proof."""
        found = {}
        for name, column in zip(self._table.names, body.columns, strict=True):
            if name in names and (parser := self.parser(name, column)).option:
                parser.survey(cells := cells_for(parser, column, body.rows))
                if not parser.needs_proof:
                    found[name] = self._complete(parser, cells, set())[1]
        return found

    def _complete(self, parser: ColumnParser, cells: Cells, shown: set[str]) -> tuple[Any, ColumnParser]:
        """Return the values of a surveyed column, and the parser that read them in the end."""
        try:
            parser.settle(shown)
            values = parser.convert(cells)
            if parser.finish():
                if not parser.hints.kind and _look_like_serials(parser.name, values):
                    parser.note("the numbers may be a spreadsheet's dates. If so, set the kind to date.")
                return values, parser
        except DataError:
            if not self._is_scoring or parser.name in self._required:
                raise
            parser.notes.clear()  # predicting does not need this column, so it may stay text
        text = CategoryParser(parser.name, parser.hints)
        text.notes = parser.notes
        return text.convert(cells), text


def cells_for(parser: ColumnParser, column: pa.ChunkedArray, rows: np.ndarray) -> Cells:
    """Return a piece of a column in the form that its parser takes."""
    return Cells(column if isinstance(parser, TypedParser) else as_text(column), rows)


def proven(parsers: Parsers, option: str) -> set[str]:
    """Return the decimal marks, or the date orders, that these columns need."""
    return {choice for each in parsers.values() if each.option == option for choice in each.proven}


def with_proven(options: ReadOptions, parsers: Parsers) -> ReadOptions:
    """Return the options with the decimal mark and the date order on which the columns agree."""
    return replace(
        options,
        decimal=options.decimal or only(proven(parsers, "decimal")),
        date_order=options.date_order or only(proven(parsers, "date_order")),
    )


def as_frame(values: Mapping[str, Any], parsers: Parsers, rows: int) -> pd.DataFrame:
    """Return the columns as a frame that remembers how each was spelled."""
    frame = pd.DataFrame(values, range(rows), copy=False)
    remember_spellings(frame, {name: parser.spelling for name, parser in parsers.items()})
    return frame


def merged_notes(parsers: Parsers) -> list[Finding]:
    """Return each of the parsers' notes once, with the columns that it is about."""
    columns: dict[Finding, list[str]] = {}
    for name, parser in parsers.items():
        for note in parser.notes:
            columns.setdefault(note, []).append(name)
    return [
        replace(note, text=f"In {listed(names, 3)}, {note.text}", column=None if names[1:] else names[0])
        for note, names in columns.items()
    ]


def _stored_kind(stored: pa.DataType) -> str:
    """Return the kind of column that an Arrow type holds."""
    types = pa.types
    if types.is_timestamp(stored) or types.is_date(stored) or is_period(stored):
        return "date"
    if types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored):
        return "number"
    return DURATION if types.is_duration(stored) else "boolean" if types.is_boolean(stored) else "category"


def _is_ready(stored: str, hints: Hints) -> bool:
    """Return whether a stored column has the kind that is asked for, so that it need not be read as text."""
    if hints.kind == "category" or (not hints.kind and stored == "category"):
        return not hints.missing
    takes_durations = not hints.from_model or bool(
        hints.trained and hints.trained.unit in (DURATION, SECONDS)
    )
    is_number = stored == "boolean" or (stored == DURATION and takes_durations)
    return hints.kind in (None, stored) or (hints.kind == "number" and is_number)


def _look_like_serials(name: str, values: Any) -> bool:
    """Return whether numbers lie in the range of a spreadsheet's serial numbers for recent dates."""
    low, high = (25_000, 55_000) if _DATE_NAME.search(name) else (40_000, 48_000)  # 1968–2050, 2009–2031
    if values.dtype.kind not in "fi" or not low < np.asarray(values[:1], float)[0] < high:
        return False
    return bool(low < pd.Series(values).min() < pd.Series(values).max() < high)

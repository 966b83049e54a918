"""Files whose columns come with names and types, and the opening of Parquet and Feather files."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.parsing.cells import TEXT, matches
from glassboost.data.reading.grid import HEAD_ROWS, Progress, RowBlock, Rows, check_size
from glassboost.data.text import as_text

_CELLS_AT_ONCE = 2**21
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$"


class TypedFile:
    """A table that needs no search for its header or footer. Its pieces can be iterated over once.

    `count` is the number of pieces, for progress. `typed` holds the positions of the columns that keep their
    stored type. The others are text that is yet to be parsed.
    """

    def __init__(
        self,
        pieces: Iterable[pa.Table],
        count: float,
        untyped: Iterable[str] = (),
        is_in_memory: bool = False,
    ) -> None:
        self._first = first = next(pieces := iter(pieces))
        self._pieces, self._count, self.is_in_memory = chain([first], pieces), count, is_in_memory
        self.names: list[str] = first.column_names
        check_size(columns=len(self.names))
        as_written = set(untyped)
        self.typed = {
            place
            for place, (name, column) in enumerate(zip(self.names, first.columns, strict=True))
            if name not in as_written and not _holds_iso_dates(column)
        }

    @classmethod
    def of(cls, table: pa.Table, untyped: Iterable[str]) -> "TypedFile":
        """Return a table that is in memory already."""
        return cls([table], 1, untyped, is_in_memory=True)

    def head(self) -> Rows:
        """Return the names and the first rows, as text."""
        columns = [as_text(column[:HEAD_ROWS]).fill_null("").to_pylist() for column in self._first.columns]
        return [self.names, *map(list, zip(*columns, strict=True))]

    def pieces(self, progress: Progress) -> Iterator[RowBlock]:
        row, size = 1, 0
        for number, table in enumerate(self._pieces, 1):
            check_size(rows=row + len(table) - 1, size=(size := size + table.nbytes))
            progress(min(number / max(self._count, 1), 1))
            yield RowBlock(table.columns, np.arange(row, row := row + len(table)))


def open_parquet(source: Any) -> TypedFile:
    from pyarrow.parquet import ParquetFile

    _register_periods()
    # With the usual buffering, a row group is read whole. Spark's timestamps overflow as nanoseconds.
    file = ParquetFile(source, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us")
    check_size(rows=file.metadata.num_rows)
    size = max(_CELLS_AT_ONCE // max(len(file.schema_arrow), 1), 1024)
    return TypedFile(_tables(file.schema_arrow, file.iter_batches(size)), file.metadata.num_rows / size)


def open_feather(source: Any) -> TypedFile:
    _register_periods()
    file = pa.ipc.open_file(source)
    count = file.num_record_batches
    return TypedFile(_tables(file.schema, map(file.get_batch, range(count))), count)


def _register_periods() -> None:
    pa.array(pd.array([], "period[D]"))  # only now does pyarrow know periods from whole numbers


def _tables(schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Yield at least one table. An index that pandas saved comes first if it has a name, and goes if not."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    saved = [name for name in index if name in schema.names]
    places = [schema.names.index(name) for name in saved if not name.startswith("__index_level_")]
    places += [place for place, name in enumerate(schema.names) if name not in saved]
    counter = next((each for each in index if isinstance(each, dict) and each["name"] is not None), None)
    start, tables = 0, map(pa.table, filter(len, batches))
    for table in chain([next(tables, None) or schema.empty_table()], tables):
        columns, names = [_without_views(table[place]) for place in places], [schema.names[i] for i in places]
        if counter:  # pandas saves a range as its ends alone
            numbers = counter["start"] + counter["step"] * np.arange(start, start := start + len(table))
            columns, names = [pa.array(numbers), *columns], [str(counter["name"]), *names]
        yield pa.table(columns, names)


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return Polars' text in the usual type, since few of pyarrow's functions take string views."""
    kind = column.type
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), TEXT, kind.ordered))
    return column.cast(TEXT) if pa.types.is_string_view(kind) else column


def _holds_iso_dates(column: pa.ChunkedArray) -> bool:
    first = column[:1000].drop_null()[:50] if column.type in (pa.string(), TEXT) else ()
    return bool(len(first) and matches(first, _ISO_DATE).all())

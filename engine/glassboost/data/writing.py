"""Writing a table for people and their spreadsheets, whole or a piece at a time."""

from __future__ import annotations

import codecs
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from glassboost.data.names import distinct_names
from glassboost.data.text import as_text, concatenated
from glassboost.errors import FileError
from glassboost.extras import pa, pc
from glassboost.files import atomic_write, check_output

Write = Callable[["pa.Table"], None]
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_FORMULA = r"^\s*[=@]|^[\t\r]|^\s*[-+][-+\s]*[^-+\s]"
_NUMBER = r"(?i)^\s*[-+](inf|infinity|\p{Sc}?[\d.,' ]+(e[-+]?\d+| ?(\pL{1,3}|%|\p{Sc}))?)\s*$"
_CELLS_AT_ONCE = 2**21


def check_writable(path: str | os.PathLike[str], *inputs: Path | None) -> None:
    """Raise a FileError unless a table that is made from `inputs` may be written to `path`."""
    check_output(Path(path), *inputs)
    if Path(path).suffix.lower() not in (*_SEPARATORS, ".xlsx", ".parquet"):
        raise FileError(f"Cannot write {path}: the name must end in .csv, .tsv, .xlsx or .parquet.")
    check_output(Path(path), kind="table")


def keeps_types(path: str | os.PathLike[str]) -> bool:
    """Return whether a file of this name stores numbers and dates as such, and not as text."""
    return Path(path).suffix.lower() not in _SEPARATORS


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a frame as CSV, TSV, xlsx or Parquet, by the path's suffix. Text never becomes a formula."""
    columns = [
        pa.array(values.astype("str") if values.dtype == object else values, from_pandas=True)
        for _, values in frame.items()
    ]
    table, step = pa.table(columns, list(map(str, frame.columns))), max(_CELLS_AT_ONCE // frame.shape[1], 1)
    with table_writer(path, len(frame)) as write:
        for start in range(0, max(len(frame), 1), step):
            write(table.slice(start, step))


@contextmanager
def table_writer(path: str | os.PathLike[str], rows: int) -> Iterator[Write]:
    """Yield a function that appends pieces of a table with `rows` rows in all.

    The file at `path` stays as it was until the block ends.
    """
    check_writable(path)
    suffix = Path(path).suffix.lower()
    with atomic_write(path, "table") as temporary, ExitStack() as stack:
        append: Write | None = None

        def write(table: pa.Table) -> None:
            nonlocal append
            if append is None:
                if suffix == ".xlsx":
                    from glassboost.data.sheets import sheet_writer

                    append = stack.enter_context(sheet_writer(temporary, table.column_names, rows, path))
                elif suffix == ".parquet":
                    append = stack.enter_context(_parquet_writer(temporary, table))
                else:
                    append = stack.enter_context(_text_writer(temporary, table.column_names, suffix))
            append(table)

        yield write


@contextmanager
def _parquet_writer(path: Path, first: pa.Table) -> Iterator[Write]:
    from pyarrow.parquet import ParquetWriter

    names = distinct_names(first.column_names)
    with ParquetWriter(path, first.rename_columns(names).schema) as file:
        yield lambda table: file.write_table(table.rename_columns(names))


@contextmanager
def _text_writer(path: Path, names: list[str], suffix: str) -> Iterator[Write]:
    separator, is_ascii = _SEPARATORS[suffix], True
    with path.open("w+b") as file:

        def write(table: pa.Table) -> None:
            nonlocal is_ascii
            lines = _lines([_fields(column, separator) for column in table.columns], separator)
            if is_ascii and np.frombuffer(lines, np.uint8).max(initial=0) > 127:
                is_ascii = False
                _mark_as_utf8(file)
            file.write(lines)

        write(pa.table([[name] for name in names], names))
        yield write


def _mark_as_utf8(file: IO[bytes]) -> None:
    """Put a byte-order mark before what has been written. Without one, Excel garbles accents.

    Plain ASCII gets none, since some programs take the mark for a part of the first name.
    """
    size, mark = file.tell(), codecs.BOM_UTF8
    file.write(mark)
    file.flush()
    with mmap.mmap(file.fileno(), 0) as content:
        content.move(len(mark), 0, size)
        content[: len(mark)] = mark
    file.seek(0, os.SEEK_END)  # on Windows, mmap goes back to the file's start


def _fields(values: pa.ChunkedArray, separator: str) -> pa.Array:
    """Return a column's CSV fields, quoted where needed and guarded against being taken for formulas.

    This is done here because pandas' writer is ten times slower, and pyarrow's would put every text in
    quotes.
    """
    text = as_text(values).combine_chunks().cast(pa.string()).fill_null("")
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type) or _is_harmless(text):
        return text
    distinct = text.dictionary_encode()
    text = distinct.dictionary
    risky = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n;{separator}]'), quoted, text).take(
        distinct.indices
    )


def _is_harmless(text: pa.Array) -> bool:
    """Return whether the bytes alone show that no field needs quotes or a guard."""
    data = bytes(concatenated(text))
    if not data.translate(None, b"0123456789.-"):
        return data.count(b"-") == pc.sum(pc.starts_with(text, "-"), min_count=0).as_py()
    return len(data.translate(None, b'"\r\n\t;,=@+-')) == len(data)


def _lines(fields: list[pa.Array], separator: str) -> pa.Buffer:
    """Return the bytes of the lines that these columns of fields make."""
    return concatenated(
        pc.binary_join_element_wise(pc.binary_join_element_wise(*fields, separator), "", "\n")
    )

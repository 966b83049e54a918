"""Writing a table for people and their spreadsheets."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glassboost.errors import FileError
from glassboost.files import atomic_write

_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}
_FORMULA = r"^\s*[=@]|^[\t\r]|^\s*[-+].*[\pL(=|!]"  # a sign before mere digits and marks runs nothing
_NUMBER = r"(?i)^\s*[-+](inf|infinity|[\d.,' ]+(e[-+]?\d+| ?\pL{1,3})?)\s*$"
_CELLS_AT_ONCE = 2**21


def check_writable(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise FileError(f"Cannot write {path}: the name must end in .csv, .tsv or .parquet.")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """CSV, TSV or Parquet, by the suffix. Text that a spreadsheet would run gets a leading apostrophe."""
    check_writable(path)
    suffix = Path(path).suffix.lower()
    with atomic_write(path) as temporary:
        if suffix == ".parquet":
            frame.to_parquet(temporary, index=False)
            return
        separator, step = _SEPARATORS[suffix], max(_CELLS_AT_ONCE // frame.shape[1], 1)
        with temporary.open("wb") as file:
            file.write(
                _lines([_fields(pd.Series([str(name)]), separator) for name in frame.columns], separator)
            )
            for start in range(0, len(frame), step):
                columns = frame.iloc[start : start + step].items()
                file.write(_lines([_fields(values, separator) for _, values in columns], separator))


def _fields(values: pd.Series, separator: str) -> pa.Array:
    """pandas' writer is ten times slower, and pyarrow's would put every text in quotes."""
    is_number = values.dtype.kind in "fiu"
    text = pa.array(values if is_number else values.astype("str"), from_pandas=True).cast(pa.string())
    text = pa.chunked_array([text]).combine_chunks().fill_null("")
    if is_number:
        return text
    distinct = text.dictionary_encode()
    text = distinct.dictionary
    risky = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n;{separator}]'), quoted, text).take(
        distinct.indices
    )


def _lines(fields: list[pa.Array], separator: str) -> pa.Buffer:
    rows = pc.binary_join_element_wise(pc.binary_join_element_wise(*fields, separator), "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()

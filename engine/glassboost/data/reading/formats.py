"""JSON, ARFF and the files of Stata, SPSS and SAS. Each is read whole."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.names import distinct_names
from glassboost.data.parsing.cells import TEXT, cell_text
from glassboost.data.reading.stored import TypedFile
from glassboost.errors import FileError
from glassboost.extras import optional_imports

# How the files of each program begin, by the pyreadstat function that reads them.
STATISTICS_SIGNATURES = {
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "read_sav": rb"\$FL[23]@\(#\)",
    "read_sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
}
_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(\S)""")
_ARFF_TOKEN = re.compile(
    r"""(?<![^\s,])(?:(?P<single>'(?:\\.|[^'\\])*')|"(?P<double>(?:\\.|[^"\\])*)")"""
    r"|\s+%.*|(?P<separator>\s*,\s*|\t+)"
)
_STATA_MONTHS = {"%tm": 1, "%tq": 3, "%th": 6}  # in the periods that these formats count from 1960
_EXACT = 2**53  # a float64 holds every whole number below this


def read_statistics(data: bytes, function: str, encoding: str | None) -> TypedFile:
    """Read a file of Stata, SPSS or SAS. Labelled values come as their labels, as in an export to CSV."""
    with optional_imports():
        import pyreadstat

    try:
        frame, about = getattr(pyreadstat, function)(io.BytesIO(data), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError) as error:
        raise FileError(f"It is damaged or cut off ({error}).") from error
    columns, untyped = {}, []
    for name, values in frame.items():
        labels = about.variable_value_labels.get(name)
        if labels or about.readstat_variable_types[name] == "string":
            codes, distinct = pd.factorize(values)
            texts = _as_text([*((labels or {}).get(value, value) for value in distinct), None])
            columns[name] = texts.take(codes % len(texts))
            untyped.append(name)
        elif months := _STATA_MONTHS.get((about.original_variable_types.get(name) or "")[:3]):
            starts = np.datetime64("1960-01") + (values * months).to_numpy().astype("timedelta64[M]")
            columns[name] = pa.array(starts.astype("datetime64[us]"), from_pandas=True)
        else:
            columns[name] = pa.array(values, from_pandas=True)
    return TypedFile.of(pa.table(columns), untyped)


def read_json(text: str) -> TypedFile:
    """Read JSON Lines, a list of records, an object of records or of columns, or pandas' "split" form."""
    lines, count = re.subn(r"\}\s*\n\s*\{", "},{", text)  # a line break never lies inside a JSON string
    text = f"[{lines}]" if count else text
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(f"It is not valid JSON ({error}).") from error
    frame = _json_frame(content)
    # pandas makes floats of whole numbers beside a null, and long codes then lose their last digits.
    rounded = [name for name, values in frame.items() if values.dtype == float and values.max() >= _EXACT]
    if rounded:
        frame[rounded] = _json_frame(json.loads(text, parse_int=_exact_integer))[rounded]
    is_text = {name: values.dtype.kind == "O" for name, values in frame.items()}
    columns = [_as_text(values) if is_text[name] else pa.array(values) for name, values in frame.items()]
    return TypedFile.of(
        pa.table(columns, list(map(str, frame))), (str(name) for name in frame if is_text[name])
    )


def _exact_integer(digits: str) -> int | str:
    return number if (number := int(digits)) < _EXACT else digits


def _json_frame(content: Any) -> pd.DataFrame:
    """Return parsed JSON as a frame, with nested objects flattened into columns."""
    if isinstance(content, dict) and {"columns", "data"} <= content.keys() <= {"columns", "data", "index"}:
        content = _split_records(content["columns"], content["data"]) or content
    if isinstance(content, dict):
        lists = [each for each in content.values() if _are_records(each)]
        if len(lists) == 1:
            content = lists[0]
        elif not any(isinstance(each, list | dict) for each in content.values()):
            content = [content]
        elif not lists and _are_columns(list(content.values())):
            if not _are_keyed_records(content):
                return pd.DataFrame(content).reset_index(drop=True)
            content = list(content.values())
    if not _are_records(content):
        raise FileError("It holds JSON, but not a list of records with one object for each row.")
    frame = pd.DataFrame(content)
    is_nested = any(values.dtype == object and dict in set(map(type, values)) for _, values in frame.items())
    return pd.json_normalize(content) if is_nested else frame


def _split_records(names: Any, rows: Any) -> list[dict[str, Any]]:
    """Return the records of a table that is saved as its names and its rows, or none if it is not one."""
    if not (isinstance(names, list) and isinstance(rows, list) and set(map(type, rows)) == {list}):
        return []
    if set(map(len, rows)) != {len(names := distinct_names(names))}:
        raise FileError(f"Not all of its rows have one value for each of its {len(names):,} columns.")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _are_records(content: Any) -> bool:
    return isinstance(content, list) and set(map(type, content)) == {dict}


def _are_keyed_records(content: dict[str, Any]) -> bool:
    """Return whether an object of objects has one for each row, and not one for each column.

    Keys that are numbers name rows. Otherwise rows are taken to outnumber columns.
    """
    if not isinstance(first := next(iter(content.values())), dict) or all(map(str.isdecimal, first)):
        return False
    return all(map(str.isdecimal, content)) or len(content) > len(first)


def _are_columns(parts: list[Any]) -> bool:
    """Return whether the parts are all lists, or all objects, of one length and with plain values."""
    if set(map(type, parts)) not in ({list}, {dict}) or len(set(map(len, parts))) > 1:
        return False
    cells = (cell for part in parts for cell in (part.values() if isinstance(part, dict) else part))
    return {list, dict}.isdisjoint(map(type, cells))


def read_arff(text: str) -> TypedFile:
    """Read Weka's format: a list of attributes above rows of comma-separated values."""
    top, *rest = re.split(r"(?im)^[ \t]*@data[ \t]*(?:%.*|\r)?$", text, maxsplit=1)
    attributes = [("".join(found[:3]), found[3] == "{") for found in _ATTRIBUTE.findall(top)]
    lines = [line for line in map(str.strip, "".join(rest).split("\n")) if line and line[0] != "%"]
    if lines and lines[0].startswith("{"):
        raise FileError("It is a sparse ARFF file. Save it as a dense one, or as CSV.")
    rows = list(csv.reader(map(_arff_as_csv, lines), quotechar="'", escapechar="\\", skipinitialspace=True))
    if odd := next((number for number, row in enumerate(rows, 1) if len(row) != len(attributes)), 0):
        raise FileError(
            f"Row {odd:,} of its data has {len(rows[odd - 1])} values for {len(attributes)} attributes."
        )
    columns = [
        _as_text(None if (cell := row[i].strip()) == "?" else cell for row in rows)
        for i in range(len(attributes))
    ]
    columns = [
        each.dictionary_encode() if is_nominal else each
        for each, (_, is_nominal) in zip(columns, attributes, strict=True)
    ]
    names = [name for name, _ in attributes]
    return TypedFile.of(pa.table(columns, names), (name for name, is_nominal in attributes if not is_nominal))


def _arff_as_csv(line: str) -> str:
    """Return a row of ARFF data with single quotes only, commas for tabs, and no comment at its end."""

    def rewrite(found: re.Match[str]) -> str:
        if found["double"] is not None:
            return "'" + re.sub(r"(\\.)|'", lambda each: each[1] or "\\'", found["double"]) + "'"
        return found["single"] or ("," if found["separator"] else "")

    return _ARFF_TOKEN.sub(rewrite, line) if '"' in line or "%" in line or "\t" in line else line


def _as_text(values: Iterable[Any]) -> pa.Array:
    return pa.array(
        [None if each is None or each != each else cell_text(each) or None for each in values], TEXT
    )

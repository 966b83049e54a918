"""Giving all columns their kinds. What one column leaves open, the others or the model may settle."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.names import find_columns, listed
from glassboost.data.numbers import without_codes
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.columns import Hints, Spelled, Typed, read_column
from glassboost.data.reading.grid import TEXT, Body, Progress
from glassboost.data.schema import Schema, remember_spelling
from glassboost.data.values import is_iso_dates, native
from glassboost.errors import DataError

_DATE_NAME = re.compile(r"(?i)date|(^|[ _])(day|time|at|on)$")


def type_text(
    names: list[str],
    body: Body,
    options: ReadOptions,
    schema: Schema | None,
    notes: list[Finding],
    progress: Progress,
) -> tuple[pd.DataFrame, ReadOptions]:
    hints, models = hints_for(names, options, schema)
    cells = {name: Spelled(text, body.rows) for name, text in zip(names, body.columns, strict=True)}
    body.columns.clear()  # so that each column's text is freed once it is read
    typed = read_columns(cells, hints, models, options, progress)
    return _assemble({name: typed[name].values for name in names}, typed, hints, options, notes)


def type_stored(
    frame: pd.DataFrame, options: ReadOptions, schema: Schema | None, notes: list[Finding], progress: Progress
) -> tuple[pd.DataFrame, ReadOptions]:
    """Stored types stand, but for ISO dates kept as text and for what the user or the model asks."""
    hints, models = hints_for(list(frame.columns), options, schema)
    values, cells, rows = dict(frame.items()), {}, np.arange(1, len(frame) + 1)
    for name, column in values.items():
        hint, plain = hints[name], native(column)
        kind = "number" if plain.dtype.kind in "fium" else "date" if plain.dtype.kind == "M" else "category"
        is_iso = isinstance(plain.dtype, pd.StringDtype) and is_iso_dates(plain[:1000].dropna()[:50].tolist())
        wanted = hint.kind or ("date" if is_iso else kind)
        if wanted == kind != "category":
            has_codes = hint.missing and plain.dtype.kind in "fiu"
            values[name] = without_codes(plain.to_numpy(), hint.missing) if has_codes else plain
        elif wanted == "category" and not hint.missing:
            values[name] = column.astype("category") if hint.kind and not hint.from_model else column
        else:
            cells[name] = Spelled(pa.chunked_array([pa.array(column.astype("str"), TEXT)]), rows)
            hints[name] = hint if is_iso else replace(hint, kind=wanted)
    typed = read_columns(cells, hints, models, options, progress)
    return _assemble(
        values | {name: each.values for name, each in typed.items()}, typed, hints, options, notes
    )


def hints_for(
    names: list[str], options: ReadOptions, schema: Schema | None
) -> tuple[dict[str, Hints], dict[str, Column] | None]:
    def by_name(wanted: dict) -> dict:
        return dict(zip((names[i] for i in find_columns(list(wanted), names)), wanted.values(), strict=True))

    kinds, missing = by_name(dict(options.kinds)), by_name(dict(options.column_missing))
    models = None
    if schema is not None and schema.named:
        models = by_name({column.name: column for column in schema.inputs.values()})
    hints = {}
    for name in names:
        codes = (*options.missing, *missing.get(name, ()))
        hint = Hints(kinds.get(name), decimal=options.decimal, date_order=options.date_order, missing=codes)
        if column := (models or {}).get(name):
            hint = replace(
                hint,
                kind=hint.kind or column.kind,
                from_model=not hint.kind,
                date_order=hint.date_order or column.date_order,
                missing=(*codes, *column.missing),
                categories=column.categories,
                unit=column.unit,
            )
        hints[name] = hint
    return hints, models


def read_columns(
    cells: dict[str, Spelled],
    hints: dict[str, Hints],
    models: dict[str, Column] | None,
    options: ReadOptions,
    progress: Progress,
) -> dict[str, Typed]:
    """It empties `cells` as it goes, and adds to `hints` what settled a column's doubt."""

    def read(name: str) -> Typed:
        result = read_column(name, cells[name], hints[name])
        if not result.doubt:
            del cells[name]
        return result

    names, is_long = list(cells), any(len(each.rows) > 50_000 for each in cells.values())
    typed: dict[str, Typed] = {}
    pool = ThreadPoolExecutor(pa.cpu_count())  # pyarrow's kernels release the GIL
    try:
        for name, result in zip(names, (pool.map if is_long else map)(read, names), strict=True):
            typed[name] = result
            progress(len(typed) / len(names))
    finally:
        pool.shutdown(cancel_futures=True)

    decimal, date_order = _shared(typed, "decimal"), _shared(typed, "date_order")
    for name in [name for name, each in typed.items() if each.doubt]:
        trained = models[name].decimal if models and name in models else None
        # A semicolon hints at decimal commas, but proves nothing.
        usual = decimal or trained or (None if options.separator == ";" else ".")
        hints[name] = replace(hints[name], usual_decimal=usual, usual_date_order=date_order)
        typed[name] = read(name)
        if typed[name].doubt and models is not None and name not in models:
            typed[name] = Typed(pd.array(cells[name].text, dtype="str"))  # the model does not read it
        elif typed[name].doubt:
            raise DataError(typed[name].doubt)
        elif typed[name].decimal and not (decimal or trained) and options.separator != ",":
            text = "commas were taken to mark thousands, and points decimals. If not, set decimal to ','."
            typed[name].notes.append(Finding(text))
    progress(1)
    return typed


def _shared(typed: dict[str, Typed], what: str) -> str | None:
    """The decimal mark or date order on which all the columns that prove one agree."""
    proven = {getattr(each, what) for each in typed.values() if not each.doubt} - {None}
    return proven.pop() if len(proven) == 1 else None


def _assemble(
    values: dict, typed: dict[str, Typed], hints: dict[str, Hints], options: ReadOptions, notes: list[Finding]
) -> tuple[pd.DataFrame, ReadOptions]:
    frame = pd.DataFrame(values, copy=False)
    spelling, found = {}, {}
    for name, hint in hints.items():
        each = typed.get(name) or Typed()
        if not hint.kind and _looks_like_serials(name, values[name]):
            each.notes.append(
                Finding("the numbers may be a spreadsheet's dates. If so, set the kind to date.")
            )
        found[name] = each.notes
        spelling[name] = {
            "decimal": each.decimal if each.decimal == "," or options.separator == ";" else None,
            "date_order": each.date_order,
            "unit": each.unit,
            "missing": list(dict.fromkeys((*hint.missing, *each.missing))),
        }
    notes += merged_notes(found)
    remember_spelling(frame, spelling)
    return frame, with_proven(options, typed)


def merged_notes(by_column: dict[str, list[Finding]]) -> list[Finding]:
    """Each note once, with the columns that it is about."""
    columns: dict[Finding, list[str]] = {}
    for name, notes in by_column.items():
        for note in notes:
            columns.setdefault(note, []).append(name)
    return [
        replace(note, text=f"In {listed(names, 3)}, {note.text}", column=None if names[1:] else names[0])
        for note, names in columns.items()
    ]


def with_proven(options: ReadOptions, typed: dict[str, Typed]) -> ReadOptions:
    return replace(
        options,
        decimal=options.decimal or _shared(typed, "decimal"),
        date_order=options.date_order or _shared(typed, "date_order"),
    )


def _looks_like_serials(name: str, values: Any) -> bool:
    low, high = (25_000, 55_000) if _DATE_NAME.search(name) else (40_000, 48_000)  # 1968–2050, 2009–2031
    if values.dtype.kind not in "fi" or not low < np.asarray(values[:1], float)[0] < high:
        return False
    return bool(low < pd.Series(values).min() < pd.Series(values).max() < high)

"""Scoring a file of any length: read a chunk, answer it, write it."""

import os
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.names import distinct_names, label, listed
from glassboost.data.prepare import role_values
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.chunks import Chunk, ChunkedFile
from glassboost.data.reading.grid import Progress
from glassboost.data.reading.sources import Source
from glassboost.data.schema import Encoded, Schema
from glassboost.data.writing import as_text, check_writable, keeps_types, table_writer
from glassboost.errors import DataError, SettingError
from glassboost.model.model import Model
from glassboost.scoring import answers
from glassboost.scoring.drift import Drift, DriftCounter

FIRST_ROWS = 200
_CELLS_AT_ONCE = 2**20
_WIDE = 1000  # columns
_SLOW_CELLS_AT_ONCE = 2**17  # for a workbook, so that progress is told and a cancel heard
_SHAP_NODES_AT_ONCE = 2**29  # rows times nodes, for the same reason
_FIRST_PASS = 0.3  # of the time, roughly


@dataclass(frozen=True, eq=False)
class Scored:
    """What became of a file."""

    rows: int
    first_rows: pd.DataFrame  # as they were written
    added: tuple[str, ...]  # the names of its last columns, which are the model's
    predicted: dict[str, int]  # rows by predicted class; empty without classes
    mean: float  # of the prediction, or of the positive class's probability; NaN with more classes
    drift: Drift
    notes: tuple[Finding, ...]  # on how it was read and written
    options: ReadOptions  # those given and those guessed

    def findings(self) -> list[Finding]:
        return [*self.notes, *self.drift.findings()]


def predict_file(
    model: Model,
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    reasons: int = 0,
    shap: bool = False,
    only_class: Any = None,
    chunk_rows: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scored:
    """Write the file's rows with the model's answers to a .csv, .tsv, .xlsx or .parquet `output`.

    `reasons` adds that many of the SHAP values that push each row towards its prediction, and `shap` adds
    all SHAP values. With no `output`, the file is only summed up. The options are the reader's. To cancel,
    raise from `progress`.
    """
    for name, count, least in (("reasons", reasons, 0), ("chunk_rows", chunk_rows or 1, 1)):
        if not isinstance(count, Integral) or count < least:
            raise SettingError(f"{name} must be a whole number of at least {least}, not {count!r}.")
    outputs = answers.explained_outputs(model, only_class) if shap or only_class is not None else {}
    given, report = ReadOptions.of(options), progress or (lambda _: None)
    if output is not None:
        check_writable(output, Path(source).expanduser() if isinstance(source, str | os.PathLike) else None)
    typed = output is not None and keeps_types(output)
    file = ChunkedFile(source, given, _with_exposure(model), lambda done: report(done * _FIRST_PASS), typed)
    scorer = _Scorer(model, int(reasons), outputs)
    step = chunk_rows or _chunk_rows(model, len(file.headings), bool(reasons or outputs), output)
    with (
        nullcontext() if output is None else table_writer(output, file.rows) as write,
        closing(file.chunks(step)) as chunks,
    ):
        for chunk in chunks:
            table = scorer.score(chunk, is_saved=write is not None)
            if write and table is not None:
                write(table)
            report(_FIRST_PASS + (1 - _FIRST_PASS) * scorer.rows / file.rows)
    return scorer.result(file)


def _with_exposure(model: Model) -> Schema:
    schema, name = model.schema, model.task.roles.exposure
    if name is None or any(each.name == name for each in schema.inputs.values()):
        return schema
    if not schema.named:
        raise DataError("This model learned from arrays, so a file has no column for its exposure.")
    return replace(schema, columns=(*schema.columns, Column(name)))


def _chunk_rows(model: Model, width: int, explains: bool, output: Any) -> int:
    cells = _SLOW_CELLS_AT_ONCE if str(output).lower().endswith(".xlsx") else _CELLS_AT_ONCE
    # A chunk costs a little for every column, so a wide file's must not shrink to a few rows.
    shown, read = min(width, _WIDE), min(len(model.schema.columns), _WIDE)
    rows = cells // (shown + model.outputs * (read if explains else 1))
    return max(min(rows, _SHAP_NODES_AT_ONCE // (len(model.forest.nodes) + 1)) if explains else rows, 64)


class _Scorer:
    def __init__(self, model: Model, reasons: int, outputs: dict[int, str]) -> None:
        self._model, self._reasons, self._outputs = model, reasons, outputs
        self._drift, self._first = DriftCounter(model), list[pa.Table]()
        self._predicted = dict.fromkeys(() if model.classes is None else map(label, model.classes), 0)
        self._sum, self.rows = np.longdouble(0), 0

    def score(self, chunk: Chunk, is_saved: bool) -> pa.Table | None:
        """The chunk with its answers, unless nobody will see it."""
        model, frame, exposure = self._model, chunk.frame, None
        given = {index: frame[column.name] for index, column in model.schema.inputs.items()}
        values = [c.encode(given[i]) if i in given else None for i, c in enumerate(model.schema.columns)]
        rows = Encoded(model.schema, values, len(frame))
        if name := model.task.roles.exposure:
            exposure = role_values("exposure", frame[name], self.rows + np.arange(len(frame)))
        found: dict[str, Any] = answers.predictions(model, rows, exposure=exposure)
        self._drift.add(values, given)
        self._sum_up(found)
        wanted, self.rows = FIRST_ROWS - self.rows, self.rows + len(frame)
        if not is_saved and wanted <= 0:
            return None
        count = len(frame) if is_saved else min(wanted, len(frame))
        predicted = found["prediction"][:count]
        if predicted.dtype == object:  # of any mix of types
            found["prediction"] = pa.array(predicted.astype(str), pa.large_string())
        if self._reasons or self._outputs:
            shap = model.shap(rows[np.arange(count)], exposure=None if exposure is None else exposure[:count])
        if self._reasons:
            found |= answers.top_reasons(
                model, shap, predicted, self._reasons, lambda name: chunk.cells[name][:count]
            )
        if self._outputs:
            found |= answers.shap_columns(model, shap, self._outputs)
        own = chunk.shown.column_names
        self._usual, self._added = list(found), distinct_names([*dict.fromkeys(own), *found])[-len(found) :]
        table = pa.table(
            [each[:count] for each in (*chunk.shown.columns, *found.values())], own + self._added
        )
        if wanted > 0:  # a slice would keep the chunk alive
            self._first.append(table.take(np.arange(min(wanted, count))))
        return table

    def _sum_up(self, found: dict[str, np.ndarray]) -> None:
        model, summed = self._model, found["prediction"]
        if model.classes is not None:
            for value, count in pd.Series(summed, dtype=summed.dtype).value_counts().items():
                self._predicted[label(value)] += count
            summed = (
                list(found.values())[1 + model.task.positive] if model.outputs == 1 else np.full(1, np.nan)
            )
        self._sum += summed.sum(dtype=np.longdouble)

    def result(self, file: ChunkedFile) -> Scored:
        notes, table = list(file.notes), pa.concat_tables(self._first)
        if renamed := [new for new, old in zip(self._added, self._usual, strict=True) if new != old]:
            notes.append(Finding(f"The file has columns of the usual names, so look for {listed(renamed)}."))
        if self._model.probability_note:
            notes.append(Finding(self._model.probability_note, level="warning"))
        columns = [as_text(each) if pa.types.is_nested(each.type) else each for each in table.columns]
        first = pa.table(columns, distinct_names(table.column_names)).to_pandas()
        mean, drift = float(self._sum / self.rows), self._drift.result()
        return Scored(
            self.rows, first, tuple(self._added), self._predicted, mean, drift, tuple(notes), file.options
        )

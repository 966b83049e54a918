"""Scoring a file of any length, by reading, predicting and writing one chunk at a time."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.formulas.sources import as_series
from glassboost.data.names import counted, distinct_names, label, listed, match
from glassboost.data.prepare import role_values
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.chunks import Chunk, ChunkedFile
from glassboost.data.reading.grid import Progress
from glassboost.data.reading.sources import Source
from glassboost.data.schema import Encoded, Schema
from glassboost.data.text import as_text
from glassboost.data.writing import check_writable, keeps_types, table_writer
from glassboost.errors import DataError, GlassboostError, SettingError
from glassboost.extras import pa
from glassboost.model.intervals import required_intervals
from glassboost.model.model import Model
from glassboost.scoring import answers
from glassboost.scoring.actuals import Actuals, ActualsCollector
from glassboost.scoring.drift import Drift, DriftCounter
from glassboost.scoring.first_rows import FirstRows
from glassboost.scoring.inputs import OUTSIDE_FILTER, FilterCheck, schema_for_scoring
from glassboost.scoring.reasons import Reasons, formula_cells

_CELLS_AT_ONCE = 2**20
_WIDE = 1000  # columns
_SLOW_CELLS_AT_ONCE = 2**17  # for a workbook, so that progress is told and a cancel heard
_SHAP_NODES_AT_ONCE = 2**29  # rows times nodes, for the same reason
_FIRST_PASS = 0.3  # of the time, roughly


@dataclass(frozen=True, eq=False)
class Scored:
    """A summary of a file that `predict_file` has scored.

    Attributes
    ----------
    rows : int
        How many rows were scored.
    first_rows : DataFrame
        The first 200 rows, or the first by `sort_by`, as they were written. The index is their position in
        the file.
    added : tuple of str
        The names of the columns that the model added, which come last.
    predicted : dict of str to int
        The number of rows by predicted class. It is empty without classes.
    mean : float
        The mean prediction, or the mean probability of the positive class. NaN with three or more classes.
    drift : Drift
        How the rows differ from the training rows.
    notes : tuple of Finding
        What there is to know about how the file was read and written, and about the model's filters.
    options : ReadOptions
        The reading options, both given and guessed.
    outside_filter : int
        How many rows the model's filters would have left out of training. They are scored like the others.
    actuals : Actuals or None
        The scores against the file's own values of the target, if it has any.
    first_inputs : DataFrame
        The same rows as the model read them, with any actual values. `waterfall` explains one.
    """

    rows: int
    first_rows: pd.DataFrame
    added: tuple[str, ...]
    predicted: dict[str, int]
    mean: float
    drift: Drift
    notes: tuple[Finding, ...]
    options: ReadOptions
    outside_filter: int = 0
    actuals: Actuals | None = None
    first_inputs: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def scores(self) -> pd.DataFrame | None:
        """The table of `Evaluation.scores` for the file's actual values, or None if it has none."""
        return self.actuals.scores if self.actuals else None

    def __repr__(self) -> str:
        return f"Scored(rows={self.rows}, added={len(self.added)}, findings={len(self.findings())})"

    def findings(self) -> list[Finding]:
        """Return the notes, followed by the findings about drift."""
        return [*self.notes, *self.drift.findings()]


def predict_file(
    model: Model,
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    reasons: int = 0,
    interval: float | None = None,
    shap: bool = False,
    only_class: Any = None,
    sort_by: str | None = None,
    descending: bool = False,
    chunk_rows: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scored:
    """Score a file of any length, and write its rows with the predictions added.

    The model computes its formulas from the file's own columns. If it has filters, every row is still scored,
    and the column `outside_filter` marks those that fail one.

    Parameters
    ----------
    model : Model
        A trained model.
    source : str or path
        A file of any kind that `read_table` reads.
    output : str or path, optional
        The .csv, .tsv, .xlsx or .parquet file to write. Without it, only the summary is made.
    reasons : int, default 0
        Add this many of the columns that push each row most towards its prediction, with their SHAP values.
        They are given in the model's `wording`, where it has any.
    interval : float, optional
        Add the ends of each row's prediction interval of this coverage: for 0.9, `low_90` and `high_90`.
    shap : bool, default False
        Add the SHAP value of every column.
    only_class : label, optional
        With three or more classes, add the SHAP values of this class alone.
    sort_by : str, optional
        A column of the file or an added one. `first_rows` then has the rows with its least values, in order.
        The written file keeps its own order.
    descending : bool, default False
        Take the rows with the greatest values of `sort_by` instead.
    chunk_rows : int, optional
        The most rows to score at a time. By default, it follows the width of the file.
    progress : callable, optional
        Called with the share that is done, from 0 to 1. Raise from it to cancel.
    **options
        The options of `read_table`.

    Returns
    -------
    Scored
        The row count, the first rows, how the file differs from the training rows and, if it has the
        target, the scores.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> scored = gb.predict_file(model, SAMPLES[1].path, "scored.csv", reasons=1)
    >>> scored.rows, scored.added
    (4000, ('prediction', 'reason_1', 'effect_1'))
    """
    for name, count, least in (("reasons", reasons, 0), ("chunk_rows", chunk_rows or 1, 1)):
        if not isinstance(count, Integral) or count < least:
            raise SettingError(f"{name} must be a whole number of at least {least}, not {count!r}.")
    if interval is not None:
        interval = required_intervals(model).check_coverage(interval)
    outputs = answers.explained_outputs(model, only_class) if shap or only_class is not None else {}
    given, report = ReadOptions.of(options), progress or (lambda _: None)
    if output is not None:
        check_writable(output, Path(source).expanduser() if isinstance(source, str | os.PathLike) else None)
    typed = output is not None and keeps_types(output)
    if model.task.roles.exposure is not None and not model.schema.named:
        raise DataError("This model learned from arrays, so a file has no column for its exposure.")
    schema = schema_for_scoring(model)
    file = ChunkedFile(source, given, schema, lambda done: report(done * _FIRST_PASS), typed)
    actuals = ActualsCollector(model, file, interval)
    scorer = _Scorer(model, schema, int(reasons), outputs, interval, actuals, sort_by, descending)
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
    scored = scorer.result(file)
    try:
        found = actuals.result(source, given)
    except GlassboostError as error:
        note = Finding(f"The predictions were not compared with {model.target!r}. {error}")
        return replace(scored, notes=(*scored.notes, note))
    first = scored.first_inputs
    extra = actuals.frame.loc[:, [at < 0 for at in match(list(actuals.frame), list(first))]]
    first = first.assign(**dict(extra.reindex(first.index).items()))
    return replace(scored, actuals=found, first_inputs=first)


def _chunk_rows(model: Model, width: int, explains: bool, output: Any) -> int:
    """Return how many rows to score at a time, so that memory and the wait for progress stay small."""
    cells = _SLOW_CELLS_AT_ONCE if str(output).lower().endswith(".xlsx") else _CELLS_AT_ONCE
    # A chunk costs a little for every column, so a wide file's must not shrink to a few rows.
    shown, read = min(width, _WIDE), min(len(model.schema.columns), _WIDE)
    rows = cells // (shown + model.outputs * (read if explains else 1))
    return max(min(rows, _SHAP_NODES_AT_ONCE // (len(model.forest.nodes) + 1)) if explains else rows, 64)


class _Scorer:
    """Scores a file's chunks in turn, and gathers what `Scored` reports."""

    def __init__(
        self,
        model: Model,
        schema: Schema,
        reasons: int,
        outputs: dict[int, str],
        interval: float | None,
        actuals: ActualsCollector,
        sort_by: str | None,
        descending: bool,
    ) -> None:
        self._actuals, self._sort_by = actuals, sort_by
        self._model, self._shaping, self._reasons, self._outputs = model, schema.shaping, reasons, outputs
        self._interval = interval
        self._check, self._outside = FilterCheck(model), 0
        self._worded = Reasons(model)
        self._formulas = list(schema.formula_inputs.values())
        self._drift, self._first = DriftCounter(model), FirstRows(descending)
        self._predicted = dict.fromkeys(() if model.classes is None else map(label, model.classes), 0)
        self._sum, self.rows = np.longdouble(0), 0

    def score(self, chunk: Chunk, is_saved: bool) -> pa.Table | None:
        """Return the chunk with the added columns, or None if it will be neither saved nor shown."""
        model, frame, exposure = self._model, chunk.frame, None
        shaping, computed = self._shaping, self._shaping.values(frame)
        columns = dict(frame.items())
        columns |= {name: as_series(name, shaping.types[name], computed[name]) for name in self._formulas}
        given = {index: columns[column.name] for index, column in model.schema.inputs.items()}
        values = [c.encode(given[i]) if i in given else None for i, c in enumerate(model.schema.columns)]
        rows = Encoded(model.schema, values, len(frame))
        if name := model.task.roles.exposure:
            exposure = role_values("exposure", columns[name], self.rows + np.arange(len(frame)))
        found: dict[str, Any] = answers.predictions(model, rows, exposure=exposure, interval=self._interval)
        self._drift.add(values, given)
        self._actuals.add(chunk, rows, exposure, found)
        self._sum_up(found)
        if self._check.filters:
            is_outside, is_unknown = self._check.outside(computed, len(frame))
            found[OUTSIDE_FILTER] = pa.array(is_outside, mask=is_unknown)
            self._outside += int(is_outside.sum())
        start, self.rows, predicted = self.rows, self.rows + len(frame), found["prediction"]
        if predicted.dtype == object:  # of any mix of types
            found["prediction"] = pa.array(predicted.astype(str), pa.large_string())
        # Reasons are slow, so a row gets them only if it is saved or shown, or is to be sorted by them.
        key = self._sort_values(chunk, found)
        is_whole = is_saved or (key is None and self._sort_by is not None)
        picked = np.arange(len(frame)) if is_whole else self._first.entering(key, len(frame))
        if not len(picked):
            return None

        def pick(values: Any) -> Any:
            return values if is_whole else values.take(picked)

        found = {name: pick(values) for name, values in found.items()}
        if self._reasons or self._outputs:
            exposure = None if exposure is None else exposure[picked]
            shap = model.shap_of_rows(rows[picked], 0, model.rounds, exposure, is_piece=True)
        if self._reasons:

            def cells(name: str) -> pa.ChunkedArray:
                if name in shaping.by_name:
                    return formula_cells(pick(columns[name]), shaping.types[name])
                return pick(chunk.cells[name])

            found |= self._worded.as_columns(shap, predicted[picked], self._reasons, cells)
        if self._outputs:
            found |= answers.shap_columns(model, shap, self._outputs)
        own = chunk.shown.column_names
        self._usual, self._added = list(found), distinct_names([*dict.fromkeys(own), *found])[-len(found) :]
        table = pa.table([*map(pick, chunk.shown.columns), *found.values()], own + self._added)
        key = self._sort_values(chunk, found) if key is None else pick(key)
        if key is None and self._sort_by is not None:
            raise SettingError(f"There is no column {self._sort_by!r} to sort by.")
        if len(kept := self._first.entering(key, len(table))):
            inputs = frame.take(picked[kept]).set_axis(start + picked[kept])
            self._first.add(table.take(kept), inputs, None if key is None else key.take(kept))
        return table

    def _sort_values(self, chunk: Chunk, added: dict[str, Any]) -> Any:
        """Return the column to sort by, or None if it is not among the chunk's and the added ones."""
        if self._sort_by is None:
            return None
        names = distinct_names([*chunk.shown.column_names, *added])
        if self._sort_by not in names:
            return None
        if (place := names.index(self._sort_by)) >= chunk.shown.num_columns:
            return list(added.values())[place - chunk.shown.num_columns]
        (read,) = match([self._sort_by], list(chunk.frame))  # the model has parsed its own amounts and dates
        is_parsed = read >= 0 and chunk.frame.dtypes.iloc[read].kind in "fiuMm"
        return chunk.frame.iloc[:, read] if is_parsed else chunk.shown.column(place)

    def _sum_up(self, found: dict[str, np.ndarray]) -> None:
        model, summed = self._model, found["prediction"]
        if model.classes is not None:
            for value, count in pd.Series(summed, dtype=summed.dtype).value_counts().items():
                self._predicted[label(value)] += count
            summed = (
                list(found.values())[1 + model.task.positive] if model.outputs == 1 else np.full(1, np.nan)
            )
        self._sum += summed.sum(dtype=np.longdouble)

    def _filter_notes(self, present: Collection[str]) -> Iterator[Finding]:
        """Yield the findings about the filters, for a file that has the columns `present`."""
        checked = []
        for step, sources in self._check.sources.items():
            if absent := [name for name in sources if name not in present]:
                yield Finding(
                    f"The file lacks {listed(absent)}, so {step.subject} could not be checked. "
                    f"{OUTSIDE_FILTER} is empty where the answer depends on it."
                )
            else:
                checked.append(step.text)
        if self._outside:
            text = (
                f"{self._outside:,} of {counted(self.rows, 'row')} would have been left out of training by "
                f"the filter{'s' * (len(checked) > 1)} {listed(checked)}. The model saw no such rows, so "
                f"trust their predictions less. They are marked in {OUTSIDE_FILTER}."
            )
            yield Finding(text, level="warning")

    def result(self, file: ChunkedFile) -> Scored:
        notes, table = [*file.notes, *self._filter_notes(file.inputs)], self._first.tables[0]
        if renamed := [new for new, old in zip(self._added, self._usual, strict=True) if new != old]:
            notes.append(Finding(f"The file has columns of the usual names, so look for {listed(renamed)}."))
        if self._model.probability_note:
            notes.append(Finding(self._model.probability_note, level="warning"))
        columns = [as_text(each) if pa.types.is_nested(each.type) else each for each in table.columns]
        first = pa.table(columns, distinct_names(table.column_names)).to_pandas()
        first.index = self._first.inputs[0].index
        mean, drift = float(self._sum / self.rows), self._drift.result()
        added = tuple(self._added)
        return Scored(
            self.rows,
            first,
            added,
            self._predicted,
            mean,
            drift,
            tuple(notes),
            file.options,
            self._outside,
            first_inputs=self._first.inputs[0],
        )

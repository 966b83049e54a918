"""Scoring the predictions of a file that also holds the actual values."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.display import format_number
from glassboost.data.names import counted, match
from glassboost.data.read_options import ReadOptions
from glassboost.data.reading.chunks import Chunk, ChunkedFile
from glassboost.data.reading.sources import Source
from glassboost.data.schema import Encoded
from glassboost.data.text import as_text
from glassboost.errors import DataError, GlassboostError
from glassboost.evaluation.evaluation import Evaluation
from glassboost.evaluation.origin import (
    against_training_time,
    imported_doubt,
    read_for,
    split_rows,
    time_place,
    whole,
)
from glassboost.extras import pa, pc
from glassboost.model.model import Model
from glassboost.model.recognition import known_as
from glassboost.model.task import MOST_CLASSES
from glassboost.scoring.answers import interval_names

MOST_RAW_SCORES = 2_000_000  # rows times outputs; scores such as the AUC need them all at once


@dataclass(frozen=True, eq=False)
class Actuals:
    """How the predictions of a scored file compare with the actual values in it.

    Attributes
    ----------
    evaluation : Evaluation
        The evaluation of the rows that have an actual value.
    scores : DataFrame
        Its scores, with intervals and baselines.
    rows : int
        How many rows the scores are of.
    missing : int
        How many rows were left out for having no actual value.
    trained_on : int or None
        How many of the rows the model learned from, or None if that is not known.
    note : str
        Those facts in words and, if intervals were asked for, how many actual values they hold.
    """

    evaluation: Evaluation
    scores: pd.DataFrame
    rows: int
    missing: int
    trained_on: int | None
    note: str

    def __repr__(self) -> str:
        return f"Actuals(rows={self.rows}, missing={self.missing}, trained_on={self.trained_on})"


class ActualsCollector:
    """Keeps each chunk's raw scores and its cells for the target, and scores them after the last chunk.

    Those cells are parsed only then, so that nothing in them can stop the predictions from being written.
    """

    def __init__(self, model: Model, file: ChunkedFile, interval: float | None) -> None:
        self._model, self._file, self._interval = model, file, interval
        roles, shaping = model.task.roles, model.schema.shaping

        def behind(*names: str | None) -> list[str]:
            own = [name for name in names if name and name not in shaping.by_name]
            return list(dict.fromkeys([*own, *(each.name for each in shaping.sources_of(*names))]))

        wanted = behind(roles.target, roles.weight, roles.group, roles.exposure, roles.event)
        places = zip(wanted, match(wanted, file.names), strict=True)
        self._names = {name: file.names[place] for name, place in places if place >= 0}
        knows_target = model.source.knows_target if model.source else model.schema.named
        if not (knows_target and self._names.keys() >= set(behind(roles.target))):
            self._names = {}
        self._cells: dict[str, list[pa.Array]] = {name: [] for name in self._names}
        self._raw, self._lines = list[np.ndarray](), list[np.ndarray]()
        self._room = MOST_RAW_SCORES // model.outputs if self._names else 0
        self._time, self._times, self._ends = time_place(model), list[np.ndarray](), list[np.ndarray]()
        has_labels = model.classes is not None and roles.target in self._names
        self._labels, self._problem = [file.names.index(self._names[roles.target])] if has_labels else [], ""
        self.frame = pd.DataFrame()  # the parsed cells, after `result`

    def add(self, chunk: Chunk, rows: Encoded, exposure: np.ndarray | None, answers: dict[str, Any]) -> None:
        """Take in the next chunk, whose rows are `rows` once encoded, and the columns that answer them."""
        if not (count := min(len(chunk.frame), self._room)):
            return
        if (
            self._labels
            and pc.count_distinct(as_text(chunk.body.columns[self._labels[0]])).as_py() > MOST_CLASSES
        ):
            self._problem, self._room = (
                f"That column has over {MOST_CLASSES:,} values, so they are not classes.",
                0,
            )
            return
        self._room -= count
        self._raw.append(self._model.raw_scores(rows, exposure=exposure)[:, :count])
        self._lines.append(chunk.body.rows[:count])
        for name, own in self._names.items():
            # A slice would keep the whole piece of the file alive.
            self._cells[name] += chunk.body.columns[self._file.names.index(own)].take(np.arange(count)).chunks
        if self._time is not None:
            self._times.append(rows.values[self._time][:count].copy())
        if self._interval is not None:
            self._ends.append(np.array([answers[name][:count] for name in interval_names(self._interval)]))

    def result(self, source: Source, options: ReadOptions) -> Actuals | None:
        """Return the scores, or None if no row has an actual value. Unusable values raise a `DataError`."""
        if self._problem:
            raise DataError(self._problem)
        if not self._raw:
            return None
        model, lines = self._model, np.concatenate(self._lines)
        like = model.schema.raw_inputs | model.schema.optional_inputs
        cells = {own: pa.chunked_array(self._cells[name]) for name, own in self._names.items()}
        hints = {own: like[name] for name, own in self._names.items() if name in like}
        self.frame = frame = self._file.parse(cells, lines, hints)
        shaped = model.with_formulas(frame)
        if not (present := int(shaped.iloc[:, match([model.target], list(shaped))[0]].notna().sum())):
            return None
        with warnings.catch_warnings(action="ignore"):  # the note counts the rows of unseen classes
            evaluation = Evaluation(model, whole(model, frame), frame, np.hstack(self._raw))
        rows, missing = len(evaluation.part), len(frame) - present
        trained_on, origin = self._origin(source, options, evaluation.part.rows)
        unscored = counted(present - rows, "row")
        sentences = (
            origin,
            f"Only the first {len(frame):,} rows count." * (len(frame) < self._file.rows),
            f"Left out for having no value in {model.target!r}: {counted(missing, 'row')}." * bool(missing),
            f"Left out for a weight of 0 or a class that training lacks: {unscored}." * (present > rows),
            evaluation.caveat,
            self._coverage(evaluation),
            f"The scores are of the {model.loss.statistic}." * bool(model.quantiles),
        )
        return Actuals(
            evaluation, evaluation.scores(), rows, missing, trained_on, " ".join(filter(None, sentences))
        )

    def _origin(self, source: Source, options: ReadOptions, rows: np.ndarray) -> tuple[int | None, str]:
        """Return how many of the rows at these positions the model learned from, if known, and a sentence."""
        model = self._model
        if doubt := imported_doubt(model):
            return None, doubt
        # A model knows its tables by a hash of the whole, so a file of the same length is read whole.
        is_alike = any(each.rows == self._file.rows for each in model.provenance.tables.values())
        if is_alike and isinstance(source, str | Path) and (path := Path(source).expanduser()).is_file():
            with suppress(GlassboostError):
                if known_as(model, table := read_for(model, path, options).frame):
                    if model.is_refitted:
                        return len(rows), (
                            "The final model learned from this whole table, so the scores flatter it. "
                            "Evaluate it for the held-out scores."
                        )
                    found = split_rows(model, table)
                    if "train" not in found:
                        own = next(iter(found.values()))
                        return (0 if own.is_held_out else None), own.note
                    seen = int(np.isin(rows, found["train"].part.rows).sum())
                    return seen, (
                        f"This is the training table. The model learned from {seen:,} of these "
                        f"{counted(len(rows), 'row')}, so the scores flatter it."
                    )
        if self._time is not None:
            is_later, words = against_training_time(model, np.concatenate(self._times)[rows])
            return (0 if is_later else None), words
        return None, "If the model learned from any of these rows, the scores flatter it."

    def _coverage(self, evaluation: Evaluation) -> str:
        """Return a sentence on how many targets lie in their intervals, or "" if none were asked for."""
        if self._interval is None:
            return ""
        low, high = np.hstack(self._ends)[:, evaluation.part.rows]
        targets = self._model.task.targets(evaluation.part)
        inside = np.average((low <= targets.values) & (targets.values <= high), weights=targets.weights)
        width = format_number(np.average(high - low, weights=targets.weights), 4)
        return (
            f"The {100 * self._interval:g}% intervals hold {inside:.1%} of the actual values, "
            f"and are {width} wide on average."
        )

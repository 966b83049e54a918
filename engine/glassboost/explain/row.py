"""One row: finding it, changing its values, and why it gets its prediction."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.categories import UNSEEN
from glassboost.data.column import Column
from glassboost.data.names import find_columns, label, listed
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.prepare import named
from glassboost.errors import DataError
from glassboost.explain.encoded import PreparedRows, column_index, values_of
from glassboost.explain.scale import Scale
from glassboost.model.model import Model

_ROW_NUMBER = re.compile(r"(#|row)?\s*(\d[\d,]{0,15})", re.IGNORECASE)


@dataclass(frozen=True)
class WaterfallStep:
    column: Column
    value: float  # encoded
    shown: str  # the value in the user's terms
    effect: float  # in the raw unit

    @property
    def label(self) -> str:
        return f"{self.column.name} = {self.shown}"


@dataclass(frozen=True, eq=False)
class Waterfall:
    """`base` and the steps' effects add up to `raw`."""

    steps: tuple[WaterfallStep, ...]  # the largest effect first
    base: float  # the mean raw score of the training rows
    raw: float
    base_prediction: float  # the two ends as a probability, or in the target's unit
    prediction: float
    scale: Scale


def waterfall(model: Model, row: Any, *, rounds: int | None = None, output: int = 0) -> Waterfall:
    """A step for each column that the model reads, and one for the row's exposure if it has one."""
    scale, encoded = Scale(model, output), _one(model, row)
    shap = encoded.shap(model, rounds)
    effects, base = shap.values.reshape(-1, model.outputs), shap.base_values.reshape(-1)
    raw, steps = base + effects.sum(axis=0), []
    for index, column in model.schema.inputs.items():
        value = float(encoded.columns[index][0])
        shown = column.format(value)
        if column.kind == "category" and value == UNSEEN and isinstance(encoded.table, pd.DataFrame):
            shown = f"{label(values_of(encoded.table, column.name).iloc[0])} (unseen)"
        steps.append(WaterfallStep(column, value, shown, float(effects[index, output])))
    if encoded.offset is not None:
        column, offset = Column(str(model.task.roles.exposure)), float(encoded.offset[0])
        steps.append(WaterfallStep(column, np.exp(offset), column.format(np.exp(offset)), offset))
        base = base - offset
    steps.sort(key=lambda step: -abs(step.effect))
    start, end = scale.inverse_link(np.column_stack([base, raw])).tolist()
    return Waterfall(tuple(steps), float(base[output]), float(raw[output]), start, end, scale)


def prediction_by_round(model: Model, row: Any, *, output: int = 0) -> np.ndarray:
    """As a probability or in the target's unit. Index 0 is before the first tree."""
    encoded = _one(model, row)
    raw = model.staged_raw(encoded.table, exposure=None if encoded.offset is None else np.exp(encoded.offset))
    return Scale(model, output).inverse_link(raw.reshape(model.rounds + 1, -1).T)


def what_if(model: Model, rows: Any, edits: Mapping[str, Any]) -> pd.DataFrame:
    """A copy of the rows with some columns set. Text is read as a number or date; None or "" is missing."""
    frame = named(rows).copy(deep=False)
    for name, value in edits.items():
        if name == model.task.roles.exposure:
            column = Column(name)
            value = role_array("exposure", [_typed(column, value)], 1)[0]
        else:
            column = model.schema.columns[column_index(model, name)]
            value = _typed(column, value)
        frame[frame.columns[find_columns([column.name], list(frame.columns))[0]]] = value
    return frame


def _typed(column: Column, value: Any) -> Any:
    """Return an edited value in the type that the column takes. It is typed as values are shown."""
    if column.kind == "number" and column.unit != DURATION and isinstance(value, str):
        with suppress(ValueError):  # values are shown with a point, whatever the file had
            value = float(value)
    shown = replace(column, needs_offset=False) if column.needs_offset else column  # on the model's clock
    code = float(shown.encode(pd.Series([value], dtype=object))[0])
    if column.kind == "category" and code == UNSEEN:
        raise DataError(f"The column {column.name!r} has {listed(column.categories)}, but not {value!r}.")
    if code != code or column.kind == "category":
        return code if code != code else column.format(code)
    if column.kind == "date":
        return pd.Timestamp(np.datetime64(round(code), "s"), tz="UTC" if column.needs_offset else None)
    return pd.Timedelta(seconds=code) if column.unit == DURATION else code


def find_row(frame: pd.DataFrame, wanted: str, ids: Sequence[str] = ()) -> int:
    """The position of the row with this value in one of the `ids` columns, or else with this number.

    Rows count from 1. "#12" and "row 12" always mean the number.
    """
    wanted = wanted.strip()
    for name in ids:
        values = values_of(frame, name)
        if values.dtype.kind in "fiu":
            found = values == pd.to_numeric(wanted, errors="coerce")
        else:
            found = values.astype("str").str.strip() == wanted
            found = found if found.any() else values.astype("str").str.strip().str.lower() == wanted.lower()
        if found.any():
            return int(found.fillna(False).argmax())
    if (number := _ROW_NUMBER.fullmatch(wanted)) and 1 <= int(number[2].replace(",", "")) <= len(frame):
        return int(number[2].replace(",", "")) - 1
    by_id = f"a value of {listed(ids)}, or " * bool(ids)
    raise DataError(f"There is no row {wanted!r}. Give {by_id}a row number from 1 to {len(frame):,}.")


def _one(model: Model, row: Any) -> PreparedRows:
    if (encoded := PreparedRows.of(model, row)).rows != 1:
        raise DataError(f"Expected one row, but got {encoded.rows:,}.")
    return encoded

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
from glassboost.data.names import find_columns, label, listed, match
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.prepare import named
from glassboost.errors import DataError
from glassboost.explain.encoded import PreparedRows, column_index, values_of
from glassboost.explain.scale import Scale
from glassboost.model.model import Model

_ROW_NUMBER = re.compile(r"(#|row)?\s*(\d[\d,]{0,15})", re.IGNORECASE)
_SHOWN_CHARACTERS = 60  # of free text


@dataclass(frozen=True)
class WaterfallStep:
    """One column's contribution to one row's raw score.

    Attributes
    ----------
    column : Column
        The column.
    value : float
        The row's value, encoded as a number.
    shown : str
        The same value in the user's terms. For free text, `value` is the length and this is the start.
    effect : float
        The SHAP value, in the unit of the raw score.
    """

    column: Column
    value: float
    shown: str
    effect: float

    def __repr__(self) -> str:
        return f"WaterfallStep({self.label!r}, effect={self.effect:+.4g})"

    @property
    def label(self) -> str:
        """The column and its value, as in "rooms = 3"."""
        return f"{self.column.name} = {self.shown}"


@dataclass(frozen=True, eq=False)
class Waterfall:
    """One row's prediction, as a base value plus one effect for each column.

    Attributes
    ----------
    steps : tuple of WaterfallStep
        The effects, the largest first. With `base`, they add up to `raw`.
    base : float
        The mean raw score of the training rows.
    raw : float
        The row's raw score.
    base_prediction, prediction : float
        `base` and `raw` as probabilities, or in the target's unit.
    scale : Scale
        The units of raw scores and predictions, and the inverse link between them.
    """

    steps: tuple[WaterfallStep, ...]
    base: float
    raw: float
    base_prediction: float
    prediction: float
    scale: Scale

    def __repr__(self) -> str:
        ends = f"base_prediction={self.base_prediction:.4g}, prediction={self.prediction:.4g}"
        return f"Waterfall({ends}, steps={len(self.steps)})"


def waterfall(model: Model, row: Any, *, rounds: int | None = None, output: int = 0) -> Waterfall:
    """Explain one row's prediction by the SHAP value of each column.

    Parameters
    ----------
    model : Model
        A trained model.
    row : DataFrame, Series or dict
        Exactly one row.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.

    Returns
    -------
    Waterfall
        It has a step for each column that the model reads, and one for the row's exposure if it has one.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> why = gb.waterfall(model, frame.iloc[0])
    >>> abs(why.base + sum(step.effect for step in why.steps) - why.raw) < 1e-6
    True
    """
    scale, encoded = Scale(model, output), _one(model, row)
    shap = encoded.shap(model, rounds)
    shap = shap.sorted() if model.quantiles else shap
    effects, base = shap.values.reshape(-1, model.outputs), shap.base_values.reshape(-1)
    raw, steps = base + effects.sum(axis=0), []
    for index, column in model.schema.inputs.items():
        value = float(encoded.columns[index][0])
        shown = column.format(value)
        is_text = column.kind == "text" and value == value
        if (is_text or (column.kind == "category" and value == UNSEEN)) and isinstance(
            encoded.table, pd.DataFrame
        ):
            table = model.with_formulas(encoded.table) if column.name in model.formulas else encoded.table
            given = label(values_of(table, column.name).iloc[0])
            shown = _excerpt(given) if is_text else f"{given} (unseen)"
        steps.append(WaterfallStep(column, value, shown, float(effects[index, output])))
    if encoded.offset is not None:
        column, offset = Column(str(model.task.roles.exposure)), float(encoded.offset[0])
        steps.append(WaterfallStep(column, np.exp(offset), column.format(np.exp(offset)), offset))
        base = base - offset
    steps.sort(key=lambda step: -abs(step.effect))
    start, end = scale.inverse_link(np.column_stack([base, raw])).tolist()
    start = start if scale.is_linked else float(base[output])  # sorting may have moved another base here
    return Waterfall(tuple(steps), float(base[output]), float(raw[output]), start, end, scale)


def _excerpt(text: str) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else line[: _SHOWN_CHARACTERS - 1] + "…"


def prediction_by_round(model: Model, row: Any, *, output: int = 0) -> np.ndarray:
    """Return one row's prediction after each round of boosting.

    Parameters
    ----------
    model : Model
        A trained model.
    row : DataFrame, Series or dict
        Exactly one row.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.

    Returns
    -------
    ndarray of shape (rounds + 1,)
        Probabilities, or values in the target's unit. Index 0 is before the first tree.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> len(gb.prediction_by_round(model, frame.iloc[0])) == model.rounds + 1
    True
    """
    encoded = _one(model, row)
    raw = model.staged_raw(
        encoded.table,
        exposure=None if encoded.offset is None else np.exp(encoded.offset),
        init_score=encoded.init_score,
    )
    return Scale(model, output).inverse_link(raw.reshape(model.rounds + 1, -1).T)


def what_if(model: Model, rows: Any, edits: Mapping[str, Any]) -> pd.DataFrame:
    """Return a copy of some rows with some columns set to other values, ready to be predicted.

    Parameters
    ----------
    model : Model
        A trained model.
    rows : DataFrame
        The rows to start from. They are not changed.
    edits : mapping of str to value
        The new value of each column. Text is read as a number or date where the column holds those. None and
        "" mean missing.

    Returns
    -------
    DataFrame
        The edited rows, with the model's formula columns computed from them.

    Raises
    ------
    DataError
        If the model does not read a column or does not know a category, or if the column is a formula.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> small, large = (gb.what_if(model, frame[:1], {"area_m2": area}) for area in (30, 120))
    >>> bool(model.predict(large)[0] > model.predict(small)[0])
    True
    """
    frame, shaping = named(rows).copy(deep=False), model.schema.shaping
    editable = editable_columns(model)
    for given, value in edits.items():
        names = [*editable, *shaping.by_name]
        place = match([str(given)], names)[0]
        name = names[place] if place >= 0 else model.schema.names[column_index(model, given)]
        if name in shaping.by_name:
            sources = listed([source.name for source in shaping.sources_of(name)])
            raise DataError(f"{name!r} is a formula. Change {sources}, and it will follow.")
        column = editable[name]
        if name == model.task.roles.exposure:
            value = role_array("exposure", [_typed(column, value)], 1)[0]
        elif column.kind == "text" or (
            shaping.types.get(name) == "text" and column not in model.schema.inputs.values()
        ):
            value = None if pd.isna(value) else str(value)  # free text and formulas take any text
        else:
            value = _typed(column, value)
        frame[frame.columns[find_columns([name], list(frame.columns))[0]]] = value
        moved = [each for each in model.schema.formula_inputs.values() if name in shaping.reads(each)]
        shaping.require(frame, map(shaping.by_name.__getitem__, moved))
    return shaping.add_to(frame)


def editable_columns(model: Model) -> dict[str, Column]:
    """Return the columns that `what_if` can change, by name: those that a prediction needs from a table."""
    exposure, shaping = model.task.roles.exposure, model.schema.shaping
    if exposure is None:
        return model.schema.raw_inputs
    sources = {source.name: source.column for source in shaping.sources_of(exposure)}
    more = sources or {exposure: Column(exposure)}
    return model.schema.raw_inputs | {
        name: more[name] for name in more if name not in model.schema.raw_inputs
    }


def _typed(column: Column, value: Any) -> Any:
    """Return an edited value in the type that the column takes. Text is read as `Column.to_text` has it."""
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
    """Return the position of a row, given its ID or its row number as a user would type it.

    Parameters
    ----------
    frame : DataFrame
        The table to search.
    wanted : str
        A value in one of the `ids` columns or, failing that, a row number counted from 1. Write "#12" or "row
        12" where an ID could be 12 too.
    ids : sequence of str, optional
        The columns that identify rows.

    Returns
    -------
    int
        The position, counted from 0, for ``frame.iloc``.

    Raises
    ------
    DataError
        If there is no such row.

    Examples
    --------
    >>> import glassboost as gb
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"customer": ["C7", "C8", "C9"]})
    >>> gb.find_row(frame, "c9", ["customer"]), gb.find_row(frame, "row 1")
    (2, 0)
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
    """Return the row, encoded. Raise a DataError unless there is exactly one."""
    if (encoded := PreparedRows.of(model, row)).rows != 1:
        raise DataError(f"Expected one row, but got {encoded.rows:,}.")
    return encoded

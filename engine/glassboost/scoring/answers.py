"""The columns that a model adds to a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.names import distinct_names, label, listed, match
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.text import as_text
from glassboost.data.values import floats
from glassboost.errors import SettingError
from glassboost.extras import pa, pc
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues
from glassboost.model.task import probability_names
from glassboost.scoring.inputs import OUTSIDE_FILTER, FilterCheck

_LONGEST_EXCERPT = 60  # characters of free text in a reason


def predictions(model: Model, rows: Any, *, exposure: Any = None) -> dict[str, np.ndarray]:
    """Return `prediction` and each class's `probability_CLASS`, from one pass through the trees."""
    chosen, chances = model.answers(rows, exposure=exposure)
    by_class = () if chances is None else chances.T
    return {"prediction": chosen, **dict(zip(probability_names(model.classes), by_class, strict=True))}


def top_reasons(
    model: Model, shap: ShapValues, predicted: np.ndarray, count: int, cells: Callable[[str], pa.ChunkedArray]
) -> dict[str, Any]:
    """Return the columns that push each row most towards its prediction, named with the row's own `cells`.

    A row with fewer than `count` such columns has nulls in the remaining places.
    """
    read, rows = list(model.schema.inputs), np.arange(len(predicted))
    effects = _supporting_effects(model, shap, predicted)[:, read]
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
    names = [model.schema.columns[index].name for index in read]
    used, places = np.unique(order, return_inverse=True)
    texts = (_quoted(model.schema.columns[read[index]], cells(names[index])) for index in used)
    values = pa.chunked_array([piece for text in texts for piece in text.chunks], pa.large_string())
    values = values.combine_chunks()
    found: dict[str, Any] = {}
    for rank, (columns, place) in enumerate(zip(order.T, places.reshape(order.shape).T, strict=True), 1):
        effect = effects[rows, columns]
        value = pc.utf8_trim_whitespace(values.take(place * len(rows) + rows)).fill_null("")
        name = pa.array(names, value.type).take(pa.array(columns, mask=effect == 0))
        value = pc.if_else(pc.equal(value, ""), "missing", value)
        found[f"reason_{rank}"] = pc.binary_join_element_wise(name, value, pa.scalar(" = ", value.type))
        found[f"effect_{rank}"] = pa.array(effect, mask=effect == 0)
    return found


def _quoted(column: Column, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column's cells as a reason shows them. Of free text, that is the start, on one line."""
    if column.kind != "text":
        return as_text(cells)
    text = pc.utf8_trim_whitespace(as_text(cells))
    cut = pc.utf8_replace_slice(text, _LONGEST_EXCERPT - 1, 2**31, "…")
    text = pc.if_else(pc.greater(pc.utf8_length(text), _LONGEST_EXCERPT), cut, text)
    return pc.replace_substring_regex(text, r"\s+", " ")


def formula_cells(values: pd.Series, type: str) -> pa.ChunkedArray:
    """Return a formula's column for `top_reasons`, with its numbers rounded as the window shows them."""
    if type in ("text", "truth"):
        return pa.table({"": values}).column(0)
    column = Column("", "date" if type == "date" else "number", unit=DURATION * (type == DURATION))
    codes, distinct = pd.factorize(floats(values))
    texts = pa.array([column.to_text(each) for each in distinct.tolist()], pa.large_string())
    return pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))])


def _supporting_effects(model: Model, shap: ShapValues, predicted: np.ndarray) -> np.ndarray:
    """Return the SHAP values, (rows, columns), with 0 in place of those that go against the prediction."""
    if model.outputs > 1:
        return _supporting_class_effects(shap, model.task.class_numbers(predicted))
    if model.classes is None:
        # Every inverse link rises, so this is the side of the base value that the prediction lies on.
        is_raised = shap.values.sum(axis=1) >= 0
    else:
        is_raised = model.task.class_numbers(predicted) == model.task.positive
    return np.where((shap.values > 0) == is_raised[:, None], shap.values, 0.0)


def _supporting_class_effects(shap: ShapValues, classes: np.ndarray) -> np.ndarray:
    """Return the SHAP values of each row's class that raise both its score and its probability.

    A column may raise the class's score and a rival's even more, and is then a reason against the class.
    """
    rows = np.arange(len(classes))
    scores = shap.base_values + shap.values.sum(axis=1)  # (rows, classes)
    without = scores[:, None] - shap.values  # (rows, columns, classes): with one column's effects taken out

    def log_odds_against(scores: np.ndarray) -> np.ndarray:
        margins = scores - scores[rows, :, classes][..., None]
        margins[rows, :, classes] = -np.inf
        return np.logaddexp.reduce(margins, axis=2)

    effects = shap.values[rows, :, classes]
    raises_probability = log_odds_against(without) > log_odds_against(scores[:, None])
    return np.where((effects > 0) & raises_probability, effects, 0.0)


def explained_outputs(model: Model, only_class: Any = None) -> dict[int, str]:
    """Return the outputs that get SHAP columns, each with the suffix of its columns' names."""
    names = [label(each) for each in model.classes] if model.classes is not None and model.outputs > 1 else []
    if only_class is None:
        return {output: f"_{name}" for output, name in enumerate(names)} or {0: ""}
    if not names:
        raise SettingError("Only a model of three or more classes has SHAP values for each class.")
    if (output := match([label(only_class)], names)[0]) < 0:
        raise SettingError(f"The model has no class {only_class!r}. Its classes are {listed(names)}.")
    return {output: ""}


def shap_columns(model: Model, shap: ShapValues, outputs: dict[int, str]) -> dict[str, Any]:
    """Return, for each of the outputs, `base_value` and the SHAP values of the columns that are read."""
    read = list(model.schema.inputs)
    bases, values = np.atleast_2d(shap.base_values.T), np.atleast_3d(shap.values).T
    stems = ["base_value", *(f"shap_{model.schema.columns[index].name}" for index in read)]
    headings = distinct_names(stem + ending for ending in outputs.values() for stem in stems)
    columns = [each for output in outputs for each in (bases[output], *values[output][read])]
    return dict(zip(headings, columns, strict=True))


def with_predictions(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame's columns, followed by those of `predictions` and any `outside_filter`."""
    found: dict[str, Any] = predictions(model, frame)
    if (check := FilterCheck(model)).filters:
        values = model.schema.shaping.values(frame, check.filters)
        found[OUTSIDE_FILTER] = pd.arrays.BooleanArray(*check.outside(values, len(frame)))
    joined = pd.concat([frame, pd.DataFrame(found, frame.index, copy=False)], axis=1)
    return joined.set_axis(distinct_names(joined.columns), axis=1)

"""A row's reasons: the columns that push it most towards its prediction, in the model's wording."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.text import as_text
from glassboost.data.values import floats
from glassboost.extras import pa, pc
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues
from glassboost.model.wording import PLACEHOLDER, PhraseChooser

_LONGEST_EXCERPT = 60  # characters of free text in a reason


class Reasons:
    """Ranks and words the reasons for one model's predictions, for scored files and the server alike."""

    def __init__(self, model: Model) -> None:
        self._model, self._chooser = model, PhraseChooser(model.wording, model.schema)
        self._read = np.array(list(model.schema.inputs), np.intp)
        # A reason is some pieces of text with the row's value between them. Those of the columns come first.
        self._pieces = [[f"{column.name} = ", ""] for column in model.schema.columns]
        self._pieces += [phrase.text.split(PLACEHOLDER) for phrase in model.wording]

    def _ranked(self, shap: ShapValues, predicted: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
        """Return the reasons' columns, effects and places in `_pieces`, each as (rows, reasons).

        A row that has fewer reasons has effects of 0 in the remaining places.
        """
        effects = _supporting_effects(self._model, shap, predicted)[:, self._read]
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        columns, effects = self._read[order], np.take_along_axis(effects, order, 1)
        if not self._model.wording:
            return columns, effects, columns
        phrases = self._chooser.choose(columns, effects, shap.data)
        return columns, effects, np.where(phrases < 0, columns, len(self._model.schema.columns) + phrases)

    def as_columns(
        self, shap: ShapValues, predicted: np.ndarray, count: int, cells: Callable[[str], pa.ChunkedArray]
    ) -> dict[str, Any]:
        """Return `reason_N` and `effect_N`, null where a row has fewer. `cells` gives a column's own."""
        columns, effects, forms = self._ranked(shap, predicted, count)
        schema, (rows, ranks), kind = self._model.schema, columns.shape, pa.large_string()
        used, places = np.unique(columns, return_inverse=True)
        texts = (_quoted(schema.columns[index], cells(schema.columns[index].name)) for index in used)
        values = pa.chunked_array([piece for text in texts for piece in text.chunks], kind).combine_chunks()
        pieces = pa.array(self._pieces, pa.large_list(kind))
        found: dict[str, Any] = {}
        for rank in range(ranks):
            effect, place = effects[:, rank], places.reshape(rows, ranks)[:, rank]
            value = pc.utf8_trim_whitespace(values.take(place * rows + np.arange(rows))).fill_null("")
            value = pc.if_else(pc.equal(value, ""), "missing", value)
            form = pieces.take(pa.array(forms[:, rank], mask=effect == 0))
            found[f"reason_{rank + 1}"] = pc.binary_join(form, value)
            found[f"effect_{rank + 1}"] = pa.array(effect, mask=effect == 0)
        return found

    def as_lists(
        self, shap: ShapValues, predicted: np.ndarray, count: int, rows: list[dict[str, Any]]
    ) -> list[list[dict[str, Any]]]:
        """Return each row's reasons for JSON. `rows` are those of the request."""
        columns, effects, forms = (each.tolist() for each in self._ranked(shap, predicted, count))
        schema, formulas = self._model.schema, self._model.formulas

        def reason(row: int, index: int, effect: float, form: int) -> dict[str, Any]:
            column = schema.columns[index]
            if column.name in formulas:
                value = column.to_text(shap.data[row, index])
            else:
                given = rows[row].get(column.name)
                value = "" if given is None or given != given else str(given).strip()
            if column.kind == "text":
                value = _quoted(column, pa.chunked_array([[value]]))[0].as_py()
            words = (value or "missing").join(self._pieces[form])
            return {"column": column.name, "reason": words, "effect": effect}

        return [
            [reason(row, *each) for each in zip(*line, strict=True) if each[1]]
            for row, line in enumerate(zip(columns, effects, forms, strict=True))
        ]


def _quoted(column: Column, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column's cells as a reason shows them. Of free text, that is the start, on one line."""
    if column.kind != "text":
        return as_text(cells)
    text = pc.utf8_trim_whitespace(as_text(cells))
    cut = pc.utf8_replace_slice(text, _LONGEST_EXCERPT - 1, 2**31, "…")
    text = pc.if_else(pc.greater(pc.utf8_length(text), _LONGEST_EXCERPT), cut, text)
    return pc.replace_substring_regex(text, r"\s+", " ")


def formula_cells(values: pd.Series, type: str) -> pa.ChunkedArray:
    """Return a formula's column for the reasons, with its numbers rounded as the window shows them."""
    if type in ("text", "truth"):
        return pa.table({"": values}).column(0)
    column = Column("", "date" if type == "date" else "number", unit=DURATION * (type == DURATION))
    codes, distinct = pd.factorize(floats(values))
    texts = pa.array([column.to_text(each) for each in distinct.tolist()], pa.large_string())
    return pa.chunked_array([texts.take(pa.array(codes, mask=codes < 0))])


def _supporting_effects(model: Model, shap: ShapValues, predicted: np.ndarray) -> np.ndarray:
    """Return the SHAP values, (rows, columns), with 0 in place of those that go against the prediction."""
    if model.outputs > 1 and model.classes is not None:
        return _supporting_class_effects(shap, model.task.class_numbers(predicted))
    values = shap.values[..., model.loss.main_output] if model.quantiles else shap.values
    if model.classes is None:
        # Every inverse link rises, so this is the side of the base value that the prediction lies on.
        is_raised = values.sum(axis=1) >= 0
    else:
        is_raised = model.task.class_numbers(predicted) == model.task.positive
    return np.where((values > 0) == is_raised[:, None], values, 0.0)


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

"""The picked row's values as the what-if table lists them: raw columns to edit, and formulas that follow."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import glassboost as gb
from glassboost.data import Column, label, match
from glassboost.explain import Waterfall, editable_columns
from glassboost_app.state.model_steps import definition, formulas_fed_by


@dataclass(frozen=True)
class RowValue:
    """One column of the picked row."""

    name: str
    shown: str  # empty if it is missing
    typed: str  # as the user would type it
    effect: float | None  # its SHAP value; None for a column that only formulas read
    categories: tuple[str, ...] = ()  # the only values that it can take, if it has such a list
    formula: str = ""  # the text that computes it; such a value cannot be edited
    feeds: tuple[str, ...] = ()  # the formulas that read it, among the columns that the trees read


def row_values(model: "gb.Model", row: pd.DataFrame, waterfall: Waterfall) -> list[RowValue]:
    """List the values behind a row's prediction. `row` is a one-row frame from `gb.what_if`.

    The columns that formulas read come first and the formulas next, so that both are in view in an edit.
    """
    shaping, editable = model.schema.shaping, editable_columns(model)
    steps = {step.column.name: step for step in waterfall.steps}
    formulas, sources = definition(model, *steps), shaping.reads(*steps)
    names = list(dict.fromkeys([*filter(sources.__contains__, editable), *formulas, *editable]))
    found = []
    for name, place in zip(names, match(names, list(row.columns)), strict=True):
        step, column = steps.get(name), editable.get(name)
        if step and step.column.kind != "text":
            shown = typed = "" if step.value != step.value else step.shown
            if shown and step.column.kind != "category":
                typed = step.column.to_text(step.value)
        elif place >= 0:
            shown, typed = _spell(row.iloc[:, place], column)
        else:
            continue  # such as an exposure that the table lacks
        # A column of text that only formulas read takes any text.
        categories = column.categories if column and (step or shaping.types.get(name) == "truth") else ()
        feeds = tuple(formulas_fed_by(model, name)) if name in sources else ()
        effect = step.effect if step else None
        found.append(RowValue(name, shown, typed, effect, categories, formulas.get(name, ""), feeds))
    return found


def _spell(cell: pd.Series, column: Column | None) -> tuple[str, str]:
    """Return the only value of a series as it is shown, and as text that `gb.what_if` reads back."""
    value: Any = cell.iloc[0]
    if column and column.kind in ("number", "date"):
        value = float(column.encode(cell)[0])
    if pd.isna(value):
        return "", ""
    if isinstance(value, float) and (column is None or column.kind in ("number", "date")):
        column = column or Column("")
        return column.format(value), column.to_text(value)
    return label(value), label(value)

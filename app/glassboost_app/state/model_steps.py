"""Questions that the result pages and the report ask of a model's formulas and filters."""

from typing import TYPE_CHECKING

import glassboost as gb
from glassboost.project import Plan

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


def definition(source: "gb.Model | Plan", *columns: str | None) -> dict[str, str]:
    """Return the text of each formula that these columns are, or are computed from, by its name.

    Two columns of one name mean the same only if their definitions are equal. A raw column's is empty.
    """
    if isinstance(source, Plan):
        formulas = [each for each in source.formulas if each.is_on]
        reads = source.table.columns_read(source.steps)
        names = set(columns).union(*(reads[each] for each in formulas if each.name in columns))
        return {each.name: each.text for each in formulas if each.name in names}
    names = {*columns, *source.schema.shaping.reads(*columns)}
    return {name: text for name, text in source.formulas.items() if name in names}


def formulas_fed_by(model: "gb.Model", column: str) -> list[str]:
    """Return the formulas that read this column, directly or not, among those that the trees read."""
    shaping = model.schema.shaping
    return [name for name in model.schema.formula_inputs.values() if column in shaping.reads(name)]


def unmet_filters(model: "gb.Model", row: "pd.DataFrame") -> list[str]:
    """Return the text of each of the model's filters that a one-row frame fails."""
    return [each.text for each, is_met in model.schema.shaping.met_by(row).items() if not is_met[0]]


def rows_inside_filter(model: "gb.Model", frame: "pd.DataFrame") -> "np.ndarray":
    """Return the positions of the rows that meet the model's filters."""
    return model.schema.shaping.inside(frame).nonzero()[0]

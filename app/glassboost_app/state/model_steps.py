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
    return [text for text, is_met in _checked_filters(model, row).items() if not is_met[0]]


def rows_inside_filter(model: "gb.Model", frame: "pd.DataFrame") -> "np.ndarray":
    """Return the positions of the rows that meet the model's filters."""
    import numpy as np

    return np.flatnonzero(
        np.all([np.ones(len(frame), bool), *_checked_filters(model, frame).values()], axis=0)
    )


def _checked_filters(model: "gb.Model", frame: "pd.DataFrame") -> dict[str, "np.ndarray"]:
    """Return which rows meet each filter, by its text. A filter is skipped if the frame lacks its columns.

    Unlike `Model.outside_filter`, this checks a filter that reads the target, since these tables may have it.
    """
    shaping = model.schema.shaping
    values = shaping.values(frame, shaping.filters)
    known = [each for each in shaping.filters if shaping.reads(each) <= values.keys()]
    return {each.text: shaping.filtered(values, len(frame), [each])[0] for each in known}

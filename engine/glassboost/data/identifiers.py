"""Finds the columns that a model should leave out: IDs, row numbers, and constant or empty columns."""

import re

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.column import Column
from glassboost.data.dataset import SMALLER
from glassboost.data.learning import ID, learn_column
from glassboost.data.names import match
from glassboost.data.prepare import named
from glassboost.data.values import is_whole

NEARLY_ID = "Nearly every value is different, as in an ID."
ROW_NUMBER = "It numbers the rows."
ID_REASONS = (ID, NEARLY_ID, ROW_NUMBER)

_ENOUGH = 20  # rows; with fewer, distinct values prove nothing
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|key|index|idx)$|^id[\W_]|^(#|no\.?|nr\.?|row|rownames|unnamed: 0)$)|[a-z](Id|ID)$"
)
_COUNTER_NAME = re.compile(r"(?i)^column 1$|(number|num|no\.?|nr\.?|serial|row|obs|order|pid|instant)$")


@memory.guarded("Looking through the columns", SMALLER)
def suggest_ignored(frame: pd.DataFrame, target: str | None = None) -> dict[str, str]:
    """Return the columns that a model is better off without, each with the reason. `target` is spared."""
    frame = named(frame)
    spared = match([target], list(frame.columns))[0] if target is not None else -1
    reasons = {
        name: reason_to_ignore(*learn_column(name, values))
        for index, (name, values) in enumerate(frame.items())
        if index != spared
    }
    return {name: reason for name, reason in reasons.items() if reason}


def reason_to_ignore(column: Column, values: np.ndarray) -> str:
    """Return why a column should be left out, or "" if it should not.

    Distinct whole numbers may be prices or years, so they count as an ID only under a name that says so.
    """
    if column.kind == "unused" or len(values) < _ENOUGH:
        return column.reason
    if column.kind == "category":
        return NEARLY_ID if len(column.categories) > 0.95 * len(values) else ""
    if column.kind == "number" and _COUNTER_NAME.search(column.name) and counts_rows(values):
        return ROW_NUMBER
    if column.kind == "number" and _ID_NAME.search(column.name) and is_whole(values):
        distinct = len(pd.unique(values))
        return ID if distinct == len(values) else NEARLY_ID if distinct > 0.95 * len(values) else ""
    return ""


def counts_rows(values: np.ndarray) -> bool:
    """Return whether the values rise by one from each row to the next, over enough rows to tell."""
    if len(values) < _ENOUGH or values[-1] != values[0] + (len(values) - 1) or np.isinf(values[0]):
        return False
    return bool((np.diff(values) == 1).all())

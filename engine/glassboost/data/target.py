"""The target's values, and the task that they suggest."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.values import floats, native


def target_values(column: Any) -> np.ndarray:
    """The labels or numbers as one plain array. Missing values, blank text included, are NaN."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        return column
    values = pd.Series(column, copy=False)
    if values.dtype.kind == "O":
        codes, uniques = pd.factorize(values)
        labels = pd.Series([(each.strip() or None) if isinstance(each, str) else each for each in uniques])
        if (codes < 0).any():
            labels = labels.reindex(range(len(labels) + 1))  # code −1 takes the added NaN
        values = native(labels)
        return _plain(values).take(codes)
    return _plain(native(values))


def _plain(values: pd.Series) -> np.ndarray:
    if values.dtype.kind in "mM":
        return floats(values)
    if values.dtype.kind == "O" or (values.dtype.kind == "b" and values.hasnans):
        return values.to_numpy(object, na_value=np.nan)
    return values.to_numpy()


def choose_loss(target: Any) -> str:
    """Text has classes; numbers with more than two values mean regression."""
    if getattr(target, "dtype", None) != np.dtype(object):
        target = target_values(target)
    for rows in (target[:1000], target):  # a regression target shows itself at once
        distinct = pd.Series(pd.unique(rows)).dropna()
        if len(distinct) > 2:
            return "softmax" if native(distinct).dtype.kind == "O" else "squared_error"
    return "log_loss" if len(distinct) == 2 or native(distinct).dtype.kind in "Ob" else "squared_error"

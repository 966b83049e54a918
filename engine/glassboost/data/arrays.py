"""Rows given as separate arrays, as the estimators take them."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.data.init_scores import init_score_array
from glassboost.data.prepare import role_values
from glassboost.data.schema import as_table
from glassboost.data.target import is_categorical, target_values
from glassboost.data.values import is_sparse
from glassboost.errors import DataError


def _one_for_each_row(what: str, values: Any, rows: int) -> Any:
    values = values if isinstance(values, pd.Series | pd.Categorical) else np.asarray(values)
    if values.shape != (rows,):
        raise DataError(
            f"The {what} needs one value for each of the {rows:,} rows, but its shape is {values.shape}."
        )
    return values


def role_array(role: str, values: Any, rows: int) -> np.ndarray:
    """Return a role's checked numbers, from one value for each row or a single value for all."""
    values = np.full(rows, values) if np.isscalar(values) else _one_for_each_row(role, values, rows)
    name = getattr(values, "name", None) or role
    return role_values(role, pd.Series(values, name=name, copy=False), np.arange(rows))


def make_subset(features: Any, target: Any, init_score: Any = None, **roles: Any) -> Subset:
    """Return a subset from separate arrays, which are matched by position.

    `roles` may be weight, group, time, exposure and event.
    """
    features = as_table(features)
    rows = features.shape[0]
    if not rows:
        raise DataError("The table has no rows.")
    arrays = {role: role_array(role, values, rows) for role, values in roles.items() if values is not None}
    target = _one_for_each_row("target", target, rows)
    categorical = is_categorical(target)
    target = target if target.dtype.kind == "U" else target_values(target)
    positions = pd.RangeIndex(rows)  # reads like an array, and takes no room
    features = features.tocsr() if is_sparse(features) else features
    if init_score is not None:
        arrays["init_score"] = init_score_array(init_score, rows)
    return Subset(features, target, positions, **arrays, is_categorical=categorical)

"""`categorical_features`: columns that the user declares to be categories, although they hold numbers."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.names import distinct_names, find_columns
from glassboost.data.values import as_dense, is_sparse
from glassboost.errors import SettingError

_OTHERS_DEFAULTS = ("auto", "from_dtype")  # LightGBM's and scikit-learn's words for what happens anyway


def with_categories(table: Any, declared: Any) -> Any:
    """Return a table in which the declared columns are pandas Categoricals.

    `declared` has names, positions, or a boolean for each column. If it declares any column of an array or a
    sparse matrix, the result is a DataFrame whose columns have the names that a schema gives an array's.
    """
    is_default = declared is None or (isinstance(declared, str) and declared in _OTHERS_DEFAULTS)
    if is_default or not (places := _places(declared, table)):
        return table
    if isinstance(table, pd.DataFrame):
        frame = table.copy(deep=False)
    else:
        names = [f"x{index}" for index in range(table.shape[1])]
        frame = pd.DataFrame(as_dense(table) if is_sparse(table) else table, columns=names, copy=False)
    for place in places:
        frame.isetitem(place, frame.iloc[:, place].astype("category"))
    return frame


def _places(declared: Any, table: Any) -> list[int]:
    """Return the positions of the declared columns."""
    items, width = (
        list(declared) if np.ndim(declared) or type(declared) is set else [declared],
        table.shape[1],
    )
    if items and all(isinstance(each, bool | np.bool_) for each in items):
        if len(items) != width:
            raise SettingError(
                f"categorical_features is a mask of {len(items):,} columns, but there are {width:,}."
            )
        return np.flatnonzero(items).tolist()
    places = []
    for each in items:
        if isinstance(each, str) and isinstance(table, pd.DataFrame):
            places += find_columns([str(each)], distinct_names(table.columns))
        elif isinstance(each, str):
            raise SettingError(f"categorical_features names {str(each)!r}, but an array has no column names.")
        elif isinstance(each, Integral) and 0 <= int(each) < width:
            places.append(int(each))
        else:
            raise SettingError(
                f"categorical_features must be names, positions from 0 to {width - 1:,}, or a boolean for "
                f"each column, but it has {each!r}."
            )
    return places

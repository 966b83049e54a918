"""The stretch of time that some rows cover, in words."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.names import label

_DAYS_ALONE = 3  # from this many days on, the time of day is left out


def time_span(values: pd.Series, order: np.ndarray) -> str:
    """Return the earliest and the latest value, as in "2024-01-01 to 2024-06-30", or "" if all are missing.

    `order` has the same values as numbers that rise with time.
    """
    if np.isnan(order).all():
        return ""
    ends: list[Any] = [values.iloc[np.nanargmin(order)], values.iloc[np.nanargmax(order)]]
    if isinstance(ends[0], pd.Timestamp):
        shows_hours = (ends[1] - ends[0]).days < _DAYS_ALONE and any(end != end.normalize() for end in ends)
        ends = [f"{end.date()}{f' {end:%H:%M}' * shows_hours}" for end in ends]
    return " to ".join(dict.fromkeys(map(label, ends)))

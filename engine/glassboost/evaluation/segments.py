"""Cutting rows into a few named segments by one column."""

import numpy as np
import pandas as pd

from glassboost.data.display import FEW_NUMBERS
from glassboost.data.learning import learn_column
from glassboost.errors import DataError, SettingError
from glassboost.evaluation.curves import equal_bins
from glassboost.explain.importance import importances
from glassboost.model.model import Model

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
MOST_CATEGORIES, MOST_PERIODS, RANGES = 20, 120, 5
MISSING, OTHERS = "(missing)", "(others)"


def telling_columns(model: Model) -> list[str]:
    """Return the columns by which to segment the rows, the most useful first.

    The time column leads. Other dates, columns of few categories and the rest follow, each kind in order of
    gain.
    """
    columns, gains = model.schema.columns, importances(model)["gain"].to_numpy()
    used = [index for index in np.argsort(-gains, kind="stable") if columns[index].kind != "unused"]
    used.sort(
        key=lambda i: (columns[i].kind != "date", not 1 < len(columns[i].categories) <= MOST_CATEGORIES)
    )
    return list(dict.fromkeys(filter(None, [model.task.roles.time, *(columns[i].name for i in used)])))


def segment(values: pd.Series, period: str | None = None) -> tuple[np.ndarray, list[str], str]:
    """Return each row's segment, the segments' names in order, and the period that divides any dates."""
    if period not in (None, *PERIODS):
        raise SettingError(f"period must be one of {', '.join(PERIODS)}, not {period!r}.")
    column, encoded = learn_column(str(values.name), values)
    known = ~np.isnan(encoded)
    if column.kind == "unused" and (encoded[known] != encoded[known][:1]).any():
        raise DataError(f"{column.name!r} cannot make segments. {column.reason}")
    if period and column.kind not in ("date", "unused"):
        raise SettingError(f"Only dates have a period, but {column.name!r} holds {column.kind} values.")
    if column.kind == "unused":
        found, names = np.zeros(known.sum(), np.intp), [str(each) for each in values[known].iloc[:1]]
    elif column.kind == "category":
        most = MOST_CATEGORIES - (len(column.categories) > MOST_CATEGORIES)
        found = np.minimum(encoded[known], most).astype(np.intp)
        names = [*column.categories[:most], *[OTHERS] * (len(column.categories) > most)]
    elif column.kind == "date":
        found, names, period = _periods(encoded[known], period)
    else:
        distinct, level, counts = np.unique(encoded[known], return_inverse=True, return_counts=True)
        bins = np.arange(len(distinct)) if len(distinct) <= FEW_NUMBERS else equal_bins(counts, RANGES)
        ranges = np.split(distinct, np.flatnonzero(np.diff(bins)) + 1)
        found = bins[level]
        names = [column.format_range(each[0], each[-1]) for each in ranges]
    codes = np.full(len(encoded), len(names))
    codes[known] = found
    return codes, names + [MISSING] * (not known.all()), period or ""


def _periods(seconds: np.ndarray, period: str | None) -> tuple[np.ndarray, list[str], str]:
    """Divide dates as `segment` does: by default into months, unless that makes under 3 or over 36."""
    days, of_row = np.unique(seconds // 86_400, return_inverse=True)
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    cut = {name: dates.to_period(code) for name, code in PERIODS.items()}
    if period is None:
        coarse = next((name for name in ("month", "quarter") if cut[name].nunique() <= 36), "year")
        period = next((name for name in (coarse, "week") if cut[name].nunique() >= 3), "day")
    codes, periods = pd.factorize(cut[period])
    if len(periods) > MOST_PERIODS:
        raise DataError(f"The rows span {len(periods):,} {period}s; the limit is {MOST_PERIODS}.")
    return codes[of_row], [str(each).partition("/")[0] for each in periods], period

"""The actual and the predicted values, period by period."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from glassboost.data.learning import learn_column
from glassboost.errors import DataError, SettingError
from glassboost.evaluation.curves import equal_bins
from glassboost.evaluation.segments import PERIODS
from glassboost.metrics.raw_scores import RawScores

TIME_STEPS = {"hour": "h", **PERIODS}
_USUAL_POINTS, _MOST_POINTS = 100, 5000
_FEWEST_POINTS, _FEWEST_ROWS = 10, 10
_Z = NormalDist().inv_cdf(0.975)


def actual_and_predicted(rows: RawScores, output: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each row's target and prediction in one unit, or None if the task has no such unit.

    For classes, they are whether the row has the output's class, and the probability of that.
    """
    if rows.loss.task in ("ranking", "survival"):
        return None
    if not rows.loss.has_classes:
        return rows.targets.values, rows.predicted[0]
    return rows.is_of_class(output).astype(np.float64), rows.predicted[output]


def over_time(rows: RawScores, output: int, times: pd.Series, period: str | None) -> pd.DataFrame:
    """Return the table of `Evaluation.over_time`. `times` has a value for each row."""
    if period not in (None, *TIME_STEPS):
        raise SettingError(f"period must be one of {', '.join(TIME_STEPS)}, not {period!r}.")
    if (pair := actual_and_predicted(rows, output)) is None:
        raise DataError(f"A {rows.loss.task} model's scores have no unit in common with its target.")
    codes, starts, names, period = _steps(times, period)
    known = codes >= 0
    codes, weights = codes[known], rows.targets.weights[known]
    actual, predicted = (values[known] for values in pair)
    sizes, counts = np.bincount(codes, weights), np.bincount(codes)
    means = [np.bincount(codes, values * weights) / sizes for values in (actual, predicted)]
    deviations = (actual - predicted - (means[0] - means[1])[codes]) * weights
    margin = _Z * np.sqrt(np.bincount(codes, deviations**2) * counts / (counts - 1)) / sizes
    table = pd.DataFrame(
        {
            "start": starts,
            "rows": counts,
            "actual": means[0],
            "predicted": means[1],
            "margin": np.where(
                counts >= _FEWEST_ROWS, margin, np.nan
            ),  # fewer rows say too little of their spread
            "mae": np.bincount(codes, np.abs(actual - predicted) * weights) / sizes,
        },
        pd.Index(names, name="period"),
    )
    table.attrs = {"column": times.name, "period": period, "undated": int((~known).sum())}
    return table


def _steps(times: pd.Series, period: str | None) -> tuple[np.ndarray, np.ndarray, list[str], str]:
    """Return each row's step or −1, the steps' starts and names, and the period that divides any dates."""
    column, values = learn_column(str(times.name), times)
    known = np.isfinite(values)
    if not known.any():
        raise DataError(f"These rows have no value in {column.name!r}.")
    distinct, level, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if column.kind == "date" or times.dtype.kind == "M":  # a single date is learned as a constant
        steps, periods, period = _periods(distinct, int(known.sum()), period)
        starts, names = periods.start_time.to_numpy(), [str(each).partition("/")[0] for each in periods]
    elif period:
        raise SettingError(f"Only dates have a period, but {column.name!r} holds other values.")
    elif column.direction or len(distinct) == 1:
        is_long = len(distinct) > _USUAL_POINTS
        steps = equal_bins(counts, _USUAL_POINTS // 2) if is_long else np.arange(len(distinct))
        starts = distinct[np.unique(steps, return_index=True)[1]]
        names = [column.format(each) for each in starts]
    else:
        raise DataError(f"{column.name!r} holds neither dates nor numbers, so it has no order in time.")
    codes = np.full(len(values), -1)
    codes[known] = steps[level]
    return codes, starts, names, period or ""


def _periods(seconds: np.ndarray, rows: int, period: str | None) -> tuple[np.ndarray, pd.PeriodIndex, str]:
    """Divide rising moments into periods: by default the shortest that gives a readable number of points.

    A longer one is taken where that gives enough rows to each point, and still enough points.
    Of periods that divide them alike, the longest is taken, so that monthly rows are called months.
    """
    moments = pd.DatetimeIndex(np.floor(seconds).astype("datetime64[s]"))
    cut = {name: moments.to_period(code) for name, code in TIME_STEPS.items() if period in (None, name)}
    if period is None:
        counts = {name: each.nunique() for name, each in cut.items()}
        readable = [count for count in counts.values() if count <= _USUAL_POINTS] or [counts["year"]]
        steady = [count for count in readable if _FEWEST_POINTS <= count <= rows / _FEWEST_ROWS]
        wanted = max(steady or readable)
        period = "day" if wanted == 1 else [name for name in counts if counts[name] == wanted][-1]
    steps, periods = pd.factorize(cut[period])
    if len(periods) > _MOST_POINTS:
        raise DataError(f"The rows span {len(periods):,} {period}s; the limit is {_MOST_POINTS:,}.")
    return steps, periods, period

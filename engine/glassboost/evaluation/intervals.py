"""Calibrating a model's prediction intervals on given rows, and measuring how often they hold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.errors import DataError, SettingError
from glassboost.evaluation.evaluation import Evaluation
from glassboost.evaluation.origin import KnownRows, drawn_as, fair_model_for, split_rows
from glassboost.evaluation.segments import segment, telling_columns
from glassboost.model.intervals import USUAL_COVERAGE, check_has_quantity, targets_checksum
from glassboost.model.model import Model
from glassboost.training.conformal import FEWEST_ROWS, HeldOut, calibrate
from glassboost.training.defaults import without_zero_weights
from glassboost.training.run import Run

_Z = 1.959964  # of a 95% interval


def calibrate_intervals(model: Model, rows: Any, rounds: int | None = None) -> Model:
    """Return a model whose prediction intervals are calibrated on some rows. The trees stay the same.

    Default training does this by itself. Call it for a model that was trained for fixed rounds without
    validation rows, imported, continued or cut short, or to bring the intervals up to date with newer rows.

    Parameters
    ----------
    model : Model
        A model of a number or a count.
    rows : DataFrame, Subset or an item of `split_rows`
        Rows with their target, which the model did not learn from. Of its training table, only the validation
        rows are used, or else the test rows. A coverage of 0.9 needs 19 rows, and is close from about 500.
    rounds : int, optional
        The round to calibrate, for use after `up_to(rounds)`. By default, the last.

    Returns
    -------
    Model
        A copy on which `predict_interval` works.

    Raises
    ------
    DataError
        If the rows are known to be the model's training rows, or are too few.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame[:3000], "rent", n_estimators=50)
    >>> gb.calibrate_intervals(model, frame[3000:]).intervals.rows
    1000
    """
    check_has_quantity(model)
    if not isinstance(rows, KnownRows | Subset):
        rows = rows_to_calibrate(split_rows(model, rows))
    name, subset = (rows.name, rows.part) if isinstance(rows, KnownRows) else (drawn_as(model, rows), rows)
    if name == "train":
        raise DataError(
            "The model learned from these rows, so their errors would make the intervals too narrow. "
            "Calibrate on rows that it has not seen."
        )
    intervals, rounds = None, model.checked_rounds(rounds)
    fair = fair_model_for(model.up_to(rounds), rows)
    if len(subset):
        subset, source = without_zero_weights(subset), "validation" if name == "validation" else "given"
        intervals = calibrate(fair, HeldOut(subset, fair.raw_scores(subset)[0], source), Run)
    if intervals is None:
        raise DataError(
            f"Intervals need at least {FEWEST_ROWS} rows of similar weight, but there are {len(subset):,}."
        )
    return replace(model, intervals=replace(intervals, round=None if rounds == model.rounds else rounds))


def rows_to_calibrate(found: Mapping[str, KnownRows]) -> KnownRows:
    """Return the item of `split_rows` to calibrate on. Test rows come late, being kept for checking."""
    return next(found[name] for name in ("other", "validation", "test", "train") if name in found)


def interval_coverage(
    evaluation: Evaluation,
    coverage: float = USUAL_COVERAGE,
    *,
    by: str | None = None,
    period: str | None = None,
) -> pd.DataFrame:
    """Measure how many targets lie in their prediction intervals, in all or in each segment of the rows.

    Parameters
    ----------
    evaluation : Evaluation
        A model on some rows, from `evaluate`. Rows that trained or calibrated it flatter the intervals.
    coverage : float, default 0.9
        The coverage to ask of `predict_interval`.
    by : str, optional
        The column that divides the rows, by category, range of numbers or period. The model need not use it.
    period : {"day", "week", "month", "quarter", "year"}, optional
        How dates are divided; by default, as suits their span.

    Returns
    -------
    DataFrame
        A row for each segment, or the one row "all". `value` is the weighted share of the `rows` that lie
        inside, `low` and `high` are its 95% Wilson interval, `below` and `above` are the shares that lie
        outside, and `width` is the mean width. Its `attrs` name the coverage, the column and the period.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> evaluation = gb.evaluate(gb.train(frame[::2], "rent"), frame[1::2])
    >>> gb.interval_coverage(evaluation, 0.8)["value"].round(1).tolist()
    [0.8]
    """
    if not isinstance(evaluation, Evaluation):
        raise SettingError("interval_coverage takes what evaluate(model, rows) returns.")
    if period and by is None:
        raise SettingError("A period needs a column of dates, given as `by`.")
    model, rows = evaluation.model, evaluation.part
    (low, high), targets = model.predict_interval(rows, coverage), model.task.targets(rows)
    codes, names, column = np.zeros(len(rows), np.intp), ["all"], ""
    if by is not None:
        values = evaluation.column_values(by)
        (codes, names, period), column = segment(values, period), str(values.name)
    used, codes = np.unique(codes, return_inverse=True)
    actual, weights = targets.values, targets.weights / targets.weights.max()
    totals = np.bincount(codes, weights)
    inside, below, above, width = (
        np.bincount(codes, weights * each) / totals
        for each in ((low <= actual) & (actual <= high), actual < low, actual > high, high - low)
    )
    pull = _Z**2 * np.bincount(codes, weights**2) / totals**2  # z² over the effective number of rows
    margin = np.sqrt(pull * inside * (1 - inside) + pull**2 / 4)
    least, most = (np.clip((inside + pull / 2 + each) / (1 + pull), 0, 1) for each in (-margin, margin))
    columns = {"rows": np.bincount(codes), "value": inside, "low": least, "high": most}
    table = pd.DataFrame(
        columns | {"below": below, "above": above, "width": width},
        pd.Index([names[code] for code in used], name="segment"),
    )
    table.attrs = {"coverage": float(coverage), "column": column, "period": period or ""}
    return table


def coverage_doubt(model: Model, rows: KnownRows) -> str:
    """Return why the coverage on these rows says little of new ones, or "" if they are a fair test."""
    if rows.name == "train":
        return (
            "The model learned from these rows, so their coverage flatters it. Hold out test rows to check."
        )
    targets = model.task.targets(without_zero_weights(rows.part)).values
    if model.intervals and model.intervals.checksum == targets_checksum(targets):
        return (
            "These rows calibrated the intervals, so their coverage flatters them. "
            "Only other rows, such as test rows, can check it."
        )
    return ""


def rows_for_coverage(model: Model, found: Mapping[str, KnownRows]) -> KnownRows:
    """Return the item of `split_rows` that best tests the intervals: one that did not calibrate, if any."""
    ranked = [found[name] for name in ("test", "other", "validation", "train") if name in found]
    return next((rows for rows in ranked if not coverage_doubt(model, rows)), ranked[0])


def coverage_columns(evaluation: Evaluation) -> tuple[str | None, list[str]]:
    """Return the column for coverage by period, if there is one, and the others that are worth a look."""
    times = evaluation.time_columns
    return next(iter(times), None), [name for name in telling_columns(evaluation.model) if name not in times]

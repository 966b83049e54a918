"""Calibrating a model's prediction intervals on given rows, and measuring how often they hold."""

from dataclasses import replace
from typing import Any

from glassboost.data.dataset import Subset
from glassboost.errors import DataError
from glassboost.evaluation.origin import KnownRows, drawn_as, split_rows
from glassboost.model.intervals import check_has_quantity
from glassboost.model.model import Model
from glassboost.training.conformal import FEWEST_ROWS, HeldOut, calibrate
from glassboost.training.defaults import without_zero_weights


def calibrate_intervals(model: Model, rows: Any) -> Model:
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
        found = split_rows(model, rows)
        rows = found.get("validation") or next(iter(found.values()))
    name, subset = (rows.name, rows.part) if isinstance(rows, KnownRows) else (drawn_as(model, rows), rows)
    if name == "train":
        raise DataError(
            "The model learned from these rows, so their errors would make the intervals too narrow. "
            "Calibrate on rows that it has not seen."
        )
    intervals = None
    if len(subset):
        subset, source = without_zero_weights(subset), "validation" if name == "validation" else "given"
        intervals = calibrate(model, HeldOut(subset, model.raw_scores(subset)[0], source))
    if intervals is None:
        raise DataError(
            f"Intervals need at least {FEWEST_ROWS} rows of similar weight, but there are {len(subset):,}."
        )
    return replace(model, intervals=intervals)

"""Batch prediction on Dask, with each partition scored by the worker that holds it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from glassboost.data.values import is_dask
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.scoring.answers import with_predictions
from glassboost.training.cluster.connection import require_dask


def predict_dask(model: Model, frame: Any, *, interval: float | None = None) -> Any:
    """Add a model's predictions to a Dask DataFrame, lazily and one partition at a time.

    Parameters
    ----------
    model : Model
        A trained model.
    frame : dask.dataframe.DataFrame
        Rows with the columns that the model and its formulas read.
    interval : float, optional
        Add the ends of each row's prediction interval of this coverage, as in `predict_file`.

    Returns
    -------
    dask.dataframe.DataFrame
        The frame's columns, then `prediction` and, for a classifier, `probability_CLASS` for each class.
        A model with filters adds `outside_filter`, as in `predict_file`.

    Examples
    --------
    >>> import dask.dataframe as dd  # doctest: +SKIP
    >>> import glassboost as gb
    >>> rows = dd.read_parquet("rows/")  # doctest: +SKIP
    >>> gb.predict_dask(gb.load("churn.gbm"), rows).to_parquet("scored/")  # doctest: +SKIP
    """
    require_dask()
    from dask import delayed
    from dask.dataframe.utils import make_meta

    if not is_dask(frame):
        raise DataError(
            f"predict_dask takes a Dask DataFrame, not {type(frame).__name__}: use model.predict."
        )
    model = replace(model, n_jobs=1)  # Dask runs a task on each core
    meta = _scored(make_meta(frame), model, interval)  # so a missing column is refused at once
    return frame.map_partitions(_scored, delayed(model, traverse=False), interval, meta=meta)


def _scored(rows: pd.DataFrame, model: Model, interval: float | None) -> pd.DataFrame:
    scored = with_predictions(model, rows, interval)
    if model.classes is None:
        return scored
    # An empty partition could not tell what its labels are.
    return scored.astype({scored.columns[rows.shape[1]]: pd.Series(model.classes.tolist()).dtype})

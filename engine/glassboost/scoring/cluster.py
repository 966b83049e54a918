"""Batch prediction, with each partition scored where it lies."""

from dataclasses import replace
from typing import Any

import pandas as pd

from glassboost.data.values import is_dask
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.scoring.answers import with_predictions
from glassboost.training.cluster.connection import require_dask


def predict_dask(model: Model, frame: Any) -> Any:
    """A lazy Dask DataFrame: the frame's columns, `prediction` and, for classes, each `probability_CLASS`."""
    require_dask()
    from dask import delayed
    from dask.dataframe.utils import make_meta

    if not is_dask(frame):
        raise DataError(
            f"predict_dask takes a Dask DataFrame, not {type(frame).__name__}: use model.predict."
        )
    model = replace(model, settings=replace(model.settings, n_jobs=1))  # Dask runs a task on each core
    meta = _scored(make_meta(frame), model)  # so a missing column is refused at once
    return frame.map_partitions(_scored, delayed(model, traverse=False), meta=meta)


def _scored(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    scored = with_predictions(model, rows)
    if model.classes is None:
        return scored
    # An empty partition could not tell what its labels are.
    return scored.astype({scored.columns[rows.shape[1]]: pd.Series(model.classes.tolist()).dtype})

"""The columns that a model adds to a table."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.names import distinct_names, label, listed, match
from glassboost.errors import SettingError
from glassboost.model.intervals import interval_around
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues
from glassboost.model.task import probability_names
from glassboost.scoring.inputs import OUTSIDE_FILTER, FilterCheck


def interval_names(coverage: float) -> tuple[str, str]:
    """Return the names of the columns for the ends of an interval, such as `low_90` and `high_90`."""
    return f"low_{100 * coverage:g}", f"high_{100 * coverage:g}"


def predictions(
    model: Model, rows: Any, *, exposure: Any = None, interval: float | None = None
) -> dict[str, np.ndarray]:
    """Return `prediction` and each class's `probability_CLASS`, from one pass through the trees.

    With an `interval` of 0.9, `low_90` and `high_90` follow. Several quantiles each get a column such as
    `quantile_0.1`, and `prediction` is the one nearest to the median.
    """
    chosen, chances = model.answers(rows, exposure=exposure)
    if interval is not None:
        ends = interval_around(model, chosen, rows, interval, exposure)
        return {"prediction": chosen, **dict(zip(interval_names(interval), ends, strict=True))}
    if model.quantiles:
        names = (f"quantile_{name}" for name in model.task.output_names)
        return {"prediction": chosen[:, model.loss.main_output], **dict(zip(names, chosen.T, strict=True))}
    by_class = () if chances is None else chances.T
    return {"prediction": chosen, **dict(zip(probability_names(model.classes), by_class, strict=True))}


def explained_outputs(model: Model, only_class: Any = None) -> dict[int, str]:
    """Return the outputs that get SHAP columns, each with the suffix of its columns' names."""
    names = model.task.output_names
    if only_class is None:
        return {output: f"_{name}" for output, name in enumerate(names)} or {0: ""}
    if not names or model.quantiles:
        raise SettingError("Only a model of three or more classes has SHAP values for each class.")
    if (output := match([label(only_class)], names)[0]) < 0:
        raise SettingError(f"The model has no class {only_class!r}. Its classes are {listed(names)}.")
    return {output: ""}


def shap_columns(model: Model, shap: ShapValues, outputs: dict[int, str]) -> dict[str, Any]:
    """Return, for each of the outputs, `base_value` and the SHAP values of the columns that are read."""
    read = list(model.schema.inputs)
    bases, values = np.atleast_2d(shap.base_values.T), np.atleast_3d(shap.values).T
    stems = ["base_value", *(f"shap_{model.schema.columns[index].name}" for index in read)]
    headings = distinct_names(stem + ending for ending in outputs.values() for stem in stems)
    columns = [each for output in outputs for each in (bases[output], *values[output][read])]
    return dict(zip(headings, columns, strict=True))


def with_predictions(model: Model, frame: pd.DataFrame, interval: float | None = None) -> pd.DataFrame:
    """Return the frame's columns, followed by those of `predictions` and any `outside_filter`."""
    found: dict[str, Any] = predictions(model, frame, interval=interval)
    if (check := FilterCheck(model)).filters:
        values = model.schema.shaping.values(frame, check.filters)
        found[OUTSIDE_FILTER] = pd.arrays.BooleanArray(*check.outside(values, len(frame)))
    joined = pd.concat([frame, pd.DataFrame(found, frame.index, copy=False)], axis=1)
    return joined.set_axis(distinct_names(joined.columns), axis=1)

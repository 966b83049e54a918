"""Prepares a table for a model that Glassboost exported to XGBoost. It needs only pandas and xgboost.

    booster = xgboost.Booster(model_file="model.json")
    booster.predict(prepare(booster, frame))   # numbers, or probabilities
    predict(booster, frame)                    # numbers, or classes

What each feature is made from is kept in the model itself, as the attribute "glassboost".
"""

import json
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd


def prepare(booster: Any, frame: Any) -> Any:
    """A DMatrix, from a DataFrame with the model's columns, or from an array if it learned from one."""
    import xgboost

    recipe, frame = json.loads(booster.attr("glassboost")), pd.DataFrame(frame)
    frame = frame.set_axis(list(map(str, frame.columns)) if recipe["named"] else recipe["columns"], axis=1)
    matrix = np.full((len(frame), len(recipe["features"])), np.nan, np.float32)
    for index, feature in enumerate(recipe["features"]):
        if feature["kind"] != "unused":
            values = _read(frame[feature["column"]], feature)
            matrix[:, index] = _rounded(values, feature) if "thresholds" in feature else values
    margin = None
    if recipe["exposure"] is not None:
        exposure = frame[recipe["exposure"]].to_numpy(float)
        if not (np.isfinite(exposure) & (exposure > 0)).all():
            raise ValueError(f"The exposure {recipe['exposure']!r} must be above 0 in every row.")
        margin = np.log(exposure)
    names, types = booster.feature_names, booster.feature_types
    return xgboost.DMatrix(matrix, base_margin=margin, feature_names=names, feature_types=types)


def predict(booster: Any, frame: Any) -> np.ndarray:
    """Of two classes, the second of the attribute's "classes" where its probability is above the cut-off."""
    recipe, answers = json.loads(booster.attr("glassboost")), booster.predict(prepare(booster, frame))
    if recipe["classes"] is None:
        return answers
    chosen = answers.argmax(axis=1) if answers.ndim > 1 else answers.astype(float) > recipe["cutoff"]
    return np.array(recipe["classes"])[chosen.astype(int)]


def _read(values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    if "codes" in feature:
        return _categories(values, feature)
    if is_text := not (values.dtype.kind in "fiubmM" or values.isna().all()):
        values = values.astype(object).map(lambda each: each.strip() if isinstance(each, str) else each)
        values = values.where(~values.isin(feature["blanks"]))
    if feature["kind"] != "number":
        return _dates(values, feature)
    if values.dtype.kind == "M" or (is_text and feature["decimal"] == ","):
        raise ValueError(f"The column {feature['column']!r} must hold numbers.")
    values = values.dt.total_seconds() if values.dtype.kind == "m" else values
    numbers = values.astype(object if is_text else values.dtype).to_numpy(float, na_value=np.nan)
    return np.where(np.isin(numbers, feature["missing"]), np.nan, numbers)


def _categories(values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    """Letter case, spacing and underscores are overlooked where only one category then fits."""
    rows, distinct = pd.factorize(values)
    exact, near = feature["codes"], feature["loose"]
    texts = (each.strip() if isinstance(each, str) else each for each in np.asarray(distinct))
    names = [each if each in exact else _label(each) for each in texts]
    codes = [exact[name] if name in exact else near.get(_loose(name), -1) for name in names]
    return np.array(feature["values"], float)[np.array([*codes, -2])][rows]  # −2 is missing, −1 unseen


def _label(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value))
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(value).strip())


def _loose(name: str) -> str:
    words = unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("_", " ").split()
    return re.sub(r"(?<!\d) | (?!\d)|(?<=[^\W\d])\.$", "", " ".join(words)).casefold()


def _dates(values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    """Wall-clock time in the training data's zone. Text must have the year first."""
    if values.dtype.kind != "M" or isinstance(values.dtype, pd.ArrowDtype):
        text = values.astype("string")
        has_offsets = text.str.extract(r"(?:\d:\d\d.*)(Z|[+-]\d\d:?\d\d)$")[0].nunique() > 1
        values = pd.to_datetime(text, format="ISO8601", utc=has_offsets)
    if values.dt.tz is not None:
        values = (values.dt.tz_convert(feature["zone"]) if feature["zone"] else values).dt.tz_localize(None)
    if feature["kind"] == "date":
        return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    part = "day_of_week" if feature["kind"] == "weekday" else feature["kind"]
    return getattr(values.dt, part).to_numpy(float, na_value=np.nan)


def _rounded(values: np.ndarray, feature: dict[str, Any]) -> np.ndarray:
    """As float32, but never across a threshold; or, with no cuts, as the number of thresholds below."""
    below = np.searchsorted(feature["thresholds"], values)
    if feature["cuts"] is None:
        return np.where(np.isnan(values), np.nan, below)
    most = np.finfo(np.float32).max
    bounds = np.array([-most, *feature["cuts"], most], np.float32)
    return np.clip(values, bounds[below], np.nextafter(bounds[below + 1], -most))

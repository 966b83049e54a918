"""Prepares a table for a model that Glassboost exported to XGBoost. It needs only pandas and xgboost.

    booster = xgboost.Booster(model_file="model.json")
    booster.predict(prepare(booster, frame))   # numbers, or probabilities
    predict(booster, frame)                    # numbers, or classes

What each feature is made from is kept in the model itself, as the attribute "glassboost".
"""

import json
import re
import unicodedata
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

_UNSEEN, _MISSING = -1, -2  # codes; each category's own is 0 or more
_OPERATORS = {"-": np.subtract, "+": np.add, "*": np.multiply, "/": np.divide}
_KEY_SPLITTER = 2.0**29 + 1
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_CODE = re.compile(r"0\d*[1-9]\d*|\d{16,}")  # such as 007, which is not the category 7
_DURATION = re.compile(r"(-?\d+ days?,? \+?|-)?\d+:[0-5]\d:[0-5]\d(\.\d+)?|-?\d+ days?", re.ASCII)
_DATE = (
    r"^(?P<clock>[0-9]{4}[-/][0-9]{2}(?:[-/][0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?)?)?)"
    r"(?:(?<![-/][0-9]{2}) ?(?P<offset>Z|(?P<hours>[-+][01][0-9])(?::?(?P<minutes>[0-5][0-9]))?))?$"
)


def prepare(booster: Any, frame: Any) -> Any:
    """Return a DMatrix of a DataFrame with the model's columns, or of an array if it learned from one."""
    import xgboost

    spec, frame = json.loads(booster.attr("glassboost")), pd.DataFrame(frame)
    frame = frame.set_axis(list(map(str, frame.columns)) if spec["named"] else spec["columns"], axis=1)
    matrix = np.full((len(frame), len(spec["features"])), np.nan, np.float32)
    sources = {name: _read(frame[name], source) for name, source in spec["sources"].items()}
    for index, feature in enumerate(spec["features"]):
        if feature["kind"] != "unused":
            if "sources" in feature:
                values = _generated([sources[name] for name in feature["sources"]], feature)
            else:
                values = _read(frame[feature["column"]], feature)
            matrix[:, index] = _rounded(values, feature) if "thresholds" in feature else values
    margin = None
    if spec["exposure"] is not None:
        plain: dict[str, Any] = {
            "column": spec["exposure"],
            "unit": "",
            "decimal": None,
            "blanks": [],
            "missing": [],
        }
        exposure = _numbers(frame[spec["exposure"]], plain)
        if not (np.isfinite(exposure) & (exposure > 0)).all():
            raise ValueError(f"The exposure {spec['exposure']!r} must be above 0 in every row.")
        margin = np.log(exposure)
    names, types = booster.feature_names, booster.feature_types
    return xgboost.DMatrix(matrix, base_margin=margin, feature_names=names, feature_types=types)


def predict(booster: Any, frame: Any) -> np.ndarray:
    """Return predicted numbers or classes. Of two classes, the model's cut-off decides."""
    spec, answers = json.loads(booster.attr("glassboost")), booster.predict(prepare(booster, frame))
    if spec["classes"] is None:
        return answers
    chosen = answers.argmax(axis=1) if answers.ndim > 1 else answers.astype(float) > spec["cutoff"]
    return np.array(spec["classes"])[chosen.astype(int)]


def _read(values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    """Return a feature's numbers. Each row's number depends on that row's value alone."""
    if "codes" in feature:
        codes = _by_distinct(values, _code, feature, _MISSING)
        return np.array(feature["values"], float)[codes]
    if feature["kind"] == "masked":
        numbers, (low, high) = _numbers(values, feature), feature["mask"]
        return np.where((numbers >= low) & (numbers <= high), np.nan, numbers)
    if feature["kind"] == "number":
        return _unless_doubtful(_numbers(values, feature), values, feature)
    dates = _dates(values, feature)
    seconds = (dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    _unless_doubtful(seconds, values, feature)
    part = "day_of_week" if feature["kind"] == "weekday" else feature["kind"]
    return seconds if part == "date" else getattr(dates.dt, part).to_numpy(float, na_value=np.nan)


@np.errstate(all="ignore")
def _generated(sources: list[np.ndarray], feature: dict[str, Any]) -> np.ndarray:
    """Return a generated feature's numbers, from those of its columns."""
    result = sources[0]
    if feature["kind"] == "arithmetic":
        for operator, operand in zip(feature["operators"], sources[1:], strict=True):
            result = _OPERATORS[operator](result, operand)
            result[np.isinf(result)] = np.nan
        return result
    if feature["kind"] == "weighted sum":
        terms = zip(sources, feature["weights"], feature["fills"], strict=True)
        return np.sum([np.where(np.abs(x) < feature["largest"], x, fill) * w for x, w, fill in terms], axis=0)
    groups = pd.MultiIndex.from_arrays([np.array(each, float) + 0.0 for each in feature["groups"]])
    keys = pd.MultiIndex.from_arrays([_key(each) for each in sources[-groups.nlevels :]])
    entries = np.array([*feature["entries"], feature["unseen"]], float)[groups.get_indexer(keys)]
    return result - entries if feature["kind"] == "group deviation" else entries


def _key(values: np.ndarray) -> np.ndarray:
    """Return the values that define groups: rounded to 24 bits, with infinity for missing and no -0."""
    scaled = values * _KEY_SPLITTER
    rounded = scaled - (scaled - values)
    return np.where(np.isnan(rounded), np.inf, rounded + 0.0)


def _by_distinct(values: pd.Series, read: Any, feature: dict[str, Any], missing: float) -> np.ndarray:
    """Return `read` of each row's value, calling it once for each distinct value."""
    rows, distinct = pd.factorize(values)
    cells = distinct.to_numpy() if distinct.dtype == np.float32 else distinct.tolist()  # as they are spelled
    return np.array([*(read(each, feature) for each in cells), missing])[rows]


def _refusal(feature: dict[str, Any], wanted: str, value: Any) -> ValueError:
    return ValueError(f"The column {feature['column']!r} must hold {wanted}, but it has {str(value)!r}.")


def _numbers(values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    """Return a column as numbers, with NaN for its codes for missing."""
    if values.dtype.kind in "fiub" and feature["unit"] != "duration":
        numbers = values.to_numpy(float, na_value=np.nan)
        return np.where(np.isin(numbers, feature["missing"]), np.nan, numbers)
    if values.dtype.kind == "m" and feature["unit"] in ("duration", "s"):
        return values.to_numpy("timedelta64[ns]", na_value=np.timedelta64("NaT")) / np.timedelta64(1, "s")
    return _by_distinct(values, _number, feature, np.nan)


def _number(value: Any, feature: dict[str, Any]) -> float:
    """Return a number, or a duration's seconds. A column in the unit "s" takes both."""
    text, unit = str(pd.Timedelta(value) if isinstance(value, timedelta) else value).strip(), feature["unit"]
    if text in feature["blanks"]:
        return np.nan
    if unit in ("duration", "s") and _DURATION.fullmatch(text):
        return pd.Timedelta(text).to_timedelta64().astype("timedelta64[us]") / np.timedelta64(1, "s")
    if unit == "duration":
        raise _refusal(feature, "durations such as 1:30:00 or 2 days 03:00:00", value)
    is_plain = _NUMBER.fullmatch(text) and not (isinstance(value, str) and feature["decimal"] == ",")
    if not (is_plain or isinstance(value, Real)):
        raise _refusal(feature, "numbers", value)
    number = float(text if isinstance(value, str) else value)
    return np.nan if number in feature["missing"] else number


def _code(value: Any, feature: dict[str, Any]) -> int:
    """Return a value's code: by its text, without case and spacing, as true or false, or as a number."""
    is_text, label = isinstance(value, str), _label(value)
    name = value.strip() if is_text else label
    is_number = bool(_NUMBER.fullmatch(name))
    if is_number and not is_text and feature["needs_text"]:
        raise _refusal(feature, "text to tell its categories apart", value)
    for spelling in (name, label):
        if spelling in feature["codes"]:
            return feature["codes"][spelling]
    if (code := feature["loose"].get(key := _loose(label), _UNSEEN)) != _UNSEEN:
        return code
    if key in feature["truths"]:
        return feature["truths"][key]
    if feature["is_flag"]:
        raise _refusal(feature, "true or false", value)
    if (is_number or isinstance(value, Real)) and not feature["has_numbers"]:
        raise _refusal(feature, "its categories in place of codes for them", value)
    if is_number and not (feature["has_decimal_comma"] and re.search(r"\.\d{3}$", name)):
        codes = (code for number, code in feature["numbers"] if number == float(name))
        return _UNSEEN if _CODE.fullmatch(name) else next(codes, _UNSEEN)
    # The model would look this up as an amount, a date or a duration, which this script cannot parse.
    is_parsed = feature["marks"] is None or not (name.strip(feature["marks"]) and (is_text or is_number))
    if is_parsed and re.search("[0-9]", name) and re.sub("[0-9]", "0", name) != feature["shape"]:
        raise _refusal(feature, "its categories as they were written in training", value)
    return _UNSEEN


def _label(value: Any) -> str:
    """Return a value as a category's name. 1.0 is the category 1."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(value).strip())


def _loose(name: str) -> str:
    """Return a name without the case, the spacing and the closing stop that a model overlooks."""
    words = unicodedata.normalize("NFKC", name).replace("\ufeff", "").replace("_", " ").split()
    return re.sub(r"(?<!\d) | (?!\d)|(?<=[^\W\d])\.$", "", " ".join(words)).casefold()


def _dates(values: pd.Series, feature: dict[str, Any]) -> pd.Series:
    """Return wall-clock times in the training data's zone. With no zone, each time keeps its own clock."""
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        clock = values.dt.tz_localize(None)
        utc = values.dt.tz_convert(None) if values.dt.tz else clock.where(np.zeros(len(clock), bool))
    else:
        clock, utc = _parsed_dates(values, feature)
    if feature["needs_offset"] and (lacks := clock.notna() & utc.isna()).any():
        raise _refusal(feature, "times with an offset from UTC", values.iloc[lacks.argmax()])
    if not feature["zone"]:
        return clock
    moved = utc.dt.tz_localize("UTC").dt.tz_convert(feature["zone"]).dt.tz_localize(None)
    return moved.where(utc.notna().to_numpy(), clock.to_numpy())


def _parsed_dates(values: pd.Series, feature: dict[str, Any]) -> tuple[pd.Series, pd.Series]:
    """Return dates that have the year first on their own clocks, and in UTC where they have an offset."""
    text = pd.Series([str(each).strip() for each in values], dtype=object)
    text = text.where(values.notna().to_numpy() & ~text.isin(feature["blanks"]))
    parts = text.str.extract(_DATE).astype("str")
    clock = pd.to_datetime(parts["clock"].str[:26], format="ISO8601", errors="coerce")  # to microseconds
    if (is_stray := text.notna() & clock.isna()).any():
        raise _refusal(feature, "dates such as 2024-01-31 18:30", text[is_stray].iloc[0])
    hours, minutes = (parts[each].astype(float).fillna(0) for each in ("hours", "minutes"))
    offsets = pd.to_timedelta((hours * 60 + np.copysign(minutes, hours)).astype(int), unit="min")
    return clock, (clock - offsets).where(parts["offset"].notna())


def _unless_doubtful(seconds: np.ndarray, values: pd.Series, feature: dict[str, Any]) -> np.ndarray:
    """Return the seconds, unless one suggests that training misread two-digit years or times such as 3:45."""
    for low, high in feature["doubtful"]:
        is_outside = (seconds < feature["span"][0]) | (seconds > feature["span"][1])
        if (fits := is_outside & (seconds >= low) & (seconds <= high)).any():
            wanted = "values in the training range, as training may have misread years or minutes"
            raise _refusal(feature, wanted, values.iloc[fits.argmax()])
    return seconds


def _rounded(values: np.ndarray, feature: dict[str, Any]) -> np.ndarray:
    """Return values that float32 will not carry across a threshold; with no cuts, the thresholds below."""
    below = np.searchsorted(feature["thresholds"], values)
    if feature["cuts"] is None:
        return np.where(np.isnan(values), np.nan, below)
    most = np.finfo(np.float32).max
    bounds = np.array([-most, *feature["cuts"], most], np.float32)
    return np.clip(values, bounds[below], np.nextafter(bounds[below + 1], -most))

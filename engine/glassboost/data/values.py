"""A column of any dtype as plain arrays: numbers, seconds or category codes."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.names import category_name, label
from glassboost.errors import DataError, ValueKindError
from glassboost.extras import pa, pc

_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_OBJECTS = {"datetime", "datetime64", "date"}
_PLAIN = (pd.CategoricalDtype, pd.StringDtype, np.dtypes.Float64DType, np.dtypes.Int64DType)
_MANY = 5000  # labels; with fewer, a loop in Python is done before pyarrow has compiled the pattern
_NOT_A_LABEL = r"^$|^[^!-~\pL]|[^!-~\pL]$|\.0+$|^(?i:true|false)$"  # all text that `label` might change
_TRUE = "1 true t yes y wahr ja vrai oui verdadero sí si vero verdadeiro sim waar"
_FALSE = "0 false f no n falsch nein faux non falso não nee onwaar"
TRUTHS = dict.fromkeys(_TRUE.split(), 1) | dict.fromkeys(_FALSE.split(), 0)  # by lower-case label


def is_sparse(features: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # nobody holds a sparse matrix without having imported it
    return sparse is not None and sparse.issparse(features)


def as_dense(matrix: Any) -> np.ndarray:
    """Return a sparse matrix as an array, in which its categories can be read."""
    rows, columns = matrix.shape
    advice = "Declare no categorical_features, or keep fewer columns."
    memory.require(rows * columns * matrix.dtype.itemsize, "Reading categories from a sparse matrix", advice)
    return matrix.toarray(order="F")


def is_dask(table: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return isinstance(table, getattr(frames, "DataFrame", ()))


def native(values: pd.Series) -> pd.Series:
    """Give Python objects and pandas' rarer types the plain dtype that they stand for."""
    if isinstance(values.dtype, _PLAIN):
        return values
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if isinstance(values.dtype, pd.SparseDtype):
        return values.sparse.to_dense()
    if isinstance(values.dtype, pd.ArrowDtype):
        values = values.array.__arrow_array__().to_pandas().rename(values.name)
    if values.dtype.kind == "c":
        raise DataError(f"Complex data not supported: {values.name!r} holds complex numbers.")
    if values.dtype != object:
        return values
    content = pd.api.types.infer_dtype(values.dropna())
    if content in _NUMBER_OBJECTS:
        return values.where(values.notna(), np.nan).astype(np.float64)
    if content in _DATE_OBJECTS:
        return _to_dates(values)
    return pd.to_timedelta(values) if content.startswith("timedelta") else values


def native_or_text(values: pd.Series) -> pd.Series:
    """Return `native(values)`, or text for date objects in several zones, so that each keeps its offset."""
    plain = native(values)
    is_moved = values.dtype == object and str(getattr(plain.dtype, "tz", "")) == "UTC"
    return values.astype("str") if is_moved else plain


def _to_dates(values: pd.Series) -> pd.Series:
    """Return date objects as datetimes. Several offsets, as daylight saving gives, become UTC."""
    try:
        return pd.to_datetime(values)
    except ValueError:
        return pd.to_datetime(values, utc=True)


def floats(values: pd.Series) -> np.ndarray:
    """Return a numeric column as floats, uncopied if it can be. Dates and durations become seconds."""
    dtype = values.dtype
    if dtype.kind == "M":  # wall-clock time, so that "hour" and "weekday" mean what they do on the spot
        return (values.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if dtype.kind == "m":
        return values.to_numpy() / np.timedelta64(1, "s")
    if isinstance(dtype, np.dtype):
        return as_floats(values.to_numpy())
    return values.to_numpy(np.float32 if dtype == "Float32" else np.float64, na_value=np.nan)


def as_floats(array: np.ndarray) -> np.ndarray:
    """Return a numeric array as float32 or float64, uncopied if it is either already."""
    if array.dtype == np.float32 or array.dtype == np.float64:
        return array
    return array.astype(np.float32 if array.dtype.itemsize <= 2 else np.float64)


def factorized(values: pd.Series) -> tuple[np.ndarray, Any]:
    """Return each row's code, or −1 where it is missing, and the distinct values as they stand."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes, values.array.categories
    if isinstance(values.dtype, pd.StringDtype):
        return values.array.factorize()  # with no Index made of them
    try:
        return pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise ValueKindError(
            f"{values.name!r} holds lists or other objects. Each argument must be a string or a number."
        ) from error


def category_codes(values: pd.Series, spell: Callable[[Any], str] = label) -> tuple[np.ndarray, list[str]]:
    """Return each row's code, or −1 where it is missing or blank, and each code's name by `spell`."""
    codes, uniques = factorized(values)
    is_usual = spell in (label, category_name)  # these two leave whole numbers and tidy text as they are
    if is_usual and uniques.dtype.kind in "iu":
        return codes, list(map(str, uniques.tolist()))
    is_text = is_usual and len(uniques) > _MANY and isinstance(uniques.dtype, pd.StringDtype)
    is_arrow = is_text and getattr(uniques.dtype, "storage", "") == "pyarrow"
    if is_arrow and not pc.any(pc.match_substring_regex(pa.array(uniques), _NOT_A_LABEL)).as_py():
        return codes, uniques.tolist()
    # Iterating over the numpy form keeps a float32's short spelling.
    labels = [
        spell(each) for each in (uniques.to_numpy() if uniques.dtype == np.float32 else uniques.tolist())
    ]
    merged = {name: index for index, name in enumerate(dict.fromkeys(filter(None, labels)))}
    if len(merged) < len(labels):
        codes = spread([merged.get(name, -1) for name in labels], codes, -1)
    return codes, list(merged)


def code_counts(codes: np.ndarray, distinct: int) -> np.ndarray:
    """Return how many rows have each code. Those with −1 are not counted."""
    return np.bincount(np.add(codes, 1, dtype=np.intp), minlength=distinct + 1)[1:]


def spread(by_code: Any, codes: np.ndarray, missing: float, dtype: Any = None) -> np.ndarray:
    """Return, for each row, the entry of `by_code` at its code, or `missing` where the code is −1."""
    table = np.empty(len(by_code) + 1, dtype or type(missing))
    table[:-1], table[-1] = by_code, missing
    return table.take(codes)


def is_whole(numbers: np.ndarray) -> bool:
    """Return whether every number is whole, and small enough for a float64 to hold exactly."""
    return bool((np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all())


def mostly_exceed_one(numbers: np.ndarray) -> bool | None:
    """Return whether most of the numbers other than 0 exceed 1 in size, or None if there are none."""
    sizes = np.abs(numbers)
    count = np.count_nonzero(sizes > 0)
    return bool(2 * np.count_nonzero(sizes > 1) > count) if count else None

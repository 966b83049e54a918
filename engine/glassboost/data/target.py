"""The target's values, and the task that they suggest."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.names import label, listed, match
from glassboost.data.values import floats, native
from glassboost.errors import DataError

_SLICE = 2**14
_TRUTHS = {"False": False, "True": True, "0": False, "1": True}


def target_values(column: Any) -> np.ndarray:
    """Return the labels or numbers as one plain array. Missing values, blank text included, are NaN."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        return column
    values = pd.Series(column, copy=False)
    if values.dtype.kind == "O":
        codes, uniques = pd.factorize(values)
        # Stray spaces make no new class, but a class keeps a spelling that the user has: the shortest.
        texts = sorted((each for each in uniques if isinstance(each, str)), key=len, reverse=True)
        spelling = {each.strip(): each for each in texts} | {"": None}
        labels = pd.Series([spelling[each.strip()] if isinstance(each, str) else each for each in uniques])
        if (codes < 0).any():
            labels = labels.reindex(range(len(labels) + 1))  # code −1 takes the added NaN
        values = native(labels)
        return _plain(values).take(codes)
    return _plain(native(values))


def present_target(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the target's values that are not missing, and the positions of their rows."""
    if not len(column):
        raise DataError("The table has no rows.")
    if column.dtype.kind == "M":
        raise DataError(f"The target {column.name!r} holds dates. Choose a column of numbers or classes.")
    absent = column.isna().to_numpy()
    target, rows = target_values(column[~absent] if absent.any() else column), np.flatnonzero(~absent)
    slices = np.array_split(target, len(target) // _SLICE + 1) if target.dtype.kind in "Of" else [np.zeros(0)]
    if (blank := np.concatenate([each != each for each in slices])).any():
        target, rows = target[~blank], rows[~blank]
    if not len(rows):
        raise DataError(f"The target {column.name!r} is missing in every row.")
    return target, rows


def _plain(values: pd.Series) -> np.ndarray:
    if values.dtype.kind in "mM":
        return floats(values)
    if values.dtype.kind == "O" or (values.dtype.kind == "b" and values.hasnans):
        return values.to_numpy(object, na_value=np.nan)
    return values.to_numpy()


def is_categorical(column: Any) -> bool:
    """Return whether the user has declared the column's values to be categories, even if they are numbers."""
    return getattr(getattr(column, "dtype", None), "type", None) is pd.CategoricalDtype.type  # or Arrow's


def choose_loss(target: Any, categorical: bool = False) -> str:
    """Return the loss that a target suggests.

    Text and categories are classes; other numbers with more than two values mean regression.
    """
    if categorical or is_categorical(target):
        return "softmax" if len(distinct_codes(target_values(target))[1]) > 2 else "log_loss"
    if getattr(target, "dtype", None) != np.dtype(object):
        target = target_values(target)
    if target.dtype.kind in "iu" and len(target):  # the common case, without pandas' overhead
        low, high = target.min(), target.max()
        return "log_loss" if low < high and ((target == low) | (target == high)).all() else "squared_error"
    for rows in (target[:1000], target):  # a regression target shows itself at once
        distinct = pd.Series(distinct_codes(rows)[1]).dropna()
        if len(distinct) > 2:
            return "softmax" if native(distinct).dtype.kind == "O" else "squared_error"
    return "log_loss" if len(distinct) == 2 or native(distinct).dtype.kind in "Ob" else "squared_error"


def loss_for_log_loss(target: np.ndarray, categorical: bool) -> str:
    """Return the form of log loss that suits a target: for two classes, for more, or for shares."""
    distinct = pd.Series(distinct_codes(target)[1]).dropna()
    if len(distinct) <= 2:
        return "log_loss"
    has_fractions = target.dtype.kind == "f" and (distinct != distinct.round()).any()
    return "cross_entropy" if has_fractions and not categorical else "softmax"


def has_classes(target: np.ndarray, loss: Any = None, categorical: bool = False) -> bool:
    """Return whether training with this loss, or else the suggested one, takes the target for classes."""
    if loss == "log_loss" and target.dtype.kind == "f":
        loss = loss_for_log_loss(target, categorical)
    return (choose_loss(target, categorical) if loss in (None, "auto") else loss) in ("log_loss", "softmax")


def distinct_codes(target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's code and the distinct values, as `pd.factorize` does.

    Python objects go in slices, since one long call would hold the GIL and freeze the window.
    """
    if target.dtype != object or len(target) <= _SLICE:
        return pd.factorize(target, use_na_sentinel=False)
    slices = [distinct_codes(target[start : start + _SLICE]) for start in range(0, len(target), _SLICE)]
    merged, distinct = pd.factorize(np.concatenate([found for _, found in slices]), use_na_sentinel=False)
    tables = np.split(merged, np.cumsum([len(found) for _, found in slices]))
    return np.concatenate([table[codes] for table, (codes, _) in zip(tables, slices, strict=False)]), distinct


def class_codes(target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class as an index, and the classes in sorted order."""
    codes, distinct = distinct_codes(target)
    ranks, classes = pd.factorize(distinct, sort=True)
    return ranks[codes], np.asarray(classes)


def class_places(names: Iterable[Any], classes: Collection[Any]) -> list[int]:
    """Return the place among the classes of each name, or −1.

    A name is a class that it equals in Python, as 1 equals True. Settings and options keep names as text, so
    that text counts too, and then any other spelling that fits one class alone.
    """
    names, labels = list(names), [label(each) for each in classes]
    exact = {each: place for place, each in enumerate(classes)}
    truths = {text: exact[truth] for text, truth in _TRUTHS.items() if truth in exact}
    exact = truths | exact
    near = match([label(name) for name in names], labels)
    return [exact.get(name, exact.get(label(name), place)) for name, place in zip(names, near, strict=True)]


def positive_index(classes: np.ndarray, wanted: Any = None) -> int:
    """Return the index of the positive class: the last, unless another is named."""
    index = len(classes) - 1 if wanted is None else class_places([wanted], classes)[0]
    if index < 0:
        labels = listed([label(each) for each in classes])
        raise DataError(f"The positive class {wanted!r} is not among the target's values: {labels}.")
    return index

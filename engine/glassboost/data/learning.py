"""What kind of column some values make: a number, a date, a category, or one that is of no use."""

from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa

from glassboost.data.column import SECONDS, Column, Kind
from glassboost.data.names import category_name
from glassboost.data.values import (
    category_codes,
    code_counts,
    floats,
    is_iso_dates,
    is_plainly_an_id,
    native,
    spread,
    to_dates,
)
from glassboost.data.views import MOST_IN_SET

ID = "Every value is different, as in an ID."
CONSTANT = "Every row has the same value."
EMPTY = "Every value is missing."
_FEW = 64  # distinct values; with more, two spellings of one number are likelier a slip than two codes


def learn_column(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    """A column's description, and its values as numbers."""
    values = native(values)
    if values.dtype.kind in "Ob":
        column, encoded = _learn_text(name, values)
    else:
        zone = getattr(values.dtype, "tz", None)
        kind: Kind = "date" if values.dtype.kind == "M" else "number"
        unit = SECONDS if values.dtype.kind == "m" else ""
        column = Column(name, kind, zone=zone and pa.lib.tzinfo_to_string(zone), unit=unit)
        encoded = floats(values)
    return unless_constant(column, encoded), encoded


def _learn_text(name: str, values: pd.Series) -> tuple[Column, np.ndarray]:
    if is_plainly_an_id(values):
        return Column(name, "unused", reason=ID), np.arange(len(values), dtype=np.float64)
    codes, labels = category_codes(values, category_name)
    if getattr(values.dtype, "ordered", False) and len(labels) <= MOST_IN_SET:
        # Levels that no row has are kept too, since their place in the order is known.
        column = Column(name, "category", tuple(labels), ordered=True)
        return column, spread(np.arange(len(labels)), codes, np.nan, np.float32)
    if not isinstance(values.dtype, pd.CategoricalDtype):  # that dtype is the user's word on the matter
        typed = to_dates(pd.Series(labels)) if is_iso_dates(labels) else _decimals(labels)
        if typed is not None:
            column, by_code = learn_column(name, typed)
            if column.kind != "unused":
                return column, spread(by_code, codes, np.nan)
    counts = code_counts(codes, len(labels)).tolist()
    if max(counts, default=0) == 1 and sum(counts) > max(len(codes) / 2, 1):
        return Column(name, "unused", reason=ID), spread(np.arange(len(labels)), codes, np.nan)
    # Ties go by name, so that the order of the rows does not matter.
    order = sorted(compress(range(len(counts)), counts), key=labels.__getitem__)
    order.sort(key=counts.__getitem__, reverse=True)
    rank = np.zeros(len(labels))
    rank[order] = np.arange(len(order))
    column = Column(name, "category", tuple(labels[code] for code in order))
    return column, spread(rank, codes, np.nan, np.float32)


def _decimals(labels: list[str]) -> pd.Series | None:
    """Return text as numbers where it is a measurement: all numbers, some with fractions.

    Whole numbers may be codes. So are a few values of which some differ only as text, as 3.1 and 3.10 do.
    """
    try:
        numbers = np.array([float(each) for each in labels])
    except ValueError:
        return None
    finite = numbers[np.isfinite(numbers)]
    are_codes = len(np.unique(finite)) < len(finite) <= _FEW or (finite == np.floor(finite)).all()
    return None if are_codes else pd.Series(numbers)


def unless_constant(column: Column, values: np.ndarray) -> Column:
    if column.kind == "unused" or not len(values):
        return column
    first = values[0]
    for rows in (values[:64], values):  # nearly every column shows two values at once
        if not (np.isnan(rows) if first != first else rows == first).all():
            return column
    return Column(column.name, "unused", reason=EMPTY if first != first else CONSTANT)

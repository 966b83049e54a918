"""The conditions on one column from which `worst_segments` builds its segments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glassboost.data.display import FEW_NUMBERS
from glassboost.data.learning import learn_column
from glassboost.evaluation.curves import equal_bins
from glassboost.evaluation.segments import segment

_BINS, _DAY = 10, 86_400


@dataclass(frozen=True, eq=False)
class Conditions:
    """A column cut into bins, and its conditions. Each holds in one bin, or in a run of ordered bins."""

    name: str
    codes: np.ndarray  # (rows,): each row's bin
    members: np.ndarray  # (conditions, bins): 1 where the condition holds
    words: Callable[[int], str]  # names a condition

    def holds(self, condition: int) -> np.ndarray:
        """Return which rows meet a condition."""
        return self.members[condition].astype(bool)[self.codes]


def conditions_of(values: pd.Series) -> Conditions | None:
    """Return a column's conditions, or None if it is an ID, free text or a constant."""
    name = str(values.name)
    column, encoded = learn_column(name, values)
    if column.kind == "category":
        codes, names, _ = segment(values)
        return Conditions(
            name, codes.astype(np.uint8), np.eye(len(names)), lambda at: f"{name} = {names[at]}"
        )
    if column.kind not in ("number", "date"):
        return None
    known = ~np.isnan(encoded)
    if column.kind == "date" and np.ptp(encoded[known]) > _BINS * _DAY:
        encoded = encoded // _DAY * _DAY
    distinct, level, counts = np.unique(encoded[known], return_inverse=True, return_counts=True)
    bins = np.arange(len(distinct)) if len(distinct) <= FEW_NUMBERS else equal_bins(counts, _BINS)
    count = int(bins[-1]) + 1
    lows, highs = (distinct[bins.searchsorted(np.arange(count) + step) - step] for step in (0, 1))
    codes = np.full(len(encoded), count, np.uint8)
    codes[known] = bins[level]
    runs = [(low, high) for low in range(count) for high in range(low, count) if high - low < count - 1]
    runs += [(0, count - 1), (count, count)] * (not known.all())

    def words(condition: int) -> str:
        first, last = runs[condition]
        if first == count or last - first == count - 1:
            return f"{name} is {'not ' * (first == 0)}missing"
        low, high = column.format(lows[first]), column.format(highs[last])
        if low == high:
            return f"{name} = {low}"
        if column.kind == "number" and (first == 0 or last == count - 1):
            return f"{name} ≤ {high}" if first == 0 else f"{name} ≥ {low}"
        return f"{name} from {low} to {high}"

    members = np.array([[low <= at <= high for at in range(count + 1)] for low, high in runs], np.float64)
    return Conditions(name, codes, members.reshape(-1, count + 1), words) if runs else None

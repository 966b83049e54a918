"""Tells a target of counts from other whole numbers, such as IDs, years and prices."""

import re
from collections.abc import Iterator

import numpy as np

from glassboost.data.column import Column
from glassboost.data.finding import Finding
from glassboost.data.values import is_whole

_FEWEST_ROWS, _MOST_ROWS = 30, 50_000
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COUNTING = re.compile(r"\b(counts?|cnt|qty|quantity|units|(number|num|no) of)\b|^(n|nb|num) ")
_NOT_COUNTING = re.compile(
    r"\b(price|cost|rent|fee|fare|charge|salary|wage|income|revenue|profit|spend|amount|value|balance|rate|adr"
    r"|usd|eur|gbp|id|key|code|zip|index|year|age|score|rating|grade|rank|percent|pct|relevance|gain|loss"
    r"|area|sf|size|width|height|length|weight|distance|time|duration|month|hour|minute)s?\b"
)


def about_counts(column: Column, target: np.ndarray, loss: str) -> Iterator[Finding]:
    """Yield a finding that offers the Poisson loss, if the target counts something and the loss does not."""
    if loss == "squared_error" and looks_like_counts(column, target):
        yield Finding(
            f"{column.name!r} looks like a count, and squared error can predict a count below 0. "
            "To keep every prediction above 0, set loss to poisson.",
            column.name,
            loss="poisson",
        )


def looks_like_counts(column: Column, target: np.ndarray) -> bool:
    """Return whether the target is whole numbers from 0 up, whose name or else whose shape is a count's."""
    if target.dtype.kind not in "fiu" or column.unit or len(target) < _FEWEST_ROWS:
        return False
    if target.min() < 0 or not 1 < target.max() < 2**53 or not is_whole(target):
        return False
    name = " ".join(_WORDS.findall(column.name)).lower()
    if _COUNTING.search(name):
        return True
    values = np.sort(target[:: -(-len(target) // _MOST_ROWS)]).astype(np.float64)
    return not _NOT_COUNTING.search(name) and _is_shaped_like_counts(values)


def _is_shaped_like_counts(values: np.ndarray) -> bool:
    """Return whether sorted whole numbers come down to about 0, and spread as counts do."""
    reaches_zero = values[0] <= max(1, np.median(values) / 20)  # years and most prices stay far above it
    is_spread = values.var() >= 0.7 * values.mean()  # a count's variance is at least its mean; a grade's less
    positive = values[values > 0]
    is_rounded = (positive % 5 == 0).sum() > len(positive) / 2  # as sums of money are
    # IDs, hours and months fill their range evenly.
    even = values[0] + np.floor(np.arange(len(values)) / len(values) * (np.ptp(values) + 1))
    is_even = np.abs(values - even).mean() <= np.ptp(values) * (0.01 + 0.7 / np.sqrt(len(values)))
    return bool(reaches_zero and is_spread and not is_rounded and not is_even)

"""Link functions, which relate the sum of the trees (the raw score) to the prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

LARGEST_EXPONENT = 700  # exp overflows a little above this


@dataclass(frozen=True, eq=False)
class LinkFunction:
    """A link function. Predictions apply its inverse, and each export format looks it up or refuses it."""

    name: str
    raw_unit: str  # empty where raw scores are in the target's own unit
    inverse: Callable[[np.ndarray], np.ndarray]  # raw scores (outputs, rows) to predictions of that shape


def _exp(raw: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(raw, LARGEST_EXPONENT))


def _sigmoid(raw: np.ndarray) -> np.ndarray:
    return 1 / (1 + _exp(-raw))


def _softmax(raw: np.ndarray) -> np.ndarray:
    odds = raw - raw.max(axis=0)
    np.exp(odds, out=odds)  # in place: with many classes, these are the largest arrays of all
    return np.divide(odds, odds.sum(axis=0), out=odds)


IDENTITY = LinkFunction("identity", "", lambda raw: raw)
LOG = LinkFunction("log", "log of the mean", _exp)
LOGIT = LinkFunction("logit", "log-odds", _sigmoid)
SORTED = LinkFunction("sorted", "", lambda raw: np.sort(raw, axis=0))  # quantiles, so that none cross
SOFTMAX = LinkFunction("softmax", "class score", _softmax)

"""How much one column alone says about the target."""

import numpy as np
import pandas as pd

_BINS = 64
_SPARE_ROWS = 10  # beyond one a bin; with fewer, the estimate means nothing


def strength(values: np.ndarray, is_category: bool, target: np.ndarray, classes: int) -> float | None:
    """Return the share of the target's variance that a column explains beyond chance, from 0 to 1.

    `target` holds class indices or, where `classes` is 0, ranks, so that outliers do not decide. Being
    missing counts as a value. The result is None where there are too few rows to tell.
    """
    missing = np.isnan(values)
    if is_category:
        return _explained(np.where(missing, -2, values), target, classes)
    order = np.flatnonzero(~missing)
    order = order[values[order].argsort()]
    ordered = values[order]
    count = int(np.clip(len(order) // 8, 2, _BINS))
    edges = np.unique(ordered[np.arange(count) * len(order) // count]) if len(order) else ordered
    # A common value gets a bin to itself.
    bins = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
    common = np.bincount(bins)[bins] * 2 * count >= len(order)
    choices = [np.where(common, bins, bins & ~1)]
    if classes == 2 and len(order) > 1:  # the best single cut finds a rare class that equal bins blur
        left = np.arange(1, len(order))
        excess = np.cumsum(target[order] - target[order].mean())[:-1]
        gains = excess**2 / (left * (len(order) - left)) * (ordered[:-1] != ordered[1:])
        choices.append(values > ordered[gains.argmax()])
    shares = [_explained(np.where(missing, -1, each), target, classes) for each in choices]
    return max((share for share in shares if share is not None), default=None)


def _explained(bins: np.ndarray, target: np.ndarray, classes: int) -> float | None:
    """Return the adjusted R² of predicting the target by its mean in each bin, or None."""
    bins = pd.factorize(bins)[0]
    sizes, rows = np.bincount(bins), len(bins)
    if rows - len(sizes) < _SPARE_ROWS:
        return None
    if classes:
        cell, cells = pd.factorize(bins * classes + target)
        within = rows - (np.bincount(cell) ** 2 / sizes[cells // classes]).sum()
        total = rows - (np.bincount(target) ** 2).sum() / rows
    else:
        centred = target - target.mean()
        total = centred @ centred
        within = total - (np.bincount(bins, centred) ** 2 / sizes).sum()
    if total <= 0:
        return None
    share = np.clip(1 - (within / (rows - len(sizes))) / (total / (rows - 1)), 0, 1)
    return float(share * (1 - (sizes == 1).sum() / rows))  # a value that occurs once predicts no other row

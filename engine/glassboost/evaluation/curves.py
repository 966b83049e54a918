"""Helpers for the views: thinning a long curve, and cutting rows into bins of equal weight."""

import numpy as np
import pandas as pd

MOST_POINTS = 400
BINS = 10


def thinned(*rising: np.ndarray) -> np.ndarray:
    """Return positions that are spread evenly along each of these running sums, including both ends."""
    length = len(rising[0])
    if length <= MOST_POINTS:
        return np.arange(length)
    steps = np.linspace(0, 1, MOST_POINTS // len(rising))
    return np.unique(
        [0, 1, length - 1, *(at for each in rising for at in each.searchsorted(steps * each[-1]))]
    )


def equal_bins(weights: np.ndarray, count: int = BINS) -> np.ndarray:
    """Return the bin of each level, given the levels' weights in order, so that bins weigh about the same.

    A level is a set of tied rows. It is never cut, so there may be fewer bins than `count`.
    """
    ends = weights.cumsum()
    bins = np.minimum(((ends - weights / 2) / ends[-1] * count).astype(np.intp), count - 1)
    return np.cumsum(np.diff(bins, prepend=bins[0]) > 0)


def bin_means(bins: np.ndarray, weights: np.ndarray, size: np.ndarray, **sums: np.ndarray) -> pd.DataFrame:
    """Return a row for each bin, last first, with each of `sums` per unit of `size`, and its row count."""
    sizes = np.bincount(bins, size * weights)
    means = {name: np.bincount(bins, values * weights) / sizes for name, values in sums.items()}
    return pd.DataFrame(means | {"rows": np.bincount(bins)})[::-1].reset_index(drop=True)


def histograms(edges: np.ndarray, **series: tuple[np.ndarray, np.ndarray]) -> pd.DataFrame:
    """Return the share of each series, given as values and weights, that lies in each bin."""
    span, count = (edges[0], edges[-1]), len(edges) - 1
    shares = {
        name: np.histogram(values, count, span, weights=weights)[0] / weights.sum()
        for name, (values, weights) in series.items()
    }
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], **shares})

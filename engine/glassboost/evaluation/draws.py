"""The bootstrap, as one matrix product for each sum that a score needs."""

import numpy as np

from glassboost.losses import Targets

# More units than this are dealt at random into as many blocks. Resampling those gives the same spread to
# within about 2%, and costs the same for any number of rows.
MOST_BLOCKS = 1000
_LEVEL = 0.95
_MOST_UNDEFINED = 0.05  # of the resamples


class Draws:
    """Sums over the rows as they are and then over each resample, along the first axis of every result."""

    def __init__(self, targets: Targets, resamples: int = 0, seed: int = 0) -> None:
        self.weights, self.seed, self.units = targets.weights, seed, 0
        self.block, self.counts = np.zeros(len(targets), np.intp), np.ones((1, 1))
        if not resamples:
            return
        group, random = targets.group, np.random.default_rng(seed)
        unit = np.arange(len(targets)) if group is None else np.unique(group, return_inverse=True)[1]
        self.units = int(unit.max()) + 1
        if (blocks := min(self.units, MOST_BLOCKS)) > 1:
            self.block = (random.permutation(self.units) % blocks)[unit]
            drawn = random.integers(blocks, size=(resamples, blocks)) + blocks * np.arange(resamples)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            self.counts = np.vstack([np.ones(blocks), counts])

    @property
    def resamples(self) -> int:
        return len(self.counts) - 1

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """Weighted by the rows' weights."""
        return self.counts @ np.bincount(self.block, values * self.weights, self.counts.shape[1])

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.total(values) / self.total(1.0)

    def totals(self, values: np.ndarray | float, bins: np.ndarray, count: int) -> np.ndarray:
        """A total for each of `count` bins; `bins` has each row's."""
        cells = np.bincount(self.block * count + bins, values * self.weights, self.counts.shape[1] * count)
        return self.counts @ cells.reshape(-1, count)


def interval(values: np.ndarray) -> tuple[float, float]:
    """The percentile interval from a score's value and then its resamples' values."""
    found = values[1:][np.isfinite(values[1:])]
    if not np.isfinite(values[0]) or len(found) <= (len(values) - 1) * (1 - _MOST_UNDEFINED):
        return np.nan, np.nan
    low, high = np.quantile(found, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2])
    return float(low), float(high)

"""The bootstrap, as one matrix product for each sum that a metric needs."""

import numpy as np

from glassboost.losses import Targets

# More units than this are dealt at random into as many blocks. Resampling those gives the same spread to
# within about 2%, and costs the same for any number of rows.
MOST_BLOCKS = 1000
_LEVEL = 0.95
_MOST_UNDEFINED = 0.05  # of the resamples


class Resamples:
    """Bootstrap resamples of some rows, which give a weighted sum for all of them at once.

    Along the first axis of every result, index 0 is the sum over the rows as they are, and one sum for each
    resample follows. The unit that is drawn is a group where the rows have groups, and otherwise a row.
    """

    def __init__(self, targets: Targets, count: int = 0, seed: int = 0) -> None:
        self._targets, self.count, self.seed = targets, 0, seed
        if not count:
            return
        group, random = targets.group, np.random.default_rng(seed)
        unit = np.arange(len(targets)) if group is None else np.unique(group, return_inverse=True)[1]
        self.units = int(unit.max()) + 1
        if (blocks := min(self.units, MOST_BLOCKS)) > 1:
            self.count, self._block_of_unit = count, random.permutation(self.units) % blocks
            self.block = self._block_of_unit[unit]  # (rows,)
            drawn = random.integers(blocks, size=(count, blocks)) + blocks * np.arange(count)[:, None]
            times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            self.times_drawn = np.vstack([np.ones(blocks), times])  # (1 + count, blocks)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the weighted mean of `values`, which has one for each row."""
        if not self.count:
            return np.array([self._targets.mean(values)])
        return self._total(values) / self._total(1.0)

    def _total(self, values: np.ndarray | float) -> np.ndarray:
        return self.times_drawn @ np.bincount(self.block, values * self._targets.weights)

    def totals_by_bin(self, values: np.ndarray | float, bins: np.ndarray, bin_count: int) -> np.ndarray:
        """Return the weighted sum of `values` in each bin, as (1 + count, bins). `bins` has each row's."""
        weighted = values * self._targets.weights
        if not self.count:
            return np.bincount(bins, weighted, bin_count)[None]
        by_block = np.bincount(self.block * bin_count + bins, weighted, self.times_drawn.shape[1] * bin_count)
        return self.times_drawn @ by_block.reshape(-1, bin_count)

    def total_of_groups(self, values: np.ndarray) -> np.ndarray:
        """Return the plain sum of `values`, which has one for each group, in sorted order."""
        if not self.count:
            return values.sum(keepdims=True)
        return self.times_drawn @ np.bincount(self._block_of_unit, values)


def interval(values: np.ndarray) -> tuple[float, float]:
    """Return the 95% percentile interval, given a metric's value followed by its resamples' values."""
    found = values[1:][np.isfinite(values[1:])]
    if not np.isfinite(values[0]) or len(found) <= (len(values) - 1) * (1 - _MOST_UNDEFINED):
        return np.nan, np.nan
    low, high = np.quantile(found, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2])
    return float(low), float(high)

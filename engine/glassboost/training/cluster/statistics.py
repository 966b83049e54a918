"""Ordered target statistics on a cluster, computed from sums.

Rows are divided into ordered blocks, and a row's statistic comes from the blocks before its own. A bucket is
the rows of one category in one block. `ordered_statistics` treats each bucket as one heavy row.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.features.base import Feature
from glassboost.features.kinds import TargetStatistic
from glassboost.training.cluster.draws import SAMPLE_ROWS, uniform_draws
from glassboost.training.statistics import ordered_statistics

MOST_BLOCKS, _FEWEST_BLOCKS = 32, 4
_MOST_SUMS = 2**22  # for one column; past it, there are fewer blocks


@dataclass(frozen=True)
class CategoryBlocks:
    """How the rows are divided into buckets, for the target statistics of one categorical column."""

    column: int  # the column's index
    codes: int  # the number of categories, plus one for missing values and one for unseen ones
    blocks: int  # the number of blocks
    seed: int
    times: np.ndarray | None  # the times at which blocks meet; if None, rows are assigned at random

    @classmethod
    def plan(
        cls, column: int, levels: int, outputs: int, seed: int, times: np.ndarray | None
    ) -> "CategoryBlocks":
        """Choose the number of blocks and, from a sample of the rows' times if any, where they meet."""
        blocks = min(max(_MOST_SUMS // (levels * outputs), _FEWEST_BLOCKS), MOST_BLOCKS)
        if times is not None:
            times = np.sort(np.nan_to_num(times, nan=-np.inf))[np.arange(1, blocks) * len(times) // blocks]
        return cls(column, levels + 2, blocks, seed, times)

    def of(self, subset: Subset, encoded: np.ndarray) -> np.ndarray:
        """Return each row's bucket, from its encoded category."""
        if self.times is None or subset.time is None:
            blocks = (uniform_draws(subset.rows, self.seed, "order") * self.blocks).astype(np.intp)
        else:
            blocks = self.times.searchsorted(np.nan_to_num(subset.time, nan=-np.inf))
        return blocks * self.codes + TargetStatistic((self.column,), np.arange(self.codes)).read(encoded)

    def add_up(self, buckets: np.ndarray, derivatives: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Return each bucket's number of rows, and then each output's sums of gradients and of Hessians.

        The sums are scaled to integers, so that the order of addition does not matter.
        """
        whole = (
            np.rint(derivatives[output, :, side] * scale) for (output, side), scale in np.ndenumerate(scales)
        )
        sums = [np.bincount(buckets, each, self.blocks * self.codes) for each in (None, *whole)]
        return np.concatenate(sums).astype(np.int64)

    def statistics(
        self, sums: np.ndarray, scales: np.ndarray
    ) -> Iterator[tuple[Feature, np.ndarray, np.ndarray]]:
        """Yield, for each output, the feature, its value in each bucket, and a sample of the rows' values."""
        counts, pairs = np.split(sums, [self.blocks * self.codes])
        derivatives = (pairs.reshape(*scales.shape, -1) / scales[..., None]).transpose(0, 2, 1)
        buckets, rows = np.arange(len(counts)), int(counts.sum())
        size = min(rows, SAMPLE_ROWS)
        for values, table in ordered_statistics(
            buckets % self.codes, self.codes - 2, derivatives, buckets, rows
        ):
            rising = np.argsort(values)
            picked = np.cumsum(counts[rising]).searchsorted(np.arange(size) * rows // size, "right")
            yield TargetStatistic((self.column,), table), values, values[rising[picked]]


def scales_for(sizes: np.ndarray) -> np.ndarray:
    """Return the powers of two that scale sums of these sizes to integers that a float64 holds exactly."""
    return np.ldexp(1.0, np.minimum(51 - np.frexp(sizes)[1], 1000))

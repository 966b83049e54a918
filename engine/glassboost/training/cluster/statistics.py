"""Ordered target statistics from sums. Rows fall into blocks, and each sees the blocks before its own.

A cell is the rows of one category in one block. To `ordered_statistics`, it is one heavy row.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.features.views import View
from glassboost.training.cluster.draws import SAMPLE_ROWS, chances
from glassboost.training.statistics import ordered_statistics

MOST_BLOCKS, _FEWEST_BLOCKS = 32, 4
_MOST_SUMS = 2**22  # for one column; past it, there are fewer blocks


@dataclass(frozen=True)
class CategoryBlocks:
    column: int
    codes: int  # the categories, then missing values, then unseen ones
    blocks: int
    seed: int
    times: np.ndarray | None  # where the blocks meet, if rows have a time; otherwise they are drawn

    @classmethod
    def plan(
        cls, column: int, levels: int, outputs: int, seed: int, times: np.ndarray | None
    ) -> "CategoryBlocks":
        blocks = min(max(_MOST_SUMS // (levels * outputs), _FEWEST_BLOCKS), MOST_BLOCKS)
        if times is not None:
            times = np.sort(np.nan_to_num(times, nan=-np.inf))[np.arange(1, blocks) * len(times) // blocks]
        return cls(column, levels + 2, blocks, seed, times)

    def of(self, subset: Subset, encoded: np.ndarray) -> np.ndarray:
        """Each row's cell, from its encoded category."""
        if self.times is None or subset.time is None:
            blocks = (chances(subset.rows, self.seed, "order") * self.blocks).astype(np.intp)
        else:
            blocks = self.times.searchsorted(np.nan_to_num(subset.time, nan=-np.inf))
        return blocks * self.codes + View(self.column, "table", table=np.arange(self.codes)).read(encoded)

    def add_up(self, buckets: np.ndarray, derivatives: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Each cell's rows, then each output's G and H: in whole units, so that no order matters."""
        whole = (
            np.rint(derivatives[output, :, side] * scale) for (output, side), scale in np.ndenumerate(scales)
        )
        sums = [np.bincount(buckets, each, self.blocks * self.codes) for each in (None, *whole)]
        return np.concatenate(sums).astype(np.int64)

    def statistics(
        self, sums: np.ndarray, scales: np.ndarray
    ) -> Iterator[tuple[View, np.ndarray, np.ndarray]]:
        """For each output: the view, each cell's value, and a sample of the rows' values."""
        counts, pairs = np.split(sums, [self.blocks * self.codes])
        derivatives = (pairs.reshape(*scales.shape, -1) / scales[..., None]).transpose(0, 2, 1)
        buckets, rows = np.arange(len(counts)), int(counts.sum())
        size = min(rows, SAMPLE_ROWS)
        for values, table in ordered_statistics(
            buckets % self.codes, self.codes - 2, derivatives, buckets, rows
        ):
            rising = np.argsort(values)
            picked = np.cumsum(counts[rising]).searchsorted(np.arange(size) * rows // size, "right")
            yield View(self.column, "table", table=table), values, values[rising[picked]]


def scales_for(sizes: np.ndarray) -> np.ndarray:
    """Powers of two at which sums of these sizes stay whole numbers that a float holds."""
    return np.ldexp(1.0, np.minimum(51 - np.frexp(sizes)[1], 1000))

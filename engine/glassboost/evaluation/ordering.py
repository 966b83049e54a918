"""Rows in falling order of a score. Curves, areas and cut-offs are all read from its running sums."""

from functools import cached_property

import numpy as np

from glassboost.evaluation.draws import Draws


class Ordering:
    """Rows with equal scores share a level. `good` is how much of the outcome each row has, `bad` the rest.

    For a class they are 1 and 0 or 0 and 1; for a count, the count and the exposure.
    """

    def __init__(self, scores: np.ndarray, good: np.ndarray, bad: np.ndarray, weights: np.ndarray) -> None:
        falling, self.level = np.unique(-scores, return_inverse=True)
        self.scores, self.good, self.bad = -falling, good, bad
        self.goods, self.bads = (np.bincount(self.level, each * weights) for each in (good, bad))

    @cached_property
    def running(self) -> tuple[np.ndarray, np.ndarray]:
        """The good and the bad in the top 0, 1, 2... levels."""
        return np.append(0, self.goods.cumsum()), np.append(0, self.bads.cumsum())

    def above(self, cutoff: np.ndarray | float) -> np.ndarray:
        """How many levels score more than this."""
        return len(self.scores) - np.searchsorted(self.scores[::-1], cutoff, "right")

    def summaries(self, draws: Draws, most_bins: int) -> dict[str, np.ndarray]:
        """The area under the ROC curve, the average precision and KS.

        The values are exact. Where there are many levels, their spread is measured on fewer.
        """
        exact = _summaries(self.goods[None], self.bads[None])
        if not draws.resamples:
            return exact
        bins = self._bins(most_bins)
        binned = (draws.totals(each, bins[self.level], bins[-1] + 1) for each in (self.good, self.bad))
        return {
            name: np.clip(exact[name] + (values - values[0]), 0, 1)
            for name, values in _summaries(*binned).items()
        }

    def _bins(self, most: int) -> np.ndarray:
        """Each level's bin. They are finest where good and bad rows alternate, which is what scores feel."""
        if len(self.scores) <= most:
            return np.arange(len(self.scores))
        turns = np.abs(np.diff(self.goods / (self.goods + self.bads), prepend=0)).cumsum()
        progress = np.add(*(each / (each[-1] or 1) for each in (turns, self.running[0][1:])))
        return (progress * (most // 2 - 1)).astype(np.intp)


def area(goods: np.ndarray, bads: np.ndarray) -> np.ndarray:
    """The chance that a good row is above a bad one, with a tie as a half. Levels are on the last axis."""
    hits = goods.cumsum(-1)
    return (bads * (hits - goods / 2)).sum(-1) / hits[..., -1] / bads.sum(-1)


def _summaries(goods: np.ndarray, bads: np.ndarray) -> dict[str, np.ndarray]:
    hits, alarms = goods.cumsum(1), bads.cumsum(1)
    return {
        "auc": area(goods, bads),
        "average_precision": (goods * hits / np.where(goods > 0, hits + alarms, 1)).sum(1) / hits[:, -1],
        "ks": np.abs(hits / hits[:, -1:] - alarms / alarms[:, -1:]).max(1),
    }

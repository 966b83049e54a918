"""Rows in order of their scores, and the metrics that depend on that order alone.

A level is a set of rows with equal scores.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassboost.metrics.resamples import Resamples


class RankCounts(NamedTuple):
    """Where the positive rows rank among the negative ones, as sums of row weights.

    The last axis runs over levels, from the lowest score up, and may leave out those with no positive row.
    Any axis before it runs over resamples.
    """

    positives: np.ndarray  # in the level
    negatives_below: np.ndarray  # in lower levels
    negatives_up_to: np.ndarray  # in lower levels and in this one
    all_negatives: np.ndarray  # with a last axis of length 1

    @classmethod
    def of_levels(cls, positives: np.ndarray, negatives: np.ndarray) -> "RankCounts":
        """Count from the weights of every level, given from the highest score down as in an `Ordering`."""
        positives, negatives = positives[..., ::-1], negatives[..., ::-1]
        up_to = negatives.cumsum(-1)
        return cls(positives, up_to - negatives, up_to, up_to[..., -1:])

    @classmethod
    def of_rows(cls, scores: np.ndarray, is_positive: np.ndarray, weight: np.ndarray | None) -> "RankCounts":
        """Count by sorting each class apart, which is several times faster than making an `Ordering`."""
        positives, weight_before_positive = _sorted(scores, is_positive, weight)
        negatives, weight_before_negative = _sorted(scores, ~is_positive, weight)
        is_edge = np.ones(len(positives) + 1, bool)
        is_edge[1:-1] = positives[1:] != positives[:-1]
        (edges,) = is_edge.nonzero()
        levels, at_edges = positives[edges[:-1]], weight_before_positive[edges]
        below = negatives.searchsorted(levels, "left")
        up_to, tied = below.copy(), np.flatnonzero(np.append(negatives, np.nan)[below] == levels)
        up_to[tied] = negatives.searchsorted(levels[tied], "right")
        return cls(
            at_edges[1:] - at_edges[:-1],
            weight_before_negative[below],
            weight_before_negative[up_to],
            weight_before_negative[-1:],
        )

    def auc(self) -> np.ndarray:
        """Return the chance that a positive row scores above a negative one, with a tie as a half."""
        twice_beaten = (self.positives * (self.negatives_below + self.negatives_up_to)).sum(-1)
        return twice_beaten / (2 * self.positives.sum(-1) * self.all_negatives[..., 0])

    def average_precision(self) -> np.ndarray:
        """Return the mean, over the positive rows, of the precision of flagging down to that row."""
        hits = self.positives[..., ::-1].cumsum(-1)[..., ::-1]
        flagged = np.where(hits > 0, hits + (self.all_negatives - self.negatives_below), 1)
        return (self.positives * hits / flagged).sum(-1) / self.positives.sum(-1)

    def ks(self) -> np.ndarray:
        """Return the Kolmogorov-Smirnov statistic of the two classes' scores."""
        shares = self.positives / self.positives.sum(-1, keepdims=True)
        up_to = shares.cumsum(-1)
        before = self.negatives_below / self.all_negatives - (up_to - shares)
        after = up_to - self.negatives_up_to / self.all_negatives
        return np.fmax.reduce(np.maximum(before, after), axis=-1, initial=np.nan)


def _sorted(scores: np.ndarray, chosen: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Return the chosen rows' scores in rising order, and the running sum of their weights from 0."""
    scores = scores.compress(chosen)
    if weight is None:
        scores.sort()
        return scores, np.arange(len(scores) + 1.0)
    order = scores.argsort()
    return scores[order], np.concatenate([[0.0], weight.compress(chosen)[order].cumsum()])


class Ordering:
    """Rows grouped into levels, from the highest score down. Curves and cut-offs are read from its sums.

    `positive` and `negative` say how much each row counts for either side: 1 and 0, or 0 and 1, for a class;
    the count and the exposure for a count. `positives` and `negatives` are their weighted sums by level.
    """

    def __init__(
        self, scores: np.ndarray, positive: np.ndarray, negative: np.ndarray, weights: np.ndarray
    ) -> None:
        falling, self.level = np.unique(-scores, return_inverse=True)
        self.scores, self.positive, self.negative = -falling, positive, negative
        self.positives = np.bincount(self.level, positive * weights)
        self.negatives = np.bincount(self.level, negative * weights)

    @cached_property
    def running(self) -> tuple[np.ndarray, np.ndarray]:
        """The positives and the negatives in the top 0, 1, 2... levels."""
        return np.append(0, self.positives.cumsum()), np.append(0, self.negatives.cumsum())

    def above(self, cutoff: np.ndarray | float) -> np.ndarray:
        """Return how many levels score more than the cut-off."""
        return len(self.scores) - np.searchsorted(self.scores[::-1], cutoff, "right")

    def counts(self) -> RankCounts:
        return RankCounts.of_levels(self.positives, self.negatives)

    def resampled_counts(self, resamples: Resamples, most_bins: int) -> RankCounts:
        """Return the counts of each resample, with neighbouring levels merged into at most `most_bins`."""
        bins = self._bins(most_bins)
        of_row, sides = bins[self.level], (self.positive, self.negative)
        return RankCounts.of_levels(*(resamples.totals_by_bin(each, of_row, bins[-1] + 1) for each in sides))

    def _bins(self, most: int) -> np.ndarray:
        """Return each level's bin. Bins are finest where the sides alternate, since order matters there."""
        if len(self.scores) <= most:
            return np.arange(len(self.scores))
        turns = np.abs(np.diff(self.positives / (self.positives + self.negatives), prepend=0)).cumsum()
        progress = np.add(*(each / (each[-1] or 1) for each in (turns, self.running[0][1:])))
        return (progress * (most // 2 - 1)).astype(np.intp)

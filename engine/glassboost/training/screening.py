"""Scoring many possible features by how well one split on each would explain the gradients that are left.

A feature's score is the square of a z statistic: the sum of the gradients on one side of its best split,
against the spread that this sum would have by chance. Unlike a gain, that can be held against a fixed bar.
"""

from collections.abc import Sequence

import numpy as np

from glassboost.features.edges import learn_edges
from glassboost.features.inputs import FeatureValues
from glassboost.features.kinds import Value
from glassboost.kernels.bin_sums import TERMS, BinSums, sum_by_bin
from glassboost.kernels.binning import Binning, bin_rows
from glassboost.kernels.memory import aligned
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.thread_pool import ThreadPool

BINS = 16  # with one more for missing values
_EDGE_ROWS = 256  # that place the edges
_FEWEST_ROWS = 10  # on each side; the z statistic of fewer is far from normal
_STEP = 0.5  # of a chosen split's leaf weights that is taken out of the gradients


def bin_candidates(values: Sequence[np.ndarray], pool: ThreadPool) -> np.ndarray:
    """Return the bin indices of some features' values, as (features, at least the rows)."""
    rows, features = len(values[0]), [Value((index,)) for index in range(len(values))]
    step, columns = max(rows // _EDGE_ROWS, 1), np.arange(len(values))
    sample = np.array([each[::step] for each in values], np.float64).T
    edges = learn_edges(features, FeatureValues(features, sample, len(sample), columns), BINS, pool)
    blocks, numbers = -(-rows // BLOCK), FeatureValues(features, list(values), rows, columns)
    bin_indices = aligned((len(values), blocks * BLOCK + 64), np.uint8, np.empty)
    job = Binning(inputs=numbers.inputs(edges), bin_indices=bin_indices, stride=bin_indices.shape[1])
    pool.run(bin_rows, job, blocks)
    return bin_indices


class Screen:
    """The gradients that features are scored against. Choosing a feature takes part of its effect out.

    `derivatives` is (outputs, rows, 2), and `groups` has each row's group if the rows have groups.
    """

    def __init__(self, derivatives: np.ndarray, groups: np.ndarray | None, pool: ThreadPool) -> None:
        # (rows, outputs, TERMS): the gradient, the Hessian, the squared gradient and 1
        self._terms = np.ones((derivatives.shape[1], len(derivatives), TERMS))
        self._terms[..., :2] = derivatives.transpose(1, 0, 2)
        self._terms[..., 2] = self._terms[..., 0] ** 2
        self._groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self._pool = pool

    def scores(self, bin_indices: np.ndarray) -> np.ndarray:
        """Return each feature's score."""
        return self._split_scores(bin_indices).max(axis=(1, 2))

    def choose(self, bin_indices: np.ndarray, bar: float) -> bool:
        """Take one feature's best split out of the gradients, so that features like it score less.

        The rows of a group err together. If the score is below `bar` when each group counts as one
        observation, nothing is taken out, and the result is False.
        """
        scores = self._split_scores(bin_indices[None])[0]
        split, output = np.unravel_index(scores.argmax(), scores.shape)
        is_left, terms = _SIDES[split][bin_indices[: len(self._terms)]] > 0, self._terms[:, output]
        if self._groups is not None:
            sums = np.bincount(
                self._groups, terms[:, 0] * (is_left - np.average(is_left, weights=terms[:, 1]))
            )
            if sums.sum() ** 2 <= bar * (sums**2).sum():
                return False
        for side in (is_left, ~is_left):
            terms[side, 0] -= _STEP * terms[side, 1] * terms[side, 0].sum() / terms[side, 1].sum()
        return True

    def _split_scores(self, bin_indices: np.ndarray) -> np.ndarray:
        """Return the score of each of the `_SIDES` of each feature, as (features, sides, outputs)."""
        (rows, outputs, _), count = self._terms.shape, len(bin_indices)
        job = BinSums(
            bin_indices=np.ascontiguousarray(bin_indices),
            stride=bin_indices.shape[1],
            rows=rows,
            outputs=outputs,
            bins=BINS + 1,
            terms=self._terms,
            sums=np.zeros((count, BINS + 1, outputs, TERMS)),
        )
        self._pool.run(sum_by_bin, job, count)
        sums = np.moveaxis(job.sums, -1, 0)  # (TERMS, features, bins, outputs)
        rising = sums.cumsum(axis=2)
        sides = np.concatenate([sums, rising[:, :, 1:], rising[:, :, 2:] - sums[:, :, :1]], axis=2)
        (g, h, squares, size), (G, H, all_squares, _) = sides, rising[:, :, -1:]
        with np.errstate(all="ignore"):
            share = h / H
            # The larger of two estimates, since a side's own squares may be small by luck.
            variance = np.maximum(
                squares * (1 - share) ** 2 + (all_squares - squares) * share**2,
                all_squares * share * (1 - share),
            )
            scores = (g - share * G) ** 2 / variance
        return np.where(
            (size >= _FEWEST_ROWS) & (rows - size >= _FEWEST_ROWS) & (scores < np.inf), scores, 0.0
        )


# Which bins are on the left of each split: a bin alone, and then each cut with and without missing values.
_CUTS = np.tri(BINS + 1)
_SIDES = np.concatenate([np.eye(BINS + 1), _CUTS[1:], _CUTS[2:] - _CUTS[0]])
SPLITS_A_FEATURE = 2 * BINS  # about so many of those are unlike each other

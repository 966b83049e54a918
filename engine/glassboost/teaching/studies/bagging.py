"""What bagging's samples allow: a score on the rows that each tree left out, and a look at single trees."""

from typing import Any, NamedTuple

import numpy as np

from glassboost.teaching.trial import Trial


def sample_counts(trial: Trial) -> np.ndarray:
    """Return how many times each training row counts in each tree, as (rounds + 1, rows)."""
    return np.array([trial.factors(round) for round in range(trial.rounds + 1)])


def tree_predictions(trial: Trial, X: Any) -> np.ndarray:
    """Return what each of a bag's trees predicts by itself for the rows of `X`, as (rounds + 1, rows)."""
    return trial.model.base + np.diff(trial.model.staged_raw(X), axis=0)


def out_of_bag(trial: Trial) -> np.ndarray:
    """Return the out-of-bag loss after each round.

    Each training row is predicted by the mean of the trees whose samples lack it. A row that every tree so
    far has seen is not counted. Before the first tree, it is the loss of the mean y.
    """
    is_out = trial.keep(sample_counts)[:-1] == 0
    voters = is_out.cumsum(axis=0)
    predicted = (tree_predictions(trial, trial.subsets[0])[:-1] * is_out).cumsum(axis=0) / np.maximum(
        voters, 1
    )
    losses, counted = (predicted - trial.toy.y) ** 2 / 2 * (voters > 0), (voters > 0).sum(axis=1)
    return np.append(trial.curves[0][0], losses.sum(axis=1) / np.where(counted > 0, counted, np.nan))


class SingleTrees(NamedTuple):
    """How a bag's trees do one by one on fresh rows, over all of them."""

    loss: float  # the mean of their losses
    correlation: float  # the mean correlation between the errors of two of them


def single_trees(trial: Trial) -> SingleTrees:
    """Return the two things that decide a bag's loss: how good its trees are, and how alike."""
    errors = tree_predictions(trial, trial.subsets[1]) - trial.subsets[1].target
    pairs = np.corrcoef(errors)[np.triu_indices(len(errors), 1)]
    return SingleTrees(float(np.mean(errors**2) / 2), float(pairs.mean()))

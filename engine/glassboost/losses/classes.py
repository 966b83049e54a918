"""Losses on the probability of a class."""

import numpy as np

from glassboost.kernels.records import Formula
from glassboost.losses.base import Loss, Targets
from glassboost.losses.links import LOGIT, SOFTMAX


def _log_shares(targets: Targets, classes: int) -> np.ndarray:
    """Return the log of each class's share of the rows' weight."""
    totals = np.bincount(targets.values.astype(np.intp), targets.weight, classes)
    return np.log(np.maximum(totals / totals.sum(), 1e-15))


class LogLoss(Loss):
    """The negative log likelihood of two classes. The raw score is the positive class's log-odds."""

    name, label, formula = "log_loss", "Log loss", Formula.LOG_LOSS
    task, metric, link = "binary", "auc", LOGIT

    def initial_score(self, targets: Targets) -> np.ndarray:
        return np.diff(_log_shares(targets, 2))


class CrossEntropy(LogLoss):
    """Log loss on soft labels: each target is a share from 0 to 1, and so is each prediction."""

    name, label, formula = "cross_entropy", "Cross-entropy", Formula.CROSS_ENTROPY
    task, metric, allowed = "regression", "rmse", "a share from 0 to 1"

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return (values >= 0) & (values <= 1)

    def initial_score(self, targets: Targets) -> np.ndarray:
        share = np.clip(targets.mean(targets.values), 1e-15, 1 - 1e-15)
        return np.log([share / (1 - share)])


class Softmax(Loss):
    """The negative log likelihood of many classes, with one raw score for each class."""

    name, label, formula = "softmax", "Softmax", Formula.SOFTMAX
    task, metric, link = "multiclass", "accuracy", SOFTMAX
    reported_label = "Log loss"

    def initial_score(self, targets: Targets) -> np.ndarray:
        shares = _log_shares(targets, targets.outputs)
        return shares - shares.mean()

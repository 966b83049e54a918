"""Losses on the probability of a class."""

import numpy as np

from glassboost.kernels.records import Formula
from glassboost.losses.base import Loss, Targets


def _log_shares(targets: Targets, classes: int) -> np.ndarray:
    totals = np.bincount(targets.values.astype(np.intp), targets.weight, classes)
    return np.log(np.maximum(totals / totals.sum(), 1e-15))


class LogLoss(Loss):
    name, label, formula = "log_loss", "Log loss", Formula.LOG_LOSS
    task, metric, raw_unit, link = "binary", "auc", "log-odds", "logit"

    def initial_score(self, targets: Targets) -> np.ndarray:
        return np.diff(_log_shares(targets, 2))

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-raw, 700)))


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
    name, label, formula = "softmax", "Softmax", Formula.SOFTMAX
    task, metric, raw_unit, link = "multiclass", "accuracy", "class score", "softmax"
    reported_label = "Log loss"

    def initial_score(self, targets: Targets) -> np.ndarray:
        shares = _log_shares(targets, targets.outputs)
        return shares - shares.mean()

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        odds = raw - raw.max(axis=0)
        np.exp(odds, out=odds)  # in place: with many classes, these are the largest arrays of all
        return np.divide(odds, odds.sum(axis=0), out=odds)

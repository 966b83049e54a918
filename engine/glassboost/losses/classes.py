"""Losses on the probability of a class."""

import numpy as np

from glassboost.kernels.records import Formula
from glassboost.losses.base import Loss, Targets


def _log_shares(targets: Targets, classes: int) -> np.ndarray:
    totals = np.bincount(targets.values.astype(np.intp), targets.weight, classes)
    return np.log(np.maximum(totals / totals.sum(), 1e-15))


class LogLoss(Loss):
    name, label, formula = "log_loss", "Log loss", Formula.LOG_LOSS
    task, metric, raw_unit = "binary", "auc", "log-odds"

    def start(self, targets: Targets) -> np.ndarray:
        return np.diff(_log_shares(targets, 2))

    def respond(self, raw: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(np.minimum(-raw, 700)))


class Softmax(Loss):
    name, label, formula = "softmax", "Softmax", Formula.SOFTMAX
    task, metric, raw_unit = "multiclass", "accuracy", "class score"
    reported_label = "Log loss"

    def start(self, targets: Targets) -> np.ndarray:
        shares = _log_shares(targets, targets.outputs)
        return shares - shares.mean()

    def respond(self, raw: np.ndarray) -> np.ndarray:
        odds = raw - raw.max(axis=0)
        np.exp(odds, out=odds)  # in place: with many classes, these are the largest arrays of all
        return np.divide(odds, odds.sum(axis=0), out=odds)

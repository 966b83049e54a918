"""Weighing bags by their out-of-fold predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.metrics import METRICS, recorded_name

_NEARLY_BEST = 0.1  # above the best loss, as a share of it
_NEWTON_STEPS = 30
_SCALES = (0.05, 20.0)


class Judge:
    """Scores raw scores of some rows as early stopping does. `metric` is the setting `eval_metric`."""

    def __init__(self, loss: Loss, targets: Targets, metric: Any) -> None:
        self._objective = Objective(loss, targets, ThreadPool(1))
        self._watches_loss, self.metric = metric == "loss", recorded_name(metric, loss)
        self._metric = METRICS[loss.metric if self._watches_loss else metric]

    def loss(self, raw: np.ndarray) -> float:
        """Return the mean loss of raw scores of shape (outputs, rows)."""
        self._objective.raw[:] = raw
        return self._objective.evaluate()

    def score(self, raw: np.ndarray) -> float:
        """Return `metric`."""
        return self._metric.compute(self._objective.loss, self._objective.targets, raw)

    def error(self, raw: np.ndarray) -> float:
        """Return the loss or the watched metric, with the sign for which lower is better."""
        if self._watches_loss:
            return self.loss(raw)
        return -self.score(raw) if self._metric.higher_is_better else self.score(raw)

    def blend(self, candidates: Sequence[np.ndarray], shares: int) -> np.ndarray:
        """Return how many of the equal shares each candidate's raw scores get.

        Each share goes to the candidate that then gives the best mean, as in Caruana and others (2004). As
        there, the best few get one each to begin with, so that the choice follows the noise less.
        """
        losses, counts = (
            np.array([self.loss(each) for each in candidates]),
            np.zeros(len(candidates), np.int64),
        )
        ranked = np.argsort(losses, kind="stable")[: -(-2 * len(candidates) // 5)]
        counts[ranked[0]] = 1
        counts[ranked[losses[ranked] <= losses[ranked[0]] + _NEARLY_BEST * abs(losses[ranked[0]])]] = 1
        total = np.sum([candidates[index] for index in np.flatnonzero(counts).tolist()], axis=0)
        for given in range(counts.sum() + 1, shares + 1):
            errors = [self.error((total + each) / given) for each in candidates] if len(counts) > 1 else [0]
            best = int(np.nan_to_num(errors, nan=np.inf).argmin())
            counts[best] += 1
            total += candidates[best]
        return counts

    def calibrate(self, start: np.ndarray, trees: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the factor and the shifts for which `start + factor * trees + shifts` has the least loss.

        A single tree takes one Newton step, which is linear in its leaf's mean target. Through a link, a mean
        of such steps ranks the rows well but has the wrong scale. This is Platt's remedy for that.
        """
        derivatives = self._objective.derivatives
        assert derivatives is not None
        factor, shifts = 1.0, np.zeros((len(trees), 1))
        for _ in range(_NEWTON_STEPS):
            self.loss(start + factor * trees + shifts)
            gradients, hessians = derivatives[..., 0], derivatives[..., 1] + 1e-12
            centres = (hessians * trees).sum(axis=1, keepdims=True) / hessians.sum(axis=1, keepdims=True)
            step = -(gradients * (trees - centres)).sum() / (
                (hessians * (trees - centres) ** 2).sum() + 1e-12
            )
            step = float(np.clip(factor + np.clip(step, -factor / 2, factor / 2), *_SCALES)) - factor
            shifts -= np.clip(gradients.sum(axis=1) / hessians.sum(axis=1), -1, 1)[:, None] + step * centres
            factor += step
        return factor, shifts[:, 0]

"""Losses on the difference between a prediction and a number."""

from typing import Any, ClassVar

import numpy as np

from glassboost.kernels.records import Formula
from glassboost.losses.base import Loss, Targets

_ROWS_A_PIECE = 10_000  # fewer rows are sorted before another thread would be at work


class SquaredError(Loss):
    """Half the squared error, which the mean minimises."""

    name, label, formula = "squared_error", "Squared error", Formula.SQUARED_ERROR
    reported_factor = 2.0

    def initial_score(self, targets: Targets) -> np.ndarray:
        first = targets.values[0]  # so that a constant target is met exactly
        return np.array([first + targets.mean(targets.values - first)])


class Quantile(Loss):
    """The pinball loss, which the quantile `parameter` minimises.

    Its Hessian is taken to be 1, so splits fit the gradients by squared error. `best_steps` then sets each
    leaf.
    """

    name, label = "quantile", "Quantile"
    formula: ClassVar[Formula | None] = Formula.QUANTILE
    metric, setting, solves_leaves = "mae", "quantile", True
    reported_label = "Pinball loss"

    @property
    def statistic(self) -> str:
        return f"{self.parameter:g} quantile"

    def initial_score(self, targets: Targets) -> np.ndarray:
        from glassboost.kernels.thread_pool import ThreadPool

        return self.best_steps(
            targets, np.zeros(len(targets)), np.zeros(len(targets), np.int32), 1, ThreadPool(1)
        )

    def best_steps(
        self, targets: Targets, raw: np.ndarray, groups: np.ndarray, count: int, pool: Any
    ) -> np.ndarray:
        from glassboost.kernels import leaves

        pieces = min(pool.size, len(raw) // _ROWS_A_PIECE + 1)
        job = leaves.Groups(
            rows=len(raw),
            count=count,
            groups=groups,
            raw=raw,
            target=targets.values,
            weight=targets.weight,
            parameter=self.parameter if self.setting else 0.5,
            pieces=pieces,
            places=np.empty((pieces, count + leaves.APART), np.int64),
            starts=np.empty(count + 1, np.int64),
            pairs=np.empty(6 * len(raw)),
            steps=np.zeros(count),
        )
        pool.run(leaves.count_groups, job, pieces)
        leaves.place_groups(job)
        pool.run(leaves.sort_into_groups, job, pieces)
        pool.run(
            leaves.find_huber_step if self.formula == Formula.HUBER else leaves.find_quantile, job, count
        )
        return job.steps


class AbsoluteError(Quantile):
    """The absolute error, which the median minimises."""

    name, label, formula, setting = "absolute_error", "Absolute error", Formula.ABSOLUTE_ERROR, ""
    reported_label = ""

    @property
    def statistic(self) -> str:
        return "median"


class Huber(Quantile):
    """The Huber loss: quadratic in errors up to `parameter`, and linear beyond."""

    name, label, formula, setting = "huber", "Huber", Formula.HUBER, "huber_delta"
    reported_label = "Huber loss"

    @property
    def statistic(self) -> str:
        return "Huber centre"

"""A loss applied to some rows: their raw scores, and the gradients and Hessians at those scores."""

import math

import numpy as np

from glassboost.kernels.derivatives import LANES, LossState, evaluate_pointwise, evaluate_softmax
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import Formula
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses.base import Loss, Targets

_SCORES_A_PIECE = 2**18  # in `pairs`; all rows and classes at once would take more memory than training


def shard_starts(rows: int) -> np.ndarray:
    """Return where each shard of rows starts, followed by the number of rows.

    A shard is the range of rows that one thread works on at a time. More shards let more threads work, but
    cut a small node's rows into more pieces.
    """
    doublings = max(rows // 750, 1).bit_length() - 1
    count = min(2 ** (doublings // 2), 32)  # twice the shards for four times the rows
    return np.append(np.arange(count) * rows // count // BLOCK * BLOCK, rows).astype(np.int64)


class Objective:
    """The raw scores of some rows, with their loss, gradients and Hessians.

    `width` is how many derivatives each row stores: 0, 1 (the gradient) or 2 (the Hessian too). `raw` is
    (outputs, rows). `derivatives` is (outputs, rows, 2) at width 2, and otherwise None.
    """

    def __init__(self, loss: Loss, targets: Targets, pool: ThreadPool, *, width: int = 2) -> None:
        self.loss, self.targets, self._pool = loss, targets, pool
        rows, outputs, starts = len(targets), targets.outputs, shard_starts(len(targets))
        stride, shards = math.ceil(rows / LANES) * LANES, len(starts) - 1

        def padded(values: np.ndarray | None) -> np.ndarray | None:
            return (
                values
                if values is None or rows == stride
                else np.append(values, np.zeros(stride - rows, values.dtype))
            )

        self.loss_state = state = LossState(
            parameter=loss.parameter,
            outputs=outputs,
            stride=stride,
            shard_count=shards,
            shard_starts=starts,
            raw=aligned((outputs, stride), np.float64),
            **{"labels" if targets.values.dtype == np.uint8 else "target": padded(targets.values)},
            weight=padded(targets.weight),
            derivatives=aligned((outputs, stride, width), np.float64) if width else None,
            width=width,
            hessian_factor=outputs / (outputs - 1) if outputs > 1 else loss.formula == Formula.LOG_LOSS,
            losses=np.zeros(shards),
            abs_sums=np.zeros((outputs, shards, 2)),
        )
        self.raw = state.raw[:, :rows]
        self.derivatives = state.derivatives[:, :rows] if width == 2 else None
        self._constant_term = loss.constant_term(targets) if rows else 0.0  # a cluster's worker may have none
        self.total_weight = rows if targets.weight is None else targets.weight.sum()
        if loss.formula is None:
            self._evaluate = loss.evaluator(targets, pool)
        elif loss.formula == Formula.SOFTMAX:
            state.set(evaluate=evaluate_softmax, class_sums=np.zeros((shards, outputs, 2, LANES)))
        else:
            state.set(evaluate=evaluate_pointwise, formula=loss.formula)

    def set_initial_score(self, base: np.ndarray) -> None:
        """Set every raw score to the initial score, plus the row's log exposure and init score."""
        self.raw[:] = self.targets.first_scores(base)

    def evaluate(self) -> float:
        """Return the mean loss at `raw`, and bring the stored gradients and Hessians up to date."""
        if self.loss.formula is None:
            return self._evaluate(self.raw, self.derivatives)
        self._pool.run(self.loss_state.evaluate, self.loss_state, self.loss_state.shard_count)
        summed = np.cumsum(self.loss_state.losses)[-1]  # added in the same order as the kernels do
        return float(self.mean(summed))

    def pairs(self, output: int) -> np.ndarray:
        """Compute one output's gradients and Hessians, as (rows, 2), even if they are not stored."""
        pairs = np.empty((rows := len(self.targets), 2))
        step = rows if self.loss.formula is None else _SCORES_A_PIECE // self.targets.outputs
        for first in range(0, rows, step):
            place = slice(first, first + step)
            piece = Objective(self.loss, self.targets.take(place), self._pool)
            piece.raw[:] = self.raw[:, place]
            piece.evaluate()
            assert piece.derivatives is not None
            pairs[place] = piece.derivatives[output]
        return pairs

    def mean(self, summed: np.ndarray) -> np.ndarray:
        """Return the mean loss, given a kernel's sum over the rows."""
        return summed / self.total_weight - self._constant_term


def mean_loss(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    """Return the weighted mean loss of raw scores of shape (outputs, rows)."""
    objective = Objective(loss, targets, ThreadPool(1), width=0)
    objective.raw[:] = raw
    return objective.evaluate()

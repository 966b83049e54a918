"""A loss bound to some rows: their raw scores, and the derivatives there."""

import numpy as np

from glassboost.kernels.derivatives import LANES, LossState, evaluate_pointwise, evaluate_softmax
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import Formula
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses.base import Loss, Targets

_SCORES_A_PIECE = 2**18  # for one class's g and h; all rows and classes at once would outgrow training itself


def shard_starts(rows: int) -> np.ndarray:
    """More shards let more threads work, but cut a small node's rows into more pieces."""
    count = min(1 << (max(rows // 750, 1).bit_length() - 1) // 2, 32)
    return np.append(np.arange(count) * rows // count // BLOCK * BLOCK, rows).astype(np.int64)


class Objective:
    """`derivatives` is how many of g and h each row keeps. Python can read them only if that is both."""

    def __init__(self, loss: Loss, targets: Targets, pool: ThreadPool, *, derivatives: int = 2) -> None:
        self.loss, self.targets, self._pool = loss, targets, pool
        rows, outputs, starts = len(targets), targets.outputs, shard_starts(len(targets))
        stride, shards = -(-rows // LANES) * LANES, len(starts) - 1

        def padded(values: np.ndarray | None) -> np.ndarray | None:
            return (
                values
                if values is None or rows == stride
                else np.append(values, np.zeros(stride - rows, values.dtype))
            )

        self.scoring = job = LossState(
            parameter=loss.parameter,
            outputs=outputs,
            stride=stride,
            shard_count=shards,
            shard_starts=starts,
            raw=aligned((outputs, stride), np.float64),
            **{"labels" if targets.values.dtype == np.uint8 else "target": padded(targets.values)},
            weight=padded(targets.weight),
            derivatives=aligned((outputs, stride, derivatives), np.float64) if derivatives else None,
            width=derivatives,
            steepness=outputs / (outputs - 1) if outputs > 1 else loss.formula == Formula.LOG_LOSS,
            losses=np.zeros(shards),
            sizes=np.zeros((outputs, shards, 2)),
        )
        self.raw = job.raw[:, :rows]
        self.derivatives = job.derivatives[:, :rows] if derivatives == 2 else None
        self._floor = loss.constant_term(targets) if rows else 0.0  # a cluster's worker may have none
        self.total = rows if targets.weight is None else targets.weight.sum()
        if loss.formula is None:
            self._evaluate = loss.evaluator(targets, pool)
        elif loss.formula == Formula.SOFTMAX:
            job.set(evaluate=evaluate_softmax, class_sums=np.zeros((shards, outputs, 2, LANES)))
        else:
            job.set(evaluate=evaluate_pointwise, formula=loss.formula)

    def begin(self, base: np.ndarray) -> None:
        self.raw[:] = base[:, None]
        if self.targets.offset is not None:
            self.raw += self.targets.offset

    def evaluate(self) -> float:
        """The mean loss at `raw`. Also brings `derivatives` up to date."""
        if self.loss.formula is None:
            return self._evaluate(self.raw, self.derivatives)
        self._pool.run(self.scoring.evaluate, self.scoring, self.scoring.shard_count)
        return float(
            self.mean(np.cumsum(self.scoring.losses)[-1])
        )  # added in the same order as the kernels do

    def pairs(self, output: int) -> np.ndarray:
        """One output's g and h at `raw`, in a new array, whichever this objective keeps."""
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
        return summed / self.total - self._floor


def mean_loss(loss: Loss, targets: Targets, raw: np.ndarray) -> float:
    objective = Objective(loss, targets, ThreadPool(1), derivatives=0)
    objective.raw[:] = raw
    return objective.evaluate()

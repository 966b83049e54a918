"""Ordered boosting: gradients from supporting models that have seen only earlier rows.

Supporting model k learns from the first 2^k·FIRST rows of the order, and gives the gradients of as many rows
again. All share the real trees' splits, and have leaves of their own. Together they hold under 3n scores.
"""

import numpy as np

from glassboost.losses.objective import Objective
from glassboost.training.rows import TrainingRows

FIRST = 4  # rows that only a model with no trees can serve


class SupportingModels:
    """The raw scores of the supporting models, joined into one Objective.

    Each score belongs to one training row (`rows`) and one model (`models`). `learns` says whether that model
    learns from the row, or only supplies its gradient.
    """

    def __init__(self, data: TrainingRows, raw: np.ndarray) -> None:
        count = len(data.targets)
        seen = [0, *(FIRST << k for k in range(count.bit_length()) if FIRST << k < count)]
        scored = np.array([*seen[1:], count])
        places = np.concatenate([np.arange(size) for size in scored])
        self.count = len(seen)
        self.rows = data.order[places]  # for each score: its row, and its model
        self.models = np.repeat(np.arange(self.count, dtype=np.int32), scored)
        self.learns = places < np.array(seen)[self.models]
        self._serving = np.empty(count, np.intp)
        self._serving[self.rows[~self.learns]] = np.flatnonzero(~self.learns)
        self.objective = Objective(data.loss, data.targets.take(self.rows), data.pool)
        self.objective.raw[:] = raw[:, self.rows]

    def derivatives(self) -> np.ndarray:
        """Return (outputs, rows, 2): each row's gradient and Hessian, from a model that has not seen it."""
        self.objective.evaluate()
        assert self.objective.derivatives is not None
        return self.objective.derivatives.take(self._serving, axis=1)

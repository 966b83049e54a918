"""A loss that the user gives as a function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.losses.base import Evaluator, Loss, Targets


class CustomLoss(Loss):
    """A loss that is defined by the user's `function(y, raw)`.

    The function returns the gradient and the Hessian, each shaped like `raw`. The engine applies the row
    weights.
    """

    name, label = "custom", "Custom loss"

    def __init__(self, function: Callable[..., Any], like: str) -> None:
        super().__init__()
        self.function = function
        self.like = like  # the built-in loss whose link and metric it borrows

    def __call__(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Return the checked gradients and Hessians, (outputs, rows, 2), at raw scores of (outputs, rows)."""
        theirs = raw[0] if len(raw) == 1 else raw.T
        result = self.function(y.astype(np.float64), theirs.copy())
        try:
            g, h = result
            pair = np.stack(
                [np.reshape(g, theirs.shape), np.broadcast_to(h, theirs.shape)], -1, dtype=np.float64
            )
        except (TypeError, ValueError) as error:
            raise SettingError(
                f"The loss function must return g and h, each of shape {theirs.shape}."
            ) from error
        pair = pair[None] if len(raw) == 1 else pair.transpose(1, 0, 2)
        if not (np.isfinite(pair).all() and np.min(h) >= 0 and np.max(h) > 0):
            row = (np.isfinite(pair).all(axis=2) & (pair[..., 1] >= 0)).all(axis=0).argmin()
            raise SettingError(
                "The loss function must return finite g and h, with h at least 0 and not all 0, "
                f"but for row {row + 1:,} (counting from 1) it gave {pair[0, row].tolist()}."
            )
        return pair

    def initial_score(self, targets: Targets) -> np.ndarray:
        """Find the best constant by Newton's method.

        The step halves after an overshoot, and doubles while the gradient hardly shrinks.
        """
        start, pace, last = np.zeros(targets.outputs), np.ones(targets.outputs), np.zeros(targets.outputs)
        for _ in range(100):
            raw = np.repeat(start[:, None], len(targets), axis=1)
            pair = self(targets.values, raw)
            G, H = ((pair[..., half] * targets.weights).sum(axis=1) for half in (0, 1))
            pace *= np.where(G * last < 0, 0.5, np.where(np.abs(G) > 0.9 * np.abs(last), 1 + (last != 0), 1))
            step = pace * G / np.maximum(H, 1e-6 * targets.weights.sum())
            start, last = start - step, G
            if (np.abs(step) <= 1e-10 * np.abs(start)).all():
                break
        return start

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        """Return an evaluator of the change in the loss since its first call.

        The function gives no value of the loss, so the gradient is integrated from one call to the next.
        """
        loss, last = 0.0, None

        def evaluate(raw: np.ndarray, derivatives: np.ndarray | None) -> float:
            nonlocal loss, last
            pair = self(targets.values, raw)
            if last is not None:
                loss += targets.mean(np.einsum("or,or->r", pair[..., 0] + last[1], raw - last[0])) / 2
            last = raw.copy(), pair[..., 0]
            if derivatives is not None:
                derivatives[:] = pair if targets.weight is None else pair * targets.weight[:, None]
            return loss

        return evaluate

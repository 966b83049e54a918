"""Setting a grown tree's leaves anew."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from glassboost.kernels.gains import leaf_weight
from glassboost.settings import Settings


def newton_steps(G: Any, H: Any, settings: Settings, bounds: tuple[float, float] | None = None) -> np.ndarray:
    """The grower's own rule, in the loss's units. The bounds are max_delta_step's, unless given."""
    most = settings.max_delta_step or np.inf
    low, high = bounds or (-most, most)
    H = np.where(H + settings.reg_lambda > 1e-150, H, np.inf)  # with no curvature, no step
    return leaf_weight.py_func(settings, SimpleNamespace(low=low, high=high), G, H)


def set_leaves(nodes: np.ndarray, steps: np.ndarray, directions: np.ndarray) -> None:
    """Leaves take their steps, and each split its leaves' mean. Monotone constraints still hold."""
    left, weights, H = nodes["left"].tolist(), steps.tolist(), (nodes["H"] + 1e-300).tolist()
    for index in reversed(range(len(left))):
        if first := left[index]:
            share = H[first] / (H[first] + H[first + 1])
            weights[index] = share * weights[first] + (1 - share) * weights[first + 1]
    if directions.any():  # a split that sets only missing values apart is free
        weights = _in_order(
            left, weights, (directions[nodes["feature"]] * (nodes["threshold"] < np.inf)).tolist()
        )
    nodes["weight"] = weights


def _in_order(left: list[int], weights: list[float], directions: list[int]) -> list[float]:
    """Keep all leaves on one side of a constrained split below all those on the other."""
    bounds = [(-np.inf, np.inf)] * len(left)
    for index, (first, direction) in enumerate(zip(left, directions, strict=True)):
        low, high = bounds[index]
        weights[index] = min(max(weights[index], low), high)
        if first:
            middle = min(max((weights[first] + weights[first + 1]) / 2, low), high)
            sides = [(low, middle), (middle, high)] if direction else [(low, high)] * 2
            bounds[first : first + 2] = sides[::-1] if direction < 0 else sides
    return weights

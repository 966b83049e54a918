"""Computing leaf weights in Python, and putting them into a tree that has been grown."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from glassboost.kernels.gains import leaf_weight
from glassboost.kernels.leaves import NewLeaves, replace_weights
from glassboost.settings import Settings


def newton_steps(G: Any, H: Any, settings: Settings, bounds: tuple[float, float] | None = None) -> np.ndarray:
    """Return the weights that the grower would give to these sums of gradients and Hessians.

    The bounds on a weight are ±`max_delta_step`, unless others are given.
    """
    most = settings.max_delta_step or np.inf
    low, high = bounds or (-most, most)
    H = np.where(H + settings.reg_lambda > 1e-150, H, np.inf)  # with a Hessian of zero, no step
    return leaf_weight(settings, SimpleNamespace(low=low, high=high), G, H)


def set_leaves(nodes: np.ndarray, steps: np.ndarray, directions: np.ndarray) -> None:
    """Set each leaf's weight to its step, and each split's to the Hessian-weighted mean of its children's.

    `directions` has each feature's monotone constraint. Weights are clipped so that those still hold.
    """
    replace_weights(NewLeaves(nodes=nodes, steps=steps), len(nodes))
    if directions.any():  # a split that sets only missing values apart is free
        by_node = directions[nodes["feature"]] * (nodes["threshold"] < np.inf)
        nodes["weight"] = _in_order(nodes["left"].tolist(), nodes["weight"].tolist(), by_node.tolist())


def _in_order(left: list[int], weights: list[float], directions: list[int]) -> list[float]:
    """Return the weights, clipped so that each constrained split has the lower leaves on its low side."""
    bounds = [(-np.inf, np.inf)] * len(left)
    for index, (first, direction) in enumerate(zip(left, directions, strict=True)):
        low, high = bounds[index]
        weights[index] = min(max(weights[index], low), high)
        if first:
            middle = min(max((weights[first] + weights[first + 1]) / 2, low), high)
            sides = [(low, middle), (middle, high)] if direction else [(low, high)] * 2
            bounds[first : first + 2] = sides[::-1] if direction < 0 else sides
    return weights

"""Setting a grown tree's leaves anew."""

import numpy as np

from glassboost.settings import Settings


def newton_steps(G: np.ndarray, H: np.ndarray, settings: Settings) -> np.ndarray:
    shrunk, curve = G - np.clip(G, -settings.reg_alpha, settings.reg_alpha), H + settings.reg_lambda
    return np.divide(-shrunk, curve, out=np.zeros(len(G)), where=curve > 1e-150)


def enforce_monotone(nodes: np.ndarray, directions: np.ndarray) -> None:
    """At each constrained split, keep all leaves of one side below all of the other's."""
    left, weights, H = nodes["left"].tolist(), nodes["weight"].tolist(), (nodes["H"] + 1e-300).tolist()
    for index in reversed(range(len(left))):
        if first := left[index]:
            share = H[first] / (H[first] + H[first + 1])
            weights[index] = share * weights[first] + (1 - share) * weights[first + 1]
    bounds = [(-np.inf, np.inf)] * len(left)
    for index, (first, direction) in enumerate(zip(left, directions[nodes["lane"]].tolist(), strict=True)):
        low, high = bounds[index]
        weights[index] = min(max(weights[index], low), high)
        if first:
            middle = min(max((weights[first] + weights[first + 1]) / 2, low), high)
            sides = [(low, middle), (middle, high)] if direction else [(low, high)] * 2
            bounds[first : first + 2] = sides[::-1] if direction < 0 else sides
    nodes["weight"] = weights

"""Measuring what a tree's splits gain on the validation rows."""

import numpy as np

from glassboost.model.forest import Forest
from glassboost.training.booster_state import BoosterState
from glassboost.training.leaf_weights import newton_steps


def validation_gains(
    state: BoosterState, forest: Forest, output: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each node's validation gain and its number of validation rows, in the state's next tree.

    The gain is the fall in validation loss, to second order, when the children's training weights replace the
    node's own. It is before γ, is scaled to the size of the training rows, and is NaN in a leaf. Splits that
    fit noise tend to fall below zero. Without validation rows, the result is None.
    """
    if state.validation is None:
        return None
    settings = state.settings
    nodes = state.own_nodes(forest, state.booster.round, output)
    validation, leaves = state.validation, np.empty(len(state.validation.targets), np.int32)
    state.walk(nodes, forest.sets, validation, leaves=leaves)
    g, h = validation.pairs(output).T
    if settings.first_order:
        h = validation.targets.weights
    sums = np.stack([np.bincount(leaves, each, len(nodes)) for each in (g, h, None)], 1)
    splits = np.flatnonzero(nodes["left"])
    lefts = nodes["left"][splits]
    for split, left in zip(splits[::-1], lefts[::-1], strict=True):
        sums[split] = sums[left] + sums[left + 1]
    (G, H, rows), weights = sums.T, newton_steps(nodes["G"], nodes["H"], settings)
    losses, gains = G * weights + H * weights**2 / 2, np.full(len(nodes), np.nan)
    gains[splits] = losses[splits] - losses[lefts] - losses[lefts + 1]
    drawn_weight = state.rows.targets.weights.sum() * settings.subsample
    return gains * (drawn_weight / validation.targets.weights.sum()), rows

"""The pairs that can have SHAP interaction values, and the matrix by column that is made from those values.

A player is what gets a Shapley value: a column, or a combination of columns that some feature reads. The
combinations come first.
"""

from collections.abc import Sequence

import numpy as np

from glassboost.model.forest import Forest


def pairs_on_branches(forest: Forest, players: np.ndarray) -> np.ndarray:
    """Return the pairs of players that meet on a branch, as (pairs, 2). `players` has each node's."""
    lefts = forest.nodes["left"]
    splits = np.flatnonzero(lefts)
    parents = np.full(len(lefts), -1)
    children = forest.starts[forest.tree_of[splits]] + lefts[splits]
    parents[children] = parents[children + 1] = splits
    count = int(players.max(initial=0)) + 1
    meet, own, above = np.zeros((count, count), bool), players[splits], parents[splits]
    while len(above):
        own, above = own[above >= 0], above[above >= 0]
        meet[own, players[above]] = True
        above = parents[above]
    return np.argwhere(np.triu(meet | meet.T, 1))


def interaction_matrix(
    shap: np.ndarray, pairs: np.ndarray, by_pair: np.ndarray, combinations: Sequence[tuple[int, ...]]
) -> np.ndarray:
    """Return the interaction values as (outputs, columns, columns, rows), apart from the diagonal.

    `shap` is (outputs, players, rows), and `by_pair` (outputs, pairs, rows). A combination's values are
    shared equally among its columns, so its own effect shows as an interaction of those.
    """
    outputs, players, rows = shap.shape
    count = len(combinations)
    matrix = np.zeros((outputs, players - count, players - count, rows))
    mixed = int(np.searchsorted(pairs[:, 0], count))  # the pairs before this one have a combination
    first, second = (pairs[mixed:] - count).T
    matrix[:, first, second] = matrix[:, second, first] = by_pair[:, mixed:]

    def share(one: int, other: int, values: np.ndarray) -> None:
        ones, others = (combinations[each] if each < count else (each - count,) for each in (one, other))
        matrix[:, np.array(ones)[:, None], others] += values[:, None, None] / (len(ones) * len(others))

    alone = shap[:, :count].copy()
    for (one, other), values in zip(pairs[:mixed].tolist(), by_pair.swapaxes(0, 1), strict=False):
        share(one, other, values)
        share(other, one, values)
        alone[:, [each for each in (one, other) if each < count]] -= values[:, None]
    for player in range(count):
        share(player, player, alone[:, player])
    return matrix

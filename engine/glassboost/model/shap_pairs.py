"""The pairs that can have SHAP interaction values, and those values by pair of columns.

A player is what gets a Shapley value: a column, or a combination of columns that some feature reads. The
combinations come first.
"""

from collections.abc import Sequence
from itertools import product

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


def by_pair_of_columns(
    shap: np.ndarray, pairs: np.ndarray, by_pair: np.ndarray, combinations: Sequence[tuple[int, ...]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of columns that interact, as (pairs, 2), and their values as (outputs, pairs, rows).

    `shap` is (outputs, players, rows), and `by_pair` has the values of the players' `pairs`. A combination's
    values are shared equally among its columns, so its own effect shows as an interaction of those. Each
    value is half of the pair's effect, as on one side of the matrix.
    """
    count = len(combinations)
    if not count:
        return pairs, by_pair
    found: dict[tuple[int, ...], np.ndarray] = {}

    def share(one: int, other: int, values: np.ndarray) -> None:
        ones, others = (combinations[each] if each < count else (each - count,) for each in (one, other))
        for pair in product(ones, others):
            if pair[0] < pair[1]:
                found[pair] = found.get(pair, 0) + values / (len(ones) * len(others))

    alone = shap[:, :count].copy()
    for (one, other), values in zip(pairs.tolist(), by_pair.swapaxes(0, 1), strict=True):
        share(one, other, values)
        share(other, one, values)
        alone[:, [each for each in (one, other) if each < count]] -= values[:, None]
    for player in range(count):
        share(player, player, alone[:, player])
    return np.array(list(found)), np.stack(list(found.values()), axis=1)

"""One row's Shapley values: from their definition, over every order of the columns, and from the engine."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations, permutations

import pandas as pd

from glassboost.explain import row as explained
from glassboost.model.tree import Tree
from glassboost.teaching.trial import Trial


def predictions(trial: Trial, round: int) -> pd.DataFrame:
    """Return the training rows with their raw score `F`."""
    return trial.toy.train.assign(F=trial.scores[round])


def _expected(tree: Tree, known: Mapping[str, float], index: int = 0) -> float:
    """Return a tree's mean value given some columns. A split on another goes both ways, by its rows."""
    node = tree.nodes[index]
    if node.rule is None or node.left is None or node.right is None:
        return node.value
    if node.column is not None and node.column in known:
        return _expected(tree, known, node.left if known[node.column] <= node.rule.threshold else node.right)
    sides = (tree.nodes[side] for side in (node.left, node.right))
    return sum(side.cover * _expected(tree, known, side.index) for side in sides) / node.cover


def coalitions(trial: Trial, round: int) -> dict[tuple[str, ...], float]:
    """Return, for every set of columns, the expected raw score when only they are known of the chosen row."""
    row = trial.toy.train.drop(columns="y").iloc[trial.chosen_row]
    trees, values = [trial.next_tree(before) for before in range(round)], {}
    for size in range(len(row) + 1):
        for names in combinations(row.index, size):
            known = {name: row[name] for name in names}
            values[names] = float(trial.model.base[0]) + sum(_expected(tree, known) for tree in trees)
    return values


def orders(trial: Trial, round: int) -> pd.DataFrame:
    """Return what each column adds to the expected raw score, for every order in which they become known.

    The index holds the orders. The mean of a column is its Shapley value.
    """
    values = coalitions(trial, round)
    names, by_set = max(values, key=len), {frozenset(known): value for known, value in values.items()}
    added = {
        " → ".join(order): {
            name: by_set[frozenset(order[: at + 1])] - by_set[frozenset(order[:at])]
            for at, name in enumerate(order)
        }
        for order in permutations(names)
    }
    return pd.DataFrame.from_dict(added, orient="index")[list(names)].round(12) + 0


def waterfall(trial: Trial, round: int) -> explained.Waterfall:
    """Return the engine's SHAP values of the chosen row after `round` rounds."""
    row, model = trial.subsets[0].features.iloc[[trial.chosen_row]], trial.model
    if trial.knobs["method"] == "bagging":
        model = replace(model, forest=model.forest.scaled(1 / max(round, 1)))
    return explained.waterfall(model, row, rounds=round)

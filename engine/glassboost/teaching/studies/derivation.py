"""The pieces of the second-order derivation: a row's loss, a leaf's objective and a tree's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.teaching.trial import Trial, derivatives, mean_losses
from glassboost.training.inspection import SplitOption
from glassboost.training.leaf_weights import newton_steps


def negative_gradients(trial: Trial, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Return errors from −`reach` to `reach`, and the negative gradient of the trial's loss at each.

    An error is the target minus the raw score. Under log loss, it is minus the raw score of a row of class 1.
    """
    margins = np.linspace(-reach, reach, 400)
    y = np.full(len(margins), float(trial.loss.has_classes))
    return margins, -derivatives(trial.loss, y, -margins)[0]


def mean_pseudo_residuals(trial: Trial, X: pd.DataFrame, round: int) -> np.ndarray:
    """Return, for each row of `X`, the mean −g of the training rows in its leaf of the next tree."""
    own, theirs = (
        [path[-1] for path in trial.model.paths(rows, round + 1)] for rows in (trial.subsets[0], X)
    )
    factors, size = trial.factors(round), len(trial.next_tree(round).nodes)
    sums, counts = (np.bincount(own, each * factors, size) for each in (-trial.derivatives(round)[0], 1))
    return (sums / np.where(counts > 0, counts, 1))[theirs]


class Taylor(NamedTuple):
    """One row's loss against its raw score, with its Taylor expansions around the present score."""

    scores: np.ndarray  # the values of F, which are the same in every round
    true: np.ndarray  # the loss at each
    tangent: np.ndarray  # l + g·w, where w is the distance from the present score
    parabola: np.ndarray  # l + g·w + ½·h·w²
    score: float  # the present score
    loss: float  # l, the loss there


def taylor(trial: Trial, round: int) -> Taylor:
    """Return the loss of the trial's chosen row, and its expansions after `round` rounds."""
    row = trial.chosen_row
    y, visited = trial.toy.y[row : row + 1], trial.scores[:, row]
    if trial.loss.has_classes:
        low, high = min(visited.min() - 1, -4), max(visited.max() + 1, 4)
    else:
        reach = 1.5 * np.abs(visited - y).max() or 1.0
        low, high = y[0] - reach, y[0] + reach
    scores, (g, h) = np.linspace(low, high, 161), trial.derivatives(round)[:, row]
    losses = mean_losses(trial.loss, y, np.append(visited[round], scores)[:, None])
    w = scores - visited[round]
    tangent = losses[0] + g * w
    return Taylor(scores, losses[1:], tangent, tangent + h * w**2 / 2, visited[round], losses[0])


class Parabola(NamedTuple):
    """The change in a node's objective as a weight w is added to all its rows, and two approximations."""

    weights: np.ndarray  # the values of w
    true: np.ndarray  # the true change in the rows' loss, plus the penalty ½·λ·w² + α·|w|
    tangent: np.ndarray  # G·w
    parabola: np.ndarray  # G·w + ½·(H + λ)·w² + α·|w|
    steps: dict[str, tuple[float, float]]  # w and the true change, for a gradient step and for Newton's
    rows: int  # the number of rows in the node
    unpenalised: np.ndarray  # G·w + ½·H·w²


def parabola(trial: Trial, round: int, node: int) -> Parabola:
    """Return the objective around one node of the next tree, and its approximations."""
    inside = np.array([node in path for path in trial.model.paths(trial.subsets[0], round + 1)])
    inside &= trial.factors(round) > 0
    if not inside.any():
        raise SettingError("No row reaches this node.")
    y, raw, settings = trial.toy.y[inside], trial.scores[round][inside], trial.settings
    G, H = derivatives(trial.loss, y, raw).sum(axis=1)
    G = G if abs(G) > 1e-9 else 0.0  # at the first tree's root, it is only rounding
    steps = {"gradient": -G / len(y), "newton": float(newton_steps(G, H, settings)) + 0.0}
    # The range ignores the penalties, so that they can be seen to move the parabola.
    weights = np.sort((-G / max(H, 1e-12) or 1.0) * np.linspace(-0.4, 2, 121))
    tried = np.array([0, *steps.values(), *weights])
    penalties = settings.reg_lambda * tried**2 / 2 + settings.reg_alpha * np.abs(tried)
    objectives = len(y) * mean_losses(trial.loss, y, raw + tried[:, None]) + penalties
    change = objectives[1:] - objectives[0]
    marks = {name: (w, change[at]) for at, (name, w) in enumerate(steps.items())}
    plain = G * weights + H * weights**2 / 2
    return Parabola(weights, change[2:], G * weights, plain + penalties[3:], marks, len(y), plain)


def leaf_table(trial: Trial, round: int) -> pd.DataFrame:
    """Return the next tree's leaves from left to right, with their sums, weights and scores.

    A leaf's `score` is its term in the structure score: G·w + ½·(H + λ)·w² + α·|w| + γ.
    """
    nodes, settings, waiting, leaves = trial.next_tree(round).nodes, trial.settings, [0], []
    while waiting:
        node = nodes[waiting.pop()]
        if node.left is None or node.right is None:
            leaves.append((node.rows, node.G, node.H, node.weight))
        else:
            waiting += [node.right, node.left]
    table = pd.DataFrame(leaves, columns=["rows", "G", "H", "w"]).round(12) + 0
    G, H, w = table["G"], table["H"], table["w"]
    score = G * w + (H + settings.reg_lambda) * w**2 / 2 + settings.reg_alpha * w.abs() + settings.gamma
    table.insert(0, "leaf", np.arange(1, len(table) + 1))
    return table.assign(score=score)


class Objective(NamedTuple):
    """The two terms of the next tree's objective, with the tree added in full, and the loss without it."""

    before: float  # Σ l(y, F)
    loss: float  # Σ l(y, F + f)
    penalty: float  # Ω(f) = γ·T + ½·λ·Σ w² + α·Σ |w|


def objective(trial: Trial, round: int) -> Objective:
    """Return the exact objective of the tree that follows `round` rounds."""
    raw, y, settings = trial.scores[round], trial.toy.y, trial.settings
    both = np.array([raw, raw + trial.next_weights(trial.subsets[0], round)])
    before, after = len(y) * mean_losses(trial.loss, y, both)
    w = np.array([node.weight for node in trial.next_tree(round).nodes if node.is_leaf])
    penalties = settings.gamma + settings.reg_lambda * w**2 / 2 + settings.reg_alpha * np.abs(w)
    return Objective(before, after, float(penalties.sum()))


def best_option(trial: Trial, round: int) -> SplitOption | None:
    """Return the best split of the next tree's root, whether or not it was made."""
    found = trial.inspect(round)
    return found.chosen or found.rejected_split or next(iter(found.options), None)

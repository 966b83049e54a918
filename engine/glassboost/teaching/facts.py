"""The numbers that a lesson's text may quote, each worked out from a trial after some round."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glassboost.teaching import studies
from glassboost.teaching.knobs import KNOBS
from glassboost.teaching.statistics import CATEGORY
from glassboost.teaching.trial import Trial

Finder = Callable[[Trial, int], Any]


class Fact(NamedTuple):
    """A value that a lesson may quote: its description, how to compute it, and the traits that it needs."""

    help: str
    find: Finder
    needs: str = ""  # traits, with spaces between


def _root(name: str, side: str = "") -> Finder:
    """Return a finder for an attribute of the next tree's root, or of its child on one side."""

    def find(trial: Trial, round: int) -> Any:
        nodes = trial.next_tree(round).nodes
        if nodes[0].is_leaf:
            return math.nan
        return getattr(nodes[getattr(nodes[0], side)] if side else nodes[0], name)

    return find


def _leaves(measure: Callable[[list[Any]], Any]) -> Finder:
    """Return a finder that applies `measure` to the leaves of the next tree."""
    return lambda trial, round: measure([node for node in trial.next_tree(round).nodes if node.is_leaf])


def _missing_side(trial: Trial, round: int) -> str:
    return {True: "left", False: "right", None: "nowhere"}[trial.next_tree(round).nodes[0].missing_left]


def _cuts(trial: Trial, round: int) -> int:
    return sum(len(option.curve.gains) for option in trial.inspect(round).options)


def _correlation(name: str) -> Finder:
    return lambda trial, _: (table := trial.keep(studies.category_statistics))[name].corr(table["y"])


def _found(trial: Trial, round: int) -> int:
    """Return how many training rows of class 1 are predicted as such."""
    return int((trial.predict(trial.subsets[0], round)[trial.toy.y > 0] > 0.5).sum())


def _within_correlation(trial: Trial, _: int) -> float:
    """Return the correlation of y with the model's target statistic, each less its category's mean."""
    table = trial.keep(studies.category_statistics)
    pairs = table[["y", trial.statistic]]
    y, statistic = (pairs - pairs.groupby(table[CATEGORY]).transform("mean")).round(12).to_numpy().T
    return y @ statistic / (np.linalg.norm(y) * np.linalg.norm(statistic) or 1)


def _reduction(trial: Trial, round: int) -> float:
    """Return the fall in the approximate objective from the root's best split, before γ is taken off."""
    if not (option := studies.best_option(trial, round)):
        return 0.0
    return (option.left.score + option.right.score - trial.inspect(round).whole.score) / 2


def _row(column: str) -> Finder:
    """Return a finder for one column of the worksheet, in the chosen row."""
    return lambda trial, round: trial.worksheet(round)[column].iloc[trial.chosen_row]


def _objective(measure: Callable[[Any], float]) -> Finder:
    return lambda trial, round: measure(studies.objective(trial, round))


def _first_column(measure: Callable[[Any], float]) -> Finder:
    """Return a finder that applies `measure` to what the first column adds in each order of the columns."""
    return lambda trial, round: measure(studies.orders(trial, round).iloc[:, 0].to_numpy())


def _shap_sum(trial: Trial, round: int) -> float:
    return np.round(sum(step.effect for step in studies.waterfall(trial, round).steps), 12)


def _curve(study: Callable[[Trial], dict[str, np.ndarray]], name: str) -> Finder:
    """Return a finder for the value, at the round, of one of a study's curves."""
    return lambda trial, round: trial.keep(study)[name][round]


def _best_round(name: str) -> Finder:
    def find(trial: Trial, _: int) -> float:
        curve = trial.keep(studies.losses_by_range)[name]
        return math.nan if np.isnan(curve[0]) else int(curve.argmin())

    return find


TEXT_FACTS = ("split", "missing_side")
# The facts that are the same at every round.
WHOLE_RUN_FACTS = (
    "last_round", "start", "best_round", "best_loss", "ones", "first_h", "columns", "bytes",
    "leaky_correlation", "ordered_correlation", "within_correlation", "xgboost_gamma", "row_y", "tree_loss",
    "tree_correlation", "inside_best_round", "beyond_best_round", "linear_loss", "network_loss",
)  # fmt: skip
# fmt: off
FACTS: dict[str, Fact] = {
    "round": Fact("The round that is shown: how many trees are in the model", lambda trial, round: round),
    "next_round": Fact("The number of the next tree", lambda trial, round: round + 1),
    "last_round": Fact("The round at which training ended", lambda trial, _: trial.rounds),
    "start": Fact("F₀", lambda trial, _: trial.scores[0, 0]),
    "train_loss": Fact("Mean loss on the training rows", lambda trial, round: trial.curves[0][round]),
    "mse": Fact("Mean squared error on the training rows",
        lambda trial, round: np.mean((trial.toy.y - trial.loss.inverse_link(trial.scores[round])) ** 2)),
    "fresh_loss": Fact("Mean loss on fresh rows", lambda trial, round: trial.curves[1][round], "fresh"),
    "best_round": Fact("The round with the least loss on fresh rows",
        lambda trial, _: trial.best_round, "fresh"),
    "best_loss": Fact("The least loss on fresh rows", lambda trial, _: trial.curves[1].min(), "fresh"),
    "ones": Fact("Training rows of class 1", lambda trial, _: int(trial.toy.y.sum()), "classes"),
    "ones_found": Fact("Training rows of class 1 that are predicted as such", _found, "classes"),
    "first_h": Fact("A row's h before the first tree", lambda trial, _: trial.derivatives(0)[1].mean()),
    "drawn": Fact("Rows that the next tree sees", lambda trial, round: int((trial.factors(round) > 0).sum())),
    "largest_factor": Fact("How many times GOSS counts a row that it draws",
        lambda trial, round: trial.factors(round).max()),
    "leaves": Fact("Leaves in the next tree", _leaves(len)),
    "depth": Fact("Depth of the next tree", _leaves(lambda leaves: max(leaf.depth for leaf in leaves))),
    "smallest_leaf": Fact("Rows in the next tree's smallest leaf",
        _leaves(lambda leaves: min(leaf.rows for leaf in leaves))),
    "largest_weight": Fact("The largest size of a leaf weight in the next tree",
        _leaves(lambda leaves: max(abs(leaf.weight) for leaf in leaves))),
    "structure_score": Fact("The next tree's structure score",
        lambda trial, round: trial.next_tree(round).structure_score),
    "split": Fact("The next tree's first split, as in x ≤ 2.5", _root("condition")),
    "gain": Fact("The gain of that split", _root("gain")),
    "cuts": Fact("How many cuts were tried to find that split", _cuts),
    "missing_side": Fact("Where that split sends missing values", _missing_side),
    **{
        f"{side}_{name}": Fact(f"{words} on the {side} of that split", _root(name, side))
        for side in ("left", "right")
        for name, words in (("G", "G"), ("H", "H"), ("weight", "The weight, before η,"))
    },
    "drag": Fact("How far bad rows drag the fit",
        lambda trial, round: trial.keep(studies.outlier_shift)[round], "points generated"),
    "bias": Fact("Squared bias, over other draws of the rows",
        lambda trial, round: trial.keep(studies.refits).bias[round], "line numbers generated refits"),
    "variance": Fact("Variance, over other draws of the rows",
        lambda trial, round: trial.keep(studies.refits).variance[round], "line numbers generated refits"),
    "columns": Fact("Columns to learn from", lambda trial, _: len(trial.model.schema.names)),
    "bytes": Fact("Bytes for one row's bins",
        lambda trial, _: len(studies.bundles(trial).columns), "sparse binned"),
    "leaky_correlation": Fact("Correlation of the leaky statistic with y", _correlation("leaky"), "category"),
    "ordered_correlation": Fact("Correlation of the ordered statistic with y",
        _correlation("ordered"), "category"),
    "within_correlation": Fact("Correlation of the statistic with y, within a shop",
        _within_correlation, "category"),
    "reduction": Fact("The best first split's gain, before γ is taken off", _reduction),
    "best_gain": Fact("The best first split's gain, even if it is not made",
        lambda trial, round: _reduction(trial, round) - trial.settings.gamma),
    "xgboost_gain": Fact("The gain that the XGBoost library reports for it",
        lambda trial, round: 2 * _reduction(trial, round)),
    "xgboost_gamma": Fact("The XGBoost library's gamma for the same tree",
        lambda trial, _: 2 * trial.settings.gamma),
    "total_loss": Fact("Summed loss on the training rows", _objective(lambda it: it.before), "boosted"),
    "next_loss": Fact("Summed loss with the next tree added in full",
        _objective(lambda it: it.loss), "boosted"),
    "penalty": Fact("Ω of the next tree", _objective(lambda it: it.penalty), "boosted"),
    "objective": Fact("The next tree's objective", _objective(lambda it: it.loss + it.penalty), "boosted"),
    "objective_change": Fact("That objective, less the loss without the tree",
        _objective(lambda it: it.loss + it.penalty - it.before), "boosted"),
    **{f"row_{name}": Fact(f"The chosen row's {name}", _row(name)) for name in ("y", "F", "g", "h")},
    "row_prediction": Fact("The chosen row's prediction",
        lambda trial, round: trial.predict(trial.subsets[0], round)[trial.chosen_row]),
    "base_value": Fact("Mean F of the training rows", lambda trial, round: trial.scores[round].mean()),
    "shap_sum": Fact("The sum of the chosen row's SHAP values",
        _shap_sum),
    "added_first": Fact("What the first column adds when it is known first",
        _first_column(lambda added: added[0]), "three boosted"),
    "added_last": Fact("What the first column adds when it is known last",
        _first_column(lambda added: added[-1]), "three boosted"),
    "shapley_value": Fact("The first column's Shapley value", _first_column(np.mean), "three boosted"),
    "left_out": Fact("Rows that the next tree does not see",
        lambda trial, round: int((trial.factors(round) == 0).sum())),
    "oob_loss": Fact("Mean out-of-bag loss",
        lambda trial, round: trial.keep(studies.out_of_bag)[round], "bagged"),
    "tree_loss": Fact("One tree's loss on fresh rows",
        lambda trial, _: trial.keep(studies.single_trees).loss, "bagged generated"),
    "tree_correlation": Fact("Correlation of two trees' errors",
        lambda trial, _: trial.keep(studies.single_trees).correlation, "bagged generated"),
    **{
        f"{name}_gradient": Fact(f"Mean |g| {words}",
            _curve(studies.gradient_sizes, name), "boosted fresh")
        for name, words in (
            ("train", "on the training rows"), ("fresh", "on fresh rows"), ("used", "that chooses splits"),
        )
    },
    **{
        f"{name}_loss": Fact(f"Mean loss on fresh rows {name} the range",
            _curve(studies.losses_by_range, name), "line generated")
        for name in ("inside", "beyond")
    },
    **{
        f"{name}_best_round": Fact(f"The best round {name} the range", _best_round(name), "line generated")
        for name in ("inside", "beyond")
    },
    "linear_loss": Fact("A linear model's loss on fresh rows",
        lambda trial, _: trial.keep(studies.linear_model).fresh_loss, "points generated"),
    "network_loss": Fact("A small neural network's loss on fresh rows",
        lambda trial, _: trial.keep(studies.network).fresh_loss, "points generated"),
}
# fmt: on


def find(name: str, trial: Trial, round: int) -> Any:
    """Return a fact, or the value of a setting.

    Parameters
    ----------
    name : str
        A key of `FACTS` or `KNOBS`.
    trial : Trial
        The model that it is about.
    round : int
        The number of trees in the model. A round past the trial's last counts as its last.

    Returns
    -------
    object
        A number or, for a few facts and settings, text.
    """
    return trial.knobs[name] if name in KNOBS else FACTS[name].find(trial, min(round, trial.rounds))

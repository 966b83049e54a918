"""The numbers that a lesson's text may quote, each worked out from a trial after some round."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glassboost.teaching import studies
from glassboost.teaching.knobs import KNOBS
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


# fmt: off
FACTS: dict[str, Fact] = {
    "round": Fact("The round that is shown: how many trees are in the model", lambda trial, round: round),
    "last_round": Fact("The round at which training ended", lambda trial, _: trial.rounds),
    "start": Fact("F₀", lambda trial, _: trial.scores[0, 0]),
    "train_loss": Fact("Mean loss on the training rows", lambda trial, round: trial.curves[0][round]),
    "mse": Fact("Mean squared error on the training rows",
        lambda trial, round: np.mean((trial.toy.y - trial.loss.inverse_link(trial.scores[round])) ** 2)),
    "fresh_loss": Fact("Mean loss on fresh rows", lambda trial, round: trial.curves[1][round], "generated"),
    "best_round": Fact("The round with the least loss on fresh rows",
        lambda trial, _: trial.best_round, "generated"),
    "best_loss": Fact("The least loss on fresh rows", lambda trial, _: trial.curves[1].min(), "generated"),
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

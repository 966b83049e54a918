"""The kinds of chart and table that a lesson can name, and what each needs of a model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# What a view or a fact may need of a model, in the words of a message.
TRAITS = {
    "points": "data with one or two columns of x",
    "line": "data with one column of x",
    "numbers": "a y that is a number",
    "classes": "a y that is a class",
    "generated": "generated data",
    "fresh": "fresh rows: generated data, or a table with a share for validation",
    "category": "the data shops",
    "sparse": "the data one_hot",
    "three": "the data flats",
    "bagged": "the method bagging",
    "boosted": "a method other than bagging",
    "binned": "tree_method = 'hist'",
}
ALGORITHM_LINES = ("start", "loop", "gradients", "search", "split", "weights", "update", "end")


def setting_traits(knobs: Mapping[str, Any]) -> dict[str, bool]:
    """Return whether a model has each of the traits that follow from its settings, not from its data."""
    is_bagged = knobs["method"] == "bagging"
    return {"boosted": not is_bagged, "bagged": is_bagged, "binned": knobs["tree_method"] == "hist"}


class LessonViewKind(NamedTuple):
    """One kind of chart or table that a step can show, and what it needs of the data."""

    help: str
    needs: str = ""  # traits, with spaces between
    compares: bool = False  # unless it names one model, it shows them all
    lines: tuple[str, ...] = ()  # what its subject may name, in place of a model


# fmt: off
VIEWS = {
    "fit": LessonViewKind("The points, which can be edited, with the fitted curve or the decision surface",
        "points", compares=True),
    "residuals": LessonViewKind("The pseudo-residuals −g, the next tree and the rows drawn for it",
        "points boosted"),
    "table": LessonViewKind("The next round by hand: y, F, g, h, leaf and new F. x and y can be edited",
        "points boosted"),
    "sum": LessonViewKind("F₀ and the trees, as thumbnails that add up", "points boosted"),
    "tree": LessonViewKind("The next tree. A click picks a node"),
    "working": LessonViewKind("The arithmetic of the picked node"),
    "gains": LessonViewKind("The gain of every cut at the picked node"),
    "rivals": LessonViewKind("Each column's best gain at the picked node"),
    "parabola": LessonViewKind("The picked node's loss against its weight, with the tangent and the parabola",
        "boosted"),
    "pull": LessonViewKind("−g against the error, for each model's loss", compares=True),
    "loss": LessonViewKind("Loss by round, on training and fresh rows"),
    "train_loss": LessonViewKind("Loss by round on the training rows, for each model", compares=True),
    "fresh_loss": LessonViewKind("Loss by round on fresh rows, for each model", "fresh", compares=True),
    "refits": LessonViewKind("The fit on other draws of the rows", "line numbers generated refits"),
    "bias_variance": LessonViewKind("Squared bias and variance by round", "line numbers generated refits"),
    "bars": LessonViewKind("One fact for each model, as in `bars: fresh_loss`", compares=True),
    "bundles": LessonViewKind("The first rows, and the bytes that hold them", "sparse binned"),
    "statistics": LessonViewKind("The rows of one shop, with their target statistics", "category"),
    "leak": LessonViewKind("y against the statistic that the model sees", "category"),
    "gain_importance": LessonViewKind("Importance by gain and by splits", "boosted"),
    "importance": LessonViewKind("Importance by gain, splits, permutation and SHAP", "boosted fresh"),
    "taylor": LessonViewKind("One row's loss against F, with the tangent and the parabola", "boosted"),
    "leaves": LessonViewKind("The next tree's leaves, with G, H, the weight and the score of each"),
    "algorithm": LessonViewKind("The pseudocode, with one line lit, as in `algorithm: gradients`", "boosted",
        lines=ALGORITHM_LINES),
    "samples": LessonViewKind("How often each of the first rows is drawn for each of the last few trees"),
    "bag": LessonViewKind("The single trees of a bag, and their mean", "line bagged"),
    "out_of_bag": LessonViewKind("Loss by round on training, out-of-bag and fresh rows", "bagged"),
    "shift": LessonViewKind("The mean |g| by round, on training and fresh rows", "boosted fresh"),
    "supports": LessonViewKind("The rows of ordered boosting's supporting models", "boosted"),
    "predictions": LessonViewKind("The training rows with F, and the chosen row marked"),
    "coalitions": LessonViewKind("The expected F for every set of known columns", "three boosted"),
    "orders": LessonViewKind("What each column adds in every order, and the means", "three boosted"),
    "waterfall": LessonViewKind("The chosen row's SHAP values, from the base value to its F"),
    "holdout": LessonViewKind("The fit, with fresh rows inside and beyond the training rows' range",
        "line generated"),
    "holdout_loss": LessonViewKind("Loss by round on those two kinds of fresh row", "line generated"),
    "linear": LessonViewKind("The fit of a linear or logistic regression to the same points", "points"),
    "network": LessonViewKind("The fit of a small neural network to the same points", "points"),
}
# fmt: on

"""The kinds of chart and table that a lesson can name, and what each needs of a model."""

from typing import NamedTuple

# What a view or a fact may need of a model, in the words of a message.
TRAITS = {
    "points": "data with one or two columns of x",
    "line": "data with one column of x",
    "numbers": "a y that is a number",
    "classes": "a y that is a class",
    "generated": "generated data",
    "category": "the data shops",
    "sparse": "the data one_hot",
    "boosted": "a method other than bagging",
    "binned": "tree_method = 'hist'",
}


class LessonViewKind(NamedTuple):
    """One kind of chart or table that a step can show, and what it needs of the data."""

    help: str
    needs: str = ""  # traits, with spaces between
    compares: bool = False  # unless it names one model, it shows them all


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
    "fresh_loss": LessonViewKind("Loss by round on fresh rows, for each model", "generated", compares=True),
    "refits": LessonViewKind("The fit on other draws of the rows", "line numbers generated refits"),
    "bias_variance": LessonViewKind("Squared bias and variance by round", "line numbers generated refits"),
    "bars": LessonViewKind("One fact for each model, as in `bars: fresh_loss`", compares=True),
    "bundles": LessonViewKind("The first rows, and the bytes that hold them", "sparse binned"),
    "statistics": LessonViewKind("The rows of one shop, with their leaky and ordered statistics", "category"),
    "leak": LessonViewKind("y against the statistic that the model sees", "category"),
    "gain_importance": LessonViewKind("Importance by gain and by splits", "boosted"),
    "importance": LessonViewKind("Importance by gain, splits, permutation and SHAP", "boosted generated"),
}
# fmt: on

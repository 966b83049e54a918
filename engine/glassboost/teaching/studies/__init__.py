"""Further computations on a trial, each of which gives the numbers behind one chart of a lesson."""

from glassboost.teaching.studies.bagging import out_of_bag, single_trees, tree_predictions
from glassboost.teaching.studies.baselines import Baseline, linear_model, network
from glassboost.teaching.studies.derivation import (
    Parabola,
    best_option,
    leaf_table,
    mean_pseudo_residuals,
    negative_gradients,
    objective,
    parabola,
    taylor,
)
from glassboost.teaching.studies.fits import (
    REFITS,
    Bundles,
    Refits,
    bin_edges,
    bundles,
    category_statistics,
    check_refits,
    grid,
    importance,
    is_beyond,
    losses_by_range,
    outlier_shift,
    refits,
)
from glassboost.teaching.studies.shapley import coalitions, orders, predictions, waterfall
from glassboost.teaching.studies.shift import gradient_sizes, supporting_models

__all__ = [
    "REFITS", "Baseline", "Bundles", "Parabola", "Refits", "best_option", "bin_edges", "bundles",
    "category_statistics", "check_refits", "coalitions", "gradient_sizes", "grid", "importance", "is_beyond",
    "leaf_table", "linear_model", "losses_by_range", "mean_pseudo_residuals", "negative_gradients", "network",
    "objective", "orders", "out_of_bag", "outlier_shift", "parabola", "predictions", "refits",
    "single_trees", "supporting_models", "taylor", "tree_predictions", "waterfall",
]  # fmt: skip

"""Reading scikit-learn's two boosters, `GradientBoosting*` and `HistGradientBoosting*`, once fitted."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from glassboost.model.importers.foreign import (
    ForeignCategories,
    ForeignModel,
    ForeignTree,
    UnsupportedError,
    UserNames,
    float32_below,
    highest_rounding_to,
    set_bits,
)
from glassboost.model.source import ModelSource

_SAME_LOSSES = ("squared_error", "absolute_error", "quantile", "poisson", "gamma", "log_loss")
# Its Huber loss takes a new delta in each round.
_STAND_INS = {"huber": "squared_error", "exponential": "log_loss"}


def read_classic(fitted: Any, _: UserNames) -> ForeignModel:
    """Return the model of a `GradientBoostingClassifier` or a `GradientBoostingRegressor`."""
    start = fitted.init_
    is_constant = type(start).__module__ == "sklearn.dummy" and start.strategy not in (
        "stratified",
        "uniform",
    )
    if not (is_constant or isinstance(start, str)):
        raise UnsupportedError(
            f"a {type(start).__name__} as its init, where a model here starts from a constant"
        )
    scale = 2 if fitted.loss == "exponential" else 1
    notes = ("Its raw scores are log-odds, which are twice its decision_function.",) * (scale != 1)
    base = fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), np.float32))[0] * scale
    trees = [_classic_tree(each.tree_, fitted.learning_rate * scale) for each in fitted.estimators_.ravel()]
    cover = "the total weight of the rows that were drawn for the tree"
    return _model(fitted, base, trees, getattr(fitted, "alpha", None), cover, notes)


def _classic_tree(tree: Any, rate: float) -> ForeignTree:
    left, right, cover = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    squares = cover * tree.impurity
    nearest = tree.threshold.astype(np.float32)  # it compares float32 input with a float64 threshold
    limits = np.where(nearest > tree.threshold, float32_below(nearest), nearest)
    return ForeignTree(
        left,
        right,
        tree.feature,
        highest_rounding_to(limits),
        tree.missing_go_to_left,
        tree.value[:, 0, 0] * rate,
        cover,
        (squares - squares[left] - squares[right]) / 2,
        rows=tree.n_node_samples,
    )


def read_histogram(fitted: Any, _: UserNames) -> ForeignModel:
    """Return the model of a `HistGradientBoostingClassifier` or a `HistGradientBoostingRegressor`."""
    columns, categories = np.arange(fitted.n_features_in_), {}  # the user's column for each of the trees'
    if (preprocessor := fitted._preprocessor) is not None:
        own, places = np.flatnonzero(fitted.is_categorical_), preprocessor.output_indices_
        columns[places["encoder"]], columns[places["numerical"]] = (
            own,
            np.flatnonzero(~fitted.is_categorical_),
        )
        for index, names in zip(
            own.tolist(), preprocessor.named_transformers_["encoder"].categories_, strict=True
        ):
            categories[index] = ForeignCategories([each for each in names if not _is_nan(each)])
    trees = [_histogram_tree(each, columns) for round in fitted._predictors for each in round]
    quantile = getattr(fitted, "quantile", None)
    model = _model(fitted, fitted._baseline_prediction.ravel(), trees, quantile, ModelSource.cover)
    model.categories = categories
    return model


def _is_nan(name: Any) -> bool:
    return name is not None and bool(pd.isna(name))


def _histogram_tree(predictor: Any, columns: np.ndarray) -> ForeignTree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] > 0
    sets = {
        node: set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        for node in np.flatnonzero((nodes["is_categorical"] > 0) & ~is_leaf).tolist()
    }
    return ForeignTree(
        np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        nodes["right"].astype(np.int64),
        columns[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"],
        nodes["count"].astype(np.float64),
        nodes["gain"] / 2,
        rows=nodes["count"].astype(np.int64),
        sets=sets,
    )


def _model(
    fitted: Any,
    base: np.ndarray,
    trees: list[ForeignTree],
    quantile: Any,
    cover: str,
    notes: tuple[str, ...] = (),
) -> ForeignModel:
    name = fitted.loss
    if name not in _SAME_LOSSES and name not in _STAND_INS:
        raise UnsupportedError(f"the loss {name if isinstance(name, str) else type(name).__name__}")
    version = ".".join(sys.modules["sklearn"].__version__.split(".")[:2])
    names = getattr(fitted, "feature_names_in_", None)
    return ForeignModel(
        ModelSource("scikit-learn", version, name, name in _SAME_LOSSES, ("gain", "rows"), cover, notes),
        "softmax" if len(base) > 1 else _STAND_INS.get(name, name),
        fitted.n_features_in_,
        None if names is None else list(names),
        base,
        trees,
        {"quantile": quantile} if name == "quantile" else {},
        getattr(fitted, "classes_", None),
    )

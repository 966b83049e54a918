"""Reading an XGBoost model: the document of its JSON or UBJSON file, or a fitted object."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from glassboost.model.checks import require
from glassboost.model.importers import ubjson
from glassboost.model.importers.foreign import (
    ForeignCategories,
    ForeignModel,
    ForeignTree,
    UnsupportedError,
    UserNames,
    check_outputs,
    float32_below,
    highest_rounding_to,
    whole_numbers,
)
from glassboost.model.source import ModelSource

_SAME_LOSSES = {
    "reg:squarederror": "squared_error",
    "reg:linear": "squared_error",
    "reg:absoluteerror": "absolute_error",
    "reg:quantileerror": "quantile",
    "reg:logistic": "cross_entropy",
    "reg:gamma": "gamma",
    "reg:tweedie": "tweedie",
    "count:poisson": "poisson",
    "binary:logistic": "log_loss",
    "binary:logitraw": "log_loss",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "rank:ndcg": "lambdamart",
    "survival:cox": "cox",
}
_STAND_INS = {  # losses of ours that have the objective's link
    "reg:squaredlogerror": "squared_error",
    "reg:pseudohubererror": "squared_error",
    "reg:expectileerror": "squared_error",
    "rank:pairwise": "lambdamart",
    "rank:map": "lambdamart",
    "survival:aft": "gamma",
}
# The base score is saved as a prediction. These turn it into a raw score.
_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **dict.fromkeys(["reg:logistic", "binary:logistic"], lambda share: -np.log(1 / share - 1)),
    **dict.fromkeys(["reg:gamma", "reg:tweedie", "count:poisson", "survival:cox", "survival:aft"], np.log),
}
# Version 3.2 counts characters where it should count bytes, which cuts up names that are not ASCII.
_KEEPS_ANY_NAME = [3, 4]


def read_object(fitted: Any, _: UserNames) -> ForeignModel:
    """Return the model of a Booster, or of one of XGBoost's scikit-learn estimators."""
    is_estimator = hasattr(fitted, "get_booster")
    booster = fitted.get_booster() if is_estimator else fitted
    model = read_document(ubjson.decode(bytes(booster.save_raw("ubj"))), is_estimator)
    if is_estimator:
        model.follow_estimator(getattr(fitted, "classes_", None))
    missing = getattr(fitted, "missing", None)
    if missing is not None and np.isfinite(missing):
        code = np.array([missing], np.float32)
        low, high = highest_rounding_to(np.append(float32_below(code), code)).tolist()
        model.mask = float(np.nextafter(low, np.inf)), high
        for tree in model.trees:
            tree.is_masked = np.ones(len(tree.left), bool)
        for known in model.categories.values():
            known.missing_code = float(missing)
    return model


def read_document(document: dict[str, Any], is_estimator: bool = False) -> ForeignModel:
    """Return the model in a JSON or UBJSON document. An estimator stops at its best iteration."""
    learner = document["learner"]
    shape, booster, objective = (
        learner[key] for key in ("learner_model_param", "gradient_booster", "objective")
    )
    name, attributes = objective["name"], learner.get("attributes", {})
    if booster["name"] == "gblinear":
        raise UnsupportedError("the booster gblinear, which is a linear model without trees")
    if int(shape.get("num_target", 1)) > 1:
        raise UnsupportedError(f"{shape['num_target']} targets or quantiles, and a model here predicts one")
    if (loss := (_SAME_LOSSES | _STAND_INS).get(name)) is None:
        raise UnsupportedError(f"the objective {name}, whose predictions follow from no link of Glassboost's")
    outputs = max(int(shape["num_class"]), 1)
    check_outputs(outputs)
    forest = booster.get("gbtree", booster)["model"]
    weights = booster.get("weight_drop", forest.get("weight_drop", [1.0] * len(forest["trees"])))
    counts = len(weights), len(forest["tree_info"]), int(forest["gbtree_model_param"]["num_trees"])
    require(np.equal(counts, len(forest["trees"])), "its number of trees is wrong")
    stop, notes = _used_trees(forest, outputs, attributes, is_estimator or "scikit_learn" in attributes)
    order = _in_rounds(whole_numbers(forest["tree_info"])[:stop], outputs)
    base = np.broadcast_to(_numbers(shape["base_score"]), outputs)
    version = whole_numbers(document["version"])[:2].tolist()
    cover = "the sum of the Hessians"
    return ForeignModel(
        ModelSource(
            "XGBoost", ".".join(map(str, version)), name, name in _SAME_LOSSES, ("gain", "H"), cover, notes
        ),
        loss,
        int(shape["num_feature"]),
        list(learner.get("feature_names", ())) or None,
        _LINKS[name](base) if name in _LINKS else base,
        [_tree(forest["trees"][index], float(weights[index])) for index in order],
        _loss_settings(loss, objective),
        categories=_categories(
            learner.get("feature_types", ()), forest.get("cats", {}).get("enc", ()), version
        ),
        absent_is_missing=True,
    )


def _numbers(text: str) -> np.ndarray:
    """Return the float32 numbers of a parameter, which is one number or a list of them in brackets."""
    return np.array(text.strip("[]() ").split(","), np.float32).astype(np.float64)


def _loss_settings(loss: str, objective: dict[str, Any]) -> dict[str, float]:
    if loss == "quantile":
        return {"quantile": round(float(_numbers(objective["quantile_loss_param"]["quantile_alpha"])[0]), 7)}
    if loss == "tweedie":
        return {
            "tweedie_power": round(float(objective["tweedie_regression_param"]["tweedie_variance_power"]), 6)
        }
    return {}


def _used_trees(
    forest: dict[str, Any], outputs: int, attributes: dict[str, str], is_estimator: bool
) -> tuple[int, tuple[str, ...]]:
    """Return how many trees XGBoost's own `predict` would use, and any notes on that."""
    count, parallel = len(forest["trees"]), int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
    notes = (f"Each of XGBoost's iterations is {parallel} rounds here, one for each parallel tree.",) * (
        parallel > 1
    )
    if "best_iteration" not in attributes:
        return count, notes
    best, starts = int(attributes["best_iteration"]), forest.get("iteration_indptr")
    require(best >= 0 and parallel > 0, "its best iteration is wrong")
    stop = (best + 1) * parallel * outputs if starts is None else int(starts[min(best + 1, len(starts) - 1)])
    require(stop >= 0, "its best iteration is wrong")
    if stop >= count:
        return count, notes
    if is_estimator:
        return stop, (*notes, f"It ends at its best iteration, {best}, as XGBoost's estimators predict.")
    note = f"It has all its rounds, as Booster.predict does. The best was round {stop // outputs}."
    return count, (*notes, note)


def _in_rounds(outputs_of_trees: np.ndarray, outputs: int) -> list[int]:
    """Return the trees' indices in an order that takes the classes in turn."""
    require((outputs_of_trees >= 0) & (outputs_of_trees < outputs), "a tree's class is unknown")
    counts = np.bincount(outputs_of_trees, minlength=outputs)
    if not counts[1:].any() and counts[0] and outputs > 1:
        raise UnsupportedError("multi-output trees, whose leaves hold a value for each class")
    require(counts == counts[0], "its classes have different numbers of trees")
    return np.argsort(outputs_of_trees, kind="stable").reshape(outputs, -1).T.ravel().tolist()


def _tree(saved: dict[str, Any], weight: float) -> ForeignTree:
    left, right = whole_numbers(saved["left_children"]), whole_numbers(saved["right_children"])
    conditions = np.asarray(saved["split_conditions"], np.float32)  # in a leaf, its value
    hessians = np.asarray(saved["sum_hessian"], np.float64)
    missing_left = whole_numbers(saved["default_left"]) > 0
    sets = {}
    if len(nodes := whole_numbers(saved.get("categories_nodes", ()))):
        codes = whole_numbers(saved["categories"])
        starts, sizes = whole_numbers(saved["categories_segments"]), whole_numbers(saved["categories_sizes"])
        require((starts >= 0) & (sizes >= 0) & (starts + sizes <= len(codes)), "a category set is missing")
        for node, start, size in zip(nodes.tolist(), starts.tolist(), sizes.tolist(), strict=True):
            sets[node] = codes[start : start + size]
        # XGBoost lists the categories that go right, so the children change places.
        left[nodes], right[nodes], missing_left[nodes] = right[nodes], left[nodes], ~missing_left[nodes]
    is_set = (whole_numbers(saved.get("split_type", np.zeros(len(left), int))) > 0) & (left > 0)
    require(sets.keys() >= set(np.flatnonzero(is_set).tolist()), "a category set is missing")
    thresholds = highest_rounding_to(float32_below(conditions))
    thresholds[nodes] = 0  # saved as NaN
    return ForeignTree(
        left,
        right,
        whole_numbers(saved["split_indices"]),
        thresholds,
        missing_left,
        conditions.astype(np.float64) * weight,
        hessians,
        np.asarray(saved["loss_changes"], np.float64) / 2,
        hessians,
        sets=sets,
    )


def _categories(types: Any, stored: Any, version: list[int]) -> dict[int, ForeignCategories]:
    """Return the categorical columns. XGBoost stores their names from version 3.1, if it had a DataFrame."""
    found = {index: ForeignCategories(unseen="right") for index, kind in enumerate(types) if kind == "c"}
    for index, each in enumerate(stored):
        values = whole_numbers(each["values"])
        names: list[Any] = values.tolist()
        if "offsets" in each:
            text, offsets = values.astype(np.uint8).tobytes(), whole_numbers(each["offsets"]).tolist()
            if version < _KEEPS_ANY_NAME and not text.isascii():
                found[index] = ForeignCategories(codes=range(len(offsets) - 1), unseen="right")
                continue
            require(
                not offsets or offsets[-1] == len(text), "the names of a column's categories are cut short"
            )
            names = [text[start:stop].decode() for start, stop in pairwise(offsets)]
        if names:
            found[index] = ForeignCategories(names)
    return found

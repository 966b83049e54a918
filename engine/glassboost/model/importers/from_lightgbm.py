"""Reading a LightGBM model: its text, or a fitted object."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassboost.data.names import listed
from glassboost.errors import SettingError
from glassboost.model.checks import require
from glassboost.model.importers.assembly import column_names, given_categories
from glassboost.model.importers.foreign import (
    ForeignCategories,
    ForeignModel,
    ForeignTree,
    UnsupportedError,
    UserNames,
    check_outputs,
    set_bits,
)
from glassboost.model.source import ModelSource

_ZERO = float(np.float32(1e-35))  # LightGBM takes any number up to this size for 0
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of a split's decision type; the next two are its missing type
_NONE, _ZERO_IS_MISSING = 0, 1  # missing types; 2 is NaN
_SAME_LOSSES = {
    "regression": "squared_error",
    "regression_l1": "absolute_error",
    "huber": "huber",
    "quantile": "quantile",
    "poisson": "poisson",
    "gamma": "gamma",
    "tweedie": "tweedie",
    "binary": "log_loss",
    "cross_entropy": "cross_entropy",
    "multiclass": "softmax",
    "lambdarank": "lambdamart",
}
_STAND_INS = {"fair": "squared_error", "mape": "absolute_error", "rank_xendcg": "lambdamart"}
_SETTINGS = {  # for a loss with a parameter: our name for it, LightGBM's, and LightGBM's default
    "huber": ("huber_delta", "alpha", 0.9),
    "quantile": ("quantile", "alpha", 0.9),
    "tweedie": ("tweedie_power", "tweedie_variance_power", 1.5),
}


def read_object(fitted: Any, given: UserNames) -> ForeignModel:
    """Return the model of a Booster or of a scikit-learn estimator. Its text ends at the best iteration."""
    model = read_text(getattr(fitted, "booster_", fitted).model_to_string(), given)
    if hasattr(fitted, "booster_"):
        model.follow_estimator(getattr(fitted, "classes_", None))
    return model


def read_text(text: str, given: UserNames) -> ForeignModel:
    """Return the model in the text that `save_model` writes."""
    body, has_end, rest = text.replace("\r\n", "\n").partition("\nend of trees")
    require(bool(has_end), "it ends before its last tree")
    header, *saved_trees = map(_entries, body.split("\nTree="))
    require(
        len(saved_trees) == len(header.get("tree_sizes", "").split()) or "tree_sizes" not in header,
        "its number of trees is wrong",
    )
    _, has_parameters, last = rest.partition("\nend of parameters")
    is_whole = has_parameters and not "pandas_categorical:".startswith(last.strip() or "?")
    require(is_whole or header["version"] < "v3", "it is cut short")
    parameters = dict(re.findall(r"^\[(\w+): (.*)\]$", rest, re.MULTILINE))
    outputs, width = int(header["num_tree_per_iteration"]), int(header["max_feature_idx"]) + 1
    check_outputs(outputs)
    require(outputs > 0, "it has no outputs")
    name, *options = header.get("objective", "custom").split()
    loss, scale, notes = _loss(name, options, outputs)
    rounds = len(saved_trees) // outputs
    if is_averaged := "average_output" in header:
        scale /= max(rounds, 1)
        notes.append("Its raw score is the mean of its trees. LightGBM's raw_score is their sum.")
    names: list[str] | None = header["feature_names"].split(" ")
    if names == [f"Column_{index}" for index in range(len(names or ()))]:
        require(len(names) == width, "its number of columns is wrong")
        names = None
    trees, infos = [_tree(each, scale) for each in saved_trees], header["feature_infos"].split(" ")
    require(len(infos) == width, "its number of columns is wrong")
    settings = {}
    if name in _SETTINGS:
        ours, theirs, default = _SETTINGS[name]
        settings[ours] = float(parameters.get(theirs, default))
    return ForeignModel(
        ModelSource("LightGBM", "", name, name in _SAME_LOSSES, ("gain", "H", "rows"), notes=tuple(notes)),
        loss,
        width,
        names,
        np.zeros(outputs),
        trees,
        settings,
        categories=_categories(infos, rest, column_names(width, names, given), given),
        unused=[index for index, info in enumerate(infos) if info == "none"],
        mask=(-_ZERO, _ZERO),
        rounds_in_base=rounds if is_averaged else 1,
    )


def _entries(block: str) -> dict[str, str]:
    """Return the lines of the form key=value. A line without = is a key by itself."""
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _loss(name: str, options: list[str], outputs: int) -> tuple[str, float, list[str]]:
    """Return our loss for an objective, the factor that makes the leaves suit its link, and any notes."""
    if name == "custom":
        note = "It was trained with a custom objective, so its link is unknown. Its raw scores are right."
        return "softmax" if outputs > 1 else "squared_error", 1.0, [note]
    if "sqrt" in options:
        raise UnsupportedError("reg_sqrt, whose predictions follow from no link of Glassboost's")
    if (loss := (_SAME_LOSSES | _STAND_INS).get(name)) is None:
        raise UnsupportedError(f"the objective {name}, whose predictions follow from no link of Glassboost's")
    sigmoid = float(dict(each.split(":") for each in options).get("sigmoid", 1))
    note = f"Its raw scores are log-odds: LightGBM's, times its sigmoid parameter, {sigmoid:g}."
    return loss, sigmoid, [note] * (sigmoid != 1)


def _tree(saved: dict[str, str], scale: float) -> ForeignTree:
    """Return a tree with its splits first and its leaves after them. LightGBM numbers the two apart."""
    if saved.get("is_linear", "0") != "0":
        raise UnsupportedError("linear leaves (linear_tree), and a leaf here holds one number")
    leaves = int(saved["num_leaves"])

    def read(key: str, count: int, dtype: type = np.float64) -> np.ndarray:
        values: np.ndarray = np.array(saved[key].split(), dtype)
        if len(values) != count:
            raise ValueError(f"a tree's {key} has the wrong length.")
        return values

    def of_splits(key: str, dtype: type = np.float64, in_leaf: int = 0) -> np.ndarray:
        return np.append(
            read(key, leaves - 1, dtype) if leaves != 1 else np.zeros(0, dtype), [in_leaf] * leaves
        )

    def of_leaves(key: str, dtype: type = np.float64) -> np.ndarray:
        is_left_out = leaves == 1 and key != "leaf_value" and not saved.get(key)
        values = np.zeros(1, dtype) if is_left_out else read(key, leaves, dtype)
        return np.append(np.zeros(len(values) - 1, dtype), values)

    def children(key: str) -> np.ndarray:
        child = of_splits(key, np.int64)
        child = np.where(child < 0, leaves - 1 + ~child, child)
        child[leaves - 1 :] = -1
        return child

    values = of_leaves("leaf_value")  # first, since it proves the number of leaves
    kinds, thresholds = of_splits("decision_type", np.int64), of_splits("threshold")
    is_set, missing_type = kinds & _IS_CATEGORICAL > 0, kinds >> 2 & 3
    sets = {}
    if is_set.any():
        bounds = read("cat_boundaries", int(saved["num_cat"]) + 1, np.int64)
        words = read("cat_threshold", bounds[-1], np.uint32)
        require(np.diff(bounds, prepend=0) >= 0, "its category sets overlap")
        require(np.isin(thresholds[is_set], np.arange(len(bounds) - 1)), "a category set is missing")
        for node, number in zip(np.flatnonzero(is_set).tolist(), thresholds[is_set].astype(int), strict=True):
            sets[node] = set_bits(words[bounds[number] : bounds[number + 1]])
    # Without a missing type, NaN is read as 0. A categorical split always sends it right.
    missing_left = np.where(missing_type == _NONE, thresholds >= 0, kinds & _DEFAULT_LEFT > 0) & ~is_set
    around_zero = np.where(thresholds >= 0, _ZERO, np.nextafter(-_ZERO, -1))
    counts, hessians = of_leaves("leaf_count", np.int64), None
    if saved.get("leaf_weight") and leaves > 1:
        hessians = of_leaves("leaf_weight") + of_splits("internal_weight")
    return ForeignTree(
        children("left_child"),
        children("right_child"),
        of_splits("split_feature", np.int64),
        np.where(np.abs(thresholds) <= _ZERO, around_zero, thresholds),
        missing_left,
        values * scale,
        counts.astype(np.float64),
        of_splits("split_gain") / 2,
        hessians,
        counts,
        missing_type == _ZERO_IS_MISSING,
        sets,
    )


def _categories(
    infos: list[str], rest: str, names: list[str], given: UserNames
) -> dict[int, ForeignCategories]:
    """Return the categorical columns, with the names of those that were pandas Categoricals in training."""
    found = {
        index: ForeignCategories(codes=[code for code in map(int, info.split(":")) if code >= 0])
        for index, info in enumerate(infos)
        if info != "none" and not info.startswith("[")
    }
    _, has_lists, line = rest.rpartition("\npandas_categorical:")
    lists = (json.loads(line) if has_lists else None) or []
    require([type(each) is list for each in lists], "its pandas_categorical is wrong")
    if lists and len(given_categories(names, given)) < len(lists):
        for index, own in _place_lists(lists, infos, names).items():
            found[index] = ForeignCategories(own)
    return found


def _place_lists(lists: list[list[Any]], infos: list[str], names: list[str]) -> dict[int, list[Any]]:
    """Return which column each list of categories belongs to. The file tells only that they are in order.

    Usually there is a list for each categorical column. But an ordered Categorical is read as a number, and
    a column of numbers may be declared categorical. So this finds the placing that fits best, once from each
    end, and refuses to choose if the two differ.
    """
    require(len(lists) <= len(infos), "its pandas_categorical is wrong")
    sizes = np.array(list(map(len, lists)))
    fits = np.column_stack([_fit(info, sizes) for info in infos])  # (lists, columns)
    first = _best_placing(fits)
    last = [len(infos) - 1 - index for index in reversed(_best_placing(fits[::-1, ::-1]))]
    doubtful = {index for pair in zip(first, last, strict=True) if pair[0] != pair[1] for index in pair}
    if doubted := [names[index] for index in sorted(doubtful) if infos[index] != "none"]:
        raise SettingError(
            f"The LightGBM model does not say which of {listed(doubted)} were pandas Categoricals. "
            "List the categories of every such column, as in categories={'size': ['small', 'large']}."
        )
    return {index: own for index, own in zip(first, lists, strict=True) if infos[index] != "none"}


def _fit(info: str, sizes: np.ndarray) -> np.ndarray:
    """Return how well a column's training values suit the codes of lists of these sizes, or −inf if not."""
    if info == "none":
        return np.ones(len(sizes))
    values = np.array(info.strip("[]").split(":"), np.float64)
    if is_number := info.startswith("["):
        is_possible = values.min() >= 0 and (values % 1 == 0).all()
        if not is_possible:
            return np.full(len(sizes), -np.inf)
    return np.where(values.max() < sizes, (0 if is_number else 4) + 2 * (values.max() == sizes - 1), -np.inf)


def _best_placing(fits: np.ndarray) -> Sequence[int]:
    """Return a rising column for each list, with the greatest total fit. Ties go to the earliest."""
    totals, before = np.empty_like(fits), np.zeros(fits.shape[1])
    for row, fit in enumerate(fits):
        totals[row] = before + fit
        before = np.append(-np.inf, np.maximum.accumulate(totals[row])[:-1])
    require(np.isfinite(totals[-1].max()), "its pandas_categorical does not suit its columns")
    placing = [fits.shape[1]]
    for total in totals[::-1]:
        placing.append(int(total[: placing[-1]].argmax()))
    return placing[:0:-1]

"""Reading a CatBoost model: the document of its JSON file, or a fitted object."""

import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from glassboost.data.city_hash import category_hash
from glassboost.data.column import Column
from glassboost.data.names import label
from glassboost.features.base import Feature
from glassboost.features.combinations import CombinationTerm
from glassboost.model.checks import require
from glassboost.model.importers.assembly import column_names, given_categories
from glassboost.model.importers.catboost_statistics import CountTable, find_hashes, hashed_column, refusal_for
from glassboost.model.importers.foreign import (
    ForeignCategories,
    ForeignModel,
    ForeignTree,
    UnsupportedError,
    UserNames,
    highest_rounding_to,
    whole_numbers,
)
from glassboost.model.source import ModelSource

_SAME_LOSSES = {
    "RMSE": "squared_error",
    "MAE": "absolute_error",
    "Quantile": "quantile",
    "Huber": "huber",
    "Poisson": "poisson",
    "Tweedie": "tweedie",
    "Logloss": "log_loss",
    "CrossEntropy": "log_loss",
    "MultiClass": "softmax",
    "Cox": "cox",
}
_RANKING = "PairLogit PairLogitPairwise YetiRank YetiRankPairwise LambdaMart StochasticFilter StochasticRank"
_STAND_INS = {  # losses of ours that have the objective's link
    **dict.fromkeys(["MAPE", "Lq", "Expectile", "LogCosh", "LogLinQuantile", "SurvivalAft"], "squared_error"),
    **dict.fromkeys([*_RANKING.split(), "QueryRMSE", "QuerySoftMax", "QueryCrossEntropy"], "lambdamart"),
    "GroupQuantile": "lambdamart",
    "Focal": "log_loss",
}
_CUSTOM = "PythonUserDefinedPerObject"
_SETTINGS = {  # for a loss with a parameter: our name for it, CatBoost's, and CatBoost's default
    "Quantile": ("quantile", "alpha", 0.5),
    "Huber": ("huber_delta", "delta", 1.0),
    "Tweedie": ("tweedie_power", "variance_power", 1.5),
}
_GAIN_NOTE = (
    "CatBoost keeps no gains. Here a split's gain is half the weighted sum of squares "
    "of leaf values that it explains."
)
_OTHER_FEATURES = "text or embedding features"


def read_object(fitted: Any, given: UserNames) -> ForeignModel:
    """Return the model of a fitted CatBoost estimator."""
    if fitted.get_text_feature_indices() or fitted.get_embedding_feature_indices():
        raise UnsupportedError(_OTHER_FEATURES)
    with tempfile.TemporaryDirectory() as folder:  # CatBoost writes JSON only to a file
        fitted.save_model(str(path := Path(folder, "model.json")), format="json")
        return read_document(json.loads(path.read_bytes()), given)


def read_document(document: dict[str, Any], given: UserNames) -> ForeignModel:
    """Return the model in a JSON document. CatBoost has already dropped the trees after its best one."""
    info = document.get("model_info", {})
    parameters, classes = (_parsed(info.get(key, {})) for key in ("params", "class_params"))
    scale, biases = document.get("scale_and_bias", (1, [0]))
    base = np.atleast_1d(np.array(biases, np.float64))
    objective = parameters.get("loss_function", {"type": "RMSE" if len(base) == 1 else "MultiClass"})
    name, notes = objective["type"], [_GAIN_NOTE]
    if name == _CUSTOM:
        loss = "softmax" if len(base) > 1 else "log_loss" if classes else "squared_error"
    elif (loss := (_SAME_LOSSES | _STAND_INS).get(name, "")) == "":
        raise UnsupportedError(f"the loss {name}, which has several outputs or a link that Glassboost lacks")
    settings = {}
    if name in _SETTINGS:
        ours, theirs, default = _SETTINGS[name]
        settings[ours] = float(objective.get("params", {}).get(theirs, default))
    splits = _Splits(document, given, parameters.get("cat_feature_params", {}))
    is_symmetric = "oblivious_trees" in document
    trees = []
    for saved in document["oblivious_trees" if is_symmetric else "trees"]:
        left, numbers, values, weights = (_symmetric if is_symmetric else _nested)(saved, len(base))
        trees += splits.trees(left, numbers, values * float(scale), weights)
    if unnamed := [each.name for each in splits.columns.values() if each.has_unnamed_categories]:
        notes.append(
            f"CatBoost keeps only hashes of categories, so {', '.join(unnamed[:5])} may show those. "
            "To name them, list them with categories=."
        )
    unused = [index for index, column in splits.columns.items() if index not in splits.read]
    version = re.search(r"tags/v(\d+\.\d+)", str(info.get("catboost_version_info")))
    cover = "the total weight of the training rows"
    return ForeignModel(
        ModelSource(
            "CatBoost", version[1] if version else "", name, name in _SAME_LOSSES, (), cover, tuple(notes)
        ),
        loss,
        splits.width,
        splits.own_names,
        base,
        trees,
        settings,
        _class_labels(classes),
        float(info.get("binclass_probability_threshold", 0.5)),
        {
            index: ForeignCategories(unseen="right", column=column)
            for index, column in splits.columns.items()
            if index not in unused
        },
        unused,
        splits.derived,
    )


def _parsed(entry: Any) -> dict[str, Any]:
    """Return an entry of `model_info`, which some versions write as text."""
    return json.loads(entry) if isinstance(entry, str) else entry


def _class_labels(saved: dict[str, Any]) -> list[Any] | None:
    names, places = saved.get("class_names"), saved.get("class_to_label")
    if not names:
        return places if places and len(places) > 2 else None
    labels = names if len(names) == len(places or names) else [names[int(place)] for place in places or ()]
    if saved.get("class_label_type") == "Boolean":
        return [str(each).lower() == "true" for each in labels]
    return list(map(float, labels)) if saved.get("class_label_type") == "Float" else labels


# These two return each node's left child or −1, its split's index, and a leaf's values and weight.
_Nodes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def _symmetric(saved: dict[str, Any], outputs: int) -> _Nodes:
    """Return a symmetric tree's nodes, level by level. The last split is the root's, as in its SHAP."""
    numbers = whole_numbers([split["split_index"] for split in saved["splits"] or ()])[::-1]
    weights = np.array(saved["leaf_weights"], np.float64)
    require(weights.shape == (2 ** len(numbers),), "a tree has the wrong number of leaves")
    values, splits = (
        np.array(saved["leaf_values"], np.float64).reshape(len(weights), outputs),
        len(weights) - 1,
    )
    return (
        np.append(2 * np.arange(splits) + 1, np.full(len(weights), -1)),
        np.append(np.repeat(numbers, 2 ** np.arange(len(numbers))), np.zeros(len(weights), np.int64)),
        np.vstack([np.zeros((splits, outputs)), values]),
        np.append(np.zeros(splits), weights),
    )


def _nested(root: dict[str, Any], outputs: int) -> _Nodes:
    """Return the nodes of a tree in which each split holds its two children."""
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    values = np.zeros((len(nodes), outputs))
    values[np.less(left, 0)] = np.reshape(
        [node["value"] for node in nodes if "split" not in node], (-1, outputs)
    )
    return (
        np.array(left),
        whole_numbers([node["split"]["split_index"] if "split" in node else 0 for node in nodes]),
        values,
        np.array([0 if "split" in node else node["weight"] for node in nodes], np.float64),
    )


class _Splits:
    """The model's columns and every split that its trees can name.

    A split's index counts the borders of the numeric columns, then the one-hot values, and then the borders
    of the statistics. Rows that pass its test go right.
    """

    def __init__(self, document: dict[str, Any], given: UserNames, options: dict[str, Any]) -> None:
        info = document["features_info"]
        if info.get("text_features") or info.get("embedding_features"):
            raise UnsupportedError(_OTHER_FEATURES)
        numeric, categorical = info.get("float_features", []), info.get("categorical_features", [])
        by_place = {each["flat_feature_index"]: each.get("feature_id", "") for each in numeric + categorical}
        self.width = len(numeric) + len(categorical)
        require(sorted(by_place) == list(range(self.width)), "its columns are numbered wrongly")
        own = [by_place[index] or str(index) for index in range(self.width)]
        self.own_names = None if own == list(map(str, range(self.width))) else own
        self._numeric = {each["feature_index"]: each for each in numeric}
        self._categorical = {each["feature_index"]: each["flat_feature_index"] for each in categorical}
        ctrs = info.get("ctrs", [])
        tables = {
            key: CountTable.read(document["ctr_data"][key], map(self._term, ctr["elements"]))
            for key, ctr in {ctr["identifier"]: ctr for ctr in ctrs}.items()
        }
        is_limited = (
            options.get("ctr_leaf_count_limit", 2**64) < 2**31 or options.get("counter_calc_method") == "Full"
        )
        if is_limited and any(len(table.terms) > 1 for table in tables.values()):
            raise UnsupportedError(
                "combinations of columns with ctr_leaf_count_limit or counter_calc_method=Full"
            )
        self.columns = self._columns(info, list(tables.values()), given)
        self.read = {term.source for table in tables.values() for term in table.terms}  # categorical columns
        self.read |= {each["flat_feature_index"] for each in categorical if each.get("values")}
        self.derived: list[Feature] = [tables[ctr["identifier"]].feature(ctr, self.columns) for ctr in ctrs]

        splits: list[tuple[int, float, bool]] = []  # the column, the threshold, and whether missing goes left
        self._sets: dict[int, np.ndarray] = {}
        for each in numeric:
            missing_left = each.get("nan_value_treatment") != "AsTrue"
            limits = highest_rounding_to(np.array(each.get("borders") or (), np.float32)).tolist()
            splits += [(each["flat_feature_index"], limit, missing_left) for limit in limits]
        for each in categorical:
            for value in each.get("values", ()):
                hashes = self.columns[each["flat_feature_index"]].hash_table
                self._sets[len(splits)] = np.flatnonzero(hashes[:-2] == value)
                splits.append((each["flat_feature_index"], 0, hashes[-2] == value))
        for number, ctr in enumerate(ctrs):
            splits += [
                (self.width + number, border, False)
                for border in np.array(ctr["borders"], np.float32).tolist()
            ]
        # The last entry is there for a model without splits.
        self._column, self._threshold, self._missing_left = map(
            np.array, zip(*splits, (0, 0.0, False), strict=True)
        )
        self._is_one_hot = np.isin(np.arange(len(self._column)), list(self._sets))

    def _term(self, element: dict[str, Any]) -> CombinationTerm:
        if element["combination_element"] == "float_feature":
            column = self._numeric[element["float_feature_index"]]
            limit = highest_rounding_to(np.array([element["border"]], np.float32)).item()
            return CombinationTerm(
                column["flat_feature_index"], "above", limit, column["nan_value_treatment"] == "AsTrue"
            )
        index = self._categorical[element["cat_feature_index"]]
        if element["combination_element"] == "cat_feature_exact_value":
            return CombinationTerm(index, "equals", float(element["value"]))
        return CombinationTerm(index, "hash")

    def _columns(self, info: dict[str, Any], tables: list[CountTable], given: UserNames) -> dict[int, Column]:
        """Return the categorical columns by their position, with as many names of categories as are known."""
        names = column_names(self.width, self.own_names, given)
        texts = {category_hash(each["value"]): each["value"] for each in info.get("cat_features_hash", ())}
        solved, unsolved = find_hashes(tables)
        hashes = defaultdict(set, {index: set(each.tolist()) for index, each in solved.items()})
        listed = given_categories(names, given)
        if lacking := [] if texts else sorted(unsolved.difference(listed)):
            raise refusal_for([names[index] for index in lacking])
        for index in unsolved:
            hashes[index].update(texts)
        for index, own in listed.items():
            spelled = {
                category_hash(text): text
                for text in (each if isinstance(each, str) else label(each) for each in own)
            }
            hashes[index].update(spelled)
            texts |= spelled
        for each in info.get("categorical_features", ()):
            hashes[each["flat_feature_index"]].update(whole_numbers(each.get("values", ())).tolist())
        for term in (term for table in tables for term in table.terms if term.test == "equals"):
            hashes[term.source].add(int(term.value))
        return {
            index: hashed_column(names[index], hashes[index], texts) for index in self._categorical.values()
        }

    def trees(
        self, left: np.ndarray, numbers: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> list[ForeignTree]:
        """Return a tree for each output, from one tree whose leaves have a value for each."""
        is_split = left > 0
        require(~is_split | ((numbers >= 0) & (numbers < len(self._column) - 1)), "a split is unknown")
        is_one_hot = (
            self._is_one_hot[numbers] & is_split
        )  # its children change places, so that its category goes left
        sets = {node: self._sets[numbers[node]] for node in np.flatnonzero(is_one_hot).tolist()}
        children = left + is_one_hot, left + (is_split & ~is_one_hot)
        rule = self._column[numbers], self._threshold[numbers], self._missing_left[numbers]
        return [ForeignTree(*children, *rule, own, weights, sets=sets) for own in values.T]

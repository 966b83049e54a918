"""A model as XGBoost's JSON."""

import json
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from glassboost.errors import ExportError
from glassboost.extras import pa, require
from glassboost.losses.links import IDENTITY, LOG, LOGIT, SOFTMAX
from glassboost.model.export.splits import against_missing
from glassboost.model.export.xgboost_features import Input, source_specs
from glassboost.model.model import Model

_VERSION = [3, 1, 0]  # the first that keeps the names of categories
_NO_PARENT = 2**31 - 1
_TOLERANCE = 0.01  # of float32's rounding, as a share of how much the scores vary
# For each link: an objective that has it, and the prediction for a raw score of 0.
_OBJECTIVE_OF_LINK = {
    IDENTITY: ("reg:squarederror", 0),
    LOG: ("count:poisson", 1),
    LOGIT: ("reg:logistic", 0.5),
    SOFTMAX: ("multi:softprob", 0),
}
# Objectives that predict just as those above do, and also match the loss, should XGBoost train further.
_CLOSER_OBJECTIVES = {
    (IDENTITY, "lambdamart"): "rank:ndcg",
    (LOG, "gamma"): "reg:gamma",
    (LOG, "tweedie"): "reg:tweedie",
    (LOG, "cox"): "survival:cox",
    (LOGIT, "log_loss"): "binary:logistic",
}


def xgboost_json(model: Model, inputs: list[Input]) -> str:
    """Return the text of an XGBoost model that reads these inputs and predicts as the model does."""
    outputs, (objective, neutral) = model.outputs, _objective(model)
    trees = _trees(model, inputs)
    is_named = model.schema.named or not all(each.is_plain for each in inputs)
    spec = {
        "features": [each.spec() for each in inputs],
        "sources": source_specs(inputs),
        "named": model.schema.named,
        "columns": model.schema.names,
        "exposure": model.task.roles.exposure,
        "classes": None if model.classes is None else model.task.numbered.tolist(),
        "cutoff": model.cutoff,
    }
    steps = (
        [model.forest.steps_before(round) for round in range(model.rounds + 1)] if model.rounds else [0, 1]
    )
    booster = {
        "cats": _category_names(inputs),
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": [step * outputs for step in steps],
        "tree_info": [index % outputs for index in range(len(trees))],
        "trees": [],
    }
    learner = {
        "attributes": {"glassboost": json.dumps(spec, default=str)},
        "feature_names": [each.name for each in inputs] * is_named,
        "feature_types": ["c" if each.is_categorical else "float" for each in inputs] * is_named,
        "gradient_booster": {"name": "gbtree", "model": booster},
        "learner_model_param": {
            "base_score": str(neutral),
            "boost_from_average": "0",
            "num_class": str(outputs if outputs > 1 else 0),
            "num_feature": str(len(inputs)),
            "num_target": "1",
        },
        "objective": objective,
    }
    spell = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))  # XGBoost reads no \u escapes
    # Tree by tree, since one long call would hold the GIL and stall a window.
    whole = spell({"learner": learner, "version": _VERSION})
    return whole.replace('"trees":[]', f'"trees":[{",".join(map(spell, trees))}]', 1)


def _objective(model: Model) -> tuple[dict[str, Any], float]:
    """Return an XGBoost objective with the model's link, and the prediction for a raw score of 0."""
    loss = model.loss
    if loss.link not in _OBJECTIVE_OF_LINK:
        raise ExportError(f"XGBoost has no objective with the {loss.link.name} link of the loss {loss.name}.")
    name, neutral = _OBJECTIVE_OF_LINK[loss.link]
    name = _CLOSER_OBJECTIVES.get((loss.link, loss.name), name)
    parameters: dict[str, dict[str, Any]] = {
        "multi:softprob": {"softmax_multiclass_param": {"num_class": str(model.outputs)}},
        "count:poisson": {"poisson_regression_param": {"max_delta_step": "0.7"}},
        "reg:tweedie": {"tweedie_regression_param": {"tweedie_variance_power": str(loss.parameter)}},
        "rank:ndcg": {"lambdarank_param": {}},
        "survival:cox": {},
    }
    return {"name": name, **parameters.get(name, {"reg_loss_param": {"scale_pos_weight": "1"}})}, neutral


def _trees(model: Model, inputs: list[Input]) -> list[dict[str, Any]]:
    """Return each tree in XGBoost's form.

    The initial score goes into the first trees' leaves, since an exposure takes the place of XGBoost's base
    score.
    """
    forest = model.forest
    nodes, starts, values, tree_of = forest.nodes, forest.starts, forest.values, forest.tree_of
    gains = forest.gains if model.rounds else np.zeros(model.outputs)
    if not model.rounds:
        nodes, starts = np.zeros(model.outputs, nodes.dtype), np.arange(model.outputs + 1)
        values, tree_of = np.zeros(model.outputs), np.arange(model.outputs)
    _check_precision(model)
    values[: starts[model.outputs]] += model.base[tree_of[: starts[model.outputs]]]
    conditions, missing_left = np.where(nodes["left"], 0.0, values), nodes["missing_left"].astype(int)
    reads, is_swapped = np.zeros(len(nodes), int), np.zeros(len(nodes), bool)
    listed: dict[int, list[int]] = {}  # by node, the categories that go right
    for index, each in enumerate(inputs):
        at, column = each.splits.nodes, each.splits.column
        reads[at] = index
        if not each.splits.feature.levels:
            conditions[at] = each.conditions(nodes["threshold"][at])
            continue
        apart = against_missing(model, each.splits)
        if each.is_categorical:
            is_swapped[at] = missing_left[at] == 0
            absent = [len(each.categories)]  # a list cannot be empty
            listed |= {
                node: np.flatnonzero(row).tolist() or absent
                for node, row in zip(at.tolist(), apart, strict=True)
            }
        else:  # False is 0 and True is 1
            goes_left = dict(zip(column.categories, (apart != missing_left[at, None]).T, strict=False))
            false, true = (goes_left.get(name, missing_left[at] == 1) for name in ("False", "True"))
            is_swapped[at], conditions[at] = ~false, np.where(false == true, 2.0, 0.5)
    order, swapped = np.arange(len(nodes)), (starts[tree_of] + nodes["left"])[is_swapped]
    # In XGBoost too the right child follows the left, so swapped children change places.
    order[swapped], order[swapped + 1] = swapped + 1, swapped
    left = nodes["left"][order]
    splits, parents = np.flatnonzero(left), np.full(len(nodes), _NO_PARENT)
    firsts = starts[tree_of[splits]]
    parents[firsts + left[splits]] = parents[firsts + left[splits] + 1] = splits - firsts
    columns = {
        "base_weights": _floats(values[order]),
        "default_left": (missing_left ^ is_swapped)[order].tolist(),
        "left_children": np.where(left, left, -1).tolist(),
        "right_children": np.where(left, left + 1, -1).tolist(),
        "loss_changes": _floats(2 * gains[order]),  # XGBoost leaves out the ½
        "parents": parents.tolist(),
        "split_conditions": _floats(conditions[order]),
        "split_indices": reads[order].tolist(),
        "split_type": np.isin(order, list(listed)).astype(int).tolist(),
        "sum_hessian": _floats(np.maximum(nodes["cover"][order], 1e-30)),  # so that its SHAP values are ours
    }
    trees = []
    for number, (start, stop) in enumerate(pairwise(starts.tolist())):
        tree: dict[str, Any] = {name: column[start:stop] for name, column in columns.items()}
        places = np.flatnonzero(tree["split_type"])
        lists = [listed[node] for node in order[start + places].tolist()]
        sizes = np.array(list(map(len, lists)), int)
        shape = {
            "num_deleted": 0,
            "num_feature": len(inputs),
            "num_nodes": stop - start,
            "size_leaf_vector": 1,
        }
        trees.append(
            tree
            | {
                "id": number,
                "categories": [code for each in lists for code in each],
                "categories_nodes": places.tolist(),
                "categories_segments": (sizes.cumsum() - sizes).tolist(),
                "categories_sizes": sizes.tolist(),
                "tree_param": {name: str(value) for name, value in shape.items()},
            }
        )
    return trees


def _floats(values: np.ndarray) -> list[float]:
    """Return the values with just the digits that a float32 needs."""
    require("pyarrow", subject="Exporting to XGBoost")
    most = np.finfo(np.float32).max
    text = pa.array(np.clip(np.nan_to_num(values), -most, most).astype(np.float32)).cast(pa.string())
    return text.cast(pa.float64()).to_numpy().tolist()


def _check_precision(model: Model) -> None:
    """Refuse a model whose leaves would vanish beside its initial score, as XGBoost adds up in float32."""
    forest, limits = model.forest, np.finfo(np.float32)
    leaves = np.where(forest.nodes["left"], 0, forest.values)
    shares = forest.nodes["cover"] / forest.nodes["cover"][forest.starts[:-1]][forest.tree_of]
    variation = np.sqrt(np.bincount(forest.tree_of, shares * leaves**2)).sum() / model.outputs
    start, largest = np.abs(model.base).max(), np.abs(leaves).max(initial=0)
    rounding = max(start * float(limits.eps), float(limits.tiny)) * np.sqrt(len(forest.round_parameters)) / 2
    reach = np.log(float(limits.max)) if model.loss.link is LOG else float(limits.max) / 2
    if start + max(variation, largest) > reach or 0 < variation * _TOLERANCE < rounding:
        raise ExportError(
            f"XGBoost adds trees up in float32, which cannot hold scores near {start:.6g} that vary by about "
            f"{variation:.3g}. Shift or scale the target, or export as SQL."
        )


def _category_names(inputs: list[Input]) -> dict[str, Any]:
    """Return the categories' names in the form by which XGBoost matches a pandas Categorical."""
    if not any(each.is_categorical for each in inputs):
        return {"enc": [], "feature_segments": [], "sorted_idx": []}
    found = [[name.encode() for name in each.categories] for each in inputs]
    return {
        "enc": [
            {
                "offsets": [0, *accumulate(map(len, names))] if names else [],
                "values": np.frombuffer(b"".join(names), np.int8).tolist(),
            }
            for names in found
        ],
        "feature_segments": [0, *accumulate(map(len, found))],
        "sorted_idx": [
            index for names in found for index in sorted(range(len(names)), key=names.__getitem__)
        ],
    }

"""A forest's trees as objects, or as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.features.base import Feature
from glassboost.kernels.records import UNKNOWN_ROWS, Stop
from glassboost.model.forest import Forest
from glassboost.model.tree import Node, Tree, make_rule


def list_tree(
    forest: Forest,
    round: int,
    output: int,
    columns: Sequence[Column],
    features: Sequence[Feature],
    member: int = 0,
) -> Tree:
    """Return the tree of one round, counted from 1, and one output. In a bag, it is that of one member."""
    step = forest.steps_before(round - 1) + member
    start, stop = forest.starts[step * forest.outputs + output :][:2]
    records = forest.nodes[start:stop]
    rate, reg_lambda, reg_alpha, gamma = forest.round_parameters[step].tolist()
    depths, nodes = [0] * len(records), []
    plain = records[["left", "G", "H", "rows", "cover", "gain", "weight", "stop"]].tolist()
    for index, (left, G, H, rows, cover, gain, weight, why) in enumerate(plain):
        rule = None
        if left:
            record = records[index]
            members = forest.sets[record["cut"]] if record["set_bytes"] else None
            rule = make_rule(record, members, columns, features)
            depths[left] = depths[left + 1] = depths[index] + 1
        right = left + 1 if left else None
        rows = None if rows == UNKNOWN_ROWS else rows
        statistics = (G, H, rows, cover, gain, weight, weight * rate)
        nodes.append(Node(index, depths[index], left or None, right, rule, *statistics, Stop(why)))
    leaves = records[records["left"] == 0]
    filled = leaves[leaves["H"] > 0]
    fit = np.maximum(np.abs(filled["G"]) - reg_alpha, 0) ** 2 / (filled["H"] + reg_lambda)
    score = float(-fit.sum() / 2 + gamma * len(leaves))
    return Tree(round, output, tuple(nodes), rate, reg_lambda, reg_alpha, gamma, score)


_SHOWN = (
    *("depth", "left", "right", "is_leaf", "column", "condition", "threshold", "missing_left"),
    *("G", "H", "rows", "cover", "gain", "weight", "value", "stop_reason"),
)


def to_dataframe(trees: Sequence[Tree]) -> pd.DataFrame:
    """Return a table with a row for each node of the trees."""
    rows = [
        (tree.round, tree.output, node.index, *(getattr(node, name) for name in _SHOWN))
        for tree in trees
        for node in tree.nodes
    ]
    frame = pd.DataFrame(rows, columns=["round", "output", "node", *_SHOWN])
    if frame["rows"].isna().any():
        frame["rows"] = frame["rows"].astype("Int64")
    return frame.astype({"left": "Int64", "right": "Int64", "threshold": float, "missing_left": "boolean"})

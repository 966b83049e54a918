"""From a plan to its dataset, and which rows went where."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from glassboost.data.dataset import SUBSETS, Dataset
from glassboost.data.prepare import as_subset, prepare
from glassboost.data.splits import Split
from glassboost.errors import DataError

if TYPE_CHECKING:
    from glassboost.project.plan import Plan


def split_table(plan: "Plan", sides: np.ndarray | None = None) -> Dataset:
    """`sides`, if given, overrule the draw."""
    if plan.target is None:
        raise DataError("Choose the target first: the column to predict.")
    seconds: dict[str, Any] = {name: table.frame for name, table in plan.second_tables.items()}
    frame, split = plan.table.frame, Split(**plan.shares, seed=plan.seed)
    dataset = prepare(frame, plan.engine_roles(), split, **seconds, loss=plan.loss, drop_missing_target=True)
    if sides is None or np.array_equal(sides, sides_of(plan, dataset)):
        return dataset
    whole = as_subset(frame, dataset.roles, drop_missing_target=True)
    parts: dict[str, Any] = {
        name: whole.take(np.flatnonzero(sides[whole.rows] == side))
        for name, side in _own_parts(plan, dataset).items()
    }
    if not all(parts.values()):
        raise DataError("The saved split leaves one of its parts without rows.")
    return replace(dataset, **parts)


def sides_of(plan: "Plan", dataset: Dataset) -> np.ndarray:
    sides = np.zeros(len(plan.table.frame), np.uint8)
    for name, side in _own_parts(plan, dataset).items():
        sides[dataset.parts[name].rows] = side
    return sides


def _own_parts(plan: "Plan", dataset: Dataset) -> dict[str, int]:
    """Those that were cut from the plan's table, with their numbers."""
    return {name: SUBSETS.index(name) + 1 for name in dataset.parts if name not in plan.second_tables}

"""How much each column matters, by five measures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.errors import SettingError
from glassboost.explain.encoded import PreparedRows, column_index, labelled
from glassboost.explain.scale import Scale
from glassboost.losses.objective import mean_loss
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues

GAIN_BIAS = (
    "Gain, splits and cover are counted on the training rows, where a column with many values offers more "
    "cuts and so wins some by chance. Permutation on held-out rows gives no credit for that."
)


def importances(
    model: Model, X: Any = None, *, rounds: int | None = None, output: int | None = None
) -> pd.DataFrame:
    """A row for each column: gain, splits and cover and, given rows with a target, permutation and shap.

    With many classes, `output` picks one. Permutation is always measured on the whole loss.
    """
    forest, width = (model if rounds is None else model.up_to(rounds)).forest, len(model.schema.columns)
    splits = np.flatnonzero(forest.nodes["left"])
    if output is not None:
        splits = splits[forest.tree_of[splits] % model.outputs == Scale(model, output).output]
    columns = np.array([view.column for view in model.views], np.intp)[forest.nodes["feature"][splits]]
    table = pd.DataFrame(
        {
            "gain": np.bincount(columns, forest.nodes["gain"][splits], width).astype(float),
            "splits": np.bincount(columns, minlength=width),
            "cover": np.bincount(columns, forest.nodes["cover"][splits], width).astype(float),
        },
        index=pd.Index(model.schema.names, name="column"),
    )
    if X is not None:
        table["permutation"] = permutation_importance(model, X, rounds=rounds)["mean"]
        table["shap"] = shap_importance(model.shap(X, rounds), output)
    return table


def shap_importance(shap: ShapValues, output: int | None = None) -> pd.Series:
    """The mean size of each column's SHAP values. With many classes and no `output`, summed over them."""
    sizes = np.abs(shap.values).mean(axis=0)
    if sizes.ndim == 2:
        sizes = sizes.sum(axis=1) if output is None else sizes[:, output]
    return pd.Series(sizes, pd.Index(shap.columns, name="column"), name="shap")


def permutation_importance(
    model: Model,
    X: Any,
    *,
    rounds: int | None = None,
    columns: Iterable[str] | None = None,
    repeats: int = 5,
    most_rows: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """How much the loss rises when a column is shuffled: the mean and std over the repeats.

    `X` is a `Subset`, or a table with the target. `attrs["rows"]` of the result counts the rows used.
    """
    if repeats < 1:
        raise SettingError(f"repeats must be at least 1, not {repeats!r}.")
    part = _sample(labelled(model, X), most_rows, model.loss.needs == "group", seed)
    rows, targets = PreparedRows.of(model, part), model.task.targets(part)
    names = model.schema.names
    wanted = list(range(len(names))) if columns is None else [column_index(model, name) for name in columns]
    is_split_on = importances(model, rounds=rounds)["splits"].to_numpy() > 0
    random = np.random.default_rng(seed)
    shuffles = [random.permutation(rows.rows) for _ in range(repeats)]
    before, rises = mean_loss(model.loss, targets, rows.raw(model, rounds)), np.zeros((len(wanted), repeats))
    for place, index in enumerate(wanted):
        for repeat, order in enumerate(shuffles if is_split_on[index] else ()):
            raw = rows.with_column(index, rows.columns[index][order]).raw(model, rounds)
            rises[place, repeat] = mean_loss(model.loss, targets, raw) - before
    index = pd.Index([names[each] for each in wanted], name="column")
    table = pd.DataFrame({"mean": rises.mean(axis=1), "std": rises.std(axis=1)}, index)
    table.attrs["rows"] = rows.rows
    return table


def _sample(part: Subset, most_rows: int | None, whole_groups: bool, seed: int) -> Subset:
    if most_rows is None or len(part) <= most_rows:
        return part
    random = np.random.default_rng(seed)
    if not whole_groups or part.group is None:
        return part.take(np.sort(random.choice(len(part), most_rows, replace=False)))
    turn = random.permutation(part.group.max() + 1)[part.group]
    return part.take(np.flatnonzero(turn <= np.partition(turn, most_rows - 1)[most_rows - 1]))

"""How much each column matters, by five measures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.errors import SettingError
from glassboost.explain.encoded import PreparedRows, column_index, fair_model, labelled
from glassboost.explain.scale import Scale
from glassboost.features.base import columns_of_splits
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
    """Return a table of how much each column matters to a model.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame or Subset, optional
        Rows with the target, preferably held out from training. They add `permutation` and `shap`.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, optional
        With three or more classes, the position of one class. By default, the classes are summed. Permutation
        importance is always measured on the whole loss.

    Returns
    -------
    DataFrame
        One row for each column. `gain` and `cover` are summed over the splits on the column, and `splits`
        counts them. A split that reads several columns counts once for each, and they share its gain and its
        cover equally. See `permutation_importance` and `shap_importance` for the other two.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> table = gb.importances(model)
    >>> list(table)
    ['gain', 'splits', 'cover']
    >>> table["gain"].idxmax()
    'area_m2'
    """
    forest, width = (model if rounds is None else model.up_to(rounds)).forest, len(model.schema.columns)
    splits = np.flatnonzero(forest.nodes["left"])
    if output is not None:
        splits = splits[forest.tree_of[splits] % model.outputs == Scale(model, output).output]
    pairs, columns, shares = columns_of_splits(model.features, forest.nodes["feature"][splits])
    splits = splits[pairs]
    table = pd.DataFrame(
        {
            "gain": np.bincount(columns, forest.gains[splits] * shares, width).astype(float),
            "splits": np.bincount(columns, minlength=width),
            "cover": np.bincount(columns, forest.nodes["cover"][splits] * shares, width).astype(float),
        },
        index=pd.Index(model.schema.names, name="column"),
    )
    if X is not None:
        table["permutation"] = permutation_importance(model, X, rounds=rounds)["mean"]
        table["shap"] = shap_importance(model.shap(X, rounds), output)
    return table


def shap_importance(shap: ShapValues, output: int | None = None) -> pd.Series:
    """Return the mean absolute SHAP value of each column.

    Parameters
    ----------
    shap : ShapValues
        The result of ``model.shap(X)``.
    output : int, optional
        With three or more classes, the position of one class. By default, the classes are summed.

    Returns
    -------
    Series
        The importances by column name, in the unit of the raw score.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> gb.shap_importance(model.shap(frame[:200])).idxmax()
    'area_m2'
    """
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
    """Return how much the mean loss rises when each column is shuffled.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame or Subset
        Rows with the target, preferably held out from training.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    columns : iterable of str, optional
        The columns to shuffle, one at a time. By default, all.
    repeats : int, default 5
        How many times each column is shuffled.
    most_rows : int, optional
        Use a random sample of this many rows. For ranking, the sample is rounded up to whole groups.
    seed : int, default 0
        The seed of the sample and the shuffles.

    Returns
    -------
    DataFrame
        One row for each column, with the `mean` and the `std` of the rise over the repeats. ``attrs["rows"]``
        counts the rows used.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> gb.permutation_importance(model, frame, most_rows=500)["mean"].idxmax()
    'area_m2'
    """
    if repeats < 1:
        raise SettingError(f"repeats must be at least 1, not {repeats!r}.")
    model, rounds = fair_model(model, X, rounds)
    subset = sample_rows(labelled(model, X), most_rows, model.loss.needs == "group", seed)
    rows, targets = PreparedRows.of(model, subset), model.task.targets(subset)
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


def sample_rows(subset: Subset, most_rows: int | None, whole_groups: bool, seed: int) -> Subset:
    """Return about `most_rows` random rows, in their order. With `whole_groups`, no group is split."""
    if most_rows is None or len(subset) <= most_rows:
        return subset
    random = np.random.default_rng(seed)
    if not whole_groups or subset.group is None:
        return subset.take(np.sort(random.choice(len(subset), most_rows, replace=False)))
    turn = random.permutation(subset.group.max() + 1)[subset.group]
    return subset.take(np.flatnonzero(turn <= np.partition(turn, most_rows - 1)[most_rows - 1]))

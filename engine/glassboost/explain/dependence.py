"""How predictions depend on one column, and which other column changes that most."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.errors import DataError, SettingError
from glassboost.explain.encoded import PreparedRows, column_index, weights_of
from glassboost.explain.scale import Scale
from glassboost.model.model import Model
from glassboost.model.shap_values import ShapValues

_CELLS_AT_ONCE = 2**23
_MOST_PARTNERS = 24  # the columns with the largest SHAP values; one with small values interacts little
_PARTNER_BINS = 4


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """How predictions change as one column is set to each value of a grid.

    Attributes
    ----------
    column : Column
        The column that was varied.
    grid : ndarray of shape (points,)
        Its values, encoded as in `ShapValues.data`. NaN, for missing, comes last if it is there.
    individual : ndarray of shape (rows, points)
        Each row's predictions: the individual conditional expectation (ICE) curves.
    average : ndarray of shape (points,)
        Their mean, weighted if the rows have weights.
    unit : str
        The unit of the predictions, for an axis title.
    """

    column: Column
    grid: np.ndarray
    individual: np.ndarray
    average: np.ndarray
    unit: str

    def __repr__(self) -> str:
        rows, points = self.individual.shape
        return f"PartialDependence({self.column.name!r}, points={points}, rows={rows}, unit={self.unit!r})"

    @property
    def labels(self) -> list[str]:
        """The grid's values as text, in the user's terms."""
        return [self.column.format(value) for value in self.grid]

    def centred(self) -> "PartialDependence":
        """Return a copy in which every curve starts at 0, so that their shapes can be compared."""
        individual = self.individual - self.individual[:, :1]
        return replace(self, individual=individual, average=self.average - self.average[0])


def partial_dependence(
    model: Model,
    X: Any,
    column: str,
    *,
    values: Any = None,
    points: int = 30,
    rounds: int | None = None,
    output: int = 0,
    raw: bool = False,
) -> PartialDependence:
    """Predict every row with one column set to each of its values in turn.

    Formulas that read the column move with it. Of free text, only the length changes: see `telling_words`.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame, array or Subset
        The rows to average over.
    column : str
        The name of the column to vary.
    values : array-like or PreparedRows, optional
        The values from which the grid is picked. By default, those of the column in `X`.
    points : int, default 30
        The most values in the grid. One more is added for "missing" if the values have gaps.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.
    raw : bool, default False
        Give raw scores, in place of probabilities or values in the target's unit.

    Returns
    -------
    PartialDependence
        The grid, a curve for each row, and their average.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> curve = gb.partial_dependence(model, frame[:100], "area_m2")
    >>> bool(curve.average[-1] > curve.average[0])
    True
    """
    index, scale, rows = column_index(model, column), Scale(model, output), PreparedRows.of(model, X)
    described = model.schema.columns[index]
    source = rows if values is None else values
    codes = source.columns[index] if isinstance(source, PreparedRows) else described.encode(pd.Series(source))
    grid = column_grid(described, codes, points)
    step, lines = max(_CELLS_AT_ONCE // (rows.rows * (len(rows.columns) + model.outputs)), 1), []
    for some in np.split(grid, range(step, len(grid), step)):
        copies = rows.take(np.tile(np.arange(rows.rows), len(some)))
        scores = copies.with_change(index, np.repeat(some, rows.rows)).raw(model, rounds)
        lines.append((scores[output] if raw else scale.inverse_link(scores)).reshape(len(some), -1))
    individual = np.concatenate(lines).T
    average = np.average(individual, axis=0, weights=weights_of(model, X))
    return PartialDependence(described, grid, individual, average, scale.raw_unit if raw else scale.unit)


def column_grid(column: Column, values: np.ndarray, points: int) -> np.ndarray:
    """Return at most `points` of the encoded values, in rising order, and then NaN if any is missing."""
    if points < 2:
        raise SettingError(f"points must be at least 2, not {points!r}.")
    is_category = column.kind == "category"
    known = np.sort(values[values >= 0 if is_category else np.isfinite(values)]).astype(np.float64)
    grid = np.unique(known)
    if is_category:
        grid = grid[:points]  # codes count from the most frequent
    elif len(grid) > points:
        # Half of the points follow the rows, and half cover the range, so that a long tail is not one step.
        crowded = known[np.linspace(0, len(known) - 1, points - points // 2 + 1).astype(np.intp)]
        even = np.linspace(known[0], known[-1], points // 2 + 1)[1:-1]
        grid = np.union1d(crowded, grid[np.searchsorted(grid, even)])
    grid = np.append(grid, np.nan) if np.isnan(values).any() else grid
    if not len(grid):
        raise DataError(f"These rows have no value of {column.name!r} that the model knows.")
    return grid


def strongest_interaction(model: Model, shap: ShapValues, column: str, output: int = 0) -> str | None:
    """Return the column that most changes the effect of another column.

    It is the one that best explains why rows with similar values of `column` get different SHAP values.
    That is a quick estimate from values at hand. `interactions` ranks the pairs exactly.

    Parameters
    ----------
    model : Model
        A trained model.
    shap : ShapValues
        The result of ``model.shap(X)``.
    column : str
        The name of the column whose effect is studied.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.

    Returns
    -------
    str or None
        The other column's name, or None if none explains more than chance would.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=100)
    >>> gb.strongest_interaction(model, model.shap(frame[:1000]), "area_m2")
    'district'
    """
    index, columns = column_index(model, column), model.schema.columns
    effects = shap.values[..., Scale(model, output).output] if shap.values.ndim == 3 else shap.values
    if columns[index].kind == "category":
        groups = np.unique(shap.data[:, index], return_inverse=True)[1]
    else:
        groups = _bins(columns[index], shap.data[:, index], int(np.clip(len(effects) // 40, 2, 20)))
    spread = _less_trend(effects[:, index], shap.data[:, index], groups)
    noise, best, partner = np.mean(spread**2), 0.0, None
    if noise <= 1e-12 * np.mean(effects[:, index] ** 2):
        return None
    sizes, group_count = np.abs(effects).mean(axis=0), len(np.unique(groups))
    for other in np.argsort(-sizes, kind="stable")[: _MOST_PARTNERS + 1]:
        if other == index or not sizes[other]:
            continue
        joint_bins = groups * (_PARTNER_BINS + 2) + _bins(columns[other], shap.data[:, other], _PARTNER_BINS)
        counts = np.maximum(np.bincount(joint_bins), 1)
        explained = (np.bincount(joint_bins, spread) ** 2 / counts).sum()
        # Even bins drawn at random explain something, and more where the spread is wide.
        squares = np.bincount(joint_bins, spread**2) / counts
        chance = squares.sum() * (1 - group_count / len(np.unique(joint_bins)))
        if explained - chance > max(best, 3 * np.sqrt(2 * (squares**2).sum())):
            best, partner = explained - chance, columns[other].name
    return partner


def _bins(column: Column, values: np.ndarray, count: int) -> np.ndarray:
    """Return each value's bin index, from 0 to `count`, or `count` + 1 for a missing value."""
    if column.kind == "category":
        bins = np.where(values < 0, count, np.minimum(values, count))
    else:
        known = np.sort(values[~np.isnan(values)])
        middle_ranks = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
        distinct = np.unique(known)
        few = len(distinct) <= count
        bins = np.searchsorted(distinct, values) if few else middle_ranks * count // (2 * len(known))
    return np.where(np.isnan(values), count + 1, bins).astype(np.intp)


def _less_trend(effects: np.ndarray, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the residuals of a straight line fitted in each group, of the effects on the values' ranks."""
    counts = np.maximum(np.bincount(groups), 1)
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    x, y = (each - (np.bincount(groups, each) / counts)[groups] for each in (ranks, effects))
    slopes = np.bincount(groups, x * y) / np.maximum(np.bincount(groups, x * x), 1e-9)
    return y - slopes[groups] * x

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
    column: Column
    grid: np.ndarray  # encoded as in `ShapValues.data`; NaN, if there, comes last
    individual: np.ndarray  # (rows, grid): the ICE lines
    average: np.ndarray
    unit: str

    @property
    def labels(self) -> list[str]:
        return [self.column.format(value) for value in self.grid]

    def centred(self) -> "PartialDependence":
        """Each line less its first point, so that the lines' shapes can be compared."""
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
    """Every row's prediction with the column set to each value in turn, and their average.

    The grid is at most `points` of `values`, by default the column's own, and then "missing" if they have it.
    `values` may also be `PreparedRows` rows.
    """
    if points < 2:
        raise SettingError(f"points must be at least 2, not {points!r}.")
    index, scale, rows = column_index(model, column), Scale(model, output), PreparedRows.of(model, X)
    described = model.schema.columns[index]
    source = rows if values is None else values
    codes = source.columns[index] if isinstance(source, PreparedRows) else described.encode(pd.Series(source))
    grid = _grid(described, codes, points)
    step, lines = max(_CELLS_AT_ONCE // (rows.rows * (len(rows.columns) + model.outputs)), 1), []
    for some in np.split(grid, range(step, len(grid), step)):
        copies = rows.take(np.tile(np.arange(rows.rows), len(some)))
        scores = copies.with_column(index, np.repeat(some, rows.rows)).raw(model, rounds)
        lines.append((scores[output] if raw else scale.inverse_link(scores)).reshape(len(some), -1))
    individual = np.concatenate(lines).T
    average = np.average(individual, axis=0, weights=weights_of(model, X))
    return PartialDependence(described, grid, individual, average, scale.raw_unit if raw else scale.unit)


def _grid(column: Column, values: np.ndarray, points: int) -> np.ndarray:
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
    """The column that best explains why rows with like values of `column` get unlike SHAP values.

    None where no column explains more of that spread than chance would.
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
        cells = groups * (_PARTNER_BINS + 2) + _bins(columns[other], shap.data[:, other], _PARTNER_BINS)
        counts = np.maximum(np.bincount(cells), 1)
        explained = (np.bincount(cells, spread) ** 2 / counts).sum()
        # Even cells drawn at random explain something, and more where the spread is wide.
        squares = np.bincount(cells, spread**2) / counts
        chance = squares.sum() * (1 - group_count / len(np.unique(cells)))
        if explained - chance > max(best, 3 * np.sqrt(2 * (squares**2).sum())):
            best, partner = explained - chance, columns[other].name
    return partner


def _bins(column: Column, values: np.ndarray, count: int) -> np.ndarray:
    """Numbers from 0 to `count` + 1, which is for missing values."""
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
    """What is left after a straight line through each group, by rank."""
    counts = np.maximum(np.bincount(groups), 1)
    ranks = np.searchsorted(np.sort(values), values).astype(float)
    x, y = (each - (np.bincount(groups, each) / counts)[groups] for each in (ranks, effects))
    slopes = np.bincount(groups, x * y) / np.maximum(np.bincount(groups, x * x), 1e-9)
    return y - slopes[groups] * x

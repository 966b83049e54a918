"""Which pairs of columns interact, and what the model predicts as two columns change together."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.errors import SettingError
from glassboost.explain.dependence import column_grid, partial_dependence
from glassboost.explain.encoded import PreparedRows, column_index, weights_of
from glassboost.explain.scale import Scale
from glassboost.model.model import Model

_ROUNDING = 1e-9  # of the SHAP values' size; an interaction below it is only rounding


def interactions(
    model: Model, X: Any, *, rounds: int | None = None, output: int = 0, most_rows: int = 500
) -> pd.DataFrame:
    """Rank the pairs of columns by how much they interact, from exact SHAP interaction values.

    Only pairs that meet on a branch of some tree are computed, so a wide table needs little memory.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame, array or Subset
        The rows to average over.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.
    most_rows : int, default 500
        Of more rows than this, a fixed random sample is used.

    Returns
    -------
    DataFrame
        A row for each pair that interacts, the strongest first. `first` and `second` are its columns.
        `strength` is the mean size of what the pair adds to a raw score beyond its columns' own effects.
        `share` is that as a share of all effects, own ones too. ``attrs`` has the `rows` and the `unit`.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> pairs = gb.interactions(model, frame)
    >>> list(pairs.columns), bool(pairs["strength"].is_monotonic_decreasing)
    (['first', 'second', 'strength', 'share'], True)
    """
    scale, (rows, weights) = Scale(model, output), _sample(model, X, most_rows)
    pairs, strengths, own = model.interaction_sizes(rows.columns, weights / weights.sum(), rounds, output)
    total, names = strengths.sum() + own, np.array(model.schema.names, object)
    order = np.argsort(-strengths, kind="stable")
    order = order[strengths[order] > _ROUNDING * total]
    first, second = names[pairs[order].T]
    table = pd.DataFrame(
        {"first": first, "second": second, "strength": strengths[order], "share": strengths[order] / total}
    )
    table.attrs = {"rows": rows.rows, "unit": scale.raw_unit}
    return table


@dataclass(frozen=True, eq=False)
class PairDependence:
    """The mean prediction as two columns are set to each pair of values on a grid.

    Attributes
    ----------
    columns : (Column, Column)
        The columns that were varied.
    grids : (ndarray, ndarray)
        Each one's values, encoded as in `ShapValues.data`. NaN, for missing, comes last if it is there.
    average : ndarray of shape (first's points, second's points)
        The mean prediction, weighted if the rows have weights.
    unit : str
        The unit of the predictions.
    rows : int
        How many rows each mean is of.
    """

    columns: tuple[Column, Column]
    grids: tuple[np.ndarray, np.ndarray]
    average: np.ndarray
    unit: str
    rows: int

    def __repr__(self) -> str:
        first, second = (column.name for column in self.columns)
        return f"PairDependence({first!r}, {second!r}, points={self.average.shape}, unit={self.unit!r})"

    def interaction(self) -> "PairDependence":
        """Return a copy without either column's own effect. It is 0 everywhere if the two just add up."""
        across = self.average - self.average.mean(axis=0)
        return replace(self, average=across - across.mean(axis=1, keepdims=True))

    def to_frame(self) -> pd.DataFrame:
        """Return `average`, with the first column's values as text down the side and the second's across."""
        down, across = (
            pd.Index([column.format(value) for value in grid], name=column.name)
            for column, grid in zip(self.columns, self.grids, strict=True)
        )
        return pd.DataFrame(self.average, down, across)


def pair_dependence(
    model: Model,
    X: Any,
    first: str,
    second: str,
    *,
    points: int = 12,
    rounds: int | None = None,
    output: int = 0,
    raw: bool = False,
    most_rows: int = 200,
) -> PairDependence:
    """Compute two-way partial dependence: the mean prediction with two columns set to each pair of values.

    The columns may hold numbers, categories or dates. Formulas that read them move with them.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame, array or Subset
        The rows to average over. The grids are picked from their values.
    first, second : str
        The names of the two columns.
    points : int, default 12
        The most values in each grid. One more is added for "missing" if the column has gaps.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.
    raw : bool, default False
        Give raw scores, in place of probabilities or values in the target's unit.
    most_rows : int, default 200
        Of more rows than this, a fixed random sample is averaged.

    Returns
    -------
    PairDependence
        The two grids, and the mean prediction at each pair of their values.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> table = gb.pair_dependence(model, frame, "area_m2", "lift", points=5).to_frame()
    >>> table.index.name, sorted(table.columns)
    ('area_m2', ['no', 'yes'])
    """
    places = column_index(model, first), column_index(model, second)
    if places[0] == places[1]:
        raise SettingError(f"Choose two different columns, not {first!r} twice.")
    every, schema = PreparedRows.of(model, X), model.schema
    rows, weights = _sample(model, X, most_rows, every)
    one, other = (schema.columns[place] for place in places)
    grids = (
        _grid(one, every.columns[places[0]], points),
        _grid(other, every.columns[places[1]], points),
    )
    # A formula is set last, or it would be computed again when a column that it reads is set.
    is_read = places[0] in schema.formula_inputs and other.name in schema.shaping.reads(one.name)
    outer, inner = (1, 0) if is_read else (0, 1)
    curves = [
        partial_dependence(
            model, rows.with_change(places[outer], np.full(rows.rows, value)), schema.names[places[inner]],
            values=every.with_column(places[inner], grids[inner]), points=points,
            rounds=rounds, output=output, raw=raw,
        )
        for value in grids[outer]
    ]  # fmt: skip
    average = np.array([np.average(each.individual, axis=0, weights=weights) for each in curves])
    return PairDependence((one, other), grids, average.T if is_read else average, curves[0].unit, rows.rows)


def _grid(column: Column, values: np.ndarray, points: int) -> np.ndarray:
    """Return `column_grid`, but by quantile alone where that fills it, so that no two cells nearly repeat."""
    grid = column_grid(column, values, points)
    if column.kind == "category" or not len(known := np.sort(np.asarray(values)[np.isfinite(values)])):
        return grid
    quantiles = np.unique(known[np.linspace(0, len(known) - 1, points).astype(np.intp)])
    is_full = len(quantiles) >= np.isfinite(grid).sum()
    return np.append(quantiles, grid[np.isnan(grid)]) if is_full else grid


def _sample(
    model: Model, X: Any, most_rows: int, prepared: PreparedRows | None = None
) -> tuple[PreparedRows, np.ndarray]:
    """Return a fixed sample of the rows that have weight, and their weights."""
    if not isinstance(most_rows, Integral) or most_rows < 1:
        raise SettingError(f"most_rows must be a whole number of at least 1, not {most_rows!r}.")
    rows, weights = prepared or PreparedRows.of(model, X), weights_of(model, X)
    weights = weights if weights is not None and weights.any() else np.ones(rows.rows)
    drawn = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(weights))[:most_rows])
    return rows.take(drawn), weights[drawn]

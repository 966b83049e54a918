"""Small tables to train on, with fresh rows from the same distribution to validate on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.errors import DataError
from glassboost.teaching.knobs import MOST_ROWS, with_defaults
from glassboost.teaching.shapes import SHAPES, WIDTH, Columns, Knobs

FRESH_ROWS = 1000
LARGEST = 1e9  # of a number that is typed in


@dataclass(frozen=True, eq=False)
class Toy:
    """A small table for a lesson. Its target is `y`, and points have the features `x`, or `x1` and `x2`.

    Attributes
    ----------
    train : DataFrame
        The training rows.
    traits : frozenset of str
        What kind of table it is, such as "line" and "classes". They decide which charts can show it.
    fresh : DataFrame or None
        For a generated table, more rows from the same distribution, for validation.
    truth : callable or None
        For a generated curve, y as a function of x, without noise.
    spoiled : tuple of int
        The rows that were made an outlier, or given a wrong label.
    names : mapping of str to str
        For a table from a file, what the file calls each column.

    Examples
    --------
    >>> from glassboost.teaching import Toy
    >>> Toy.of({"x": [1, 2, 3], "y": [2.5, 3.8, 6.2]}).added(x=4, y=7.1)
    Toy(rows=4, columns=['x', 'y'])
    """

    train: pd.DataFrame
    traits: frozenset[str]
    fresh: pd.DataFrame | None = None
    truth: Callable[[np.ndarray], np.ndarray] | None = None
    spoiled: tuple[int, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Toy(rows={len(self.train)}, columns={list(self.train)})"

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[float]]) -> "Toy":
        """Return a table of the given points.

        Parameters
        ----------
        columns : mapping of str to sequence of float
            The values of `x` and `y`, or of `x1`, `x2` and `y`. If `y` holds just 0 and 1, they are classes.

        Returns
        -------
        Toy
            The table, which has no fresh rows.
        """
        if sorted(columns) not in (["x", "y"], ["x1", "x2", "y"]):
            raise DataError("The columns must be x and y, or x1, x2 and y.")
        if len({len(values) for values in columns.values()}) > 1:
            sizes = ", ".join(f"{name} has {len(values):,}" for name, values in columns.items())
            raise DataError(f"The columns must be equally long, but {sizes}.")
        train = pd.DataFrame({name: columns[name] for name in sorted(columns)}, dtype=float)
        kind = "classes" if set(train["y"]) == {0, 1} else "numbers"
        return cls(train, frozenset({"points", "line" if "x" in columns else "plane", kind})).with_rows(train)

    @cached_property
    def y(self) -> np.ndarray:
        """The target of the training rows."""
        return self.train["y"].to_numpy()

    @property
    def axes(self) -> tuple[str, str]:
        """The columns that place a point on a chart."""
        return ("x1", "x2") if "plane" in self.traits else ("x", "y")

    def label(self, column: str) -> str:
        """Return a column's title, with its name in the teacher's file if it has one, as in "x: area"."""
        name = self.names.get(column, column)
        return column if name == column else f"{column}: {name}"

    def with_rows(self, train: pd.DataFrame) -> "Toy":
        """Return a copy with other training rows. Raise a DataError if a lesson cannot train on them."""
        if not 2 <= len(train) <= MOST_ROWS:
            raise DataError(f"There must be from 2 to {MOST_ROWS:,} rows.")
        if train["y"].isna().any() or (np.abs(train.to_numpy()) > LARGEST).any():
            raise DataError(f"Every row needs a y, and no number may be larger than {LARGEST:,.0f} in size.")
        if "plane" in self.traits and train.isna().to_numpy().any():
            raise DataError("On a plane, every row needs its x1 and x2.")
        if "classes" in self.traits and set(train["y"]) != {0, 1}:
            raise DataError("y must be 0 or 1, with at least one row of each class.")
        if not (train.drop(columns="y").nunique() > 1).any():
            raise DataError("At least two rows must differ in x.")
        return replace(self, train=train.reset_index(drop=True), spoiled=())

    def added(self, **values: float) -> "Toy":
        """Return a copy with one more training row, given by column name."""
        return self.with_rows(pd.concat([self.train, pd.DataFrame([values], dtype=float)]))

    def changed(self, row: int, **values: float) -> "Toy":
        """Return a copy with some values of one training row replaced."""
        train = self.train.copy()
        for name, value in values.items():
            train.loc[row, name] = value
        return replace(self.with_rows(train), spoiled=self.spoiled)

    def without(self, row: int) -> "Toy":
        """Return a copy without one training row."""
        return self.with_rows(self.train.drop(index=row))

    def span(self, column: str) -> tuple[float, float]:
        """Return the range that a column's axis should show: every row, and a margin."""
        if column == "y" and "classes" in self.traits:
            return -0.12, 1.12
        values = self.train[column].dropna().to_numpy()
        low, high = (values.min(), values.max()) if len(values) else (0, 0)
        if column == "x" and "generated" in self.traits:
            low, high = min(low, 0), max(high, WIDTH)
        margin = (high - low or 1) * (0.02 if column == "x" and len(values) > 20 else 0.08)
        return float(low - margin), float(high + margin)


def make_toy(**given: Any) -> Toy:
    """Generate a small table.

    Parameters
    ----------
    **given
        Any of the data settings in `KNOBS`: `data`, `rows`, `noise`, `draw`, `outlier`, `wrong_labels`,
        `missing`, `missing_near`, `levels`, `train_until` and `angle`. Its other settings are checked and
        then ignored.

    Returns
    -------
    Toy
        The training rows, and 1,000 fresh rows.

    Examples
    --------
    >>> from glassboost.teaching import make_toy
    >>> make_toy(data="moons", rows=200, noise=0.3)
    Toy(rows=200, columns=['x1', 'x2', 'y'])
    """
    knobs = with_defaults(given)
    shape, rows = SHAPES[knobs["data"]], knobs["rows"]
    train, fresh = (_draw(knobs, size, stream) for stream, size in enumerate((rows, FRESH_ROWS)))
    spoiled: list[int] = []
    if "classes" in shape.traits and knobs["wrong_labels"]:
        order = np.random.default_rng(knobs["draw"]).permutation(rows)
        if "line" in shape.traits:  # the first lies well inside a class
            order = np.append(rows // 5, order[order != rows // 5])
        spoiled = order[: min(knobs["wrong_labels"], rows // 4)].tolist()
        train["y"][spoiled] = 1 - train["y"][spoiled]
    elif "numbers" in shape.traits and knobs["outlier"]:
        spoiled = [rows // 2]
        train["y"][spoiled] += knobs["outlier"]
    return Toy(pd.DataFrame(train), shape.traits, pd.DataFrame(fresh), shape.truth, tuple(spoiled))


def _draw(knobs: Knobs, rows: int, stream: int) -> Columns:
    """Return generated columns. Each `stream` has random numbers of its own."""
    knobs = {**knobs, "train_until": WIDTH} if stream else knobs  # fresh rows lie anywhere
    columns = SHAPES[knobs["data"]].draw(np.random.default_rng([knobs["draw"], stream]), rows, knobs)
    for name in {"x", "x1", "x2"} & columns.keys():
        columns[name] = columns[name].round(2)  # so that thresholds are short
    if "x" in columns:
        # Every other row of the nearest, so that some are still there to be seen.
        nearest = np.argsort(np.abs(columns["x"] - knobs["missing_near"]))
        columns["x"][nearest[: 2 * round(knobs["missing"] * rows) : 2]] = np.nan
    return columns

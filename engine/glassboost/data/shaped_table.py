"""A table after its formulas and filters, for showing and describing it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from glassboost.data.shaping import Shaping, Step
from glassboost.data.steps import Formula, RowFilter


@dataclass(frozen=True, eq=False)
class ShapedTable:
    """A table with its formula columns, and what its filters leave out.

    Attributes
    ----------
    steps : tuple of Formula and RowFilter
        The steps that were applied.
    frame : DataFrame
        Every row, with a column for each formula.
    is_kept : ndarray of shape (rows,)
        Whether each row meets all the filters.
    left_out : tuple of int
        For each filter, how many rows it leaves out of those that the earlier filters kept.
    """

    steps: tuple[Step, ...]
    frame: pd.DataFrame
    is_kept: np.ndarray
    left_out: tuple[int, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame, steps: tuple[Step, ...]) -> "ShapedTable":
        """Apply formulas and filters to a table whose names are distinct."""
        formulas = [step for step in steps if isinstance(step, Formula)]
        shaping = Shaping.learn(frame, formulas, [step for step in steps if isinstance(step, RowFilter)])
        values = shaping.values(frame)
        return cls(
            steps, shaping.add_to(frame, (), values), *shaping.filtered(values, len(frame), shaping.filters)
        )

    @cached_property
    def kept_rows(self) -> pd.DataFrame:
        """The rows of `frame` that meet the filters."""
        return self.frame if self.is_kept.all() else self.frame.iloc[np.flatnonzero(self.is_kept)]

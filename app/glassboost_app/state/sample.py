"""SHAP values of a fixed sample of rows, at any round."""

from functools import cached_property

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost_app.state.plan import Plan
from glassboost_app.state.table import Table

MOST_ROWS = 500


class ShapSample:
    """SHAP values add up over trees, so a move to a nearby round costs only the trees between.

    One sample serves one run. Call `values` from one job at a time; it fills in the attributes.
    """

    def __init__(self, source: Plan | Table) -> None:
        self._source = source
        self.table = source if isinstance(source, Table) else source.table
        self.noun = "row"
        if isinstance(source, Plan):
            self.table = source.validation if isinstance(source.validation, Table) else source.table
            self.noun = "validation row" if source.validation else "training row"
        self.rows = np.zeros(0, np.intp)  # positions in that table
        self.data = np.zeros((0, 0))  # the encoded features
        self._round, self._values = 0, np.zeros((0, 0))

    def values(self, model: "gb.Model", round: int, output: int) -> np.ndarray:
        """Rows × columns."""
        if abs(round - self._round) >= round:
            shap = model.shap(self.features, rounds=round)
            self._values, self.data = shap.values, shap.data
        elif round > self._round:
            self._values = self._values + model.shap(self.features, rounds=round, start=self._round).values
        elif round < self._round:
            self._values = self._values - model.shap(self.features, rounds=self._round, start=round).values
        self._round = round
        return self._values[..., output] if self._values.ndim == 3 else self._values

    @cached_property
    def features(self) -> pd.DataFrame:
        source = self._source
        if isinstance(source, Table):
            self.rows = _draw(len(source.frame))
            return source.frame.iloc[self.rows]
        dataset = source.dataset()
        part = dataset.train if dataset.validation is None else dataset.validation
        drawn = _draw(len(part))
        self.rows = part.rows[drawn]
        return part.features.iloc[drawn]


def _draw(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, MOST_ROWS), replace=False))

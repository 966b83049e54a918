"""SHAP values of a fixed sample of rows, at any round."""

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.data import Subset
from glassboost.explain import PreparedRows
from glassboost.project import Plan, Table
from glassboost_app.state.model_steps import rows_inside_filter

MOST_ROWS = 500


class ShapSample:
    """A fixed sample of one run's validation rows, or else its training rows, or of a table's rows.

    Those of a table are inside the model's filter, if any is. The sample is drawn on first use, which fills
    in `rows` and `data`. Use it from one job at a time.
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
        self._encoded: PreparedRows | None = None

    def encoded(self, model: "gb.Model") -> PreparedRows:
        """Return the sample prepared for the model."""
        self._encoded = self._encoded or PreparedRows.of(model, self._draw_rows(model))
        return self._encoded

    def values(self, model: "gb.Model", round: int, output: int) -> np.ndarray:
        """Return the SHAP values of one output at this round, with shape (rows, columns)."""
        shap = self.encoded(model).shap(model, round)
        self.data = self.data if len(self.data) else shap.data
        return shap.values[..., output] if shap.values.ndim == 3 else shap.values

    def _draw_rows(self, model: "gb.Model") -> pd.DataFrame:
        source = self._source
        if isinstance(source, Table):
            positions = explained_positions(model, source)
            self.rows = positions[_draw(len(positions))]
            return source.frame.iloc[self.rows]
        subset = explained_subset(source)
        drawn = subset.take(_draw(len(subset)))
        self.rows = drawn.rows
        return drawn.with_sources


def explained_positions(model: "gb.Model", table: Table) -> np.ndarray:
    """Return the positions of the table's rows that are inside the model's filter or, if none is, of all."""
    inside = rows_inside_filter(model, table.frame)
    return inside if len(inside) else np.arange(len(table.frame))


def explained_subset(plan: Plan) -> Subset:
    """Return the plan's validation rows or, if it has none, its training rows."""
    dataset = plan.dataset()
    return dataset.train if dataset.validation is None else dataset.validation


def _draw(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, MOST_ROWS), replace=False))

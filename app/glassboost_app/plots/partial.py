"""Charts of the prediction as one column's value changes: partial dependence, and what-if for one row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem, Switch
from glassboost_app.plots.column_plot import ColumnPlot, decoded_values, is_plain_number
from glassboost_app.plots.marks import paint_ring, paint_strokes
from glassboost_app.theme import theme

if TYPE_CHECKING:
    from glassboost.explain import PartialDependence

MOST_LINES = 40


class _PredictionCurveChart(ColumnPlot):
    """The base of the charts that draw a `PartialDependence`."""

    curves: "PartialDependence"
    _as_percent: bool

    def _set_axes(self, heights: np.ndarray, *own: float) -> None:
        """Fit the axes to the curves. Categories that do not fit are left out, except the row's `own`."""
        grid, span = self.curves.grid, (heights.min(), heights.max(), self._as_percent)
        self.set_column_axes(np.append(grid, own), *span)
        self._places = np.flatnonzero(
            np.isin(grid, self.codes) | np.isnan(grid) | (self.column.kind != "category")
        )
        if len(self._places) < len(grid):
            self.set_column_axes(np.append(grid[self._places], own), *span)

    def _paint_lines(
        self, painter: QPainter, grid: np.ndarray, heights: np.ndarray, color: QColor, width: float
    ) -> None:
        """Paint a line per row of `heights`. Categories and "missing" have no order, so they get dashes."""
        is_dash = np.isnan(grid) | (self.column.kind == "category")
        x, y = self.x_pixels(grid), self.y_pixels(heights)
        reach = np.where(np.isnan(grid), 14, min(self.slot * 0.3, 36))[is_dash]
        dashes = np.stack(
            np.broadcast_arrays(x[is_dash] - reach, y[:, is_dash], x[is_dash] + reach, y[:, is_dash])
        )
        x, y = x[~is_dash], y[:, ~is_dash]
        joins = np.stack(np.broadcast_arrays(x[:-1], y[:, :-1], x[1:], y[:, 1:]))
        ends = np.hstack([dashes.reshape(4, -1), joins.reshape(4, -1)]).T
        cap = Qt.PenCapStyle.RoundCap if width > 1 else Qt.PenCapStyle.FlatCap
        paint_strokes(painter, ends, QPen(color, width, c=cap))

    def _place_at(self, position: QPointF) -> int:
        """Return the index of the grid value that is nearest to the pointer."""
        distances = np.abs(self.x_pixels(self.curves.grid[self._places]) - position.x())
        return int(self._places[distances.argmin()])

    def _format(self, height: float) -> str:
        return text.number(height * 100, 5) + "%" if self._as_percent else text.number(height, 7)


class PartialChart(_PredictionCurveChart):
    """The partial dependence curve, over the curves of individual rows (ICE curves)."""

    def __init__(self) -> None:
        super().__init__("Partial dependence")
        self.switch = Switch(
            ("Centre", "Start every line at 0, to compare their shapes"),
            ("Levels", "Show the predictions themselves"),
            self._switch,
        )
        self.switch.setFixedWidth(50)
        self.tools.insertWidget(1, self.switch)

    def show_partial(
        self, curves: "PartialDependence", picked: "PartialDependence | None", as_percent: bool, caption: str
    ) -> None:
        """Show the curves. `picked` is the picked row's curve on the same grid."""
        self._given = curves, picked, as_percent, caption
        if self.switch.is_on:
            curves, picked = curves.centred(), picked and picked.centred()
            caption = f"Change from {curves.labels[0]} in the {caption[0].lower()}{caption[1:]}"
        self.curves, self.column, self._as_percent = curves, curves.column, as_percent
        self.picked = None if picked is None else picked.average
        legend: list[LegendItem] = [("accent",), "average", ("outline",), "one row"]
        self.present(caption, legend + [("text",), "picked"] * (picked is not None))

    def _switch(self) -> None:
        if self.has_picture:
            self.show_partial(*self._given)

    def redraw(self) -> None:
        every = self.curves.individual
        self._each = every[:: -(-len(every) // MOST_LINES)]
        self._set_axes(
            np.vstack([self._each, self.curves.average, *([] if self.picked is None else [self.picked])])
        )

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        grid = self.curves.grid[self._places]
        self._paint_lines(painter, grid, self._each[:, self._places], theme.color("train", 0.3), 1)
        if self.picked is not None:
            self._paint_lines(painter, grid, self.picked[None, self._places], theme.color("text"), 1.5)
        self._paint_lines(painter, grid, self.curves.average[None, self._places], theme.color("accent"), 3)

    def tip(self, position: QPointF) -> Sequence[str]:
        place = self._place_at(position)
        every = self.curves.individual[:, place]
        return [
            f"{self.column.name} = {self.column.format(self.curves.grid[place])}",
            f"Average: {self._format(self.curves.average[place])}",
            f"Rows: from {self._format(every.min())} to {self._format(every.max())}",
            "" if self.picked is None else f"Picked row: {self._format(self.picked[place])}",
        ]

    def table(self) -> pd.DataFrame:
        curves = self.curves
        lines = pd.DataFrame(curves.individual.T).rename(columns=lambda at: f"line_{at + 1}")
        lines.insert(0, "average", curves.average)
        return pd.concat([decoded_values(self.column, curves.grid).rename(self.column.name), lines], axis=1)


class WhatIfChart(_PredictionCurveChart):
    """One row's prediction at each value of one column. A click or a drag sets an editable value."""

    value_picked = Signal(object)  # in the user's terms

    def __init__(self) -> None:
        super().__init__("What if")

    def show_what_if(
        self,
        curve: "PartialDependence",
        value: float,
        prediction: float,
        as_percent: bool,
        caption: str,
        is_editable: bool,
    ) -> None:
        self.curves, self.column, self._as_percent = curve, curve.column, as_percent
        self._value, self._prediction, self._is_editable = value, prediction, is_editable
        cursor = Qt.CursorShape.SizeHorCursor if is_editable else Qt.CursorShape.ArrowCursor
        self.canvas.viewport().setCursor(cursor)
        self.present(caption, title=f"What if {self.column.name} were…")

    def redraw(self) -> None:
        self._set_axes(np.append(self.curves.average, self._prediction), self._value)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        grid = np.append(self.curves.grid[self._places], self._value)
        heights, order = np.append(self.curves.average[self._places], self._prediction), np.argsort(grid)
        self._paint_lines(painter, grid[order], heights[None, order], theme.color("accent"), 2.5)
        point = self.point(self._value, self._prediction)
        paint_ring(painter, point)
        words = self.column.format(self._value)
        self.tag_point(painter, point, words, "accent_text", theme.color("accent_wash"))

    def pick(self, position: QPointF) -> None:
        value = float(self.curves.grid[self._place_at(position)])
        if self._is_editable and not np.array_equal(value, self._value, equal_nan=True):
            is_number = is_plain_number(self.column) or value != value
            self.value_picked.emit(value if is_number else self.column.to_text(value))

    def tip(self, position: QPointF) -> Sequence[str]:
        place = self._place_at(position)
        return [
            f"{self.column.name} = {self.column.format(self.curves.grid[place])}",
            f"Prediction: {self._format(self.curves.average[place])}",
            "Click or drag to set this value." * self._is_editable,
        ]

    def table(self) -> pd.DataFrame:
        values = decoded_values(self.column, self.curves.grid).rename(self.column.name)
        return pd.concat([values, pd.Series(self.curves.average, name=self.curves.unit)], axis=1)

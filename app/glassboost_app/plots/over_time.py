"""The chart of actual against predicted values over time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter, QPen, QPolygonF

from glassboost.data import Column
from glassboost_app import miss_words, text
from glassboost_app.plots.column_plot import ColumnPlot
from glassboost_app.plots.marks import paint_line
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

MOST_MARKED = 60  # periods that each get a dot


class OverTimeChart(ColumnPlot):
    """The mean actual value and the mean prediction by period. A band shows how far chance may part them."""

    def __init__(self) -> None:
        super().__init__("Over time")

    def show_periods(self, table: pd.DataFrame, unit: str, is_share: bool, rows: str) -> None:
        """Show a table from `Evaluation.over_time`. `unit` says what the means are of."""
        self.periods, self._is_share, starts = table, is_share, table["start"].to_numpy()
        is_date = starts.dtype.kind == "M"
        self.column = Column(table.attrs["column"], "date" if is_date else "number")
        self._x = (starts.astype("datetime64[s]") if is_date else starts).astype(float)
        band = "The band is the 95% range of chance" * bool(table["margin"].rolling(2).count().max() > 1)
        caption = " · ".join(filter(None, [rows, miss_words.undated(table), band]))
        title = f"{unit}{' in %' * is_share}, {miss_words.by_period(table)}"
        self.present(caption, [("text",), "actual", ("accent",), "predicted"], title)

    def redraw(self) -> None:
        table = self.periods
        self._band = [(table["predicted"] + side * table["margin"]).to_numpy() for side in (-1, 1)]
        if self._is_share:
            self._band = [each.clip(0, 1) for each in self._band]
        heights = np.concatenate([table["actual"], table["predicted"], *self._band])
        self.set_column_axes(self._x, np.nanmin(heights), np.nanmax(heights), self._is_share)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        x, (low, high) = self.x_pixels(self._x), map(self.y_pixels, self._band)
        painter.setPen(QPen(theme.color("accent", 0)))
        painter.setBrush(theme.color("accent", 0.16))
        known = np.flatnonzero(np.isfinite(low))
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            outline = [*map(QPointF, x[run], low[run]), *map(QPointF, x[run][::-1], high[run][::-1])]
            painter.drawPolygon(QPolygonF(outline))
        for name, color, width in (("predicted", "accent", 2), ("actual", "text", 1.4)):
            y = self.y_pixels(self.periods[name].to_numpy())
            paint_line(painter, x, y, self.pen(color, width))
            for point in map(QPointF, x, y) if len(x) <= MOST_MARKED else ():
                paint.dot(painter, point, 2.8, theme.color(color))

    def tip(self, position: QPointF) -> Sequence[str]:
        period = self.periods.iloc[np.abs(self.x_pixels(self._x) - position.x()).argmin()]
        names = {"actual": "Actual", "predicted": "Predicted", "mae": "Mean size of the error"}
        return [
            f"{period.name}: {text.count(int(period['rows']), 'row')}",
            *(f"{words}: {miss_words.mean(period[name], self._is_share)}" for name, words in names.items()),
        ]

    def table(self) -> pd.DataFrame:
        return self.periods.reset_index()

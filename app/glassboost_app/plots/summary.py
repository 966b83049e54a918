"""The Explain page's version of the SHAP summary chart."""

from collections.abc import Mapping

import pandas as pd
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.beeswarm import BeeswarmChart
from glassboost_app.plots.chart import Switch
from glassboost_app.plots.plot import RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint


class SummaryChart(BeeswarmChart):
    """A beeswarm plot that marks the picked column and row, and can switch to bars of mean |SHAP|."""

    TALLEST_ROW = 66
    column_picked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.column = ""
        self.marks: Mapping[str, float] = {}  # the picked row's SHAP values, by column
        self.switch = Switch(
            ("Bars", "Show the mean size of each column's effect"),
            ("Dots", "Show a dot for each row"),
            self._switch,
        )
        self.switch.setFixedWidth(38)
        self.tools.insertWidget(1, self.switch)

    @property
    def as_bars(self) -> bool:
        return self.switch.is_on

    def _switch(self) -> None:
        self.has_legend = not self.as_bars
        self.redraw_if_shown()

    def redraw(self) -> None:
        super().redraw()
        if self.as_bars:
            self.set_row_axes(self.names, (0, self.sizes.max() * 1.14 or 1), 12)
            self.caption.setText(self.caption.text().replace("Effect", "Mean size of effect", 1))

    def annotate(self, painter: QPainter) -> None:
        if self.column in self.names:
            self.highlight_row(painter, self.names.index(self.column))
        if self.as_bars:
            return self._paint_bars(painter)
        super().annotate(painter)
        for at, name in enumerate(self.names):
            if name in self.marks:
                x = min(max(self.to_pixels(self.marks[name]).x(), self.area.left()), self.area.right())
                gap = self.row_height * 0.18
                mark = self.band(at, x - 1.25, x + 1.25).adjusted(0, gap, 0, -gap)
                paint.box(painter, mark, theme.color("text"), 1.2)

    def _paint_bars(self, painter: QPainter) -> None:
        RowPlot.annotate(self, painter)
        gap = self.row_height * 0.22
        for at, size in enumerate(self.sizes[self.order]):
            bar = self.band(at, self.area.left(), max(self.to_pixels(size).x(), self.area.left() + 1))
            paint.box(painter, bar.adjusted(0, gap, 0, -gap), theme.color("accent"))
            paint.write(painter, self.band(at, bar.right() + 6, self.canvas.width()), text.number(size, 3))

    def dot_at(self, position: QPointF, at: int) -> int | None:
        return None if self.as_bars else super().dot_at(position, at)

    def table(self) -> pd.DataFrame:
        if self.as_bars:
            return pd.DataFrame({"column": self.names, "mean_abs_shap": self.sizes[self.order]})
        return super().table()

    def pick(self, position: QPointF) -> None:
        if (at := self.row_at(position)) is not None:
            name = self.names[at]
            super().pick(position)
            self.column_picked.emit(name)

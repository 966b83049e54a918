"""The feature importance chart."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from PySide6.QtCore import QMarginsF, QPointF, QRectF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.plot import AXIS_HEIGHT, RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Label

HEADING, GUTTER = 46, 22  # pixels


class Measure(NamedTuple):
    """How one importance measure is headed and coloured. A stale one is drawn faded."""

    title: str
    unit: str
    color: str
    is_stale: bool = False


class ImportanceChart(RowPlot):
    """Several importance measures side by side, with a row of bars for each of the top columns."""

    TALLEST_ROW = 62
    hint = " · click a heading to sort, or a column to see its effect"
    column_picked = Signal(str)

    def __init__(self, note: str = "") -> None:
        super().__init__("Importance")
        self.x_axis.hide()
        self.sorted_by = "shap"
        self.note = Label(note, "caption", wrap=True)
        self.note.setContentsMargins(0, 0, 0, 4)
        self.add_footer(self.note)
        self.note.setVisible(bool(note))

    def show_importances(
        self, values: pd.DataFrame, measures: Mapping[str, Measure], title: str, caption: str
    ) -> None:
        """Show `values`, which has a row per column and a column per measure, with NaN if unknown."""
        self.values, self._measures, self.caption_start = values, measures, caption
        self.present(caption, title=title)

    def redraw(self) -> None:
        height = self.canvas.height() - HEADING - 6
        keys = [self.sorted_by if self.sorted_by in self._measures else "shap", next(iter(self._measures))]
        self._shown = self.values.sort_values(keys, ascending=False).iloc[: max(height // 23, 1)]
        self.names = list(self._shown.index)
        left = min(max(paint.width_of(name, 12) for name in self.names) + 20, self.canvas.width() * 0.22)
        spare = max(height - self.TALLEST_ROW * len(self.names), 0) + 6 - AXIS_HEIGHT
        self.set_view((0, 1), (-0.5, len(self.names) - 0.5), QMarginsF(left, HEADING, 0, spare))
        columns = text.top(len(self.names), len(self.values), "column")
        self.caption.setText(f"{self.caption_start} · {columns}{self.hint}")

    def annotate(self, painter: QPainter) -> None:
        for at in range(1, len(self.names), 2):
            paint.box(painter, self.band(at, 0, self.canvas.width() - 4), theme.color("raised", 0.55), 5)
        super().annotate(painter)
        width = self.area.width() / len(self._measures)
        for place, (name, measure) in enumerate(self._measures.items()):
            left, is_sorted = self.area.left() + place * width, name == self.sorted_by
            head = QRectF(left, 4, width - 10, 18)
            color = "accent_text" if is_sorted else "text"
            paint.write(painter, head, measure.title + "  ↓" * is_sorted, color, 13, bold=True)
            paint.write(painter, head.translated(0, 18), measure.unit, "faint")
            painter.setOpacity(0.45 if measure.is_stale else 1)
            self._paint_bars(painter, name, left, left + width - GUTTER, measure.color)
            painter.setOpacity(1)

    def _paint_bars(self, painter: QPainter, name: str, left: float, right: float, color: str) -> None:
        values, gap = self._shown[name].to_numpy(float), max(self.row_height * 0.24, self.row_height / 2 - 12)
        most = np.nanmax([*values, 0]) or 1
        self.vertical_line(painter, left - 1, theme.color("outline"))
        for at, value in enumerate(values):
            bar = self.band(at, left // 1, left + (right - left - 44) * (value / most if value > 0 else 0))
            if value > 0:
                paint.box(painter, bar.adjusted(0, gap, 1, -gap), theme.color(color))
            paint.write(painter, self.band(at, bar.right() + 6, right + GUTTER), text.number(value, 3))

    def _measure_at(self, position: QPointF) -> str | None:
        place = int((position.x() - self.area.left()) // (self.area.width() / len(self._measures)))
        return list(self._measures)[place] if 0 <= place < len(self._measures) else None

    def pick(self, position: QPointF) -> None:
        if position.y() < HEADING:
            self.sorted_by = self._measure_at(position) or self.sorted_by
            self.redraw()
        elif (at := self.row_at(position)) is not None:
            self.column_picked.emit(self.names[at])

    def tip(self, position: QPointF) -> Sequence[str]:
        if position.y() < HEADING and (name := self._measure_at(position)):
            return [f"{self._measures[name].title}: {self._measures[name].unit}"]
        if (at := self.row_at(position)) is None:
            return ()
        ranks, lines = self.values.rank(ascending=False, method="min").loc[self.names[at]], [self.names[at]]
        for name, value in self._shown.iloc[at][list(self._measures)].dropna().items():
            lines.append(f"{self._measures[name].title}: {text.number(value, 7)}, rank {ranks[name]:.0f}")
        return lines

    def table(self) -> pd.DataFrame:
        return self.values.sort_values(self.sorted_by, ascending=False).reset_index()

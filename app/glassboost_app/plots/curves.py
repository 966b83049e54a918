"""The general-purpose chart that draws any `ChartSpec`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.marks import nearest, paint_dots, paint_line, paint_ring, paint_tag
from glassboost_app.plots.plot import AXIS_HEIGHT, Plot, padded_span
from glassboost_app.plots.specs import ChartSpec, Series
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

NAME_HEIGHT = 18  # of an axis's name
LONGEST_KEY = 16  # characters of a series' name in the legend
UNDEFINED = "These rows are too few or too alike for this view."


class CurveChart(Plot):
    """Series of lines, dots or bars on two titled axes, as described by a `ChartSpec`."""

    picked = Signal(float)  # the x value that was clicked
    row_picked = Signal(int)  # the position in the table of the row whose dot was clicked

    def show_spec(self, spec: ChartSpec) -> None:
        self.spec = spec
        self._points = [(np.asarray(each.x, float), np.asarray(each.y, float)) for each in spec.series]
        if not all(np.isfinite(each).any() for points in self._points for each in points):
            self.show_message(UNDEFINED)
            return self.retitle(spec.title)
        legend: list[LegendItem] = []
        for each in spec.series:
            name = each.name if len(each.name) <= LONGEST_KEY else each.name[: LONGEST_KEY - 1] + "…"
            legend += [(each.color,), name] * bool(name)
        self.present(spec.caption, legend, spec.title)

    def move_rule(self, place: float) -> None:
        """Move the vertical line to another x without laying out the chart again."""
        if self.has_picture and place != self.spec.rule:
            self.spec = replace(self.spec, rule=place)
            self.canvas.viewport().update()

    def redraw(self) -> None:
        spec, (x, y) = self.spec, map(np.concatenate, zip(*self._points, strict=True))
        if any(each.style == "bars" for each in spec.series):
            y = np.append(y, 0)
        y = np.concatenate([y, *(end for each in spec.series for end in each.intervals or ())])
        self.x_axis.smallest_step = float((x % 1 == 0).all() and np.ptp(x) > 1)
        spans = padded_span(spec.x_span or x, 0.02), padded_span(spec.y_span or y, 0.03)
        self.set_axes(*spans, NAME_HEIGHT + 6, 14, NAME_HEIGHT)

    def annotate(self, painter: QPainter) -> None:
        spec, area = self.spec, self.area
        paint.write(painter, QRectF(0, 0, area.right(), NAME_HEIGHT), spec.y_label, cut=paint.MIDDLE)
        below = QRectF(area.left(), area.bottom() + AXIS_HEIGHT, area.width(), NAME_HEIGHT)
        paint.write(painter, below, spec.x_label, align=paint.CENTRE, cut=paint.MIDDLE)
        for series, points in zip(spec.series, self._points, strict=True):
            self._paint(painter, series, *self.pixels(*points))
        if spec.rule is not None:
            across = min(self.to_pixels(spec.rule).x(), area.right())
            self.vertical_line(painter, across, theme.color("text", 0.7))
        if spec.mark and np.isfinite(spec.mark[:2]).all():
            self._paint_mark(painter, self.to_pixels(*spec.mark[:2]), spec.mark[2])

    def _paint(self, painter: QPainter, series: Series, x: np.ndarray, y: np.ndarray) -> None:
        color = theme.color(series.color)
        if series.style == "bars":
            floor = self.to_pixels(0, 0).y()
            for left, right, top in zip(x, x[1:], y, strict=False):
                bar = QRectF(left + 0.5, top, right - left - 1, floor - top)
                painter.fillRect(bar, theme.color(series.color, 0.55))
            return
        if series.intervals:
            painter.setPen(QPen(theme.color(series.color, 0.3), 3, c=Qt.PenCapStyle.RoundCap))
            lows, highs = (self.pixels(series.x, end)[1] for end in series.intervals)
            painter.drawLines(list(map(QLineF, x, lows, x, highs)))
        shown = np.isfinite(x) & (y >= self.area.top())
        x, y = x[shown], y[shown]
        if series.style == "dots":
            faded = [theme.color(series.color, 0.3 if len(x) > 300 else 0.6)]
            return paint_dots(painter, x, y, 0, faded, 4.5)
        dashed = QPen(color, 1.3, Qt.PenStyle.DashLine)
        paint_line(painter, x, y, dashed if series.style == "dashed" else self.pen(series.color, 2))
        for point in map(QPointF, x, y) if series.style == "marked" else ():
            paint.dot(painter, point, 3.5, color)

    def _paint_mark(self, painter: QPainter, point: QPointF, words: str) -> None:
        """Paint a ring at a point, with its label on a side that has room."""
        paint_ring(painter, point)
        tag, area = QRectF(0, 0, paint.width_of(words, bold=True) + 14, 20), self.area
        heights = self._points[0][1]
        falls = heights[-1] < heights[0] and self.spec.rule is None  # so there is room above it
        is_above = point.y() + 30 > area.bottom() or (falls and point.y() - 30 > area.top())
        tag.moveTopLeft(point + QPointF(8, -28 if is_above else 8))
        if tag.right() > area.right():
            tag.moveRight(point.x() - 8)
        paint_tag(painter, tag, words, "accent_text", theme.color("accent_wash"))

    def pick(self, position: QPointF) -> None:
        self.picked.emit(self.to_data(position).x())
        if (row := self._row_at(position)) is not None:
            self.row_picked.emit(row)

    def _row_at(self, position: QPointF) -> int | None:
        """Return the position in the table of the row whose dot is under the pointer, if any is."""
        for series, points in zip(self.spec.series, self._points, strict=True):
            if series.rows is not None and (at := nearest(*self.pixels(*points), position)) is not None:
                return int(series.rows[at])
        return None

    def tip(self, position: QPointF) -> Sequence[str]:
        """Describe the point or the bar that is nearest to the pointer."""
        found = []
        for series, (x, y) in zip(self.spec.series, self._points, strict=True):
            x = (x[:-1] + x[1:]) / 2 if series.style == "bars" else x
            across, down = self.pixels(x, y)
            distances = np.nan_to_num(np.hypot(across - position.x(), down - position.y()), nan=np.inf)
            at = int(distances.argmin())
            name = f"{series.name}: {series.details[at]}" if series.details else series.name
            found.append((distances[at], name, x[at], y[at]))
        _, name, *place = min(found)
        if (row := self._row_at(position)) is not None:
            name = f"Row {row + 1:,} · click to see why"
        labels = self.spec.x_label, self.spec.y_label
        return [name, *(f"{label}: {text.number(at, 7)}" for label, at in zip(labels, place, strict=True))]

    def table(self) -> pd.DataFrame:
        return self.spec.table

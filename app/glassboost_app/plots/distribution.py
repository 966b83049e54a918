"""The chart of a column's distribution on the Data page."""

import math
from collections.abc import Sequence

import pandas as pd
from PySide6.QtCore import QEvent, QLineF, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from glassboost_app import text
from glassboost_app.plots.plot import AXIS_HEIGHT, RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint


def paint_bars(painter: QPainter, area: QRectF, counts: Sequence[int], color: str) -> None:
    """Paint a histogram that is small enough for a table cell."""
    pitch, most = min(area.width() / max(len(counts), 1), area.width() / 6), max(counts, default=0)
    for place, count in enumerate(counts):
        height = max(area.height() * count / most, 1.5) if count else 0
        bar = QRectF(area.left() + place * pitch, area.bottom() - height, pitch - 1.5, height)
        paint.box(painter, bar, theme.color(color, 0.85), 1)


def _by_starts(labels: Sequence[str]) -> Sequence[str]:
    """Shorten ranges to their starts, since each ends where the next begins."""
    return [f"from {label.partition(' to ')[0]}" if " to " in label else label for label in labels]


class DistributionChart(RowPlot):
    """A column's histogram as horizontal bars, with the target's mean beside each bar."""

    TALLEST_ROW = 34
    WIDEST_NAMES = 0.38  # a date fits
    HINTS: tuple[str, ...] = ()  # in place of a legend

    def __init__(self, title: str = "Column") -> None:
        super().__init__(title)
        self.x_axis.hide()

    def show_column(
        self,
        name: str,
        caption: str,
        labels: Sequence[str],
        counts: Sequence[int],
        means: Sequence[float] | None,
        meaning: str,
        are_shares: bool,
        are_categories: bool = False,
    ) -> None:
        """Show a bar for each label. `means` holds the target's mean in each, and `meaning` names it."""
        self._labels, self._counts, self._meaning = list(labels), list(counts), meaning
        self._means = None if means is None else list(means)
        self._are_categories = are_categories
        self._format = text.percent if are_shares else text.number
        self.present(caption, self.HINTS, name)

    def redraw(self) -> None:
        width, labels = self.canvas.width(), self._labels
        fit = all(paint.width_of(label, 12) + 12 <= width * self.WIDEST_NAMES for label in labels)
        names = labels if fit or self._are_categories else _by_starts(labels)
        self.set_row_axes(names, (0, 1), 0 if self._means is None else width * 0.33)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        left, right, gap = self.area.left(), self.area.right(), max(self.row_height * 0.17, 2)
        most = max(self._counts, default=0) or 1
        longest = right - left - paint.width_of(f"{most:,}") - 12
        for index, count in enumerate(self._counts):
            bar = self.band(index, left, left + max(longest * count / most, 1)).adjusted(0, gap, 0, -gap)
            paint.box(painter, bar, theme.color("train", 0.7))
            paint.write(painter, self.band(index, bar.right() + 4, right), f"{count:,}")
        foot = QRectF(left, self.area.bottom() + 3, 34, AXIS_HEIGHT - 3)
        paint.write(painter, foot, "rows", "faint")
        known = {index: mean for index, mean in enumerate(self._means or ()) if math.isfinite(mean)}
        if not known:
            return
        foot = QRectF(foot.topRight(), QPointF(self.canvas.width() - 4, foot.bottom()))
        paint.write(painter, foot, self._meaning, "accent_text", align=paint.RIGHT)
        low, high = min(0, *known.values()), max(0, *known.values())
        end = self.canvas.width() - max(paint.width_of(self._format(mean)) for mean in known.values()) - 14
        for index, mean in known.items():
            band = self.band(index, right + 4, end)
            zero, at = (band.left() + band.width() * (each - low) / (high - low or 1) for each in (0, mean))
            painter.setPen(theme.color("accent", 0.45))
            painter.drawLine(QLineF(zero, band.center().y(), at, band.center().y()))
            paint.dot(painter, QPointF(at, band.center().y()), 3.5, theme.color("accent"))
            paint.write(
                painter, self.band(index, end, self.canvas.width() - 4), self._format(mean), align=paint.RIGHT
            )

    def tip(self, position: QPointF) -> Sequence[str]:
        if (index := self.row_at(position)) is None:
            return ()
        mean = math.nan if self._means is None else self._means[index]
        target = f"{self._meaning}: {text.number(mean, 6)}" if math.isfinite(mean) else ""
        return [self._labels[index], text.count(self._counts[index], "row"), target]

    def table(self) -> pd.DataFrame:
        means = {} if self._means is None else {self._meaning: self._means}
        return pd.DataFrame({"values": self._labels, "rows": self._counts, **means})


class ClickableDistribution(DistributionChart):
    """A `DistributionChart` that marks the bar under the mouse, and reports a click on it."""

    bar_clicked = Signal(int, QPoint)  # its position among the bars, and where on the screen
    HINTS = ("Click a bar to filter",)
    _hovered: int | None = None

    def __init__(self) -> None:
        super().__init__()
        self._viewport = self.canvas.viewport()
        self._viewport.setMouseTracking(True)
        self._viewport.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        elif isinstance(event, QMouseEvent) and watched is not self.body:
            self._hover(bar := self.row_at(event.position()))
            is_click = event.type() == QEvent.Type.MouseButtonRelease
            if is_click and event.button() == Qt.MouseButton.LeftButton and bar is not None:
                self.bar_clicked.emit(bar, event.globalPosition().toPoint())
        return super().eventFilter(watched, event)

    def annotate(self, painter: QPainter) -> None:
        if self._hovered is not None and self._hovered < len(self.names):
            self.highlight_row(painter, self._hovered)
        super().annotate(painter)

    def tip(self, position: QPointF) -> Sequence[str]:
        lines = super().tip(position)
        return lines and [*lines, "Click to keep these rows or leave them out"]

    def _hover(self, bar: int | None) -> None:
        if bar != self._hovered:
            self._hovered = bar
            shape = Qt.CursorShape.ArrowCursor if bar is None else Qt.CursorShape.PointingHandCursor
            self._viewport.setCursor(shape)
            self._viewport.update()

"""The base classes of charts with axes.

pyqtgraph draws the axes and maps data to pixels. Other text is painted with QPainter, because pyqtgraph would
read a column's name as HTML.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent

from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.marks import paint_line, paint_tag, place_label
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

AXIS_HEIGHT, AXIS_TITLE_HEIGHT = 20, 14
MOST_POINTS = 400  # of a curve by round
PIXEL_LIMIT = 1e4  # pixels; Qt takes long over what lies far outside the picture
Span = tuple[float, float]


def padded_span(values: Any, share: float = 0.07) -> Span:
    """Return the range of the finite values, widened at each end by a share of its length."""
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)].clip(-1e300, 1e300)  # so that their distance is finite too
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1  # rounding is not a change
    return low - share * span, high + share * span


def thinned_rounds(last: int, *kept: int) -> np.ndarray:
    """Return about MOST_POINTS of the rounds from 0 to `last` to draw a curve through, including `kept`.

    They lie closer together at the start, where learning curves bend most.
    """
    thinned = np.append(np.linspace(0, 1, MOST_POINTS) ** 2 * last, kept)
    return np.arange(last + 1) if last < MOST_POINTS else np.unique(thinned.astype(int))


class Axis(pg.AxisItem):
    """An axis with a few round ticks and faint grid lines."""

    def __init__(self, side: str, box: pg.ViewBox) -> None:
        super().__init__(side, linkView=box)
        self.smallest_step = 0.0  # 1 for counts
        self.setStyle(tickAlpha=255, tickTextOffset=5, hideOverlappingLabels=False, textFillLimits=[(0, 9)])
        self.setGrid(255)
        self.setZValue(-1000)

    def recolor(self) -> None:
        self.setPen(pg.mkPen(None))
        self.setTickPen(theme.color("grid"))
        self.setTextPen(theme.color("faint"))
        self.setTickFont(theme.font(11))

    def boundingRect(self) -> QRectF:
        return super().boundingRect().adjusted(-20, -8, 20, 8)  # or the first and last labels are dropped

    def tickSpacing(self, low: float, high: float, pixels: float) -> list[tuple[float, float]]:
        """Return a round step between ticks. Ticks are put closer where one alone would give no scale."""
        for apart in (52, 36) if self.orientation == "bottom" else (34, 22, 15):
            least = max(abs(high - low) * apart / max(pixels, apart), self.smallest_step, 1e-300)
            power = 10.0 ** math.floor(math.log10(least))
            step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)
            if max(low, high) // step > -(-min(low, high) // step):
                break
        return [(step, 0)]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [text.tick(value, spacing) for value in values]

    def ticks(self, span: Span, pixels: float) -> list[tuple[float, str]]:
        """Return the (value, label) pairs that the axis would show for this range and length."""
        step = self.tickSpacing(*span, pixels)[0][0]
        values = (at * step for at in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1))
        return [(value, text.tick(value, step)) for value in values]


class _PlotCanvas(pg.GraphicsView):
    """The body of a `Plot`, which passes painting and clicks on to it. Scene coordinates are pixels."""

    plot: "Plot"

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.plot.annotate(painter)
        self.plot.paint_titles(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.plot.pick(event.position())

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Plot(Chart):
    """A chart with two axes. `area` is the rectangle between them, in pixels.

    A subclass sets the axes in `redraw`. It paints its data in `annotate`, or adds pyqtgraph items with
    `add`. An axis with an empty title keeps no room for one.
    """

    x_title = y_title = ""

    def __init__(self, title: str) -> None:
        self.canvas = _PlotCanvas(background=None)
        super().__init__(title, self.canvas)
        self.canvas.plot = self
        # pyqtgraph's items ask for updates as they paint, which would paint everything twice.
        self.canvas.setViewportUpdateMode(pg.GraphicsView.ViewportUpdateMode.NoViewportUpdate)
        # With a cache, SVG and PDF files would get a bitmap behind them.
        self.canvas.setCacheMode(pg.GraphicsView.CacheModeFlag.CacheNone)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.viewport().installEventFilter(self)
        self.box = pg.ViewBox(enableMouse=False, enableMenu=False)
        self.x_axis, self.y_axis = Axis("bottom", self.box), Axis("left", self.box)
        for item in (self.box, self.x_axis, self.y_axis):
            self.canvas.addItem(item)
        self.area = QRectF()
        self._recolor()
        theme.changed.connect(self._recolor)

    def _recolor(self) -> None:
        self.canvas.setBackground(theme.color("surface"))
        self.x_axis.recolor()
        self.y_axis.recolor()

    def add(self, item: Any) -> Any:
        """Add a pyqtgraph item in data coordinates, and return it."""
        self.box.addItem(item, ignoreBounds=True)
        return item

    def set_view(self, x: Span, y: Span, margins: QMarginsF) -> None:
        """Set the ranges of the axes. `area` becomes the body, less the margins, titles and x axis."""
        margins = margins + QMarginsF(bool(self.y_title), 0, 0, bool(self.x_title)) * AXIS_TITLE_HEIGHT
        self.area = area = QRectF(self.canvas.rect()).marginsRemoved(margins).adjusted(0, 0, 0, -AXIS_HEIGHT)
        self.box.setGeometry(area)
        self.x_axis.setHeight(AXIS_HEIGHT)
        self.x_axis.setGeometry(QRectF(area.left(), area.bottom(), area.width(), AXIS_HEIGHT))
        self.y_axis.setWidth(area.left())
        self.y_axis.setGeometry(QRectF(0, area.top(), area.left(), area.height()))
        self.box.setRange(xRange=list(map(float, x)), yRange=list(map(float, y)), padding=0)
        self.canvas.viewport().update()

    def set_axes(self, x: Span, y: Span, top: float = 6, right: float = 12, bottom: float = 0) -> None:
        """Set the ranges of the axes, with a left margin that fits the y axis's labels."""
        ticks = self.y_axis.ticks(y, self.canvas.height() - AXIS_HEIGHT - top - bottom)
        left = max((paint.width_of(words) for _, words in ticks), default=0) + 14
        self.set_view(x, y, QMarginsF(left, top, right, bottom))

    @np.errstate(over="ignore")
    def pixels(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Convert arrays of data coordinates to pixels. Values that are not finite become NaN."""
        area, ((left, right), (low, high)) = self.area, self.box.viewRange()
        x, y = (np.where(np.isfinite(each), each, np.nan) for each in np.atleast_1d(x, y))
        down = (y - low if self.box.yInverted() else high - y) / (high - low)
        across = area.left() + (x - left) / (right - left) * area.width()
        down = area.top() + down * area.height()
        return across.clip(-PIXEL_LIMIT, PIXEL_LIMIT), down.clip(-PIXEL_LIMIT, PIXEL_LIMIT)

    def to_pixels(self, x: float, y: float = 0) -> QPointF:
        """Convert one point from data coordinates to pixels."""
        return self.box.mapViewToScene(QPointF(x, y))

    def to_data(self, position: QPointF) -> QPointF:
        """Convert one point from pixels to data coordinates."""
        return self.box.mapSceneToView(position)

    def pen(self, color: str, width: float, opacity: float = 1.0) -> QPen:
        return QPen(theme.color(color, opacity), width * self.stroke, j=Qt.PenJoinStyle.RoundJoin)

    def vertical_line(self, painter: QPainter, x: float, color: QColor) -> None:
        """Paint a thin line from the top to the bottom of the area, at the pixel `x`."""
        x = x // 1 + 0.5  # the middle of a pixel, or the line would be blurred
        painter.setPen(color)
        painter.drawLine(QLineF(x, self.area.top(), x, self.area.bottom()))

    def tag_point(self, painter: QPainter, point: QPointF, words: str, color: str, fill: QColor) -> None:
        """Paint a label above a point, or below it if there is no room above."""
        centre = point + QPointF(0, -21 if point.y() - self.area.top() > 32 else 21)
        tag = paint.around(centre, min(paint.width_of(words, bold=True), 150) + 16, 20)
        paint_tag(painter, place_label(tag, self.area), words, color, fill)

    def annotate(self, painter: QPainter) -> None:
        """Paint over the axes and any pyqtgraph items, in pixel coordinates."""

    def paint_titles(self, painter: QPainter) -> None:
        """Centre each title on its axis. A long one may also use the room beside the axis."""
        width, height, centre = self.canvas.width(), self.canvas.height(), self.area.center()
        below = min(self.area.bottom() + 19, height - AXIS_TITLE_HEIGHT)
        if self.x_title:
            _write_title(painter, self.x_title, centre.x(), width, below)
        if self.y_title:
            painter.save()
            painter.translate(0, height)
            painter.rotate(-90)
            _write_title(painter, self.y_title, height - centre.y(), height, 0)
            painter.restore()

    def pick(self, position: QPointF) -> None:
        """Handle a left click or a drag at this position."""


def _write_title(painter: QPainter, words: str, centre: float, room: float, top: float) -> None:
    width = min(paint.width_of(words), room)
    left = min(max(centre - width / 2, 0), room - width)
    paint.write(painter, QRectF(left, top, width, AXIS_TITLE_HEIGHT), words, align=paint.CENTRE)


class RoundPlot(Plot):
    """A plot with boosting rounds on its x axis. `round` is the selected one, and `rounds` the last."""

    round_picked = Signal(int)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.round = self.rounds = 0
        self.x_axis.smallest_step = 1

    def set_round_axes(self, y: Span, right: float = 12) -> None:
        """Fit the x axis to the rounds, and set the range of the y axis."""
        last = max(self.rounds, 5)
        self.set_axes((-0.015 * last, 1.015 * last), y, right=right)

    def paint_curve(self, painter: QPainter, rounds: np.ndarray, values: np.ndarray, pen: QPen) -> None:
        """Paint a curve through `values[rounds]`, clipped to the area."""
        painter.save()
        painter.setClipRect(self.area, Qt.ClipOperation.IntersectClip)
        paint_line(painter, *self.pixels(rounds, values[rounds]), pen)
        painter.restore()

    def mark_value(
        self, painter: QPainter, round: int, value: float, color: str, is_best: bool = False
    ) -> bool:
        """Paint a dot at a round's value, or a ring for the best round. Return whether it is visible."""
        point = self.to_pixels(round, value)
        if not (math.isfinite(value) and self.area.contains(point)):
            return False
        paint.dot(painter, point, 5.5 if is_best else 3.5, theme.color(color))
        if is_best:
            paint.dot(painter, point, 3.2, theme.color("surface"))
        return True

    def round_tip(self, round: int) -> str:
        """Return the heading of a round's tooltip."""
        return f"Round {round:,}" if round else "Before the first tree"

    def round_at(self, position: QPointF) -> int:
        return min(max(round(self.to_data(position).x()), 0), self.rounds)

    def pick(self, position: QPointF) -> None:
        if self.area.adjusted(-8, 0, 8, AXIS_HEIGHT).contains(position):
            self.round_picked.emit(self.round_at(position))

    def mark_round(self, painter: QPainter, x: float, fade: float = 0.55) -> None:
        """Paint a vertical line at the round `x`, and fade the rounds after it."""
        across = self.to_pixels(x).x()
        later = QRectF(QPointF(across, self.area.top()), self.area.bottomRight())
        painter.fillRect(later, theme.color("surface", fade))
        self.vertical_line(painter, across, theme.color("accent_text"))


class RowPlot(Plot):
    """A plot with named horizontal rows, as in a horizontal bar chart. Row i from the top is at y = i."""

    LOWEST_ROW, TALLEST_ROW = 21, 46
    WIDEST_NAMES = 0.34  # as a share of the width
    FOOT = 0  # pixels kept free under the x axis, for its title

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.names: Sequence[str] = ()
        self.y_axis.hide()
        self.box.invertY()

    @property
    def capacity(self) -> int:
        """How many rows fit in the chart's height."""
        height = self.canvas.height() - AXIS_HEIGHT - self.FOOT
        return max(int(height // (self.LOWEST_ROW + max(height - 240, 0) / 45)), 1)

    @property
    def row_height(self) -> float:
        return self.area.height() / max(len(self.names), 1)

    def set_row_axes(self, names: Sequence[str], x: Span, right: float) -> None:
        """Lay out a row for each name, and set the range of the x axis and the right margin."""
        self.names = names
        widest = max((paint.width_of(name, 12) for name in names), default=0)
        left = min(max(widest, 36) + 12, self.canvas.width() * self.WIDEST_NAMES)
        spare = max(self.canvas.height() - AXIS_HEIGHT - self.FOOT - self.TALLEST_ROW * len(names), 0)
        self.set_view(x, (-0.5, len(names) - 0.5), QMarginsF(left, spare / 2, right, spare / 2 + self.FOOT))

    def band(self, index: int, left: float, right: float) -> QRectF:
        """Return the rectangle of a row between two x positions, in pixels."""
        return QRectF(left, self.area.top() + index * self.row_height, right - left, self.row_height)

    def highlight_row(self, painter: QPainter, index: int) -> None:
        paint.box(painter, self.band(index, 0, self.canvas.width() - 4), theme.color("accent", 0.09), 6)

    def row_at(self, position: QPointF) -> int | None:
        index = round(self.to_data(position).y())
        return index if 0 <= index < len(self.names) else None

    def annotate(self, painter: QPainter) -> None:
        for index, name in enumerate(self.names):
            area = self.band(index, 0, self.area.left() - 10)
            paint.write(painter, area, name, "text", 12, paint.RIGHT, cut=paint.MIDDLE)

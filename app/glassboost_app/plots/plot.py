"""Charts with axes. pyqtgraph frames the data; words are painted over it, since its own text reads HTML."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QWheelEvent

from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.marks import paint_line, paint_tag, placed
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

AXIS_HEIGHT = 20
MOST_POINTS = 400  # of a curve by round
FARTHEST = 1e4  # pixels; Qt takes long over what lies far outside the picture
Span = tuple[float, float]


def padded(values: Any, share: float = 0.07) -> Span:
    """A span that holds the finite values, with a share of itself to spare at each end."""
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)].clip(-1e300, 1e300)  # so that their distance is finite too
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 1)
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1  # rounding is not a change
    return low - share * span, high + share * span


def thinned_rounds(last: int, *kept: int) -> np.ndarray:
    """Squares crowd the points towards the start, where the curves bend most."""
    thinned = np.append(np.linspace(0, 1, MOST_POINTS) ** 2 * last, kept)
    return np.arange(last + 1) if last < MOST_POINTS else np.unique(thinned.astype(int))


class Axis(pg.AxisItem):
    """A few round numbers on faint grid lines."""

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
        apart = 52 if self.orientation == "bottom" else 34
        least = max(abs(high - low) * apart / max(pixels, apart), self.smallest_step, 1e-300)
        power = 10.0 ** math.floor(math.log10(least))
        return [(next(step * power for step in (1, 2, 5, 10) if step * power >= least), 0)]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [text.tick(value, spacing) for value in values]

    def ticks(self, span: Span, pixels: float) -> list[tuple[float, str]]:
        """Those that it would show, if it were so long."""
        step = self.tickSpacing(*span, pixels)[0][0]
        values = (at * step for at in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1))
        return [(value, text.tick(value, step)) for value in values]


class _Canvas(pg.GraphicsView):
    """Scene coordinates are the widget's pixels."""

    plot: "Plot"

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.plot.annotate(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.plot.pick(event.position())

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Plot(Chart):
    """A subclass frames its data in `redraw`. It adds pyqtgraph items to `box`, or paints in `annotate`."""

    def __init__(self, title: str) -> None:
        self.canvas = _Canvas(background=None)
        super().__init__(title, self.canvas)
        self.canvas.plot = self
        # pyqtgraph's items ask for updates as they paint, which would paint everything twice.
        self.canvas.setViewportUpdateMode(pg.GraphicsView.ViewportUpdateMode.NoViewportUpdate)
        # With a cache, drawings would get a bitmap behind them.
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
        self.box.addItem(item, ignoreBounds=True)
        return item

    def frame_data(self, x: Span, y: Span, margins: QMarginsF) -> None:
        """Show these spans in the body, less the margins and the bottom axis."""
        self.area = area = QRectF(self.canvas.rect()).marginsRemoved(margins).adjusted(0, 0, 0, -AXIS_HEIGHT)
        self.box.setGeometry(area)
        self.x_axis.setHeight(AXIS_HEIGHT)
        self.x_axis.setGeometry(QRectF(area.left(), area.bottom(), area.width(), AXIS_HEIGHT))
        self.y_axis.setWidth(area.left())
        self.y_axis.setGeometry(QRectF(0, area.top(), area.left(), area.height()))
        self.box.setRange(xRange=list(map(float, x)), yRange=list(map(float, y)), padding=0)
        self.canvas.viewport().update()

    def frame_axes(self, x: Span, y: Span, top: float = 6, right: float = 12, bottom: float = 0) -> None:
        """The same, with as much room at the left as the numbers there need."""
        ticks = self.y_axis.ticks(y, self.canvas.height() - AXIS_HEIGHT - top - bottom)
        left = max((ink.width_of(words) for _, words in ticks), default=0) + 14
        self.frame_data(x, y, QMarginsF(left, top, right, bottom))

    @np.errstate(over="ignore")
    def pixels(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Of many points at once. What is not finite becomes NaN."""
        area, ((left, right), (low, high)) = self.area, self.box.viewRange()
        x, y = (np.where(np.isfinite(each), each, np.nan) for each in np.atleast_1d(x, y))
        down = (y - low if self.box.yInverted() else high - y) / (high - low)
        across, down = (
            area.left() + (x - left) / (right - left) * area.width(),
            area.top() + down * area.height(),
        )
        return across.clip(-FARTHEST, FARTHEST), down.clip(-FARTHEST, FARTHEST)

    def to_pixels(self, x: float, y: float = 0) -> QPointF:
        return self.box.mapViewToScene(QPointF(x, y))

    def to_data(self, position: QPointF) -> QPointF:
        return self.box.mapSceneToView(position)

    def pen(self, color: str, width: float, opacity: float = 1.0) -> QPen:
        return QPen(theme.color(color, opacity), width * self.stroke, j=Qt.PenJoinStyle.RoundJoin)

    def tag_point(self, painter: QPainter, point: QPointF, words: str, color: str, fill: QColor) -> None:
        """Above it, where there is room."""
        centre = point + QPointF(0, -21 if point.y() - self.area.top() > 32 else 21)
        tag = ink.around(centre, min(ink.width_of(words, bold=True), 150) + 16, 20)
        paint_tag(painter, placed(tag, self.area), words, color, fill)

    def annotate(self, painter: QPainter) -> None:
        """Paint over the data, in pixels."""

    def pick(self, position: QPointF) -> None:
        """The user has clicked or dragged here."""


class RoundPlot(Plot):
    """Rounds run along the bottom. The selected one is marked, later ones are faded, a click picks one."""

    round_picked = Signal(int)

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.round = self.rounds = 0
        self.x_axis.smallest_step = 1

    def frame_rounds(self, y: Span, right: float = 12) -> None:
        last = max(self.rounds, 5)
        self.frame_axes((-0.015 * last, 1.015 * last), y, right=right)

    def paint_curve(self, painter: QPainter, rounds: np.ndarray, values: np.ndarray, pen: QPen) -> None:
        """Through these rounds of the values."""
        painter.save()
        painter.setClipRect(self.area, Qt.ClipOperation.IntersectClip)
        paint_line(painter, *self.pixels(rounds, values[rounds]), pen)
        painter.restore()

    def mark_value(
        self, painter: QPainter, round: int, value: float, color: str, is_best: bool = False
    ) -> bool:
        """A dot, or a ring for the best round. It tells whether the point is in the picture."""
        point = self.to_pixels(round, value)
        if not (math.isfinite(value) and self.area.contains(point)):
            return False
        ink.dot(painter, point, 5.5 if is_best else 3.5, theme.color(color))
        if is_best:
            ink.dot(painter, point, 3.2, theme.color("surface"))
        return True

    def round_tip(self, round: int) -> str:
        return f"Round {round:,}" if round else "Before the first tree"

    def round_at(self, position: QPointF) -> int:
        return min(max(round(self.to_data(position).x()), 0), self.rounds)

    def pick(self, position: QPointF) -> None:
        if self.area.adjusted(-8, 0, 8, AXIS_HEIGHT).contains(position):
            self.round_picked.emit(self.round_at(position))

    def mark_round(self, painter: QPainter, x: float, veil: float = 0.55) -> None:
        across = self.to_pixels(x).x()
        later = QRectF(QPointF(across, self.area.top()), self.area.bottomRight())
        painter.fillRect(later, theme.color("surface", veil))
        painter.setPen(theme.color("accent_text"))
        painter.drawLine(QLineF(across // 1 + 0.5, self.area.top(), across // 1 + 0.5, self.area.bottom()))


class RowPlot(Plot):
    """One named row for each of as many things as fit, from the top down. Row i is centred on y = i."""

    LOWEST_ROW, TALLEST_ROW = 21, 46
    WIDEST_NAMES = 0.34  # as a share of the width

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.names: Sequence[str] = ()
        self.y_axis.hide()
        self.box.invertY()

    @property
    def capacity(self) -> int:
        height = self.canvas.height() - AXIS_HEIGHT
        return max(int(height // (self.LOWEST_ROW + max(height - 240, 0) / 45)), 1)

    @property
    def row_height(self) -> float:
        return self.area.height() / max(len(self.names), 1)

    def frame_rows(self, names: Sequence[str], x: Span, right: float) -> None:
        self.names = names
        widest = max((ink.width_of(name, 12) for name in names), default=0)
        left = min(max(widest, 36) + 12, self.canvas.width() * self.WIDEST_NAMES)
        spare = max(self.canvas.height() - AXIS_HEIGHT - self.TALLEST_ROW * len(names), 0)
        self.frame_data(x, (-0.5, len(names) - 0.5), QMarginsF(left, spare / 2, right, spare / 2))

    def band(self, index: int, left: float, right: float) -> QRectF:
        return QRectF(left, self.area.top() + index * self.row_height, right - left, self.row_height)

    def row_at(self, position: QPointF) -> int | None:
        index = round(self.to_data(position).y())
        return index if 0 <= index < len(self.names) else None

    def annotate(self, painter: QPainter) -> None:
        for index, name in enumerate(self.names):
            area = self.band(index, 0, self.area.left() - 10)
            ink.write(painter, area, name, "text", 12, ink.RIGHT, cut=ink.MIDDLE)

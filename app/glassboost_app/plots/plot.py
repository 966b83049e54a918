"""Charts with axes. pyqtgraph draws the data; words are painted over it, since its own text reads HTML."""

import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent

from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

AXIS_HEIGHT = 20
Span = tuple[float, float]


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
    """A subclass adds pyqtgraph items to `box` and calls `frame_data` from `redraw`."""

    def __init__(self, title: str) -> None:
        self.canvas = _Canvas(background=None)
        super().__init__(title, self.canvas)
        self.canvas.plot = self
        # pyqtgraph's items ask for updates as they paint, which would paint everything twice.
        self.canvas.setViewportUpdateMode(pg.GraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self.canvas.setCacheMode(
            pg.GraphicsView.CacheModeFlag.CacheNone
        )  # or drawings get a bitmap behind them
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

    def to_pixels(self, x: float, y: float = 0) -> QPointF:
        return self.box.mapViewToScene(QPointF(x, y))

    def to_data(self, position: QPointF) -> QPointF:
        return self.box.mapSceneToView(position)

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
        left = min(max(widest, 36) + 12, self.canvas.width() * 0.34)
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

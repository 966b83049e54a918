"""The base class of charts that have no axes."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.plots.chart import Chart


class _PaintedCanvas(QWidget):
    """The body of a `PaintedChart`, which passes painting, clicks and scrolling on to it."""

    chart: "PaintedChart"
    _pending_steps = 0.0  # a touchpad sends a step in many small parts

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.chart.draw(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.chart.pick(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._pending_steps -= (event.angleDelta().x() + event.angleDelta().y()) / 60
        steps = int(self._pending_steps)
        self._pending_steps -= steps
        self.chart.scroll_by(steps)


class PaintedChart(Chart):
    """A chart that paints its whole body with a QPainter, in `draw`."""

    def __init__(self, title: str) -> None:
        canvas = _PaintedCanvas()
        super().__init__(title, canvas)
        canvas.chart = self

    def redraw(self) -> None:
        self.body.update()

    def draw(self, painter: QPainter) -> None:
        """Paint the body."""
        raise NotImplementedError

    def pick(self, position: QPointF) -> None:
        """Handle a left click at this position."""

    def scroll_by(self, steps: int) -> None:
        """Handle scrolling. One notch of a mouse wheel is two steps."""

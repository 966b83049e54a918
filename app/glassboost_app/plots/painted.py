"""Charts without axes, which paint themselves."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.plots.chart import Chart


class _Canvas(QWidget):
    chart: "PaintedChart"
    _turned = 0.0  # a touchpad sends a step in many small parts

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.chart.draw(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.chart.pick(event.position())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._turned -= (event.angleDelta().x() + event.angleDelta().y()) / 60
        steps = int(self._turned)
        self._turned -= steps
        self.chart.turn(steps)


class PaintedChart(Chart):
    def __init__(self, title: str) -> None:
        sheet = _Canvas()
        super().__init__(title, sheet)
        sheet.chart = self

    def redraw(self) -> None:
        self.body.update()

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def pick(self, position: QPointF) -> None:
        """The user has clicked here."""

    def turn(self, steps: int) -> None:
        """The user has scrolled: two steps for each notch of a wheel."""

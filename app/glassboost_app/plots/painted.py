"""Charts without axes, which paint themselves."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.plots.chart import Chart


class _Sheet(QWidget):
    chart: "PaintedChart"

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.chart.draw(painter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.chart.pick(event.position())


class PaintedChart(Chart):
    def __init__(self, title: str) -> None:
        sheet = _Sheet()
        super().__init__(title, sheet)
        sheet.chart = self

    def redraw(self) -> None:
        self.body.update()

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def pick(self, position: QPointF) -> None:
        """The user has clicked here."""

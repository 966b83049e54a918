"""The base class that gives the lessons' plots a title on each axis."""

from PySide6.QtCore import QMarginsF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app.plots.plot import Plot, Span
from glassboost_app.widgets import paint

TITLE_HEIGHT = 14  # pixels


class TitledPlot(Plot):
    """A plot that keeps room for `x_title` and `y_title`, and paints them. An empty title takes no room.

    To add titles to another kind of plot, list this class before it among the bases.
    """

    x_title = y_title = ""

    def set_view(self, x: Span, y: Span, margins: QMarginsF) -> None:
        room = QMarginsF(TITLE_HEIGHT * bool(self.y_title), 0, 0, TITLE_HEIGHT * bool(self.x_title))
        super().set_view(x, y, margins + room)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        self.paint_titles(painter)

    def paint_titles(self, painter: QPainter) -> None:
        """Centre each title on its axis. A long one may also use the room beside the axis."""
        width, height, centre = self.canvas.width(), self.canvas.height(), self.area.center()
        below = min(self.area.bottom() + 19, height - TITLE_HEIGHT)
        _write(painter, self.x_title, centre.x(), width, below)
        painter.save()
        painter.translate(0, height)
        painter.rotate(-90)
        _write(painter, self.y_title, height - centre.y(), height, 0)
        painter.restore()


def _write(painter: QPainter, words: str, centre: float, room: float, top: float) -> None:
    width = min(paint.width_of(words), room)
    left = min(max(centre - width / 2, 0), room - width)
    paint.write(painter, QRectF(left, top, width, TITLE_HEIGHT), words, align=paint.CENTRE)

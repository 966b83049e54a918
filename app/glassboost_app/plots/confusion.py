"""The confusion matrix chart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from glassboost_app import text
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

HEADING = 36  # pixels
MOST_CELLS = 30  # across; more are painted as one image
LARGEST_CELL = 130  # pixels high
TWO_LINES = 38  # pixels that a cell needs to name its outcome too
OUTCOMES = (("rightly passed", "false alarms"), ("misses", "hits"))


def _amount(weight: float) -> str:
    """Format a cell's row count, or its sum of weights."""
    return f"{weight:,.0f}" if weight % 1 == 0 and weight < 1e9 else text.number(weight)


class ConfusionChart(PaintedChart):
    """A matrix of actual against predicted classes. Each cell is shaded by its share of the actual class."""

    def __init__(self) -> None:
        super().__init__("Confusion matrix")

    def show_confusion(self, table: pd.DataFrame, caption: str) -> None:
        self._table, self.cells, self._names = table, table.to_numpy(), list(table.index)
        totals = self.cells.sum(axis=1, keepdims=True)
        self._shares = self.cells / np.where(totals > 0, totals, 1)
        self.present(caption)

    def _area(self) -> QRectF:
        """Return the rectangle of the cells, without the labels."""
        width, height = self.body.width(), self.body.height()
        widest = max(paint.width_of(name, 12) for name in self._names[:MOST_CELLS])
        left = min(max(widest, 36) + 10, width * 0.28)
        used = min(height - HEADING - 4, LARGEST_CELL * len(self._names))
        return QRectF(left, HEADING + (height - HEADING - 4 - used) / 2, width - left - 4, used)

    def draw(self, painter: QPainter) -> None:
        area, count = self._area(), len(self._names)
        width, height = area.width() / count, area.height() / count
        heading = QRectF(area.left(), area.top() - HEADING, area.width(), HEADING / 2)
        paint.write(painter, heading, "Predicted", "faint", align=paint.CENTRE)
        paint.write(
            painter, QRectF(0, heading.bottom(), area.left() - 8, 18), "Actual", "faint", align=paint.RIGHT
        )
        size = 12 if height >= 15 else 9
        across, down = int(np.ceil(14 / width)), int(np.ceil(9 / height))  # every so many classes is named
        for at, name in enumerate(self._names):
            if at % across == 0:
                top = QRectF(area.left() + at * width, heading.bottom(), width * across, HEADING / 2)
                paint.write(painter, top, name, "text", size, paint.CENTRE, cut=paint.MIDDLE)
            if at % down == 0:
                side = QRectF(0, area.top() + at * height, area.left() - 8, height)
                paint.write(painter, side, name, "text", size, paint.RIGHT, cut=paint.MIDDLE)
        if count > MOST_CELLS:
            return painter.drawImage(area, self._image())
        gap = 2 if height > 24 else 0.5
        for row, column in np.ndindex(count, count):
            cell = QRectF(area.left() + column * width, area.top() + row * height, width, height)
            self._paint_cell(painter, cell.adjusted(gap, gap, -gap, -gap), row, column)

    def _paint_cell(self, painter: QPainter, cell: QRectF, row: int, column: int) -> None:
        weight, share = self.cells[row, column], self._shares[row, column]
        fill = theme.blend("surface", "accent" if row == column else "up", 0.1 + 0.45 * share**0.7)
        if cell.height() <= 24:
            painter.fillRect(cell, fill if weight else theme.color("raised", 0.5))
        else:
            paint.box(painter, cell, fill if weight else theme.color("raised", 0.5), 6)
        if len(self._names) == 2 and cell.height() >= TWO_LINES:
            paint.write(
                painter, cell.translated(0, -10), _amount(weight), "text", 19, paint.CENTRE, bold=True
            )
            words = f"{OUTCOMES[row][column]} · {text.percent(share)}"
            paint.write(painter, cell.translated(0, 12), words, "text", 11, paint.CENTRE)
        elif weight and cell.height() >= 11:
            size = 12 if cell.height() >= 16 else 9
            if paint.width_of(_amount(weight), size) <= cell.width():
                paint.write(painter, cell, _amount(weight), "text", size, paint.CENTRE)

    def _image(self) -> QImage:
        """Return the matrix as an image with one pixel per cell, for when there are many classes."""
        count = len(self._names)
        indices = np.ceil(self._shares**0.4 * 255).astype(np.uint8).tobytes()
        image = QImage(indices, count, count, count, QImage.Format.Format_Indexed8)
        image.setColorTable([theme.blend("raised", "accent", at / 255).rgb() for at in range(256)])
        return image.convertToFormat(QImage.Format.Format_RGB32)

    def tip(self, position: QPointF) -> Sequence[str]:
        area, count = self._area(), len(self._names)
        row = int((position.y() - area.top()) / area.height() * count // 1)
        column = int((position.x() - area.left()) / area.width() * count // 1)
        if not (0 <= row < count and 0 <= column < count):
            return ()
        return [
            f"Actual: {self._names[row]}",
            f"Predicted: {self._names[column]}",
            f"{_amount(self.cells[row, column])}, or {text.percent(self._shares[row, column])} of that class",
        ]

    def table(self) -> pd.DataFrame:
        return self._table.add_prefix("predicted_").rename_axis(columns=None).reset_index()

"""The lessons' version of the strip of trees."""

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

import glassboost as gb
from glassboost_app.plots.learn.scatter import heat_map_image
from glassboost_app.plots.tree_strip import TreeStrip
from glassboost_app.theme import theme

HEIGHT = 120


class Thumbnails(TreeStrip):
    """A strip of trees in which each thumbnail shows what the tree adds to the prediction at every x."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(HEIGHT)
        self._seen_capacity = 0

    def show_sum(self, model: gb.Model, round: int, added: np.ndarray, caption: str) -> None:
        """Show a model's trees. `added` has shape (trees, x) for one feature, or (trees, y, x) for two."""
        self._pictures, self._largest = added, float(np.abs(added[0]).max()) or 1.0
        self.show_trees(model, round, 0, None, caption)

    def redraw(self) -> None:
        if self.capacity != self._seen_capacity:  # keep the round in sight
            self._seen_capacity, self.first_round = self.capacity, self.round - self.capacity // 2
        super().redraw()

    def paint_thumbnail(self, painter: QPainter, round: int, area: QRectF) -> None:
        """Paint what a tree adds, on the first tree's scale. A square root keeps later trees visible."""
        shares = np.clip(self._pictures[round - 1] / self._largest, -1, 1)
        shares, area = np.sign(shares) * np.sqrt(np.abs(shares)), area.adjusted(1, -2, -1, 1)
        if shares.ndim == 2:
            return painter.drawImage(area, heat_map_image(shares, 0.85))
        middle, pitch = area.center().y(), area.width() / len(shares)
        starts = np.flatnonzero(np.diff(shares, prepend=np.nan) != 0)
        for start, end in zip(starts, [*starts[1:], len(shares)], strict=True):
            bar = QRectF(
                area.left() + start * pitch, middle, (end - start) * pitch, -shares[start] * area.height() / 2
            )
            painter.fillRect(bar.normalized(), theme.color("up" if shares[start] > 0 else "down", 0.85))
        painter.setPen(theme.color("outline"))
        painter.drawLine(QLineF(area.left(), middle, area.right(), middle))

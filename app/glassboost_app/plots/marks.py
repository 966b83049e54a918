"""Functions that paint dots, lines and labels at pixel positions.

They pass thousands of points to Qt in one call, and leave out those that are not finite.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QPen, QPixmap

from glassboost_app.theme import theme
from glassboost_app.widgets import paint

REACH = 8  # pixels from a dot within which it is pointed at
BATCH = 200  # in SVG and PDF, this many dots at a time are grouped by colour


def _is_vector(painter: QPainter) -> bool:
    """Return whether the painter writes SVG or PDF, rather than pixels."""
    return painter.paintEngine().type() != QPaintEngine.Type.Raster


def _packed(kind: type, fields: np.ndarray) -> Any:
    """Return an array of Qt objects, one per row of `fields`, made without a Python call for each."""
    packed = pg.Qt.internals.PrimitiveArray(kind, fields.shape[1])
    packed.resize(len(fields))
    packed.ndarray()[:] = fields
    return packed


def nearest(x: np.ndarray, y: np.ndarray, position: QPointF, reach: float = REACH) -> int | None:
    """Return the index of the dot nearest to a position, or None if none is within `reach` pixels."""
    distances = np.nan_to_num(np.hypot(x - position.x(), y - position.y()), nan=np.inf)
    return int(distances.argmin()) if distances.min() <= reach else None


def paint_dots(
    painter: QPainter, x: np.ndarray, y: np.ndarray, color_indices: Any, colors: Sequence[QColor], size: float
) -> None:
    """Paint dots of diameter `size`. `color_indices` index `colors`: one for each dot, or one for all."""
    dots = np.column_stack(np.broadcast_arrays(x, y, color_indices))[np.isfinite(x + y)]
    if not len(dots):
        return None
    if _is_vector(painter):
        return _paint_vector_dots(painter, dots, colors, size)
    scale = painter.deviceTransform().m11()  # the screen's pixel ratio, times any zoom
    side = int(size * scale) + 2
    sprites = QPixmap(side * len(colors), side)
    sprites.fill(Qt.GlobalColor.transparent)
    with QPainter(sprites) as sprite_painter:
        sprite_painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for place, color in enumerate(colors):
            paint.dot(sprite_painter, QPointF((place + 0.5) * side, side / 2), size * scale / 2, color)
    shared = 0, side, side, 1 / scale, 1 / scale, 0, 1  # top, width, height, scales, rotation, opacity
    fields = np.hstack([dots * (1, 1, side), np.tile(shared, (len(dots), 1))])
    fragments = _packed(QPainter.PixmapFragment, fields)
    arguments: Any = (*fragments.drawargs(), sprites)
    painter.drawPixmapFragments(*arguments)


def _paint_vector_dots(painter: QPainter, dots: np.ndarray, colors: Sequence[QColor], size: float) -> None:
    """Paint dots as true circles. In a PDF they are made opaque, which is several times faster."""
    if painter.paintEngine().type() == QPaintEngine.Type.Pdf:
        colors = [_flattened(color) if color.alphaF() > 0.7 else color for color in colors]
    for batch in np.split(dots, range(BATCH, len(dots), BATCH)):
        for index in np.unique(batch[:, 2]):
            painter.setPen(QPen(colors[int(index)], size, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(pg.functions.arrayToQPolygonF(*batch[batch[:, 2] == index, :2].T))


def _flattened(color: QColor) -> QColor:
    """Return the opaque colour that a translucent one appears as on the background."""
    over, under = (np.array(each.getRgbF())[:3] for each in (color, theme.color("surface")))
    return QColor.fromRgbF(*under + color.alphaF() * (over - under))


def paint_strokes(painter: QPainter, ends: np.ndarray, pen: QPen) -> None:
    """Paint separate line segments. Each row of `ends` is (x1, y1, x2, y2)."""
    strokes = _packed(QLineF, ends[np.isfinite(ends).all(axis=1)])
    painter.setPen(pen)
    painter.drawLines(*strokes.drawargs())


def paint_line(painter: QPainter, x: np.ndarray, y: np.ndarray, pen: QPen) -> None:
    """Paint a line through the points.

    On screen a solid line is painted as separate segments, because Qt is slow to join those of a wide pen.
    Their square caps close the gaps.
    """
    if pen.style() == Qt.PenStyle.SolidLine and not _is_vector(painter):
        paint_strokes(painter, np.column_stack([x[:-1], y[:-1], x[1:], y[1:]]), pen)
    else:
        painter.strokePath(pg.arrayToQPath(x, y, "finite"), pen)


def paint_ring(painter: QPainter, centre: QPointF) -> None:
    """Paint the ring that marks one point, such as the picked row."""
    for radius, color in ((6.5, "surface"), (5, "text"), (2.8, "surface")):
        paint.dot(painter, centre, radius, theme.color(color))


def place_label(label: QRectF, area: QRectF, taken: Sequence[QRectF] = ()) -> QRectF:
    """Move a label into the area, and then up or down as little as clears the `taken` ones, if it can."""
    label = QRectF(label)
    label.moveLeft(min(max(label.left(), area.left()), area.right() - label.width()))
    wanted = min(max(label.top(), area.top()), area.bottom() - label.height())
    tops = [wanted, *(top for each in taken for top in (each.top() - label.height(), each.bottom()))]
    for top in sorted(tops, key=lambda top: abs(top - wanted)):
        label.moveTop(top)
        inner = label.adjusted(0.1, 0.1, -0.1, -0.1)
        if area.contains(inner) and not any(map(inner.intersects, taken)):
            return label
    label.moveTop(wanted)
    return label


def paint_tag(painter: QPainter, tag: QRectF, words: str, color: str, fill: QColor, size: int = 11) -> None:
    """Paint a label in bold on a rounded background."""
    paint.box(painter, tag, fill, tag.height() / 2)
    paint.write(painter, tag.adjusted(3, 0, -3, 0), words, color, size, paint.CENTRE, bold=True)

"""Dots, lines and tags at pixel positions. Thousands go in one call, and what is not finite is left out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QPen, QPixmap

from glassboost_app.theme import theme
from glassboost_app.widgets import ink

REACH = 8  # pixels from a dot within which it is pointed at
LAYER = 200  # dots of a drawing that may be put in order of colour


def _is_drawing(painter: QPainter) -> bool:
    return painter.paintEngine().type() != QPaintEngine.Type.Raster


def _packed(kind: type, fields: np.ndarray) -> Any:
    """One Qt object for each row of numbers, without a call for each."""
    packed = pg.Qt.internals.PrimitiveArray(kind, fields.shape[1])
    packed.resize(len(fields))
    packed.ndarray()[:] = fields
    return packed


def nearest(x: np.ndarray, y: np.ndarray, position: QPointF, reach: float = REACH) -> int | None:
    """The place of the dot that is pointed at."""
    distances = np.nan_to_num(np.hypot(x - position.x(), y - position.y()), nan=np.inf)
    return int(distances.argmin()) if distances.min() <= reach else None


def paint_dots(
    painter: QPainter, x: np.ndarray, y: np.ndarray, shades: Any, colors: Sequence[QColor], size: float
) -> None:
    """`shades` index `colors`: one for each dot, or one for all."""
    dots = np.column_stack(np.broadcast_arrays(x, y, shades))[np.isfinite(x + y)]
    if not len(dots):
        return None
    if _is_drawing(painter):
        return _draw_dots(painter, dots, colors, size)
    scale = painter.deviceTransform().m11()  # the screen's pixel ratio, times any zoom
    side = int(size * scale) + 2
    stamps = QPixmap(side * len(colors), side)
    stamps.fill(Qt.GlobalColor.transparent)
    with QPainter(stamps) as stamper:
        stamper.setRenderHint(QPainter.RenderHint.Antialiasing)
        for place, color in enumerate(colors):
            ink.dot(stamper, QPointF((place + 0.5) * side, side / 2), size * scale / 2, color)
    alike = 0, side, side, 1 / scale, 1 / scale, 0, 1  # top, width, height, scales, rotation, opacity
    fields = np.hstack([dots * (1, 1, side), np.tile(alike, (len(dots), 1))])
    fragments = _packed(QPainter.PixmapFragment, fields)
    arguments: Any = (*fragments.drawargs(), stamps)
    painter.drawPixmapFragments(*arguments)


def _draw_dots(painter: QPainter, dots: np.ndarray, colors: Sequence[QColor], size: float) -> None:
    """As circles, which stay sharp. In a PDF an opaque one is several times as quick to write."""
    if painter.paintEngine().type() == QPaintEngine.Type.Pdf:
        colors = [_flattened(color) if color.alphaF() > 0.7 else color for color in colors]
    for layer in np.split(dots, range(LAYER, len(dots), LAYER)):
        for shade in np.unique(layer[:, 2]):
            painter.setPen(QPen(colors[int(shade)], size, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(pg.functions.arrayToQPolygonF(*layer[layer[:, 2] == shade, :2].T))


def _flattened(color: QColor) -> QColor:
    """As it looks on the surface."""
    over, under = (np.array(each.getRgbF())[:3] for each in (color, theme.color("surface")))
    return QColor.fromRgbF(*under + color.alphaF() * (over - under))


def paint_strokes(painter: QPainter, ends: np.ndarray, pen: QPen) -> None:
    """Each row of `ends` is x, y, x, y."""
    strokes = _packed(QLineF, ends[np.isfinite(ends).all(axis=1)])
    painter.setPen(pen)
    painter.drawLines(*strokes.drawargs())


def paint_line(painter: QPainter, x: np.ndarray, y: np.ndarray, pen: QPen) -> None:
    """Joining the segments of a wide pen is slow, and so are round caps. Square ones close the gaps."""
    if pen.style() == Qt.PenStyle.SolidLine and not _is_drawing(painter):
        paint_strokes(painter, np.column_stack([x[:-1], y[:-1], x[1:], y[1:]]), pen)
    else:
        painter.strokePath(pg.arrayToQPath(x, y, "finite"), pen)


def paint_ring(painter: QPainter, centre: QPointF) -> None:
    """The mark of the picked row."""
    for radius, color in ((6.5, "surface"), (5, "text"), (2.8, "surface")):
        ink.dot(painter, centre, radius, theme.color(color))


def placed(label: QRectF, area: QRectF, taken: Sequence[QRectF] = ()) -> QRectF:
    """Moved into the area, and then up or down by as little as clears the others, if anything does."""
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
    ink.box(painter, tag, fill, tag.height() / 2)
    ink.write(painter, tag.adjusted(3, 0, -3, 0), words, color, size, ink.CENTRE, bold=True)

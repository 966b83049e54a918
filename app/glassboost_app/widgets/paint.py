"""QPainter helpers for text, boxes and dots, shared by the charts and the table cells."""

import re
from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from glassboost_app.theme import theme

LEFT, CENTRE, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
MIDDLE = Qt.TextElideMode.ElideMiddle  # elide names in the middle: long ones often share a beginning
_SIGN = re.compile("( [−+×÷&] )")  # between the columns in the name of a generated feature


@cache
def font_and_metrics(size: int, bold: bool, italic: bool = False) -> tuple[QFont, QFontMetricsF]:
    """Return the theme's font at a size in pixels, and its metrics."""
    font = theme.font(size, bold)
    font.setItalic(italic)
    return font, QFontMetricsF(font)


@cache
def _flags(align: Qt.AlignmentFlag) -> int:
    return align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip


def width_of(words: str, size: int = 11, bold: bool = False) -> float:
    """Return the width in pixels that `write` needs to draw a text in full."""
    return font_and_metrics(size, bold)[1].horizontalAdvance(words) + 1


def write(
    painter: QPainter,
    area: QRectF,
    words: str,
    color: str = "muted",
    size: int = 11,
    align: Qt.AlignmentFlag = LEFT,
    bold: bool = False,
    cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> None:
    """Draw one line of plain text in a theme colour, centred vertically and elided to fit the area."""
    font, metrics = font_and_metrics(size, bold)
    painter.setFont(font)
    painter.setPen(theme.color(color))
    painter.drawText(area, _flags(align), elided(words, metrics, cut, area.width()))


def elided(words: str, metrics: QFontMetricsF, cut: Qt.TextElideMode, width: float) -> str:
    """Return a text shortened to a width. A name such as "debt ÷ income" keeps its signs if there is room."""
    short = metrics.elidedText(words, cut, width)
    if short == words or cut != MIDDLE:
        return short
    parts = _SIGN.split(words)
    room = width - sum(map(metrics.horizontalAdvance, parts[1::2]))
    names = sorted(range(0, len(parts), 2), key=lambda place: metrics.horizontalAdvance(parts[place]))
    for done, place in enumerate(names):  # the shortest first, which leaves its spare room to the others
        parts[place] = metrics.elidedText(parts[place], cut, room / (len(names) - done))
        room -= metrics.horizontalAdvance(parts[place])
    return "".join(parts) if all(part.strip("…") for part in parts) else short


def box(painter: QPainter, area: QRectF, fill: QColor, radius: float = 2, edge: QColor | None = None) -> None:
    """Draw a filled rectangle with rounded corners, and an outline if `edge` is given."""
    painter.setPen(edge or Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(area, radius, radius)


def dot(painter: QPainter, centre: QPointF, radius: float, fill: QColor) -> None:
    """Draw a filled circle."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawEllipse(centre, radius, radius)


def around(centre: QPointF, width: float, height: float) -> QRectF:
    """Return the rectangle of this size that is centred on a point."""
    return QRectF(centre.x() - width / 2, centre.y() - height / 2, width, height)

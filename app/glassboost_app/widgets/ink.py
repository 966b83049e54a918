"""Painting that charts and table cells share."""

from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from glassboost_app.theme import theme

LEFT, CENTRE, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
MIDDLE = Qt.TextElideMode.ElideMiddle  # for names: long ones often share a beginning


@cache
def _font(size: int, bold: bool) -> tuple[QFont, QFontMetricsF]:
    return (font := theme.font(size, bold)), QFontMetricsF(font)


@cache
def _flags(align: Qt.AlignmentFlag) -> int:
    return align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip


def width_of(words: str, size: int = 11, bold: bool = False) -> float:
    return _font(size, bold)[1].horizontalAdvance(words) + 1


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
    """Draw one line of plain text, shortened to fit."""
    font, metrics = _font(size, bold)
    painter.setFont(font)
    painter.setPen(theme.color(color))
    painter.drawText(area, _flags(align), metrics.elidedText(words, cut, area.width()))


def box(painter: QPainter, area: QRectF, fill: QColor, radius: float = 2, edge: QColor | None = None) -> None:
    painter.setPen(edge or Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(area, radius, radius)


def dot(painter: QPainter, centre: QPointF, radius: float, fill: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawEllipse(centre, radius, radius)


def around(centre: QPointF, width: float, height: float) -> QRectF:
    return QRectF(centre.x() - width / 2, centre.y() - height / 2, width, height)

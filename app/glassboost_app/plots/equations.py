"""Blocks that typeset a worked calculation: aligned equations, paragraphs of text, and bars."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPen

from glassboost_app import text
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

SIZE, LINE, GAP = 13, 17, 4
# Subscripts, and the symbols that are set in italics.
SUBSCRIPT, SYMBOL = r"_\([^()]*\)|_[^\W²]", r"(?:\b|(?<=²))[FGHLSTabfghlmnprvwxyληγαδ](?=[_²]|\b)"
_PIECES = re.compile(f"({SUBSCRIPT}|{SYMBOL})")
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignLeft


class Block(Protocol):
    """Something that can say how high it is at a given width, and paint itself in a rectangle."""

    def height(self, width: float) -> float: ...

    def paint(self, painter: QPainter, area: QRectF) -> None: ...


@dataclass(frozen=True)
class Term:
    """One part of an equation: a line of symbols and numbers, or a fraction if it has a `bottom`.

    `_L` and `_(m+1)` are subscripts. A lone `[` or `]` is drawn as tall as its line.
    """

    top: str
    bottom: str = ""
    color: str = "text"
    bold: bool = False
    size: int = SIZE

    @property
    def width(self) -> float:
        return max(self._width(self.top), self._width(self.bottom)) + 4 * bool(self.bottom)

    def paint(self, painter: QPainter, cell: QRectF) -> None:
        painter.setPen(QPen(theme.color(self.color), 1))
        x, y = cell.center().x(), cell.center().y()
        if self.top in ("[", "]"):
            hook, reach = (2 if self.top == "[" else -2), cell.height() / 2 - 1
            corners = ((hook, -reach), (-hook, -reach), (-hook, reach), (hook, reach))
            painter.drawPolyline([QPointF(x + across, y + down) for across, down in corners])
        elif self.bottom:
            painter.drawLine(QLineF(x - self.width / 2, y, x + self.width / 2, y))
            self._write(painter, self.top, x, y - LINE / 2 - 1)
            self._write(painter, self.bottom, x, y + LINE / 2 + 1)
        else:
            self._write(painter, self.top, x, y)

    def _pieces(self, words: str) -> list[tuple[str, QFont, float, float]]:
        """Split text into runs of one font, each as (text, font, width, pixels below the baseline)."""
        pieces = []
        for place, piece in enumerate(_PIECES.split(words)):
            is_subscript = piece.startswith("_")
            piece = piece.strip("_()") if is_subscript else piece
            is_italic = bool(place % 2) and not piece.isdigit()
            font, metrics = paint.font_and_metrics(self.size - 4 * is_subscript, self.bold, is_italic)
            pieces.append((piece, font, metrics.horizontalAdvance(piece), 3.0 * is_subscript))
        return pieces

    def _width(self, words: str) -> float:
        return sum(width for _, _, width, _ in self._pieces(words))

    def _write(self, painter: QPainter, words: str, x: float, y: float) -> None:
        x -= self._width(words) / 2
        for piece, font, width, drop in self._pieces(words):
            painter.setFont(font)
            painter.drawText(QPointF(x, y + self.size * 0.36 + drop), piece)
            x += width


class Equations:
    """Lines of terms in shared columns, so that each number stands under its symbol.

    The columns whose indices are in `shaded` get a background. The whole shrinks to fit a narrow area.
    """

    def __init__(self, *lines: Sequence[Term | str], shaded: Sequence[int] = ()) -> None:
        self.lines = [[Term(each) if isinstance(each, str) else each for each in line] for line in lines]
        self._washed = shaded
        self._widths = [
            max(line[place].width for line in self.lines if place < len(line)) + GAP * (1 + (place in shaded))
            for place in range(max(map(len, lines)))
        ]
        self.width = sum(self._widths)
        self._heights = [(LINE + 2) * (1 + any(term.bottom for term in line)) + 4 for line in self.lines]

    def __str__(self) -> str:
        return "\n".join(
            " ".join(
                f"{term.top} / ({term.bottom})" if term.bottom else term.top for term in line if term.top
            )
            for line in self.lines
        )

    def height(self, width: float) -> float:
        return sum(self._heights) * self._scale(width)

    def paint(self, painter: QPainter, area: QRectF) -> None:
        painter.save()
        painter.translate(area.topLeft())
        painter.scale(self._scale(area.width()), self._scale(area.width()))
        left = 0.0
        for place, width in enumerate(self._widths):
            if place in self._washed:
                paint.box(painter, QRectF(left, 0, width, sum(self._heights)), theme.color("raised", 0.7), 6)
            top = 0.0
            for line, height in zip(self.lines, self._heights, strict=True):
                if place < len(line):
                    indent = 0 if place else width - line[0].width - GAP  # right-align the left-hand side
                    line[place].paint(painter, QRectF(left + indent, top + 2, width - indent, height - 4))
                top += height
            left += width
        painter.restore()

    def _scale(self, width: float) -> float:
        return min(width / self.width, 1)


@dataclass(frozen=True)
class TextBlock:
    """A paragraph of wrapped text."""

    words: str
    color: str = "muted"
    bold: bool = False

    def __str__(self) -> str:
        return self.words

    def height(self, width: float) -> float:
        _, metrics = paint.font_and_metrics(12, self.bold)
        return metrics.boundingRect(QRectF(0, 0, width, 1e4), _WRAPPED, self.words).height()

    def paint(self, painter: QPainter, area: QRectF) -> None:
        painter.setFont(paint.font_and_metrics(12, self.bold)[0])
        painter.setPen(theme.color(self.color))
        painter.drawText(area, _WRAPPED | Qt.TextFlag.TextDontClip, self.words)


class Bars:
    """A few horizontal bars on one scale, each given as (name, value, colour). `remark` follows the last."""

    def __init__(self, *bars: tuple[str, float, str], remark: str = "") -> None:
        self.bars, self._remark = bars, remark

    def __str__(self) -> str:
        return "\n".join(f"{name}: {text.number(value, 7)}" for name, value, _ in self.bars) + self._remark

    def height(self, width: float) -> float:
        return LINE * len(self.bars)

    def paint(self, painter: QPainter, area: QRectF) -> None:
        values = [value for _, value, _ in self.bars]
        left = area.left() + min(
            max(paint.width_of(name, 12) for name, _, _ in self.bars) + 8, 0.55 * area.width()
        )
        low, high = min(0, *values), max(0, *values)
        scale = (area.right() - 62 - left) / (high - low or 1)
        if self._remark:
            after = area.right() - left - paint.width_of(text.number(values[-1]) + self._remark, 12) - 8
            scale = min(scale, max(after, 20) / (max(values[-1], 0) - low or math.inf) or scale)
        zero = left - low * scale
        for place, (name, value, color) in enumerate(self.bars):
            line = QRectF(area.left(), area.top() + place * LINE, area.width(), LINE)
            paint.write(painter, QRectF(line.topLeft(), QPointF(left - 6, line.bottom())), name, "muted", 12)
            bar = QRectF(zero + min(value, 0) * scale, line.top() + 4, max(abs(value) * scale, 1), LINE - 8)
            paint.box(painter, bar, theme.color(color))
            line.setLeft(bar.right() + 6)
            remark = self._remark * (place == len(self.bars) - 1)
            paint.write(painter, line, text.number(value) + remark, color if remark else "text", 12)

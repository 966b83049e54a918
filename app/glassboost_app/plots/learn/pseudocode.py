"""The chart that shows an algorithm as pseudocode, with one line lit."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from glassboost_app.plots.equations import Term
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LINE, INDENT, NUMBERS, GAP = 19, 18, 26, 16  # pixels, before scaling
LARGEST, TALLEST_LINE = 1.5, 28
VALUE_SIZE = 12
VALUE_ROOM = 150  # kept even while the values are short, so that the type holds its size from line to line


class CodeLine(NamedTuple):
    """One line of pseudocode, and what it gave when it ran."""

    depth: int
    code: str
    value: str


class PseudocodeChart(PaintedChart):
    """Numbered lines of pseudocode, each with its live value at the right. `lit` is the current one."""

    def __init__(self) -> None:
        super().__init__("The algorithm")
        self.lines: Sequence[CodeLine] = ()
        self.lit: int | None = None

    def show_code(self, title: str, caption: str, lines: Sequence[CodeLine], lit: int | None) -> None:
        self.lines, self.lit = lines, lit
        self.body.setAccessibleDescription("" if lit is None else f"Line {lit + 1}: {lines[lit].code}")
        self.present(caption, title=title)

    def draw(self, painter: QPainter) -> None:
        code_width = NUMBERS + max(INDENT * line.depth + Term(line.code).width for line in self.lines) + GAP
        width, height = self.body.width(), self.body.height()
        scale = min(width / (code_width + VALUE_ROOM), height / (LINE * len(self.lines)), LARGEST)
        painter.scale(scale, scale)
        pitch = min(height / scale / len(self.lines), TALLEST_LINE)
        for place, line in enumerate(self.lines):
            band, is_lit = QRectF(0, place * pitch, width / scale, pitch), place == self.lit
            if is_lit:
                paint.box(painter, band, theme.color("accent_wash"), 4)
                paint.box(painter, QRectF(0, band.top(), 3, pitch), theme.color("accent"), 1.5)
            number = QRectF(0, band.top(), NUMBERS - 9, pitch)
            paint.write(
                painter, number, str(place + 1), "accent_text" if is_lit else "faint", align=paint.RIGHT
            )
            code = Term(line.code, color="text" if is_lit or self.lit is None else "muted")
            code.paint(painter, QRectF(NUMBERS + INDENT * line.depth, band.top(), code.width, pitch))
            color, value = "accent_text" if is_lit else "faint", band.adjusted(code_width, 0, -6, 0)
            paint.write(painter, value, line.value, color, VALUE_SIZE, paint.RIGHT, is_lit)

    def table(self) -> pd.DataFrame:
        rows = [(at + 1, line.code, line.value, at == self.lit) for at, line in enumerate(self.lines)]
        return pd.DataFrame(rows, columns=["line", "code", "value", "current"])

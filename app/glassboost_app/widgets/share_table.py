"""A table of names and numbers, in which one column also shows each row's share as a bar."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QTableView

from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView

NUMBER, SHORTEST_BAR, LONGEST_BAR, NARROWEST_NAME = 48, 24, 150, 90  # pixels
ROW_HEIGHT = 26


class ShareRow(NamedTuple):
    """The cells of a row, and the share that its bar shows. A row with no share is faint."""

    cells: Sequence[str]
    share: float
    tip: str = ""


class ShareGrid(Grid):
    """The cells of a `ShareTable`. A last column without a heading holds links."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.lines: Sequence[ShareRow] = ()

    @property
    def bar_column(self) -> int:
        return len(self.headings) - 1 - (self.headings[-1] == "")

    def words(self, row: int, column: int) -> str:
        return self.lines[row].cells[column]

    def tip(self, row: int, column: int) -> list[str]:
        return [self.words(row, 0), self.lines[row].tip]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.LEFT if column in (0, self.bar_column) else paint.RIGHT

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        words, share = self.words(row, column), self.lines[row].share
        color = "accent_text" if column > self.bar_column else "text" if share else "faint"
        if column != self.bar_column:
            return paint.write(painter, area, words, color, 12, self.alignment(column), cut=paint.MIDDLE)
        track = QRectF(area.left(), area.center().y() - 3, area.width() - NUMBER, 6)
        paint.box(painter, track, theme.color("raised"), 3)
        if share:
            track.setWidth(max(track.width() * share / max(each.share for each in self.lines), 3))
            paint.box(painter, track, theme.color("accent"), 3)
        paint.write(painter, area, words, color, 12, paint.RIGHT)


class ShareTable(GridView):
    """A view of a `ShareGrid` that fills its width. The names get the room that the numbers leave.

    Where that is too little, columns of numbers are hidden from the left, but never the last one.
    """

    grid: ShareGrid
    link_clicked = Signal(int)  # its row

    def __init__(self, parent: QObject, name: str) -> None:
        super().__init__(ShareGrid(parent), name, ROW_HEIGHT)
        self.verticalHeader().hide()
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setMinimumHeight(60)
        self.clicked.connect(self._click)

    def show_rows(self, headings: list[str], lines: Sequence[ShareRow]) -> None:
        grid = self.grid
        if (headings, lines) == (grid.headings, grid.lines):
            return
        with grid.resetting((headings, len(lines)) != (grid.headings, grid.rows)):
            grid.headings, grid.lines, grid.rows = headings, lines, len(lines)
        self.fit_columns()
        self.viewport().update()

    @property
    def full_height(self) -> int:
        """The height at which no row needs scrolling to."""
        return self.horizontalHeader().sizeHint().height() + self.grid.rows * ROW_HEIGHT + 2

    def fit_columns(self) -> None:
        grid = self.grid
        if not grid.headings:
            return
        widths = [
            max(paint.width_of(heading, 12, True), paint.width_of(max(["", *cells], key=len), 12)) + 24
            for place, heading in enumerate(grid.headings)
            for cells in [[line.cells[place] for line in grid.lines]]
        ]
        widths[grid.bar_column] = NUMBER + SHORTEST_BAR + 20
        for place in range(1, len(widths)):
            is_hidden = place < grid.bar_column - 1 and sum(widths) > self.viewport().width()
            self.setColumnHidden(place, is_hidden)
            widths[place] *= not is_hidden
        spare = self.viewport().width() - sum(widths)
        widths[grid.bar_column] += min(max(spare / 2, 0), LONGEST_BAR - SHORTEST_BAR)
        widths = [round(width) for width in widths]
        widths[0] = max(self.viewport().width() - sum(widths[1:]), NARROWEST_NAME)
        for place, width in enumerate(widths):
            if width:
                self.setColumnWidth(place, int(width))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def _click(self, index: QModelIndex) -> None:
        if index.column() > self.grid.bar_column and self.grid.words(index.row(), index.column()):
            self.link_clicked.emit(index.row())

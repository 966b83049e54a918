"""A table of cells that are already formatted, each with an optional second line."""

from PySide6.QtCore import QObject, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import QApplication

from glassboost_app.committee_words import Cell, TextTable
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView

WIDEST_COLUMN, PADDING, HEADER_HEIGHT = 240, 24, 34  # pixels


class _Cells(Grid):
    """The cells of a `TextTableView`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.lines: list[list[Cell]] = []

    def words(self, row: int, column: int) -> str:
        return " ".join(filter(None, self.lines[row][column][:2]))

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if column else paint.LEFT

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        (words, detail, is_marked), side = self.lines[row][column], self.alignment(column)
        if not detail:
            return paint.write(painter, area, words, "text", 12, side, bold=is_marked)
        paint.write(painter, area.translated(0, -7), words, "text", 12, side)
        color = "warning" if is_marked else "muted"
        paint.write(painter, area.translated(0, 8), detail, color, 11, side, bold=is_marked)


class TextTableView(GridView):
    """Shows a `TextTable` across its whole width. Copy takes all of it, for a spreadsheet."""

    def __init__(self, parent: QObject, name: str, row_height: int) -> None:
        self.cells = _Cells(parent)
        self._widths: list[float] = []
        self._is_height_set = False
        super().__init__(self.cells, name, row_height)
        self.setSelectionMode(GridView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.verticalHeader().hide()

    def prefer_rows(self, rows: int) -> None:
        """Take the height of this many rows, or less where there is no room for them."""
        self.setMaximumHeight(rows * self.verticalHeader().defaultSectionSize() + HEADER_HEIGHT)
        self._is_height_set = True
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        hint = super().sizeHint()
        return QSize(hint.width(), self.maximumHeight()) if self._is_height_set else hint

    def show_table(self, table: TextTable | None) -> None:
        headings, lines = table or ([], [])
        with self.cells.resetting(headings != self.cells.headings or len(lines) != self.cells.rows):
            self.cells.headings, self.cells.lines, self.cells.rows = headings, lines, len(lines)
        self._widths = []
        for heading, cells in zip(headings, zip(*lines, strict=True), strict=False):
            longest = max((each for cell in cells for each in (cell.words, cell.detail)), key=len)
            widest = max(paint.width_of(heading, 12, bold=True), paint.width_of(longest, 12))
            self._widths.append(min(widest + PADDING, WIDEST_COLUMN))
        self._share_width()
        self.viewport().update()

    def _share_width(self) -> None:
        spare = max(self.viewport().width() - sum(self._widths), 0)
        for at, width in enumerate(self._widths):
            self.setColumnWidth(at, int(width + spare / len(self._widths)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            return super().keyPressEvent(event)
        cells = self.cells
        lines = [[cells.words(row, at) for at in range(len(cells.headings))] for row in range(cells.rows)]
        QApplication.clipboard().setText("\n".join(map("\t".join, [cells.headings, *lines])))

"""Table models and a table view that stay fast at any number of rows."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QAbstractTableModel, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter
from PySide6.QtWidgets import QApplication, QHeaderView, QStyle, QStyledItemDelegate, QTableView

from glassboost_app import text
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

Role = Qt.ItemDataRole
LONGEST_CELL = 300  # characters


class Grid(QAbstractTableModel):
    """The base of the app's table models. A subclass sets `headings` and `rows`, and implements `words`.

    The model paints its own cells. That takes one Python call per cell, where Qt's delegate makes seven.
    """

    ruled = True  # whether a line is drawn under each row

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings: list[str] = []
        self.rows = 0

    @contextmanager
    def resetting(self, is_needed: bool = True) -> Iterator[None]:
        """Tell the views that the block replaces every cell. They then lose their selection and editor."""
        if is_needed:
            self.beginResetModel()
        yield
        if is_needed:
            self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return self.rows

    def columnCount(self, parent: Any = None) -> int:
        return len(self.headings)

    def words(self, row: int, column: int) -> str:
        """Return a cell's text."""
        raise NotImplementedError

    def tip(self, row: int, column: int) -> list[str]:
        """Return the lines of a cell's tooltip."""
        return [self.words(row, column)]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.LEFT

    def row_heading(self, row: int) -> str:
        return f"{row + 1:,}"

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        paint.write(painter, area, self.words(row, column), "text", 12, self.alignment(column))

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role == Role.ToolTipRole:
            return text.tooltip(*self.tip(index.row(), index.column()))
        return self.words(index.row(), index.column()) if role == Role.DisplayRole else None

    def headerData(self, section: int, side: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_top = side == Qt.Orientation.Horizontal
        if role == Role.DisplayRole:
            return self.headings[section] if is_top else self.row_heading(section)
        if is_top and role == Role.TextAlignmentRole:
            return self.alignment(section) | Qt.AlignmentFlag.AlignVCenter
        return text.tooltip(self.headings[section]) if is_top and role == Role.ToolTipRole else None


class _CellDelegate(QStyledItemDelegate):
    """A delegate that paints a cell's selection, rule and focus ring, and lets the `Grid` paint the rest."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        area = QRectF(option.rect)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, theme.color("accent_wash"))
        if index.model().ruled:
            painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), theme.color("grid"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & QStyle.StateFlag.State_HasFocus:
            focus_ring = area.adjusted(1.5, 1.5, -1.5, -2.5)
            paint.box(painter, focus_ring, theme.color("accent", 0), 5, theme.color("accent", 0.5))
        index.model().paint_cell(painter, area.adjusted(10, 0, -10, -1), index.row(), index.column())
        painter.restore()


class GridView(QTableView):
    """The view of a `Grid`. Its current cell can be copied, and Space or Return clicks it."""

    def __init__(self, grid: Grid, name: str, row_height: int = 26) -> None:
        super().__init__(showGrid=False, wordWrap=False, cornerButtonEnabled=False)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setModel(grid)
        self.setItemDelegate(_CellDelegate(self))
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.verticalHeader().setDefaultAlignment(paint.RIGHT | Qt.AlignmentFlag.AlignVCenter)
        self.horizontalHeader().setDefaultSectionSize(130)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideRight)
        for header in (self.verticalHeader(), self.horizontalHeader()):
            header.setHighlightSections(False)
            header.setSectionsClickable(False)  # selecting a column would visit millions of rows
        self.grid = grid

    def make_sortable(self, sort: Callable[[int, Qt.SortOrder], None]) -> None:
        """Call `sort` after a click on a heading: ascending, then descending, then with the column -1."""
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.sectionPressed.disconnect()  # or a click would select the column
        header.sectionEntered.disconnect()
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(sort)

    def fit_columns(self) -> None:
        """Size the columns to their text. For speed, only the first rows and columns are measured."""
        grid = self.grid
        for column, heading in enumerate(grid.headings[:30]):
            longest = max((grid.words(row, column) for row in range(min(grid.rows, 12))), key=len, default="")
            wanted = max(paint.width_of(heading, 12, bold=True) + 16, paint.width_of(longest, 12) + 6, 44)
            self.setColumnWidth(column, round(min(wanted, 260)) + 22)
        rows = [*range(min(grid.rows, 200)), grid.rows - 1] if grid.rows else []
        last = max([f"{max(grid.rows, 99):,}", *map(grid.row_heading, rows)], key=len)
        self.verticalHeader().setFixedWidth(round(paint.width_of(last)) + 24)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            return QApplication.clipboard().setText(self.currentIndex().data() or "")
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return) and self.currentIndex().isValid():
            return self.clicked.emit(self.currentIndex())
        super().keyPressEvent(event)


class TextGrid(Grid):
    """Cells that are already text, with the first column to the left. A tooltip gives the whole row."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cells: list[list[str]] = []

    def words(self, row: int, column: int) -> str:
        return self.cells[row][column]

    def tip(self, row: int, column: int) -> list[str]:
        return [f"{heading}: {words}" for heading, words in zip(self.headings, self.cells[row], strict=True)]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if column else paint.LEFT


class FrameGrid(Grid):
    """A table model of a DataFrame, which reads and formats only the visible cells."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.frame = pd.DataFrame()
        self._order: np.ndarray | None = None
        self._array = lru_cache(256)(lambda column: self.frame.iloc[:, column].array)
        self._cell = lru_cache(4096)(self._format)
        self.computed: Container[str] = ()  # the headings of formulas, whose numbers are shown rounded

    def show_frame(self, frame: pd.DataFrame, positions: np.ndarray | None = None) -> None:
        """Show all of a frame's rows, or only those at these positions."""
        with self.resetting():
            self.frame, self._order = frame, positions
            self.rows = len(frame if positions is None else positions)
            self.headings = list(map(str, frame.columns))
            self._array.cache_clear()
            self._cell.cache_clear()

    def _format(self, position: int, column: int) -> str:
        value = self._array(column)[position]
        if isinstance(value, float) and self.headings[column] in self.computed:
            value = float(f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}")
        return format_cell(value)

    def reorder(self, order: np.ndarray | None) -> None:
        """Show the frame's rows in this order, or in their own for None.

        The caller must repaint the view, since Qt's signals for a new order would visit every row.
        """
        self._order = order

    def position(self, row: int) -> int:
        """Return the position in the frame of the row that is shown at `row`."""
        return row if self._order is None else int(self._order[row])

    def row_heading(self, row: int) -> str:
        return super().row_heading(self.position(row))

    def words(self, row: int, column: int) -> str:
        return self._cell(self.position(row), column)

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if self._array(column).dtype.kind in "fiu" else paint.LEFT

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        words = self.words(row, column)
        paint.write(painter, area, words or "·", "text" if words else "faint", 12, self.alignment(column))


def format_cell(value: Any) -> str:
    """Format a DataFrame's value for a table cell. A missing value becomes an empty string."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, pd.Timedelta):
        return str(value).removeprefix("0 days ")
    if isinstance(value, float | np.floating):  # as a spreadsheet shows it, since it may be a code or a year
        return (
            np.format_float_positional(value, trim="-") if 1e-9 < abs(float(value)) < 1e16 else f"{value:g}"
        )
    return str(value)[:LONGEST_CELL]

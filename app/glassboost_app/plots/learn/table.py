"""The chart that shows a lesson's rows as a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QLineEdit

from glassboost import DataError
from glassboost.teaching import Toy
from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView, Role

LOWEST_ROW, TALLEST_ROW = 16, 64
SMALLEST_TYPE, LARGEST_TYPE, HEADING_TYPE = 11, 20, 14  # pixels; the last is as in style.qss
WIDEST_NUMBER = 4.6  # times the type's size; a longer number is rounded to fit
MEASURED_ROWS = 12


def without_hints(caption: str) -> str:
    """Return a chart's caption without the parts that tell the user what to click or drag."""
    return " · ".join(part for part in caption.split(" · ") if not part.lower().startswith(("click", "drag")))


def share_width(needs: Sequence[float], room: int) -> list[int]:
    """Return the widths of columns that fill `room`: equal ones, except where a column needs more."""
    shrunk = [need * min(room / sum(needs), 1) for need in needs]
    widths, left = [0] * len(needs), room
    for done, column in enumerate(sorted(range(len(needs)), key=shrunk.__getitem__, reverse=True)):
        widths[column] = min(max(math.ceil(shrunk[column]), left // (len(needs) - done)), left)
        left -= widths[column]
    return widths


@dataclass(frozen=True)
class TableSpec:
    """The content of a `TableChart`.

    `colors` styles some columns: "sign" shades each cell by its sign, and "zeros" fades the zeros.
    """

    title: str
    caption: str
    frame: pd.DataFrame
    colors: Mapping[str, str] = field(default_factory=dict)  # a theme colour, "sign" or "zeros"
    toy: Toy | None = None  # the data set whose columns can be edited


class _TableChartModel(Grid):
    """The Qt table model of a `TableChart`. It emits `typed` with the row, column and text of an edit."""

    typed = Signal(int, str, str)

    def __init__(self) -> None:
        super().__init__(None)  # type: ignore[arg-type]  # its chart becomes its parent
        self.spec, self.size = TableSpec("", "", pd.DataFrame()), 13
        self.allows_edits = True

    def show_table(self, spec: TableSpec) -> None:
        """Show new content. If the rows and headings are as before, an open editor stays open."""
        has_same_shape = (self.rows, self.headings) == (len(spec.frame), list(spec.frame.columns))
        with self.resetting(not has_same_shape):
            self.spec, self._values = spec, spec.frame.to_numpy(object)
            self.rows, self.headings = len(spec.frame), list(spec.frame.columns)

    def _is_editable(self, column: int) -> bool:
        toy = self.spec.toy
        return self.allows_edits and toy is not None and self.headings[column] in toy.train

    def words(self, row: int, column: int, digits: int = 4) -> str:
        value = self._values[row, column]
        return value if isinstance(value, str) else text.number(value, digits)

    def tip(self, row: int, column: int) -> list[str]:
        return [self.words(row, column, 8), "Click, and type another number." * self._is_editable(column)]

    def needed_widths(self, size: int) -> list[float]:
        """Return how wide each column must be, for its heading and for its cells in type of this size."""

        def cell(row: int, column: int) -> float:
            is_text = isinstance(self._values[row, column], str)
            width = paint.width_of(self.words(row, column), size, not is_text)
            return (width if is_text else min(width, WIDEST_NUMBER * size)) + size

        rows = range(min(self.rows, MEASURED_ROWS))
        return [
            max([paint.width_of(str(heading), HEADING_TYPE, True) + 6, *(cell(row, column) for row in rows)])
            for column, heading in enumerate(self.headings)
        ]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.CENTRE

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        value, color = self._values[row, column], self.spec.colors.get(self.headings[column], "text")
        box = paint.around(area.center(), min(area.width() + 12, 6.5 * self.size), area.height() * 0.76)
        if self._is_editable(column):
            paint.box(painter, box, theme.color("surface", 0), 5, theme.color("outline"))
        elif color == "sign":
            paint.box(
                painter, box, theme.blend("surface", "up" if value > 0 else "down", 0.22 * bool(value)), 5
            )
        is_bold = color not in ("text", "sign", "zeros")
        color = {"sign": "text", "zeros": "text" if value else "outline"}.get(color, color)
        area = area.adjusted(-9, 0, 9, 0)
        for digits in (4, 2, 1):  # a number is rounded to fit, never cut short
            if paint.width_of(words := self.words(row, column, digits), self.size, is_bold) <= area.width():
                break
        paint.write(painter, area, words, color, self.size, paint.CENTRE, is_bold)

    def flags(self, index: Any) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if self._is_editable(index.column()) else flags

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        if role == Role.EditRole:
            value = self._values[index.row(), index.column()]
            return "" if math.isnan(value) else f"{value:.6g}"
        return Qt.AlignmentFlag.AlignCenter if role == Role.TextAlignmentRole else super().data(index, role)

    def setData(self, index: Any, value: Any, role: int = Role.EditRole) -> bool:
        if value != self.data(index, Role.EditRole):
            self.typed.emit(index.row(), self.headings[index.column()], value)
        return True


class TableChart(Chart):
    """A small table in large type, in which the user can edit the lesson's own data."""

    edited = Signal(object)  # the new Toy
    refused = Signal(str)

    def __init__(self) -> None:
        self.cells = _TableChartModel()
        self.view = view = GridView(self.cells, "Rows")
        super().__init__("Rows", view)
        self._toy: Toy | None = None
        self.cells.setParent(self)
        self.cells.typed.connect(self._apply_edit)
        view.verticalHeader().hide()
        view.verticalHeader().setMinimumSectionSize(LOWEST_ROW)
        view.horizontalHeader().setMinimumSectionSize(20)
        view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        view.horizontalHeader().setProperty("role", "large")
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        view.clicked.connect(self._open_editor)

    def show_table(self, spec: TableSpec) -> None:
        self.cells.show_table(spec)
        self._toy = spec.toy
        self.present(spec.caption, title=spec.title)

    def allow_edits(self, allows: bool) -> None:
        """Allow or stop edits. Call it after `show_table`, whose caption may invite them."""
        self.cells.allows_edits = allows
        if not allows:
            self.caption.setText(without_hints(self.caption.text()))

    def cancel_edit(self) -> None:
        """Discard any edit that is being typed."""
        self._toy = None
        self.view.reset()

    def redraw(self) -> None:
        room = self.view.height() - self.view.horizontalHeader().sizeHint().height() - 2
        height = min(max(room // max(self.cells.rows, 1), LOWEST_ROW), TALLEST_ROW)
        scrolls = height * self.cells.rows > room
        width = self.view.width() - scrolls * self.view.verticalScrollBar().sizeHint().width()
        size = max(min(round(height * 0.42 + 3), LARGEST_TYPE), SMALLEST_TYPE)
        while sum(needs := self.cells.needed_widths(size)) > width and size > SMALLEST_TYPE:
            size -= 1
        self.cells.size = size
        for column, share in enumerate(share_width(needs, width)):
            self.view.setColumnWidth(column, share)
        self.view.verticalHeader().setDefaultSectionSize(height)
        self.view.viewport().update()

    def table(self) -> pd.DataFrame:
        return self.cells.spec.frame

    def _open_editor(self, index: Any) -> None:
        """Edit a clicked cell unless it has an editor already, as when Return ends an edit."""
        if index.flags() & Qt.ItemFlag.ItemIsEditable and not self.view.indexWidget(index):
            self.view.edit(index)
            if isinstance(box := self.view.indexWidget(index), QLineEdit):
                box.setFont(theme.font(self.cells.size))
                box.setAlignment(Qt.AlignmentFlag.AlignCenter)

    def _apply_edit(self, row: int, column: str, typed: str) -> None:
        """Put a typed number into the data, or emit `refused`. An empty cell is a missing value."""
        if self._toy is None:
            return
        try:
            value = text.read_number(typed.strip() or "nan", column)
            self._toy = self._toy.changed(row, **{column: value})
        except (DataError, ValueError) as error:
            return self.refused.emit(str(error))
        self.edited.emit(self._toy)

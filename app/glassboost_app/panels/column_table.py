"""The Data page's table of columns."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHeaderView

from glassboost.data import KINDS
from glassboost.project import FEATURE, ID, IGNORED, LEARNED, TASK_ROLES, TIME_ONLY
from glassboost_app import text
from glassboost_app.panels.columns import ColumnGrid
from glassboost_app.plots.distribution import paint_bars
from glassboost_app.setting_words import constraint_sentence
from glassboost_app.state.project import OpenProject
from glassboost_app.state.table_summary import ColumnState
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.magnifier import popup_menu
from glassboost_app.widgets.tables import GridView

NAME, KIND, ROLE, MISSING, SHAPE, RELATION, DIRECTION = range(7)
WIDTHS = {KIND: 86, ROLE: 88, MISSING: 64, SHAPE: 88, RELATION: 88, DIRECTION: 76}
DIRECTIONS = {0: "any", 1: "up", -1: "down"}
ROLES = (FEATURE, "target", "weight", "group", "time", TIME_ONLY, ID, IGNORED)


class _Columns(ColumnGrid):
    """The cells of a `ColumnTable`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Column", "Kind", "Role", "Missing", "Distribution", "Association", "Direction"]
        self.constraints: dict[str, int] = {}
        self.quantity = ""  # that they hold to one direction
        self._arrow = theme.icon("down")

    def show_lines(self, lines: tuple[ColumnState, ...]) -> None:
        super().show_lines(lines)
        self._strongest = max([0.1, *(line.summary.strength or 0 for line in lines if line.summary)])

    def direction(self, row: int) -> int | None:
        """Return the column's monotone constraint: 0 if it has none, and None if it cannot have one."""
        line = self.lines[row]
        has_order = line.summary and line.summary.has_order
        return self.constraints.get(line.name, 0) if has_order and line.role in LEARNED else None

    def sentence(self, row: int, direction: int) -> str:
        """Return what this constraint would mean for the column."""
        line = self.lines[row]
        is_number = not line.summary or line.summary.kind == "number"
        return constraint_sentence(line.name, direction, self.quantity, is_number)

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if column == MISSING else paint.LEFT

    def words(self, row: int, column: int) -> str:
        name, role, _, summary, _ = self.lines[row]
        if column in (NAME, ROLE):
            return name if column == NAME else role
        if column == DIRECTION:
            return "" if (direction := self.direction(row)) is None else DIRECTIONS[direction]
        if not summary:
            return ""
        strength = "" if summary.strength is None else f"{summary.strength:.2f}"
        missing = text.percent(summary.missing_share) if summary.missing_share else "–"
        return {KIND: summary.kind, MISSING: missing, SHAPE: summary.summary, RELATION: strength}[column]

    def tip(self, row: int, column: int) -> list[str]:
        if column == RELATION:
            return [
                "The share of the target's variance that this column alone explains, from 0 to 1.",
                "A numeric target is ranked first, so that outliers do not decide it.",
            ]
        line = self.lines[row]
        if column == DIRECTION:
            if (direction := self.direction(row)) is None:
                return ["Only a feature whose values have an order can be held to one direction."]
            return [self.sentence(row, direction), "Click to set a monotone constraint"]
        if column == KIND and line.formula:
            return ["Its kind follows from its formula"]
        if column in (KIND, ROLE):
            return [line.reason, "Click to change"]
        return [line.name, line.formula and f"= {line.formula[:600]}", self.words(row, SHAPE)]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        (name, role, reason, summary, formula), words = self.lines[row], self.words(row, column)
        is_out, has_job = role in (ID, IGNORED), role not in (ID, IGNORED, FEATURE)
        if column == NAME:
            first, second = (
                area.adjusted(0, 4, 0, -area.height() / 2 + 1),
                area.adjusted(0, area.height() / 2, 0, -4),
            )
            if formula:
                mark = QRectF(first.left(), first.center().y() - 7, 14, 14).toRect()
                theme.icon("formula", "accent_text").paint(painter, mark)
                first.adjust(18, 0, 0, 0)
            paint.write(painter, first, name, "faint" if is_out else "text", 13, cut=paint.MIDDLE)
            note = f"= {' '.join(formula.split()).lstrip('= ')}" if formula else self.words(row, SHAPE)
            paint.write(painter, second, reason or note, "faint")
        elif column in (KIND, ROLE, DIRECTION) and words:
            is_marked = has_job if column == ROLE else column == DIRECTION and bool(self.direction(row))
            pill = paint.around(area.center(), paint.width_of(words, 12, is_marked) + 30, 22)
            pill.moveLeft(area.left() - 7)
            if is_marked:
                paint.box(painter, pill, theme.color("accent", 0.16), 11)
            color = "accent_text" if is_marked else "faint" if is_out else "muted"
            paint.write(painter, pill.adjusted(7, 0, 0, 0), words, color, 12, bold=is_marked)
            if column != KIND or not formula:
                self._arrow.paint(painter, QRectF(pill.right() - 19, pill.top() + 5, 12, 12).toRect())
        elif column == MISSING and summary:
            color = "warning" if summary.missing_share > 0.3 else "text" if summary.missing_share else "faint"
            paint.write(painter, area, words, color, 12, paint.RIGHT)
        elif column == SHAPE and summary:
            color = "outline" if is_out else "category" if summary.kind == "category" else "train"
            paint_bars(painter, area.adjusted(0, 9, 0, -8), summary.counts, color)
        elif column == RELATION and summary and summary.strength is not None:
            track = paint.around(area.adjusted(0, 0, -34, 0).center(), area.width() - 34, 6)
            paint.box(painter, track, theme.color("border"), 3)
            track.setWidth(max(track.width() * summary.strength / self._strongest, 2))
            paint.box(painter, track, theme.color("outline" if is_out else "accent"), 3)
            paint.write(painter, area, words, "muted", 12, paint.RIGHT)


class ColumnTable(GridView):
    """Lists each column's kind, role, missing values, distribution, association and monotone constraint."""

    column_picked = Signal(str)

    def __init__(self, project: OpenProject) -> None:
        self.cells = _Columns(project)
        super().__init__(self.cells, "Columns", row_height=42)
        self._project = project
        self.setSelectionBehavior(GridView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.clicked.connect(self._offer_change)

    def refresh(self) -> None:
        setup = self._project.setup
        self.cells.constraints, self.cells.quantity = setup.typed.constraints, setup.constrained_quantity
        self.cells.show_lines(setup.columns())
        self.viewport().update()

    def pick(self, name: str) -> None:
        """Make a column the current one, and scroll to it."""
        index = self.cells.index([line.name for line in self.cells.lines].index(name), NAME)
        self.setCurrentIndex(index)
        self.scrollTo(index)

    def resizeEvent(self, event: Any) -> None:
        for column, width in WIDTHS.items():
            self.setColumnWidth(column, round(width * min(max(self.width() / 800, 1), 1.7)))
        super().resizeEvent(event)

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if current.isValid():
            self.column_picked.emit(self.cells.lines[current.row()].name)

    def _offer_change(self, index: QModelIndex) -> None:
        """Open a menu of kinds, roles or directions under the cell that was clicked."""
        setup, row, name = self._project.setup, index.row(), self.cells.lines[index.row()].name
        if index.column() == DIRECTION and (direction := self.cells.direction(row)) is not None:
            ways = {self.cells.sentence(row, way): partial(self._constrain, row, way) for way in DIRECTIONS}
            return self._open_menu(index, ways, self.cells.sentence(row, direction))
        if index.column() != ROLE and (index.column() != KIND or self.cells.lines[row].formula):
            return
        with_loss = TASK_ROLES.get(setup.task or "", ())[:1]
        options = KINDS if index.column() == KIND else tuple(dict.fromkeys((*ROLES, *with_loss)))
        change = self._set_kind if index.column() == KIND else setup.set_role
        self._open_menu(index, {option: partial(change, option, name) for option in options}, index.data())

    def _open_menu(self, index: QModelIndex, options: Mapping[str, Callable[[], None]], current: str) -> None:
        menu = popup_menu(self)
        for option, choose in options.items():
            action = menu.addAction(text.without_mnemonic(option), choose)
            if option == current:
                menu.setActiveAction(action)
        menu.popup(self.viewport().mapToGlobal(self.visualRect(index).bottomLeft()))

    def _constrain(self, row: int, direction: int) -> None:
        self._project.setup.constrain(self.cells.lines[row].name, direction)
        self._project.notice.emit(f"From the next run: {self.cells.sentence(row, direction)}.")

    def _set_kind(self, kind: str, name: str) -> None:
        opener = self._project.opener
        opener.read_again(kinds={**opener.source.options.kinds, name: kind})

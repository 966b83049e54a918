"""The Train page's checklist of columns."""

from PySide6.QtCore import QModelIndex, QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QWidget

from glassboost.project import FEATURE, ID, IGNORED, LEARNED, TIME_ONLY
from glassboost_app.state.setup import Setup
from glassboost_app.state.table_summary import ColumnState
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, column, frame, row
from glassboost_app.widgets.tables import Grid, GridView

# The roles that a tick can change, and what into.
TICKED = {FEATURE: IGNORED, IGNORED: FEATURE, ID: FEATURE, "time": TIME_ONLY, TIME_ONLY: "time"}


class ColumnGrid(Grid):
    """A table model with a row for each column of the data.

    It keeps its own copy of the columns' states, since a hidden page is not refreshed.
    """

    lines: tuple[ColumnState, ...] = ()

    def show_lines(self, lines: tuple[ColumnState, ...]) -> None:
        with self.resetting([line.name for line in lines] != [line.name for line in self.lines]):
            self.lines, self.rows = lines, len(lines)


class _Ticks(ColumnGrid):
    """The cells of the checklist: a tick box, the column's name, and its kind or role."""

    ruled = False

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.headings = ["Column"]
        self._tick = theme.icon("check")

    def words(self, row: int, column: int) -> str:
        return self.lines[row].name

    def tip(self, row: int, column: int) -> list[str]:
        return [self.lines[row].name, self.lines[row].reason]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        line = self.lines[row]
        is_used, is_free = line.role in LEARNED, line.role in TICKED
        box = QRectF(paint.around(QPointF(area.left() + 5, area.center().y()), 15, 15).toRect())
        if is_used:
            paint.box(painter, box, theme.color("accent" if is_free else "outline"), 4)
            self._tick.paint(painter, box.adjusted(1, 1, -1, -1).toRect())
        else:
            fill, edge = ("surface", "outline") if is_free else ("raised", "border")
            paint.box(painter, box.adjusted(0.5, 0.5, -0.5, -0.5), theme.color(fill), 4, theme.color(edge))
        kind = "set aside" if line.reason else line.summary.kind if line.summary else ""
        is_plain = line.role in (FEATURE, IGNORED, ID)
        note = kind if is_plain else line.role
        paint.write(painter, area, note, "faint" if is_plain else "accent_text", align=paint.RIGHT)
        name = area.adjusted(20, 0, -paint.width_of(note) - 8, 0)
        paint.write(painter, name, line.name, "text" if is_used else "faint", 13, cut=paint.MIDDLE)


class ColumnsPanel(QWidget):
    """Lets the user tick the columns that a run may learn from."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self._setup, self._ticks = setup, _Ticks(self)
        self.list = GridView(self._ticks, "Columns to learn from", row_height=25)
        self.list.setSelectionMode(GridView.SelectionMode.NoSelection)
        self.list.setMinimumHeight(105)
        self.list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.list.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.list.horizontalHeader().hide()
        self.list.verticalHeader().hide()
        self.list.clicked.connect(self._toggle)
        self.heading = Label(role="section")
        self.all = Button("All", "Learn from every column", lambda: self._set(IGNORED, FEATURE), role="link")
        self.none = Button("None", "Untick every column", lambda: self._set(FEATURE, IGNORED), role="link")
        card = frame(column(self.list, margins=3), "card")
        self.setLayout(column(row(self.heading, None, self.all, self.none), card, spacing=2, grow=card))

    def refresh(self) -> None:
        self._ticks.show_lines(lines := self._setup.columns())
        self.list.viewport().update()
        used = sum(line.role in LEARNED for line in lines)
        self.heading.setText(f"COLUMNS · {used:,} USED" if lines else "COLUMNS")

    def _toggle(self, index: QModelIndex) -> None:
        if (line := self._ticks.lines[index.row()]).role in TICKED:
            self._setup.set_role(TICKED[line.role], line.name)

    def _set(self, old: str, new: str) -> None:
        """Give the role `new` to every column that has the role `old` and was not set aside."""
        self._setup.set_role(
            new, *(line.name for line in self._ticks.lines if line.role == old and not line.reason)
        )

"""The Data page's list of formulas and filters."""

from PySide6.QtCore import QModelIndex, QObject, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QFrame, QHeaderView

from glassboost.data import Formula, RowFilter
from glassboost_app import text
from glassboost_app.panels.step_dialog import StepDialog
from glassboost_app.state.project import OpenProject
from glassboost_app.state.steps import Step, all_steps
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, column, row
from glassboost_app.widgets.keys import REDO, UNDO, bind, native
from glassboost_app.widgets.tables import Grid, GridView

SWITCH, TEXT, EFFECT, EDIT, REMOVE = range(5)
WIDTHS = {SWITCH: 34, EDIT: 30, REMOVE: 30}
ROW_HEIGHT = 30
NARROW = 480  # pixels; under this, the buttons need the heading's room


class _StepCells(Grid):
    """The cells of the list: a tick box, the step, what it does to the table, and two buttons."""

    ruled = False

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["On", "Step", "Effect", "Edit", "Remove"]
        self.steps: list[Step] = []
        self._effects: list[tuple[str, str]] = []  # in words, and any mistake

    def show_steps(self, steps: list[Step], effects: list[tuple[str, str]]) -> None:
        with self.resetting(len(steps) != self.rows):
            self.steps, self._effects, self.rows = steps, effects, len(steps)

    def words(self, row: int, column: int) -> str:
        step = self.steps[row]
        written = " ".join(step.text.split())
        return {
            SWITCH: "on" if step.is_on else "off",
            TEXT: f"{step.name} = {written.lstrip('= ')}" if isinstance(step, Formula) else written,
            EFFECT: self._effects[row][0],
        }.get(column, self.headings[column])

    def tip(self, row: int, column: int) -> list[str]:
        if column == SWITCH:
            return [f"Switch it {'off' if self.steps[row].is_on else 'on'}"]
        is_counted = column == EFFECT and isinstance(self.steps[row], RowFilter) and self.steps[row].is_on
        counted = "Counted among the rows that the filters above it keep" * is_counted
        return [self.words(row, column)[:600], self._effects[row][1] or counted]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        step, words = self.steps[row], self.words(row, column)
        square = QRectF(paint.around(area.center(), 15, 15).toRect())
        if column == SWITCH and step.is_on:
            paint.box(painter, square, theme.color("accent"), 4)
            theme.icon("check").paint(painter, square.adjusted(1, 1, -1, -1).toRect())
        elif column == SWITCH:
            inner = square.adjusted(0.5, 0.5, -0.5, -0.5)
            paint.box(painter, inner, theme.color("surface"), 4, theme.color("outline"))
        elif column == TEXT:
            icon = "formula" if isinstance(step, Formula) else "filter"
            square.moveLeft(area.left() - 6)
            theme.icon(icon, "accent_text" if step.is_on else "faint").paint(painter, square.toRect())
            area, color = area.adjusted(16, 0, 0, 0), "text" if step.is_on else "faint"
            if isinstance(step, Formula):
                paint.write(painter, area, step.name, color, 13, bold=True)
                area, words = (
                    area.adjusted(paint.width_of(step.name, 13, True), 0, 0, 0),
                    words[len(step.name) :],
                )
            paint.write(painter, area, words, color, 13)
        elif column == EFFECT:
            color = "danger" if self._effects[row][1] else "muted" if step.is_on else "faint"
            paint.write(painter, area, words, color, 12, paint.RIGHT)
        else:
            theme.icon("edit" if column == EDIT else "close").paint(painter, square.toRect())


class _StepList(GridView):
    """The view of the steps, which is as tall as its rows up to a share of the window."""

    def sizeHint(self) -> QSize:
        most = max(self.window().height() // 5 // ROW_HEIGHT, 2)
        # Half a row shows that there are more.
        return QSize(200, round(ROW_HEIGHT * (self.grid.rows if self.grid.rows <= most else most + 0.5)))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def fit_columns(self) -> None:
        """Give the effects the width that they need, up to a share of the list's."""
        widths = (paint.width_of(self.grid.words(row, EFFECT), 12) for row in range(self.grid.rows))
        self.setColumnWidth(EFFECT, min(round(max(widths, default=0)) + 22, self.width() * 2 // 5))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit_columns()
        super().resizeEvent(event)


class StepsPanel(QFrame):
    """Lists the formulas and filters, and lets the user add, edit, switch, remove and undo them."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._project, history = project, project.steps
        self.cells = _StepCells(self)
        self.list = _StepList(self.cells, "Formulas and filters", ROW_HEIGHT)
        self.list.setSelectionMode(GridView.SelectionMode.NoSelection)
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.list.verticalHeader().hide()
        (header := self.list.horizontalHeader()).hide()
        header.setSectionResizeMode(TEXT, QHeaderView.ResizeMode.Stretch)
        for place, width in WIDTHS.items():
            self.list.setColumnWidth(place, width)
        self.list.clicked.connect(self._act)

        self.add_column = Button(
            "Add column", "Compute a column from others", lambda: self._edit(False), "formula", "link"
        )
        self.add_filter = Button(
            "Add filter",
            "Use only the rows that meet a condition",
            lambda: self._edit(True),
            "filter",
            "link",
        )
        self.undo, self.redo = (
            Button("", "Undo", history.undo, "undo"),
            Button("", "Redo", history.redo, "redo"),
        )
        bind(self, {UNDO: history.undo, REDO: history.redo})
        self._title, self.tally = Label("Formulas and filters", "title"), Label(role="caption")
        tools = (self.add_column, 6, self.add_filter, 6, row(self.undo, self.redo, spacing=2))
        heading = row(self._title, self.tally, *tools, margins=(10, 0, 4, 0), grow=self.tally)
        self.setLayout(column(heading, self.list, spacing=3, margins=(4, 7, 5, 7)))
        history.changed.connect(self._show_history)
        self._show_history()

    def refresh(self) -> None:
        plan, shaped = self._project.setup.plan, self._project.setup.shaped
        self.setEnabled(plan is not None)
        steps = all_steps(plan)
        self.cells.show_steps(steps, self._effects(steps))
        self.list.setVisible(bool(steps))
        self.list.fit_columns()
        self.list.updateGeometry()
        self.list.viewport().update()
        left_out = sum(shaped.left_out) if shaped else 0
        self.tally.setText(
            f"{text.count(left_out, 'row')} left out" if left_out else "" if steps else "None yet"
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        for label in (self._title, self.tally):
            label.setVisible(self.width() >= NARROW)
        self.list.updateGeometry()

    def _effects(self, steps: list[Step]) -> list[tuple[str, str]]:
        """Return what each step does to the table, and why it fails if it does."""
        setup, effects = self._project.setup, []
        shaped = (
            setup.shaped if setup.shaped and setup.plan and setup.shaped.steps == setup.plan.steps else None
        )
        counts, mistake = iter(shaped.left_out if shaped else ()), setup.mistake
        for step in steps:
            if not step.is_on:
                effects.append(("off", ""))
            elif mistake and mistake.subject == step.subject:
                effects.append(("has a mistake", mistake.reason))
            elif isinstance(step, Formula):
                effects.append((setup.plan.role_of(step.name) if setup.plan else "", ""))
            elif (count := next(counts, None)) is None:
                effects.append(("…", ""))
            else:
                effects.append((f"leaves out {text.count(count, 'row')}", ""))
        return effects

    def _show_history(self) -> None:
        history = self._project.steps
        for button, verb, words, keys in (
            (self.undo, "Undo", history.to_undo, UNDO),
            (self.redo, "Redo", history.to_redo, REDO.split()[0]),
        ):
            button.relabel(
                "",
                f"{verb} {words} ({native(keys)})" if words else f"Nothing to {verb.lower()}",
                verb.lower(),
            )
            button.setEnabled(bool(words))

    def _act(self, index: QModelIndex) -> None:
        place = index.row()
        if index.column() == SWITCH:
            self._project.steps.switch(place)
        elif index.column() == REMOVE:
            self._project.steps.remove(place)
        else:
            self._edit(isinstance(self.cells.steps[place], RowFilter), place)

    def _edit(self, is_filter: bool, place: int | None = None) -> None:
        StepDialog(self._project, self, is_filter, place).open()

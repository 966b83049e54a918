"""The table of the picked row's values."""

from collections.abc import Collection, Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QCompleter, QHeaderView, QLineEdit, QWidget

from glassboost.explain import WaterfallStep
from glassboost_app import text
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Choice
from glassboost_app.widgets.tables import Grid, GridView

NAME, VALUE = range(2)
MOST_IN_LIST = 100  # categories; more are typed, with completion


class _Values(Grid):
    """The cells of a `ValuesTable`."""

    ruled = False

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Column", "Value"]
        self.steps: Sequence[WaterfallStep] = ()
        self.edited: Collection[str] = ()

    def words(self, row: int, column: int) -> str:
        return self.steps[row].shown if column == VALUE else self.steps[row].column.name

    def tip(self, row: int, column: int) -> list[str]:
        step = self.steps[row]
        return [
            step.label,
            f"SHAP: {text.number(step.effect, 7, signed=True)}",
            "Click the value to change it.",
        ]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        step = self.steps[row]
        if column == NAME:
            return paint.write(
                painter, area.adjusted(-6, 0, 6, 0), step.column.name, "muted", 12, cut=paint.MIDDLE
            )
        is_edited = step.column.name in self.edited
        fill, edge = ("accent_wash", "accent") if is_edited else ("surface", "border")
        paint.box(painter, area.adjusted(-8.5, 2.5, 8.5, -1.5), theme.color(fill), 6, theme.color(edge))
        color = "accent_text" if is_edited else "faint" if step.value != step.value else "text"
        paint.write(painter, area.translated(0, 0.5), step.shown, color, 12, bold=is_edited)


class _ValueBox(QLineEdit):
    """The editor of a typed value. It keeps Return from the table, which would open the editor again."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() == Qt.Key.Key_Return:
            event.accept()


class ValuesTable(GridView):
    """Lists the picked row's values, each of which can be edited in place.

    Only the value that is being edited is a widget, so a table of any width costs nothing.
    """

    column_picked = Signal(str)
    edited = Signal(str, object)

    def __init__(self, parent: QObject) -> None:
        self.values = _Values(parent)
        super().__init__(self.values, "The row's values", 28)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().hide()
        self.verticalHeader().hide()
        self.editor: QWidget | None = None
        self._editing = QModelIndex()
        self._column = ""
        self.clicked.connect(self._open)

    def show_steps(self, steps: Sequence[WaterfallStep], edited: Collection[str], column: str) -> None:
        names = [step.column.name for step in steps]
        is_other_table = names != [step.column.name for step in self.values.steps]
        if is_other_table:
            self.close_editor()
        with self.values.resetting(is_other_table):
            self.values.steps, self.values.edited, self.values.rows = steps, edited, len(steps)
        if column in names and (column != self._column or is_other_table):
            self.scrollTo(self.values.index(names.index(column), NAME))
        self._column = column
        self.viewport().update()

    def close_editor(self) -> None:
        if editor := self.editor:
            self.editor = None
            if editor.hasFocus():
                self.setFocus()
            self.setIndexWidget(self._editing, None)  # type: ignore[arg-type]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.editor:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Escape:
            self.close_editor()

    def _open(self, index: QModelIndex) -> None:
        """Pick the clicked column and, if its value was clicked, open an editor there."""
        self.close_editor()
        step = self.values.steps[index.row()]
        column, shown = step.column, "" if step.value != step.value else step.shown
        self.column_picked.emit(column.name)
        if index.column() != VALUE:
            return

        def finish(value: Any) -> None:
            if self.editor is editor:
                self.close_editor()
                if value != shown:
                    self.edited.emit(column.name, value)

        editor: Choice | QLineEdit
        if 0 < len(column.categories) <= MOST_IN_LIST:
            editor = Choice(column.name, "Choose another value")
            editor.offer([*((name, name) for name in sorted(column.categories)), ("", "missing")], shown)
            editor.chosen.connect(finish)
        else:
            editor = box = _ValueBox(shown, placeholderText="missing")
            box.setAccessibleName(column.name)
            if column.categories:
                box.setCompleter(completer := QCompleter(list(column.categories[:5000]), box))
                completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            box.selectAll()
            box.editingFinished.connect(lambda: finish(box.text().strip()))
        self.editor, self._editing = editor, self.values.index(index.row(), VALUE)
        self.setIndexWidget(self._editing, editor)
        editor.setFocus()
        if isinstance(editor, Choice):
            editor.showPopup()

"""The table of the picked row's values."""

from collections.abc import Collection, Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QCompleter, QHeaderView, QLineEdit, QWidget

from glassboost.data import listed
from glassboost_app import text
from glassboost_app.state.row_values import RowValue
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Choice
from glassboost_app.widgets.tables import Grid, GridView

NAME, VALUE = range(2)
MOST_IN_LIST = 100  # categories; more are typed, with completion
LONGEST_IN_CELL = 24  # characters; a longer text is edited across the whole line
LONGEST_TIP = 600  # characters of a text or a formula


class _Values(Grid):
    """The cells of a `ValuesTable`."""

    ruled = False

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Column", "Value"]
        self.listed: Sequence[RowValue] = ()
        self.changed: Collection[str] = ()  # the edited columns, and the formulas that read them

    def words(self, row: int, column: int) -> str:
        return (self.listed[row].shown or "missing") if column == VALUE else self.listed[row].name

    def tip(self, row: int, column: int) -> list[str]:
        value = self.listed[row]
        lines = [f"{value.name} = {self.words(row, VALUE)[:LONGEST_TIP]}"]
        if value.effect is not None:
            lines.append(f"SHAP: {text.number(value.effect, 7, signed=True)}")
        if value.feeds:
            lines.append(
                f"It feeds {listed(value.feeds)}{', and no tree reads it' * (value.effect is None)}."
            )
        if value.formula:
            return [*lines, f"It follows from its formula: {value.formula[:LONGEST_TIP]}"]
        return [*lines, "Click the value to change it."]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        value = self.listed[row]
        if column == NAME:
            return paint.write(painter, area.adjusted(-6, 0, 6, 0), value.name, "muted", 12, cut=paint.MIDDLE)
        is_changed = value.name in self.changed
        if not value.formula:  # a formula has no box, since it cannot be typed in
            fill, edge = ("accent_wash", "accent") if is_changed else ("surface", "border")
            paint.box(painter, area.adjusted(-8.5, 2.5, 8.5, -1.5), theme.color(fill), 6, theme.color(edge))
        color = "accent_text" if is_changed else "text" if value.shown else "faint"
        words = "= " * bool(value.formula) + " ".join(self.words(row, VALUE)[:LONGEST_TIP].split())
        paint.write(painter, area.translated(0, 0.5), words, color, 12, bold=is_changed)


class _ValueBox(QLineEdit):
    """The editor of a typed value. It keeps Return from the table, which would open the editor again."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() == Qt.Key.Key_Return:
            event.accept()


class ValuesTable(GridView):
    """Lists the picked row's values. Each can be edited in place, except those that formulas compute.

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

    def show_values(self, values: Sequence[RowValue], changed: Collection[str], column: str) -> None:
        """List the values, with the `changed` ones highlighted and `column` in view."""
        names = [value.name for value in values]
        is_other_table = names != [value.name for value in self.values.listed]
        if is_other_table:
            self.close_editor()
        with self.values.resetting(is_other_table):
            self.values.listed, self.values.changed, self.values.rows = values, changed, len(values)
        if column in names and not self.editor and (column != self._column or is_other_table):
            self.scrollTo(self.values.index(names.index(column), NAME))
        self._column = column
        self.viewport().update()

    def close_editor(self) -> None:
        if editor := self.editor:
            self.editor = None
            if editor.hasFocus():
                self.setFocus()
            self.setIndexWidget(self._editing, None)  # type: ignore[arg-type]
            self.clearSpans()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.editor:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Escape:
            self.close_editor()

    def _open(self, index: QModelIndex) -> None:
        """Pick the clicked column and, if its value was clicked, open an editor there."""
        self.close_editor()
        column = self.values.listed[index.row()]
        shown = column.typed
        if column.effect is not None or column.feeds:
            self.column_picked.emit(column.name)
        if index.column() != VALUE or column.formula:
            return

        def finish(value: Any) -> None:
            if self.editor is editor:
                self.close_editor()
                if value != shown.strip():
                    self.edited.emit(column.name, value)

        editor: Choice | QLineEdit
        if 0 < len(column.categories) <= MOST_IN_LIST:
            editor = Choice(column.name, "Choose another value")
            editor.offer([*((name, name) for name in sorted(column.categories)), ("", "missing")], shown)
            editor.chosen.connect(finish)
        else:
            editor = box = _ValueBox(placeholderText="missing", maxLength=len(shown) + 2**15)
            box.setText(shown)
            box.setAccessibleName(column.name)
            if column.categories:
                box.setCompleter(completer := QCompleter(list(column.categories[:5000]), box))
                completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            box.setSelection(len(shown), -len(shown))  # backwards, so that a long text shows its start
            box.editingFinished.connect(lambda: finish(box.text().strip()))
        is_long = isinstance(editor, QLineEdit) and len(shown) > LONGEST_IN_CELL
        self.editor, self._editing = editor, self.values.index(index.row(), NAME if is_long else VALUE)
        if is_long:
            self.setSpan(index.row(), NAME, 1, 2)
        self.setIndexWidget(self._editing, editor)
        editor.setFocus()
        if isinstance(editor, Choice):
            editor.showPopup()

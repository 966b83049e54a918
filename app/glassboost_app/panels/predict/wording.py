"""The dialog in which the user words a model's reasons."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

import glassboost as gb
from glassboost.data import label
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, column, frame, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.files import ask_for_file

COLUMN, VALUE, EFFECT, TEXT = range(4)
ANY, EITHER = "any", "either way"
MOST_OFFERED = 200  # categories
ABOUT = (
    "Type the words that a scored file and the server give in place of “column = value”. {value} stands for "
    "the row's own value. A phrase can be for one category, for numbers such as < 3000, or for one "
    "direction. The model keeps the phrases."
)


class _Editors(QStyledItemDelegate):
    """Edits a phrase's value and effect with drop-down lists. `values` gives those to offer for a row."""

    def __init__(self, parent: QWidget, values: Callable[[int], list[str]]) -> None:
        super().__init__(parent)
        self._values = values

    def createEditor(self, parent: QWidget, option: Any, index: Any) -> QWidget:
        if index.column() == TEXT:
            return super().createEditor(parent, option, index)
        box = QComboBox(parent, editable=index.column() == VALUE)
        box.addItems(self._values(index.row()) if box.isEditable() else [EITHER, "raises", "lowers"])
        box.currentTextChanged.connect(lambda: self.commitData.emit(box))
        return box


class WordingDialog(Dialog):
    """Lists the selected model's columns, each with its phrases or an empty line to type one in."""

    def __init__(self, project: OpenProject, parent: QWidget) -> None:
        super().__init__(parent, "Word the reasons")
        run = project.selection.run
        assert run and run.model
        self._project, self._run, self._model = project, run, run.model
        self._columns = {each.name: each for each in run.model.schema.inputs.values()}
        self.table = table = QTableWidget(0, 4)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setAlternatingRowColors(True)
        table.setAccessibleName("Phrases")
        positive = run.model.positive_class
        effect = "Effect" if positive is None else f"Chance of {label(positive)}"
        table.setHorizontalHeaderLabels(["Column", "For the value", effect, "Phrase"])
        table.horizontalHeader().setDefaultAlignment(paint.LEFT | Qt.AlignmentFlag.AlignVCenter)
        table.horizontalHeader().setSectionResizeMode(TEXT, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setHighlightSections(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(30)
        table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        table.setTabKeyNavigation(False)
        table.setItemDelegate(_Editors(table, self._values))
        for at, width in ((COLUMN, 200), (VALUE, 160), (EFFECT, 140)):
            table.setColumnWidth(at, width)
        self._fill(run.model.wording)
        self.problem = Label(role="caption", wrap=True)
        restyle(self.problem, state="problem")
        self.problem.hide()
        self.another = Button("Another phrase", "Add a line for the selected line's column", self._add_line)
        self.load = Button(
            "Read a file…", "Replace these phrases with those of a TOML file", self._ask_for_file
        )
        self.save = Button("Use these words", "Keep the phrases in the model", self._apply, role="primary")
        buttons = row(
            self.another, self.load, None, Button("Cancel", "Change nothing", self.reject), self.save
        )
        heading, card = Label(f"Reasons of {run.name}", "heading"), frame(column(table, margins=5), "card")
        parts = heading, Label(ABOUT, "muted", wrap=True), card, self.problem, buttons
        self.setLayout(column(*parts, spacing=10, margins=20, grow=card))
        self.resize(940, 560)

    def _values(self, line: int) -> list[str]:
        return [ANY, "(missing)", *self._columns[self._text(line, COLUMN)].categories[:MOST_OFFERED]]

    def _text(self, line: int, at: int) -> str:
        item = self.table.item(line, at)
        return item.text() if item else ""

    def _fill(self, wording: Iterable["gb.Phrase"]) -> None:
        lines: dict[str, list[tuple[str, ...]]] = {name: [] for name in self._columns}
        for each in wording:
            lines[each.column].append((each.value, each.effect, each.text))
        self.table.setRowCount(0)
        for name, phrases in lines.items():
            for phrase in phrases or [()]:
                self._insert(self.table.rowCount(), name, *phrase)

    def _insert(self, line: int, name: str, value: str = "", effect: str = "", words: str = "") -> None:
        self.table.insertRow(line)
        for at, cell in enumerate((name, value or self._any(name), effect or EITHER, words)):
            self.table.setItem(line, at, item := QTableWidgetItem(cell))
            if at == COLUMN:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)

    def _any(self, name: str) -> str:
        """Return what stands for every value of a column. That is nothing, if a category is called any."""
        return "" if ANY in self._columns[name].categories else ANY

    def _add_line(self) -> None:
        line = max(self.table.currentRow(), 0)
        self._insert(line + 1, self._text(line, COLUMN))
        self.table.setCurrentCell(line + 1, TEXT)

    def _phrases(self) -> Iterable["gb.Phrase"]:
        for line in range(self.table.rowCount()):
            name, value, effect, words = (self._text(line, at) for at in range(4))
            if words.strip():
                value = "" if value == self._any(name) else value.strip()
                yield gb.Phrase(name, words.strip(), value, "" if effect == EITHER else effect)

    def _apply(self) -> None:
        self.table.setCurrentCell(-1, -1)  # which commits the cell that is being typed in
        try:
            self._run.set_wording(self._phrases())
        except gb.GlassboostError as error:
            return self._refuse(error)
        self.accept()

    def _ask_for_file(self) -> None:
        folder = self._project.preferences.folder
        ask_for_file(self, "Read the phrases", folder, ["Phrases (*.toml)", "All files (*)"], self._read)

    def _read(self, path: Path) -> None:
        self.problem.hide()
        try:
            self._fill(self._model.with_wording(path).wording)
        except gb.GlassboostError as error:
            self._refuse(error)

    def _refuse(self, error: Exception) -> None:
        self.problem.setText(str(error))
        self.problem.show()

"""The table of the rows that the model predicts worst."""

from typing import Any

import pandas as pd
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QHeaderView

from glassboost.data import label
from glassboost_app import text
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView


def spell_target(value: Any, is_class: bool) -> str:
    """Return a target or a prediction as text: a class's label, or a rounded number."""
    return label(value) if is_class or isinstance(value, str) else text.number(float(value))


class _ErrorGrid(Grid):
    """The cells of a `LargestErrorsTable`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Row", "Actual", "Model", "Error"]
        self.cells: list[list[str]] = []

    def words(self, row: int, column: int) -> str:
        return self.cells[row][column]

    def tip(self, row: int, column: int) -> list[str]:
        return [f"{heading}: {words}" for heading, words in zip(self.headings, self.cells[row], strict=True)]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if column else paint.LEFT


class LargestErrorsTable(GridView):
    """Lists the worst-predicted rows. `positions` holds their positions in the data."""

    def __init__(self, parent: QObject) -> None:
        self.errors = _ErrorGrid(parent)
        super().__init__(self.errors, "Largest errors", 24)
        self.positions: list[int] = []
        self.setSelectionBehavior(GridView.SelectionBehavior.SelectRows)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()

    def show_errors(self, table: pd.DataFrame, has_classes: bool) -> None:
        spell_error = text.percent if has_classes else text.number
        with self.errors.resetting():
            self.errors.cells = [
                [
                    f"{row + 1:,}",
                    *(spell_target(each, has_classes) for each in (actual, predicted)),
                    spell_error(error),
                ]
                for row, actual, predicted, error in table.itertuples(index=False)
            ]
            self.errors.rows, self.positions = len(table), table["row"].tolist() if len(table) else []

    def mark(self, position: int | None) -> None:
        """Highlight the row at this position in the data, if it is listed."""
        if position not in self.positions:
            self.clearSelection()
        elif not self.selectionModel().isRowSelected(place := self.positions.index(position)):
            self.selectRow(place)

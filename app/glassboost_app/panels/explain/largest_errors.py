"""The table of the rows that the model predicts worst."""

from typing import Any

import pandas as pd
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QHeaderView

from glassboost.data import label
from glassboost_app import text
from glassboost_app.widgets.tables import GridView, TextGrid


def spell_target(value: Any, is_class: bool) -> str:
    """Return a target or a prediction as text: a class's label, or a rounded number."""
    return label(value) if is_class or isinstance(value, str) else text.number(float(value))


class LargestErrorsTable(GridView):
    """Lists the worst-predicted rows. `positions` holds their positions in the data."""

    def __init__(self, parent: QObject) -> None:
        self.errors = TextGrid(parent)
        self.errors.headings = ["Row", "Actual", "Model", "Error"]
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

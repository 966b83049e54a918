"""The Data page's table of rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt, Signal

from glassboost_app.jobs import Job, JobSlot
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.tables import FrameGrid, GridView


def _order(values: pd.Series, ascending: bool) -> np.ndarray:
    """Return the row positions that sort the values."""
    return values.reset_index(drop=True).sort_values(ascending=ascending, kind="stable").index.to_numpy()


class RowsView(GridView):
    """Shows the table's rows, and sorts them by any column in a job."""

    column_picked = Signal(str)

    def __init__(self, project: OpenProject) -> None:
        self.cells = FrameGrid(project)
        super().__init__(self.cells, "Rows")
        self._project = project
        self._sorting = JobSlot(project.jobs)
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)

    def show_frame(self, frame: pd.DataFrame) -> None:
        if frame is not self.cells.frame:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            self.cells.show_frame(frame)
            self.fit_columns()

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and (plan := self._project.setup.plan):
            self._project.selection.select_row(self.cells.position(current.row()), plan.table)
            self.column_picked.emit(self.cells.headings[current.column()])

    def _sort(self, column: int, direction: Qt.SortOrder) -> None:
        self._sorting.cancel()
        if column < 0:
            return self._reorder(None)
        values = self.cells.frame.iloc[:, column]
        work = partial(_order, values, direction == Qt.SortOrder.AscendingOrder)
        self._sorting.start(Job(work, self._reorder, activity=f"Sorting by {values.name}"))

    def _reorder(self, order: np.ndarray | None) -> None:
        self.cells.reorder(order)
        self.selectionModel().clear()
        self.scrollToTop()
        self.viewport().update()
        self.verticalHeader().viewport().update()

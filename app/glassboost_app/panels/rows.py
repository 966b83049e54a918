"""The Data page's table of rows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import Qt, Signal

from glassboost.data import Formula, ShapedTable
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.tables import FrameGrid, GridView


def _order(values: pd.Series, is_kept: np.ndarray, ascending: bool) -> np.ndarray:
    """Return the positions of the kept rows, in the order of their values."""
    kept = values.reset_index(drop=True)[is_kept]
    return kept.sort_values(ascending=ascending, kind="stable").index.to_numpy()


class RowsView(GridView):
    """Shows the rows that the filters keep, with the formulas, and sorts them by any column in a job."""

    column_picked = Signal(str)

    def __init__(self, project: OpenProject) -> None:
        self.cells = FrameGrid(project)
        super().__init__(self.cells, "Rows")
        self._project = project
        self._shaped: ShapedTable | None = None
        self._sorting = JobSlot(project.jobs)
        self.make_sortable(self._sort)

    def show_table(self, shaped: ShapedTable | None) -> None:
        """Show a table's kept rows, under the numbers that they have among all rows, or nothing for None."""
        before, self._shaped = self._shaped, shaped
        if shaped and before and shaped.frame is before.frame and shaped.steps == before.steps:
            return
        if shaped is not before:
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            steps = shaped.steps if shaped else ()
            self.cells.computed = {step.name for step in steps if isinstance(step, Formula)}
            self.cells.show_frame(shaped.frame if shaped else pd.DataFrame(), self._kept_positions())
            self.fit_columns()

    def _kept_positions(self) -> np.ndarray | None:
        return np.flatnonzero(self._shaped.is_kept) if self._shaped and any(self._shaped.left_out) else None

    def currentChanged(self, current: Any, previous: Any) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and (plan := self._project.setup.plan):
            self._project.selection.select_row(self.cells.position(current.row()), plan.table)
            self.column_picked.emit(self.cells.headings[current.column()])

    def _sort(self, column: int, direction: Qt.SortOrder) -> None:
        self._sorting.cancel()
        if column < 0 or self._shaped is None:
            return self._reorder(self._kept_positions())
        values = self.cells.frame.iloc[:, column]
        work = partial(_order, values, self._shaped.is_kept, direction == Qt.SortOrder.AscendingOrder)
        self._sorting.start(Job(work, self._reorder, activity=f"Sorting by {values.name}"))

    def _reorder(self, order: np.ndarray | None) -> None:
        self.cells.reorder(order)
        self.selectionModel().clear()
        self.scrollToTop()
        self.viewport().update()
        self.verticalHeader().viewport().update()

"""The main area of the Predict page."""

from collections.abc import Iterator

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QWidget

from glassboost.data import Reading, label
from glassboost.scoring import Scored
from glassboost_app import text
from glassboost_app.panels.predict.actuals import ActualsCard
from glassboost_app.panels.predict.grids import MISSING, NAME, SHIFT, UNSEEN, AnswerGrid, DriftGrid
from glassboost_app.plots.shares import SharesChart
from glassboost_app.state.picked_row import ScoredRows
from glassboost_app.state.scoring import ScoringRequest
from glassboost_app.widgets.basics import Label, column, frame, row, table_card
from glassboost_app.widgets.tables import GridView


class Results(QWidget):
    """Shows a scored file's first rows, and how each column has drifted from the training rows."""

    row_picked = Signal(int, object)  # its position, and the table of the first rows
    sort_wanted = Signal(object, bool)  # a column's heading or None, and whether the greatest come first

    def build(self) -> Iterator[None]:
        self.column = ""  # the one in the chart, which stays when the file is scored again
        self._drawn: Scored | None = None
        self._answers = AnswerGrid(self)
        self.rows = GridView(self._answers, "The first rows, scored")
        self.rows.make_sortable(self._sort)
        self.rows.clicked.connect(self._pick_row)
        self.summary, self.first = Label(role="caption"), Label(role="caption")
        below = frame(column(self.rows, row(self.first, margins=(10, 0, 10, 0)), spacing=4))
        answers = table_card("Predictions", self.summary, below)
        yield
        self.drift, self.verdict = self._drift_table(), Label(role="caption")
        drift = table_card("Beside the training rows", self.verdict, self.drift)
        yield
        self.shares = SharesChart()
        for card in (answers, drift):
            card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        lower = row(drift, self.shares, spacing=12)
        self.actuals = ActualsCard()
        upper = row(answers, self.actuals, spacing=12, grow=answers)
        self.setLayout(whole := column(upper, lower, spacing=12, margins=12))
        for box, first in ((whole, 6), (lower, 5)):
            box.setStretch(0, first)
            box.setStretch(1, 5)

    def show_result(self, request: ScoringRequest, result: Scored) -> None:
        rows = text.top(len(result.first_rows), result.rows, "row", "top" if request.sort_by else "first")
        if request.sort_by:
            rows += f", {'highest' if request.descending else 'lowest'} {request.sort_by} first"
        self.first.setText(f"{request.run} {request.used.extent} · {rows}")
        self._source = request.source
        if result is self._drawn:
            return
        self._drawn, columns = result, result.drift.columns
        outside = f"{text.count(result.outside_filter, 'row')} outside the filter · "
        self.summary.setText(outside * bool(result.outside_filter) + _summary(request, result))
        self.actuals.show_actuals(result.actuals)
        self._answers.show_scored(result)
        self.rows.fit_columns()
        self._mark_sorting(request)
        flagged = sum(bool(each.findings()) for each in columns)
        verdict = (
            f"{flagged:,} of {text.count(len(columns), 'column')} differ{'s' * (flagged == 1)}"
            if flagged
            else "no column stands out"
        )
        self.verdict.setText(verdict if request.model.profile else "this model kept no summary of them")
        self._drift_grid.show_columns(columns)
        self.shares.show_message("The model reads no column.")
        self.drift.selectRow(
            next((at for at, each in enumerate(columns) if each.column.name == self.column), 0)
        )

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        heading = self._answers.headings[column] if column >= 0 else None
        self.sort_wanted.emit(heading, order == Qt.SortOrder.DescendingOrder)

    def _mark_sorting(self, request: ScoringRequest) -> None:
        header, headings = self.rows.horizontalHeader(), self._answers.headings
        order = Qt.SortOrder.DescendingOrder if request.descending else Qt.SortOrder.AscendingOrder
        with QSignalBlocker(header):
            header.setSortIndicator(headings.index(request.sort_by) if request.sort_by else -1, order)

    def _pick_row(self, index: QModelIndex) -> None:
        assert self._drawn
        reading = Reading(self._drawn.first_inputs, self._drawn.options, (), ())
        self.row_picked.emit(self._answers.position(index.row()), ScoredRows(self._source, reading))

    def _show_column(self) -> None:
        if (at := self.drift.currentIndex().row()) >= 0:
            drift = self._drift_grid.columns[at]
            self.column = drift.column.name
            title = self.column + ": length" * (drift.column.kind == "text")  # its words are not compared
            self.shares.show_shares(title, drift.shares(), drift.rows)

    def _drift_table(self) -> GridView:
        self._drift_grid = DriftGrid(self)
        table = GridView(self._drift_grid, "Each column beside the training rows")
        table.setSelectionBehavior(GridView.SelectionBehavior.SelectRows)
        table.verticalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for place, width in ((SHIFT, 112), (MISSING, 124), (UNSEEN, 104)):
            table.setColumnWidth(place, width)
        table.selectionModel().currentRowChanged.connect(self._show_column)
        return table


def _summary(request: ScoringRequest, result: Scored) -> str:
    """Describe the predictions in one line: their mean, or the share of each class."""
    if not result.predicted:
        return f"mean prediction {text.number(result.mean)}"
    if (positive := request.model.positive_class) is not None:
        count = result.predicted[label(positive)]
        rows = f"{text.count(count, 'row')} ({text.percent(count / result.rows)})"
        return f"“{label(positive)}” for {rows} · mean probability {text.score(result.mean)}"
    ranked = sorted(result.predicted.items(), key=lambda item: -item[1])[:20]
    return " · ".join(f"{name} {text.percent(count / result.rows)}" for name, count in ranked if count)

"""The Misses tab of the Evaluate page."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent

import glassboost as gb
from glassboost.evaluation import TIME_STEPS
from glassboost_app import miss_words
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.over_time import OverTimeChart
from glassboost_app.widgets.basics import Choice, Label, column, frame
from glassboost_app.widgets.tables import GridView, TextGrid

ROW_HEIGHT, NUMBER_WIDTH, NARROWEST_NAME = 26, 88, 220
NO_DATES = "These rows have no column of dates. With one, this tab also shows actual and predicted over time."
WHILE_TRAINING = "The segments are searched once the run pauses or ends."


@dataclass(frozen=True)
class Misses:
    """What the Misses tab shows."""

    subject: EvaluatedRun
    columns: list[str]  # of times
    periods: pd.DataFrame | str  # or why there are none
    segments: pd.DataFrame | None  # None while the run trains


class MissesView(EvaluationView):
    """Shows the actual and predicted values over time, and the segments with the largest errors."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._chosen: dict[str, Any] = {}
        self.chart = OverTimeChart()
        self.column = Choice("Time column", "Any column of dates, also one that the model does not read")
        self.period = Choice("Period", "How dates are cut")
        for place, (name, width) in enumerate((("column", 160), ("period", 100)), 1):
            getattr(self, name).setFixedWidth(width)
            getattr(self, name).chosen.connect(partial(self._choose, name))
            self.chart.tools.insertWidget(place, getattr(self, name))
        self.verdict, self.grid = Label(role="caption", wrap=True), TextGrid(self)
        self.table = GridView(self.grid, "The worst segments", ROW_HEIGHT)
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setDefaultSectionSize(NUMBER_WIDTH)
        self.no_dates = Label(NO_DATES, "muted", wrap=True)
        self.no_dates.setAlignment(Qt.AlignmentFlag.AlignCenter)
        heading = column(Label("Worst segments", "title"), self.verdict, spacing=3, margins=(10, 3, 10, 2))
        card = frame(column(heading, self.table, spacing=2, margins=(4, 8, 4, 8)), "card")
        self.setLayout(
            whole := column(self.chart, card, self.no_dates, spacing=12, margins=12, grow=self.chart)
        )
        whole.setStretchFactor(self.no_dates, 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_width()

    def _share_width(self) -> None:
        """Give the segments' names the spare width. In a narrow window, the last numbers scroll instead."""
        spare = self.table.width() - NUMBER_WIDTH * (len(self.grid.headings) - 1) - 2
        self.table.setColumnWidth(0, max(spare, NARROWEST_NAME))
        bar = self.table.horizontalScrollBar().sizeHint().height() * (spare < NARROWEST_NAME)
        header = self.table.horizontalHeader().sizeHint().height()
        self.table.setFixedHeight(header + ROW_HEIGHT * self.grid.rows + bar + 2)

    @property
    def choices(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self._chosen.get("column"), self._chosen.get("period")

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Misses:
        """Compute both parts. A column that this table lacks is replaced by the default."""
        evaluation, columns = subject.evaluation, subject.evaluation.time_columns
        name, period = choices if choices[0] in columns else (None, None)
        try:
            periods = evaluation.over_time(name, period, subject.output)
        except gb.GlassboostError as error:
            periods = str(error)
        return Misses(subject, columns, periods, None if subject.is_live else evaluation.worst_segments())

    def draw(self, found: Misses) -> None:
        subject, periods = found.subject, found.periods
        model, has_classes = subject.evaluation.model, subject.evaluation.model.classes is not None
        self._make_room(bool(found.columns))
        if isinstance(periods, str):
            self.chart.show_message(periods)
            name, period = self.choices
        else:
            unit = miss_words.compared(model, subject.output)
            self.chart.show_periods(periods, unit, has_classes, subject.figures.rows)
            name, period = periods.attrs["column"], periods.attrs["period"]
        self._name = name
        self.column.offer(zip(found.columns, found.columns, strict=True), name)
        self.column.setVisible(len(found.columns) > 1)
        self.period.offer([(each, each.capitalize()) for each in TIME_STEPS], period)
        self.period.setVisible(bool(period))
        self._list_segments(found.segments, has_classes)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self._make_room(True)
        self._list_segments(None, False)
        self.verdict.clear()

    def _make_room(self, for_chart: bool) -> None:
        """Show the chart, or else move the segments up to its place."""
        self.chart.setVisible(for_chart)
        self.no_dates.setVisible(not for_chart)

    def _list_segments(self, table: pd.DataFrame | None, has_classes: bool) -> None:
        grid = self.grid
        with grid.resetting():
            grid.headings, grid.cells = (
                ([], []) if table is None else miss_words.segment_lines(table, has_classes)
            )
            grid.rows = len(grid.cells)
        self.verdict.setText(
            WHILE_TRAINING if table is None else miss_words.segment_verdict(table, has_classes)
        )
        self.table.setVisible(bool(grid.rows))
        if grid.rows:
            self._share_width()

    def _choose(self, what: str, value: str) -> None:
        self._chosen = {"column": self._name, what: value}
        self.changed.emit()

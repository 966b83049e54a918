"""The Segments tab of the Evaluate page."""

from functools import partial
from typing import Any

from PySide6.QtCore import Signal

import glassboost as gb
from glassboost.evaluation import PERIODS, SEGMENT_RESAMPLES, telling_columns
from glassboost.metrics import METRICS
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.segments import SegmentChart
from glassboost_app.state.notes import PageNotes
from glassboost_app.widgets.basics import Choice, Label, column, row

NOTE = "evaluate"


class SegmentsView(EvaluationView):
    """Charts one metric for each segment of the rows, by the values of a column or by period."""

    changed = Signal()

    def __init__(self, notes: PageNotes) -> None:
        super().__init__()
        self._notes = notes
        self.score = Choice("Score", "The score to show for each segment")
        self.column = Choice("Segment by", "Any column or formula, also one that the model does not read")
        self.period = Choice("Period", "How dates are cut")
        for name, width in (("score", 170), ("column", 230), ("period", 110)):
            getattr(self, name).setFixedWidth(width)
            getattr(self, name).chosen.connect(partial(self._choose, name))
        self.chart = SegmentChart()
        grid = ChartGrid([self.chart])
        self.chart.expand_button.hide()
        controls = row(
            self.score, Label("by", "muted"), self.column, self.period, None, margins=(12, 12, 12, 0)
        )
        self.setLayout(column(controls, grid, spacing=0, grow=grid))

    @property
    def choices(self) -> tuple[Any, ...]:  # type: ignore[override]
        return tuple(map(self._chosen.get, ("column", "score", "period")))

    @property
    def _chosen(self) -> dict[str, Any]:
        note = self._notes.get(NOTE)
        return note if isinstance(note, dict) else {}

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Any:
        """Score each segment. A choice that does not suit this table or task is replaced by the default."""
        (name, score, period), evaluation = choices, subject.evaluation
        columns = list(evaluation.model.with_formulas(subject.rows.table.iloc[:1]).columns)
        scores = evaluation.score_names
        score = score if score in scores else scores[0]
        if name not in columns:
            name = next((each for each in telling_columns(evaluation.model) if each in columns), columns[0])
            period = None
        try:
            resamples = 0 if subject.is_live else SEGMENT_RESAMPLES
            table = evaluation.by(name, score, period=period, resamples=resamples)
        except gb.GlassboostError as error:
            return columns, name, scores, score, period, str(error)
        shown = table, METRICS[score].label, evaluation.scores(0)["value"][score], subject.figures.rows
        return columns, name, scores, score, table.attrs["period"], shown

    def draw(self, found: Any) -> None:
        columns, self._name, scores, score, period, shown = found
        self.column.offer(zip(columns, columns, strict=True), self._name)
        self.score.offer([(name, METRICS[name].label) for name in scores], score)
        self.period.offer([(name, name.capitalize()) for name in PERIODS], period)
        self.period.setVisible(bool(period))
        self.chart.show_message(shown) if isinstance(shown, str) else self.chart.show_segments(*shown)

    def _choose(self, what: str, value: str) -> None:
        anew = {"period": None} if what == "column" else {"column": self._name}
        self._notes.put(NOTE, self._chosen | anew | {what: value})
        self.changed.emit()

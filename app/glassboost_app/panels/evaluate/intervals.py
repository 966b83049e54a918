"""The Intervals tab of the Evaluate page."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from PySide6.QtCore import Signal

import glassboost as gb
from glassboost.evaluation import PERIODS, coverage_columns, coverage_doubt
from glassboost.model import USUAL_COVERAGE
from glassboost_app import interval_words, text
from glassboost_app.jobs import Job
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.coverage import CoverageChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, Label, column, frame, row

NOTE = "intervals"
WHILE_TRAINING = "The intervals are calibrated when the run ends."
NONE_HERE = "There are no prediction intervals at this round. Training calibrates only the best one."
NO_HELD_OUT = "They need rows that it did not learn from: choose validation or test rows on the left."


@dataclass(frozen=True)
class Coverage:
    """What the tab shows. In place of a table, there may be words on why it cannot be had."""

    subject: EvaluatedRun
    coverage: float = USUAL_COVERAGE
    summary: str = ""  # empty where the model has no intervals
    doubt: str = ""
    columns: tuple[str, ...] = ()
    column: str = ""
    by_segment: pd.DataFrame | str = ""
    by_period: pd.DataFrame | str | None = None  # None where the rows have no time


class IntervalsView(EvaluationView):
    """Shows how often the prediction intervals hold, by period and by segment, or calibrates them."""

    changed = Signal()

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self.coverage = Choice("Coverage", "The share of targets that the intervals should hold")
        self.column = Choice("Segment by", "Any column or formula, also one that the model does not read")
        self.period = Choice("Period", "How dates are cut")
        for name, width in (("coverage", 140), ("column", 230), ("period", 110)):
            getattr(self, name).setFixedWidth(width)
            getattr(self, name).chosen.connect(partial(self._choose, name))
        self.summary, self.doubt = Label(wrap=True), Label(role="caption", wrap=True)
        self.doubt.setProperty("state", "warning")
        tip = "Measure the model's errors on these rows, and keep the intervals in the model"
        self.calibrate = Button("Calibrate on these rows", tip, self._calibrate, role="primary")
        self.by_period, self.by_segment = CoverageChart(), CoverageChart()
        self._grid = ChartGrid([self.by_period, self.by_segment])
        self._and = Label("and by", "muted")
        self._controls = frame(
            row(self.coverage, Label("by", "muted"), self.period, self._and, self.column, None)
        )
        top = column(
            self._controls, self.summary, self.doubt, row(self.calibrate, None), margins=(12, 12, 12, 0)
        )
        self.setLayout(column(top, self._grid, spacing=0, grow=self._grid))

    @property
    def choices(self) -> tuple[Any, ...]:  # type: ignore[override]
        return tuple(map(self._chosen.get, ("coverage", "column", "period")))

    @property
    def _chosen(self) -> dict[str, Any]:
        note = self._project.notes.get(NOTE)
        return note if isinstance(note, dict) else {}

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Coverage:
        """Measure the coverage. A choice that does not suit this model or table gives way to the default."""
        (coverage, name, period), evaluation = choices, subject.evaluation
        model, table = evaluation.model, subject.rows.table
        if not (offered := model.coverages(interval_words.COVERAGES)):
            return Coverage(subject)
        if coverage not in offered:
            coverage = min(USUAL_COVERAGE, offered[-1])

        def by(column: str, period: str | None) -> pd.DataFrame | str:
            try:
                return gb.interval_coverage(evaluation, coverage, by=column, period=period)
            except gb.GlassboostError as error:
                return str(error)

        columns, (time, others) = tuple(model.with_formulas(table.iloc[:1])), coverage_columns(evaluation)
        name = next(each for each in (name, *others, *columns) if each in columns)
        summary = interval_words.summary(
            model, gb.interval_coverage(evaluation, coverage), subject.figures.rows
        )
        by_period = None if time is None else by(time, period)
        doubt = coverage_doubt(model, subject.rows)
        return Coverage(subject, coverage, summary, doubt, columns, name, by(name, None), by_period)

    def draw(self, found: Coverage) -> None:
        self._subject = subject = found.subject
        self.summary.setText(found.summary)
        self.doubt.setText(found.doubt)
        is_new = subject.rows.name == "other" and subject.rows.is_held_out and not found.doubt
        is_lacking = not (found.summary or subject.is_live or subject.rows.name == "train")
        for widget, is_shown in (
            (self._controls, found.summary),
            (self.summary, found.summary),
            (self.doubt, found.doubt),
            (self.calibrate, is_lacking or is_new),
        ):
            widget.setVisible(bool(is_shown))
        self._grid.leave_out(*[self.by_period] * (found.by_period is None))
        if not found.summary:
            advice = f"Calibrate them on these {subject.figures.rows}."
            words = f"{NONE_HERE} {NO_HELD_OUT if subject.rows.name == 'train' else advice}"
            return self.by_segment.show_message(WHILE_TRAINING if subject.is_live else words)
        offered = subject.evaluation.model.coverages(interval_words.COVERAGES)
        self.coverage.offer([(each, f"{text.percent(each)} intervals") for each in offered], found.coverage)
        self.column.offer(zip(found.columns, found.columns, strict=True), found.column)
        period = found.by_period.attrs["period"] if isinstance(found.by_period, pd.DataFrame) else None
        self.period.offer([(name, name.capitalize()) for name in PERIODS], period)
        for part in (self.period, self._and):
            part.setVisible(found.by_period is not None and period != "")
        for chart, table in ((self.by_period, found.by_period), (self.by_segment, found.by_segment)):
            if isinstance(table, pd.DataFrame):
                chart.show_coverage(table, subject.figures.rows)
            else:
                chart.show_message(table or "")

    def show_message(self, message: str) -> None:
        for widget in (self._controls, self.summary, self.doubt, self.calibrate):
            widget.hide()
        self._grid.leave_out(self.by_period)
        self.by_segment.show_message(message)

    def _choose(self, what: str, value: Any) -> None:
        self._project.notes.put(NOTE, self._chosen | {what: value})
        self.changed.emit()

    def _calibrate(self) -> None:
        run, subject = self._project.selection.run, self._subject
        assert run and run.model
        model, round = run.model, subject.evaluation.model.rounds

        def done(calibrated: "gb.Model") -> None:
            if run.model is model:  # it has not trained on meanwhile
                run.set_intervals(calibrated)

        work = partial(gb.calibrate_intervals, model, subject.rows, round)
        self._project.jobs.start(Job(work, done, activity="Calibrating the intervals"))

"""The Evaluate page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QStackedLayout

import glassboost as gb
from glassboost.evaluation import RESAMPLES, rows_for_coverage
from glassboost.model import has_quantity
from glassboost_app import text
from glassboost_app.interval_words import COVERAGES
from glassboost_app.pages.page import Page
from glassboost_app.panels.evaluate.cutoff import CutoffView
from glassboost_app.panels.evaluate.deciles import DecilesView
from glassboost_app.panels.evaluate.fairness import FairnessView
from glassboost_app.panels.evaluate.intervals import IntervalsView
from glassboost_app.panels.evaluate.misses import MissesView
from glassboost_app.panels.evaluate.scores import ScoresTable
from glassboost_app.panels.evaluate.segments import SegmentsView
from glassboost_app.panels.evaluate.verdict import VerdictStrip
from glassboost_app.panels.evaluate.view import ClassesView, CurvesView, EvaluatedRun, EvaluationView
from glassboost_app.panels.export_report import ask_for_report
from glassboost_app.state.evaluation_rows import EvaluationRows
from glassboost_app.state.imported_run import ImportedRunState
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project_state import tables_of
from glassboost_app.widgets.basics import Button, Label, Tabs, column, frame, restyle, row, sidebar

NARROW = 1110  # pixels; the tabs are then closer, and the report's button has only its icon
SUBSETS = {"validation": "Validation", "test": "Test", "train": "Training"}
NO_RUN = "Press Train, and this page scores the model on rows that it did not learn from."
NO_TABLE = (
    "Open the table that this model was trained on to score its held-out rows, or any table with its target."
)
NO_ROWS = (
    "This run has no {0} rows. On the Data page, give “{1} rows” a share or a second file, and train again."
)
JUDGED = "These are the scores of the model as it was judged, before its refit on all rows."
TO_BE_REFITTED = "Saving and scoring use a refit on all rows. These scores are from before it."
NOT_MATCHED = "To score this model, first match it to the table: press Match, above."
NO_TABLE_FOR_IMPORTED = "Open a table with this model's columns and its target, and this page scores it."
NO_SAVED_ROWS = "The open table holds none of this model's {0} rows."
NO_SPLIT_ROWS = (
    "There are no {0} rows. On the Data page, choose this model's target and give “{1} rows” a share."
)


@dataclass(frozen=True)
class EvaluationRequest:
    """What to evaluate: a model at one round, on one subset, for one view."""

    model: "gb.Model"
    round: int
    output: int
    subset: str  # empty for the most fitting one
    view: EvaluationView
    choices: tuple[Any, ...]
    is_live: bool
    is_to_be_refitted: bool


@dataclass(frozen=True)
class EvaluationResult:
    """The scores and the view's contents for one request, and the subset that they are of."""

    request: EvaluationRequest
    subset: str
    subject: EvaluatedRun | None = None  # None where there are no such rows
    scores: pd.DataFrame | None = None
    found: Any = None  # what the view draws, or why it cannot
    about: str = ""
    time_span: str = ""


def _evaluate(evaluation_rows: EvaluationRows, request: EvaluationRequest) -> EvaluationResult:
    """Compute the scores and the view's contents. This runs in a job."""
    rows, subset = evaluation_rows.rows(request.model), request.subset
    if not subset and isinstance(request.view, IntervalsView):
        model = request.model.up_to(request.round)
        subset = rows_for_coverage(model, rows).name if model.coverages(COVERAGES) else ""
    if not subset or (list(rows) == ["other"] and not isinstance(request.view, CutoffView)):
        subset = next(name for name in ("validation", "train", "other", "test") if name in rows)
    if subset not in rows:
        return EvaluationResult(request, subset)
    evaluation = evaluation_rows.evaluation(request.model, request.round, subset).of_output(request.output)
    subject = EvaluatedRun(evaluation, rows[subset], request.output, request.is_live)
    try:
        found = request.view.work(subject, *request.choices)
    except gb.DataError as error:
        found = str(error)
    scores, about = evaluation.scores(0 if request.is_live else RESAMPLES), evaluation.baseline
    if scores["low"].notna().any():
        units = text.count(groups, "group") if (groups := evaluation.groups) else "rows"
        about = f"Ranges are 95% intervals, from resampling the {units}. {about}"
    if request.model.quantiles:
        about += " Choose another quantile in the bar below."
    elif request.model.outputs > 1:
        about += " The charts are of the class that is chosen in the bar below."
    about = f"{about} {evaluation.caveat}".strip()
    return EvaluationResult(request, subset, subject, scores, found, about, evaluation.time_span)


class EvaluatePage(Page):
    """Scores the selected run on its validation, test or training rows, and sets its cut-off."""

    title = "Evaluate"
    about = "Score the model, choose a cut-off, and export the report"

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.is_built:
            self.report.compact(self.width() < NARROW)
            restyle(self.tabs, state="narrow" * (self.width() < NARROW))
            self.tabs.setIconSize(self.tabs.iconSize())  # which makes it measure its tabs again

    def build(self) -> Iterator[None]:
        project = self.project
        self.subsets = Tabs("Rows", "The rows to score. Look at the test rows once, when the model is final.")
        for label in SUBSETS.values():
            self.subsets.addTab(label)
        self.heading, self.note = Label(role="title", wrap=True), Label(role="caption", wrap=True)
        self.scores, self.rows_note = ScoresTable(self), Label(role="faint", wrap=True)
        words = column(self.heading, self.note, spacing=3, margins=(10, 4, 10, 0))
        foot = row(self.rows_note, margins=(10, 0, 10, 0))
        side = column(row(6, self.subsets, None), words, self.scores, foot, spacing=4, margins=(4, 6, 5, 10))
        self.tabs = Tabs("Views", "What to show of these rows")
        tip = "Write one HTML or PDF file with the data, settings, scores and explanations, for a reviewer"
        self.report = Button(
            "Export the report…", tip, partial(ask_for_report, project, self), "save", "link"
        )
        self.message = Label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.to_data = Button(
            "Go to the Data page", "Change the split", partial(project.page_wanted.emit, "Data")
        )
        self._empty = frame(column(None, self.message, row(None, self.to_data, None), None, margins=60))
        self._stack = QStackedLayout()
        self._stack.addWidget(self._empty)
        bar = frame(row(self.tabs, None, self.report, margins=(12, 6, 16, 7)), "header")
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self.verdicts = VerdictStrip(project)
        main = column(bar, self.verdicts, self._stack, spacing=0, grow=self._stack)
        self.setLayout(row(sidebar(side, scrolls=False), main, spacing=0, grow=main))
        yield
        self._stack.addWidget(classes := ClassesView())
        yield
        self._stack.addWidget(curves := CurvesView())
        yield
        self._stack.addWidget(cutoff := CutoffView(project))
        yield
        self.deciles = DecilesView(project)
        self._stack.addWidget(self.deciles)
        yield
        self.fairness = FairnessView(project)
        self._stack.addWidget(self.fairness)
        self.fairness.changed.connect(self._ask)
        yield
        self._stack.addWidget(segments := SegmentsView(project.notes))
        self.classes, self.curves, self.cutoff, self.segments = classes, curves, cutoff, segments
        yield
        self.intervals = IntervalsView(project)
        self._stack.addWidget(self.intervals)
        self.intervals.changed.connect(self._ask)
        yield
        self.misses = MissesView()
        self._stack.addWidget(self.misses)
        self.misses.changed.connect(self._ask)
        for chart in curves.curves:
            chart.row_picked.connect(self._explain_row)
        self._views: dict[str, EvaluationView] = {}
        self.answer = LatestResult(project.jobs, self)
        self.answer.changed.connect(self._draw)
        self.tabs.currentChanged.connect(self._ask)
        self.subsets.currentChanged.connect(self._choose_subset)
        self.segments.changed.connect(self._ask)
        self.remember_tab(self.tabs)
        self.reset_with_run(self._reset, lambda: project.plan)
        self.watch(self._ask, project.selection.changed, project.setup.changed, project.notes.replaced)
        yield

    def _choose_subset(self, index: int) -> None:
        self._subset = list(SUBSETS)[index]
        if self._stack.currentWidget() is self.cutoff:  # which is for validation rows alone
            self.tabs.setCurrentIndex(0)
        self._ask()

    def _explain_row(self, position: int) -> None:
        """Open the explanation of the row at this position in the table that is being scored."""
        plan, subject = self.project.plan, self.answer.result and self.answer.result.subject
        for table in tables_of(plan) if plan and subject else ():
            if table.frame is subject.rows.table:
                return self.project.explain_row(position, table)

    def _reset(self) -> None:
        run, plan = self.project.selection.run, self.project.plan
        self._subset = ""  # test scores that were always in view would end up steering the settings
        self._rows = plan and EvaluationRows(plan, bool(run and run.plan))
        waiting = (
            self.project.selection.waiting_words if run and run.is_bagged and not run.model else "Scoring…"
        )
        no_table = NO_TABLE_FOR_IMPORTED if isinstance(run, ImportedRunState) else NO_TABLE
        self._show_message(waiting if run and plan else no_table if run else NO_RUN)

    def _ask(self) -> None:
        selection = self.project.selection
        model, plan = selection.run and selection.run.model, self.project.plan
        self.report.setEnabled(bool(model and plan))
        self.subsets.setEnabled(bool(model and plan))
        if not (model and self._rows):
            return
        if isinstance(run := selection.run, ImportedRunState) and (run.question or not run.fit):
            self.answer.clear()
            return self._show_message(NOT_MATCHED if run.question else "Scoring…")
        view = self._offer_views(model.loss.task, has_quantity(model))
        if view is self.cutoff:
            self.cutoff.show_model(model)
            self._subset = ""
        subset = "validation" if view is self.cutoff else self._subset
        assert run
        round, output, refits = selection.model_round, selection.output, run.uses_final and bool(run.plan)
        request = EvaluationRequest(
            model, round, output, subset, view, view.choices, selection.is_live, refits
        )
        self.answer.request(partial(_evaluate, self._rows, request), paced=selection.is_live, key=request)

    def _offer_views(self, task: str, has_intervals: bool) -> EvaluationView:
        """Show the tabs that suit the task, and return the open tab's view."""
        views: dict[str, EvaluationView] = {"Overview": self.curves}
        if task in ("binary", "multiclass"):
            views = {"Overview": self.classes, "Lift and KS": self.curves, "Deciles": self.deciles}
        views |= {"Cut-off": self.cutoff} if task == "binary" else {}
        views["Misses"] = self.misses
        views["Segments"] = self.segments
        views |= {"Intervals": self.intervals} if has_intervals else {}
        views |= {"Fairness": self.fairness} if task == "binary" else {}
        if views != self._views:
            self._views = views
            with QSignalBlocker(self.tabs):
                while self.tabs.count():
                    self.tabs.removeTab(0)
                for title in views:
                    self.tabs.addTab(title)
                self.tabs.show_tab(self.project.views.get(self.title, ""))
        return list(views.values())[self.tabs.currentIndex()]

    def _show_message(self, message: str, offers_data: bool = False) -> None:
        self.message.setText(message)
        self.to_data.setVisible(offers_data)
        self._stack.setCurrentWidget(self._empty)
        self.scores.show_scores(None)
        self.verdicts.withdraw()
        for label in (self.heading, self.note, self.rows_note):
            label.clear()

    def _draw(self) -> None:
        answer: EvaluationResult | None = self.answer.result
        run = self.project.selection.run
        assert run
        if answer is None:
            return self._show_message(self.answer.problem)
        view, subject = answer.request.view, answer.subject
        if self.answer.settled and answer.subset in SUBSETS:
            with QSignalBlocker(self.subsets):
                self.subsets.setCurrentIndex(list(SUBSETS).index(answer.subset))
        self.subsets.setVisible(answer.subset in SUBSETS)
        if subject is None:
            message = (
                NO_ROWS if run.plan else NO_SPLIT_ROWS if isinstance(run, ImportedRunState) else NO_SAVED_ROWS
            )
            message = message.format(answer.subset, SUBSETS[answer.subset])
            self._show_message(message, offers_data=bool(run.plan) or isinstance(run, ImportedRunState))
            if view is self.cutoff:
                view.show_message(f"The cut-off is chosen on validation rows. {message}")
                self._stack.setCurrentWidget(view)
            return
        extent = text.extent(answer.request.model, answer.request.round)
        self.heading.setText(f"{run.name} {extent}\n{subject.figures.rows}\n{answer.time_span}".strip())
        judged = f"{JUDGED} " * (
            answer.request.model.is_refitted and not subject.evaluation.model.is_refitted
        )
        judged += f"{TO_BE_REFITTED} " * answer.request.is_to_be_refitted
        self.note.setText(f"{judged}{subject.rows.note} {subject.evaluation.model.probability_note}")
        restyle(self.note, state="" if subject.rows.is_held_out else "warning")
        self.scores.show_scores(answer.scores)
        self.rows_note.setText(answer.about)
        if view is self._views["Overview"]:
            self.verdicts.judge(subject.evaluation.model, subject.rows, subject.is_live)
        else:
            self.verdicts.hide()  # the other tabs need the room
        view.show_message(answer.found) if isinstance(answer.found, str) else view.draw(answer.found)
        self._stack.setCurrentWidget(view)

"""The Predict page."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from textwrap import shorten

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from glassboost.data import SUFFIXES, label
from glassboost.explain import Scale
from glassboost.file_kinds import foreign_library
from glassboost.model import has_quantity
from glassboost.project import Source
from glassboost.scoring import Scored
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.panels.findings import AT_A_TIME, finding_line
from glassboost_app.panels.import_dialog import ImportDialog, summarise
from glassboost_app.panels.predict.results import Results
from glassboost_app.panels.predict.wording import WordingDialog
from glassboost_app.panels.refit_choice import RefitChoice
from glassboost_app.state.opener import Request
from glassboost_app.state.scoring import FileScoring
from glassboost_app.widgets.basics import (
    Button,
    Choice,
    Field,
    Label,
    column,
    empty,
    frame,
    restyle,
    row,
    sidebar,
)
from glassboost_app.widgets.files import TABLE_FILES, ask_for_file, dropped_file, take_drop
from glassboost_app.widgets.messages import LONGEST

FORMATS = {".csv": "CSV", ".xlsx": "Excel workbook", ".parquet": "Parquet"}
NAME_WIDTH = 96
LONGEST_FORMULA = 120  # characters


class PredictPage(Page):
    """Scores a new file, shows how it differs from the training rows, and saves the predictions."""

    title = "Predict"
    about = "Score a new file"

    def build(self) -> Iterator[None]:
        self.scoring, self._suffix = FileScoring(self.project, self), ".csv"
        self._listed: Scored | None = None  # the result whose findings are in the sidebar
        self.setLayout(layout := row(self._sidebar(), spacing=0))
        yield
        self.heading, self.detail = Label(role="heading", wrap=True), Label(role="muted", wrap=True)
        for each in (self.heading, self.detail):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.start = Button("Choose a file…", "The file to score", self._ask_for_source, role="primary")
        placeholder = column(
            None, self.heading, self.detail, 8, row(None, self.start, None), None, margins=90
        )
        self._stack = QStackedLayout()
        self._stack.addWidget(frame(column(frame(placeholder, "drop"), margins=12)))
        layout.addLayout(self._stack, 1)
        yield
        self.results = Results()
        self.results.row_picked.connect(self.project.explain_row)
        self.results.sort_wanted.connect(self.scoring.sort)
        self._stack.addWidget(self.results)
        yield from self.results.build()
        self.setAcceptDrops(True)
        self.watch(self._refresh, self.project.selection.changed, self.scoring.changed)
        yield

    def _sidebar(self) -> QWidget:
        self.file, self.how = Label(role="title"), Label(role="caption", wrap=True)
        self.choose = Button("Choose…", "Choose the file to score", self._ask_for_source)
        self.options = Button(
            "Change how it is read",
            "Set the separator, the date order and the like",
            self._ask_how,
            role="link",
        )
        self.reasons = Choice(
            "Reasons", "How many of the columns that push each row towards its prediction to add"
        )
        self.reasons.chosen.connect(self.scoring.set_reasons)
        self.interval = Choice(
            "Interval", "Add a low and a high end, between which this share of targets lie"
        )
        self.interval.chosen.connect(self.scoring.set_interval)
        self._interval_field = frame(column(Field("Interval", self.interval, name_width=NAME_WIDTH)))
        self.wording = Button(
            "Word the reasons…",
            "Give the reasons in your own words, which the model keeps",
            lambda: WordingDialog(self.project, self).open(),
            role="link",
        )
        self.format = Choice("Format", "The kind of file to write")
        self.format.offer(FORMATS.items(), self._suffix)
        self.format.chosen.connect(partial(setattr, self, "_suffix"))
        self.save = Button(
            "Save the predictions…", "Write every row with its answers", self._ask_where, role="primary"
        )
        self.export = Button(
            "Export the model…",
            "As a SQL query, or for XGBoost",
            lambda: ExportDialog(self.project, self).open(),
        )
        self.model, self._findings = Label(role="caption", wrap=True), column(spacing=9)
        self.refit = RefitChoice()
        self._findings_title = Label("FINDINGS", "section")
        parts = column(
            Label("FILE TO SCORE", "section"),
            row(self.file, self.choose, grow=self.file),
            self.how,
            row(self.options, None),
            6,
            Label("RESULT", "section"),
            self.model,
            self.refit,
            Field("Top reasons", self.reasons, name_width=NAME_WIDTH),
            row(None, self.wording),
            self._interval_field,
            Field("Format", self.format, name_width=NAME_WIDTH),
            self.save,
            self.export,
            6,
            self._findings_title,
            self._findings,
            None,
            margins=14,
        )
        return sidebar(parts)

    def _refresh(self) -> None:
        scoring, selection = self.scoring, self.project.selection
        scoring.update_preview()
        source, result, has_model = scoring.source, scoring.result, bool(selection.run and selection.round)
        self.file.setText(source.name if source else "None yet")
        self.how.setText(summarise(result.options) if result else "")
        self.how.setVisible(result is not None)
        self.options.setVisible(source is not None)
        model = selection.run and selection.run.model
        most = len(model.schema.inputs) if model else 0
        counts = sorted({*range(most + 1), scoring.reasons})
        self.wording.setEnabled(most > 0)
        self.reasons.offer(
            ((each, f"{each} for each row" if each else "none") for each in counts), scoring.reasons
        )
        self._offer_intervals()
        self.save.setEnabled(scoring.request is not None and not (scoring.is_current and scoring.problem))
        self.export.setEnabled(has_model)
        self.model.setText(self._about_the_model())
        self.refit.show_run(selection.run)
        if result and scoring.shown:
            self.results.show_result(scoring.shown, result)
        else:
            self._show_placeholder(has_model)
        self._stack.setCurrentIndex(int(result is not None))
        self._list_findings(result)

    def _offer_intervals(self) -> None:
        run, offered, chosen = self.project.selection.run, self.scoring.coverages, self.scoring.interval
        self._interval_field.setVisible(bool(run and run.model and has_quantity(run.model)))
        options = [(each, f"holds {text.percent(each)} of rows") for each in offered]
        none = "none" if offered else "calibrate on Evaluate"
        self.interval.offer([(None, none), *options], chosen if chosen in offered else None)
        self.interval.setEnabled(bool(offered))

    def _about_the_model(self) -> str:
        run, round = self.project.selection.run, self.project.selection.model_round
        if not (run and run.model and round):
            return "There is no model yet."
        is_quantile = run.model.loss.name == "quantile"
        what = f"the {Scale(run.model).unit}" if is_quantile else run.model.target
        if run.model.quantiles:
            what = f"the quantiles {', '.join(run.model.task.output_names)} of {run.model.target}"
        what = (
            "a target that it does not name"
            if run.model.source and not run.model.source.knows_target
            else what
        )
        words = f"{run.name} {run.in_use(round).extent} predicts {what}"
        if formula := run.model.formulas.get(run.model.target):
            words += f" ({shorten(formula, LONGEST_FORMULA, placeholder='…')})"
        if (positive := run.model.positive_class) is not None:
            words += f": “{label(positive)}” where its probability is above {text.number(run.model.cutoff)}"
        return words + "."

    def _show_placeholder(self, has_model: bool) -> None:
        """Say why there are no predictions yet, and what to do next."""
        scoring = self.scoring
        if not has_model:
            words = "Train a model, or open one", "It can then score a new file here."
        elif not scoring.source:
            words = (
                "Drop a file here to score it",
                "CSV, Excel or Parquet, with the columns that the model reads.",
            )
        elif scoring.problem:
            words = f"{scoring.source.name} was not scored", scoring.problem[:LONGEST]
        elif self.project.selection.is_live:
            words = "Waiting for the run", f"{scoring.source.name} is scored once it pauses or ends."
        else:
            words = f"Scoring {scoring.source.name}…", "Nothing is written until you save."
        self.heading.setText(words[0])
        self.detail.setText(words[1])
        restyle(self.detail, state="problem" if scoring.problem else "")
        self.start.setVisible(has_model and (not scoring.source or bool(scoring.problem)))

    def _list_findings(self, result: Scored | None) -> None:
        if result and result is self._listed:
            return
        self._listed = result
        findings = sorted(result.findings() if result else [], key=lambda each: each.level != "warning")
        empty(self._findings)
        self._findings_title.setVisible(bool(findings))
        for finding in findings[:AT_A_TIME]:
            self._findings.addWidget(finding_line(finding))
        if (rest := len(findings) - AT_A_TIME) > 0:
            self._findings.addWidget(Label(f"And {rest:,} more, marked in the table of columns.", "muted"))

    def _choose_source(self, path: Path) -> None:
        self.results.column = ""
        self.scoring.choose(Source(path))

    def _ask_for_source(self) -> None:
        ask_for_file(
            self.window(),
            "Choose the file to score",
            self.project.preferences.folder,
            TABLE_FILES,
            self._choose_source,
        )

    def _ask_how(self) -> None:
        scoring = self.scoring
        assert scoring.source
        request = Request(scoring.source)
        ImportDialog(
            self.project, request, self, scoring.problem, lambda given: scoring.choose(given.source)
        ).open()

    def _ask_where(self) -> None:
        request, suffix = self.scoring.request, self._suffix
        assert request and isinstance(request.source.origin, Path)
        start = request.source.origin.with_name(f"{request.source.origin.stem}-scored{suffix}")
        kinds, save = [f"{FORMATS[suffix]} (*{suffix})"], partial(self.scoring.save, request)
        ask_for_file(self.window(), "Save the predictions", start, kinds, save, saving=True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """Accept a table, to score it. Models and projects go on to the window, which opens them."""
        path = dropped_file(event.mimeData())
        is_table = path and path.suffix.lower() in SUFFIXES and not foreign_library(path)
        event.setAccepted(bool(is_table and self.project.selection.round))

    def dropEvent(self, event: QDropEvent) -> None:
        if path := take_drop(event):
            self._choose_source(path)

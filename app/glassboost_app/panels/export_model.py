"""The dialog that exports the selected model."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QRadioButton, QWidget

import glassboost as gb
from glassboost.model import SUFFIXES
from glassboost_app import text
from glassboost_app.jobs import Job
from glassboost_app.panels.refit_choice import RefitChoice
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, frame, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.files import ask_for_file

KINDS = {"xgboost": "XGBoost models", "sql": "SQL queries"}
INDENT = (24, 0, 0, 6)


class ExportDialog(Dialog):
    """Exports the model, as it was when the dialog opened, as SQL or for XGBoost.

    It stays open afterwards, to show the export's notes or why it was refused.
    """

    def __init__(self, project: OpenProject, parent: QWidget) -> None:
        super().__init__(parent, "Export the model")
        run = project.selection.run
        assert run and run.model
        self._project, self._model, self._round = project, run.model, project.selection.model_round
        self._run, self._stem = run, run.stem
        self._job: Job | None = None
        self.sql = QRadioButton("One SQL query, for SQLite or DuckDB")
        self.sql.setChecked(True)
        self.xgboost = QRadioButton("XGBoost JSON, with a script that prepares its input")
        describe(self.sql, "SQL", "Score rows inside a database")
        describe(self.xgboost, "XGBoost JSON", "Score rows wherever XGBoost runs")
        self.table = QLineEdit(self._stem)
        describe(self.table, "Table", "The table or view that the query scores")
        self.keep = Choice("Keep a column", "It is passed on to the result")
        schema = run.model.schema
        names = project.plan.table.columns if project.plan else schema.shaping.raw_names(schema.names)
        self.keep.offer([(None, "none"), *zip(names, names, strict=True)], None)
        self.prepared = QCheckBox("Prepared input only")
        describe(
            self.prepared,
            "Prepared input only",
            "The script then keeps apart values that float32 would merge",
        )
        for_sql = frame(column(Field("Table", self.table), Field("Keep a column", self.keep), margins=INDENT))
        for_xgboost = frame(column(self.prepared, margins=INDENT))
        for_xgboost.setEnabled(False)
        self.sql.toggled.connect(for_sql.setEnabled)
        self.xgboost.toggled.connect(for_xgboost.setEnabled)
        self.outcome = Label(role="caption", wrap=True)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.outcome.hide()
        self.save = Button("Export…", "Choose the file", self._ask_where, role="primary")
        self.save.setDefault(True)
        heading = Label(f"Export {run.name} {text.extent(run.model, self._round)}", "heading")
        about = Label("The export predicts as the model does, or is refused with the reason.", "muted")
        buttons = row(None, Button("Close", "Close this", self.reject), self.save)
        self.refit = RefitChoice(run)
        parts = (self.sql, for_sql, self.xgboost, for_xgboost, self.refit, self.outcome)
        self.setLayout(column(heading, about, 6, *parts, None, 6, buttons, spacing=6, margins=20))
        self.setFixedWidth(520)
        self.finished.connect(self._hand_over)

    def _ask_where(self) -> None:
        format = "sql" if self.sql.isChecked() else "xgboost"
        options: dict[str, Any] = {"prepared": self.prepared.isChecked()}
        if format == "sql":
            options = {
                "table": self.table.text().strip(),
                "keep": [self.keep.currentText()] * (self.keep.currentIndex() > 0),
            }
        start = self._project.preferences.folder / f"{self._stem}{SUFFIXES[format]}"
        kinds, write = [f"{KINDS[format]} (*{SUFFIXES[format]})"], partial(self._write, format, options)
        ask_for_file(self, "Export the model", start, kinds, write, saving=True)

    def _write(self, format: str, options: dict[str, Any], path: Path) -> None:
        used = self._run.in_use(self._round, self._model)

        def work() -> str:
            model = used.get(partial(self._project.jobs.advance, job))
            exported = gb.export(model, path, format, **options)
            return "\n\n".join([f"Saved {' and '.join(map(str, exported.files))}", *exported.notes])

        self.save.setEnabled(False)
        job = Job(
            work,
            partial(self._say, ""),
            failed=partial(self._say, "problem"),
            activity=used.activity(f"Writing {path.name}"),
            is_worth_keeping=used.needs_refit,
        )
        self._job = self._project.jobs.start(job)

    def _say(self, state: str, words: str) -> None:
        self.outcome.setText(words)
        restyle(self.outcome, state=state)
        self.outcome.show()
        self.save.setEnabled(True)
        self.resize(self.width(), self.heightForWidth(self.width()))

    def _hand_over(self) -> None:
        """Make an export that outlasts the dialog report to the window instead."""
        if self._job:
            self._job.done, self._job.failed = self._project.notice.emit, None

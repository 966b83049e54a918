"""The note that says what another library's model still needs."""

from weakref import WeakKeyDictionary

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QWidget

from glassboost.project import Table
from glassboost_app.state.imported_run import ImportedRunState
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Label, frame, row
from glassboost_app.widgets.keys import native


def ask_to_match(project: OpenProject, parent: QWidget) -> None:
    """Open the dialog that matches the selected model to the open table."""
    from glassboost_app.panels.match_dialog import MatchDialog  # it needs pandas

    run = project.selection.run
    if isinstance(run, ImportedRunState) and run.fit:
        MatchDialog(project, run, parent.window()).open()


class MatchNote(QFrame):
    """Stands above the pages while the selected model is imported and has no table that it fits.

    The first time that a table leaves the model's names in doubt, it opens the dialog by itself.
    """

    def __init__(self, project: OpenProject, open_table: QAction) -> None:
        super().__init__()
        self._project = project
        self._asked: WeakKeyDictionary[ImportedRunState, Table] = WeakKeyDictionary()
        self.label = Label(wrap=True)
        self.open = Button(
            "Open a table…", native("Choose a table (Ctrl+O)"), open_table.trigger, role="primary"
        )
        tip = "Say which columns and classes of the table are the model's"
        self.match = Button("Match…", tip, lambda: ask_to_match(project, self), role="primary")
        card = frame(
            row(self.label, self.open, self.match, margins=(12, 6, 6, 6), grow=self.label), "question"
        )
        self.setLayout(row(card, margins=(12, 8, 12, 8)))
        self.setProperty("role", "header")
        self.hide()
        for signal in (project.selection.changed, project.setup.changed):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        run, plan = self._project.selection.run, self._project.setup.plan
        if not isinstance(run, ImportedRunState) or (plan and not run.question):
            return self.hide()
        if plan is None:
            self.label.setText(f"Open a table with the columns of {run.name}, to explain it and score it.")
        else:
            self.label.setText(f"{run.name} is not matched to {plan.table.name}. {run.question}")
        self.open.setVisible(plan is None)
        self.match.setVisible(run.fit is not None)
        self.show()
        assert run.model and run.model.source
        if run.fit and not run.model.source.knows_target and self._asked.get(run) is not run.fit.plan.table:
            self._asked[run] = run.fit.plan.table
            ask_to_match(self._project, self)

"""The dialog that gives a run another name."""

from PySide6.QtWidgets import QLineEdit, QWidget

from glassboost_app.state.run import RunState
from glassboost_app.state.runs import LONGEST_NAME, Runs
from glassboost_app.widgets.basics import Button, Label, column, describe, restyle, row
from glassboost_app.widgets.dialog import Dialog


class RenameDialog(Dialog):
    """Asks for a run's new name, and says why if the run cannot have it."""

    def __init__(self, runs: Runs, run: RunState, parent: QWidget) -> None:
        super().__init__(parent)
        self.setFixedWidth(420)
        self._runs, self._run = runs, run
        self.box = QLineEdit(run.name, maxLength=LONGEST_NAME)
        describe(self.box, "Name", "What every page calls this run")
        self.box.selectAll()
        self.problem = Label(role="caption")
        restyle(self.problem, state="warning")
        self.rename = Button("Rename", "Give the run this name", self._rename, role="primary")
        buttons = row(None, Button("Cancel", "Keep its name", self.reject), self.rename)
        self.setLayout(
            column(Label(f"Rename {run.name}", "heading"), self.box, self.problem, buttons, margins=20)
        )
        self.rename.setDefault(True)
        self.box.textEdited.connect(self.problem.clear)

    def _rename(self) -> None:
        try:
            self._runs.rename(self._run, self.box.text())
        except ValueError as error:
            return self.problem.setText(str(error))
        self.accept()

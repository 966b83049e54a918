"""The sidebar of the Runs page."""

from collections.abc import Iterator

from PySide6.QtWidgets import QFrame

import glassboost as gb
from glassboost.settings import FIXED_IN_FORK, SETTINGS
from glassboost_app.panels.settings_form import SettingsForm
from glassboost_app.state.fork_setup import MORE_ROUNDS, ForkSetup
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, CountBox, Field, Label, column, extend, row


class ForkPanel(QFrame):
    """Continues the selected run, or forks it from the selected round with other settings."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self.fork_setup = ForkSetup(project.jobs, project.setup, self)
        tip = "How many rounds to add, with no early stopping"
        self.more = CountBox("More rounds", tip, 1, SETTINGS["n_estimators"].high, MORE_ROUNDS)
        self.extend = Button("Continue", "Add these rounds to the run", self._continue)
        self.fork = Button("Fork", "", self._fork, role="primary")
        self._continuing, self._forking = Label(role="section"), Label(role="section")
        self.about = Label(role="caption", wrap=True)
        self.settings = SettingsForm(
            self.fork_setup, project.problem.emit, without={*FIXED_IN_FORK, "preset"}
        )
        self.fork_setup.changed.connect(self._show)

    def build(self) -> Iterator[None]:
        self.setLayout(layout := column())
        extend(layout, self._continuing, Field("More rounds", self.more, self.extend), 10)
        extend(layout, self._forking, self.about, row(self.fork), 4, self.settings)
        yield from self.settings.build()

    def _show(self) -> None:
        run, round, chosen = self.fork_setup.run, self.fork_setup.round, self.fork_setup.chosen
        name = run.name.upper() if run and chosen else "A RUN"
        self._continuing.setText(f"CONTINUE {name}")
        self._forking.setText(f"FORK {name}")
        self.setEnabled(chosen is not None)
        self.extend.setEnabled(bool(run and run.settled and not run.is_open))
        self.fork.relabel(
            f"Fork from round {round:,}" if chosen else "Fork", "Start a new run from this round"
        )
        if chosen:
            about = "A new run keeps the trees up to the slider's round, then trains on with these settings."
        elif run and run.is_bagged:
            about = (
                f"{run.name} has several members, whose rounds and weights were chosen together, so it "
                "cannot be continued or forked. Change the settings on the Train page, and train again."
            )
        elif run and run.model and run.model.source:
            about = f"{run.name} was trained elsewhere, so it cannot be continued or forked here."
        elif run and not run.plan:
            about = "A model from a file has no rows to train on, so it cannot be continued or forked here."
        else:
            about = "Train a run first. A fork keeps its first trees, then trains on with other settings."
        self.about.setText(about)
        self.settings.setVisible(chosen is not None)
        self.settings.refresh()

    def _continue(self) -> None:
        assert self.fork_setup.run
        self._project.message_expired.emit()
        self._project.runs.extend(self.fork_setup.run, self.more.count())

    def _fork(self) -> None:
        assert self.fork_setup.run
        try:
            changes = self.fork_setup.changes()
        except gb.SettingError as error:
            return self._project.problem.emit(str(error))
        self._project.message_expired.emit()
        self._project.runs.fork(self.fork_setup.run, self.fork_setup.round, changes)

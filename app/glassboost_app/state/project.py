"""The open project, and the commands that act on it."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject

import glassboost as gb
from glassboost.data import Pasted
from glassboost.file_kinds import foreign_library
from glassboost.project import Place, Plan, Project, Source
from glassboost.settings import check_settings
from glassboost_app.jobs import Job
from glassboost_app.state.document import PROJECT_SUFFIX, Document
from glassboost_app.state.final_model import ModelInUse
from glassboost_app.state.opener import Request
from glassboost_app.state.preferences import Preferences
from glassboost_app.state.project_state import ProjectState
from glassboost_app.state.steps import StepHistory
from glassboost_app.state.typed import TypedSettings
from glassboost_resources.samples import SAMPLES

MODEL_SUFFIX, LESSON_SUFFIX = ".gbm", ".toml"
SAMPLE_PATHS = {sample.path for sample in SAMPLES}


class OpenProject(ProjectState):
    """The project's state, with its file and the commands to open files, train and save models."""

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(preferences, parent)
        self._refusal = ""  # the last message, if it said why no run can start
        self.document = Document(self)
        self.steps = StepHistory(self.jobs, self.setup, self)
        self.steps.refused.connect(self.problem)
        self.steps.notice.connect(self.notice)
        self.steps.began.connect(self.message_expired)
        self.opener.finished.connect(self._use_opened_table)
        self.problem.connect(self._note_refusal)
        self.notice.connect(self._note_refusal)
        self.setup.changed.connect(self._take_back_refusal)
        self.setup.changed.connect(lambda: self.runs.follow(self.setup.plan))

    def open(self, path: Path, target: str | None = None, train: bool = False) -> None:
        """Open a project, a model, a lesson or a table, by its suffix or by how it begins."""
        if path.suffix.lower() == PROJECT_SUFFIX:
            return self.document.open(path)
        if path.suffix.lower() == MODEL_SUFFIX or foreign_library(path):
            return self.open_model(path)
        if path.suffix.lower() == LESSON_SUFFIX:
            return self._open_lesson(path)
        self.opener.open(Request(Source(path), target, train))

    def start_afresh(self, table: Path) -> None:
        """Start a new project from this table."""
        self.opener.open(Request(Source(table), afresh=True))

    def paste(self, text: str) -> None:
        """Open a table from text that was copied to the clipboard."""
        self.opener.open(Request(Source(Pasted(text))))

    def open_model(self, path: Path) -> None:
        def work() -> Generator[None, None, "gb.Model"]:
            yield from self.engine.until_ready()
            return gb.import_model(path) if foreign_library(path) else gb.load(path)

        def done(model: "gb.Model") -> None:
            self.preferences.remember(path)
            with self.document.not_counted_as_work():
                self.runs.adopt(model, f"{model.source.library}: {path.name}" if model.source else path.name)
            self.runs.follow(self.setup.plan)
            if model.source and model.source.notes:
                self.notice.emit(" ".join(model.source.notes))
            self.page_wanted.emit("Train")

        self.message_expired.emit()
        self.jobs.start(Job(work, done, activity=f"Opening {path.name}"))

    def save_model(self, used: ModelInUse, path: Path) -> None:
        def work() -> None:
            used.get(partial(self.jobs.advance, job)).save(path)

        def done(_: None) -> None:
            self.preferences.remember(path)
            self.notice.emit(f"Saved the model {used.extent} as {path}")

        activity, is_long = used.activity(f"Saving {path.name}"), used.needs_refit
        job = Job(work, done, activity=activity, optional=is_long, is_worth_keeping=is_long)
        self.jobs.start(job)

    def training_inputs(self) -> tuple[Plan, dict[str, Any]] | None:
        """Return the plan and the settings to train with, or report what is wrong and return None."""
        if obstacle := self._obstacle():
            self.problem.emit(obstacle)
            return None
        assert self.setup.plan
        self.message_expired.emit()
        return self.setup.plan, check_settings(self.setup.given)

    def train(self, one_round: bool = False, name: str = "") -> None:
        """Start a new run, once any change to how the table is read has taken effect."""

        def start() -> None:
            if ready := self.training_inputs():
                self.runs.start(*ready, self.setup.typed, one_round, name)
                self.run_started.emit()

        self.opener.once_read(start)

    def close(self) -> None:
        for run in self.runs.all:
            run.interrupt()
        self.jobs.close()
        for run in self.runs.all:
            run.close()

    def _obstacle(self) -> str:
        """Return why no run can start, or an empty string if one can."""
        if self.setup.plan is None or self.setup.plan.target is None:
            return "Choose the target first: the column to predict."
        try:
            check_settings(self.setup.given)
        except gb.SettingError as error:
            return str(error)
        return ""

    def _note_refusal(self, message: str) -> None:
        self._refusal = message if message == self._obstacle() else ""

    def _take_back_refusal(self) -> None:
        """Hide the message that says why no run can start, once it no longer applies."""
        if self._refusal and self._refusal != self._obstacle():
            self._refusal = ""
            self.message_expired.emit()

    def _open_lesson(self, path: Path) -> None:
        """Pass a lesson file to the Learn page, which exists by the time the engine is ready."""
        self.message_expired.emit()
        self.jobs.start(Job(self.engine.until_ready, lambda _: self.lesson_wanted.emit(path)))

    def _use_opened_table(self, request: Request, plan: Plan, typed: TypedSettings) -> None:
        """Make a table that has just been read the open one, and go to the page for the next step."""
        if request.afresh:
            self.document.show(Project(plan, place=Place("Data")), None, is_saved=True)
        else:
            with self.document.not_counted_as_work():
                self.setup.begin(plan, typed, request.target)
        if isinstance(request.source.origin, Path) and request.source.origin not in SAMPLE_PATHS:
            self.preferences.remember(request.source.origin)
        self.runs.stop()
        if self.selection.run and self.selection.run.plan:
            self.selection.select_run(None)  # it stays in the list, but is not about this table
        self.page_wanted.emit("Train" if request.target or request.train or self.selection.run else "Data")
        if request.train:
            self.train()

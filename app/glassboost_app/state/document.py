"""Saves and opens project files, and tracks whether there is unsaved work."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project import Note, Project
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.state.project_state import ProjectState

PROJECT_SUFFIX = ".gbp"
TUNED = "tuned"  # the note that names the settings which came from a tuning
Action = Callable[[], object]


@dataclass
class SavePoint:
    """Where one project was last saved, and in what state.

    Each project that is opened gets its own, so a slow save is never credited to the next project.
    """

    path: Path | None
    state: object


class Document(QObject):
    """The link between the open project and its file."""

    changed = Signal()  # its file, or whether it is saved
    save_needed = Signal(object)  # an action that would lose work, to be called if the user agrees
    job_in_progress = Signal(object, object)  # a job, and an action that would interrupt it
    script_written = Signal(object, str)  # a SavedRun and its script

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self._project = project
        self._saved = SavePoint(None, self.state)
        self._opening = JobSlot(project.jobs)
        self._last_save = threading.Event()  # set once the newest save has ended
        self._last_save.set()
        for part in (project.setup, project.runs, project.notes):
            part.changed.connect(self.changed)

    @property
    def state(self) -> object:
        """A value that changes whenever the user does work worth saving. Selecting things is not work."""
        project = self._project
        runs = [
            (run.number, run.revision, run.notes.revision, model.rounds, model.bag, _choices(model))
            for run in project.runs.all
            if (model := run.model)
        ]
        return project.setup.plan, project.setup.given, runs, project.notes.revision

    @property
    def path(self) -> Path | None:
        return self._saved.path

    @property
    def name(self) -> str:
        plan = self._project.setup.plan
        return self.path.name if self.path else plan.table.name if plan else ""

    @property
    def can_be_saved(self) -> bool:
        return self._project.setup.plan is not None

    @property
    def is_unsaved(self) -> bool:
        return self.can_be_saved and self.state != self._saved.state

    def contents(self) -> Project:
        """Return a quick snapshot of the project, which a job can write while the user works on."""
        project, setup = self._project, self._project.setup
        assert setup.plan
        runs = [run for run in project.runs.all if run.model and not run.is_discarded]
        place = project.selection.place(runs, project.picked)
        place = replace(place, page=project.page, views=dict(project.views))
        notes = project.notes.all | ({TUNED: Note(sorted(setup.typed.tuned))} if setup.typed.tuned else {})
        return Project(setup.plan, [run.to_saved() for run in runs], setup.valid, notes, place)

    def unless_work_is_lost(self, action: Action) -> None:
        """Call `action`, first asking the user if it would lose unsaved work or interrupt a job."""

        def go_on() -> None:
            self.save_needed.emit(action) if self.is_unsaved else action()

        job = self._project.jobs.job_worth_keeping
        self.job_in_progress.emit(job, go_on) if job else go_on()

    def save(self, path: Path, then: Action | None = None) -> None:
        """Save the project in a job, and call `then` if that succeeds."""
        contents, state, saved, before = self.contents(), self.state, self._saved, self._last_save
        self._last_save = ended = threading.Event()

        def work() -> None:
            try:
                before.wait()  # or a slow, older save could end last
                contents.save(path)
            finally:
                ended.set()

        def done(_: None) -> None:
            saved.path, saved.state = path, state
            self.changed.emit()
            self._project.preferences.remember(path)
            self._project.notice.emit(f"Saved the project as {path}")
            if then:
                then()

        self._project.jobs.start(Job(work, done, activity=f"Saving {path.name}"))

    def open(self, path: Path) -> None:
        """Replace the open project with the one in this file.

        The file is read first, so that nobody is asked to give up work for one that will not open.
        """
        last_save = self._last_save

        def take(contents: Project) -> None:
            if last_save is not self._last_save and self.path and self.path.resolve() == path.resolve():
                return  # it was saved over meanwhile, with what is in the window
            self._project.preferences.remember(path)
            self.show(contents, path, is_saved=True)

        self.read(path, lambda contents: self.unless_work_is_lost(partial(take, contents)))

    def read(self, path: Path, done: Callable[[Project], object]) -> None:
        """Load a project file in a job and pass its contents to `done`, without changing what is open."""
        project, last_save = self._project, self._last_save

        def work() -> Generator[None, None, Project]:
            yield from project.engine.until_ready()
            last_save.wait()
            return gb.load_project(path)

        project.message_expired.emit()
        self._opening.start(Job(work, done, activity=f"Opening {path.name}", optional=True))

    def show(self, contents: Project, path: Path | None, is_saved: bool) -> None:
        """Replace the open table, runs, selection and notes with these contents."""
        project = self._project
        project.opener.cancel()
        project.runs.replace(contents.runs)
        notes = dict(contents.notes)
        tuned = notes.pop(TUNED, Note(None)).value
        project.setup.restore(
            contents.plan, contents.settings, map(str, tuned) if type(tuned) is list else ()
        )
        project.runs.follow(project.setup.plan)
        project.selection.restore(contents.place, project.runs.all)
        project.views = dict(contents.place.views)
        project.notes.replace(notes)
        self._saved = SavePoint(path, self.state if is_saved else None)
        self.changed.emit()
        project.page_wanted.emit(contents.place.page)

    @contextmanager
    def not_counted_as_work(self) -> Iterator[None]:
        """Keep a blank project free of unsaved work while the block opens a table or a model."""
        is_blank = self.path is None and not self.is_unsaved
        yield
        if is_blank:
            self._saved.state = self.state
            self.changed.emit()

    def write_script(self) -> None:
        """Generate a Python script that trains the selected run up to the selected round."""
        selection = self._project.selection
        assert selection.run
        run, path = selection.run.to_saved(), None if self.is_unsaved else self.path
        work = partial(gb.as_python, run, selection.model_round, path, selection.run.uses_final)
        done = partial(self.script_written.emit, run)
        self._project.jobs.start(Job(work, done, activity="Writing the script", optional=True))


def _choices(model: "gb.Model") -> object:
    """Return what the user can set on a model without changing its probabilities."""
    return model.cutoff, model.costs, model.wording

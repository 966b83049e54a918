"""The dialogs around the project file: where to save, whether to save first, and what to recover."""

import time
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QApplication, QWidget

import glassboost as gb
from glassboost_app.jobs import Job
from glassboost_app.state.document import PROJECT_SUFFIX, Action
from glassboost_app.state.project import OpenProject
from glassboost_app.state.recovery import Backup, Recovery
from glassboost_app.widgets.files import ask_for_file
from glassboost_app.widgets.question import Answer, QuestionDialog

PROJECT_FILES = f"Glassboost projects (*{PROJECT_SUFFIX})"


class SaveDialogs(QObject):
    """Asks the user the questions that saving, leaving and recovering a project raise."""

    def __init__(self, project: OpenProject, window: QWidget) -> None:
        super().__init__(window)
        self._project, self._document, self._window = project, project.document, window
        self._document.save_needed.connect(self._ask_to_save)
        self._document.job_in_progress.connect(self._ask_to_interrupt)
        self._document.script_written.connect(self._copy_script)

    def save(self, then: Action | None = None) -> None:
        """Save to the project's file, asking for one if it has none, and then call `then`."""
        path = self._document.path
        self._document.save(path, then) if path else self.save_as(then)

    def save_as(self, then: Action | None = None) -> None:
        fresh = self._project.preferences.folder / f"{Path(self._document.name).stem}{PROJECT_SUFFIX}"
        ask_for_file(
            self._window,
            "Save the project, with its table and runs",
            self._document.path or fresh,
            [PROJECT_FILES],
            lambda path: self._save_to(path, then),
            saving=True,
        )

    def offer(self, recovery: Recovery, backup: Backup) -> None:
        """Ask whether to recover a backup."""
        copied = time.strftime("%Y-%m-%d at %H:%M", time.localtime(backup.copy.stat().st_mtime))
        question = QuestionDialog(
            self._window,
            f"Recover your work on {backup.name}?",
            "Glassboost ended before it was saved. A copy with the table and every run "
            f"was made on {copied}.",
            Answer("Delete the copy", "Give this work up for good", backup.clear),
            Answer("Later", "Ask again at the next launch", backup.unlock),
            Answer("Recover", "Open the copy", lambda: recovery.recover(backup)),
        )
        question.rejected.connect(lambda: backup.unlock())
        question.open()

    def _ask_to_interrupt(self, job: Job, action: Action) -> None:
        QuestionDialog(
            self._window,
            f"{job.activity} has not finished. Leave anyway?",
            "If you leave this project now, what it has done so far may be lost.",
            Answer("Leave", "Go on without waiting for it", action),
            Answer("Stay", "Let it finish"),
        ).open()

    def _save_to(self, path: Path, then: Action | None) -> None:
        """Save under the project suffix, adding it if need be.

        Files are opened by their suffix, and a click on a table's name must not replace the table.
        """
        if path.suffix.lower() != PROJECT_SUFFIX:
            path = path.with_name(path.name + PROJECT_SUFFIX)
            if path.exists():
                return self._project.problem.emit(
                    f"Not saved: {path} exists. To replace it, choose that file."
                )
        self._document.save(path, then)

    def _ask_to_save(self, action: Action) -> None:
        QuestionDialog(
            self._window,
            f"Save your work on {self._document.name}?",
            "A project file keeps the table, the roles, the split and every run. "
            "What you have not saved will be lost.",
            Answer("Don’t save", "Go on, and lose the changes", action),
            Answer("Cancel", "Go back to your work"),
            Answer("Save" if self._document.path else "Save…", "Save, then go on", lambda: self.save(action)),
        ).open()

    def _copy_script(self, run: "gb.SavedRun", script: str) -> None:
        QApplication.clipboard().setText(script)
        how = ", tree for tree" if run.is_repeatable else ". After a time limit or Stop, its model can differ"
        self._project.notice.emit(f"Copied a Python script that trains {run.name} again{how}.")

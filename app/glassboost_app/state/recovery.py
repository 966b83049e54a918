"""Keeps a backup of unsaved work, for the next launch to offer after a crash."""

import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from glassboost import FileError
from glassboost.project import Note, Project
from glassboost_app.jobs import Job
from glassboost_app.state.document import PROJECT_SUFFIX
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import Status

CHECK_MS = 2000
DUTY = 0.05  # the share of the time that copying may take
LONG_REST = 60  # seconds between copies during training, and after a failure
COPY, LABEL, NOTE = f"work{PROJECT_SUFFIX}", "name.txt", "recovery"


class Backup:
    """The folder in which one window keeps its unsaved work, with a lock.

    The lock of a window that has crashed names a process that is gone, so another window can take it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.copy = folder, folder / COPY
        self._lock = QLockFile(f"{folder}.lock")
        self._lock.setStaleLockTime(0)  # however old, the lock of a live window holds
        self._writing = threading.Lock()  # or a slow, older copy could end last

    @property
    def name(self) -> str:
        """The name of the project, to show to the user."""
        return (self.folder / LABEL).read_text("utf-8", "replace")

    @property
    def is_complete(self) -> bool:
        return self.copy.is_file() and (self.folder / LABEL).is_file()

    def lock(self) -> bool:
        """Take the lock and return True, or return False if a live window holds it."""
        return self._lock.isLocked() or self._lock.tryLock(0)

    def unlock(self) -> None:
        self._lock.unlock()

    def write(self, contents: Project, name: str) -> None:
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's rows
            self.lock()
            self.folder.mkdir(0o700, exist_ok=True)
            (self.folder / LABEL).write_text(name, "utf-8", "replace")
        except OSError as error:
            raise FileError(f"Cannot write to {self.folder.parent}: {error.strerror}.") from error
        with self._writing:
            contents.save(self.copy)

    def clear(self) -> None:
        """Delete the backup and release its lock."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.unlock()


class Recovery(QObject):
    """Backs up unsaved work on a timer, and finds the backups of windows that crashed."""

    found = Signal(object)  # the backup of a window that crashed

    def __init__(self, project: OpenProject, folder: Path) -> None:
        super().__init__(project)
        self._project, self._document, self._folder = project, project.document, folder
        self._backup = Backup(folder / token_hex(8))
        self._copied: object = None  # the document's state, if there is a copy
        self._is_busy = self._has_failed = False
        self._rests_until = self._safe_at = time.monotonic()
        self._timer = QTimer(self, interval=CHECK_MS)
        self._timer.timeout.connect(self._check)

    def start(self) -> None:
        """Start the timer, delete incomplete backups, and emit `found` for the newest abandoned one."""
        self._timer.start()
        backups = [Backup(each) for each in self._folder.glob("*/")]
        orphans = [backup for backup in backups if backup.lock()]
        for backup in orphans:
            backup.unlock() if backup.is_complete else backup.clear()
        complete = [backup for backup in orphans if backup.is_complete]
        if complete and (newest := max(complete, key=lambda backup: backup.copy.stat().st_mtime)).lock():
            self.found.emit(newest)

    def recover(self, backup: Backup) -> None:
        """Open a backup. It becomes this window's own, so that the work is never without a copy."""

        def show(contents: Project) -> None:
            notes = dict(contents.notes)
            path = notes.pop(NOTE, Note(None)).value
            self._document.show(replace(contents, notes=notes), Path(path) if path else None, is_saved=False)
            before, self._backup, self._copied = self._backup, backup, self._document.state
            before.clear()

        document = self._document
        document.read(backup.copy, lambda contents: document.unless_work_is_lost(lambda: show(contents)))

    def copy_now(self) -> None:
        """Back up any new unsaved work in a job, unless a backup is being written."""
        document = self._document
        if self._is_busy or not document.is_unsaved or document.state == self._copied:
            return
        contents, name = self._contents(), document.name
        state, backup, started = document.state, self._backup, time.monotonic()

        def done(_: None) -> None:
            self._safe_at = now = time.monotonic()
            self._is_busy, self._copied, self._rests_until = False, state, now + (now - started) / DUTY
            if backup is not self._backup:
                backup.clear()

        self._is_busy = True
        self._project.jobs.start(Job(lambda: backup.write(contents, name), done, failed=self._fail))

    def copy_and_wait(self) -> None:
        """Copy unsaved work on this thread, for a process that is about to end without asking the user."""
        if self._document.is_unsaved and self._document.state != self._copied:
            self._backup.write(self._contents(), self._document.name)

    def end(self) -> None:
        """Stop and delete the backup. Call it once the work is saved or given up, and the jobs have ended."""
        self._timer.stop()
        self._backup.clear()

    def _contents(self) -> Project:
        contents, path = self._document.contents(), self._document.path
        return replace(contents, notes={**contents.notes, NOTE: Note(path and str(path.absolute()))})

    def _check(self) -> None:
        """Make a backup if one is due, or delete it if the work has been saved."""
        project, now = self._project, time.monotonic()
        is_training = project.runs.active and project.runs.active.status is Status.RUNNING
        if not self._document.is_unsaved:
            self._safe_at = now
            if self._copied is not None and not self._is_busy:
                self._copied = None
                self._backup.clear()
        elif not (project.runs.all or project.notes.all or self._document.path):
            self._safe_at = now  # a few clicks do not pay for copying the table
        elif now >= max(self._rests_until, self._safe_at + LONG_REST * bool(is_training)):
            self.copy_now()

    def _fail(self, problem: str) -> None:
        self._is_busy, self._rests_until = False, time.monotonic() + LONG_REST
        if not self._has_failed:
            self._has_failed = True
            self._project.problem.emit(f"Unsaved work would not survive a crash, so save often. {problem}")

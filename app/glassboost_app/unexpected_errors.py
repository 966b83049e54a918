"""Logs unexpected errors, and shows the user the details to report."""

import logging
import platform
import sys
import threading
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from glassboost import __version__
from glassboost_app.widgets.basics import Button, Label, column, describe, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.window import Window

LOG = logging.getLogger("glassboost_app")
_LOG_BYTES = 2**20


class ErrorReporter(QObject):
    """Catches every uncaught error on any thread, and every error that the app logs, until closed."""

    happened = Signal(str)

    def __init__(self, folder: Path, window: Window) -> None:
        super().__init__(window)
        self.log_file: Path | None = None
        self._window, self._seen = window, set[str]()
        self._dialog: ErrorDialog | None = None
        self._handlers: list[logging.Handler] = [_Forwarder(self), logging.StreamHandler()]
        self._before = sys.excepthook, threading.excepthook
        with suppress(OSError):  # with nowhere to write, the dialog still has the details
            folder.mkdir(parents=True, exist_ok=True)
            file = RotatingFileHandler(folder / "errors.log", "a", _LOG_BYTES, 1, "utf-8")
            file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            self._handlers.append(file)
            self.log_file = window.menus.log_file = folder / "errors.log"
        for handler in self._handlers:
            LOG.addHandler(handler)
        sys.excepthook, threading.excepthook = _log, lambda uncaught: _log(*uncaught[:3])
        # Queued, since an error may come in the middle of a paint.
        self.happened.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def close(self) -> None:
        """Restore the exception hooks, and close the log."""
        sys.excepthook, threading.excepthook = self._before
        for handler in self._handlers:
            LOG.removeHandler(handler)
            handler.close()

    def _show(self, details: str) -> None:
        """Open the dialog for a new error, and show only a short message for a repeated one.

        An error in a paint or a timer comes again and again, and must not lock the user out.
        """
        place = details[details.find("Traceback") : details.rfind("\n")]
        if place in self._seen:
            return self._window.project.problem.emit(f"The same error came again: {details.splitlines()[-1]}")
        self._seen.add(place)
        self._dialog = self._dialog or ErrorDialog(self.log_file, self._window)
        self._dialog.details.appendPlainText(f"\n{details}")
        self._dialog.open()
        if self._window.recovery:
            self._window.recovery.copy_now()


def _log(kind: Any, error: Any, trace: Any) -> None:
    LOG.error("Unexpected error", exc_info=(kind, error, trace))


class _Forwarder(logging.Handler):
    """A logging handler that passes each error to the reporter."""

    def __init__(self, error_reporter: ErrorReporter) -> None:
        super().__init__(logging.ERROR)
        self._error_reporter = error_reporter

    def emit(self, record: logging.LogRecord) -> None:
        self._error_reporter.happened.emit(self.format(record))


class ErrorDialog(Dialog):
    """Shows the tracebacks of unexpected errors, ready to copy into a bug report."""

    def __init__(self, log_file: Path | None, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)  # later errors are added to it
        self.resize(720, 440)
        system = f"Glassboost {__version__}, Python {platform.python_version()}, {platform.platform()}"
        self.details = QPlainTextEdit(system, readOnly=True, tabChangesFocus=True)
        self.details.setProperty("role", "details")
        self.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        describe(self.details, "Details", "What went wrong, and where. It may quote names from your table.")
        self.copy = Button("Copy the details", "Put them on the clipboard, for a bug report", self._copy)
        self.go_on = Button("Go on", "Return to your work", self.accept, role="primary")
        about = (
            "The last step may not have finished, but your table and runs are still open, and can be saved."
        )
        where = Label(f"Logged in {log_file}" if log_file else "", "caption")
        self.setLayout(
            column(
                Label("Something unexpected went wrong", "heading"),
                Label(about, "muted", wrap=True),
                self.details,
                row(where, self.copy, self.go_on, grow=where),
                spacing=10,
                margins=20,
                grow=self.details,
            )
        )
        self.go_on.setDefault(True)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())
        self.copy.relabel("Copied", "Put them on the clipboard again")

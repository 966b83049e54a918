"""The window's entry point: `glassboost-app [FILE] [--target COLUMN] [--train]`."""

import argparse
import ctypes
import multiprocessing
import sys
from pathlib import Path

# Painting calls Python many times, and each call can wait this long for a worker to give up the GIL.
SWITCH_INTERVAL = 0.0005
FIRST_PAINT_MS = 30
M_ARENA_MAX = -8  # glibc's


def main(arguments: list[str] | None = None) -> int:
    """Parse the arguments, run the window until it closes, and return the exit status."""
    multiprocessing.freeze_support()
    parser = argparse.ArgumentParser(prog="glassboost-app", description="Open the Glassboost window.")
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a table, a project or a saved model"
    )
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict")
    parser.add_argument("--train", action="store_true", help="start training at once")
    options = parser.parse_args(arguments)
    if options.file is None and (options.target or options.train):
        parser.error("--target and --train need a FILE")
    return _open_window(options.file, options.target, options.train)


def set_up_process() -> None:
    """Tune the interpreter and the allocator for a responsive window with many short-lived threads."""
    sys.setswitchinterval(SWITCH_INTERVAL)
    # glibc gives threads heaps of their own. With a thread for each job, freed memory piles up in all.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_ARENA_MAX, 2)


def _open_window(file: Path | None, target: str | None, train: bool) -> int:
    # Imported here, since the child process that compiles the engine imports this module again.
    from platformdirs import user_log_path, user_state_path
    from PySide6.QtCore import QSettings, QTimer

    from glassboost_app.state.preferences import Preferences
    from glassboost_app.termination import run_until_closed
    from glassboost_app.theme import theme
    from glassboost_app.unexpected_errors import ErrorReporter
    from glassboost_app.widgets.application import Application
    from glassboost_app.window import Window

    set_up_process()
    app = Application(sys.argv)  # so that macOS does not send the arguments again as files to open
    app.setApplicationName("Glassboost")
    preferences = Preferences(QSettings("Glassboost", "Glassboost"))
    theme.choice = preferences.get("theme", "system")
    theme.install(app)
    window = Window(preferences, user_state_path("glassboost") / "recovery")
    ErrorReporter(user_log_path("glassboost"), window)

    def begin() -> None:
        window.start()
        if file:
            window.project.open(file, target, train)

    def open_once_begun(path: Path) -> None:
        QTimer.singleShot(FIRST_PAINT_MS, window, lambda: window.project.open(path))

    app.file_wanted.connect(open_once_begun)
    app.aboutToQuit.connect(window.project.close)
    window.show()
    QTimer.singleShot(FIRST_PAINT_MS, window, begin)
    return run_until_closed(app, window)


if __name__ == "__main__":
    sys.exit(main())

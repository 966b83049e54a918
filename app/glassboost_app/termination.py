"""Shuts the window down cleanly on SIGTERM, SIGHUP or Ctrl-C in its terminal."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from PySide6.QtCore import QSocketNotifier, QTimer
from PySide6.QtWidgets import QApplication

from glassboost import GlassboostError
from glassboost.signals import graceful_termination
from glassboost_app.widgets.basics import finish_typing
from glassboost_app.window import Window


def run_until_closed(app: QApplication, window: Window) -> int:
    """Run the event loop and return its exit status.

    A signal ends it without asking, after copying any unsaved work for the next launch to offer.
    """

    def shut_down() -> None:
        try:
            finish_typing()
            if window.recovery:
                with suppress(GlassboostError):  # nobody is there to be told
                    window.recovery.copy_and_wait()
        finally:
            app.exit()  # this waits for the jobs: a save completes, and others remove what they have written

    def wind_up() -> None:
        QTimer.singleShot(0, app, shut_down)  # a handler may run in the middle of any change of state

    with _woken_by_signals(), graceful_termination(wind_up, signal.SIGINT):
        return app.exec()


@contextmanager
def _woken_by_signals() -> Iterator[None]:
    """Make a signal wake Qt's event loop.

    Python runs a handler only between its own instructions, and an idle event loop runs none.
    """
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(1))
        earlier = signal.set_wakeup_fd(writer.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(earlier)
            notifier.setEnabled(False)

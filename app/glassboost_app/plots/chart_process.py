"""Draws charts in a process of its own: the window keeps its theme and its pace, and needs no display."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from glassboost import GlassboostError


class ChartProcess(ProcessPoolExecutor):
    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), _follow_parent)
        self.submit(_start)  # while the caller works out what to draw

    def picture(self, *request: Any) -> tuple[str, bytes, str]:
        """It takes and gives what `offscreen.draw` does."""
        try:
            return self.submit(_draw, *request).result()
        except (BrokenExecutor, ImportError) as error:
            raise GlassboostError(f"Qt could not start, so the charts cannot be drawn: {error}") from error


def _follow_parent() -> None:
    """Ctrl-C is for the parent to answer. If that is killed, this process must not wait for ever."""

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with, args=(multiprocessing.parent_process(),), daemon=True).start()


def _start() -> None:
    from glassboost_app.plots.offscreen import start

    start()


def _draw(*request: Any) -> tuple[str, bytes, str]:
    from glassboost_app.plots.offscreen import draw

    return draw(*request)

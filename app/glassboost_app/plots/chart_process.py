"""A separate process that draws charts for the report."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from glassboost import GlassboostError


class ChartProcess(ProcessPoolExecutor):
    """A worker process that draws charts as images.

    It has a Qt application of its own, so it needs no display and does not restyle or slow down the window.
    """

    def __init__(self) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), _follow_parent)
        self.submit(_start)  # while the caller works out what to draw

    def picture(self, *request: Any) -> tuple[str, bytes, str]:
        """Call `offscreen.draw` in the worker and return its result."""
        return self.call(_draw, *request)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a module's function in the worker and return its result."""
        try:
            return self.submit(function, *arguments).result()
        except (BrokenExecutor, ImportError) as error:
            raise GlassboostError(f"Qt could not start, so the charts cannot be drawn: {error}") from error


def _follow_parent() -> None:
    """Make the worker ignore Ctrl-C, which its parent handles, and exit if its parent dies."""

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

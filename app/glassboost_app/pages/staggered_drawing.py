"""Spreads the redrawing of a page's charts over time while a run trains."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer

from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.run import Status
from glassboost_app.state.runs import Runs

Draw = Callable[[Any], None]


class StaggeredDrawing(QObject):
    """Calls each of several drawing functions with the newest value of a `LatestResult`.

    While training occupies the cores, one is called at a time, so that the window responds in between.
    """

    def __init__(self, runs: Runs, latest: LatestResult, *drawings: Draw) -> None:
        super().__init__(latest)
        self._runs, self._latest, self._drawings = runs, latest, drawings
        self._waiting: list[Draw] = []
        self._timer = QTimer(self, singleShot=True, interval=4)
        self._timer.timeout.connect(self._draw_next)

    def start(self) -> None:
        """Draw all the charts, beginning with any that are still waiting from last time."""
        self._waiting = list(dict.fromkeys([*self._waiting, *self._drawings]))
        active = self._runs.active
        while self._waiting and not (active and active.status is Status.RUNNING):
            self._waiting.pop(0)(self._latest.result)
        self._draw_next()

    def _draw_next(self) -> None:
        if self._waiting and self._latest.result is not None:
            self._waiting.pop(0)(self._latest.result)
            self._timer.start()

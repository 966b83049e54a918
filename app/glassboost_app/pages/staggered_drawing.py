"""While training has the cores, a page's charts take turns, so that the window answers in between."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer

from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.run import Status
from glassboost_app.state.runs import Runs

Draw = Callable[[Any], None]


class StaggeredDrawing(QObject):
    """Each drawing is given the follower's newest result."""

    def __init__(self, runs: Runs, latest: LatestResult, *drawings: Draw) -> None:
        super().__init__(latest)
        self._runs, self._latest, self._drawings = runs, latest, drawings
        self._waiting: list[Draw] = []
        self._timer = QTimer(self, singleShot=True, interval=4)
        self._timer.timeout.connect(self._draw_next)

    def start(self) -> None:
        """Those that missed their last turn go first."""
        self._waiting = list(dict.fromkeys([*self._waiting, *self._drawings]))
        active = self._runs.active
        while self._waiting and not (active and active.status is Status.RUNNING):
            self._waiting.pop(0)(self._latest.result)
        self._draw_next()

    def _draw_next(self) -> None:
        if self._waiting and self._latest.result is not None:
            self._waiting.pop(0)(self._latest.result)
            self._timer.start()

"""Keeps the result of slow work up to date while its inputs change quickly."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from glassboost_app.jobs import Job, Jobs, JobSlot

DUTY = 0.06  # the share of the time that paced jobs, and the drawing that they cause, may take
SHORTEST_REST, LONGEST_REST = 0.08, 0.7  # seconds


class LatestResult(QObject):
    """The result of the most recent request, computed in a background job.

    One job runs at a time, and of the requests that arrive meanwhile only the newest is kept. `changed` is
    emitted when a job ends: then either `result` is set, or it is None and `problem` says why.
    """

    changed = Signal()

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.result: Any = None
        self.problem = ""
        self.key: Any = None  # of the newest request
        self._slot = JobSlot(jobs)
        self._waiting: Callable[[], Any] | None = None
        self._paced = False
        self._gui_clock = time.thread_time()
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._start_next)

    @property
    def settled(self) -> bool:
        """Whether no job is running and no request is waiting."""
        return not self._slot.is_busy and self._waiting is None

    def request(
        self, work: Callable[[], Any], paced: bool = False, after_ms: int = 0, key: object = None
    ) -> None:
        """Ask for `result` to be recomputed by `work`.

        A `paced` request rests in proportion to its cost, which leaves the cores to training. With
        `after_ms`, the work starts only once no request has come for that long. `key` holds the inputs of
        the work: a request with the same key as the one before is ignored.
        """
        if key is not None and key == self.key:
            return
        self.key, self._waiting, self._paced = key, work, paced
        if after_ms:
            self._rest.start(after_ms)
        elif not paced:
            self._rest.stop()
        self._start_next()

    def clear(self) -> None:
        """Forget the result and any waiting request, and drop the result that is on its way."""
        self._slot.cancel()
        self.key = self._waiting = self.result = None
        self.problem = ""
        self._rest.stop()

    def _start_next(self) -> None:
        if self._slot.is_busy or self._waiting is None or self._rest.isActive():
            return
        work, self._waiting = self._waiting, None
        self._slot.start(
            Job(
                lambda: (work(), time.thread_time()),  # a job's thread is new, so its clock is its cost
                done=lambda outcome: self._finish(*outcome),
                failed=lambda problem: self._finish(None, 0.0, problem),
            )
        )

    def _finish(self, result: Any, work_seconds: float, problem: str = "") -> None:
        drawing_seconds = time.thread_time() - self._gui_clock
        self._gui_clock += drawing_seconds
        rest = 0.0  # even so, the timer lets this result be painted before the next one arrives
        if self._paced:
            rest = min(max((work_seconds + drawing_seconds) / DUTY, SHORTEST_REST), LONGEST_REST)
        self._rest.start(max(round(1000 * rest), self._rest.remainingTime()))
        self.result, self.problem = result, problem
        self.changed.emit()

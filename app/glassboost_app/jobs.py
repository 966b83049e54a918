"""Background jobs: the one way to run work off the GUI thread."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from glassboost import GlassboostError

Callback = Callable[[Any], object]
NO_MEMORY = "There is not enough memory for that. Delete some runs, or use fewer rows or columns."


class Cancelled(BaseException):
    """Raised on a job's thread to end a cancelled job.

    It is not an `Exception`, so that no `except Exception` on the way can swallow it.
    """


def unexpected(error: BaseException) -> str:
    """Return the message to show for an error that the app did not foresee."""
    return f"Something unexpected went wrong ({type(error).__name__}: {error})."


@dataclass(eq=False)
class Job:
    """A piece of background work, with the callbacks that receive its result, progress or error message.

    `work` is a function or a generator function. Each `yield` is a chance to cancel, and a yielded value
    other than None goes to `progress`.
    """

    work: Callable[[], Any]
    done: Callback | None = None
    progress: Callback | None = None
    failed: Callable[[str], object] | None = None
    activity: str = ""  # what the header shows while the job runs
    share: float | None = None  # how much is done, where that is known
    optional: bool = False  # the window offers Cancel
    is_worth_keeping: bool = False  # leaving the project could lose its work, so the window asks first
    cancelled: bool = False  # once set, no callback is called, so a late result is dropped


class Jobs(QObject):
    """Runs each job on a thread of its own, and its callbacks on the GUI thread."""

    failed = Signal(str)  # from jobs that do not handle their own failure
    changed = Signal()
    _posted = Signal(object, object)
    _ended = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[Job, threading.Thread] = {}
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        self._ended.connect(self._queue_end, Qt.ConnectionType.QueuedConnection)
        self._queue: deque[Callable[[], object]] = deque()
        self._turn = QTimer(self, singleShot=True, interval=0)
        self._turn.timeout.connect(self._take_turn)

    @property
    def idle(self) -> bool:
        return not self._threads and not self._queue

    @property
    def displayed_job(self) -> Job | None:
        """The job that the window's header shows: the newest that describes its activity."""
        return next((job for job in reversed(self._threads) if job.activity and not job.cancelled), None)

    @property
    def job_worth_keeping(self) -> Job | None:
        """A running job whose work would be lost by leaving the project, if there is one."""
        return next((job for job in self._threads if job.is_worth_keeping and not job.cancelled), None)

    def is_pending(self, job: Job | None) -> bool:
        """Return whether the job has started, and has been neither cancelled nor finished."""
        return job is not None and job in self._threads and not job.cancelled

    def start(self, job: Job) -> Job:
        """Start the job on a new thread and return it. After `close`, nothing starts."""
        if not self._closed:
            self._threads[job] = threading.Thread(target=self._run, args=(job,), name="glassboost-job")
            self._threads[job].start()
            self.changed.emit()
        return job

    def cancel(self, job: Job | None) -> None:
        """Drop the job's callbacks at once. Its work stops at the next `yield` or `advance`."""
        if job:
            job.cancelled = True
            self.changed.emit()

    def advance(self, job: Job, share: float) -> None:
        """Record the share of the job that is done, or raise `Cancelled` if it has been cancelled.

        It is for work that reports through a callback instead of yielding. Call it on the job's own thread.
        """
        if job.cancelled:
            raise Cancelled
        job.share = share
        self.post(job, self.changed.emit)

    def post(self, job: Job, callback: Callable[[], object]) -> None:
        """Call `callback` on the GUI thread, unless the job has been cancelled by then."""
        self._posted.emit(job, callback)

    def later(self, callback: Callable[[], object]) -> None:
        """Call `callback` in its own turn of the event loop. It divides slow work on the GUI thread."""
        self._queue.append(callback)
        self._turn.start()

    def close(self) -> None:
        """Cancel everything and wait. A function cannot be cut short, so a save still completes."""
        self._closed = True
        for job in self._threads:
            job.cancelled = True
        for thread in self._threads.values():
            thread.join()

    def _run(self, job: Job) -> None:
        """Do the work on the job's thread, and turn any error into a message for the user."""
        result, problem = None, None
        try:
            result = job.work()
            if isinstance(result, Generator):
                result = self._exhaust(job, result)
        except Cancelled:
            pass
        except GlassboostError as error:
            problem = str(error)
        except MemoryError:
            problem = NO_MEMORY
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            problem = unexpected(error)
        self._ended.emit(job, result, problem)

    def _exhaust(self, job: Job, steps: Generator[Any, None, Any]) -> Any:
        """Run a generator until it ends or the job is cancelled, and return its result."""
        with closing(steps):
            while not job.cancelled:
                try:
                    report = next(steps)
                except StopIteration as end:
                    return end.value
                if report is not None and job.progress:
                    self.post(job, partial(job.progress, report))

    def _call(self, job: Job, callback: Callable[[], object]) -> None:
        if not job.cancelled:
            callback()

    def _queue_end(self, job: Job, result: Any, problem: str | None) -> None:
        """Deliver results one in each turn, since several that arrive together would stall the window."""
        self.later(partial(self._finish, job, result, problem))

    def _take_turn(self) -> None:
        callback = self._queue.popleft()
        if self._queue:
            self._turn.start()
        callback()

    def _finish(self, job: Job, result: Any, problem: str | None) -> None:
        self._threads.pop(job).join()
        self.changed.emit()
        done, failed = job.done, job.failed
        # Work often refers to its job, and that cycle would keep a deleted run until a full collection.
        vars(job).update(work=None, done=None, progress=None, failed=None)
        if job.cancelled:
            return
        if problem is not None:
            (failed or self.failed.emit)(problem)
        elif done:
            done(result)


class JobSlot:
    """A place for one job at a time. Starting a job cancels the one before, whose result is then dropped.

    This is the guard against late results: a callback of a job in a slot never needs to check that it is
    still wanted.
    """

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._job: Job | None = None

    @property
    def is_busy(self) -> bool:
        return self._jobs.is_pending(self._job)

    @property
    def was_interrupted(self) -> bool:
        """Whether the job was cancelled from outside the slot, as by the window's Cancel button."""
        return self._job is not None and self._job.cancelled

    def start(self, job: Job) -> None:
        self.cancel()
        self._job = self._jobs.start(job)

    def cancel(self) -> None:
        job, self._job = self._job, None
        if self._jobs.is_pending(job):
            self._jobs.cancel(job)

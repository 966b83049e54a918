"""A run whose model has several members, such as one of the methods Best and Random forest."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject

import glassboost as gb
from glassboost.project import SavedRun
from glassboost.settings import Settings
from glassboost_app.jobs import Jobs
from glassboost_app.state.engine import Engine
from glassboost_app.state.run import REPORT_EVERY, SLICE, RunState, Status

if TYPE_CHECKING:
    from glassboost.model import Candidate

VALIDATION_SCORE = "validation score"  # the note with the whole model's metric, which its history lacks
SNAPSHOT_EVERY, SNAPSHOT_DUTY = 30.0, 0.03  # seconds at least; the share of the time that snapshots may take


class BagProgress(NamedTuple):
    """How far a bagged run has come. `seconds` leaves out the pauses."""

    settings: Settings
    activity: str
    share: float
    seconds: float
    candidates: "list[Candidate]"


class BaggedRunState(RunState):
    """A run of several members as the window sees it. It can be paused and stopped, but not stepped.

    Joining the members is slow, so `model` is only renewed at a pause, at the end, and now and then in a long
    run. `run` stays None: `gb.member_run` gives the run of a member.
    """

    is_bagged = True

    def __init__(self, name: str, jobs: Jobs, engine: Engine, parent: QObject) -> None:
        super().__init__(name, jobs, engine, parent)
        self.make_bags: Callable[[], gb.BaggedRun] | None = None
        self.progress: BagProgress | None = None
        self._bags: gb.BaggedRun | None = None  # the worker's, except that any thread may stop it
        self._seconds = 0.0
        self._in_snapshot: object = None  # how far the run had come when `model` was made

    @property
    def best_round(self) -> None:
        """A bag has none: its folds chose each member's rounds, and it is always used whole."""
        return None

    @property
    def validation_score(self) -> tuple[str, float] | None:
        """The label and the value of the model's main score on the validation rows, if there are any."""
        from glassboost.evaluation import headline_score  # this module is imported before the engine
        from glassboost.metrics import METRICS

        model, value = self.model, self.notes.get(VALIDATION_SCORE)
        if model and model.bag and isinstance(value, float) and not model.loss.quantile:
            metric = METRICS[model.bag.metric]
            return metric.label + " at 0.5" * (metric.uses_cutoff and model.cutoff != 0.5), value
        curve = headline_score(model) if model else None
        return (curve.metric.label, curve.values[self.rounds]) if curve else None

    @property
    def is_stopping(self) -> bool:
        """Whether the run was stopped, and is still making its model."""
        return self.status is Status.STOPPED and not self.settled

    def to_saved(self) -> SavedRun:
        """Return the run as a project file keeps it. It cannot be resumed, so one in training is stopped."""
        assert self.model
        status = Status.STOPPED if self.is_open else self.status
        return SavedRun(self.name, self.model, self.plan, (), status.value, None, self.number, self.notes.all)

    def prepare(self) -> None:
        """Do nothing, since a member's rows are only rebuilt when it is inspected."""

    def step(self) -> None:
        self.pause()

    def stop(self) -> None:
        self.interrupt()
        super().stop()

    def interrupt(self) -> None:
        if bags := self._bags:
            bags.stop()

    def close(self) -> None:
        self._bags = self.make_bags = None

    @property
    def _has_work(self) -> bool:
        if self._bags is None:
            return self.make_bags is not None and self.status is Status.RUNNING
        return self.status is not Status.PAUSED

    def _train(self) -> Generator["gb.Model | None", None, None]:
        """Train on the worker thread until the run is paused or ends, yielding snapshots of the model."""
        for _ in self._engine.until_ready():
            if self.status is not Status.RUNNING:
                return
            yield None
        if make := self.make_bags:
            self.make_bags, self._bags = None, make()
        bags, job = self._bags, self._job
        assert bags and job
        if not self.is_open:  # it was stopped while the rows were being prepared
            bags.stop()
        report_due, snapshot_due = -math.inf, time.monotonic() + SNAPSHOT_EVERY
        while not bags.finished and self.status is not Status.PAUSED:
            if (began := time.monotonic()) > report_due:
                report_due = began + REPORT_EVERY
                self._report(bags)
            yield None
            bags.advance(SLICE)
            self._seconds += (now := time.monotonic()) - began
            if now > snapshot_due and not bags.finished and (model := self._snapshot(bags)):
                snapshot_due = now + max(SNAPSHOT_EVERY, (time.monotonic() - now) / SNAPSHOT_DUTY)
                yield model
        self._report(bags)
        yield self._snapshot(bags)

    def _report(self, bags: "gb.BaggedRun") -> None:
        """Send the run's progress from the worker thread to the window."""
        assert self._job
        share = max(bags.share_done, min(self._seconds / (bags.settings.time_limit or math.inf), 1))
        progress = BagProgress(bags.settings, bags.activity, share, self._seconds, bags.candidates)
        self._jobs.post(self._job, partial(self._show_progress, progress))

    def _show_progress(self, progress: BagProgress) -> None:
        self.progress = progress
        self.changed.emit()

    def _snapshot(self, bags: "gb.BaggedRun") -> "gb.Model | None":
        """Return the best model so far, or None if there is none or the last snapshot has it."""
        reached = len(bags.candidates), bags.share_done
        if not bags.candidates or reached == self._in_snapshot:
            return None
        self._in_snapshot, model, rows = reached, bags.model(), bags.dataset.validation
        assert self._job and model.bag
        with suppress(gb.DataError):  # the Evaluate page says why the rows cannot be scored
            if rows is not None and (score := model.score(rows).get(model.bag.metric)) is not None:
                self._jobs.post(self._job, partial(self.notes.put, VALIDATION_SCORE, float(score)))
        return model

    def _finish_job(self, _: None) -> None:
        self._job, status = None, self.status
        if self._bags and self._bags.finished:
            status = Status.FINISHED if self.is_open else status
            self.close()
        self._set_goal(status, 0)

    def _fail(self, problem: str) -> None:
        self.close()
        super()._fail(problem)

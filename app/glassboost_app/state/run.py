"""One run, trained on a worker thread, or one model that was opened from a file."""

import math
import time
from collections.abc import Callable, Generator, Iterable
from enum import Enum
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project import Plan, SavedRun
from glassboost_app.jobs import Cancelled, Job, Jobs
from glassboost_app.state.engine import Engine
from glassboost_app.state.final_model import ModelInUse, RefitCache
from glassboost_app.state.notes import PageNotes
from glassboost_app.state.typed import TypedSettings

if TYPE_CHECKING:
    from glassboost.evaluation import LearningCurve

SLICE = 0.05  # seconds of training between two chances to pause
REPORT_EVERY = 0.2  # seconds at full speed: while the window draws, all the workers wait for that core
TYPED = "typed"  # the note with the settings as the user gave them
REFIT = "refit"  # the note with the user's choice of the final model
_CHOICES_MADE = count(1)
CHOOSING = "Choosing the number of rounds"

MakeRun = Callable[..., "gb.Run"]  # it takes the keyword `progress`, as `gb.Run` and `Run.fork` do


class Status(Enum):
    """Where a run is in its life. The values are shown to the user and saved in project files."""

    RUNNING = "training"
    PAUSED = "paused"
    STOPPED = "stopped"
    FINISHED = "finished"
    OPENED = "opened"


class RunState(QObject):
    """A run as the window sees it: it trains in a job, and can be paused, stepped and stopped.

    `model` is the newest snapshot, with every round so far. `run` is the engine's object, which belongs to
    the worker thread until `settled` is true.
    """

    changed = Signal()
    failed = Signal(str)
    is_bagged = False

    def __init__(self, name: str, jobs: Jobs, engine: Engine, parent: QObject) -> None:
        super().__init__(parent)
        self.name = name
        self.number = 0  # among all runs and opened models, from 1
        self.origin: tuple[str, int] | None = None  # the run and the round that it was forked from
        self.make: MakeRun | None = None  # the worker first replaces `run` with its result
        self.inherit: Callable[[gb.Model], gb.Model] | None = None  # gives the first model its cut-off
        self.cutoff_set_at = 0  # among all runs, the higher the later; 0 if it was not set in this window
        self.wording_set_at = 0  # likewise
        self.revision = (
            0  # counts the times that it was renamed, or its model got other names or probabilities
        )
        self.is_discarded = False  # it leaves the list once it has settled
        self.is_removed = False  # it has left the list
        self.status = Status.OPENED
        self.model: gb.Model | None = None
        self.run: gb.Run | None = None
        self.plan: Plan | None = None
        self.notes = PageNotes(self)
        self.rounds_a_second = math.inf
        self.rounds_tried = 0  # on inner splits; above 0 only while the number of rounds is being chosen
        self._jobs, self._engine = jobs, engine
        self._refits = RefitCache()
        self._job: Job | None = None
        self._saved: SavedRun | None = None
        self._wanted_rounds: float = 0  # the worker trains until it has this many rounds

    @property
    def rounds(self) -> int:
        return self.model.rounds if self.model else 0

    @property
    def best_round(self) -> int | None:
        """The round with the best validation score.

        It is None without validation rows, and 0 where no round beat the initial score.
        """
        history = self.model and self.model.record and self.model.history
        if not history or history.validation_loss is None:
            return None
        return min(history.best_round, self.rounds)

    @property
    def curves(self) -> dict[str, "LearningCurve"]:
        """The learning curves that the run has, by their names in a `History`."""
        from glassboost.evaluation import learning_curves

        return learning_curves(self.model) if self.model else {}

    @property
    def usual_round(self) -> int:
        """The round to show and save by default: the best or, without one, the last.

        A model from a file is taken whole, as the command line and the server take it.
        """
        if self.plan is None or self.best_round is None:
            return self.rounds
        return min(max(self.best_round, 1), self.rounds)  # the pages need a tree to show

    @property
    def typed(self) -> TypedSettings:
        """The settings that the user gave for this run, or for the one that it was forked from."""
        return TypedSettings.from_json(self.notes.get(TYPED))

    @property
    def has_final(self) -> bool:
        """Whether there is a choice between a final model, refitted on all rows, and the judged one."""
        if self.model is None:
            return False
        from glassboost.training import can_gain_rows

        return can_gain_rows(self.model) if self.plan else self.model.is_refitted

    @property
    def is_by_time(self) -> bool:
        """Whether the run held out the latest rows."""
        if self.model is None:
            return False
        from glassboost.training import refits_by_default

        return refits_by_default(self.model)

    @property
    def uses_final(self) -> bool:
        """Whether saving, exporting and scoring use the final model: by default, under a time split."""
        return self.has_final and bool(self.notes.get(REFIT, self.is_by_time or self.plan is None))

    def use_final(self, is_wanted: bool) -> None:
        self.notes.put(REFIT, is_wanted)
        self.changed.emit()

    def in_use(self, round: int, model: "gb.Model | None" = None) -> ModelInUse:
        """Return what to save, export or score with at this round. `model` is an earlier snapshot."""
        assert self.model
        return ModelInUse(model or self.model, round, self.uses_final, self.plan, self._refits)

    @property
    def stem(self) -> str:
        """The default name, without a suffix, for files that are saved from this run."""
        return Path(self.plan.table.name if self.plan else self.name).stem

    @property
    def is_open(self) -> bool:
        """Whether the run is training or paused, so that more rounds may come."""
        return self.status in (Status.RUNNING, Status.PAUSED)

    @property
    def settled(self) -> bool:
        """Whether no job is working on this run."""
        return self._job is None

    def to_saved(self) -> SavedRun:
        """Return the run as a project file keeps it. A run in training is saved as paused."""

        assert self.model
        stages = tuple(self.run.schedule) if self.run else self._saved.stages if self._saved else ()
        status = Status.PAUSED if self.is_open else self.status
        return SavedRun(
            self.name, self.model, self.plan, stages, status.value, self.origin, self.number, self.notes.all
        )

    def restore(self, saved: SavedRun) -> None:
        self._saved, self.status, self.number = saved, Status(saved.status), saved.number or self.number
        self.model, self.plan, self.origin = saved.model, saved.plan, saved.origin
        self.make = (lambda progress: saved.reopen()) if saved.plan else None
        self.notes.replace(saved.notes)

    def prepare(self) -> None:
        """Rebuild the training data of a run from a project file. This waits until the run is selected."""
        if self.make and self.model and not self.run and self.settled:
            self._start_job(f"Preparing {self.name}")
            self.changed.emit()

    def abandon(self) -> None:
        """Discard the run at once, cancelling its job."""
        self.is_removed = True
        self.interrupt()
        self._jobs.cancel(self._job)
        self.deleteLater()

    def set_cutoff(self, cutoff: float, costs: tuple[float, float] | None = None) -> None:
        """Set the model's cut-off and costs. Later rounds keep them, and later runs start with them."""
        assert self.model
        self.model = self.model.with_cutoff(cutoff, costs)
        self.cutoff_set_at = next(_CHOICES_MADE)
        self.changed.emit()

    def set_intervals(self, calibrated: "gb.Model") -> None:
        """Take the same model with newly calibrated intervals. They last until it trains on."""
        self.model = calibrated.with_wording_of(self.model) if self.model else calibrated
        self.changed.emit()

    def set_recalibration(self, recalibration: "gb.Recalibration | None") -> None:
        """Set or remove the model's recalibration. It is for these trees, so further training removes it."""
        assert self.model
        self.model = self.model.with_recalibration(recalibration)
        self.revision += 1
        self.changed.emit()

    def set_wording(self, wording: "Iterable[gb.Phrase]") -> None:
        """Set the phrases of the model's reasons. Later rounds keep them, and later runs start with them."""
        assert self.model
        self.model = self.model.with_wording(wording)
        self.wording_set_at = next(_CHOICES_MADE)
        self.changed.emit()

    def resume(self) -> None:
        self._set_goal(Status.RUNNING, math.inf)

    def pause(self) -> None:
        self._set_goal(Status.PAUSED, 0)

    def step(self) -> None:
        """Pause a run that is training. Otherwise ask for one more round than has been asked for so far."""
        if self.status is Status.RUNNING:
            self.pause()
        else:
            self._set_goal(Status.PAUSED, max(self._wanted_rounds, self.rounds) + 1)

    def stop(self) -> None:
        if self.is_open:
            self._set_goal(Status.STOPPED, 0)

    def interrupt(self) -> None:
        """End any work that would keep a cancelled job waiting. Rounds are short, so here there is none."""

    def close(self) -> None:
        """Free the engine's run. Call it only once no job of this run is left."""
        if self.run:
            self.run.close()

    @property
    def _has_work(self) -> bool:
        return self._wanted_rounds > self.rounds

    def _set_goal(self, status: Status, wanted: float) -> None:
        """Set the status and the number of rounds to reach, and start a job if one is needed."""
        self.status, self._wanted_rounds = status, wanted
        if self._job is None:
            if self._has_work:
                self._start_job()
            elif not self.is_open:
                self.close()
        self.changed.emit()

    def _start_job(self, activity: str = "") -> None:
        self._job = Job(self._train, self._finish_job, self._advance, self._fail, activity)
        self._jobs.start(self._job)

    def _train(self) -> Generator["gb.Model | None", None, None]:
        """Train on the worker thread until enough rounds exist, yielding snapshots of the model."""
        for _ in self._engine.until_ready():
            if not self._wanted_rounds:
                return
            yield None
        if make := self.make:
            self.make = None  # also if it fails, or a run that is in view would be prepared again and again
            try:
                self.run = make(progress=self._while_choosing_rounds)
            finally:
                assert self._job
                self._jobs.post(self._job, partial(self._show_rounds_tried, 0))
            if self.run.rounds:
                yield self.run.model(self.run.rounds)
        run = self.run
        assert run
        reported = -math.inf
        while not run.finished and run.rounds < self._wanted_rounds:
            started, is_at_full_speed = (
                time.monotonic(),
                self._wanted_rounds == self.rounds_a_second == math.inf,
            )
            run.advance(SLICE if is_at_full_speed else 0)
            if is_due := not is_at_full_speed or started > reported + REPORT_EVERY:
                reported = started
            yield run.model(run.rounds) if is_due else None
            while self._wanted_rounds == math.inf and time.monotonic() < started + 1 / self.rounds_a_second:
                time.sleep(0.01)
                yield None
        if run.rounds:
            yield run.model(run.rounds)

    def _while_choosing_rounds(self, inner: "gb.Run") -> None:
        """Report an inner run's progress from the worker thread, and obey Pause and Stop."""
        job = self._job
        assert job
        while self.status is Status.PAUSED and not self._wanted_rounds and not job.cancelled:
            time.sleep(SLICE)
        if job.cancelled or not self.is_open:
            raise Cancelled
        self._jobs.post(job, partial(self._show_rounds_tried, inner.rounds))

    def _show_rounds_tried(self, rounds: int) -> None:
        if self._job and rounds != self.rounds_tried:
            self.rounds_tried, self._job.activity = rounds, CHOOSING if rounds else ""
            self._jobs.changed.emit()
            self.changed.emit()

    def _advance(self, model: "gb.Model") -> None:
        """Take a new snapshot of the model, keeping the cut-off and the wording that the user has set."""
        before = self.model
        if self.inherit:
            model, self.inherit = self.inherit(model), None
        if before and not model.bag and (before.rounds, before.settings) == (model.rounds, model.settings):
            return self.changed.emit()  # what pages worked out from the one before still holds
        if before and before.recalibration:
            before, self.revision = before.with_recalibration(None), self.revision + 1
        if before and before.wording:
            model = model.with_wording_of(before)
        has_cutoff = before and (before.cutoff, before.costs) != (model.cutoff, model.costs)
        self.model = model.with_cutoff(before.cutoff, before.costs) if before and has_cutoff else model
        self.changed.emit()

    def _finish_job(self, _: None) -> None:
        self._job = None
        if self.run and self.run.finished:
            self._set_goal(Status.FINISHED, 0)
        else:
            self._set_goal(
                self.status, self._wanted_rounds
            )  # the user may have asked for more as the worker ended

    def _fail(self, problem: str) -> None:
        self._job = None
        self._set_goal(Status.STOPPED if self.is_open else self.status, 0)
        self.failed.emit(problem)

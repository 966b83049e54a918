"""Cross-validation and tuning, which run in a job and keep their results in the project."""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import fields
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

import glassboost as gb
from glassboost.project import Plan
from glassboost.tuning import CrossValidation, Tuning, TuningTrial
from glassboost_app.jobs import Cancelled, Job, JobSlot
from glassboost_app.state.model_steps import definition
from glassboost_app.state.project import OpenProject

_BETWEEN_REPORTS, _LONGEST_DRAWING = 0.4, 0.1  # seconds


class Experiment(QObject):
    """The base of cross-validation and tuning: long work whose result is saved under `key`.

    While it runs, `result` is the newest partial result. `plan` is what the result was computed on.
    """

    changed = Signal()
    key = activity = ""

    def __init__(self, project: OpenProject, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self.result: Any = None
        self.plan: Plan | None = None
        self.is_working = False
        self._slot = JobSlot(project.jobs)
        self._drawn = threading.Event()
        project.notes.replaced.connect(self._reopen)
        self._reopen()

    @property
    def is_outdated(self) -> bool:
        """Whether the table, its formulas, filters, roles or split have changed since."""
        now = self._project.setup.plan
        names = (each.name for each in fields(Plan) if each.init and each.name != "asked_about_dates")
        return bool(self.plan) and any(getattr(self.plan, name) != getattr(now, name, None) for name in names)

    def stop(self) -> None:
        """Cancel the work, and go back to the last saved result."""
        self._reopen()

    def _restore(self, saved: Any, plan: Plan) -> Any:
        """Rebuild a result from its saved form."""
        raise NotImplementedError

    def _launch(
        self, call: Callable[..., Any], share: Callable[[Any], float | None] = lambda _: None
    ) -> None:
        """Run `call` on the open dataset in a job. `share` says from a partial result how much is done."""
        if not (ready := self._project.training_inputs()):
            return
        (plan, given), due = ready, 0.0

        def progress(result: Any) -> None:
            nonlocal due
            if job.cancelled:
                raise Cancelled
            if time.monotonic() >= due:
                due, job.share = time.monotonic() + _BETWEEN_REPORTS, share(result)
                self._drawn.clear()
                self._project.jobs.post(job, partial(self._advance, result))
                self._drawn.wait(_LONGEST_DRAWING)  # the search is Python too, and would fight for the GIL

        def work() -> Generator[None, None, Any]:
            yield from self._project.engine.until_ready()
            return call(plan.dataset(), progress=progress, **given)

        job = Job(work, self._finish, failed=self._fail, activity=self.activity, is_worth_keeping=True)
        self._show(None, plan, job, is_working=True)

    def _show(self, result: Any, plan: Plan | None, job: Job | None = None, is_working: bool = False) -> None:
        """Publish a result, and replace the current job with `job`."""
        self._slot.cancel()
        self.result, self.plan, self.is_working = result, plan, is_working
        if job:
            self._slot.start(job)
        self.changed.emit()

    def _advance(self, result: Any) -> None:
        self.result = result
        self._project.jobs.changed.emit()
        self.changed.emit()
        QTimer.singleShot(2, self, self._drawn.set)

    def _finish(self, result: Any) -> None:
        self._project.notes.put(self.key, result.to_dict(), self.plan)
        self._show(result, self.plan)

    def _fail(self, problem: str) -> None:
        self._reopen()
        self._project.problem.emit(problem)

    def _reopen(self) -> None:
        """Go back to the result that is saved in the project's notes, if any."""
        saved, plan = self._project.notes.get(self.key), self._project.notes.plan(self.key)
        if plan is None:
            return self._show(None, None)
        self._show(None, None, Job(partial(self._restore, saved, plan), partial(self._show, plan=plan)))


class CrossValidationExperiment(Experiment):
    """A cross-validation of the current settings."""

    key, activity = "cv", "Cross-validating"

    def start(self, folds: int) -> None:
        self._launch(partial(gb.cross_validate, folds=folds))

    def _restore(self, saved: Any, plan: Plan) -> CrossValidation:
        return CrossValidation.from_dict(saved)


class TuningExperiment(Experiment):
    """A search for better settings."""

    key, activity = "tune", "Tuning"

    def start(self, search: list[str], folds: Any, prune: bool, **budget: Any) -> None:
        self._stop, budget = threading.Event(), {"seconds": None, "trials": None} | budget
        call = partial(gb.tune, search=search, folds=folds, prune=prune, stop=self._stop, **budget)
        self._launch(call, lambda tuning: tuning.share_done(**budget))

    def stop(self) -> None:
        """End the search, and keep the trials so far."""
        if self.is_working:
            self._stop.set()

    @property
    def can_adopt(self) -> bool:
        """Whether there are trials, and they are for the current table, target and loss."""
        now, then = self._project.setup.plan, self.plan
        if not (now and then and self.result and self.result.trials):
            return False
        is_same_target = definition(now, now.target) == definition(then, then.target)
        return is_same_target and (now.table, now.target, now.loss) == (then.table, then.target, then.loss)

    def adopt(self, trial: TuningTrial) -> None:
        """Put a trial's settings in place of the others, and train with them."""

        def use(settings: dict[str, Any]) -> None:
            if self.can_adopt:  # the table or the target may have changed meanwhile
                self._project.setup.adopt(settings)
                self._project.train()

        self.stop()
        self._project.jobs.start(Job(partial(self.result.settings_of, trial), use))

    def _finish(self, result: Tuning) -> None:
        super()._finish(result) if result.trials else self._reopen()

    def _restore(self, saved: Any, plan: Plan) -> Tuning:
        return Tuning.from_dict(saved, plan.dataset())

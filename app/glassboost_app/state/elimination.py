"""The backward elimination, which runs in a job and keeps its result in the project."""

import threading
from functools import partial
from typing import Any

import glassboost as gb
from glassboost.project import FEATURE, IGNORED, TIME_ONLY, Plan
from glassboost.tuning import Elimination, EliminationStep
from glassboost_app import text
from glassboost_app.jobs import Job
from glassboost_app.state.alternatives import ELIMINATION, is_same_job
from glassboost_app.state.experiments import Experiment


def _split_warning(plan: Plan, dropped: list[str]) -> str:
    from glassboost.tuning import split_warning

    return split_warning(plan.dataset(), dropped)


class EliminationExperiment(Experiment):
    """A backward elimination with the current columns and settings."""

    key, activity = ELIMINATION, "Dropping columns"
    _adopted: Plan | None = None

    def start(self, folds: int | None, required: list[str]) -> None:
        self._stop = threading.Event()
        call = partial(gb.eliminate_columns, folds=folds, required=required, stop=self._stop)
        self._launch(call, lambda so_far: len(so_far.steps) / so_far.planned)

    def stop(self) -> None:
        """End the elimination, and keep the steps so far."""
        if self.is_working:
            self._stop.set()

    @property
    def is_outdated(self) -> bool:
        return self._project.setup.plan is not self._adopted and super().is_outdated

    @property
    def can_adopt(self) -> bool:
        """Whether there are steps, and they are for the current table and target."""
        return bool(self.result and self.result.steps) and is_same_job(self.plan, self._project.setup.plan)

    def adopt(self, step: EliminationStep) -> None:
        """Use a step's columns, and train with them."""
        plan = self._project.setup.plan
        assert plan and self.plan
        self.stop()
        for name in step.columns:  # a smaller step may have been adopted before
            if role := {IGNORED: FEATURE, TIME_ONLY: "time"}.get(plan.role_of(name)):
                plan = plan.with_role(role, name)
        self._adopted = plan.without(*self.result.dropped(step))
        self._project.setup.use(self._adopted)
        self._project.train(name=text.count(len(step.columns), "column"))
        warn, tell = partial(_split_warning, self.plan, self.result.dropped(step)), self._project.notice.emit
        self._project.jobs.start(Job(warn, lambda warning: warning and tell(warning)))

    def _finish(self, result: Elimination) -> None:
        super()._finish(result) if result.steps else self._reopen()

    def _restore(self, saved: Any, plan: Plan) -> Elimination:
        return Elimination.from_dict(saved)

"""A sweep in the window: an ordinary run for each value of one setting, trained one after another."""

from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

import glassboost as gb
from glassboost.project import Plan
from glassboost.settings import SETTINGS
from glassboost.tuning import sweep_settings
from glassboost_app import text
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.setting_words import spell_setting
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState, Status


class SweepState(QObject):
    """Starts each run of a sweep when the one before has finished, and then selects the best.

    Stopping or deleting the run in training, or starting another, ends the sweep and keeps its runs.
    """

    changed = Signal()

    def __init__(self, project: OpenProject, parent: QObject) -> None:
        super().__init__(parent)
        self._project, self._comparing = project, JobSlot(project.jobs)
        self.runs: list[RunState] = []  # those that have started
        self.variants: list[dict[str, Any]] = []  # the settings of every run; empty between sweeps
        # The list of runs must not change while it is telling of a change.
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._go_on)
        project.runs.changed.connect(self._later.start)

    def start(self, name: str, values: list[Any]) -> None:
        """Sweep a setting, with the plan and the other settings of the next run. Report any mistake."""
        project = self._project
        if not (ready := project.training_inputs()):
            return
        plan, given = ready
        try:
            self.variants = sweep_settings(name, values, given)
        except gb.SettingError as error:
            return project.problem.emit(str(error))
        self._comparing.cancel()
        self._name, self._plan, self._typed, self.runs = name, plan, project.setup.typed.copy(), []
        self._start_next()

    def _start_next(self) -> None:
        runs, given, typed = self._project.runs, self.variants[len(self.runs)], self._typed.copy()
        typed.give({self._name: given[self._name]})
        title = f"{SETTINGS[self._name].label} {spell_setting(self._name, given[self._name])}"
        runs.start(self._plan, given, typed, name=title)
        self.runs.append(runs.all[-1])
        self.changed.emit()

    def _go_on(self) -> None:
        if not self.variants:
            return
        last, runs = self.runs[-1], self._project.runs
        if not last.is_removed and (last.is_open or not last.settled):
            return
        if not last.is_removed and last.status is Status.FINISHED and runs.active is None:
            if len(self.runs) < len(self.variants):
                return self._start_next()
            self._compare(self._plan)
        self.variants = []
        self.changed.emit()

    def _compare(self, plan: Plan) -> None:
        kept = [
            (run, given) for run, given in zip(self.runs, self.variants, strict=True) if not run.is_removed
        ]
        name, rounds = self._name, [(run.model, run.usual_round) for run, _ in kept if run.model]

        def work() -> tuple[int, str, int] | None:
            if (dataset := plan.dataset()).validation is None:
                return None
            models = [model.up_to(round) for model, round in rounds]
            found = gb.Sweep(name, [given[name] for _, given in kept], models, dataset)
            return found.best, found.measure, len(dataset.validation)

        def done(found: tuple[int, str, int] | None) -> None:
            if found is None:
                return self._project.notice.emit("To compare these runs, hold out validation rows.")
            best, measure, rows = kept[found[0]][0], found[1], text.count(found[2], "validation row")
            if not best.is_removed and self._project.runs.active is None:
                self._project.selection.select_run(best)
                self._project.notice.emit(f"{best.name} is the best of {len(kept)}, by {measure} on {rows}.")

        self._comparing.start(Job(work, done, activity="Comparing the runs"))

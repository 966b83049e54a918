"""Every run of the project, and the one that is training."""

import math
from itertools import count
from typing import Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost_app.jobs import Jobs
from glassboost_app.state.engine import Engine
from glassboost_app.state.plan import Plan
from glassboost_app.state.run import RunState
from glassboost_app.state.selection import Selection


class Runs(QObject):
    changed = Signal()  # the list, or any run in it
    failed = Signal(str)

    def __init__(self, jobs: Jobs, engine: Engine, selection: Selection, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[RunState] = []
        self.rounds_a_second = math.inf
        self._jobs, self._engine, self._selection = jobs, engine, selection
        self._numbers = count(1)

    @property
    def active(self) -> RunState | None:
        """The run that Pause, Step and Stop act on. There is at most one."""
        return next((run for run in self.all if run.is_open), None)

    def start(self, plan: Plan, given: dict[str, Any], one_round: bool = False) -> None:
        self.stop()
        run = self._new(f"Run {next(self._numbers)}")
        run.plan, run.given, run.rounds_a_second = plan, given, self.rounds_a_second
        run.step() if one_round else run.resume()
        self._add(run)

    def adopt(self, model: "gb.Model", name: str) -> None:
        run = self._new(name)
        run.model = model
        self._add(run)

    def stop(self) -> None:
        if self.active:
            self.active.stop()

    def set_speed(self, rounds_a_second: float) -> None:
        self.rounds_a_second = rounds_a_second
        if self.active:
            self.active.rounds_a_second = rounds_a_second

    def remove(self, run: RunState) -> None:
        """The run must have settled."""
        self.all.remove(run)
        if self._selection.run is run:
            self._selection.select_run(self.all[-1] if self.all else None)
        run.close()
        run.deleteLater()
        self.changed.emit()

    def _new(self, name: str) -> RunState:
        run = RunState(name, self._jobs, self._engine, self)
        run.changed.connect(self._review)
        run.failed.connect(self.failed)
        return run

    def _add(self, run: RunState) -> None:
        self.all.append(run)
        self._selection.select_run(run)
        self.changed.emit()

    def _review(self) -> None:
        """A run that ended before its first tree leaves nothing to show, so the one before comes back."""
        for run in [each for each in self.all if each.settled and not each.is_open and not each.model]:
            self.remove(run)
        self.changed.emit()

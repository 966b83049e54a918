"""The list of the project's runs."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count
from typing import Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.project import Plan, SavedRun, are_versions, decide_alike, share_columns, with_cutoff_of
from glassboost.settings import asks_for_bags
from glassboost_app.jobs import Jobs
from glassboost_app.state.bagged_run import BaggedRunState
from glassboost_app.state.engine import Engine
from glassboost_app.state.imported_run import ImportedRunState
from glassboost_app.state.model_steps import definition
from glassboost_app.state.run import TYPED, MakeRun, RunState
from glassboost_app.state.selection import Selection
from glassboost_app.state.typed import TypedSettings

LONGEST_NAME = 60  # characters


class Runs(QObject):
    """Starts, forks, extends and removes runs. At most one trains at a time."""

    changed = Signal()  # the list, or any run in it
    failed = Signal(str)
    notice = Signal(str)

    def __init__(self, jobs: Jobs, engine: Engine, selection: Selection, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[RunState] = []
        self.rounds_a_second = math.inf
        self._jobs, self._engine, self._selection = jobs, engine, selection
        self._restart_numbering()
        selection.changed.connect(self._prepare_selected)

    @property
    def active(self) -> RunState | None:
        """The run that Pause, Step and Stop act on. There is at most one."""
        return next((run for run in self.all if run.is_open), None)

    def start(
        self, plan: Plan, given: dict[str, Any], typed: TypedSettings, one_round: bool = False, name: str = ""
    ) -> None:
        """Start a new run and select it. Without a `name`, it takes the next number.

        `given` is what the engine gets. `typed` is kept for when the user comes back to this table.
        """
        names = chain([name], (f"{name} ({number})" for number in count(2))) if name else self._names
        run = self._new(self._first_free(names), plan, BaggedRunState if asks_for_bags(given) else RunState)
        run.notes.put(TYPED, typed.as_json())
        run.inherit = lambda model: self._with_last_wording(self._with_last_cutoff(plan, model))
        if isinstance(run, BaggedRunState):
            self.stop()
            run.make_bags = lambda: gb.BaggedRun(plan.dataset(), **given)
            run.resume()
        else:
            self._launch(run, lambda progress: gb.Run(plan.dataset(), progress=progress, **given), one_round)
        self._add(run)

    def fork(self, parent: RunState, round: int, changes: dict[str, Any]) -> None:
        """Start a new run that begins with the parent's first rounds."""
        assert parent.run and parent.model
        run = self._new(self._first_free(self._names), parent.plan)
        run.origin = (parent.name, round)
        run.notes.put(TYPED, parent.typed.as_json())
        earlier, run.cutoff_set_at = parent.model, parent.cutoff_set_at
        run.inherit = lambda model: with_cutoff_of(model, earlier).with_wording_of(earlier)
        self._launch(run, partial(parent.run.fork, round, **changes))
        self._add(run)

    def extend(self, run: RunState, more: int) -> None:
        """Add rounds to a run that has ended."""
        assert run.run and run.settled
        total = run.rounds + more
        self._launch(run, partial(run.run.fork, run.rounds, n_estimators=total, early_stopping_rounds=None))
        self._selection.select_run(run)

    def rename(self, run: RunState, name: str) -> None:
        """Give a run another name. Raise a ValueError, for the user to read, if it cannot have that one."""
        name, before = " ".join(name.split()), run.name
        if not name:
            raise ValueError("A run needs a name.")
        if name == before or run.is_removed:
            return
        if any(each.name == name for each in self.all):
            raise ValueError("Another run has that name.")
        run.name, run.revision = name, run.revision + 1
        for each in self.all:
            if each.origin and each.origin[0] == before:
                each.origin = (name, each.origin[1])
        run.changed.emit()

    def discard(self, run: RunState) -> None:
        """Stop a run, and remove it once its job has ended."""
        run.is_discarded = True
        run.stop()
        self._remove_ended()

    def adopt(self, model: "gb.Model", name: str) -> None:
        """Add a model from a file to the list."""
        run = self._new(name, None, _kind_for(model))
        run.model = model
        self._add(run)

    def replace(self, saved: Sequence[SavedRun]) -> None:
        """Replace all the runs with those of a project file."""
        before, self.all = self.all, []
        for run in before:
            run.abandon()
        self._selection.select_run(None)
        for each in saved:
            self.all.append(run := self._new(each.name, None, _kind_for(each.model)))
            run.restore(each)
            run.rounds_a_second = self.rounds_a_second
        self._restart_numbering()
        self.changed.emit()

    def follow(self, plan: Plan | None) -> None:
        """Have the imported models matched to this plan's table, and scored on it."""
        for run in self.all:
            if isinstance(run, ImportedRunState):
                run.follow(plan)

    def stop(self) -> None:
        if self.active:
            self.active.stop()

    def set_speed(self, rounds_a_second: float) -> None:
        self.rounds_a_second = rounds_a_second
        if self.active:
            self.active.rounds_a_second = rounds_a_second

    def remove(self, run: RunState) -> None:
        """Remove a run that no job is working on."""
        self.all.remove(run)
        run.is_removed = True
        if self._selection.run is run:
            self._selection.select_run(self.all[-1] if self.all else None)
        run.close()
        run.deleteLater()
        self.changed.emit()

    def _with_last_cutoff(self, plan: Plan, model: "gb.Model") -> "gb.Model":
        """Return a new run's model with the cut-off and costs that were last set for the same decision."""
        found = []
        for place, run in enumerate(self.all):
            if (earlier := run.model) and _is_same_decision(model, earlier) and _is_about(run, plan):
                # A project does not keep when each was set, so there the last run that has one counts.
                has_cutoff = (earlier.cutoff, earlier.costs) != (model.cutoff, model.costs)
                found.append((run.cutoff_set_at, has_cutoff, place, earlier))
        return with_cutoff_of(model, max(found)[-1]) if found else model

    def _with_last_wording(self, model: "gb.Model") -> "gb.Model":
        """Return a new run's model with the phrases that were last set for the same target and class."""
        found = [
            (run.wording_set_at, bool(earlier.wording), place, earlier)
            for place, run in enumerate(self.all)
            if (earlier := run.model)
            and (earlier.target, earlier.positive_class) == (model.target, model.positive_class)
        ]
        return model.with_wording_of(max(found)[-1]) if found else model

    def _first_free(self, names: Iterator[str]) -> str:
        return next(name for name in names if all(run.name != name for run in self.all))

    def _restart_numbering(self) -> None:
        """Make new runs take names and numbers after those in the list."""
        named = [int(found[1]) for run in self.all if (found := re.fullmatch(r"Run (\d{1,9})", run.name))]
        self._names = (f"Run {number}" for number in count(max(named, default=0) + 1))
        self._numbers = count(max((run.number for run in self.all), default=0) + 1)

    def _prepare_selected(self) -> None:
        if self._selection.run:
            self._selection.run.prepare()

    def _launch(self, run: RunState, make: MakeRun, one_round: bool = False) -> None:
        self.stop()
        run.make, run.rounds_a_second = make, self.rounds_a_second
        run.step() if one_round else run.resume()

    def _new(self, name: str, plan: Plan | None, kind: type[RunState] = RunState) -> RunState:
        run = kind(name, self._jobs, self._engine, self)
        if isinstance(run, ImportedRunState):
            run.renamed.connect(partial(self._select_again, run))
            run.notice.connect(self.notice)
        run.number, run.plan = next(self._numbers), plan
        run.changed.connect(self._remove_ended)
        run.notes.changed.connect(self.changed)
        run.failed.connect(self.failed)
        return run

    def _select_again(self, run: RunState) -> None:
        """Start afresh on a selected run whose model has been replaced, since its trees may have moved."""
        if self._selection.run is run:
            self._selection.select_run(run)

    def _add(self, run: RunState) -> None:
        self.all.append(run)
        self._selection.select_run(run)
        self.changed.emit()

    def _remove_ended(self) -> None:
        """Remove the runs that have ended and were discarded or have no tree."""
        for run in [each for each in self.all if each.settled and not each.is_open]:
            if run.is_discarded or not run.model:
                self.remove(run)
        self.changed.emit()


def _kind_for(model: "gb.Model") -> type[RunState]:
    return ImportedRunState if model.source else BaggedRunState if model.bag else RunState


def _is_same_decision(first: "gb.Model", second: "gb.Model") -> bool:
    """Return whether both models decide alike, on a target that any formula defines in the same way."""
    return decide_alike(first, second) and definition(first, first.target) == definition(
        second, second.target
    )


def _is_about(run: RunState, plan: Plan) -> bool:
    """Return whether a run was trained on a version of this plan's table."""
    if run.plan:
        return are_versions(run.plan.table, plan.table)
    return bool(run.model and share_columns([*run.model.schema.names, run.model.target], plan.columns))

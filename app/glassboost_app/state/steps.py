"""Edits of the open plan's formulas and filters, which can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.data import Formula, RowFilter
from glassboost.project import FEATURE, ID, IGNORED, TIME_ONLY, Plan
from glassboost_app.jobs import Job, Jobs, JobSlot
from glassboost_app.state.setup import Setup, target_definition
from glassboost_app.state.table_summary import TableSummary
from glassboost_app.state.typed import MONOTONE

if TYPE_CHECKING:
    from glassboost.data import StepPreview

Step = Formula | RowFilter
Rename = tuple[str, str] | None  # a formula's old name and its new one


def all_steps(plan: Plan | None) -> list[Step]:
    """Return the formulas and then the filters, on or off. A step's `place` is its position here."""
    return [*plan.formulas, *plan.where] if plan else []


def with_step(plan: Plan, place: int | None, step: Step) -> Plan:
    """Return the plan with `step` at this place, or added if `place` is None.

    A formula that gets a new name keeps its role, and later steps read it by that name. A mistake in the
    syntax or in a name is a FormulaError.
    """
    from glassboost.data import match

    steps = all_steps(plan)
    if isinstance(step, Formula):
        others = [each.name for at, each in enumerate(plan.formulas) if at != place]
        taken = [*plan.table.columns, *others]
        if (at := match([step.name], taken)[0]) >= 0:
            reason = f"There is already a column named {taken[at]!r}. Choose a new name."
            raise gb.FormulaError(reason, subject=step.subject)
    if place is None:
        return _with_steps(plan, [*steps, step])
    plan = _renamed(plan, _rename_between(steps[place], step))
    steps = all_steps(plan)
    return _with_steps(plan, [*steps[:place], step, *steps[place + 1 :]])


def preview(plan: Plan, place: int | None, step: Step) -> "StepPreview | gb.FormulaError":
    """Return what `with_step` would do to the table, or its mistake. It is slow, so call it from a job."""
    from glassboost.data import preview_step

    try:
        plan = with_step(plan, place, step)
        return preview_step(plan.table.frame, plan.steps, step, plan.engine_roles() if plan.target else None)
    except gb.FormulaError as error:
        return error


@dataclass(frozen=True)
class _Edit:
    """One change of the steps, with what it takes to reverse it."""

    words: str  # as in "removing the formula 'dti'"
    before: Plan
    after: Plan
    rename: Rename
    constraints: dict[str, int]  # the monotone constraints before it


class StepHistory(QObject):
    """Adds, changes, switches and removes steps, and keeps each edit for undo and redo.

    An undo restores the steps, and the roles and constraints that went with a formula. Other choices that
    were made since stay. The history ends when the steps change in any other way, as for another table.
    """

    changed = Signal()
    began = Signal()  # an edit is about to be made, so a message about an earlier one can go
    column_added = Signal(str)
    refused = Signal(str)
    notice = Signal(str)

    def __init__(self, jobs: Jobs, setup: Setup, parent: QObject) -> None:
        super().__init__(parent)
        self._setup = setup
        self._done: list[_Edit] = []
        self._undone: list[_Edit] = []
        self._expected: list[Step] = []
        self._bar_job = JobSlot(jobs)
        setup.began.connect(self._forget)
        setup.changed.connect(self._forget_if_changed)

    @property
    def to_undo(self) -> str:
        """The edit that `undo` would take back, in words, or "" if there is none."""
        return self._done[-1].words if self._done else ""

    @property
    def to_redo(self) -> str:
        """The edit that `redo` would make again, in words, or "" if there is none."""
        return self._undone[-1].words if self._undone else ""

    def put(self, place: int | None, step: Step, is_ignored: bool = False) -> None:
        """Add a step, or replace the one at `place`. With `is_ignored`, no tree learns from the formula."""
        old = None if place is None else all_steps(self._plan)[place]
        if step == old:
            return
        words = f"adding {step.subject}" if old is None else f"changing {old.subject}"
        try:
            plan = with_step(self._plan, place, step)
        except gb.GlassboostError as error:
            return self.refused.emit(str(error))
        if is_ignored and isinstance(step, Formula):
            plan = plan.without(step.name)
        self._make(words, plan, _rename_between(old, step))
        if old is None and isinstance(step, Formula):
            self.column_added.emit(step.name)

    def switch(self, place: int) -> None:
        """Switch a step off, or on again."""
        step = all_steps(self._plan)[place]
        verb = "off" if step.is_on else "on"
        if step.is_on and self._refuse_if_read(step, "switched off"):
            return
        switched = replace(step, is_on=not step.is_on)
        try:
            plan = with_step(self._plan, place, switched) if switched.is_on else self._with(place, switched)
        except gb.FormulaError as error:
            return self.refused.emit(f"{_capital(step.subject)} cannot be switched on. {error.reason}")
        self._make(f"switching {verb} {step.subject}", plan)

    def remove(self, place: int) -> None:
        step = all_steps(self._plan)[place]
        if not (step.is_on and self._refuse_if_read(step, "removed")):
            self._make(f"removing {step.subject}", self._with(place))

    def filter_by_bars(self, summary: TableSummary, column: str, bars: range, keep: bool) -> None:
        """Add the filter that keeps only some bars of a column's histogram, or that leaves them out."""

        def work() -> RowFilter:
            from glassboost.data import filter_for_bars

            return filter_for_bars(summary.plan.shaped, summary.columns[column], bars, keep)

        self._bar_job.start(Job(work, lambda step: self.put(None, step), activity=f"Filtering by {column}"))

    def undo(self) -> None:
        self._reverse(self._done, self._undone)

    def redo(self) -> None:
        self._reverse(self._undone, self._done)

    @property
    def _plan(self) -> Plan:
        assert self._setup.plan
        return self._setup.plan

    def _with(self, place: int, *instead: Step) -> Plan:
        """Return the plan with these steps, or none, in place of one."""
        steps = all_steps(self._plan)
        return _with_steps(self._plan, [*steps[:place], *instead, *steps[place + 1 :]])

    def _refuse_if_read(self, step: Step, verb: str) -> bool:
        """Return whether a step that is on reads this one, and if so tell the user."""
        reads = self._plan.table.columns_read(self._plan.steps)
        readers = [each for each, names in reads.items() if isinstance(step, Formula) and step.name in names]
        if readers:
            self.refused.emit(
                f"{_capital(step.subject)} cannot be {verb}, because {readers[0].subject} reads it. "
                "Change that step first, or switch it off."
            )
        return bool(readers)

    def _make(self, words: str, plan: Plan, rename: Rename = None) -> None:
        self._undone.clear()
        self._apply(words, plan, rename, {}, self._done)

    def _reverse(self, source: list[_Edit], destination: list[_Edit]) -> None:
        """Take back the last edit in `source`, and record that in `destination`."""
        if not source:
            return
        edit = source[-1]
        rename = edit.rename and (edit.rename[1], edit.rename[0])
        try:
            is_untouched = self._plan is edit.after
            plan = edit.before if is_untouched else _restored(_renamed(self._plan, rename), edit.before)
        except gb.GlassboostError as error:  # the table has been read again since, and has other columns
            return self.refused.emit(str(error))
        source.pop()
        returning = set(edit.before.columns).difference(edit.after.columns, rename or ())
        constraints = {name: way for name, way in edit.constraints.items() if name in returning}
        self._apply(edit.words, plan, rename, constraints, destination)

    def _apply(
        self, words: str, plan: Plan, rename: Rename, constraints: dict[str, int], record: list[_Edit]
    ) -> None:
        """Make `plan` the open one, with some constraints to bring back, and append the edit to `record`."""
        setup, before = self._setup, self._plan
        self.began.emit()
        record.append(_Edit(words, before, plan, rename, setup.typed.constraints))
        if rename and rename[0] not in plan.table.columns:
            setup.rename(*rename, before := _renamed(before, rename))
        setup.typed.drop_columns(_names(before) - _names(plan))
        self._expected = all_steps(plan)
        setup.use(plan)
        if constraints:
            setup.give(MONOTONE, setup.typed.constraints | constraints)
        self.changed.emit()
        for name in set(before.columns).difference(plan.columns):
            if (role := before.role_of(name)) not in (FEATURE, IGNORED, ID):
                role = "time" if role == TIME_ONLY else role
                self.notice.emit(f"{name} was the {role}, so there is no {role} column now.")

    def _forget_if_changed(self) -> None:
        if all_steps(self._setup.plan) != self._expected:
            self._forget()

    def _forget(self) -> None:
        self._done, self._undone, self._expected = [], [], all_steps(self._setup.plan)
        self._bar_job.cancel()
        self.changed.emit()


def _names(plan: Plan) -> set[str]:
    """Return the names of the table's columns and of all formulas, on or off."""
    return {*plan.table.columns, *(each.name for each in plan.formulas)}


def _capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def _with_steps(plan: Plan, steps: Sequence[Step]) -> Plan:
    formulas = [step for step in steps if isinstance(step, Formula)]
    return plan.with_steps(formulas, [step for step in steps if isinstance(step, RowFilter)])


def _rename_between(old: Step | None, new: Step) -> Rename:
    if isinstance(old, Formula) and isinstance(new, Formula) and old.name != new.name:
        return old.name, new.name
    return None


def _renamed(plan: Plan, rename: Rename) -> Plan:
    """Return the plan with a formula under a new name, in its roles and in the steps that read it."""
    from glassboost.data import with_new_name

    if rename is None:
        return plan
    old, new = rename
    if old in plan.table.columns:  # the file has gained such a column, which the roles and steps now mean
        formulas = [replace(each, name=new) if each.name == old else each for each in plan.formulas]
        return replace(plan, formulas=formulas)
    columns = [*plan.table.columns, *(each.name for each in plan.formulas)]

    def name_for(name: str) -> str:
        return new if name == old else name

    def rewritten(step: Any) -> Any:
        return replace(step, text=with_new_name(step.text, old, new, columns))

    return replace(
        plan,
        formulas=[replace(rewritten(each), name=name_for(each.name)) for each in plan.formulas],
        where=list(map(rewritten, plan.where)),
        roles={name_for(name): role for name, role in plan.roles.items()},
        second_roles={role: name_for(name) for role, name in plan.second_roles.items()},
        keep=tuple(map(name_for, plan.keep)),
    )


def _restored(plan: Plan, earlier: Plan) -> Plan:
    """Return the plan with an earlier one's steps. A formula that returns gets its role, if that is free."""
    restored = plan.with_steps(earlier.formulas, earlier.where)
    for name in set(restored.columns).difference(plan.columns).intersection(earlier.roles):
        role = earlier.roles[name]
        if role in (IGNORED, ID) or restored.column_with("time" if role == TIME_ONLY else role) is None:
            restored = restored.with_role(role, name)
    if restored.target == earlier.target and target_definition(restored) != target_definition(plan):
        return replace(restored, loss=earlier.loss, positive_class=earlier.positive_class, keep=earlier.keep)
    return restored

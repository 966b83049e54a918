"""What the next run will be: the table, the plan for it and the settings."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.project import ID, IGNORED, LEARNED, TIME_ONLY, Plan
from glassboost.settings import SETTINGS, Settings, asks_for_bags
from glassboost_app.jobs import Jobs
from glassboost_app.setting_words import constrained_quantity
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.roles import RoleHistory
from glassboost_app.state.table_summary import ColumnState, KeptRows, TableSummary, column_states
from glassboost_app.state.typed import INTERACTIONS, MONOTONE, Goal, TypedSettings, labels

if TYPE_CHECKING:
    from glassboost.data import ShapedTable

GOSS_SETTINGS = ("top_rate", "other_rate")
BAG_SETTINGS = ("time_limit", "bagging")  # they need several bags


def target_definition(plan: Plan) -> tuple[str | None, list[str]]:
    """Return the target's name, with its text if it is a formula."""
    return plan.target, [each.text for each in plan.formulas if each.is_on and each.name == plan.target]


class Setup(QObject):
    """The plan and the settings of the next run, as the user edits them.

    After each change, jobs apply the formulas and filters, describe the table and fill in the default
    settings. `changed` follows each.
    """

    changed = Signal()
    began = Signal()  # on another table or project
    notice = Signal(str)  # about settings that a change has set aside

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.plan: Plan | None = None
        self.typed, self._roles = TypedSettings(), RoleHistory()
        # By target, from its last summary. The next one may still be on its way when the user acts.
        self._usual_losses: dict[str | None, str | None] = {}
        self._classes: dict[str | None, Any] = {}
        self.choosing = LatestResult(jobs, self)
        self.choosing.changed.connect(self.changed)
        self.describing = LatestResult(jobs, self)
        self.describing.changed.connect(self._learn_from_summary)
        self.shaping = LatestResult(jobs, self)
        self.shaping.changed.connect(self._learn_from_kept_rows)
        self._have_steps_changed = False  # since the kept rows were last looked at

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user gave, as typed: a wrong one stays in sight until it is mended.

        A constraint on a column that is left out rests until the column is used again, and the settings
        for bags rest while there is only one.
        """
        resting = () if self.is_bagged else BAG_SETTINGS
        given = {name: value for name, value in self.typed.values.items() if name not in resting}
        if self.typed.constraints:
            given[MONOTONE] = {
                name: way for name, way in self.typed.constraints.items() if self._is_learned(name)
            }
        if groups := self.typed.groups:
            given[INTERACTIONS] = [[name for name in each if not self._rests(name)] for each in groups]
        return given | ({"loss": self.plan.loss} if self.plan and self.plan.loss else {})

    @property
    def is_bagged(self) -> bool:
        """Whether the next run's model will have several members."""
        return asks_for_bags(self.typed.values)

    @property
    def valid(self) -> dict[str, Any]:
        """The given settings, without those whose values are not allowed."""
        return {name: value for name, value in self.given.items() if not self.problem_with(name)}

    @property
    def chosen(self) -> Settings | None:
        """The settings that a run would use, with the defaults filled in for this table."""
        return self.choosing.result

    @property
    def summary(self) -> TableSummary | None:
        """The table's summary. It lags a moment behind the plan, but is never of another table or target."""
        return self.describing.result

    @property
    def shaped(self) -> "ShapedTable | None":
        """The table after its formulas and filters. It lags a moment, but is never of another table."""
        return self.shaping.result and self.shaping.result.shaped

    @property
    def mistake(self) -> gb.FormulaError | None:
        """Why a formula or a filter cannot be computed, if one cannot."""
        return self.shaping.result and self.shaping.result.mistake

    @property
    def loss(self) -> str | None:
        """The name of the next run's loss, as far as it is known yet."""
        if self.chosen and self.choosing.settled:
            return self.chosen.loss
        target = self.summary and self.summary.description.target
        return self.given.get("loss") or (
            self.chosen.loss if self.chosen else target.loss if target else None
        )

    @property
    def task(self) -> str | None:
        return LOSSES[self.loss].task if self.loss else None

    @property
    def positive_class(self) -> Any:
        """The class that is positive in the next run; None unless the target is known to have two."""
        place = self._positive_place
        return self._classes[self.plan.target][place] if self.plan and place is not None else None

    @property
    def constrained_quantity(self) -> str:
        """What a monotone constraint holds to one direction, in words."""
        return constrained_quantity(self.task, self.plan.target if self.plan else None, self.positive_class)

    def constrain(self, column: str, direction: int) -> None:
        """Give a column a monotone constraint, 1 or -1, or take it away with 0."""
        ways = {name: way for name, way in (self.typed.constraints | {column: direction}).items() if way}
        self.typed.give({MONOTONE: ways}) if ways else self.typed.forget(MONOTONE)
        self._choose()

    def columns(self) -> tuple[ColumnState, ...]:
        return column_states(self.plan, self.summary) if self.plan else ()

    def use(self, plan: Plan) -> None:
        """Change the plan for the open table, or for a new reading of it."""
        before, old_goal, old_positive = self.plan, self._goal, self._positive_place
        self.plan = plan
        if before and before.table is not plan.table:
            self._forget_other_targets(before)
        is_same_table = before is not None and before.table is plan.table
        if not is_same_table:
            self.shaping.clear()
        self._have_steps_changed |= bool(before and is_same_table and before.steps != plan.steps)
        if not (before and is_same_table and target_definition(before) == target_definition(plan)):
            self.choosing.clear()
            self.describing.clear()
        if before and (before.target, before.loss) != (plan.target, plan.loss):
            self._say_set_aside(self.typed.move(old_goal, self._goal))
        elif {old_positive, self._positive_place} == {0, 1}:
            # The user said which way one class's chance moves, and the other's moves the other way.
            self.typed.reverse_constraints()
        self._choose()
        self._describe(plan)

    def begin(self, plan: Plan, typed: TypedSettings, target: str | None = None) -> None:
        """Start on another table, with the settings that go with this plan, and then choose `target`."""
        self.plan, self.typed, self._roles = None, typed, RoleHistory()
        self._usual_losses, self._classes = {}, {}
        if isinstance(ways := typed.values.get(MONOTONE), list):  # a script may give them by position
            features = [name for name in plan.columns if plan.role_of(name) in LEARNED]
            if len(ways) == len(features):
                typed.give({MONOTONE: {name: way for name, way in zip(features, ways, strict=True) if way}})
        if target not in (None, plan.target):
            typed.move(Goal(plan.target, plan.loss), Goal(target, None))
            plan = self._roles.with_target(plan, self._roles.with_role(plan, "target", target), None)
        elif plan.loss:
            typed.move(goal := Goal(plan.target, plan.loss), goal)  # it may come with another loss's setting
        self._have_steps_changed = False
        self.use(plan)
        self.began.emit()

    def rename(self, old: str, new: str, plan: Plan) -> None:
        """Move all that is kept under a formula's name to its new one, which `plan` has. Call `use` next."""
        self.plan = plan
        self.typed.rename_column(old, new)
        self._roles.rename(old, new)
        for by_target in (self._usual_losses, self._classes):
            if old in by_target:
                by_target[new] = by_target.pop(old)
        self.describing.clear()

    def restore(self, plan: Plan, settings: Mapping[str, Any], tuned: Iterable[str] = ()) -> None:
        """Take a project's plan and settings. A script may have given the loss among the settings."""
        if (loss := settings.get("loss")) in LOSSES and loss != plan.loss:
            plan = replace(plan, loss=loss)
        self.begin(plan, TypedSettings(settings, tuned))

    def revise(self, **changes: Any) -> None:
        """Change some fields of the plan."""
        assert self.plan
        self.use(replace(self.plan, **changes))

    def set_role(self, role: str, *columns: str) -> None:
        assert self.plan
        plan = self._roles.with_role(self.plan, role, *columns)
        if plan.target != self.plan.target:
            plan = self._roles.with_target(self.plan, plan, self._usual_losses.get(plan.target))
        self.use(plan)

    def assign(self, role: str, column: str | None) -> None:
        """Give a role that only one column can have to this column, or to none."""
        assert self.plan
        if column is None:
            return self.set_role(role)
        is_left_out = self.plan.role_of(column) in (IGNORED, ID, TIME_ONLY)  # and it must stay so
        self.set_role(TIME_ONLY if role == "time" and is_left_out else role, column)

    def set_task(self, task: str) -> None:
        assert self.plan
        if task != self.task:
            self.use(self._roles.with_task(self.plan, task))

    def give(self, name: str, value: Any) -> None:
        self.give_all({name: value})

    def give_all(self, settings: Mapping[str, Any]) -> None:
        """Take settings that the user has set. The loss goes into the plan."""
        if "loss" in settings:
            self.revise(loss=settings["loss"])
        if settings.get("sampling", "goss") != "goss":
            self.typed.forget(*GOSS_SETTINGS)
        if isinstance(ways := settings.get(MONOTONE), dict):
            resting = {
                name: way for name, way in self.typed.constraints.items() if not self._is_learned(name)
            }
            settings = {**settings, MONOTONE: resting | ways}
        if isinstance(groups := settings.get(INTERACTIONS), list):
            paired = zip_longest(groups, self.typed.groups, fillvalue=list[Any]())
            joined = [[*new, *(name for name in old if self._rests(name))] for new, old in paired]
            settings = {**settings, INTERACTIONS: joined}
        self.typed.give(settings)
        self._choose()

    def _rests(self, column: str | int) -> bool:
        """Return whether a group's entry is the name of a column that is left out."""
        return isinstance(column, str) and not self._is_learned(column)

    def adopt(self, trial: Mapping[str, Any]) -> None:
        """Take a tuning's settings. They hold for this table, target and loss alone."""
        self.typed.adopt(trial)
        self._choose()

    def withdraw(self, name: str) -> None:
        """Leave a setting to the engine again."""
        if name == "loss":
            return self.revise(loss=None)
        self.typed.forget(name, *(GOSS_SETTINGS if name == "sampling" else ()))
        self._choose()

    def problem_with(self, name: str) -> str:
        """Return what is wrong with the value that was typed for a setting, or "" if nothing is."""
        try:
            if name in self.typed.values:
                SETTINGS[name].check(self.typed.values[name])
        except gb.SettingError as error:
            return str(error)
        return ""

    @property
    def _goal(self) -> Goal:
        target, loss = (self.plan.target, self.plan.loss) if self.plan else (None, None)
        return Goal(target, loss or self._usual_losses.get(target))

    @property
    def _positive_place(self) -> int | None:
        """Return which of the target's two classes is the positive one, or None if it has not two."""
        if self.plan is None or len(classes := self._classes.get(self.plan.target, ())) != 2:
            return None
        from glassboost.data import positive_index

        with suppress(gb.DataError):  # the target's panel reports a class that is not there
            return positive_index(classes, self.plan.positive_class)
        return None

    def _is_learned(self, column: str) -> bool:
        if self.plan is None:
            return True
        is_off = any(each.name == column for each in self.plan.formulas) and column not in self.plan.columns
        return self.plan.role_of(column) in LEARNED and not is_off

    def _forget_other_targets(self, before: Plan) -> None:
        """Drop what was remembered for other targets, since a new reading may have changed any column."""
        assert self.plan
        self.typed = self.typed.copy()
        self.typed.drop_columns(set(before.table.columns).difference(self.plan.table.columns))
        self._roles.forget_targets()

    def _say_set_aside(self, names: list[str]) -> None:
        if names:
            self.notice.emit(f"Set aside until you go back to the former target and loss: {labels(names)}.")

    def _learn_from_summary(self) -> None:
        if (table_summary := self.summary) and (target := table_summary.description.target):
            self._usual_losses[table_summary.plan.target] = table_summary.usual_loss
            self._classes[table_summary.plan.target] = target.classes
        self.changed.emit()

    def _learn_from_kept_rows(self) -> None:
        """Drop a positive class that the target no longer has, after a change of the steps."""
        kept, plan = self.shaping.result, self.plan
        if kept and plan and self.shaping.settled and self._have_steps_changed:
            self._have_steps_changed = False
            if kept.lacks_positive_class:
                lost = ", ".join(filter(None, ["Positive class", labels(self.typed.drop_target())]))
                self.revise(positive_class=None)
                self.notice.emit(f"The classes of {plan.target} have changed, so these are reset: {lost}.")
        self.changed.emit()

    def _describe(self, plan: Plan) -> None:
        inputs = plan.table, plan.steps, plan.target, str(plan.positive_class)
        self.shaping.request(partial(KeptRows.of, plan), key=inputs)
        self.describing.request(partial(TableSummary.of, plan))

    def _choose(self) -> None:
        if self.plan and self.plan.target is not None:
            self.choosing.request(partial(_choose, self.plan, self.valid))
        self.changed.emit()


def _choose(plan: Plan, given: dict[str, Any]) -> Settings:
    return gb.choose_settings(plan.dataset(), **given)

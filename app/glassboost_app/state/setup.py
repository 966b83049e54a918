"""What the next run will be: the table, the plan for it and the settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.project.plan import TASK_ROLES, Plan
from glassboost.settings import SETTINGS, Settings
from glassboost_app.jobs import Jobs
from glassboost_app.state.follower import Follower
from glassboost_app.state.survey import ColumnState, Survey


class Setup(QObject):
    changed = Signal()

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.plan: Plan | None = None
        self._typed: dict[str, Any] = {}
        self.choosing = Follower(jobs, self)
        self.choosing.changed.connect(self.changed)
        self.describing = Follower(jobs, self)
        self.describing.changed.connect(self.changed)

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user gave, as typed: a wrong one stays in sight until it is mended."""
        return self._typed | ({"loss": self.plan.loss} if self.plan and self.plan.loss else {})

    @property
    def valid(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if not self.problem_with(name)}

    @property
    def chosen(self) -> Settings | None:
        """What a run would use, with the defaults filled in for this table."""
        return self.choosing.result

    @property
    def survey(self) -> Survey | None:
        """It lags a moment behind the plan, but is never of another table or target."""
        return self.describing.result

    @property
    def loss(self) -> str | None:
        if self.chosen and self.choosing.settled:
            return self.chosen.loss
        target = self.survey and self.survey.description.target
        return self.given.get("loss") or (
            self.chosen.loss if self.chosen else target.loss if target else None
        )

    @property
    def task(self) -> str | None:
        return LOSSES[self.loss].task if self.loss else None

    def columns(self) -> tuple[ColumnState, ...]:
        plan = self.plan
        return tuple(ColumnState.of(name, plan, self.survey) for name in plan.table.columns) if plan else ()

    def use(self, plan: Plan) -> None:
        before, self.plan = self.plan, plan
        if before is None or (before.table, before.target) != (plan.table, plan.target):
            self.choosing.clear()
            self.describing.clear()
        if before and (before.table.columns, before.target) != (plan.table.columns, plan.target):
            # These go with the old table's columns or the old target's task.
            self._forget("monotone_constraints", "class_weight", "eval_metric")
        self._choose()
        self._describe(plan)

    def restore(self, plan: Plan, settings: Mapping[str, Any]) -> None:
        self.plan, self._typed = None, {name: value for name, value in settings.items() if name != "loss"}
        self.use(plan)

    def revise(self, **changes: Any) -> None:
        assert self.plan
        self.use(replace(self.plan, **changes))

    def set_role(self, role: str, *columns: str) -> None:
        assert self.plan
        self.use(self.plan.with_role(role, *columns))

    def assign(self, role: str, column: str | None) -> None:
        """Give a role that only one column can have to this column, or to none."""
        self.set_role(role, *([] if column is None else [column]))

    def set_task(self, task: str) -> None:
        assert self.plan
        if task != self.task:
            self._forget("class_weight", "eval_metric")
            for role in {"exposure", "event"}.difference(TASK_ROLES.get(task, ())):
                self.plan = self.plan.with_role(role)
            self.revise(
                loss=next(name for name, loss in LOSSES.items() if loss.task == task), positive_class=None
            )

    def give(self, name: str, value: Any) -> None:
        self.give_all({name: value})

    def give_all(self, settings: Mapping[str, Any]) -> None:
        self._typed = self._typed | {name: value for name, value in settings.items() if name != "loss"}
        self.revise(loss=settings["loss"]) if "loss" in settings else self._choose()

    def give_only(self, settings: Mapping[str, Any]) -> None:
        """In place of all that was typed. The loss belongs to the plan, and stays."""
        self._typed = {name: value for name, value in settings.items() if name != "loss"}
        self._choose()

    def withdraw(self, name: str) -> None:
        """Leave a setting to the engine again."""
        if name == "loss":
            return self.revise(loss=None)
        self._forget(name)
        self._choose()

    def problem_with(self, name: str) -> str:
        try:
            if name in self._typed:
                SETTINGS[name].check(self._typed[name])
        except gb.SettingError as error:
            return str(error)
        return ""

    def _forget(self, *names: str) -> None:
        self._typed = {name: value for name, value in self._typed.items() if name not in names}

    def _describe(self, plan: Plan) -> None:
        self.describing.request(partial(Survey.of, plan))

    def _choose(self) -> None:
        if self.plan and self.plan.target is not None:
            self.choosing.request(partial(_choose, self.plan, self.valid))
        self.changed.emit()


def _choose(plan: Plan, given: dict[str, Any]) -> Settings:
    return gb.choose_settings(plan.dataset(), **given)

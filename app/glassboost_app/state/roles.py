"""Changes of a plan's roles and task that can be taken back without losing what was chosen before."""

from dataclasses import replace
from typing import Any

from glassboost.losses import LOSSES
from glassboost.project import FEATURE, ID, IGNORED, TASK_ROLES, TIME_ONLY, Plan, suggested_role

_WITHOUT_A_JOB = (FEATURE, IGNORED, ID)
_OF_THE_TARGET = ("exposure", "event")  # a group also decides the split, so it outlasts its task


class RoleHistory:
    """Remembers, for one table, what each column was before its job and what went with each target."""

    def __init__(self) -> None:
        self._plain_roles: dict[str, str] = {}
        self._task_columns: dict[tuple[str | None, str], str | None] = {}  # by target and role
        self._targets: dict[str | None, dict[str, Any]] = {}  # the plan's loss and positive class

    def with_role(self, plan: Plan, role: str, *columns: str) -> Plan:
        """Return `plan.with_role`, but with a column that loses its job back in the role that it had."""
        if role not in _WITHOUT_A_JOB:
            given = {name: plan.roles.get(name, FEATURE) for name in columns}
            self._plain_roles |= {name: its for name, its in given.items() if its in _WITHOUT_A_JOB}
        changed = plan.with_role(role, *columns)
        for name in plan.roles.keys() - changed.roles.keys() - set(columns):
            # It is a feature already. Saying so would keep it one even where the new target reads it.
            if (plain := self._role_without_job(plan, name)) != FEATURE:
                changed = changed.with_role(plain, name)
        return changed

    def with_target(self, before: Plan, plan: Plan, usual_loss: str | None) -> Plan:
        """Return `plan`, whose target is not that of `before`, with what its target had the last time."""
        self._targets[before.target] = {"loss": before.loss, "positive_class": before.positive_class}
        plan = replace(self._without_task_columns(plan, before.target), **self._targets.get(plan.target, {}))
        return self._with_task_column(plan, plan.loss or usual_loss)

    def with_task(self, plan: Plan, task: str) -> Plan:
        """Return the plan with a task's first loss, and any exposure or event column that it had before."""
        loss = next(name for name, each in LOSSES.items() if each.task == task)
        return self._with_task_column(replace(self._without_task_columns(plan, plan.target), loss=loss), loss)

    def rename(self, old: str, new: str) -> None:
        """Remember under a column's new name the role that it had before its job."""
        if old in self._plain_roles:
            self._plain_roles[new] = self._plain_roles.pop(old)

    def forget_targets(self) -> None:
        """Forget each target's loss and positive class. After a new reading, a class may be gone."""
        self._targets.clear()

    def _role_without_job(self, plan: Plan, name: str) -> str:
        role = self._plain_roles.get(name) or suggested_role(plan.table, name)
        return IGNORED if role == FEATURE and plan.role_of(name) == TIME_ONLY else role

    def _without_task_columns(self, plan: Plan, target: str | None) -> Plan:
        for role in _OF_THE_TARGET:
            if column := plan.column_with(role):
                self._task_columns[target, role] = column
                plan = self.with_role(plan, role)
        return plan

    def _with_task_column(self, plan: Plan, loss: str | None) -> Plan:
        role, _ = TASK_ROLES.get(LOSSES[loss].task if loss else "", ("", True))
        column = self._task_columns.pop((plan.target, role), None)
        is_free = column in plan.columns and plan.role_of(column) in _WITHOUT_A_JOB
        return self.with_role(plan, role, column) if column and is_free else plan

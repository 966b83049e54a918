"""Matches another library's model to a plan's table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from glassboost.data.dataset import Roles
from glassboost.data.shaping import Shaping
from glassboost.evaluation.matching import Matching, match_table
from glassboost.model.model import Model
from glassboost.project.plan import LEARNED, Plan


def match_plan(
    model: Model,
    plan: Plan,
    target: str | None = None,
    columns: Sequence[str | None] | None = None,
    classes: Sequence[Any] | None = None,
) -> Matching:
    """Return what `match_table` does, with the plan's formulas and roles.

    Without `target`, it is the model's own if that is known, and otherwise the plan's. If the plan has none
    either, the one column that the model does not read is suggested.
    """
    assert model.source
    frame, shaping = plan.shaped.frame, Shaping.learn(plan.table.frame, plan.formulas)
    target = target or (model.target if model.source.knows_target else plan.target)
    if target is None:
        found = match_table(model, frame, None, columns, shaping=shaping)
        spare = [name for name in plan.columns if name not in found.columns and plan.role_of(name) in LEARNED]
        if len(spare) != 1:
            return found
        found = match_plan(model, plan, spare[0], columns, classes)
        return replace(
            found, target_doubt=f"Its target may be {spare[0]!r}, the only column that it does not read."
        )
    roles = replace(plan.engine_roles(), target=target) if plan.target else Roles(target)
    ignored = tuple(name for name in plan.columns if plan.role_of(name) not in LEARNED)
    return match_table(model, frame, replace(roles, ignored=ignored), columns, classes, shaping)

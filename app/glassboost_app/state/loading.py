"""Reads a file into a plan. It is slow to run and to import, so use it from jobs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from glassboost import GlassboostError
from glassboost.data import ReadOptions, find_columns
from glassboost.project import (
    FEATURE,
    FEWEST_TO_SPLIT,
    Plan,
    Progress,
    Source,
    Table,
    are_versions,
    suggested_role,
)
from glassboost_app.state.steps import Step
from glassboost_app.state.table_summary import target_classes


class Loaded(NamedTuple):
    """The plan for a table that has just been read, and how it relates to an earlier plan."""

    plan: Plan
    like: Plan | None  # the earlier plan whose choices it took over
    has_same_target: bool  # as that plan, by name and by classes
    broken: Mapping[Step, str]  # that plan's steps that do not work on this table, each with the reason


def read_again(source: Source, before: Plan, progress: Progress) -> Loaded:
    """Read the table of `before` with other options, and its second tables to match.

    The user may change the plan meanwhile, so the result is still to be passed through `carried_over`.
    """
    fresh = Plan.suggested(Table.read(source, progress))
    broken = broken_steps(before.steps, fresh.table.shaped)
    plan = carried_over(before, fresh, broken)
    seconds: dict[str, Any] = {
        subset: plan.read_beside(second.source, progress) for subset, second in before.second_tables.items()
    }
    return Loaded(replace(fresh, **seconds), before, _has_same_target(before, plan), broken)


def read_new(source: Source, earlier: Sequence[Plan], progress: Progress) -> Loaded:
    """Read a table. If it is a version of one of the `earlier` plans' tables, it takes that plan's choices.

    Plans of the same file come first, and otherwise their order decides.
    """
    earlier = sorted(earlier, key=lambda plan: not _is_same_file(plan.table.source, source))
    table = _read_as_before(source, earlier[0].table, progress) if earlier else None
    table = table or Table.read(source, progress)
    like = next((plan for plan in earlier if are_versions(plan.table, table)), None)
    if like is None:
        return Loaded(Plan.suggested(table), None, False, {})
    options = _with_value_options(table, like.table.source.options)
    if options != table.source.options:
        with suppress(GlassboostError):  # a kind may not suit the new values
            table = Table.read(replace(source, options=options), progress)
    fresh = Plan.suggested(table)
    broken = broken_steps(like.steps, table.shaped)
    plan = carried_over(like, fresh, broken)
    has_same_target = _has_same_target(like, plan)
    plan = plan if has_same_target else without_task(plan)
    return Loaded(replace(plan, **_held_out(like, plan, fresh, progress)), like, has_same_target, broken)


def broken_steps(steps: Sequence[Step], check: Callable[[tuple[Step, ...]], object]) -> dict[Step, str]:
    """Return the steps for which `check` raises, each with the reason. Those that read one fail too."""
    with suppress(GlassboostError):
        check(tuple(steps))
        return {}
    working: list[Step] = []
    broken = {}
    for step in steps:
        try:
            check((*working, step))
            working.append(step)
        except GlassboostError as error:
            broken[step] = getattr(error, "reason", str(error))
    return broken


def carried_over(before: Plan, fresh: Plan, broken: Mapping[Step, str]) -> Plan:
    """Return the user's choices in `before`, as far as they apply to a new reading of the table.

    The `broken` steps are switched off. Unlike the rest of this module it is quick, so the window's thread
    may call it.
    """
    roles = dict(fresh.roles)
    for name in set(fresh.table.columns).intersection(before.table.columns):
        if (role := before.roles.get(name, FEATURE)) != suggested_role(before.table, name):
            roles[name] = role
    own = {each.name for each in before.formulas}.difference(fresh.table.columns, before.table.columns)
    roles |= {name: role for name, role in before.roles.items() if name in own}
    formulas, where = (
        [replace(step, is_on=False) if step in broken else step for step in steps]
        for steps in (before.formulas, before.where)
    )
    seconds: dict[str, Any] = {
        subset: each for subset, each in fresh.second_tables.items() if subset in before.second_tables
    }
    roles = {name: role for name, role in roles.items() if role != FEATURE}
    plan = replace(before, table=fresh.table, roles=roles, formulas=formulas, where=where, **seconds)
    return plan if plan.target else without_task(plan)


def without_task(plan: Plan) -> Plan:
    return replace(plan, positive_class=None, loss=None)


def spelled(name: str, plan: Plan) -> str:
    """Return a column name from the command line as the plan spells it."""
    return plan.columns[find_columns([name], plan.columns)[0]]


def _is_same_file(first: Source, second: Source) -> bool:
    if isinstance(first.origin, Path) and isinstance(second.origin, Path):
        return first.origin.resolve() == second.origin.resolve()
    return first.origin == second.origin


def _read_as_before(source: Source, before: Table, progress: Progress) -> Table | None:
    """Read a file that is opened again with the options that it had, if they still give that table."""
    if source.options == ReadOptions() and _is_same_file(source, before.source):
        options = replace(before.source.options, last_row=None)  # it would cut off rows that were added
        for each in (options, replace(options, kinds={}, column_missing={})):  # a column may be gone
            with suppress(GlassboostError):
                table = Table.read(replace(source, options=each), progress)
                return table if each == source.options or are_versions(before, table) else None
    return None


def _with_value_options(table: Table, before: ReadOptions) -> ReadOptions:
    """Return the table's options with the kinds and the missing codes that the user gave for its columns."""
    options = table.source.options
    by_column: dict[str, Any] = {
        option: {name: each for name, each in getattr(before, option).items() if name in table.columns}
        for option in ("kinds", "column_missing")
    }
    return replace(options, missing=options.missing or before.missing, **by_column)


def _held_out(like: Plan, plan: Plan, fresh: Plan, progress: Progress) -> dict[str, Any]:
    """Return the validation and test rows of a new version of a table.

    A second file is kept for the same first file alone: another may already hold its rows.
    """
    held_out: dict[str, Any] = {"validation": fresh.validation, "test": fresh.test}
    if min(len(like.table.frame), len(fresh.table.frame)) >= FEWEST_TO_SPLIT:
        held_out |= {
            subset: share for subset, share in like.shares.items() if subset not in like.second_tables
        }
    if _is_same_file(like.table.source, fresh.table.source):
        for subset, second in like.second_tables.items():
            with suppress(GlassboostError):  # it may lack a new column; the window says that it is left out
                held_out[subset] = plan.read_beside(second.source, progress)
    return held_out


def _has_same_target(before: Plan, plan: Plan) -> bool:
    """Return whether both plans have the same target, and the same classes if there are two.

    A positive class or a constraint means nothing once "yes" and "no" have become "left" and "stayed".
    """
    if before.target != plan.target:
        return False
    old, new = target_classes(before), target_classes(plan)
    return old == new or min(len(old), len(new)) > 2

"""Summaries of the open table's columns, and findings about its data."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import glassboost as gb
from glassboost.project import FEATURE, ID, IGNORED, Plan

if TYPE_CHECKING:
    from glassboost.data import ColumnSummary, Description, EntityRecord, Finding

_IN_THE_WINDOW = ("set same_entities", "tick “Same entities will be scored”")


@dataclass(frozen=True, eq=False)
class TableSummary:
    """The description of a table under a plan: its columns, its split and what looks wrong with it."""

    plan: Plan
    dataset: "gb.Dataset | None"
    description: "Description"
    columns: dict[str, "ColumnSummary"]
    findings: list["Finding"]  # from reading too; warnings first
    usual_loss: str | None  # the one that the engine chooses, where the plan names none
    entities: "EntityRecord | None"  # whose rows a split keeps together

    @classmethod
    def of(cls, plan: Plan) -> "TableSummary":
        """Summarise the plan's table. It is slow, so call it from a job."""
        roles = None if plan.target is None else plan.engine_roles()
        dataset = None
        with suppress(gb.GlassboostError):  # the setup reports it, and the columns still want describing
            dataset = plan.dataset() if roles else None
        description = gb.describe(plan.table.frame, roles, dataset, loss=plan.loss)
        findings = [*plan.table.reading.notes, *description.findings]
        for second in plan.second_tables.values():
            notes = second.reading.notes
            findings += [
                replace(note, text=f"{second.name}: {note.text}", missing_code=None) for note in notes
            ]
        entities = dataset.provenance.entities if dataset else None
        if dataset and not entities and dataset.validation is None:  # an inner split will choose the rounds
            entities = _tell_of_entities(dataset, findings)
        findings = [replace(each, text=each.text.replace(*_IN_THE_WINDOW)) for each in findings]
        findings.sort(key=lambda finding: finding.level != "warning")
        columns = {each.name: each for each in description.columns}
        return cls(
            plan, dataset, description, columns, findings, _usual_loss(plan, dataset, description), entities
        )


def _tell_of_entities(dataset: "gb.Dataset", findings: list["Finding"]) -> "EntityRecord | None":
    """Return the entities among the training rows, if there are any, and add a finding about them."""
    from glassboost.data import Finding, by_entity, describe_entities

    if (entities := by_entity(dataset.train, dataset.roles)[1]) is None:
        return None
    findings.append(Finding(describe_entities(*entities.record), level="warning"))
    return entities.record


def _usual_loss(plan: Plan, dataset: "gb.Dataset | None", description: "Description") -> str | None:
    """Return the loss that the engine would choose if the plan named none."""
    from glassboost.data import choose_loss, is_categorical, present_target
    from glassboost.training import implied_loss

    if description.target is None:
        return None
    if for_roles := dataset and implied_loss(dataset.train, {}):
        return for_roles
    if plan.loss is None:
        return description.target.loss
    column = plan.table.frame[plan.target]
    return choose_loss(present_target(column)[0], is_categorical(column))


class ColumnState(NamedTuple):
    """One column as the lists of columns show it: its role, and its summary once that is known."""

    name: str
    role: str  # the plan's, except for a feature that no run can use
    reason: str  # why it is set aside, if it is
    summary: "ColumnSummary | None"

    @classmethod
    def of(cls, name: str, plan: Plan, table_summary: TableSummary | None) -> "ColumnState":
        role, summary = plan.role_of(name), table_summary.columns[name] if table_summary else None
        if table_summary and summary and plan.target and role == table_summary.plan.role_of(name) == FEATURE:
            return cls(name, summary.role, summary.reason, summary)
        return cls(name, role, plan.table.set_aside.get(name, "") if role in (ID, IGNORED) else "", summary)

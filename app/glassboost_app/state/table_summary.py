"""Summaries of the open table's columns, and findings about its data."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import glassboost as gb
from glassboost.project import FEATURE, ID, IGNORED, TIME_ONLY, Plan

if TYPE_CHECKING:
    from glassboost.data import ColumnSummary, Description, EntityRecord, Finding, ShapedTable

_IN_THE_WINDOW = ("set same_entities", "tick “Same entities will be scored”")


class KeptRows(NamedTuple):
    """A plan's table after its formulas and filters, or else the mistake in one of those."""

    shaped: "ShapedTable | None"
    mistake: gb.FormulaError | None = None
    lacks_positive_class: bool = False  # the target has several classes, and the plan's does not suit them

    @classmethod
    def of(cls, plan: Plan) -> "KeptRows":
        """Apply the plan's steps. It is slow, so call it from a job."""
        from glassboost.data import label

        try:
            shaped = plan.shaped
        except gb.FormulaError as error:
            return cls(None, error)
        classes = [] if plan.positive_class is None else target_classes(plan)
        lacks = len(classes) > 2 or (len(classes) == 2 and label(plan.positive_class) not in classes)
        return cls(shaped, None, lacks)


def target_classes(plan: Plan) -> list[str]:
    """Return the target's classes among the kept rows, in sorted order; none for a quantity."""
    from glassboost.data import class_codes, has_classes, is_categorical, label, present_target

    with suppress(gb.GlassboostError):
        if plan.target is not None:
            values, _ = present_target(column := plan.shaped.kept_rows[plan.target])
            if has_classes(values, plan.loss, is_categorical(column)):
                return [label(each) for each in class_codes(values)[1]]
    return []


@dataclass(frozen=True, eq=False)
class TableSummary:
    """The description of a table under a plan: its columns, its split and what looks wrong with it."""

    plan: Plan
    dataset: "gb.Dataset | None"
    description: "Description"
    columns: dict[str, "ColumnSummary"]
    findings: list["Finding"]  # from reading too; warnings first, and then any offer of a loss
    usual_loss: str | None  # the one that the engine chooses, where the plan names none
    entities: "EntityRecord | None"  # whose rows a split keeps together

    @classmethod
    def of(cls, plan: Plan) -> "TableSummary":
        """Summarise the plan's table. It is slow, so call it from a job."""
        roles = None if plan.target is None else plan.engine_roles()
        dataset = None
        with suppress(gb.GlassboostError):  # the setup reports it, and the columns still want describing
            dataset = plan.dataset() if roles else None
        description = gb.describe(
            plan.table.frame, roles, dataset, loss=plan.loss, formulas=plan.formulas, where=plan.where
        )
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
        findings.sort(key=lambda finding: (finding.level != "warning", finding.loss is None))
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
    column = plan.shaped.kept_rows[plan.target]
    return choose_loss(present_target(column)[0], is_categorical(column))


class ColumnState(NamedTuple):
    """One column as the lists of columns show it: its role, and its summary once that is known."""

    name: str
    role: str  # the plan's, except for a feature that no run can use
    reason: str  # why it is set aside, if it is
    summary: "ColumnSummary | None"
    formula: str  # its text, if it is one


def column_states(plan: Plan, table_summary: TableSummary | None) -> tuple[ColumnState, ...]:
    """Return the state of each of the table's columns, and then of each formula that is on."""
    from glassboost.data import READ_BY_TARGET

    formulas = {each.name: each for each in plan.formulas if each.is_on}
    reads, outcomes = plan.table.columns_read(plan.steps), {plan.target, plan.column_with("event")}
    read_by_target = {name for each in formulas.values() if each.name in outcomes for name in reads[each]}

    def state(name: str) -> ColumnState:
        role, reason = plan.role_of(name), ""
        summary = table_summary.columns.get(name) if table_summary else None
        if table_summary and summary and plan.target and role == table_summary.plan.role_of(name) == FEATURE:
            role, reason = summary.role, summary.reason
        elif role in (IGNORED, TIME_ONLY) and name in read_by_target:
            reason = READ_BY_TARGET
        elif role in (ID, IGNORED):
            reason = plan.table.set_aside.get(name, "")
        return ColumnState(name, role, reason, summary, formulas[name].text if name in formulas else "")

    return tuple(map(state, plan.columns))

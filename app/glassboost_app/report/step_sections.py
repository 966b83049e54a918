"""The report's sections on formulas and filters. Each yields HTML, or nothing if the model has none."""

from collections.abc import Iterable, Iterator
from typing import Any

import glassboost as gb
from glassboost.data import ROLES
from glassboost_app.report.subject import SUBSETS, ReportSubject
from glassboost_app.report.webpage import Html, joined, note, table, tag


def outcome_sources(model: "gb.Model") -> list[str]:
    """Return the columns and formulas from which the target, or any event, is computed."""
    shaping, roles = model.schema.shaping, model.task.roles
    read = shaping.reads(roles.target, roles.event).difference([roles.target, roles.event])
    return [name for name in shaping.types if name in read]


def formulas(subject: ReportSubject) -> Iterator[Html]:
    """Yield each formula with its role, and what a formula for the target sets aside."""
    model = subject.model
    if not model.formulas:
        return
    lines = ((name, tag("code", text), _role(model, name)) for name, text in model.formulas.items())
    yield table(["Column", "Formula", "Role"], lines)
    yield note("The model computes these itself, so it scores a table that has only the raw columns.")
    sources, keep = outcome_sources(model), model.task.roles.keep
    if set_aside := [name for name in sources if name not in keep]:
        yield note(f"Set aside, because the outcome is computed from them: {', '.join(set_aside)}.")
    if kept := [name for name in sources if name in keep]:
        yield note(
            f"Kept as features by choice, although the outcome is computed from them: {', '.join(kept)}. "
            "The scores hold only if these are known before the outcome.",
            True,
        )


def _role(model: "gb.Model", name: str) -> str:
    """Name a formula's roles, or say that it has none."""
    roles = [role for role in ROLES if getattr(model.task.roles, role) == name]
    roles += ["feature"] * (name in model.schema.formula_inputs.values())
    return " and ".join(roles) or ("ignored" if name in model.task.roles.ignored else "unused")


def filters(subject: ReportSubject) -> Iterator[Html]:
    """Yield each table's rows, less what each filter left out and those with no target."""
    model, records = subject.model, subject.model.provenance.tables
    if not model.where:
        return
    if not records:  # such as after training on a cluster
        yield tag("ul", *(tag("li", tag("code", text)) for text in model.where))
        yield note("The model keeps no record of how many rows these left out.")
        return

    def less(label: Any, counts: Iterable[int]) -> list[Any]:
        return [label, *(f"−{count:,}" if count else "0" for count in counts)]

    tables = records.values()
    lines: list[list[Any]] = [["In the table", *(f"{each.rows:,}" for each in tables)]]
    for at, text in enumerate(model.where):
        lines.append(
            less(joined(["Not meeting ", tag("code", text)]), (each.filtered[at] for each in tables))
        )
    if any(each.no_target for each in tables):
        lines.append(less(f"With no value in {model.target}", (each.no_target for each in tables)))
    used = (each.rows - sum(each.filtered) - each.no_target for each in tables)
    lines.append([tag("b", "Used"), *(tag("b", f"{rows:,}") for rows in used)])
    yield table(["Rows", *(f"{SUBSETS[name]} table" for name in records)], lines, range(1, len(records) + 1))
    yield note(
        "Each filter counts among the rows that the ones before it kept. The model still predicts a row that "
        "is outside the filters, but it learned from none."
    )

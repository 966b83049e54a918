"""The report's sections on how the model was trained. Each yields HTML, or nothing if it does not apply."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import glassboost as gb
from glassboost.data import METHODS, ROLES, given_options, listed
from glassboost.evaluation import headline_score, reported_in_training
from glassboost.settings import SETTINGS, setting_groups
from glassboost_app import text
from glassboost_app.plots.specs import ChartSpec, Series, loss_chart
from glassboost_app.report.step_sections import outcome_sources
from glassboost_app.report.subject import SUBSETS, ReportSubject
from glassboost_app.report.webpage import FULL, HALF, Html, charts, facts, joined, note, table, tag
from glassboost_app.setting_words import constrained_quantity, constraint_sentence, spell_setting
from glassboost_app.state.model_steps import formulas_fed_by

MOST_COLUMNS = 200


def data(subject: ReportSubject) -> Iterator[Html]:
    """Yield the training tables with their hashes, a summary of the columns, and warnings about the data."""
    for name, record in subject.model.provenance.tables.items():
        about = {
            f"{SUBSETS[name]} table": record.file or "A table in memory",
            "Rows": f"{record.rows:,}",
        }
        if options := given_options(record.options):
            about["Read with"] = _format_value(options)
        yield facts(about | {"SHA-256 of the columns in use": tag("code", record.sha256)})
    known = [rows for rows in subject.rows.values() if rows.name != "other" and not subject.model.source]
    if names := list(dict.fromkeys(map(subject.file, known))):
        yield note(f"Checked against that hash, and found to match: {', '.join(names)}.")
    if other := subject.rows.get("other"):
        yield note(f"{subject.file(other)}: {other.note}", not other.is_held_out)
    shown = subject.description.columns[:MOST_COLUMNS]
    yield tag("h3", f"Columns of {subject.file(subject.described)}")
    if (kept := subject.description.rows) < len(subject.described.table):
        yield note(f"In the {text.count(kept, 'row')} inside the filters.")
    lines = (
        (each.name, each.role, each.kind, text.percent(each.missing_share), each.distinct_text, each.summary)
        for each in shown
    )
    yield table(["Column", "Role", "Kind", "Missing", "Distinct", "Values"], lines, (3, 4))
    if more := len(subject.description.columns) - len(shown):
        yield note(f"And {text.count(more, 'more column')}.")
    for finding in subject.description.findings:
        if finding.level == "warning":
            yield note(finding.text, True)


def exclusions(subject: ReportSubject) -> Iterator[Html]:
    """Yield the columns and rows that were left out and why, and the notes from reading the files."""
    model = subject.model
    reasons = {each.name: each.reason for each in subject.description.columns}
    unused = {each.name: each.reason for each in model.schema.columns if each.kind == "unused"}
    columns = {
        name: _why_ignored(model, name, reasons.get(name)) for name in model.task.roles.ignored
    } | unused
    lines = [(f"The column {name}", why) for name, why in list(columns.items())[:MOST_COLUMNS]]
    if len(columns) > MOST_COLUMNS:
        lines.append((text.count(len(columns) - MOST_COLUMNS, "more column"), ""))
    for name, record in model.provenance.tables.items():
        counts = {
            "Outside the filters above.": sum(record.filtered),
            f"No value in {model.target}.": record.no_target,
        }
        table_name = f"{SUBSETS[name].lower()} table"
        lines += [
            (f"{text.count(rows, 'row')} of the {table_name}", why) for why, rows in counts.items() if rows
        ]
    for name, rows in subject.rows.items():
        if unscored := len(rows.part) - len(subject.judged[name].part):
            lines.append((text.count(unscored, rows.noun), "A weight of 0, or a class that training lacks."))
    yield (
        table(["Left out", "Why"], lines)
        if lines
        else note("No row was left out of the scores." if model.source else "No column or row was left out.")
    )
    notes = [f"{name}: {each.text}" for name, reading in subject.readings.items() for each in reading.notes]
    if notes:
        yield joined([tag("h3", "What the reader noted"), tag("ul", *(tag("li", each) for each in notes))])


def _why_ignored(model: "gb.Model", column: str, reason: str | None) -> str:
    """Say why no tree reads an ignored column, and which formulas still do."""
    if column in outcome_sources(model) and column not in model.task.roles.keep:
        return "The outcome is computed from it."
    fed = formulas_fed_by(model, column)
    return (reason or "By choice.") + f" It still feeds {listed(fed)}." * bool(fed)


def split(subject: ReportSubject) -> Iterator[Html]:
    """Yield how the rows were split into training, validation and test subsets."""
    provenance, roles, lines = subject.model.provenance, subject.model.task.roles, []
    if imported := subject.model.source:
        yield note(
            f"The model was trained in {imported.library}, and its file does not say on which rows.", True
        )
        if "other" not in subject.rows:
            yield tag(
                "p", "It is scored on a split of this table, so that it can be compared with other models."
            )
            sizes = [
                (SUBSETS[name], f"{len(rows.part):,}", subject.file(rows))
                for name, rows in subject.rows.items()
            ]
            yield table(["Subset", "Rows", "From"], sizes, (1,))
        return
    if not provenance.tables:
        yield note("The model keeps no record of how its rows were split.")
        return
    for name, subset in provenance.subsets.items():
        source = provenance.tables.get(name, provenance.tables["train"]).file or "A table in memory"
        state = "Yes" if name in subject.rows else "No"
        lines.append((SUBSETS[name], f"{subset.rows:,}", source, state))
    if provenance.split and len(provenance.drawn) > 1:
        how = METHODS[provenance.split.method].format(**vars(roles))
        yield tag("p", f"The rows were split {how}. The seed was {provenance.split.seed}.")
    if entities := provenance.entities:
        shown = f"{entities.number:,} entities, known by {listed(entities.columns, 3)}"
        yield tag("p", f"The rows of each of {shown}, stayed on one side, so the scores hold for new ones.")
    headings = ["Subset", "Rows", "From", "Scored here"]
    spans = [each.time_span if (each := subject.judged.get(name)) else "" for name in provenance.subsets]
    if any(spans):
        headings.append(str(roles.time))
    yield table(
        headings, ([*line, *[span] * any(spans)] for line, span in zip(lines, spans, strict=True)), (1,)
    )
    if "test" not in provenance.subsets:
        yield note("No test rows were set aside, so no score here is from an untouched test.", True)


def settings(subject: ReportSubject) -> Iterator[Html]:
    """Yield the columns' roles and the training settings."""
    model, roles = subject.model, subject.model.task.roles
    role_columns = {role.capitalize(): name for role in ROLES if (name := getattr(roles, role)) is not None}
    role_columns |= {} if model.positive_class is None else {"Positive class": model.positive_class}
    yield facts(role_columns, "columns")
    if source := model.source:
        yield facts(
            {"Library": str(source), "Objective": source.objective, "Rounds": f"{model.rounds:,}"}, "columns"
        )
        yield note("The model was imported, so its other settings and its learning curves are not known.")
        yield from (note(each, True) for each in source.notes)
    if model.record is None:
        return
    names = [name for group in setting_groups().values() for name in group]
    names = [name for name in names if getattr(model.settings, name) is not None or SETTINGS[name].none]
    yield facts({name: _format_setting(name, getattr(model.settings, name)) for name in names}, "columns")
    ways = model.settings.monotone_constraints or {}
    ways = ways if isinstance(ways, dict) else dict(zip(model.schema.names, ways, strict=True))
    quantity = constrained_quantity(model.loss.task, model.target, model.positive_class)
    for column in model.schema.inputs.values():
        if way := ways.get(column.name):
            yield note(f"{constraint_sentence(column.name, way, quantity, column.kind == 'number')}.")
    if model.bag and model.settings.preset == "best":
        yield note(
            "The candidates start from these settings, and each varies some of those that were not given."
        )
    elif not model.bag and len(np.unique(model.forest.round_parameters)) > 1:
        yield note("The settings changed during training. These are the last ones.", True)


def training(subject: ReportSubject) -> Iterator[Html]:
    """Yield the learning curves and the number of rounds."""
    if subject.model.record is None:
        return
    model, history = subject.model, subject.model.history
    score = headline_score(model)
    if score and score.metric == reported_in_training("loss", model.settings):
        score = None  # the chart of the loss shows it
    pictures = [subject.draw("loss", *loss_chart(model, model.rounds), size=HALF if score else FULL)]
    if score:
        name, rounds = score.metric.label, np.arange(len(score.values))[:: len(score.values) // 500 + 1]
        line = Series("validation", rounds, score.values[rounds], color="validation")
        caption = text.count(history.validation_rows, "validation row")
        pictures.append(
            subject.draw("figure", ChartSpec(name, caption, "Round", name, (line,), rule=model.rounds))
        )
    yield charts(*pictures)
    if model.bag:
        yield note(
            "A round has a tree of each member that is so long. The training curve is the weighted mean of "
            "the members' own, and any validation curve is that of the whole model."
        )
    else:
        yield note(
            f"Training ran for {len(history.train_loss) - 1:,} rounds. The model has {model.rounds:,}."
        )


def _format_setting(name: str, value: Any) -> str:
    return (
        spell_setting(name, value) if value is None or type(value) in (int, float) else _format_value(value)
    )


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_format_value(each)}" for name, each in value.items()) or "none"
    if isinstance(value, list | tuple):
        between = "; " if any(isinstance(each, list) for each in value) else ", "
        return between.join(map(_format_value, value)) or "none"
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    return text.number(value, 6) if isinstance(value, float) else str(getattr(value, "name", value))

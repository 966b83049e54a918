"""Show how a table is read, what its columns hold, and what could mislead."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import glassboost as gb
from glassboost.data import OPTIONS
from glassboost_app import text
from glassboost_app.cli import shaping, tables
from glassboost_app.cli.output import in_flags, plain

if TYPE_CHECKING:
    from glassboost.data import ColumnSummary

_WIDEST = 48  # characters in a cell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    tables.add_roles(parser, target_required=False)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.target and (idle := tables.needs_target(arguments)):
        raise gb.SettingError(f"{idle[0]} needs --target.")
    table = tables.open_table(arguments)
    reading, dataset, problem = table.reading, None, None
    plan = tables.shaped_plan(arguments, table)
    roles = plan.engine_roles() if arguments.target else None
    try:
        dataset = tables.plan_of(arguments, table).dataset() if roles else None
    except gb.DataError as error:  # the description shows why, so it comes first
        problem = error
    description = gb.describe(reading.frame, roles, dataset, formulas=plan.formulas, where=plan.where)
    filtered = shaping.filter_notes(plan.where, plan.shaped.left_out if plan.where else (), len(table.frame))

    print(f"{description.rows:,} rows, {len(description.columns):,} columns")
    guesses = [
        f"{option.label}: {option.choices.get(value, value)}"
        for name, option in OPTIONS.items()
        if (value := getattr(reading.options, name))
    ]
    if guesses:
        print(plain(" | ".join(guesses)))
    if target := description.target:
        positive = f", positive class {target.positive_class}" * (target.positive_class is not None)
        print(plain(f"Loss: {target.loss}{positive}"))
    rows = [
        ["Column", "Kind", "Role", "Missing", "Distinct", "Relation", "Values"],
        *map(_row, description.columns),
    ]
    if not target:
        rows = [row[:5] + row[6:] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        cells = zip(row[:-1], widths, "<<<>>>", strict=False)
        print(*(f"{cell:{side}{width}}" for cell, width, side in cells), row[-1], sep="  ")
    if findings := (*reading.notes, *filtered, *description.findings):
        print()
    for finding in findings:
        print(f"{finding.level}: {in_flags(finding.text)}")
    if problem:
        raise problem


def _row(column: "ColumnSummary") -> list[str]:
    share = column.missing_share
    missing = "" if not share else f"{share:.1%}" if 0.001 <= share <= 0.999 else text.percent(share)
    relation = "" if column.strength is None else f"{column.strength:.2f}"
    cells = [column.name, column.kind, column.role, missing, column.distinct_text, relation, column.summary]
    return [cell if len(cell) <= _WIDEST else cell[: _WIDEST - 3] + "..." for cell in map(plain, cells)]

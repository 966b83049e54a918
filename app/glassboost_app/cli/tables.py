"""The options that several commands share: how to read a table, its columns' roles, and its split."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost.data import KINDS, OPTIONS, ReadOptions
from glassboost.project import FEWEST_TO_SPLIT, Plan, Source, Table
from glassboost_app.cli import shaping
from glassboost_app.cli.output import flag, progress, report, say

if TYPE_CHECKING:
    from glassboost.data import Reading

_ROLES = {
    "weight": "how much each row counts",
    "group": "rows with the same value stay on one side of the split; for ranking, the query",
    "time": "the latest rows are held out",
    "exposure": "how long or how much each row was at risk, for counts",
    "event": "1 where the event happened and 0 where the time is censored, for survival",
}
_SHARE = "SHARE|FILE"


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read a file."""
    group = parser.add_argument_group("reading the file", "Each is guessed unless it is given.")
    for name, option in OPTIONS.items():
        if option.kind is tuple:
            text = f"{option.help} Write --missing=-200, or COLUMN=CODE for one column; repeat it for more."
            group.add_argument(flag(name), action="append", default=[], metavar="CODE", help=text)
        else:
            shown = "|".join(option.choices) if 0 < len(option.choices) < 4 else name.split("_")[-1].upper()
            group.add_argument(flag(name), type=option.kind, metavar=shown, help=option.help)
    text = f"Read a column as {', '.join(KINDS[:-1])} or {KINDS[-1]}; repeat it for more."
    group.add_argument("--kind", action="append", default=[], type=pair, metavar="COLUMN=KIND", help=text)


def add_roles(parser: argparse.ArgumentParser, *, target_required: bool) -> None:
    """Add the options that give columns their roles, add formulas and filters, and hold rows out."""
    group = parser.add_argument_group("columns")
    group.add_argument("--target", required=target_required, metavar="COLUMN", help="what to predict")
    group.add_argument("--positive-class", metavar="VALUE", help="of two classes, the one to detect")
    for role, text in _ROLES.items():
        group.add_argument(flag(role), metavar="COLUMN", help=text)
    many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMN"}
    group.add_argument("--ignore", help="columns to leave out", **many)
    text = "columns to use although they look like IDs, or the target's formula reads them"
    group.add_argument("--keep", help=text, **many)
    shaping.add_arguments(parser)
    group = parser.add_argument_group(
        "held-out rows", f"By default, a table of fewer than {FEWEST_TO_SPLIT} rows has none."
    )
    text = "the rows that pick the best round (default: 0.2); with 0, every row trains"
    group.add_argument("--validation", type=_share_or_file, metavar=_SHARE, help=text)
    text = "untouched rows (default: 0.1 beside the default validation rows)"
    group.add_argument("--test", type=_share_or_file, metavar=_SHARE, help=text)
    text = "the model will score the same customers, say, again; so a split may separate each one's rows"
    group.add_argument("--same-entities", action="store_true", help=text)
    group.add_argument("--split-seed", type=int, default=0, metavar="N", help="fixes the draw (default: 0)")


def pair(text: str) -> tuple[str, str]:
    """Parse an option's NAME=VALUE."""
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    codes: dict[str, Any] = {}
    for name, _, code in (each.rpartition("=") for each in arguments.missing):
        codes[name] = (*codes.get(name, ()), code)
    given = {name: getattr(arguments, name) for name in OPTIONS} | {"missing": codes.pop("", ())}
    return ReadOptions(**given, column_missing=codes, kinds=dict(arguments.kind))


def read_file(path: Path, options: ReadOptions, **more: Any) -> "Reading":
    """Read a file, with a progress bar."""
    from glassboost.data import read

    with progress("Reading") as show:
        return read(path, options, progress=show, **more)


def input_files(arguments: argparse.Namespace) -> list[Path]:
    """Return the command's FILE, and any validation and test files."""
    return [each for each in (arguments.file, arguments.validation, arguments.test) if isinstance(each, Path)]


def split_names(typed: list[str], columns: list[str]) -> list[str]:
    """Return typed column names as the table spells them. Commas separate names, unless a name has one."""
    from glassboost.data import find_columns

    names = (each.strip() for name in typed for each in ([name] if name in columns else name.split(",")))
    return [columns[find_columns([each], columns)[0]] for each in names if each]


def needs_target(arguments: argparse.Namespace) -> list[str]:
    """Return the options that were given and mean nothing without --target."""
    names = ("positive_class", *_ROLES, "ignore", "keep", "validation", "test", "same_entities")
    return [flag(name) for name in names if getattr(arguments, name)]


def open_table(arguments: argparse.Namespace) -> Table:
    """Read the command's FILE with its reading options."""
    with progress("Reading") as show:
        return Table.read(Source(arguments.file, read_options(arguments)), show)


def roles_of(arguments: argparse.Namespace, columns: list[str], set_aside: Iterable[str]) -> "gb.Roles":
    """Return the roles that the options give. `set_aside` columns are ignored unless an option names them."""
    from glassboost.data import find_columns

    given = {role: getattr(arguments, role) for role in ("target", *_ROLES)}
    spared = {columns[find_columns([name], columns)[0]] for name in given.values() if name}
    spared.update(keep := split_names(arguments.keep, columns))
    ignored = [*split_names(arguments.ignore, columns), *(name for name in set_aside if name not in spared)]
    return gb.Roles(
        **given,
        ignored=tuple(dict.fromkeys(ignored)),
        positive_class=arguments.positive_class,
        same_entities=arguments.same_entities,
        keep=tuple(keep if arguments.formula else ()),
    )


def shaped_plan(arguments: argparse.Namespace, table: Table) -> Plan:
    """Return the plan that the window would suggest, with the given formulas, filters and roles."""
    plan = Plan.suggested(table).with_steps(arguments.formula, arguments.where)
    return plan.with_roles(roles_of(arguments, plan.columns, table.set_aside)) if arguments.target else plan


def plan_of(
    arguments: argparse.Namespace, table: Table, loss: str | None = None, holds_out: bool = True
) -> Plan:
    """Return `shaped_plan` with the loss, and the split that the options ask for.

    The suggested split applies only if the command `holds_out` rows by default and --validation is not given.
    """
    plan = shaped_plan(arguments, table)
    if not holds_out or arguments.validation is not None:
        plan = replace(plan, validation=0.0, test=0.0)
    held_out: dict[str, Any] = {
        name: _second_table(plan, given) if isinstance(given, Path) else given
        for name in ("validation", "test")
        if (given := getattr(arguments, name)) is not None
    }
    return replace(plan, **held_out, loss=loss, seed=arguments.split_seed)


def _second_table(plan: Plan, path: Path) -> Table:
    # Its sheet and its length are its own; its header's row and its spelling are the first file's.
    options = replace(plan.table.source.options, sheet=None, first_row=None, last_row=None)
    with progress("Reading") as show:
        table = plan.read_beside(Source(path, options), show)
    report(replace(note, text=f"{path.name}: {note.text}") for note in table.reading.notes)
    return table


def read_dataset(
    arguments: argparse.Namespace, loss: str | None, holds_out: bool, is_scored: bool = False
) -> "gb.Dataset":
    """Read the table, split it as `plan_of` says, and report the findings.

    `is_scored` says that the command prints scores even without validation rows.
    """
    table = open_table(arguments)
    report(table.reading.notes)
    dataset = plan_of(arguments, table, loss, holds_out).dataset()
    record = dataset.provenance.tables["train"]
    report(shaping.filter_notes(arguments.where, record.filtered, record.rows))
    description = gb.describe(table.frame, dataset=dataset, loss=loss)
    report(description.findings)
    if description.date_columns and not arguments.time and (is_scored or dataset.validation is not None):
        date = description.date_columns[0]
        say(f"If the model will predict later dates, use --time {date!r} for an honest score.", "note")
    return dataset


def _share_or_file(text: str) -> float | Path:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return Path(text)

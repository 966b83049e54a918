"""The options that several commands share: how to read a table, its columns' roles, and its split."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost.data.read_options import KINDS, OPTIONS, ReadOptions
from glassboost_app.cli.output import flag, progress, report, say

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.data.reading import Reading

_ROLES = {
    "weight": "how much each row counts",
    "group": "rows with the same value stay on one side of the split; for ranking, the query",
    "time": "the latest rows are held out",
    "exposure": "how long or how much each row was at risk, for counts",
    "event": "1 where the event happened and 0 where the time is censored, for survival",
}
_SHARE = "SHARE|FILE"
_FEWEST_TO_TEST = 1000  # rows; a tenth of fewer would give no score worth the rows


def add_reading(parser: argparse.ArgumentParser) -> None:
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
    group = parser.add_argument_group("columns")
    group.add_argument("--target", required=target_required, metavar="COLUMN", help="what to predict")
    group.add_argument("--positive-class", metavar="VALUE", help="of two classes, the one to detect")
    for role, text in _ROLES.items():
        group.add_argument(flag(role), metavar="COLUMN", help=text)
    many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMN"}
    group.add_argument("--ignore", help="columns to leave out", **many)
    group.add_argument("--keep", help="columns to use although they look like IDs", **many)
    group = parser.add_argument_group("held-out rows")
    text = "the rows that pick the best round (default: 0.2); with 0, every row trains"
    group.add_argument("--validation", type=_share_or_file, metavar=_SHARE, help=text)
    text = f"untouched rows (default: 0.1 beside the default validation rows, from {_FEWEST_TO_TEST:,} rows)"
    group.add_argument("--test", type=_share_or_file, metavar=_SHARE, help=text)
    text = "the model will score the same customers, say, again; so a split may part each one's rows"
    group.add_argument("--same-entities", action="store_true", help=text)
    group.add_argument("--split-seed", type=int, default=0, metavar="N", help="fixes the draw (default: 0)")


def pair(text: str) -> tuple[str, str]:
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
    from glassboost.data.reading import read

    with progress("Reading") as show:
        return read(path, options, progress=show, **more)


def input_files(arguments: argparse.Namespace) -> list[Path]:
    return [each for each in (arguments.file, arguments.validation, arguments.test) if isinstance(each, Path)]


def split_names(typed: list[str], columns: list[str]) -> list[str]:
    """As the table spells them. A name may hold a comma; otherwise commas separate names."""
    from glassboost.data.names import find_columns

    parts = (part.strip() for name in typed for part in ([name] if name in columns else name.split(",")))
    return [columns[find_columns([part], columns)[0]] for part in parts if part]


def needs_target(arguments: argparse.Namespace) -> list[str]:
    """The options that were given and mean nothing without one."""
    names = ("positive_class", *_ROLES, "ignore", "keep", "validation", "test", "same_entities")
    return [flag(name) for name in names if getattr(arguments, name)]


def roles_of(arguments: argparse.Namespace, frame: "pd.DataFrame", is_whole: bool = True) -> "gb.Roles":
    """A column that is constant or empty in a part of the table may not be so in the rest."""
    from glassboost.data.identifiers import ID_REASONS, suggest_ignored
    from glassboost.data.names import find_columns

    names = list(frame.columns)
    given = {role: getattr(arguments, role) for role in ("target", *_ROLES)}
    spared = {names[find_columns([name], names)[0]] for name in given.values() if name}
    spared.update(split_names(arguments.keep, names))
    ignored = split_names(arguments.ignore, names)
    for name, reason in suggest_ignored(frame, arguments.target).items():
        if name not in spared and (is_whole or reason in ID_REASONS):
            ignored.append(name)
    return gb.Roles(
        **given,
        ignored=tuple(dict.fromkeys(ignored)),
        positive_class=arguments.positive_class,
        same_entities=arguments.same_entities,
    )


def dataset_of(
    arguments: argparse.Namespace, frame: "pd.DataFrame", loss: str | None, default_share: float = 0.2
) -> "gb.Dataset":
    from glassboost.data.prepare import schema_for_second_table

    roles = roles_of(arguments, frame)
    parts = {"validation": default_share if arguments.validation is None else arguments.validation}
    is_usual = arguments.validation is None and default_share and len(frame) >= _FEWEST_TO_TEST
    parts["test"] = (0.1 if is_usual else 0.0) if arguments.test is None else arguments.test
    tables = {}
    for name, path in parts.items():
        if isinstance(path, Path):
            # Its sheet and its length are its own; its header's row and its spelling are the first file's.
            options = replace(read_options(arguments), sheet=None, first_row=None, last_row=None)
            reading = read_file(path, options, schema=schema_for_second_table(frame, roles))
            report(replace(note, text=f"{path.name}: {note.text}") for note in reading.notes)
            tables[name], parts[name] = reading.frame, 0.0
    split = gb.Split(parts["validation"], parts["test"], arguments.split_seed)
    return gb.prepare(frame, roles, split, **tables, loss=loss, drop_missing_target=True)


def read_dataset(
    arguments: argparse.Namespace, loss: str | None, share: float, is_scored: bool = False
) -> "gb.Dataset":
    """Read the table, split it and report the findings. `share` is the default for validation."""
    reading = read_file(arguments.file, read_options(arguments))
    report(reading.notes)
    dataset = dataset_of(arguments, reading.frame, loss, share)
    description = gb.describe(reading.frame, dataset=dataset, loss=loss)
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

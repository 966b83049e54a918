"""The options with which `evaluate` and `report` compare groups, and the printing of formatted tables."""

import argparse
from typing import TYPE_CHECKING

import glassboost as gb
from glassboost_app.cli.output import print_table
from glassboost_app.report_options import GroupChoice

if TYPE_CHECKING:
    from glassboost_app.committee_words import TextTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fairness, for two classes; repeat these for more columns")
    words = "compare the flagged share, error rates and calibration of this column's groups"
    group.add_argument("--fairness", action="append", default=[], metavar="COLUMN", help=words)
    words = "the group to compare the others with (default: the largest)"
    group.add_argument("--reference", action="append", default=[], metavar="COLUMN=GROUP", help=words)
    words = "for a column of numbers, those at which a new group starts"
    group.add_argument("--bands", action="append", default=[], metavar="COLUMN=25,62", help=words)


def comparisons(arguments: argparse.Namespace) -> tuple[GroupChoice, ...]:
    """Return the comparisons that the options ask for."""
    references, bands = (_by_column(arguments, name) for name in ("reference", "bands"))
    try:
        starts = {name: tuple(map(float, typed.split(","))) for name, typed in bands.items()}
    except ValueError:
        raise gb.SettingError("--bands takes numbers with commas between them, as in age=25,62.") from None
    columns = dict.fromkeys(arguments.fairness)
    return tuple(GroupChoice(name, references.get(name), starts.get(name, ())) for name in columns)


def _by_column(arguments: argparse.Namespace, option: str) -> dict[str, str]:
    """Return an option's values by the column that each starts with. Both may hold an equals sign."""
    found = {}
    for typed in getattr(arguments, option):
        if not (names := [name for name in arguments.fairness if typed.startswith(f"{name}=")]):
            raise gb.SettingError(f"--{option} takes a column of --fairness, = and a value, not {typed!r}.")
        name = max(names, key=len)
        found[name] = typed[len(name) + 1 :]
    return found


def print_text_table(table: "TextTable") -> None:
    """Print a table after an empty line. A cell's detail gets a line of its own, and a marked one a star."""
    lines = [table.headings]
    for cells in table.lines:
        lines.append(["* " * (cell.is_marked and not cell.detail) + cell.words for cell in cells])
        if any(cell.detail for cell in cells):
            lines.append(["* " * cell.is_marked + cell.detail for cell in cells])
            lines[-1][0] = "  " + lines[-1][0]
    print()
    print_table(lines)

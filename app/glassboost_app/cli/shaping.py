"""The options --formula and --where, and what the commands say about them."""

import argparse
from collections.abc import Iterator, Sequence
from unicodedata import combining, east_asian_width

import glassboost as gb
from glassboost.data import Finding, Formula, RowFilter
from glassboost_app import text
from glassboost_app.cli.output import plain

_AROUND = 40  # characters that are shown on each side of a mistake


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("formulas and filters", "Repeat either for more. The model saves them.")
    words = 'a column to compute, as in "dti = Debt / Income"; it can have any role'
    group.add_argument(
        "--formula", action="append", default=[], type=_formula, metavar="NAME=TEXT", help=words
    )
    words = 'use only the rows that meet this, as in "Age >= 21"'
    group.add_argument(
        "--where", action="append", default=[], type=RowFilter, metavar="CONDITION", help=words
    )


def _formula(typed: str) -> Formula:
    """Parse NAME=TEXT. The name ends at the first equals sign, since the text may have more."""
    name, equals, formula = (each.strip() for each in typed.partition("="))
    if not (name and equals) or name.endswith(("<", ">", "!")):  # "x >= 1" is a formula without its name
        raise argparse.ArgumentTypeError(f'expected a name first, as in "dti = Debt / Income", not {typed!r}')
    return Formula(name, formula)


def filter_notes(filters: Sequence[RowFilter], left_out: Sequence[int], rows: int) -> Iterator[Finding]:
    """Yield how many rows each filter left out of those that the earlier ones kept."""
    for each, count in zip(filters, left_out, strict=True):
        yield Finding(f"Left out by {each.subject}: {count:,} of {text.count(rows, 'row')}.")
        rows -= count


def point_at(error: "gb.FormulaError", arguments: argparse.Namespace) -> list[str]:
    """Return the text that has the mistake, and carets under it. It is empty if the error names no place."""
    steps = [*getattr(arguments, "formula", ()), *getattr(arguments, "where", ())]
    texts = {step.text for step in steps if step.subject == error.subject}
    if len(texts) != 1 or not (error.start or error.end):
        return []
    typed, start = texts.pop(), error.start
    end = min(error.end, start + _AROUND)
    before = "..." * (start > _AROUND) + plain(typed[max(start - _AROUND, 0) : start])
    wrong, after = plain(typed[start:end]), plain(typed[end : end + _AROUND])
    line = before + wrong + after + "..." * (len(typed) > end + _AROUND)
    return [f"  {line}", "  " + " " * _width(before) + "^" * max(_width(wrong), 1)]


def _width(shown: str) -> int:
    """Return how many of a terminal's columns a text takes."""
    return sum(0 if combining(each) else 1 + (east_asian_width(each) in "WF") for each in shown)

"""The part of `evaluate` that tells how often the prediction intervals hold."""

import argparse
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost_app import interval_words, text
from glassboost_app.cli.output import plain, print_table

if TYPE_CHECKING:
    from glassboost.evaluation import Evaluation, KnownRows


def add_interval(parser: argparse.ArgumentParser, words: str) -> None:
    parser.add_argument("--interval", type=float, metavar="COVERAGE", help=words)


def measure(evaluation: "Evaluation", rows: "KnownRows", arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the coverage in all, by period and by any `--by` column; nothing without intervals."""
    from glassboost.evaluation import coverage_columns, coverage_doubt
    from glassboost.model import USUAL_COVERAGE

    model = evaluation.model
    if arguments.interval is None and not model.coverages([USUAL_COVERAGE]):
        return {}
    coverage = USUAL_COVERAGE if arguments.interval is None else arguments.interval
    found: dict[str, Any] = {"coverage": coverage, "overall": gb.interval_coverage(evaluation, coverage)}
    found["note"] = coverage_doubt(model, rows)
    time = coverage_columns(evaluation)[0]
    if arguments.interval is not None and time not in (None, arguments.by):
        found["periods"] = gb.interval_coverage(evaluation, coverage, by=time)
    if arguments.by:
        found["segments"] = gb.interval_coverage(
            evaluation, coverage, by=arguments.by, period=arguments.period
        )
    return {"intervals": found}


def show(model: "gb.Model", rows: "KnownRows", found: dict[str, Any]) -> None:
    """Print the item "intervals" of what `measure` returned."""
    named = text.count(int(found["overall"]["rows"].iloc[0]), rows.noun)
    print()
    print(plain(f"{interval_words.summary(model, found['overall'], named)} {found['note']}".strip()))
    for table in (found[name] for name in ("periods", "segments") if name in found):
        print()
        print_table(
            [(f"Coverage by {table.attrs['column']}", *interval_words.HEADINGS), *interval_words.cells(table)]
        )

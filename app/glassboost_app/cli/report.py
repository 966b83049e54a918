"""Write one HTML or PDF file with a model's data, settings, scores and explanations. It needs no display."""

import argparse
from pathlib import Path

from glassboost_app import text
from glassboost_app.cli import compare, destinations, evaluate, fairness
from glassboost_app.cli.output import plain, progress, say
from glassboost_app.report_options import ReportOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evaluate.add_inputs(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the .html or .pdf file to write"
    )
    parser.add_argument("--title", default="", metavar="TEXT", help="default: Model of TARGET")
    parser.add_argument("--author", default="", metavar="NAME", help="shown under the title")
    words = "a paragraph with which the report opens; repeat it for more"
    parser.add_argument("--notes", action="append", default=[], metavar="TEXT", help=words)
    words = "a column to break the first score down by; repeat it for more (default: two telling ones)"
    parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help=words)
    compare.add_alternatives(parser)
    fairness.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from glassboost_app.report import write_report

    segments, notes = tuple(dict.fromkeys(arguments.by)), "\n".join(arguments.notes)
    options = ReportOptions(
        arguments.title, arguments.author, notes, segments, fairness.comparisons(arguments)
    )
    destinations.check("report", arguments.output, arguments.model, *arguments.files)
    model, readings = evaluate.read_inputs(arguments)
    alternatives = compare.alternatives(arguments, model, [each.frame for each in readings.values()])
    with progress("Writing") as show:
        found = write_report(
            model, readings, arguments.output, progress=show, options=options, alternatives=alternatives
        )
    for doubt in dict.fromkeys(rows.doubt for rows in found.values() if rows.doubt):
        say(doubt, "warning")
    scored = ", ".join(text.count(len(rows.part), rows.noun) for rows in found.values())
    print(plain(f"Saved {arguments.output}: scored {scored}"))

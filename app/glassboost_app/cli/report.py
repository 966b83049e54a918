"""Write one HTML file with a model's data, split, settings, scores and explanations. It needs no display."""

import argparse
from pathlib import Path

from glassboost_app import text
from glassboost_app.cli import destinations, evaluate
from glassboost_app.cli.output import plain, progress, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evaluate.add_inputs(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the .html file to write"
    )


def run(arguments: argparse.Namespace) -> None:
    from glassboost_app.report import write_report

    destinations.check("report", arguments.output, arguments.model, *arguments.files)
    model, readings = evaluate.read_inputs(arguments)
    with progress("Writing") as show:
        found = write_report(model, readings, arguments.output, progress=show)
    for doubt in dict.fromkeys(rows.doubt for rows in found.values() if rows.doubt):
        say(doubt, "warning")
    scored = ", ".join(text.count(len(rows.part), rows.noun) for rows in found.values())
    print(plain(f"Saved {arguments.output}: scored {scored}"))

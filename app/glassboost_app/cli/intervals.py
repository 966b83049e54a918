"""Calibrate a model's prediction intervals on rows that it did not learn from."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost_app.cli import destinations, evaluate
from glassboost_app.cli.output import plain, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evaluate.add_inputs(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the .gbm file to write"
    )


def run(arguments: argparse.Namespace) -> None:
    from glassboost.evaluation import rows_to_calibrate

    destinations.check("model", arguments.output, *arguments.files)
    model, readings = evaluate.read_inputs(arguments)
    rows = rows_to_calibrate(gb.split_rows(model, *(reading.frame for reading in readings.values())))
    model = gb.calibrate_intervals(model, rows)
    assert model.intervals
    if not rows.is_held_out:
        say("If the model learned from any of these rows, its intervals will be too narrow.", "warning")
    model.save(arguments.output)
    print(plain(f"Saved {arguments.output}: its intervals are calibrated on {model.intervals.description}"))

"""Score a table with a saved model, and tell how it differs from the training rows."""

import argparse
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import cluster, coverage, destinations, evaluate, models, tables, wording
from glassboost_app.cli.output import plain, progress, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser)
    words = "add the N columns that push each row most towards its prediction"
    parser.add_argument("--reasons", type=int, default=0, metavar="N", help=words)
    coverage.add_interval(parser, "add the ends of a prediction interval of this coverage, such as 0.9")
    wording.add_option(parser)
    cluster.add_scheduler(parser)


def add_files(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `predict` and `explain` have in common."""
    models.add_model(parser)
    parser.add_argument("file", type=Path, metavar="FILE")
    words = "the .csv, .tsv, .xlsx or .parquet file to write"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=words)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.wording and not arguments.reasons:
        raise gb.SettingError("--wording goes with --reasons.")
    if arguments.scheduler:
        cluster.predict(arguments)
    else:
        score(arguments, reasons=arguments.reasons, interval=arguments.interval)


def score(arguments: argparse.Namespace, **wanted: Any) -> None:
    """Score the file and write the result. `wanted` goes to `gb.predict_file`."""
    destinations.check("table", arguments.output, arguments.model)
    wanted |= vars(tables.read_options(arguments))
    model = wording.worded(models.load_for(arguments, arguments.file), arguments)
    with progress("Scoring") as show:
        scored = gb.predict_file(model, arguments.file, arguments.output, progress=show, **wanted)
    report(scored.findings())
    print(plain(f"Saved {arguments.output}: {scored.rows:,} rows"))
    if actuals := scored.actuals:
        print()
        print(plain(f"Scores against {model.target}, on {text.count(actuals.rows, 'row')}. {actuals.note}"))
        evaluate.print_scores(actuals.scores)

"""Score a table with a saved model."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost_app.cli import tables
from glassboost_app.cli.output import check_output, plain, report, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("file", type=Path, metavar="FILE")
    text = "the .csv, .tsv or .parquet file to write"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=text)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from glassboost.analysis.scoring import with_predictions

    write_answers(arguments, with_predictions)


def write_answers(arguments: argparse.Namespace, answer: Callable[..., Any]) -> None:
    """`answer` takes the model, the table as read and the table as typed, and gives the table to write."""
    from glassboost.analysis.scoring import unseen_findings
    from glassboost.data.writing import check_writable, write_table

    check_output(arguments.output, arguments.model, arguments.file)
    check_writable(arguments.output)
    model = gb.load(arguments.model)
    as_text = arguments.output.suffix.lower() != ".parquet"
    reading = tables.read_file(
        arguments.file, tables.read_options(arguments), schema=model.schema, as_typed=as_text
    )
    report((*reading.notes, *unseen_findings(model, reading.frame)))
    if model.probability_note:
        say(model.probability_note, "warning")
    write_table(answer(model, reading.frame, reading.as_typed), arguments.output)
    print(plain(f"Saved {arguments.output}: {len(reading.frame):,} rows"))

"""Convert a model of XGBoost, LightGBM or CatBoost into a Glassboost model file."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import destinations, models, tables
from glassboost_app.cli.output import plain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the .gbm file to write"
    )
    words = "a table with the --target, from which to take the names of the columns and the classes"
    parser.add_argument("--data", type=Path, metavar="FILE", help=words)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    destinations.check("model", arguments.output, *filter(None, [arguments.model, arguments.data]))
    model = models.load(arguments)
    if model.source is None:
        raise gb.FileError(f"{arguments.model} is a Glassboost model already.")
    if arguments.data:
        model = models.matched(model, models.read_to_match(model, arguments.data, arguments).frame, arguments)
    model.save(arguments.output)
    size = f"{text.count(model.rounds, 'round')} on {text.count(len(model.schema.columns), 'column')}"
    print(plain(f"Saved {arguments.output}: a model of {model.source}, with {size}"))

"""Write a saved model as XGBoost JSON, or as one SQL query."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost_app.cli import destinations, models
from glassboost_app.cli.output import plain, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the file to write")
    text = "default: xgboost if OUT ends in .json, sql if it ends in .sql"
    parser.add_argument("--format", choices=["xgboost", "sql"], help=text)
    group = parser.add_argument_group("sql")
    group.add_argument("--table", metavar="NAME", help="the table or view to score (default: data)")
    group.add_argument("--schema", metavar="NAME", help="the schema or database that holds it")
    text = "columns to pass on to the result, such as an ID"
    group.add_argument("--keep", action="extend", nargs="+", default=[], metavar="COLUMN", help=text)
    text = "take all input through the exported script, which keeps apart values that float32 would merge"
    parser.add_argument_group("xgboost").add_argument("--prepared", action="store_true", help=text)


def run(arguments: argparse.Namespace) -> None:
    destinations.check("export", arguments.output, arguments.model)
    table = [arguments.schema, arguments.table or "data"] if arguments.schema else arguments.table
    exported = gb.export(
        models.load(arguments),
        arguments.output,
        arguments.format,
        table=table,
        keep=arguments.keep,
        prepared=arguments.prepared,
    )
    for note in exported.notes:
        say(note, "note")
    print(plain(f"Saved {' and '.join(map(str, exported.files))}"))

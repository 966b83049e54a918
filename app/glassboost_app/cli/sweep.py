"""Train a model for each of several values of one setting, and compare their validation scores."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost.settings import SETTINGS
from glassboost_app import text
from glassboost_app.cli import destinations, settings, tables, train
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import flag, print_table, progress

_SCORES = 5  # that fit a line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    about = "the setting and its values, as in max-depth=2,4,6 (default: a few across its usual range)"
    parser.add_argument("--vary", required=True, metavar="NAME[=VALUES]", help=about)
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL", help="write the best model here")
    train.add_refit(parser)
    tables.add_roles(parser, target_required=True)
    settings.add_arguments(parser)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    from glassboost.tuning import sweep_settings

    given, (name, values) = settings.given(arguments), settings.read_values(arguments.vary)
    sweep_settings(name, values, given)  # before a long read
    if arguments.output:
        destinations.check("model", arguments.output, *tables.input_files(arguments))
    dataset = tables.read_dataset(arguments, given.get("loss"), holds_out=True, is_scored=True)
    with help_to_compile(), progress(f"Sweeping {SETTINGS[name].label}") as show:
        found = gb.sweep(dataset, name, values, progress=show, **given)
    table = found.to_frame().iloc[:, : 1 + _SCORES]
    print(f"Scores on {text.count(len(dataset.validation or ()), 'validation row')}:")
    lines = [
        [settings.as_typed(value), f"{rounds:,}", *map(text.number, scores)]
        for value, rounds, *scores in table.itertuples()
    ]
    print_table([[flag(name), *table.columns], *lines])
    print(f"Best by {found.measure}: {settings.as_options({name: found.values[found.best]})}")
    if arguments.output:
        train.save_trained(found.models[found.best], dataset, arguments.output, arguments.refit)

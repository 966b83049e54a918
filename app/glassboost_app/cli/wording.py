"""Keep your own phrases for a model's reasons in the model, or list those that it has."""

import argparse
from pathlib import Path

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import destinations, models
from glassboost_app.cli.output import plain

_HELP = "a TOML file of phrases by column, in which the reasons are given"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument("wording", type=Path, nargs="?", metavar="FILE", help=_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="MODEL", help="save the model with those phrases"
    )


def add_option(parser: argparse.ArgumentParser) -> None:
    """Add --wording, with which a command uses a file's phrases in place of the model's own."""
    parser.add_argument("--wording", type=Path, metavar="FILE", help=_HELP)


def worded(model: "gb.Model", arguments: argparse.Namespace) -> "gb.Model":
    """Return the model with the phrases of the command's file, if one was given."""
    path = getattr(arguments, "wording", None)
    return model.with_wording(path) if path else model


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.output) != bool(arguments.wording):
        raise gb.SettingError("To keep a file's phrases, give both FILE and -o.")
    if arguments.output:
        destinations.check("model", arguments.output, arguments.wording)
    model = worded(models.load(arguments), arguments)
    for each in model.wording:
        print(plain(f"{', '.join(filter(None, [each.column, each.value, each.effect]))}: {each.text}"))
    phrases = text.count(len(model.wording), "phrase")
    if arguments.output:
        model.save(arguments.output)
    print(
        plain(f"Saved {arguments.output} with {phrases}" if arguments.output else f"The model has {phrases}.")
    )

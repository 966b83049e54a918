"""The MODEL argument of the commands: one of Glassboost's files, or one of another library."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost.file_kinds import foreign_library
from glassboost_app.cli import tables
from glassboost_app.cli.output import flag, say

if TYPE_CHECKING:
    import pandas as pd

    from glassboost.data import Reading

_OPTIONS = ("target", "columns", "classes", "categories", "group", "event")


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add MODEL, and the options that tell what another library's file does not."""
    text = "a Glassboost model, or a model file of XGBoost, LightGBM or CatBoost"
    parser.add_argument("model", type=Path, metavar="MODEL", help=text)
    group = parser.add_argument_group("another library's model")
    group.add_argument("--target", metavar="COLUMN", help="the column that it predicts")
    text = "the table's names for its columns, in the model's order"
    group.add_argument("--columns", action="extend", nargs="+", metavar="COLUMN", help=text)
    text = "the labels of its classes 0, 1, 2 and so on"
    group.add_argument("--classes", action="extend", nargs="+", metavar="LABEL", help=text)
    text = "for a column that it knows by codes, the categories 0, 1, 2 and so on; repeat it for more"
    group.add_argument("--categories", action="append", metavar="COLUMN=A,B,C", help=text)
    group.add_argument("--group", metavar="COLUMN", help="for ranking, the query")
    group.add_argument("--event", metavar="COLUMN", help="for survival, 1 where the event happened")


def load(arguments: argparse.Namespace) -> "gb.Model":
    """Return the command's model, with the names that the options give it."""
    from glassboost.evaluation import with_columns

    columns = arguments.columns and _separated(arguments.columns)
    categories = {
        name: names.split(",")
        for name, _, names in (each.partition("=") for each in arguments.categories or ())
    }
    if foreign_library(arguments.model):
        model = gb.import_model(arguments.model, columns=columns, categories=categories)
    else:
        model = gb.load(arguments.model)
        allowed = () if model.source is None else set(_OPTIONS) - {"categories"}
        if given := [
            name for name in _OPTIONS if getattr(arguments, name) is not None and name not in allowed
        ]:
            raise gb.SettingError(
                f"{flag(given[0])} is for another library's file, which {arguments.model} is not."
            )
    if model.is_refitted:
        say(model.refit_note, "note")
    if model.source is None:
        return model
    if (arguments.group or arguments.event) and arguments.target is None:
        raise gb.SettingError("--group and --event go with --target.")
    for note in model.source.notes:
        say(note, "note")
    if columns:
        model = with_columns(model, columns)
    if arguments.classes:
        model = model.with_classes(_labels(_separated(arguments.classes)))
    if arguments.target is not None:
        model = model.with_target(gb.Roles(arguments.target, group=arguments.group, event=arguments.event))
    return model


def load_for(arguments: argparse.Namespace, path: Path | None) -> "gb.Model":
    """Return the command's model, matched to a table if it is imported and that has the --target."""
    model = load(arguments)
    if model.source and path and arguments.target is not None:
        from glassboost.data import match

        frame = read_to_match(model, path, arguments).frame
        [place] = match([arguments.target], list(frame.columns))
        if place >= 0 and frame.iloc[:, place].notna().any():
            return matched(model, frame, arguments)
    if model.source and path and not model.schema.named:
        say("The model has no column names, so it takes the table's columns in order. See --columns.", "note")
    return model


def read_to_match(model: "gb.Model", path: Path, arguments: argparse.Namespace) -> "Reading":
    """Read a table for an imported model, whose columns have kinds only if they can be found by name."""
    return tables.read_file(
        path, tables.read_options(arguments), schema=model.schema if model.schema.named else None
    )


def matched(model: "gb.Model", frame: "pd.DataFrame", arguments: argparse.Namespace) -> "gb.Model":
    """Return an imported model with the table's names, or raise an error that says which option is needed."""
    from glassboost.data import listed
    from glassboost.evaluation import match_table

    assert model.source
    if not model.source.knows_target:
        raise gb.SettingError(f"{arguments.model} does not say which column it predicts. Give --target.")
    if (role := model.loss.needs) and getattr(model.task.roles, role) is None:
        raise gb.SettingError(f"To score this model, give --target and {flag(role)}.")
    given = model.task.numbered.tolist() if arguments.classes else None
    found = match_table(model, frame, model.task.roles, classes=given)
    if found.model is None:
        raise gb.DataError(found.problem + " Give --columns." * (None in found.columns))
    if found.class_doubt:
        raise gb.SettingError(f"{found.class_doubt} Give --classes with the labels of class 0, 1 and so on.")
    if found.column_doubt:
        say(
            f"{found.column_doubt} They are {listed(found.columns, 12)}. To change that, give --columns.",
            "note",
        )
    if found.classes and list(found.classes) != model.task.numbered.tolist():
        say(f"The model's classes are taken to be {listed(found.classes, 12)}, in that order.", "note")
    return found.model


def _separated(typed: list[str]) -> list[str]:
    """Return typed names, which are either separate arguments or one with commas."""
    return typed if len(typed) > 1 else [each.strip() for each in typed[0].split(",")]


def _labels(typed: list[str]) -> list[Any]:
    """Return typed labels, as numbers if they are all plain whole ones."""
    digits = [each.removeprefix("-") for each in typed]
    are_whole = all(each.isascii() and each.isdecimal() and each == str(int(each[:18])) for each in digits)
    return list(map(int, typed)) if are_whole else typed

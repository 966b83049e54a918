"""Compare a saved model with another, or with a linear challenger, on the rows that both held out."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost.file_kinds import foreign_library
from glassboost_app import comparison_words
from glassboost_app.cli import evaluate, models
from glassboost_app.cli.output import print_json, print_table, progress, say
from glassboost_app.cli.verdicts import challenger_for, print_verdicts

if TYPE_CHECKING:
    import pandas as pd

    from glassboost_app.report.subject import Alternatives


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evaluate.add_inputs(parser)
    words = "the other model, which may be another library's (default: a linear challenger)"
    parser.add_argument("--against", type=Path, metavar="MODEL", help=words)
    words = "the only rows to compare on (default: all that both held out)"
    parser.add_argument("--rows", choices=("validation", "test"), help=words)
    parser.add_argument("--score", metavar="NAME", help="the score for the verdict (default: the first)")
    parser.add_argument("--json", action="store_true", help="print JSON, with the numbers behind the curves")


def run(arguments: argparse.Namespace) -> None:
    model, readings = evaluate.read_inputs(arguments)
    frames, names = [each.frame for each in readings.values()], None
    if arguments.against:
        other: Any = load_rival(arguments.against, model, frames[0])
        paths = arguments.model, arguments.against
        names = (
            (paths[0].name, paths[1].name)
            if paths[0].name != paths[1].name
            else (str(paths[0]), str(paths[1]))
        )
    else:
        other = challenger_for(model, gb.split_rows(model, *frames))
    found = gb.compare(model, other, *frames, rows=arguments.rows, names=names)
    verdict, scores = found.verdict(arguments.score), found.scores()
    for note in found.notes:
        say(note, "warning")
    if arguments.json:
        views = {name: [each.to_dict("list") for each in found.view(name)] for name in found.view_names}
        result = {"rows": len(found.part), "verdict": asdict(verdict), "scores": scores.to_dict("index")}
        return print_json(result | {"notes": found.notes, "views": views})
    if not arguments.against:
        print(other.about)
    print(f"On {comparison_words.rows_of(found)}. {comparison_words.method(found)}\n")
    print_table(comparison_words.score_lines(scores, found.names))
    print_verdicts([verdict])


def add_alternatives(parser: argparse.ArgumentParser) -> None:
    """Add the options of `report` that set the model against others."""
    parser.add_argument("--against", type=Path, metavar="MODEL", help="also compare it with this model")
    parser.add_argument("--eliminate", action="store_true", help="also see whether fewer columns would do")


def alternatives(arguments: argparse.Namespace, model: "gb.Model", frames: list[Any]) -> "Alternatives":
    """Return what those options ask for."""
    from glassboost.tuning import elimination_of
    from glassboost_app.report.subject import Alternatives

    path, found = arguments.against, None
    rival = (path.name, load_rival(path, model, frames[0])) if path else None
    if arguments.eliminate:
        with progress("Dropping columns") as show:
            found = elimination_of(model, frames, lambda so_far: show(len(so_far.steps) / so_far.planned))
    return Alternatives(rival, found)


def load_rival(path: Path, model: "gb.Model", frame: "pd.DataFrame") -> "gb.Model":
    """Load the model to compare with. An imported one is matched to the table, with the first's target."""
    other = gb.import_model(path) if foreign_library(path) else gb.load(path)
    if other.source is None:
        return other
    if not other.source.knows_target:
        roles = model.task.roles
        other = other.with_target(gb.Roles(roles.target, group=roles.group, event=roles.event))
    try:
        return models.matched(other, frame, argparse.Namespace(model=path, classes=None))
    except gb.GlassboostError as error:
        raise gb.DataError(f"{path}: {error} For --against, do so first with `glassboost import`.") from error

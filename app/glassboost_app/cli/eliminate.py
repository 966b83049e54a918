"""Drop columns step by step, and print the options for the smallest model that is as good."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost_app import comparison_words
from glassboost_app.cli import settings, tables
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import plain, print_table, progress_bar, say, with_hyphens

if TYPE_CHECKING:
    from glassboost.tuning import Elimination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    words = "judge on so many folds, or on one split (default: 5, or 1 from 10,000 rows up)"
    parser.add_argument("--folds", type=int, metavar="N", help=words)
    many: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMN"}
    parser.add_argument("--require", help="columns that are never dropped", **many)
    tables.add_roles(parser, target_required=True)
    settings.add_arguments(parser)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    given, latest = settings.given(arguments), None
    dataset = tables.read_dataset(arguments, given.get("loss"), holds_out=True, is_scored=True)
    required = tables.split_names(arguments.require, list(dataset.train.features.columns))

    def show(so_far: "Elimination") -> None:
        nonlocal latest
        latest = so_far
        bar.update(len(so_far.steps) / so_far.planned - bar.n)

    try:
        with help_to_compile(), progress_bar("Dropping columns", 1) as bar:
            gb.eliminate_columns(dataset, folds=arguments.folds, required=required, progress=show, **given)
    finally:
        if latest and latest.steps:  # after Ctrl-C too, so that the steps are not lost
            _report(latest, dataset, given)


def _report(found: "Elimination", dataset: "gb.Dataset", given: dict[str, Any]) -> None:
    from glassboost.tuning import settings_without, split_warning

    print(f"On {comparison_words.judged_on(found)}\n")
    lines = comparison_words.step_lines(found)
    width = max(len(plain(line[-1])) for line in lines)
    print_table([[*line[:-1], plain(line[-1]).ljust(width)] for line in lines])
    print(with_hyphens(f"\n{comparison_words.offer(found)}"))
    if dropped := found.dropped():
        print(plain(f"It keeps {comparison_words.kept(found.chosen)}."))
        if warning := split_warning(dataset, dropped):
            say(warning, "warning")
        print("To train it, give `glassboost train` the same file, roles and split, and these settings:")
        # With an equals sign, a name that starts with a dash is not taken for an option.
        dashed = [f"--ignore={name}" for name in dropped if name.startswith("-")]
        others = [name for name in dropped if not name.startswith("-")]
        options = shlex.join(dashed + ["--ignore", *others] * bool(others))
        print(plain(f"{options} {settings.as_options(settings_without(given, dataset, dropped))}".rstrip()))

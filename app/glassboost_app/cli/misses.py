"""The options of `evaluate` that show where a model misses."""

import argparse
from typing import TYPE_CHECKING, Any

from glassboost_app import miss_words
from glassboost_app.cli.output import plain, print_table

if TYPE_CHECKING:
    import glassboost as gb
    from glassboost.evaluation import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where the model misses")
    words = (
        "give the actual and predicted means by period of this column (default: the time column, or a date)"
    )
    group.add_argument("--over-time", nargs="?", const="", metavar="COLUMN", help=words)
    words = "find up to N segments whose errors are larger than chance would make them (default: 5)"
    group.add_argument("--worst", nargs="?", type=int, const=5, metavar="N", help=words)


def find(evaluation: "Evaluation", arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the tables that the options ask for, with any span of time and any caveat about a score."""
    found: dict[str, Any] = {
        name: words for name in ("time_span", "caveat") if (words := getattr(evaluation, name))
    }
    if arguments.over_time is not None:
        periods = evaluation.over_time(arguments.over_time, arguments.period)
        found["over_time"] = periods.drop(columns="start")
    if arguments.worst is not None:
        found["worst_segments"] = evaluation.worst_segments(arguments.worst)
    return found


def show(model: "gb.Model", found: dict[str, Any]) -> None:
    """Print the tables from `find`."""
    has_classes = model.classes is not None
    if (periods := found.get("over_time")) is not None:
        lines = [
            [name, f"{rows:,}", *(miss_words.mean(each, has_classes) for each in (actual, predicted, mae))]
            for name, rows, actual, predicted, _, mae in periods.itertuples()
        ]
        title = f"{miss_words.compared(model, model.loss.main_output)}, {miss_words.by_period(periods)}"
        print("", plain(", ".join(filter(None, [title, miss_words.undated(periods)]))), sep="\n")
        print_table([["", "Rows", "Actual", "Predicted", "MAE"], *lines])
    if (segments := found.get("worst_segments")) is not None:
        print("", plain(miss_words.segment_verdict(segments, has_classes)), sep="\n")
        if len(segments):
            headings, lines = miss_words.segment_lines(segments, has_classes)
            print_table([headings, *lines])

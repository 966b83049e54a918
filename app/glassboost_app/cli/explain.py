"""Score a table, and write how much each column moved each row's score (its SHAP values)."""

import argparse
from typing import Any

from glassboost_app.cli import predict
from glassboost_app.cli.output import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    predict.add_arguments(parser)
    text = "of three or more classes, the only one to explain (default: all)"
    parser.add_argument("--class", dest="only_class", metavar="VALUE", help=text)


def run(arguments: argparse.Namespace) -> None:
    from glassboost.analysis.scoring import with_shap

    def answer(model: Any, frame: Any, shown: Any) -> Any:
        with progress_bar("Explaining", 1) as bar:
            return with_shap(model, frame, shown, arguments.only_class, lambda done: bar.update(done - bar.n))

    predict.write_answers(arguments, answer)

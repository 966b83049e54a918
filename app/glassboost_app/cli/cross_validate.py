"""Score one set of settings on every row in turn."""

import argparse
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost.settings import asks_for_bags
from glassboost_app import text
from glassboost_app.cli import cluster, destinations, settings, tables
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import plain, progress_bar, with_hyphens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="how many (default: 5)")
    about = "a table to write the folds' mean curves to, with their bands"
    parser.add_argument("--curves", type=Path, metavar="OUT", help=about)
    add_shared(parser)


def add_shared(parser: argparse.ArgumentParser) -> None:
    """Add the options that `cross-validate` and `tune` have in common."""
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers do the training"
    )
    tables.add_roles(parser, target_required=True)
    settings.add_arguments(parser)
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from glassboost.data import write_table
    from glassboost.evaluation import reported_scores

    given = settings.given(arguments)
    if isinstance(arguments.validation, Path):
        raise gb.SettingError("The folds are the validation rows here, so leave out --validation.")
    if arguments.curves:
        destinations.check("table", arguments.curves, *tables.input_files(arguments))
    with cluster.client_of(arguments) as client:
        dataset = tables.read_dataset(arguments, given.get("loss"), holds_out=False, is_scored=True)
        has_bags = asks_for_bags(given)
        counter = "{n} done " if has_bags else "round {n} "
        with help_to_compile(), progress_bar("Training the folds", 1, counter) as bar:

            def show(so_far: Any) -> None:
                bar.total = len(so_far.sizes) if has_bags else so_far.settings.n_estimators
                done = len(so_far.models) if has_bags else len(so_far.curves["train_loss"][0]) - 1
                bar.update(done - bar.n)

            result = gb.cross_validate(dataset, folds=arguments.folds, client=client, progress=show, **given)
            bar.total = bar.n

    how = {"time": "by time", "group": "by group", "random": "at random"}.get(result.method, result.method)
    print(f"{len(result.sizes)} folds, {how}" + f", after {result.rounds:,} rounds" * (not has_bags))
    rows = pd.DataFrame(result.sizes, result.scores.index, ["trained on", "held"]).map("{:,}".format)
    if result.time_spans:
        rows[["trained over", "held over"]] = result.time_spans
    reported = reported_scores(pd.concat([result.scores, result.summary().T]), result.settings)
    scores = pd.DataFrame({name: values for name, (_, values) in reported.items()}).map(text.number)
    print(with_hyphens(rows.reindex(scores.index, fill_value="").join(scores).to_string()))
    if arguments.curves:
        bands = [result.band(name).add_prefix(f"{name}_") for name in result.curves]
        write_table(pd.concat(bands, axis=1).reset_index(), arguments.curves)
        print(plain(f"Saved {arguments.curves}"))

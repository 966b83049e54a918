"""Search for the settings that score best, within a budget of time or trials."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import cluster, destinations, settings, tables, train
from glassboost_app.cli.cross_validate import add_shared
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import plain, progress_bar, with_hyphens

if TYPE_CHECKING:
    from glassboost.tuning import Tuning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "train a model with the best settings, and write it here"
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL", help=about)
    train.add_refit(parser)
    group = parser.add_argument_group(
        "the search", "A setting that is given is fixed, unless --search names it."
    )
    group.add_argument("--seconds", type=float, metavar="N", help="the time to take (default: 60)")
    group.add_argument("--trials", type=int, metavar="N", help="the number of trials to make")
    about = "the settings to search, as in: gamma max-depth=3,8 grow-policy=depthwise,leafwise"
    group.add_argument("--search", action="extend", nargs="+", metavar="NAME[=SPAN]", help=about)
    about = "judge each trial on so many folds (default: 3 to 5, for a table of under 10,000 rows)"
    judges = group.add_mutually_exclusive_group()
    judges.add_argument("--folds", type=int, metavar="N", help=about)
    judges.add_argument("--no-folds", action="store_true", help="judge each trial on the validation rows")
    group.add_argument("--no-prune", action="store_true", help="let hopeless trials train to their end")
    group.add_argument("--log", type=Path, metavar="OUT", help="a table to write every trial to")
    add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    from glassboost.data import write_table

    given, inputs = settings.given(arguments), tables.input_files(arguments)
    if arguments.output:
        destinations.check("model", arguments.output, *inputs)
    if arguments.log:
        destinations.check("table", arguments.log, *inputs)
        if arguments.output and arguments.output.resolve() == arguments.log.resolve():
            raise gb.FileError("The model and the log need different files.")
    with cluster.client_of(arguments) as client:
        dataset = tables.read_dataset(arguments, given.get("loss"), holds_out=True, is_scored=True)
        tuning = _tune(arguments, dataset, client, given)
    if arguments.log:
        write_table(tuning.table().reset_index(), arguments.log)
        print(plain(f"Saved {arguments.log}"))
    if arguments.output:
        train.train_and_save(dataset, tuning.best_settings, arguments.output, arguments.refit)


def _tune(
    arguments: argparse.Namespace, dataset: "gb.Dataset", client: Any, given: dict[str, Any]
) -> "Tuning":
    budget, latest = {"seconds": arguments.seconds, "trials": arguments.trials}, None
    folds = None if arguments.no_folds else "auto" if arguments.folds is None else arguments.folds
    options: dict[str, Any] = {
        "search": arguments.search and dict(map(settings.read_values, arguments.search)),
        "folds": folds,
        "prune": not arguments.no_prune,
    }

    def show(tuning: "Tuning") -> None:
        nonlocal latest
        if tuning.trials:
            latest = tuning
            best = tuning.reported_score(tuning.best)
            bar.set_postfix_str(f"trial {len(tuning.trials):,}, best {text.number(best, 5)}", refresh=False)
        bar.update(tuning.share_done(**budget) - bar.n)

    try:
        with help_to_compile(), progress_bar("Tuning", 1) as bar:
            return gb.tune(dataset, client=client, progress=show, **budget, **options, **given)
    finally:
        if latest:  # after Ctrl-C too, so that the search is not lost
            _report(latest)


def _report(tuning: "Tuning") -> None:
    """Print the search's progress and the best settings, as options."""
    pruned, best = sum(each.state == "pruned" for each in tuning.trials), tuning.best
    validation = tuning.dataset.validation
    rows = f"{tuning.folds} folds" if tuning.folds else f"{len(validation or ()):,} validation rows"
    print(f"Trials: {len(tuning.trials):,} in {tuning.seconds:,.1f} s, {pruned:,} of them pruned")
    first, last = map(tuning.reported_score, (tuning.trials[0], best))
    scores = f"{text.number(first, 6)} at first, {text.number(last, 6)} at best"
    print(with_hyphens(f"{tuning.measure} on {rows}: {scores}"))
    if tuning.optimism_note:
        print(tuning.optimism_note)
    print(f"Best: trial {best.number:,}, after {best.rounds:,} rounds, with")
    print(plain(settings.as_options(tuning.best_settings)))

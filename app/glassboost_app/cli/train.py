"""Train a model on a table and save it."""

import argparse
import shlex
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost.settings import PRESETS, SETTINGS, asks_for_bags
from glassboost_app import text
from glassboost_app.cli import bags, cluster, destinations, settings, tables
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import (
    flag,
    in_flags,
    plain,
    print_table,
    progress,
    progress_bar,
    say,
    with_hyphens,
)

Scores = tuple[str, int, dict[str, float]]  # a subset's name, its rows and its metrics
_LISTED_FEATURES = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    tables.add_roles(parser, target_required=True)
    add_refit(parser)
    settings.add_arguments(parser)
    tables.add_reading(parser)
    cluster.add_scheduler(parser)
    about = "with --scheduler, finish the training that left this unfinished model"
    parser.add_argument("--resume", type=Path, metavar="MODEL", help=about)


def add_refit(parser: argparse.ArgumentParser) -> None:
    about = "once it is scored, train the model again on all rows, and save that (default: with --time)"
    parser.add_argument("--refit", action=argparse.BooleanOptionalAction, help=about)


def run(arguments: argparse.Namespace) -> None:
    given = settings.given(arguments)
    destinations.check("model", arguments.output, *tables.input_files(arguments))
    # A fixed number of rounds needs no validation rows, so all rows train unless a split is asked for.
    asked = PRESETS.get(given.get("preset", ""), {}) | given
    stops_early = asked.get("early_stopping_rounds", "n_estimators" not in asked)
    holds_out = bool(stops_early or arguments.time or arguments.group)
    if arguments.scheduler:
        with closing(_Bars()) as bars:
            model = cluster.train(arguments, holds_out, progress=bars.show, **given)
        _save(model, arguments.output, _last_scores(model))
    elif arguments.resume:
        raise gb.SettingError("--resume needs --scheduler.")
    elif asks_for_bags(given):  # their folds choose the rounds and give a score, so all rows train
        with help_to_compile():
            dataset = tables.read_dataset(arguments, given.get("loss"), holds_out=False, is_scored=True)
            _train_bags_and_save(dataset, given, arguments.output, arguments.refit)
    else:
        with help_to_compile():
            dataset = tables.read_dataset(arguments, given.get("loss"), holds_out)
            train_and_save(dataset, given, arguments.output, arguments.refit)


def train_and_save(dataset: "gb.Dataset", given: dict[str, Any], output: Path, refit: bool | None) -> None:
    """Train with a progress bar, save the model, and print its scores on the held-out rows."""
    with closing(_Bars()) as bars:
        model = gb.train(dataset, progress=bars.show, **given)
    save_trained(model, dataset, output, refit)
    if bars.latest:
        _tell_of_stall(bars.latest)


def save_trained(model: "gb.Model", dataset: "gb.Dataset", output: Path, refit: bool | None) -> None:
    """Save a model or its refit on all rows, and print its scores on the held-out rows."""
    _save(_final(model, dataset, refit), output, _held_out_scores(model, dataset))


def _train_bags_and_save(
    dataset: "gb.Dataset", given: dict[str, Any], output: Path, refit: bool | None
) -> None:
    """Train several bags and save the model. One that Ctrl-C cut short does not replace `output`."""
    model, is_cut_short = bags.train(dataset, given)
    if not is_cut_short:
        return _save(_final(model, dataset, refit), output, _held_out_scores(model, dataset))
    kept = destinations.unfinished(output)
    _save(model, kept, _held_out_scores(model, dataset))
    say(f"Training was stopped, so the best model so far is saved as {kept}.")
    raise KeyboardInterrupt


def _final(model: "gb.Model", dataset: "gb.Dataset", refit: bool | None) -> "gb.Model":
    """Return the model to save: refitted on all rows if --refit asks for that, or a time split does."""
    from glassboost.training import refits_by_default

    if not (refits_by_default(model) if refit is None else refit):
        return model
    with progress("Refitting") as show:
        return gb.refit(model, dataset, progress=show)


def _held_out_scores(model: "gb.Model", dataset: "gb.Dataset") -> Iterator[Scores]:
    """Yield a bag's out-of-fold scores, and then those on any validation and test rows."""
    if bag := model.bag:
        name = "out of bag" if model.settings.bagging == "subsamples" else "out of fold"
        name += ", with class weights" * (model.class_weight is not None)
        yield name, bag.rows, {"loss": bag.loss, bag.metric: bag.score}
    for name, subset in dataset.subsets.items():
        if name != "train":
            yield name, len(subset), model.score(subset)


def _tell_of_stall(run: "gb.Run") -> None:
    """Warn if what the trees learned did not carry over to the validation rows."""
    with progress("Looking for columns that mislead") as show:
        stall = gb.find_stall(run, show)
    if stall:
        remedy = f" Try --ignore {shlex.join(stall.columns)}" * bool(stall.columns)
        say(f"warning: {in_flags(stall.text)}{remedy}")  # the names in the remedy must stay as they are


def _last_scores(model: "gb.Model") -> Iterator[Scores]:
    """Yield the validation scores that training measured, for rows that stayed on a cluster."""
    history = model.history
    curves = {"loss": history.validation_loss, history.metric: history.validation_score}
    if scores := {name: curve[model.rounds] for name, curve in curves.items() if curve is not None}:
        yield "validation", history.validation_rows, scores


def _save(model: "gb.Model", output: Path, scores: Iterable[Scores]) -> None:
    """Save the model, and print its main settings, what it holds, and these scores."""
    from glassboost.evaluation import reported_scores

    model.save(output)
    chosen = {name: getattr(model.judged.settings, name) for name, each in SETTINGS.items() if each.basic}
    print("Settings:", *(f"{flag(name)} {settings.as_typed(value)}" for name, value in chosen.items()))
    if model.positive_class is not None:
        print(plain(f"Positive class: {model.positive_class}"))
    if model.probability_note:
        say(model.probability_note, "warning")
    bags.print_candidates(model)
    _print_generated_features(model)
    for name, rows, found in scores:
        reported = reported_scores(found, model.settings)
        shown = ", ".join(f"{metric} {text.number(value)}" for metric, (_, value) in reported.items())
        print(with_hyphens(f"{name.capitalize()} ({rows:,} rows): {shown}"))
    if model.is_refitted:
        print(f"{model.refit_note} The scores are from before that, and --no-refit saves that model.")
    print(plain(f"Saved {output}: {_size(model, output)}"))


def _print_generated_features(model: "gb.Model") -> None:
    """Print the generated features that gained most, if the model reads any."""
    gains = gb.generated_features(model)["gain"]
    if len(gains):
        some = f" (the top {_LISTED_FEATURES} of {len(gains):,})" * (len(gains) > _LISTED_FEATURES)
        print(f"Generated features, by share of the gain{some}:")
        print_table([[str(name), f"{gain:.1%}"] for name, gain in gains.head(_LISTED_FEATURES).items()])


def _size(model: "gb.Model", file: Path) -> str:
    """Return a saved model's rounds. For a bag, whose rounds say little of its size, it has more."""
    if model.bag is None:
        return f"{model.rounds:,} rounds"
    counts = {
        "member": len(model.bag.members),
        "tree": len(model.forest.starts) - 1,
        "node": len(model.forest.nodes),
    }
    sizes = [text.count(number, noun) for noun, number in counts.items()]
    return ", ".join([*sizes, f"{file.stat().st_size / 1e6:,.1f} MB"])


class _Bars:
    """Shows a progress bar for each run, since the rounds may be chosen by a run of its own."""

    def __init__(self) -> None:
        self.latest: gb.Run | None = None
        self._bar: Any = None

    def show(self, run: "gb.Run") -> None:
        if run is not self.latest:
            self.close()
            label = "Training" if self.latest is None else "Refitting"
            self.latest, self._bar = run, progress_bar(label, run.planned_rounds, "round {n} ")
        self._bar.total = run.rounds if run.finished else run.planned_rounds
        self._bar.update(run.rounds - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

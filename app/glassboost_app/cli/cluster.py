"""The commands with --scheduler. `train` and `predict` take Parquet files, which the workers read."""

import argparse
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost.data import ReadOptions
from glassboost.files import scratch_path
from glassboost.training import connect, read_folder
from glassboost_app.cli import destinations, models, tables
from glassboost_app.cli.output import plain, say


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    text = "a Dask scheduler; FILE is then a folder of Parquet files, at the same path on its workers"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=text)


def client_of(arguments: argparse.Namespace) -> AbstractContextManager[Any]:
    """Return a context that gives a Dask client for --scheduler, or None without that option."""
    return connect(arguments.scheduler) if arguments.scheduler else nullcontext()


def train(arguments: argparse.Namespace, holds_out: bool, **options: Any) -> "gb.Model":
    """Train on a cluster, with validation rows by default if `holds_out`. `options` go to `gb.train`."""
    _refuse_reading(arguments)
    if arguments.formula or arguments.where:
        raise gb.SettingError(
            "--formula and --where cannot go with --scheduler. Add the columns and filter the rows with Dask "
            "first, or train without a cluster."
        )
    if arguments.test:
        raise gb.SettingError(
            "--test cannot go with --scheduler. Keep the test rows in a folder of their own."
        )
    learns_all = bool(arguments.time) if arguments.refit is None else arguments.refit
    if learns_all and arguments.validation:
        if arguments.refit:
            raise gb.SettingError(
                "A cluster cannot refit. Leave out --validation, and it trains on all rows."
            )
        say("A cluster cannot refit, so the model learns nothing from the validation rows.", "warning")
    elif learns_all and arguments.validation is None:
        say("All rows train, so there is no validation score. For one, add --no-refit.", "note")
    share = gb.Split().validation if holds_out and not learns_all else 0.0
    validation = share if arguments.validation is None else arguments.validation
    resume = arguments.resume and gb.load(arguments.resume)
    with connect(arguments.scheduler) as client:
        from dask import delayed

        from glassboost.training import computed

        frame = read_folder(arguments.file)
        # A worker looks for IDs, so that no row comes here. In one day's file alone, a shop would seem one.
        [first] = frame.partitions[:2].repartition(npartitions=1).to_delayed()
        roles = tables.roles_of(arguments, list(frame.columns), computed(client, delayed(_id_columns)(first)))
        asked = tables.split_names(arguments.ignore, list(frame.columns))
        if ids := [name for name in roles.ignored if name not in asked]:
            say(f"Left out as IDs: {', '.join(map(repr, ids))}. --keep brings one back.", "note")
        if isinstance(validation, Path):
            validation = read_folder(validation)
        else:
            validation = gb.Split(validation, 0.0, arguments.split_seed)
        try:
            options |= {"validation": validation, "resume": resume, "drop_missing_target": True}
            model = gb.train(frame, client=client, **vars(roles), **options)
        except gb.ClusterError as error:
            if error.model is None:
                raise
            kept = destinations.unfinished(arguments.output)
            error.model.save(kept)
            raise gb.ClusterError(
                f"{error} The {error.model.rounds:,} rounds so far are saved: to go on, add --resume {kept}"
            ) from error
    if (record := model.provenance.cluster) and record.no_target:
        say(f"Left out {record.no_target:,} of the rows, which have no target.", "note")
    return model


def _id_columns(sample: Any) -> list[str]:
    """Return the columns that look like IDs. One that is constant in a sample may vary in the other rows."""
    from glassboost.data import ID_REASONS, suggest_ignored

    return [name for name, reason in suggest_ignored(sample).items() if reason in ID_REASONS]


def predict(arguments: argparse.Namespace) -> None:
    """Score a folder of Parquet files on a cluster, into a new folder."""
    _refuse_reading(arguments)
    output = arguments.output
    if arguments.reasons:
        raise gb.SettingError("--reasons cannot go with --scheduler.")
    if output.exists() or not output.parent.is_dir():
        raise gb.FileError(
            f"Cannot write {output}: with --scheduler it must be a new folder in an existing one."
        )
    model = models.load(arguments)
    with connect(arguments.scheduler) as client, scratch_path(output.parent.resolve()) as unfinished:
        from glassboost.training import computed

        scored = gb.predict_dask(model, read_folder(arguments.file), interval=arguments.interval)
        try:
            computed(client, scored.to_parquet(unfinished, write_index=False, compute=False))
            unfinished.rename(output)
        except OSError as error:
            raise gb.FileError(f"Cannot write {output}: {error.strerror or error}.") from error
    print(plain(f"Saved {output}: {scored.npartitions:,} Parquet files"))


def _refuse_reading(arguments: argparse.Namespace) -> None:
    if tables.read_options(arguments) != ReadOptions():
        raise gb.SettingError(
            "With --scheduler, Parquet files are read as stored: leave out the reading options."
        )

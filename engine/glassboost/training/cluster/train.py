"""Training a model in one call, on rows that stay on a cluster's workers."""

import warnings
from contextlib import closing
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
import pandas as pd
from distributed import Client, get_client

from glassboost.data.dataset import Dataset, Roles
from glassboost.data.names import distinct_names, listed
from glassboost.data.prepare import resolve
from glassboost.data.provenance import ClusterRecord, Provenance, Unfinished
from glassboost.data.splits import Split
from glassboost.errors import ClusterError, DataError, SettingError
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import LOSSES
from glassboost.model.model import Model
from glassboost.model.task import Task, make_loss
from glassboost.settings import Settings, check_settings, with_needed
from glassboost.training.cluster.backend import ClusterBackend
from glassboost.training.cluster.limits import check_for_cluster
from glassboost.training.cluster.plan import ClusterTable
from glassboost.training.cluster.statistics import MOST_BLOCKS
from glassboost.training.cluster.summary import Summary
from glassboost.training.cluster.worker_state import WorkerSetup
from glassboost.training.cluster.workers import Workers
from glassboost.training.defaults import FIXED_ROUNDS, choose_settings_and_task, implied_loss
from glassboost.training.rounds import best_rounds, validation_fraction, with_fixed_rounds
from glassboost.training.run import Progress, Run
from glassboost.training.train import chosen_roles, finish


def train_on_cluster(
    table: Any,
    client: Any,
    named_roles: dict[str, Any],
    given: dict[str, Any],
    validation: Any,
    start: Model | None,
    resume: Model | None,
    progress: Progress | None,
    drop_missing_target: bool,
) -> Model:
    """Train a model on a Dask cluster. The arguments are those of `train_locally` and `glassboost.train`.

    `validation` is a second table, or a `Split` that holds some rows out.
    """
    given, earlier = check_settings(given), resume or start
    if earlier is not None and not isinstance(earlier, Model):
        raise SettingError(f"start and resume must be a Model, as from `load`, not {type(earlier).__name__}.")
    implied = {"loss": earlier.loss.name} if earlier else {"loss": "cox"} if named_roles["event"] else {}
    check_for_cluster(implied | with_needed(given))
    split = validation if isinstance(validation, Split) else None
    if split and split.test:
        raise SettingError("A cluster holds out no test rows. Keep them in a table of their own.")
    client = _checked(client)
    frames = [_spread(each, client) for each in (table, None if split else validation) if each is not None]
    dtypes = dict(zip(distinct_names(frames[0].columns), frames[0].dtypes, strict=True))
    roles = resolve(chosen_roles(named_roles, earlier.task.roles if earlier else None), list(dtypes))
    with closing(Workers(client, frames, roles, drop_missing_target)) as workers:
        training = _Training(workers, given, split if split and split.validation else None, progress)
        try:
            if resume:
                return training.resume(resume)
            return training.start(roles, start, isinstance(dtypes[roles.target], pd.CategoricalDtype))
        except ClusterError as error:
            error.model = training.unfinished() or resume
            raise


class _Training:
    """The steps of one call to `train_on_cluster`, with the run so far in case the cluster fails."""

    _record: ClusterRecord  # from `_summarise`

    def __init__(
        self, workers: Workers, given: dict[str, Any], split: Split | None, progress: Progress | None
    ) -> None:
        self._workers, self._given, self._split, self._progress = workers, given, split, progress
        self._run: Run | None = None
        self._patience: int | None = None  # while the rounds are being chosen

    def start(self, roles: Roles, start: Model | None, is_categorical: bool) -> Model:
        """Choose the settings, and train a new model or add rounds to `start`."""
        summary = self._summarise()
        subset = replace(summary.as_subset(), is_categorical=is_categorical)
        loss = start.loss.name if start else implied_loss(subset, self._given)
        if loss and LOSSES[loss].task == "count":
            # Defaults would find a bad target in the sample too, but could not name its row.
            self._workers.ask("check", Task(make_loss(loss, Settings(loss=loss)), roles))
        settings, task = choose_settings_and_task(
            Dataset(roles, subset), start, {"generated_features": 0} | self._given
        )
        check_for_cluster(vars(settings))
        table = ClusterTable(self._workers, summary, task, settings, start)
        if settings.early_stopping_rounds and not self._has_validation:
            if not start:
                return self._choose_and_train(table, settings)
            # `start` may have seen any row that could be held out.
            settings = with_fixed_rounds(settings, min(settings.n_estimators, FIXED_ROUNDS))
        return self._train(table, table.start, settings)

    def resume(self, model: Model) -> Model:
        """Finish a model whose training was stopped by a ClusterError."""
        record = model.provenance.cluster
        if record is None or record.unfinished is None:
            raise SettingError(
                "Only an unfinished model can be resumed. To add rounds to this one, use start."
            )
        if self._given not in ({}, record.given):
            raise SettingError("To resume, give the settings that training began with, or none.")
        summary, settings = self._summarise(), model.settings
        if self._record.rows != record.rows or self._record.split != record.split:
            raise DataError("To resume, give the rows and the validation rows that training began with.")
        self._record = replace(self._record, given=record.given)
        table = ClusterTable(self._workers, summary, model.task, settings, model)
        if patience := record.unfinished.patience:
            return self._choose_and_train(table, replace(settings, early_stopping_rounds=patience))
        return self._train(table, table.start, settings, record.unfinished.planned)

    def unfinished(self) -> Model | None:
        """Return the rounds so far as a model that `resume` can finish, or None if no run has begun."""
        if self._run is None:
            return None
        model = self._run.model(self._run.rounds)
        provenance = self._provenance(Unfinished(self._run.planned_rounds, self._patience))
        return replace(model, forest=model.forest.compact()).with_record(provenance=provenance)

    def _summarise(self) -> Summary:
        """Gather the workers' summaries, and begin the record that the model will keep."""
        summary, split = Summary(self._workers), self._split
        self._has_validation = bool(split) or len(self._workers.lengths) > 1
        self._record = ClusterRecord(
            rows=[sum(lengths) for lengths in self._workers.lengths],
            no_target=summary.no_target,
            split=[split.validation, split.seed] if split else None,
            given=self._given,
        )
        return summary

    def _choose_and_train(self, table: ClusterTable, settings: Settings) -> Model:
        """Choose the number of rounds by early stopping on an inner split, and then train on every row."""
        runs, rule = [], table.rule(validation_fraction(table.count), settings.random_state, is_inner=True)
        if setup := table.select(rule, table.start):
            resumes_until = settings.n_estimators if table.start else None
            self._run = self._new_run(setup, replace(settings, early_stopping_rounds=None), resumes_until)
            self._patience, runs = settings.early_stopping_rounds, [self._run]
        rounds = best_rounds(runs, settings, ThreadPool(1), self._progress)
        return self._train(table, None, with_fixed_rounds(settings, rounds))

    def _train(
        self, table: ClusterTable, start: Model | None, settings: Settings, resumes_until: int | None = None
    ) -> Model:
        """Take the final run to its end, and return its model."""
        split = self._split
        setup = table.select(table.rule(split.validation, split.seed) if split else None, start)
        if setup is None or (self._has_validation and not setup.training.validation_rows):
            raise DataError("There are too few rows, groups or times for both training and validation.")
        columns = setup.training.schema.columns
        if names := list(dict.fromkeys(columns[feature.column].name for feature in setup.ordered)):
            self._record = replace(self._record, ordered_in_blocks=names)
            warnings.warn(
                f"On a cluster, the ordered statistics of {listed(names)} meet the rows in up to "
                f"{MOST_BLOCKS} blocks, not one by one, so the trees differ from local ones.",
                stacklevel=1,
            )
        self._run, self._patience = self._new_run(setup, settings, resumes_until), None
        return finish(self._run, self._progress).with_record(provenance=self._provenance())

    def _new_run(self, setup: WorkerSetup, settings: Settings, resumes_until: int | None) -> Run:
        training = replace(setup.training, provenance=self._provenance(), resumes_until=resumes_until)
        backend = ClusterBackend(self._workers, replace(setup, training=training, settings=settings))
        return Run(backend, interactive=False)

    def _provenance(self, unfinished: Unfinished | None = None) -> Provenance:
        """Return what a model records of this training, with the number of recoveries so far."""
        record = replace(self._record, recoveries=self._workers.recoveries, unfinished=unfinished)
        return Provenance(cluster=record)


def _checked(client: Any) -> Client:
    """Return the client, or the current one if it is None. Refuse one that cannot train."""
    if client is None:
        try:
            return get_client()
        except ValueError:
            raise SettingError("A Dask DataFrame needs a cluster: train(..., client=Client(...)).") from None
    if not isinstance(client, Client) or client.asynchronous:
        raise SettingError(f"client must be a distributed.Client that is not asynchronous, not {client!r}.")
    return client


def _spread(table: Any, client: Client) -> Any:
    """Return a Dask DataFrame as it is, or divide a pandas one into a partition for each worker."""
    if isinstance(table, pd.DataFrame):
        return dd.from_pandas(table.reset_index(drop=True), npartitions=max(len(client.nthreads()), 1))
    if not isinstance(table, dd.DataFrame):
        raise DataError(
            f"On a cluster, a table must be a Dask or pandas DataFrame, not {type(table).__name__}."
        )
    return table

"""One worker's rows before they are binned: their summaries, and which of them are for validation."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles, Subset
from glassboost.data.names import category_name
from glassboost.data.prepare import as_subset, named, resolve
from glassboost.data.schema import Encoded, Schema
from glassboost.data.values import category_codes, native
from glassboost.errors import DataError
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Targets
from glassboost.model.forest import Forest
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.backend import TrainingSetup
from glassboost.training.cluster.draws import uniform_draws
from glassboost.training.cluster.statistics import CategoryBlocks
from glassboost.training.cluster.worker_state import WorkerSetup, WorkerState
from glassboost.training.rounds import clip_targets, has_numeric_target
from glassboost.training.rows import TrainingRows, initial_objective

MOST_VALUES = 50_000  # the most distinct values of a column that a worker reports; of text, the commonest

IDENTIFIER = "identifier"
Key = str | tuple[str, ...]  # a feature's name; in a tuple, a role, or IDENTIFIER and a column's name
Partition = tuple[int, int, pd.DataFrame]  # its number, that of its first row, and its rows


@dataclass(frozen=True)
class ValidationRule:
    """How to choose the validation rows. Every worker applies it alike, so related rows stay together."""

    fraction: float
    seed: int
    since: float | None = None  # rows from this time on are for validation
    schema: Schema | None = None  # if given, rows that it encodes alike are copies
    entity: str | None = None  # an ID column; rows that fraction its value stay together
    kept_classes: tuple[int, ...] = ()  # classes that only train, as numbered by the loss
    is_inner: bool = False  # it only chooses the rounds, so extreme validation targets are clipped
    target_range: tuple[float, float] | None = None  # of every worker's training rows, once that is known

    def is_validation(self, subset: Subset, task: Task) -> np.ndarray:
        """Return, for each row, whether it is a validation row."""
        if subset.time is not None and self.since is not None:
            chosen = subset.time >= self.since
        else:
            chosen = uniform_draws(self._keys(subset, task), self.seed, "held") < self.fraction
        if self.kept_classes:
            chosen &= ~np.isin(task.targets(subset).values, self.kept_classes)
        return chosen

    def _keys(self, subset: Subset, task: Task) -> np.ndarray:
        """Return an integer for each row, which is the same for rows that must stay together."""
        if subset.group is not None:
            return subset.group
        if self.entity and subset.identifiers is not None:
            codes, labels = category_codes(subset.identifiers[self.entity])
            keys = np.append(pd.util.hash_array(np.array(labels, object)), np.uint64(0))[codes]
            return np.where(codes < 0, subset.rows.astype(np.uint64), keys)
        if self.schema:
            columns = [each for each in self.schema.encode(subset.features) if each is not None]
            numbers = pd.DataFrame(
                dict(enumerate(columns)) | {"target": task.targets(subset).values}, copy=False
            )
            return pd.util.hash_pandas_object(numbers.astype(np.float64), index=False).to_numpy()
        return subset.rows


@dataclass(frozen=True)
class PartitionTotals:
    """One partition's training rows, as a few weighted targets that give the same initial score."""

    partition: int
    rows: int
    values: np.ndarray
    weights: np.ndarray
    lowest: float  # of the rows' own targets
    highest: float


class Partitions:
    """One worker's partitions of the table. The client calls its public methods by name.

    Each returns a list or an array, which is added to those of the other workers. Rows are numbered as in the
    whole table.
    """

    def __init__(
        self, table: list[Partition], validation: list[Partition], roles: Roles, drop: bool, threads: int
    ) -> None:
        self._firsts, self._threads = {index: first for index, first, _ in table}, threads
        self._all, self._no_target = _join(table, roles, drop, "table")
        self._given_validation, _ = _join(validation, replace(roles, ignored=()), drop, "validation table")
        self.worker_state: WorkerState

    def count(self) -> list[tuple[int, int]]:
        """Return the number of rows that can train, and the number left out for want of a target."""
        return [(len(self._all or ()), self._no_target)]

    def sample(self, fraction: float) -> list[dict[Key, pd.Series]]:
        """Return a sample of each column. Each is shuffled by itself, so that no row can be rebuilt."""
        if self._all is None:
            return []
        subset = self._all.take(np.flatnonzero(uniform_draws(self._all.rows, 0, "sample") < fraction))
        rng = np.random.default_rng()
        shuffled = {key: each.iloc[rng.permutation(len(subset))] for key, each in _columns(subset).items()}
        return [{key: values.reset_index(drop=True) for key, values in shuffled.items()}]

    def distinct_values(self, as_text: dict[Key, bool]) -> list[dict[Key, pd.Series]]:
        """Return these columns' distinct values; for text, the count of each label, with NaN for missing."""
        if self._all is None:
            return []
        found = {}
        for key, values in _columns(self._all, as_text).items():
            found[key] = _label_counts(values) if as_text[key] else values.drop_duplicates().head(MOST_VALUES)
        return [found]

    def check(self, task: Task) -> list[Any]:
        """Raise a DataError that names the row, if any target does not suit the task."""
        if self._all is not None:
            task.targets(self._all)
        return []

    def select(
        self, task: Task, settings: Settings, rule: ValidationRule | None
    ) -> list[PartitionTotals | int]:
        """Split the rows, and return each partition's training totals and the number of validation rows."""
        self._train, self._validation = self._all, self._given_validation
        if self._train is not None and rule is not None:
            whole, chosen = self._train, rule.is_validation(self._train, task)
            self._train, self._validation = (
                whole.take(np.flatnonzero(~chosen)),
                whole.take(np.flatnonzero(chosen)),
            )
            if rule.target_range and has_numeric_target(self._validation, settings):
                self._validation = clip_targets(self._validation, *rule.target_range)
        elif self._validation is not None:
            self._validation = task.without_unseen_classes(self._validation)
            try:
                task.targets(self._validation)
            except DataError as error:
                raise DataError(f"In the validation table: {error}") from error
        self._totals = []
        if self._train is not None:
            targets = task.targets(self._train)
            starts = np.searchsorted(self._train.rows, [*self._firsts.values()])
            for index, start, stop in zip(self._firsts, starts, [*starts[1:], len(targets)], strict=True):
                if start < stop:
                    own = targets.take(np.arange(start, stop))
                    extremes = own.values.min(), own.values.max()
                    self._totals.append(PartitionTotals(index, len(own), *_condensed(own, task), *extremes))
        return [*self._totals, len(self._validation or ())]

    def compute_gradients(self, setup: WorkerSetup) -> np.ndarray:
        """Compute the gradients and Hessians at the initial score, and keep them for `sum_buckets`.

        Return each output's sums of absolute gradients and of Hessians, as (outputs, 2).
        """
        task, base = setup.training.task, setup.training.base
        targets = setup.targets(self._train) if self._train else Targets(np.empty(0), outputs=task.outputs)
        objective = initial_objective(task.loss, targets, base, ThreadPool(1))
        self._initial: Any = setup.training.schema, objective.derivatives
        return objective.loss_state.abs_sums.sum(axis=1)

    def sum_buckets(self, blocks: CategoryBlocks, scales: np.ndarray) -> np.ndarray:
        """Return the sums from which one column's target statistics follow: see `CategoryBlocks.add_up`."""
        (schema, derivatives), buckets = self._initial, np.empty(0, np.intp)
        if self._train:
            values = schema.used(self._train.features)[blocks.column]
            buckets = blocks.of(self._train, schema.columns[blocks.column].encode(values))
        return blocks.add_up(buckets, derivatives, scales)

    def begin(self, setup: WorkerSetup, so_far: Forest) -> list[Any]:
        """Bin the rows into a new `worker_state`, and add the trees so far to its raw scores."""
        for name in ("worker_state", "_initial"):  # their memory is needed
            vars(self).pop(name, None)
        train, validation = self._train or _no_rows(setup.training), self._validation or None
        rows = TrainingRows(setup.encode(train, validation, self._threads), setup.settings)
        row_ranges = [(setup.firsts[total.partition], total.rows) for total in self._totals]
        self.worker_state = WorkerState(rows, setup.settings, row_ranges)
        self.worker_state.state.replay(so_far, so_far.rounds)
        return []


def _no_rows(setup: TrainingSetup) -> Subset:
    """Return an empty subset, for a worker that has no training rows."""
    none = np.empty(0)
    features = Encoded(setup.schema, [none] * len(setup.schema.columns), 0)
    return Subset(features, none, none, exposure=none if setup.task.roles.exposure else None)


def _join(partitions: list[Partition], roles: Roles, drop: bool, name: str) -> tuple[Subset | None, int]:
    """Return the partitions' rows of weight above 0 as one subset, and the number that had no target."""
    subsets, no_target = [], 0
    for index, first, frame in partitions:
        frame = named(frame)
        if drop and roles.target in frame and frame[roles.target].isna().all():
            no_target += len(frame)
            continue
        try:
            subset = as_subset(frame, roles, drop)
        except DataError as error:
            raise DataError(f"In partition {index} of the {name}: {error}") from error
        no_target += len(frame) - len(subset)
        if subset.group is not None:  # its codes would mean other groups in other partitions
            codes, labels = category_codes(frame[resolve(roles, [*frame.columns]).group].iloc[subset.rows])
            subset = replace(subset, group=pd.util.hash_array(np.array(labels, object))[codes])
        subset = replace(subset, rows=subset.rows.astype(np.int64) + first)
        subsets.append(subset if subset.weight is None else subset.take(np.flatnonzero(subset.weight)))
    if not any(subsets):
        return None, no_target
    arrays: dict[str, Any] = {
        each.name: np.concatenate([getattr(subset, each.name) for subset in subsets])
        for each in fields(Subset)
        if isinstance(getattr(subsets[0], each.name), np.ndarray)
    }
    features = pd.concat([subset.features for subset in subsets], ignore_index=True)
    # Partitions that know different categories join as plain values.
    categorical = subsets[0].features.select_dtypes("category").columns
    features = features.astype(dict.fromkeys(categorical, "category"))
    identifiers = (
        None if subsets[0].identifiers is None else pd.concat([subset.identifiers for subset in subsets])
    )
    return Subset(features, **arrays, identifiers=identifiers), no_target


def _columns(subset: Subset, wanted: Any = None) -> dict[Key, pd.Series]:
    """Return the subset's features, roles and identifiers by their keys, or only the `wanted` ones."""
    columns: dict[Key, Any] = dict(subset.features.items())
    for role in ("target", "weight", "time", "exposure"):
        if (values := getattr(subset, role)) is not None:
            columns[role,] = pd.Series(values, dtype=values.dtype, copy=False)
    for name, values in () if subset.identifiers is None else subset.identifiers.items():
        columns[IDENTIFIER, name] = values
    return {key: native(columns[key]) for key in (columns if wanted is None else wanted)}


def _label_counts(values: pd.Series) -> pd.Series:
    """Return how often each of the commonest labels occurs, with NaN as the label of missing values."""
    codes, labels = category_codes(values, category_name)
    counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(labels) + 1)
    found = pd.Series(counts, pd.Index([np.nan, *labels], dtype="str"))
    return found[counts > 0].nlargest(MOST_VALUES)


def _condensed(targets: Targets, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Return a few targets and their weights, which give the same initial score as all the targets."""
    values, weights = targets.values, targets.weights
    if task.classes is not None:
        count = len(task.classes)
        return np.arange(count, dtype=np.float64), np.bincount(values.astype(np.intp), weights, count)
    if targets.offset is not None:  # a rate, weighed by its exposure to the power 2 − p
        values = values * np.exp(-targets.offset)
        weights = weights * np.exp((2 - task.loss.parameter) * targets.offset)
    return np.array([np.average(values, weights=weights)]), np.array([weights.sum()])

"""One worker's rows before they are binned: their summaries, and which of them are held out."""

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
from glassboost.losses.objective import Objective
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.cluster.draws import uniform_draws
from glassboost.training.cluster.statistics import CategoryBlocks
from glassboost.training.cluster.worker_state import WorkerSetup, WorkerState
from glassboost.training.rounds import has_quantities, within_reach

MOST_VALUES = 50_000  # distinct ones of a column that a worker reports; of text, the most frequent

IDENTIFIER = "identifier"
Key = str | tuple[str, ...]  # a feature's name; in a tuple, a role, or IDENTIFIER and a column's name
Partition = tuple[int, int, pd.DataFrame]  # its number, that of its first row, and its rows


@dataclass(frozen=True)
class HoldOut:
    """A rule that every worker applies alike, so that rows which belong together stay on one side."""

    share: float
    seed: int
    since: float | None = None  # the first time that is held out
    schema: Schema | None = None  # if given, rows that it encodes alike are copies
    entity: str | None = None  # an ID column; rows that share its value stay together
    kept_classes: tuple[int, ...] = ()  # as numbered by the loss
    is_inner: bool = False  # it only chooses the rounds, so held-out targets are brought within reach
    target_range: tuple[float, float] | None = None  # of every worker's training rows, once that is known

    def holds(self, part: Subset, task: Task) -> np.ndarray:
        if part.time is not None and self.since is not None:
            held = part.time >= self.since
        elif part.group is not None:
            held = uniform_draws(part.group, self.seed, "held") < self.share
        elif self.entity and part.identifiers is not None:
            codes, labels = category_codes(part.identifiers[self.entity])
            keys = np.append(pd.util.hash_array(np.array(labels, object)), np.uint64(0))[codes]
            held = (
                uniform_draws(np.where(codes < 0, part.rows.astype(np.uint64), keys), self.seed, "held")
                < self.share
            )
        elif self.schema:
            columns = [each for each in self.schema.encode(part.features) if each is not None]
            numbers = pd.DataFrame(
                dict(enumerate(columns)) | {"target": task.targets(part).values}, copy=False
            )
            keys = pd.util.hash_pandas_object(numbers.astype(np.float64), index=False).to_numpy()
            held = uniform_draws(keys, self.seed, "held") < self.share
        else:
            held = uniform_draws(part.rows, self.seed, "held") < self.share
        if self.kept_classes:
            held &= ~np.isin(task.targets(part).values, self.kept_classes)
        return held


@dataclass(frozen=True)
class Total:
    """One partition's training rows, as a few weighted targets that have the same F_0."""

    partition: int
    rows: int
    values: np.ndarray
    weights: np.ndarray
    lowest: float  # of the rows' own targets
    highest: float


class Partitions:
    """Rows are numbered as in the whole table. Every answer is a list or an array, to go with the others'."""

    def __init__(
        self, table: list[Partition], validation: list[Partition], roles: Roles, drop: bool, threads: int
    ) -> None:
        self._firsts, self._threads = {index: first for index, first, _ in table}, threads
        self._all, self._no_target = _join(table, roles, drop, "table")
        self._given, _ = _join(validation, replace(roles, ignored=()), drop, "validation table")
        self.worker_state: WorkerState

    def count(self) -> list[tuple[int, int]]:
        """The rows that can train, and those left out for want of a target."""
        return [(len(self._all or ()), self._no_target)]

    def sample(self, share: float) -> list[dict[Key, pd.Series]]:
        """Some of each column's values. Each is shuffled by itself, so that no row can be put together."""
        if self._all is None:
            return []
        part, rng = (
            self._all.take(np.flatnonzero(uniform_draws(self._all.rows, 0, "sample") < share)),
            np.random.default_rng(),
        )
        return [
            {
                key: values.iloc[rng.permutation(len(part))].reset_index(drop=True)
                for key, values in _columns(part).items()
            }
        ]

    def tally(self, as_text: dict[Key, bool]) -> list[dict[Key, pd.Series]]:
        """For these columns, each distinct value; for text, its count by its label, with NaN for missing."""
        if self._all is None:
            return []
        columns = _columns(self._all, as_text)
        return [
            {
                key: _label_counts(values) if as_text[key] else values.drop_duplicates().head(MOST_VALUES)
                for key, values in columns.items()
            }
        ]

    def check(self, task: Task) -> list[Any]:
        if self._all is not None:
            task.targets(self._all)
        return []

    def select(self, task: Task, settings: Settings, rule: HoldOut | None) -> list[Total | int]:
        """Set the training and validation rows. Returns the former's totals, and the latter's number."""
        self._train, self._held = self._all, self._given
        if self._train is not None and rule is not None:
            held = rule.holds(self._train, task)
            self._train, self._held = (self._train.take(np.flatnonzero(side)) for side in (~held, held))
            if rule.target_range and has_quantities(self._held, settings):
                self._held = within_reach(self._held, *rule.target_range)
        elif self._held is not None:
            self._held = task.knowable(self._held)
            try:
                task.targets(self._held)
            except DataError as error:
                raise DataError(f"In the validation table: {error}") from error
        self._totals = []
        if self._train is not None:
            targets, starts = (
                task.targets(self._train),
                np.searchsorted(self._train.rows, [*self._firsts.values()]),
            )
            for index, start, stop in zip(self._firsts, starts, [*starts[1:], len(targets)], strict=True):
                if start < stop:
                    own = targets.take(np.arange(start, stop))
                    extremes = own.values.min(), own.values.max()
                    self._totals.append(Total(index, len(own), *_condensed(own, task), *extremes))
        return [*self._totals, len(self._held or ())]

    def measure(self, layout: WorkerSetup) -> np.ndarray:
        """Find g and h at F_0, for `add_up`. Returns each output's sums of |g| and h."""
        targets = (
            layout.targets(self._train) if self._train else Targets(np.empty(0), outputs=len(layout.base))
        )
        objective = Objective(layout.task.loss, targets, ThreadPool(1))
        if len(targets):
            objective.begin(layout.base)
            objective.evaluate()
        self._first: Any = layout.schema, objective.derivatives
        return objective.loss_state.abs_sums.sum(axis=1)

    def add_up(self, cells: CategoryBlocks, scales: np.ndarray) -> np.ndarray:
        (schema, derivatives), found = self._first, np.empty(0, np.intp)
        if self._train:
            values = schema.used(self._train.features)[cells.column]
            found = cells.of(self._train, schema.columns[cells.column].encode(values))
        return cells.add_up(found, derivatives, scales)

    def begin(self, layout: WorkerSetup, start: Model | None, so_far: Any) -> list[Any]:
        """Bin the rows, and bring their scores up to the trees so far."""
        for name in ("worker_state", "_first"):  # their memory is needed
            vars(self).pop(name, None)
        train = self._train or _no_rows(layout)
        stretches = [(layout.firsts[total.partition], total.rows) for total in self._totals]
        self.worker_state = WorkerState(train, self._held or None, stretches, layout, start, self._threads)
        self.worker_state.state.replay(so_far, so_far.rounds)
        return []


def _no_rows(layout: WorkerSetup) -> Subset:
    """For a worker whose rows are all held out, or left out."""
    none = np.empty(0)
    features = Encoded(layout.schema, [none] * len(layout.schema.columns), 0)
    return Subset(features, none, none, exposure=none if layout.task.roles.exposure else None)


def _join(partitions: list[Partition], roles: Roles, drop: bool, name: str) -> tuple[Subset | None, int]:
    """The rows of weight above 0, and the number that had no target."""
    parts, no_target = [], 0
    for index, first, frame in partitions:
        frame = named(frame)
        if drop and roles.target in frame and frame[roles.target].isna().all():
            no_target += len(frame)
            continue
        try:
            part = as_subset(frame, roles, drop)
        except DataError as error:
            raise DataError(f"In partition {index} of the {name}: {error}") from error
        no_target += len(frame) - len(part)
        if part.group is not None:  # its codes would mean other groups in other partitions
            codes, labels = category_codes(frame[resolve(roles, [*frame.columns]).group].iloc[part.rows])
            part = replace(part, group=pd.util.hash_array(np.array(labels, object))[codes])
        part = replace(part, rows=part.rows.astype(np.int64) + first)
        parts.append(part if part.weight is None else part.take(np.flatnonzero(part.weight)))
    if not any(parts):
        return None, no_target
    arrays: dict[str, Any] = {
        each.name: np.concatenate([getattr(part, each.name) for part in parts])
        for each in fields(Subset)
        if isinstance(getattr(parts[0], each.name), np.ndarray)
    }
    features = pd.concat([part.features for part in parts], ignore_index=True)
    # Partitions that know different categories join as plain values.
    categorical = parts[0].features.select_dtypes("category").columns
    features = features.astype(dict.fromkeys(categorical, "category"))
    identifiers = None if parts[0].identifiers is None else pd.concat([part.identifiers for part in parts])
    return Subset(features, **arrays, identifiers=identifiers), no_target


def _columns(part: Subset, wanted: Any = None) -> dict[Key, pd.Series]:
    columns: dict[Key, Any] = dict(part.features.items())
    for role in ("target", "weight", "time", "exposure"):
        if (values := getattr(part, role)) is not None:
            columns[role,] = pd.Series(values, dtype=values.dtype, copy=False)
    for name, values in () if part.identifiers is None else part.identifiers.items():
        columns[IDENTIFIER, name] = values
    return {key: native(columns[key]) for key in (columns if wanted is None else wanted)}


def _label_counts(values: pd.Series) -> pd.Series:
    codes, labels = category_codes(values, category_name)
    counts = np.bincount(np.add(codes, 1, dtype=np.intp), minlength=len(labels) + 1)
    found = pd.Series(counts, pd.Index([np.nan, *labels], dtype="str"))
    return found[counts > 0].nlargest(MOST_VALUES)


def _condensed(targets: Targets, task: Task) -> tuple[np.ndarray, np.ndarray]:
    values, weights = targets.values, targets.weights
    if task.classes is not None:
        count = len(task.classes)
        return np.arange(count, dtype=np.float64), np.bincount(values.astype(np.intp), weights, count)
    if targets.offset is not None:  # a rate, weighed by its exposure to the power 2 − p
        values = values * np.exp(-targets.offset)
        weights = weights * np.exp((2 - task.loss.parameter) * targets.offset)
    return np.array([np.average(values, weights=weights)]), np.array([weights.sum()])

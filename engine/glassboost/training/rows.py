"""A dataset made ready for training: learned from its training rows alone, and binned once."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.column import Column
from glassboost.data.dataset import Dataset
from glassboost.data.names import listed, match
from glassboost.data.profile import Profile
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse
from glassboost.errors import SettingError
from glassboost.features.binning import BinnedRows
from glassboost.features.inputs import Numbers
from glassboost.features.kinds import CALENDAR, Feature
from glassboost.kernels.records import MOST_IN_SET
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.model.model import Model
from glassboost.model.predictor import Predictor
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.categories import needs_statistics, plan_categories
from glassboost.training.defaults import weighted_rows
from glassboost.training.memory_needs import ADVICE, require_for_rows
from glassboost.training.statistics import ordered_statistics

_CELLS_A_THREAD = 2000  # of the table; a smaller share does not pay for the thread
_WORTH_WAKING = 200_000  # cells; fewer are binned before another thread would be at work
_PARALLEL_TREE_ROWS = 200_000  # up to here, each thread grows whole trees of its own classes


class TrainingRows:
    """The training and validation rows of a run, encoded and binned.

    With `start`, the task and the first scores are that model's, and so is the schema, with what the new rows
    add to it. `saved` is a model that these very rows trained: they get its schema and its features again,
    whichever this version would choose. `task` is that of these rows, if the caller has learned it.
    """

    _saved: Model | None = None

    @memory.guarded("Training", ADVICE)
    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        start: Model | None = None,
        saved: Model | None = None,
        task: Task | None = None,
    ) -> None:
        self.part = subset = weighted_rows(dataset.train)
        start = start and with_schema(start, start.schema.extended(subset.features))
        self.start, self.first_feature, self._saved = start, len(start.features) if start else 0, saved
        self.count = len(subset)  # on a cluster, of every worker's rows
        self.task = task = start.task if start else task or Task.learn(subset, dataset.roles, settings)
        self.loss: Loss = settings.loss if callable(settings.loss) else task.loss
        self.held = None if dataset.validation is None else task.knowable(weighted_rows(dataset.validation))
        self._seed, plain = settings.random_state, task.targets(subset)
        if task.classes is not None and len(task.classes) <= 256:
            plain = replace(plain, values=plain.values.astype(np.uint8))
        self.targets = task.weigh_classes(plain, settings.class_weight, plain)
        self.held_targets = (
            None
            if self.held is None
            else task.weigh_classes(task.targets(self.held), settings.class_weight, plain)
        )
        self.base = start.base if start else self.loss.initial_score(self.targets)

        work = len(subset) * (subset.features.shape[1] + 2) * task.outputs
        self.pool = ThreadPool(max(min(thread_count(settings.n_jobs), work // _CELLS_A_THREAD), 1))
        self.parallel_trees = (
            self.pool.size if task.outputs >= self.pool.size and len(subset) <= _PARALLEL_TREE_ROWS else 1
        )
        self.schema, encoded = (
            (model.schema, model.schema.encode(subset.features))
            if (model := start or saved)
            else Schema.learn_and_encode(subset.features)
        )
        self._require_memory(is_sparse(encoded), settings)
        self.profile = Profile.learn(self.schema, encoded)
        chosen = list(self._choose_features(encoded, settings.categories))
        self.features = tuple(feature for feature, _ in chosen)
        numbers = Numbers(
            self.features,
            encoded,
            len(subset),
            own={feature: values for feature, values in chosen if values is not None},
        )
        self.start_raw = first_scores(start, encoded, chosen, self.targets) if start else None
        bins = None if settings.tree_method == "exact" else settings.max_bin
        binners = self.pool if work > _WORTH_WAKING * task.outputs else ThreadPool(1)
        self.binned = BinnedRows(
            self.features,
            numbers,
            bins,
            settings.bundle_columns,
            binners,
            self.pool.size // self.parallel_trees,
        )
        self.held_table = None
        if self.held is not None:
            self.held_table = self.binned.routing_table(
                Numbers(self.features, self.schema.encode(self.held.features), len(self.held))
            )

    def with_own_pool(self) -> "TrainingRows":
        """Return the same rows with a new thread pool, for work that may overlap with this run's."""
        other = copy.copy(self)
        other.pool = ThreadPool(self.pool.size)
        return other

    @cached_property
    def order(self) -> np.ndarray:
        """The row order for ordered statistics and boosting: by time if there is one, else random."""
        order = np.random.default_rng([self._seed, 1]).permutation(len(self.part))
        return order if self.part.time is None else order[np.argsort(self.part.time[order], kind="stable")]

    @cached_property
    def first_derivatives(self) -> np.ndarray:
        """The gradient and Hessian of each training row at the initial score."""
        objective = Objective(self.loss, self.targets, self.pool)
        objective.begin(self.base)
        objective.evaluate()
        assert objective.derivatives is not None
        return objective.derivatives

    def _require_memory(self, sparse: bool, settings: Settings) -> None:
        read = [] if sparse else [column for column in self.schema.columns if column.kind != "unused"]
        many = sum(needs_statistics(column, settings.categories, MOST_IN_SET) for column in read)
        require_for_rows(self.count, len(self.held or ()), self.task.outputs, len(read), many, settings)

    def _choose_features(self, encoded: Any, categories: str) -> Iterator[tuple[Feature, np.ndarray | None]]:
        """Yield each feature, with its training values where they are known already or are ordered ones."""
        stored = (
            np.bincount(encoded.tocsr().indices, minlength=encoded.shape[1]) if is_sparse(encoded) else None
        )
        for index, column in enumerate(self.schema.columns):
            if column.kind in ("number", "date") and (stored is None or stored[index]):
                yield Feature(index), None
            for feature in (Feature(index, kind) for kind in CALENDAR if column.kind == "date"):
                values = feature.read(encoded[index])
                if np.fmin.reduce(values) < np.fmax.reduce(values):
                    yield feature, values
            if column.kind == "category":
                yield from self._category_features(index, encoded[index], column, categories)

    def _category_features(
        self, index: int, codes: np.ndarray, column: Column, method: str
    ) -> Iterator[tuple[Feature, np.ndarray | None]]:
        if self._saved:
            own = [feature for feature in self._saved.features if feature.column == index]
            in_set, has_statistics = (
                sum(feature.levels for feature in own),
                any(v.kind == "table" for v in own),
            )
        else:
            in_set, has_statistics = plan_categories(column, codes, method)
        if in_set:
            yield Feature(index, "set", in_set), None
        if has_statistics:
            yield from self._statistics(index, codes, len(column.categories))

    def _statistics(self, index: int, codes: np.ndarray, levels: int) -> Iterator[tuple[Feature, np.ndarray]]:
        for values, table in ordered_statistics(codes, levels, self.first_derivatives, self.order):
            yield Feature(index, "table", table=table), values

    def directions(self, constraints: Any) -> np.ndarray:
        """Return the monotone constraint on each feature: 1 for rising, −1 for falling and 0 for none."""
        columns, by_column = self.schema.columns, np.zeros(len(self.schema.columns), np.int8)
        if isinstance(constraints, list):
            if len(constraints) != len(columns):
                raise SettingError(
                    f"monotone_constraints lists {len(constraints)} columns, but there are {len(columns)}."
                )
            by_column[:] = constraints
        for name, direction in constraints.items() if isinstance(constraints, dict) else ():
            place = match([name], self.schema.names)[0]
            place = int(name) if place < 0 and name.isdecimal() and int(name) < len(columns) else place
            if place < 0:
                raise SettingError(
                    f"monotone_constraints names {name!r}, but the features are {listed(self.schema.names)}."
                )
            by_column[place] = direction
        for place in np.flatnonzero(by_column).tolist():
            column = columns[place]
            if column.kind != "unused" and not column.direction:
                raise SettingError(
                    "A monotone constraint needs numbers, booleans or an ordered Categorical, "
                    f"but {column.name!r} is a {column.kind}{' with no order' * (column.kind == 'category')}."
                )
            by_column[place] *= column.direction
        return by_column[[feature.column for feature in self.features]]


def with_schema(model: Model, schema: Schema) -> Model:
    """Return a model that predicts the same under a schema that has more categories or columns in use."""
    features = []
    for feature in model.features:
        if feature.table is not None:  # a new category takes the number of an unseen one
            added = len(schema.columns[feature.column].categories) + 2 - len(feature.table)
            feature = replace(feature, table=np.insert(feature.table, -2, np.full(added, feature.table[-1])))
        features.append(feature)
    return replace(model, schema=schema, features=tuple(features))


def _is_alike(table: np.ndarray | None, other: Any) -> bool:
    """Return whether two tables are equal up to rounding, since a cluster adds rows in another order."""
    return table is not None and np.allclose(table, other, rtol=0, atol=1e-6 * np.abs(other).max())


def first_scores(
    start: Model, encoded: Any, chosen: list[tuple[Feature, np.ndarray | None]], targets: Targets
) -> np.ndarray:
    """Return the raw scores of `start` for the training rows, with the shape (outputs, rows).

    If these rows made its target statistics, they keep their ordered values, so that no target leaks.
    """
    own = {
        theirs: values
        for theirs in start.features
        for feature, values in (chosen if theirs.table is not None else ())
        if feature.column == theirs.column and _is_alike(feature.table, theirs.table)
    }
    predictor = Predictor(start.forest, start.features, start.n_jobs)
    raw = predictor.predict(encoded, len(targets), start.base, start.rounds, own)
    return raw if targets.offset is None else raw + targets.offset

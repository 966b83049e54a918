"""Making a dataset ready for training, in two steps.

`encode_rows` learns three things from the training rows alone: the task (the loss and any classes), the
schema (how each column becomes numbers) and the features (what a split can read). `TrainingRows` then
replaces each feature's values with bin indices, once for the whole run.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Dataset, Subset
from glassboost.data.profile import Profile
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.features.base import Feature
from glassboost.features.binning import BinnedRows
from glassboost.features.inputs import Edges, FeatureValues
from glassboost.features.kinds import CALENDAR, CategorySet, TargetStatistic, Value
from glassboost.kernels.records import MOST_IN_SET
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.model.model import Model
from glassboost.model.predictor import Predictor
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.backend import TrainingSetup
from glassboost.training.categories import needs_statistics, plan_categories
from glassboost.training.defaults import without_zero_weights
from glassboost.training.group_tables import learn_table
from glassboost.training.memory_needs import ADVICE, require_for_rows
from glassboost.training.statistics import ordered_statistics
from glassboost.training.text import TextLearner

_VALUES_A_THREAD = 2000  # with fewer of the table's values than this, a thread costs more than it saves
_PARALLEL_BINNING_VALUES = 200_000  # fewer values are binned before another thread would be at work
_PARALLEL_TREE_ROWS = 200_000  # up to here, each thread grows whole trees of its own classes

# Given a categorical column's index, codes and number of categories, it yields each of the column's target
# statistics, with its values in the training rows.
Statistics = Callable[[int, np.ndarray, int], Iterator[tuple[Feature, np.ndarray]]]


@dataclass(frozen=True)
class EncodedRows:
    """The rows in this process as numbers, ready to be binned. On a cluster, they are one worker's rows."""

    setup: TrainingSetup
    train: Subset
    validation: Subset | None
    targets: Targets
    validation_targets: Targets | None
    columns: Any  # the training rows, as the schema encodes them
    values: dict[Feature, np.ndarray]  # training values that are known already, such as ordered statistics
    pool: ThreadPool
    edges: Edges | None = None  # on a cluster, the bin edges that all the workers use


class TrainingRows:
    """The training and validation rows in this process, binned for the kernels. They never change.

    A Dataset first goes through `encode_rows`, which explains the other arguments.
    """

    @memory.guarded("Training", ADVICE)
    def __init__(
        self,
        data: Dataset | EncodedRows,
        settings: Settings,
        start: Model | None = None,
        saved: Model | TrainingSetup | None = None,
        task: Task | None = None,
        generated: Sequence[Feature] = (),
    ) -> None:
        rows = (
            encode_rows(data, settings, start, saved, task, generated) if isinstance(data, Dataset) else data
        )
        self.setup = setup = rows.setup
        self.schema, self.features, self.start = setup.schema, setup.features, setup.start
        self.count = setup.train_rows  # on a cluster, of all the workers together
        self.train, self.validation = rows.train, rows.validation
        self.targets, self.validation_targets = rows.targets, rows.validation_targets
        self.loss, self.pool, self._seed = loss_of(setup.task, settings), rows.pool, settings.random_state
        self.start_raw = _start_scores(self.start, rows) if self.start else None

        count, threads, is_whole_table = len(rows.train), self.pool.size, rows.edges is None
        # With enough classes each thread grows a tree by itself. Otherwise all the threads work on one tree.
        has_tree_for_each = is_whole_table and setup.task.outputs >= threads and count <= _PARALLEL_TREE_ROWS
        self.parallel_trees = threads if has_tree_for_each else 1
        self.binned = BinnedRows(
            self.features,
            FeatureValues(self.features, rows.columns, count, own=rows.values),
            None if settings.tree_method == "exact" else settings.max_bin,
            # Bundles follow the rows at hand, so with them no two workers' histograms would line up.
            settings.bundle_columns and is_whole_table,
            self.pool if _value_count(rows.train) > _PARALLEL_BINNING_VALUES else ThreadPool(1),
            threads // self.parallel_trees,
            rows.edges,
        )
        self.table_features = [self.features[index] for index in self.binned.feature_of.tolist()]
        self.validation_table = None
        if self.validation is not None:
            columns = self.schema.encode(self.validation.features)
            self.validation_table = self.binned.routing_table(
                FeatureValues(self.features, columns, len(self.validation))
            )

    def with_own_pool(self) -> "TrainingRows":
        """Return the same rows with a new thread pool, for work that may overlap with this run's."""
        other = copy.copy(self)
        other.pool = ThreadPool(self.pool.size)
        return other

    @cached_property
    def order(self) -> np.ndarray:
        """The order of the training rows for ordered statistics and ordered boosting."""
        return row_order(self.train, self._seed)

    @property
    def first_derivatives(self) -> Any:
        """The gradient and Hessian of each training row at the initial score, as (outputs, rows, 2)."""
        return initial_objective(self.loss, self.targets, self.setup.base, self.pool).derivatives


def encode_rows(
    dataset: Dataset,
    settings: Settings,
    start: Model | None,
    saved: Model | TrainingSetup | None,
    task: Task | None,
    generated: Sequence[Feature] = (),
) -> EncodedRows:
    """Learn the task, schema, initial score and features from the training rows, and encode the rows.

    With `start`, the task and the initial score are that model's, and so is the schema, with what the new
    rows add to it. `saved` is a model that these very rows trained: they get its schema and its features
    again, whichever this version would choose. A fold does so from the setup of all the rows.
    `task` is that of these rows, if the caller has learned it.
    The `generated` features, or else those of the model, get their tables from these rows.
    """
    train = without_zero_weights(dataset.train)
    start = start and with_schema(start, start.schema.extended(train.features))
    task = start.task if start else task or Task.learn(train, dataset.roles, settings)
    validation = None
    if dataset.validation is not None:
        validation = task.without_unseen_classes(without_zero_weights(dataset.validation))
        if not len(validation):
            raise DataError("The dataset's validation subset has no rows.")
    targets, validation_targets = targets_of(task, train, validation, settings.class_weight)
    loss, sizes = loss_of(task, settings), (len(train), len(validation or ()))
    base = start.base if start else loss.base_score(targets)
    useful_threads = max(_value_count(train) * task.outputs // _VALUES_A_THREAD, 1)
    pool = ThreadPool(min(thread_count(settings.n_jobs), useful_threads))

    if model := start or saved:
        schema, columns = model.schema, model.schema.encode(train.features)
    else:
        schema, columns = Schema.learn_and_encode(train.features, dataset.shaping, pool.size)
    require_memory(schema, columns, sizes, task, settings, len(generated))
    profile = Profile.learn(schema, columns)

    @cache  # most tables need no target statistic, and the others need these only once
    def derivatives_and_order() -> tuple[Any, np.ndarray]:
        derivatives = initial_objective(loss, targets, base, pool).derivatives
        return derivatives, row_order(train, settings.random_state)

    def statistics(index: int, codes: np.ndarray, levels: int) -> Iterator[tuple[Feature, np.ndarray]]:
        for values, table in ordered_statistics(codes, levels, *derivatives_and_order()):
            yield TargetStatistic((index,), table), values

    texts = None
    if not is_sparse(columns) and any(column.kind == "text" for column in schema.columns):
        classes = task.output_names or [""]
        by_entity, seed = not dataset.roles.same_entities, settings.random_state
        texts = TextLearner(train, derivatives_and_order()[0], classes, by_entity, seed, pool)
    chosen = dict(choose_features(schema, columns, settings.categories, statistics, saved, texts))
    if not is_sparse(columns):
        by_column = columns if isinstance(columns, list) else columns.T
        wanted = {
            repr(each.to_saved()): each
            for each in (model.features if model else generated)
            if each.is_generated
        }
        chosen |= dict(learn_table(each, by_column, derivatives_and_order) for each in wanted.values())
    known = {feature: values for feature, values in chosen.items() if values is not None}
    setup = TrainingSetup(task, schema, tuple(chosen), base, profile, *sizes, start, dataset.provenance)
    return EncodedRows(setup, train, validation, targets, validation_targets, columns, known, pool)


def require_memory(
    schema: Schema, encoded: Any, sizes: tuple[int, int], task: Task, settings: Settings, generated: int = 0
) -> None:
    """Raise an error if so many training and validation rows of this schema are sure not to fit in memory."""
    dense = [] if is_sparse(encoded) else [column for column in schema.columns if column.kind != "unused"]
    with_statistics = sum(needs_statistics(column, settings.categories, MOST_IN_SET) for column in dense)
    require_for_rows(*sizes, task.outputs, len(dense) + generated, with_statistics, settings)


def choose_features(
    schema: Schema,
    encoded: Any,
    method: str,
    statistics: Statistics,
    saved: Model | TrainingSetup | None = None,
    texts: TextLearner | None = None,
) -> Iterator[tuple[Feature, np.ndarray | None]]:
    """Yield each feature that the trees may split on, with its training values if they are known already.

    `method` is the setting `categories`. With `saved`, a column of categories or text gets the features that
    it has in that model. `texts` is needed if there is a column of text.
    """
    stored = np.bincount(encoded.tocsr().indices, minlength=encoded.shape[1]) if is_sparse(encoded) else None
    for index, column in enumerate(schema.columns):
        if column.kind in ("number", "date") and (stored is None or stored[index]):
            yield Value((index,)), None
        for feature in (kind((index,)) for kind in CALENDAR if column.kind == "date"):
            values = feature.read(encoded[index])
            is_saved = saved and any(
                (f.columns, f.kind) == (feature.columns, feature.kind) for f in saved.features
            )
            if is_saved if saved else np.fmin.reduce(values) < np.fmax.reduce(values):
                yield feature, values
        if column.kind not in ("category", "text"):
            continue
        own = (
            [feature for feature in saved.features if feature.column == index and not feature.is_generated]
            if saved
            else None
        )
        if column.kind == "text":
            yield from texts.features(index, encoded[index], own) if texts else ()
            continue
        if own is not None:
            in_set = sum(feature.levels for feature in own)
            has_statistics = any(isinstance(feature, TargetStatistic) for feature in own)
        else:
            in_set, has_statistics = plan_categories(column, encoded[index], method)
        if in_set:
            yield CategorySet((index,), in_set), None
        if has_statistics:
            yield from statistics(index, encoded[index], len(column.categories))


def initial_objective(loss: Loss, targets: Targets, base: np.ndarray, pool: ThreadPool) -> Objective:
    """Return an Objective that holds each row's gradient and Hessian at the initial score `base`."""
    objective = Objective(loss, targets, pool)
    if len(targets):  # a worker may have no training rows
        objective.set_initial_score(base)
        objective.evaluate()
    return objective


def with_schema(model: Model, schema: Schema) -> Model:
    """Return a model that predicts the same under a schema that has more categories or columns in use.

    It is ready to have rounds added. So a bag becomes one sequence of trees, with a round for each step.
    """
    features = tuple(feature.extended(feature.sources(schema.columns)) for feature in model.features)
    return replace(model, schema=schema, features=features, forest=replace(model.forest, members=None))


def targets_of(
    task: Task, train: Subset, validation: Subset | None, class_weight: Any
) -> tuple[Targets, Targets | None]:
    """Return the training and validation targets as numbers, with `class_weight` in their weights."""
    plain = task.targets(train)
    if task.classes is not None and len(task.classes) <= 256:
        plain = replace(plain, values=plain.values.astype(np.uint8))
    targets = task.weigh_classes(plain, class_weight, plain)
    if validation is None:
        return targets, None
    return targets, task.weigh_classes(task.targets(validation), class_weight, plain)


def loss_of(task: Task, settings: Settings) -> Loss:
    """Return the loss to minimise: the user's own function, or else the task's."""
    return settings.loss if callable(settings.loss) else task.loss


def _value_count(subset: Subset) -> int:
    """Return how many values one pass over the rows reads, counting each row's gradient and Hessian."""
    return len(subset) * (subset.features.shape[1] + 2)


def row_order(subset: Subset, seed: int) -> np.ndarray:
    """Return the rows' positions in order of time if they have one, and otherwise in a random order."""
    order = np.random.default_rng([seed, 1]).permutation(len(subset))
    return order if subset.time is None else order[np.argsort(subset.time[order], kind="stable")]


def _is_alike(table: np.ndarray, other: np.ndarray) -> bool:
    """Return whether two tables are equal up to rounding, since a cluster adds rows in another order."""
    tolerance = 1e-6 * np.abs(other[np.isfinite(other)]).max(initial=0)  # a missing key is infinity
    return table.shape == other.shape and np.allclose(table, other, rtol=0, atol=tolerance, equal_nan=True)


def _start_scores(start: Model, rows: EncodedRows) -> np.ndarray:
    """Return the raw scores of `start` for the training rows, with the shape (outputs, rows).

    If these rows made its target statistics or word scores, they keep their training values, so that no
    target leaks.
    """
    own = {
        theirs: values
        for theirs in start.features
        for feature, values in (rows.values.items() if len(theirs.learned) else ())
        if feature.columns == theirs.columns and _is_alike(feature.learned, theirs.learned)
    }
    predictor = Predictor(start.forest, start.features, start.n_jobs)
    raw = predictor.predict(rows.columns, len(rows.train), start.base, start.rounds, own)
    return rows.targets.with_offsets(raw)

"""Planning a run on a cluster: its schema, validation rows, features and bin edges."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from glassboost.data.copies import BY_CHANCE
from glassboost.data.entities import EntityWarning, describe_entities
from glassboost.data.names import find_columns
from glassboost.data.profile import Profile
from glassboost.errors import SettingError
from glassboost.features.base import Feature
from glassboost.features.edges import learn_edges
from glassboost.features.inputs import Edges, FeatureValues
from glassboost.kernels.records import MOST_IN_SET
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Targets
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.backend import TrainingSetup
from glassboost.training.cluster.partitions import PartitionTotals, ValidationRule
from glassboost.training.cluster.statistics import CategoryBlocks, scales_for
from glassboost.training.cluster.summary import Summary
from glassboost.training.cluster.worker_state import WorkerSetup
from glassboost.training.cluster.workers import Workers
from glassboost.training.rows import choose_features, with_schema


class ClusterTable:
    """A table on a cluster, as the client knows it from its Summary. `select` prepares it for one run."""

    def __init__(
        self, workers: Workers, summary: Summary, task: Task, settings: Settings, start: Model | None
    ) -> None:
        self._workers, self._task, self._settings = workers, task, settings
        self.start = start and with_schema(start, summary.extended(start.schema))
        self._schema = schema = self.start.schema if self.start else summary.schema()
        self.count, self._sample, self._times = summary.rows, summary.sample(schema), summary.as_subset().time
        self._entity = None if task.roles.same_entities or task.roles.group else summary.entity_id()
        self._profile = Profile.learn(schema, self._sample)
        self._encoded = list(self._sample)
        for index, column in enumerate(schema.columns):
            if column.kind != "unused":
                name = summary.names[find_columns([column.name], summary.names)[0]]
                self._encoded[index] = summary.representative_values(column, name, self._sample[index])

    def rule(self, fraction: float, seed: int, *, is_inner: bool = False) -> ValidationRule:
        """Return how to hold out a fraction of the rows for validation, so that none of them leaks.

        The rule takes the latest rows, or else keeps groups, entities or copies of a row together.
        """
        roles, times = self._task.roles, self._times
        rule = ValidationRule(fraction, seed, is_inner=is_inner)
        if roles.time and roles.group:
            raise SettingError(
                "A cluster holds rows out by time or by group, not by both. Give a validation table."
            )
        if times is not None:
            values, counts = np.unique(np.nan_to_num(times, nan=-np.inf), return_counts=True)
            late = values[(np.cumsum(counts) - counts / 2) / len(times) > 1 - fraction]
            return replace(rule, since=late[0] if len(late) else values[-1])
        if self._entity:
            warnings.warn(describe_entities([self._entity]), EntityWarning, stacklevel=1)
            return replace(rule, entity=self._entity)
        # The logarithm of how many equal rows each row would have by chance. If few, equal rows are copies.
        log_equal = np.log(self.count)
        for values in filter(lambda each: each is not None, self._sample):
            log_equal += np.log(((np.unique(values, return_counts=True)[1] / len(values)) ** 2).sum())
        return replace(rule, schema=self._schema) if log_equal < np.log(BY_CHANCE) else rule

    def select(self, rule: ValidationRule | None, start: Model | None) -> WorkerSetup | None:
        """Have the workers split their rows by the rule, and return the setup of a run that adds to `start`.

        Return None if that leaves no training rows, or if the rule finds no validation rows.
        """
        task, settings = self._task, self._settings
        answer = self._workers.establish("select", lambda: (task, settings, rule))
        totals = [each for each in answer if isinstance(each, PartitionTotals)]
        totals.sort(key=lambda each: each.partition)
        validation_rows = sum(each for each in answer if isinstance(each, int))
        if not totals or (rule and not validation_rows):
            return None
        values = np.concatenate([each.values for each in totals])
        weights = np.concatenate([each.weights for each in totals])
        if rule and task.classes is not None and not rule.kept_classes:
            lacking = np.flatnonzero(np.bincount(values.astype(np.intp), weights) == 0)
            if len(lacking):  # a class that a run never trains on says nothing about its rounds
                return self.select(replace(rule, kept_classes=tuple(lacking.tolist())), start)
        if rule and rule.is_inner and task.classes is None and not rule.target_range:
            extremes = min(each.lowest for each in totals), max(each.highest for each in totals)
            return self.select(replace(rule, target_range=extremes), start)
        plain = Targets(values, weights, outputs=task.outputs)
        weighed = task.weigh_classes(plain, settings.class_weight, plain)
        base = start.base if start else task.loss.initial_score(weighed)
        *starts, train_rows = np.cumsum([0, *(each.rows for each in totals)]).tolist()
        firsts = {each.partition: first for each, first in zip(totals, starts, strict=True)}
        training = TrainingSetup(
            task, self._schema, (), base, self._profile, train_rows, validation_rows, start
        )
        return self._with_features(WorkerSetup(training, settings, plain, firsts))

    def _with_features(self, setup: WorkerSetup) -> WorkerSetup:
        """Return the setup with its features, their bin edges and any ordered target statistics."""
        workers, settings, ordered = self._workers, self._settings, {}

        @cache  # most tables need no target statistic, and the others need the gradients only once
        def scales() -> np.ndarray:
            return scales_for(workers.establish("compute_gradients", lambda: (setup,)))

        def statistics(index: int, codes: np.ndarray, levels: int) -> Iterator[tuple[Feature, np.ndarray]]:
            blocks = CategoryBlocks.plan(
                index, levels, self._task.outputs, settings.random_state, self._times
            )
            sums = workers.ask("sum_buckets", blocks, scales())
            for feature, values, sample in blocks.statistics(sums, scales()):
                ordered[feature] = blocks, values
                yield feature, sample

        features, edges, bins = [], [], min(settings.max_bin, MOST_IN_SET)
        for feature, values in choose_features(self._schema, self._encoded, settings.categories, statistics):
            values = feature.values(self._encoded) if values is None else values
            features.append(feature)
            numbers = FeatureValues([feature], [], len(values), own={feature: values})
            edges.append(learn_edges([feature], numbers, bins, ThreadPool(1)))
        joined = np.concatenate([np.empty(0), *(each.values for each in edges)])
        counts = np.array([len(each.values) for each in edges], np.int64)
        training = replace(setup.training, features=tuple(features))
        return replace(setup, training=training, edges=Edges(joined, counts), ordered=ordered)

"""What a run knows of rows that are on a cluster, all learned from their summary."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from glassboost.data.copies import BY_CHANCE
from glassboost.data.dataset import Subset
from glassboost.data.entities import EntityWarning, describe_entities
from glassboost.data.names import find_columns
from glassboost.data.profile import Profile
from glassboost.errors import SettingError
from glassboost.features.edges import learn_edges
from glassboost.features.inputs import Edges, Numbers
from glassboost.features.kinds import Feature
from glassboost.kernels.records import MOST_IN_SET
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Targets
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.cluster.partitions import HoldOut, Total
from glassboost.training.cluster.statistics import CategoryBlocks, scales_for
from glassboost.training.cluster.summary import Summary
from glassboost.training.cluster.worker_state import WorkerSetup
from glassboost.training.cluster.workers import Workers
from glassboost.training.rows import TrainingRows, with_schema


class ClusterRows(TrainingRows):
    """Its parts have a length and nothing more. `select` gives the rows of one run."""

    layout: WorkerSetup

    def __init__(
        self, workers: Workers, summary: Summary, task: Task, settings: Settings, start: Model | None
    ) -> None:
        self.workers, self.task, self._settings, self._whole = workers, task, settings, summary.part()
        start = start and with_schema(start, start.schema.extended(summary.distinct_values()))
        self.start, self.first_feature = start, len(start.features) if start else 0
        self.schema = schema = start.schema if start else summary.schema()
        self.count, self._sample = summary.rows, summary.sample(schema)
        self._entity = None if task.roles.same_entities or task.roles.group else summary.entity_id()
        self.profile = Profile.learn(schema, self._sample)
        self._encoded = list(self._sample)
        for index, column in enumerate(schema.columns):
            if column.kind != "unused":
                name = summary.names[find_columns([column.name], summary.names)[0]]
                self._encoded[index] = summary.stand_in(column, name, self._sample[index])

    def with_own_pool(self) -> Self:
        return self

    def after(self, start: Model | None) -> Self:
        """The same columns, for a run that adds to another model."""
        other = copy.copy(self)
        other.start, other.first_feature = start, len(start.features) if start else 0
        return other

    def rule(self, share: float, seed: int, *, is_inner: bool = False) -> HoldOut:
        """How to hold out this share: the latest rows, whole groups, whole entities, or with copies."""
        roles, times = self.task.roles, self._whole.time
        rule = HoldOut(share, seed, is_inner=is_inner)
        if roles.time and roles.group:
            raise SettingError(
                "A cluster holds rows out by time or by group, not by both. Give a validation table."
            )
        if times is not None:
            values, counts = np.unique(np.nan_to_num(times, nan=-np.inf), return_counts=True)
            late = values[(np.cumsum(counts) - counts / 2) / len(times) > 1 - share]
            return replace(rule, since=late[0] if len(late) else values[-1])
        if self._entity:
            warnings.warn(describe_entities([self._entity]), EntityWarning, stacklevel=1)
            return replace(rule, entity=self._entity)
        twins = np.log(self.count)
        for values in filter(lambda each: each is not None, self._sample):
            twins += np.log(((np.unique(values, return_counts=True)[1] / len(values)) ** 2).sum())
        return replace(rule, schema=self.schema) if twins < np.log(BY_CHANCE) else rule

    def select(self, rule: HoldOut | None) -> Self | None:
        """Have the workers part their rows. None where that leaves nothing to train on, or nothing held."""
        task, settings = self.task, self._settings
        answer = self.workers.establish("select", lambda: (task, settings, rule))
        totals = sorted((each for each in answer if isinstance(each, Total)), key=lambda each: each.partition)
        counts, held = [each.rows for each in totals], sum(each for each in answer if isinstance(each, int))
        if not totals or (rule and not held):
            return None
        values, weights = (
            np.concatenate([getattr(each, name) for each in totals]) for name in ("values", "weights")
        )
        if rule and task.classes is not None and not rule.kept_classes:
            lacking = np.flatnonzero(np.bincount(values.astype(np.intp), weights) == 0)
            if len(lacking):  # a class that a run never trains on says nothing about its rounds
                return self.select(replace(rule, kept_classes=tuple(lacking.tolist())))
        if rule and rule.is_inner and task.classes is None and not rule.target_range:
            extremes = min(each.lowest for each in totals), max(each.highest for each in totals)
            return self.select(replace(rule, target_range=extremes))
        plain, other = Targets(values, weights, outputs=task.outputs), copy.copy(self)
        weighed = task.weigh_classes(plain, settings.class_weight, plain)
        other.base = self.start.base if self.start else task.loss.initial_score(weighed)
        other.part, other.held = _of_length(sum(counts)), _of_length(held) if held else None
        firsts = dict(
            zip([each.partition for each in totals], np.cumsum([0, *counts]).tolist(), strict=False)
        )
        other.layout = WorkerSetup(settings, task, self.schema, other.base, plain, sum(counts), firsts)
        other._learn_bins()
        return other

    def _learn_bins(self) -> None:
        self._scales: np.ndarray | None = None
        features, edges, bins = [], [], min(self._settings.max_bin, MOST_IN_SET)
        for feature, values in self._choose_features(self._encoded, self._settings.categories):
            values = feature.read(self._encoded[feature.column]) if values is None else values
            features.append(feature)
            edges.append(
                learn_edges(
                    [feature], Numbers([feature], [], len(values), own={feature: values}), bins, ThreadPool(1)
                )
            )
        joined = np.concatenate([np.empty(0), *(each.values for each in edges)])
        counts, self.features = np.array([len(each.values) for each in edges], np.int64), tuple(features)
        self.layout = replace(self.layout, features=self.features, edges=Edges(joined, counts))

    def _statistics(self, index: int, codes: np.ndarray, levels: int) -> Iterator[tuple[Feature, np.ndarray]]:
        if self._scales is None:
            so_far = replace(self.layout, ordered={})
            self._scales = scales_for(self.workers.establish("measure", lambda: (so_far,)))
        cells = CategoryBlocks.plan(
            index, levels, self.task.outputs, self._settings.random_state, self._whole.time
        )
        for feature, values, sample in cells.statistics(
            self.workers.ask("add_up", cells, self._scales), self._scales
        ):
            self.layout.ordered[feature] = cells, values
            yield feature, sample


def _of_length(rows: int) -> Subset:
    return Subset(None, np.empty(0), np.broadcast_to(0, rows))

"""The training rows of a bag, and which of them each member holds out."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.data.entities import by_entity
from glassboost.data.schema import Schema
from glassboost.data.splits import SplitAssignment
from glassboost.errors import DataError
from glassboost.losses import Targets
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.defaults import without_zero_weights
from glassboost.training.inner_splits import encode_training_rows, inner_folds, inner_hold_out
from glassboost.training.rounds import clip_targets, has_numeric_target
from glassboost.training.rows import targets_of

IN_SUBSAMPLE = 0.632  # the share of the rows that a bootstrap sample has at least once
_LATEST = 0.2  # of the rows, on which subsamples of the earlier rows are scored


class Folds:
    """A dataset's training rows, encoded once for all the members, and the split that each member takes.

    The splits keep groups, entities and copies of a row on one side. With a time role, they hold out only
    rows later than those trained on. `schema` is that of a model which these rows have trained already.
    """

    def __init__(
        self, dataset: Dataset, settings: Settings, task: Task, schema: Schema | None = None
    ) -> None:
        self.dataset = dataset.with_same_rows(without_zero_weights(dataset.train))
        self.encoded = encode_training_rows(self.dataset, schema)
        self.task, self._settings = task, settings
        grouped, self.entities = by_entity(self.dataset.train, dataset.roles)
        self.grouped = grouped  # the training rows, with any entities as their groups
        self.splits: list[SplitAssignment] = []
        if settings.bagging == "folds":
            self.splits = inner_folds(grouped, settings, settings.n_bags)
        else:
            for seed in member_seeds(settings.random_state, settings.n_bags):
                seeded = replace(settings, random_state=seed)
                self.splits += inner_hold_out(
                    grouped, seeded, _LATEST if self.is_by_time else 1 - IN_SUBSAMPLE
                )
        if not self.splits:
            raise DataError(
                "A bag needs rows of at least two different groups, times or values, to hold some out."
            )
        # The positions of the rows that get an out-of-fold prediction
        self.held_out = np.unique(np.concatenate([rows for _, rows in self.splits]))

    @property
    def is_by_time(self) -> bool:
        """Whether the folds only look forward, so that none trains on the latest rows."""
        return self.encoded.time is not None

    @cached_property
    def targets(self) -> Targets:
        """The targets of all the training rows, with any class weights."""
        return targets_of(self.task, self.encoded, None, self._settings.class_weight)[0]

    def dataset_of(self, fold: int | None) -> Dataset:
        """Return the rows of the member that holds out this fold, or all the rows for None."""
        whole = Dataset(self.dataset.roles, self.encoded, shaping=self.dataset.shaping)
        if fold is None:
            return whole
        train, validation = map(self.encoded.take, self.splits[fold])
        if has_numeric_target(train, self._settings):
            validation = clip_targets(validation, train.target.min(), train.target.max())
        return replace(whole, train=train, validation=validation)

    def settings_of(self, fold: int | None, settings: Settings) -> Settings:
        """Return a member's settings. Where its split draws no subsample, each of its trees does."""
        is_subsampled = settings.bagging == "subsamples"
        if fold is not None and not (is_subsampled and self.is_by_time):
            return settings
        share = IN_SUBSAMPLE if is_subsampled else 1 - 1 / max(settings.n_bags, 5)
        return replace(settings, subsample=min(settings.subsample, share))


def member_seeds(seed: int, count: int, *stream: int) -> list[int]:
    """Return unrelated seeds for so many members. Each `stream` gives others."""
    return np.random.SeedSequence([seed, *stream]).generate_state(count).tolist()

"""Splits of the training rows, on which training makes its own choices, such as the number of rounds."""

from dataclasses import replace

import numpy as np

from glassboost.data.copies import repeat_by_nature
from glassboost.data.dataset import Dataset, Subset
from glassboost.data.schema import Encoded, Schema
from glassboost.data.splits import SplitAssignment, folds, hold_out
from glassboost.data.target import distinct_codes
from glassboost.errors import DataError
from glassboost.losses import LOSSES
from glassboost.settings import Settings


def encode_training_rows(data: Dataset, schema: Schema | None = None, threads: int = 1) -> Subset:
    """Return the training rows, encoded once for all the inner splits and the final run.

    The schema, which is learned unless it is given, knows nothing of the target. Target statistics do,
    so each split works out its own.
    """
    table = data.train.features
    learned = (
        (schema, schema.encode(table)) if schema else Schema.learn_and_encode(table, data.shaping, threads)
    )
    return replace(data.train, features=Encoded(*learned, len(data.train)))


def _with_natural_repeats_apart(subset: Subset) -> Subset:
    """Return the rows, each as a group of its own if they repeat by nature.

    New rows will then repeat the training rows too, so remembering those is worth something.
    """
    if subset.group is None and subset.time is None and repeat_by_nature(subset.features, subset.target):
        return replace(subset, group=np.arange(len(subset)))
    return subset


def inner_folds(subset: Subset, settings: Settings, count: int) -> list[SplitAssignment]:
    """Return at most `count` folds that respect time, groups and copies; none if the rows cannot be split."""
    try:
        splits = folds(
            _with_natural_repeats_apart(subset),
            count,
            _has_classes(settings),
            settings.random_state,
            or_fewer=True,
        )
    except DataError:  # there is only one group, time or distinct row
        return []
    return _with_known_classes(splits, subset, settings)


def inner_hold_out(subset: Subset, settings: Settings, share: float) -> list[SplitAssignment]:
    """Return one split that holds out a share of the rows, or none if the rows cannot be split."""
    try:
        splits = [
            hold_out(
                _with_natural_repeats_apart(subset), share, _has_classes(settings), settings.random_state
            )
        ]
    except DataError:
        return []
    return _with_known_classes(splits, subset, settings)


def _has_classes(settings: Settings) -> bool:
    return LOSSES[settings.loss_name].task in ("binary", "multiclass")


def _with_known_classes(
    splits: list[SplitAssignment], subset: Subset, settings: Settings
) -> list[SplitAssignment]:
    """Return the splits without held-out rows of a class that they never train on, which say nothing."""
    if _has_classes(settings):
        codes = distinct_codes(subset.target)[0]
        splits = [(train, rest[np.isin(codes[rest], codes[train], kind="table")]) for train, rest in splits]
    return [(train, validation) for train, validation in splits if len(validation)]

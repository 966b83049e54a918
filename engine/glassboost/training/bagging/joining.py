"""Joining the members of some bags into one model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.features.base import Feature
from glassboost.features.generated import GroupTable
from glassboost.model.bag_record import Member
from glassboost.model.forest import Forest
from glassboost.model.model import Model
from glassboost.training.bagging.bag import TrainedMember
from glassboost.training.bagging.blending import Judge


class Share(NamedTuple):
    """A member, the index of its candidate, and its weight in the model."""

    member: TrainedMember
    candidate: int
    weight: float


def join(shares: Sequence[Share]) -> tuple[tuple[Feature, ...], Forest, tuple[Member, ...]]:
    """Return the features and the trees of the members' weighted sum, and a record of each member."""
    places: dict[tuple[str, bytes], int] = {}  # equal features are kept once
    features, forests, records = list[Feature](), [], []
    for (model, fold), candidate, weight in sorted(shares, key=lambda share: -share.member.model.rounds):
        own = []
        for feature in model.features:
            own.append(places.setdefault((repr(feature.to_saved()), feature.learned.tobytes()), len(places)))
            features += [feature] * (len(places) - len(features))
        forest = model.forest.compact()
        forest.nodes["feature"] = np.array([*own, 0])[forest.nodes["feature"]] * (forest.nodes["left"] > 0)
        forests.append(forest.scaled(weight))
        history = model.history
        held_out = history.train_loss * np.nan if history.validation_loss is None else history.validation_loss
        sizes, curves = (
            (history.train_rows, history.validation_rows),
            np.array([history.train_loss, held_out]),
        )
        base = tuple(model.base.tolist())
        records.append(Member(candidate, fold, weight, model.settings, base, tuple(own), *sizes, curves))
    joined = Forest.bag(forests)
    return _without_idle_tables(features, joined), joined, tuple(records)


def _without_idle_tables(features: list[Feature], forest: Forest) -> tuple[Feature, ...]:
    """Return the features, with an empty table for each that no split reads.

    The feature itself stays, since column subsampling counted it when a member was trained.
    """
    is_read = np.bincount(forest.nodes["feature"][forest.nodes["left"] > 0], minlength=len(features)) > 0
    return tuple(
        replace(feature, table=feature.table[:0]) if isinstance(feature, GroupTable) and not read else feature
        for feature, read in zip(features, is_read, strict=False)
    )


def mean_training_curve(members: Sequence[Member]) -> np.ndarray:
    """Return the weighted mean of the members' training losses. A member that has ended keeps its last."""
    curves = [np.pad(each.curves[0], (0, members[0].rounds - each.rounds), "edge") for each in members]
    return np.average(curves, axis=0, weights=[each.weight for each in members])


def loss_curve(model: Model, rows: Subset, judge: Judge) -> np.ndarray:
    """Return the model's loss on some rows before the first round and after each."""
    return np.array([judge.loss(raw) for raw in model.raw_by_round(rows)])

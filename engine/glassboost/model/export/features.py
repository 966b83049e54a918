"""The features that a model's trees read, which each format must compute from the user's columns."""

from dataclasses import dataclass

import numpy as np

from glassboost.data.column import Column
from glassboost.features.kinds import Feature
from glassboost.model.model import Model

_CENTURY = 3_155_695_200  # seconds


@dataclass(frozen=True, eq=False)
class UsedFeature:
    """A feature of a model, with the splits that read it."""

    column: Column
    feature: Feature
    nodes: np.ndarray  # the splits that read it
    thresholds: np.ndarray  # of those splits, distinct and rising


def features_of(model: Model) -> list[UsedFeature]:
    """Return the features that some split reads, in the order of the columns.

    A continued model repeats its features, and those count once.
    """
    nodes = model.forest.nodes
    splits = np.flatnonzero(nodes["left"])
    splits = splits[np.argsort(nodes["feature"][splits], kind="stable")]
    indices, starts = np.unique(nodes["feature"][splits], return_index=True)
    same: dict[tuple, list[tuple[Feature, np.ndarray]]] = {}
    for index, own in zip(indices.tolist(), np.split(splits, starts[1:]), strict=False):
        feature = model.features[index]
        same.setdefault((feature.column, feature.kind, index if feature.kind == "table" else 0), []).append(
            (feature, own)
        )
    used_features = []
    for _, group in sorted(same.items(), key=lambda item: item[0][0]):
        feature = max((feature for feature, _ in group), key=lambda feature: feature.levels)
        own = np.concatenate([own for _, own in group])
        used_features.append(
            UsedFeature(
                model.schema.columns[feature.column], feature, own, np.unique(nodes["threshold"][own])
            )
        )
    return used_features


def doubtful_ranges(column: Column) -> list[tuple[float, float]]:
    """Return where the training values would lie if two-digit years, or times such as 3:45, were misread.

    A model refuses a value in those ranges, unless it is within the column's span too.
    """
    if not (column.span and column.is_abbreviated):
        return []
    low, high = column.span
    if column.kind == "date":
        return [(low + shift, high + shift) for shift in (-_CENTURY, _CENTURY)]
    return [(low / 60, high / 60)]


def against_missing(model: Model, used: UsedFeature) -> np.ndarray:
    """Return whether each category goes the other way than a missing value, as (splits, categories)."""
    nodes, count = model.forest.nodes[used.nodes], used.feature.levels
    left = np.unpackbits(model.forest.sets[nodes["cut"]], axis=1, bitorder="little")[:, 1 : count + 1]
    levels = np.array([feature.levels for feature in model.features])[nodes["feature"]]
    is_told_apart = np.arange(count) < np.minimum(levels, nodes["set_bytes"].astype(int) * 8 - 1)[:, None]
    return (left != nodes["missing_left"][:, None]) & is_told_apart

"""A model's splits, gathered by the feature that they read, which each export must compute."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import listed
from glassboost.errors import ExportError
from glassboost.features.base import Feature
from glassboost.features.combinations import CombinationStatistic
from glassboost.features.generated import GroupDeviation, GroupTable
from glassboost.model.model import Model

_CENTURY = 3_155_695_200  # seconds


@dataclass(frozen=True, eq=False)
class FeatureSplits:
    """One feature of a model, with the splits that read it."""

    feature: Feature
    sources: tuple[Column, ...]  # the columns that the feature reads
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # the splits' places in the forest
    thresholds: np.ndarray = field(default_factory=lambda: np.zeros(0))  # theirs, distinct and rising

    @property
    def column(self) -> Column:
        """The column that the feature reads, or the first of several."""
        return self.sources[0]

    @property
    def is_ranked(self) -> bool:
        """Whether the exports look up the feature's rank by group; see `needed_groups`."""
        return isinstance(self.feature, GroupTable | CombinationStatistic) and not isinstance(
            self.feature, GroupDeviation
        )


def splits_by_feature(model: Model) -> list[FeatureSplits]:
    """Return the features that some split reads, in the order of the columns.

    A continued model repeats its features, and those count once.
    """
    nodes = model.forest.nodes
    splits = np.flatnonzero(nodes["left"])
    splits = splits[np.argsort(nodes["feature"][splits], kind="stable")]
    indices, starts = np.unique(nodes["feature"][splits], return_index=True)
    same: dict[Hashable, list[tuple[Feature, np.ndarray]]] = {}
    for index, own in zip(indices.tolist(), np.split(splits, starts[1:]), strict=False):
        same.setdefault(model.features[index].export_key, []).append((model.features[index], own))
    found = []
    for group in same.values():
        feature = max((feature for feature, _ in group), key=lambda feature: feature.levels)
        own, sources = np.concatenate([own for _, own in group]), feature.sources(model.schema.columns)
        if unnamed := [source.name for source in sources if source.has_unnamed_categories]:
            raise ExportError(
                f"The model knows the categories of {listed(unnamed)} only by hashes, which an export "
                "cannot compute. Import it with their names, as in categories={name: frame[name].unique()}."
            )
        found.append(FeatureSplits(feature, sources, own, np.unique(nodes["threshold"][own])))
    return sorted(found, key=lambda each: each.feature.column)


def needed_groups(splits: FeatureSplits) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the groups of a feature's table that an export must list, their entries, and an unseen group's.

    The groups are key values, as (groups, keys). A deviation's entry is a mean. A statistic's or a count's is
    its rank: how many thresholds lie below it. A group with the same entry as an unseen one is left out.
    """
    assert isinstance(splits.feature, GroupTable)
    table = splits.feature.table
    entries = np.append(table[:, -1], splits.feature.unseen)
    if splits.is_ranked:
        entries = splits.thresholds.searchsorted(entries)
    differs = ~np.isclose(entries[:-1], entries[-1], 0, 0, equal_nan=True)
    return table[differs, :-1], entries[:-1][differs], entries[-1].item()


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


def against_missing(model: Model, splits: FeatureSplits) -> np.ndarray:
    """Return whether each category goes the other way than a missing value, as (splits, categories)."""
    nodes, count = model.forest.nodes[splits.nodes], splits.feature.levels
    left = np.unpackbits(model.forest.sets[nodes["cut"]], axis=1, bitorder="little")[:, 1 : count + 1]
    levels = np.array([feature.levels for feature in model.features])[nodes["feature"]]
    is_told_apart = np.arange(count) < np.minimum(levels, nodes["set_bytes"].astype(int) * 8 - 1)[:, None]
    return (left != nodes["missing_left"][:, None]) & is_told_apart

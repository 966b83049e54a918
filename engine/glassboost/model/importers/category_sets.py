"""Turning another library's categorical splits, of any size, into features and sets of at most 255."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import category_name, listed
from glassboost.features.base import Feature
from glassboost.features.imported import CategoryGroups
from glassboost.features.kinds import CategorySet
from glassboost.kernels.records import MOST_BINS, MOST_IN_SET
from glassboost.model.checks import require
from glassboost.model.importers.foreign import ForeignCategories, UnsupportedError

_ASSUMED_CODES = 1000  # up to here, a code below one that a split names is taken to be a category too


@dataclass(frozen=True)
class ColumnSplits:
    """A categorical column, and its splits in the form that a forest keeps."""

    column: Column
    features: list[Feature]
    feature: np.ndarray  # (splits,): the index of each split's feature in `features`
    sets: np.ndarray  # (splits, SET_BYTES)
    missing_left: np.ndarray  # (splits,)
    note: str = ""


def convert_splits(
    index: int, name: str, known: ForeignCategories, lefts: list[np.ndarray], missing_left: np.ndarray
) -> ColumnSplits:
    """Return column `index` with its splits. `lefts` has the codes that each split sends left."""
    mentioned = np.unique(np.concatenate([np.zeros(0, np.int64), *lefts]))
    require(mentioned >= 0, "a category's code is negative")
    note = ""
    if known.missing_code % 1 == 0 and abs(known.missing_code) < 2**31:
        code = np.array([known.missing_code], np.int64)
        lefts = [
            (np.union1d if is_left else np.setdiff1d)(each, code)
            for each, is_left in zip(lefts, missing_left, strict=True)
        ]
        mentioned = np.union1d(mentioned, code)
    if known.column:
        column = known.column
    elif known.names is None:
        assumed = np.arange(0 if len(known.codes) else min(mentioned.max(initial=0) + 1, _ASSUMED_CODES))
        codes = np.unique(np.concatenate([mentioned, assumed, np.array(known.codes, np.int64)]))
        column = Column(name, "category", tuple(map(str, codes.tolist())), is_coded=True)
        lefts = [codes.searchsorted(each) for each in lefts]
    else:
        names = list(map(category_name, known.names))
        lefts = [
            each[(each >= 0) & (each < len(names))] for each in lefts
        ]  # no row can have a code without a name
        if "" in names:
            blank = names.index("")
            missing_left = np.array([blank in each for each in lefts], bool)
            note = f"In {name!r}, a missing value counts as the empty text, which is one of the categories."
        categories = tuple(filter(None, dict.fromkeys(names)))
        if len(categories) < len(names):
            lefts = _merged(name, names, categories, lefts)
        column = Column(name, "category", categories)
    count = len(column.categories)
    unseen_is_missing = known.unseen == "missing" or not missing_left.any()
    bins = np.zeros((len(lefts), MOST_BINS), bool)
    features: list[Feature] = []
    feature = np.zeros(len(lefts), np.int32)
    if lefts and unseen_is_missing and 0 < count <= MOST_IN_SET:
        features.append(CategorySet((index,), count))
        bins[np.repeat(np.arange(len(lefts)), list(map(len, lefts))), _joined(lefts) + 1] = True
    else:
        for splits, groups in _groupings(lefts, count + 1):  # the last place is that of unseen categories
            table = np.insert(groups.astype(np.float32), -1, np.nan)
            table[-1] = np.nan if unseen_is_missing else table[-1]
            feature[splits] = len(features)
            features.append(CategoryGroups((index,), table, int(groups.max()) + 1))
            own = [lefts[split] for split in splits]
            bins[np.repeat(splits, list(map(len, own))), groups[_joined(own)] + 1] = True
    levels = np.array([each.levels for each in features], np.intp)[feature]
    is_spare = (np.arange(MOST_BINS) > levels[:, None]) | (np.arange(MOST_BINS) == 0)
    bins |= is_spare & missing_left[:, None]
    sets = np.packbits(bins, axis=1, bitorder="little")
    return ColumnSplits(column, features, feature, sets, missing_left, note)


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _merged(
    column: str, names: list[str], categories: tuple[str, ...], lefts: list[np.ndarray]
) -> list[np.ndarray]:
    """Return the sets as positions in `categories`, where names that read alike are one category."""
    position = {name: at for at, name in enumerate(categories)}
    places = np.array([position.get(name, len(categories)) for name in names])
    spellings, merged = np.bincount(places), []
    for left in lefts:
        found, counts = np.unique(places[np.unique(left)], return_counts=True)
        if len(torn := found[counts < spellings[found]]):
            name = listed([(*categories, "")[torn[0]]])
            raise UnsupportedError(
                f"several categories of {column!r} that Glassboost reads as {name}, "
                "since it overlooks spaces at the ends and the case of true and false"
            )
        merged.append(found[found < len(categories)])
    return merged


def _groupings(lefts: list[np.ndarray], count: int) -> list[tuple[list[int], np.ndarray]]:
    """Divide the splits into batches, in each of which the `count` categories fall into few enough groups.

    Return each batch's splits, and each category's group in it. A split divides every group that it cuts
    across, and a new batch begins when that would make too many.
    """
    same: dict[bytes, list[int]] = {}
    for split, left in enumerate(lefts):
        same.setdefault(left.tobytes(), []).append(split)
    batches: list[tuple[list[int], np.ndarray]] = []
    sizes = np.zeros(0, np.intp)
    for splits in same.values():
        left = np.unique(lefts[splits[0]])
        while True:
            if len(sizes):
                batch, groups = batches[-1]
                inside = np.bincount(groups[left], minlength=len(sizes))
                cut = np.flatnonzero((inside > 0) & (inside < sizes))
                if len(sizes) + len(cut) <= MOST_IN_SET:
                    break
            batches.append(([], np.zeros(count, np.uint8)))
            sizes = np.array([count])
        renumbered = np.arange(len(sizes))
        renumbered[cut] = len(sizes) + np.arange(len(cut))
        groups[left] = renumbered[groups[left]]
        sizes[cut] -= inside[cut]
        sizes = np.append(sizes, inside[cut])
        batch.extend(splits)
    return batches

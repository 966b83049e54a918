"""Making a checked `Model` of a `ForeignModel`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glassboost.data.column import Column
from glassboost.data.dataset import Roles
from glassboost.data.names import distinct_names, listed, match
from glassboost.data.schema import Schema
from glassboost.errors import SettingError
from glassboost.features.base import Feature
from glassboost.features.imported import MaskedValue
from glassboost.features.kinds import Value
from glassboost.kernels.records import NODE, SET_BYTES, UNKNOWN_ROWS
from glassboost.model.checks import check_forest, check_task, require
from glassboost.model.forest import ROUND_PARAMETERS, Forest
from glassboost.model.importers.category_sets import convert_splits
from glassboost.model.importers.foreign import (
    MOST_COLUMNS,
    ForeignCategories,
    ForeignModel,
    ForeignTree,
    UnsupportedError,
    UserNames,
    check_outputs,
)
from glassboost.model.model import Model
from glassboost.model.source import UNNAMED_TARGET
from glassboost.model.task import Task, checked_cutoff, make_loss
from glassboost.settings import Settings


def assemble(foreign: ForeignModel, given: UserNames) -> Model:
    """Return the model. Raise a ValueError if its parts do not fit together."""
    outputs, base = len(foreign.base), np.array(foreign.base, np.float64)
    check_outputs(outputs)
    require(outputs and base.ndim == 1 and np.isfinite(base).all(), "its initial scores are wrong")
    require(len(foreign.trees) % outputs == 0, "its classes have different numbers of trees")
    names = column_names(foreign.width, foreign.names, given)
    trees = _Trees(foreign.trees)
    nodes = trees.nodes()
    columns, features, sets, notes = _read_splits(foreign, names, given, trees, nodes)
    for tree in range(min(foreign.rounds_in_base * outputs, len(foreign.trees))):
        weights = nodes["weight"][trees.starts[tree] : trees.starts[tree + 1]]
        base[tree % outputs] += weights[0]
        weights -= weights[0]
    round_parameters = np.full(len(foreign.trees) // outputs, np.nan, ROUND_PARAMETERS)
    round_parameters["learning_rate"] = 1  # the libraries store leaves with the learning rate applied
    forest = Forest(nodes, trees.starts, sets, round_parameters, outputs)
    check_forest(forest, features)
    is_named = foreign.names is not None or given.columns is not None
    model = Model(
        _task(foreign, names),
        Schema(columns, is_named, absent_is_missing=foreign.absent_is_missing),
        features,
        base,
        forest,
        source=replace(foreign.source, notes=(*foreign.source.notes, *notes)),
        **checked_cutoff(foreign.cutoff, None),
    )
    return model if foreign.classes is None or model.classes is None else model.with_classes(foreign.classes)


def column_names(width: int, own: Sequence[str] | None, given: UserNames) -> list[str]:
    """Return the names of a model's columns: the user's, or else its `own`, or else x0, x1 and so on."""
    if width > MOST_COLUMNS:
        raise UnsupportedError(f"{width:,} columns, and the limit is {MOST_COLUMNS:,}")
    require(width > 0 and (own is None or len(own) == width), "its number of columns is wrong")
    if given.columns is not None and len(given.columns) != width:
        raise SettingError(
            f"The model takes {width:,} columns, but columns has {len(given.columns):,} names."
        )
    names = own if given.columns is None else given.columns
    return [f"x{index}" for index in range(width)] if names is None else distinct_names(names)


def given_categories(names: list[str], given: UserNames) -> dict[int, list]:
    """Return the categories that the user listed, by the position of their column."""
    found = {}
    for key, categories in given.categories.items():
        index = match([key], names)[0] if isinstance(key, str) else key
        if index not in range(len(names)):
            raise SettingError(f"categories names the column {key!r}, but the model has {listed(names, 12)}.")
        found[index] = list(categories)
    return found


def _task(foreign: ForeignModel, names: list[str]) -> Task:
    """Return the task, with classes that are numbered from 0."""
    loss = make_loss(
        foreign.loss, Settings.from_dict({"loss": foreign.loss} | foreign.settings, foreign.loss)
    )
    classes = np.arange(max(len(foreign.base), 2)) if loss.has_classes else None
    task = Task(loss, Roles(distinct_names([*names, UNNAMED_TARGET])[-1]), classes)
    check_task(task, None if classes is None else classes.tolist())
    require(task.outputs == len(foreign.base), "its number of outputs does not suit its objective")
    return task


class _Trees:
    """Foreign trees laid end to end, each level by level, with every right child after its left one.

    Nodes that no path reaches, as pruning leaves them, are dropped.
    """

    def __init__(self, trees: list[ForeignTree]) -> None:
        self._trees = trees
        self._sizes = sizes = np.array([len(tree.left) for tree in trees], np.int64)
        require(sizes > 0, "a tree has no nodes")
        self._roots = level = np.cumsum(sizes) - sizes
        tree_of = np.repeat(np.arange(len(trees)), sizes)
        children = np.column_stack([self._joined("left", 0), self._joined("right", 0)])
        levels, count = [level], len(level)
        while len(level := level[children[level, 0] >= 0]):
            own, whose = children[level], tree_of[level, None]
            require((own > 0) & (own < sizes[whose]), "a node's children lie outside its tree")
            levels.append(level := (own + self._roots[whose]).ravel())
            require((count := count + len(level)) <= len(tree_of), "a node has more than one parent")
        reached = np.concatenate(levels)
        self._order = reached[np.argsort(tree_of[reached], kind="stable")]  # the old index of each new node
        self._place = np.full(len(tree_of), -1)  # the new index of each old node
        self._place[self._order] = np.arange(len(reached))
        require(np.count_nonzero(self._place >= 0) == len(reached), "a node has more than one parent")
        self._levels = [self._place[level] for level in levels]
        self.starts = np.append(self._place[self._roots], len(reached))
        left, whose = children[self._order, 0], tree_of[self._order]
        self._left = np.where(left > 0, self._place[self._roots[whose] + np.maximum(left, 0)], 0)
        self._first = self.starts[whose]

    def _joined(self, name: str, unknown: float) -> np.ndarray:
        parts = [np.zeros(0, type(unknown))]
        for tree, size in zip(self._trees, self._sizes.tolist(), strict=True):
            parts.append(np.full(size, unknown) if (part := getattr(tree, name)) is None else part)
            if parts[-1].shape != (size,):
                raise ValueError("the arrays of a tree differ in length.")
        return np.concatenate(parts)

    def field(self, name: str, unknown: float = np.nan) -> np.ndarray:
        """Return one of the trees' arrays in the new order, with `unknown` where a tree lacks it."""
        return self._joined(name, unknown)[self._order]

    def sets(self) -> dict[int, np.ndarray]:
        """Return the category codes that go left, by node."""
        found = {}
        for tree, root in zip(self._trees, self._roots.tolist(), strict=True):
            for node, codes in tree.sets.items():
                require(0 <= node < len(tree.left), "a category set has no node")
                if (place := int(self._place[root + node])) >= 0 and self._left[place]:
                    found[place] = codes
        return found

    def nodes(self) -> np.ndarray:
        """Return the nodes, complete but for the features and sets that their splits read.

        A split's cover and rows are the sums over its leaves, and its weight is their mean by cover.
        """
        nodes, is_split = np.zeros(len(self._order), NODE), self._left > 0
        cover, weight, rows = self.field("cover"), self.field("value"), self.field("rows", UNKNOWN_ROWS)
        is_counted = rows >= 0
        for level in reversed(self._levels):
            at = level[is_split[level]]
            left = self._left[at]
            cover[at], rows[at] = cover[left] + cover[left + 1], rows[left] + rows[left + 1]
            share = np.divide(cover[left], cover[at], out=np.full(len(at), 0.5), where=cover[at] > 0)
            weight[at] = share * weight[left] + (1 - share) * weight[left + 1]
        alone = self.starts[:-1][~is_split[self.starts[:-1]]]
        cover[alone] = np.where(cover[alone] == 0, 1, cover[alone])  # a lone leaf may have no count
        nodes["left"] = np.where(is_split, self._left - self._first, 0)
        nodes["threshold"] = np.where(is_split, self.field("threshold"), 0)
        nodes["missing_left"] = is_split & (self.field("missing_left", 0) != 0)
        # Where a library keeps no gain, it is half the sum of squares of leaf values that the split explains.
        squares, gain = cover * weight**2, self.field("gain")
        explained = np.maximum(squares[self._left] + squares[self._left + is_split] - squares, 0) / 2
        nodes["gain"] = np.where(is_split, np.where(np.isnan(gain), explained, gain), 0)
        nodes["G"], nodes["H"], nodes["weight"], nodes["cover"] = np.nan, self.field("H"), weight, cover
        nodes["rows"] = np.where(is_counted, rows, UNKNOWN_ROWS)
        return nodes


def _read_splits(
    foreign: ForeignModel, names: list[str], given: UserNames, trees: _Trees, nodes: np.ndarray
) -> tuple[tuple[Column, ...], tuple[Feature, ...], np.ndarray, list[str]]:
    """Point each split in `nodes` to its feature and set. Return the columns, features, sets and notes."""
    splits = np.flatnonzero(nodes["left"])
    reads, codes_of = trees.field("column", 0)[splits], trees.sets()
    require((reads >= 0) & (reads < len(names) + len(foreign.derived)), "a split's column is unknown")
    categories = dict(foreign.categories)
    for index in np.unique(reads[np.isin(splits, list(codes_of))]).tolist():
        categories.setdefault(index, ForeignCategories(unseen="right"))
    for index, own in given_categories(names, given).items():
        categories[index] = replace(categories.get(index, ForeignCategories()), names=own)
    require([0 <= index < len(names) for index in categories], "a categorical column is unknown")
    columns, features = [Column(name, takes_truths=True) for name in names], list[Feature]()
    for index in set(foreign.unused).difference(reads.tolist(), categories):
        columns[index] = Column(names[index], "unused", reason="the imported model does not read it")

    is_number = ~np.isin(reads, list(categories))
    keys = reads[is_number] * 2 + (trees.field("is_masked", 0)[splits[is_number]] != 0)
    distinct, nodes["feature"][splits[is_number]] = np.unique(keys, return_inverse=True)
    for index, is_masked in (divmod(key, 2) for key in distinct.tolist()):
        if index >= len(names):
            features.append(foreign.derived[index - len(names)])
        else:
            features.append(MaskedValue((index,), *foreign.mask) if is_masked else Value((index,)))

    sets, notes, order = [np.zeros((0, SET_BYTES), np.uint8)], [], np.argsort(reads, kind="stable")
    splits, reads, set_count = splits[order], reads[order], 0
    for index, known in sorted(categories.items()):
        at = splits[slice(*reads.searchsorted([index, index + 1]))]
        lefts = [_left_codes(codes_of.get(node), nodes["threshold"][node], known) for node in at.tolist()]
        found = convert_splits(index, names[index], known, lefts, nodes["missing_left"][at] > 0)
        nodes["feature"][at], nodes["cut"][at] = found.feature + len(features), set_count + np.arange(len(at))
        nodes["set_bytes"][at], nodes["threshold"][at] = SET_BYTES, 0
        nodes["missing_left"][at], columns[index] = found.missing_left, found.column
        features += found.features
        sets.append(found.sets)
        notes += [found.note] * bool(found.note)
        set_count += len(at)
    return tuple(columns), tuple(features), np.concatenate(sets), notes


def _left_codes(codes: np.ndarray | None, threshold: float, known: ForeignCategories) -> np.ndarray:
    """Return the codes that a split sends left. One without `codes` compares them with its threshold."""
    if codes is not None:
        return codes
    require(known.names is not None, "a column has both numeric and categorical splits")
    return np.flatnonzero(np.arange(len(known.names or ())) <= threshold)

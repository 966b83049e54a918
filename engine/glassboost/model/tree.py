"""One tree, its nodes and their rules, in terms of the user's columns."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glassboost.data.column import Column
from glassboost.features.base import Feature
from glassboost.features.kinds import CategoryFeature
from glassboost.kernels.records import Stop
from glassboost.model.pictures.trees import tree_picture

STOP_REASONS = {
    Stop.NONE: "",
    Stop.DEPTH: "It is at the greatest depth allowed.",
    Stop.LEAF_BUDGET: "The tree has as many leaves as allowed.",
    Stop.GAMMA: "Its best split has no gain left once γ is taken off.",
    Stop.NO_GAIN: "No split of it lowers the loss.",
    Stop.MIN_CHILD_WEIGHT: "Its H is too small to give both sides min_child_weight.",
    Stop.MIN_CHILD_SAMPLES: "It has too few rows to give both sides min_child_samples.",
    Stop.ONE_ROW: "It has only one row.",
    Stop.NO_ALLOWED_SPLIT: "Its rows cannot be divided within the limits and constraints.",
    Stop.NO_ROWS: "No drawn row reached it.",
    Stop.LEVEL_SPLIT: "The split that its level shares would break a limit here, or gain nothing after γ.",
}
_NAMED = 3  # categories in a condition before "and more"


@dataclass(frozen=True, eq=False)
class Rule:
    """The test at a split. Rows that pass it go left.

    Attributes
    ----------
    sources : tuple of Column
        The columns that the feature reads.
    feature : Feature
        The feature that is tested.
    threshold : float
        Feature values up to this go left, unless the split is by a set of categories.
    members : ndarray or None
        For a split by a set of categories, the bitset of the bins that go left.
    missing_left : bool
        Whether missing values go left.
    """

    sources: tuple[Column, ...]
    feature: Feature
    threshold: float
    members: np.ndarray | None
    missing_left: bool

    @property
    def source(self) -> Column:
        """The column that the feature reads, or the first of several."""
        return self.sources[0]

    @property
    def subject(self) -> str:
        """What is tested, as in "rooms" or "listed: month"."""
        return self.feature.subject(self.sources)

    @cached_property
    def _goes_left(self) -> np.ndarray | None:
        """Whether each category goes left, or None if the split is not on categories."""
        if not isinstance(self.feature, CategoryFeature):
            return None
        return self.feature.goes_left(self.source, self.threshold, self.members, self.missing_left)

    @property
    def categories(self) -> tuple[str, ...] | None:
        """The categories that go left, the most frequent first, or None for a numeric split."""
        if self._goes_left is None:
            return None
        return tuple(self.source.categories[index] for index in np.flatnonzero(self._goes_left))

    @property
    def test(self) -> str:
        """The test in words, as in "≤ 2.5", "in {north, east}" or "contains 'refund'"."""
        if self._goes_left is not None:
            if self._goes_left.all() or not self._goes_left.any():
                return "is not missing" if self._goes_left.any() else "is missing or new"
            negated = self._goes_left.sum() > max(len(self._goes_left) / 2, _NAMED)
            chosen = np.flatnonzero(self._goes_left != negated)
            names = [self.source.categories[index] for index in chosen[:_NAMED]]
            if len(chosen) == 1:
                return f"{'≠' if negated else '='} {names[0]}"
            more = f", {len(chosen) - _NAMED:,} more" * (len(chosen) > _NAMED)
            return f"{'not in' if negated else 'in'} {{{', '.join(names)}{more}}}"
        if self.threshold == math.inf:
            return "is not missing"
        return self.feature.test(self.threshold, self.sources)

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"

    def __str__(self) -> str:
        return f"{self.subject} {self.test}"


def make_rule(
    record: np.void, members: np.ndarray | None, columns: Sequence[Column], features: Sequence[Feature]
) -> Rule:
    """Return the rule of a split, from its node record and its bitset of categories, if it has one."""
    feature, threshold = features[record["feature"]], float(record["threshold"])
    missing_left = feature.missing_goes_left(threshold, bool(record["missing_left"]))
    return Rule(feature.sources(columns), feature, threshold, members, missing_left)


@dataclass(frozen=True, eq=False)
class Node:
    """One node of a tree: a split or a leaf.

    Attributes
    ----------
    index : int
        Its position in `Tree.nodes`.
    depth : int
        0 for the root.
    left, right : int or None
        The positions of its children. None for a leaf.
    rule : Rule or None
        The test of a split. None for a leaf.
    G, H : float
        The sums of the gradients and the Hessians, over the rows that were sampled for this tree. They are
        NaN where an imported model lacks them.
    rows : int or None
        How many of all the training rows reach it. None where an imported model lacks the count.
    cover : float
        The total weight of those rows. For an imported model, see `ModelSource.cover`.
    gain : float
        The gain of its split.
    weight, value : float
        Its leaf weight, before and after the learning rate.
    stop : Stop
        Why a leaf was not split. `stop_reason` says it in words.
    """

    index: int
    depth: int
    left: int | None
    right: int | None
    rule: Rule | None
    G: float
    H: float
    rows: int | None
    cover: float
    gain: float
    weight: float
    value: float
    stop: Stop

    def __repr__(self) -> str:
        what = f"value={self.value:.4g}" if self.is_leaf else f"{self.condition!r}, gain={self.gain:.4g}"
        size = f"cover={self.cover:.4g}" if self.rows is None else f"rows={self.rows}"
        return f"Node({self.index}, {what}, {size})"

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return self.rule is None

    @property
    def column(self) -> str | None:
        """The name of the column that the split reads (the first, if several), or None for a leaf."""
        return self.rule.source.name if self.rule else None

    @property
    def threshold(self) -> float | None:
        """The split's threshold, or None for a leaf or a split by a set of categories."""
        return self.rule.threshold if self.rule and self.rule.members is None else None

    @property
    def missing_left(self) -> bool | None:
        """Whether missing values go left, or None for a leaf."""
        return self.rule.missing_left if self.rule else None

    @property
    def subject(self) -> str:
        """The first half of `condition`, as in "rooms"."""
        return self.rule.subject if self.rule else ""

    @property
    def test(self) -> str:
        """The second half of `condition`, as in "≤ 2.5"."""
        return self.rule.test if self.rule else ""

    @property
    def condition(self) -> str:
        """The split in words, as in "area ≤ 52.5" or "rooms ≤ 2". It is empty for a leaf."""
        return str(self.rule or "")

    @property
    def stop_reason(self) -> str:
        """A sentence on why a leaf was not split."""
        return STOP_REASONS[self.stop]


def past_empty_splits(
    index: int, lefts: Sequence[int] | np.ndarray, rows: Sequence[int] | np.ndarray, kept: Container[int] = ()
) -> int:
    """Return the first node from `index` down that is a leaf, divides its rows, or is in `kept`.

    A symmetric tree applies one split to a whole level, even to nodes whose rows all go the same way. `lefts`
    has each node's left child, which the right one follows, or 0 for a leaf.
    """
    while (left := lefts[index]) and index not in kept and not (rows[left] and rows[left + 1]):
        index = left if rows[left] else left + 1
    return int(index)


@dataclass(frozen=True, eq=False)
class Tree:
    """One tree of a model, as `Model.tree` returns it.

    Attributes
    ----------
    round : int
        The round that grew it, counted from 1.
    output : int
        With three or more classes, the position of its class. Otherwise 0.
    nodes : tuple of Node
        The root comes first, and each node comes before its children.
    learning_rate, reg_lambda, reg_alpha, gamma : float
        The settings with which it was grown. An imported tree has a rate of 1, and NaN for the others.
    structure_score : float
        −½·Σ G²/(H + λ) + γ·leaves, summed over the leaves. Lower is better.
    """

    round: int
    output: int
    nodes: tuple[Node, ...]
    learning_rate: float
    reg_lambda: float
    reg_alpha: float
    gamma: float
    structure_score: float

    def __repr__(self) -> str:
        depths = [node.depth for node in self.nodes if node.is_leaf]
        return f"Tree(round={self.round}, output={self.output}, leaves={len(depths)}, depth={max(depths)})"

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows: the top levels, without splits that divide no rows."""
        lefts, rows = [node.left or 0 for node in self.nodes], [node.rows or 0 for node in self.nodes]
        kept = () if rows[0] else range(len(rows))  # another library may have stored no row counts
        skip = partial(past_empty_splits, lefts=lefts, rows=rows, kept=kept)
        children = {index: (skip(left), skip(left + 1)) for index, left in enumerate(lefts) if left}
        return tree_picture(self, children, skip(0))

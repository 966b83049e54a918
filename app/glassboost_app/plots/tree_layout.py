"""The positions of a tree's nodes, for a canvas of any size."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from glassboost.model import past_empty_splits

CARD_HEIGHT, LOWEST_LEVEL = 36, 13
NARROWEST_CARD = 70
TIGHTEST_GAP, WIDEST_GAP = 19, 84
EVENNESS = 0.8  # below 1, a small branch gets more than its leaves' share of the width


class TreeLayout:
    """Where each node of a tree goes. Its lists are indexed by node, and widths are fractions from 0 to 1.

    Each node has a `span` of the width around its `centre`, which its children divide between them. A folded
    node takes the room of a leaf.

    A split that sends every training row the same way is left out with its empty side, unless it is in
    `kept`. So `children`, `parent` and `depth` describe the tree as it is drawn, and may differ from the
    nodes' own.
    """

    def __init__(
        self, nodes: Sequence[Any], folded: frozenset[int] = frozenset(), kept: frozenset[int] = frozenset()
    ) -> None:
        self.nodes, self.folded, self.kept = nodes, folded, kept
        self._lefts = [node.left or 0 for node in nodes]
        # Each node's rows or, where another library did not count them, its cover.
        self.sizes = [node.cover if node.rows is None else node.rows for node in nodes]
        self.children: dict[int, tuple[int, int]] = {}  # by split, each before those under it
        self.parent: list[int | None] = [None] * len(nodes)
        self.depth = [0] * len(nodes)
        drawn = [0]
        for index in drawn:
            if first := self._lefts[index]:
                yes, no = (
                    past_empty_splits(side, self._lefts, self.sizes, kept) for side in (first, first + 1)
                )
                self.children[index] = yes, no
                self.parent[yes] = self.parent[no] = index
                self.depth[yes] = self.depth[no] = self.depth[index] + 1
                drawn += [yes, no]
        self.leaves = [1] * len(nodes)
        for index, (yes, no) in reversed(self.children.items()):
            self.leaves[index] = self.leaves[yes] + self.leaves[no]
        self.empty_leaves = (len(nodes) + 1) // 2 - self.leaves[0]  # those that are left out

        shown, splits = [0], []
        for index in shown:
            if index in self.children and index not in folded:
                splits.append((index, *self.children[index]))
                shown += self.children[index]
        ends = [1] * len(nodes)
        self.deepest = self.depth.copy()  # the depth of the deepest shown node under each
        for index, yes, no in reversed(splits):
            ends[index] = ends[yes] + ends[no]
            self.deepest[index] = max(self.deepest[yes], self.deepest[no])

        self.centre, self.span = [0.5] * len(nodes), [1.0] * len(nodes)
        for index, yes, no in splits:
            left, right = ends[yes] ** EVENNESS, ends[no] ** EVENNESS
            centre, span = self.centre[index], self.span[index]
            self.span[yes] = span * left / (left + right)
            self.span[no] = span * right / (left + right)
            self.centre[yes] = centre - self.span[no] / 2
            self.centre[no] = centre + self.span[yes] / 2

        levels = defaultdict(list)
        for index in shown:
            levels[self.depth[index]].append(index)
        self._widest = [max(self.span[index] for index in levels[depth]) for depth in range(len(levels))]
        # A card may reach half way to its neighbours on the same level.
        self.room = [2 * min(centre, 1 - centre) for centre in self.centre]
        for level in levels.values():
            for first, second in pairwise(sorted(level, key=self.centre.__getitem__)):
                apart = self.centre[second] - self.centre[first]
                self.room[first] = min(self.room[first], apart)
                self.room[second] = min(self.room[second], apart)
        self.largest_leaf = (
            max(abs(nodes[index].value) for index in drawn if index not in self.children) or 1.0
        )

    @property
    def full_height(self) -> float:
        """The height in pixels that gives every level room for cards."""
        return len(self._widest) * (CARD_HEIGHT + 40)

    def levels(self, width: float, height: float) -> tuple[np.ndarray, int]:
        """Return the y of each level's middle, and how many levels from the top have room for cards."""
        depths = np.arange(len(self._widest))
        lowest = min(LOWEST_LEVEL, 0.5 * height / len(depths))
        for cards in range(sum(span * width >= NARROWEST_CARD for span in self._widest), -1, -1):
            heights = np.where(depths < cards, CARD_HEIGHT, lowest)
            gaps = np.where(depths < cards, TIGHTEST_GAP, 0.0)[:-1]
            if (spare := height - heights.sum() - gaps.sum()) >= 0 or cards <= 1:
                break
        gaps += min(spare / max(len(gaps), 1), WIDEST_GAP - TIGHTEST_GAP)
        top = (height - heights.sum() - gaps.sum()) / 2
        return top + np.cumsum(heights) - heights / 2 + np.append(0, np.cumsum(gaps)), cards

    def path(self, index: int | None) -> set[int]:
        """Return the nodes from the root down to this one, or an empty set for None."""
        path = set()
        while index is not None:
            path.add(index)
            index = self.parent[index]
        return path

    def splits_at(self, depth: int | None) -> frozenset[int]:
        """Return the splits on one level, which are those to fold in order to hide all below it."""
        return frozenset(index for index in self.children if self.depth[index] == depth)

    def with_folded(self, folded: frozenset[int]) -> "TreeLayout":
        """Return the layout of the same tree with exactly these nodes folded."""
        return self if folded == self.folded else TreeLayout(self.nodes, folded, self.kept)

    def showing(self, *wanted: int | None) -> "TreeLayout":
        """Return the layout that leaves out all empty leaves but those that these nodes need.

        A new row can reach a leaf that no training row did.
        """
        kept = set()
        for index in filter(None, wanted):
            if past_empty_splits(index, self._lefts, self.sizes) != index:
                kept.add(index)
            while index and not self.sizes[index]:
                index = self._lefts.index(index if index in self._lefts else index - 1)
                kept.add(index)
        return self if kept == self.kept else TreeLayout(self.nodes, self.folded, frozenset(kept))

    def skipped_above(self, index: int) -> list[tuple[Any, bool]]:
        """Return the splits that are left out just above a node, each with whether its rows answer yes."""
        if (parent := self.parent[index]) is None:
            return []
        skipped, at = [], self._lefts[parent] + self.children[parent].index(index)
        while at != index:
            is_yes = bool(self.sizes[self._lefts[at]])
            skipped.append((self.nodes[at], is_yes))
            at = self._lefts[at] + (not is_yes)
        return skipped

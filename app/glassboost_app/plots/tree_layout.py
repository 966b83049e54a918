"""Where a tree's nodes go on a canvas of any size."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

CARD_HEIGHT, LOWEST_LEVEL = 36, 13
NARROWEST_CARD = 70
TIGHTEST_GAP, WIDEST_GAP = 19, 84
EVENNESS = 0.8  # below 1, a small branch gets more than its leaves' share of the width


class TreeLayout:
    """Each node owns a span of the width, 0 to 1, which its children divide between them.

    A folded node takes the room of a leaf.
    """

    def __init__(self, nodes: Sequence[Any], folded: frozenset[int] = frozenset()) -> None:
        self.nodes, self.folded = nodes, folded
        self.leaves = [1] * len(nodes)
        self.parent: list[int | None] = [None] * len(nodes)
        for node in reversed(nodes):
            if node.left:
                self.leaves[node.index] = self.leaves[node.left] + self.leaves[node.right]
                self.parent[node.left] = self.parent[node.right] = node.index

        shown, splits = [nodes[0]], []
        for node in shown:
            if node.left and node.index not in folded:
                splits.append(node)
                shown += [nodes[node.left], nodes[node.right]]
        ends = [1] * len(nodes)
        self.deepest = [node.depth for node in nodes]  # of the ends under each node
        for node in reversed(splits):
            ends[node.index] = ends[node.left] + ends[node.right]
            self.deepest[node.index] = max(self.deepest[node.left], self.deepest[node.right])

        self.centre, self.span = [0.5] * len(nodes), [1.0] * len(nodes)
        for node in splits:
            left, right = ends[node.left] ** EVENNESS, ends[node.right] ** EVENNESS
            centre, span = self.centre[node.index], self.span[node.index]
            self.span[node.left] = span * left / (left + right)
            self.span[node.right] = span * right / (left + right)
            self.centre[node.left] = centre - self.span[node.right] / 2
            self.centre[node.right] = centre + self.span[node.left] / 2

        levels = defaultdict(list)
        for node in shown:
            levels[node.depth].append(node.index)
        self._widest = [max(self.span[index] for index in levels[depth]) for depth in range(len(levels))]
        # A card may reach half way to its neighbours on the same level.
        self.room = [2 * min(centre, 1 - centre) for centre in self.centre]
        for level in levels.values():
            for first, second in pairwise(sorted(level, key=self.centre.__getitem__)):
                apart = self.centre[second] - self.centre[first]
                self.room[first], self.room[second] = (
                    min(self.room[first], apart),
                    min(self.room[second], apart),
                )
        self.largest_leaf = max(abs(node.value) for node in nodes if node.is_leaf) or 1.0

    @property
    def full_height(self) -> float:
        """What the tree needs for cards on every level."""
        return len(self._widest) * (CARD_HEIGHT + 40)

    def levels(self, width: float, height: float) -> tuple[np.ndarray, int]:
        """Return the middle of each level, and how many levels from the top have room for cards."""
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
        """The nodes from the root down to this one."""
        path = set()
        while index is not None:
            path.add(index)
            index = self.parent[index]
        return path

"""The trees of a model, stored as flat arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glassboost.kernels.records import NODE, SET_BYTES, record

# The settings that are kept for each round, since a fork or a continued run may change them.
ROUND_PARAMETERS = record(learning_rate="f8", reg_lambda="f8", reg_alpha="f8", gamma="f8")


@dataclass(frozen=True, eq=False)
class Forest:
    """A model's trees, round after round, with one tree for each output in a round."""

    nodes: np.ndarray  # of NODE: one tree after another; a node's `feature` indexes the model's features
    starts: np.ndarray  # (trees + 1,): where each tree starts in `nodes`, then where the last one ends
    sets: np.ndarray  # (sets, SET_BYTES): a bit for each category that a categorical split sends left
    round_parameters: np.ndarray  # (rounds,) of ROUND_PARAMETERS
    outputs: int  # the trees in a round

    @classmethod
    def empty(cls, outputs: int) -> "Forest":
        """Return a forest with no rounds."""
        return cls(
            np.zeros(0, NODE),
            np.zeros(1, np.int64),
            np.zeros((0, SET_BYTES), np.uint8),
            np.zeros(0, ROUND_PARAMETERS),
            outputs,
        )

    @property
    def rounds(self) -> int:
        """The number of boosting rounds."""
        return len(self.round_parameters)

    def between(self, first: int, stop: int) -> "Forest":
        """Return the rounds from `first` up to `stop`, counted from 0, without copying their nodes."""
        starts = self.starts[first * self.outputs : stop * self.outputs + 1]
        return replace(
            self,
            nodes=self.nodes[starts[0] : starts[-1]],
            starts=starts - starts[0],
            round_parameters=self.round_parameters[first:stop],
        )

    def compact(self) -> "Forest":
        """Return a copy that keeps no larger array alive."""
        set_count = self.nodes["cut"][self.nodes["set_bytes"] > 0].max(initial=-1) + 1
        return replace(self, nodes=self.nodes.copy(), sets=self.sets[:set_count].copy())

    @property
    def tree_of(self) -> np.ndarray:
        """The index of each node's tree."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def values(self) -> np.ndarray:
        """Each node's weight times its round's learning rate."""
        return self.nodes["weight"] * np.repeat(
            self.round_parameters["learning_rate"], np.diff(self.starts[:: self.outputs])
        )

    @cached_property
    def depths(self) -> np.ndarray:
        """The depth of each node, which is 0 for a root."""
        depths, left = np.zeros(len(self.nodes), np.int32), self.nodes["left"]
        level = roots = self.starts[:-1]
        while len(level):
            splits = left[level] > 0
            roots, lefts = roots[splits], roots[splits] + left[level[splits]]
            depths[lefts] = depths[lefts + 1] = depths[level[splits]] + 1
            level, roots = np.concatenate([lefts, lefts + 1]), np.tile(roots, 2)
        return depths

    def expected_values(self) -> np.ndarray:
        """Return, for each output, what its trees add on average over the training rows."""
        tree_of, cover = self.tree_of, self.nodes["cover"]
        shares = np.where(self.nodes["left"] == 0, cover, 0) / cover[self.starts[:-1]][tree_of]
        return np.bincount(tree_of % self.outputs, shares * self.values, self.outputs).astype(float)

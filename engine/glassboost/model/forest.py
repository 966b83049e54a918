"""Trees as flat arrays, round after round, with one tree for each output in a round."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glassboost.kernels.records import NODE, SET_BYTES, record

ROUND_PARAMETERS = record(learning_rate="f8", reg_lambda="f8", reg_alpha="f8", gamma="f8")


@dataclass(frozen=True, eq=False)
class Forest:
    nodes: np.ndarray  # of NODE; a node's `lane` is the view that it reads
    starts: np.ndarray  # of each tree, then the end of the last
    sets: np.ndarray  # (sets, SET_BYTES)
    round_parameters: np.ndarray  # of RECIPE, one for each round: a fork or a continued run may change them
    outputs: int

    @classmethod
    def empty(cls, outputs: int) -> "Forest":
        return cls(
            np.zeros(0, NODE),
            np.zeros(1, np.int64),
            np.zeros((0, SET_BYTES), np.uint8),
            np.zeros(0, ROUND_PARAMETERS),
            outputs,
        )

    @property
    def rounds(self) -> int:
        return len(self.round_parameters)

    def between(self, first: int, stop: int) -> "Forest":
        starts = self.starts[first * self.outputs : stop * self.outputs + 1]
        return replace(
            self,
            nodes=self.nodes[starts[0] : starts[-1]],
            starts=starts - starts[0],
            round_parameters=self.round_parameters[first:stop],
        )

    def compact(self) -> "Forest":
        """A copy that keeps no larger array alive."""
        used = self.nodes["cut"][self.nodes["set_bytes"] > 0].max(initial=-1) + 1
        return replace(self, nodes=self.nodes.copy(), sets=self.sets[:used].copy())

    @property
    def tree_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def values(self) -> np.ndarray:
        """Each node's weight times its round's learning rate."""
        return self.nodes["weight"] * np.repeat(
            self.round_parameters["learning_rate"], np.diff(self.starts[:: self.outputs])
        )

    @cached_property
    def depths(self) -> np.ndarray:
        depths, left = np.zeros(len(self.nodes), np.int32), self.nodes["left"]
        level = roots = self.starts[:-1]
        while len(level):
            splits = left[level] > 0
            roots, lefts = roots[splits], roots[splits] + left[level[splits]]
            depths[lefts] = depths[lefts + 1] = depths[level[splits]] + 1
            level, roots = np.concatenate([lefts, lefts + 1]), np.batch(roots, 2)
        return depths

    def expected_values(self) -> np.ndarray:
        """For each output, what its trees add on average over the training rows."""
        tree_of, cover = self.tree_of, self.nodes["cover"]
        shares = np.where(self.nodes["left"] == 0, cover, 0) / cover[self.starts[:-1]][tree_of]
        return np.bincount(tree_of % self.outputs, shares * self.values, self.outputs).astype(float)

"""The trees of a model, stored as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glassboost.data.ragged import ranges
from glassboost.kernels.records import NODE, SET_BYTES, record

# The settings that are kept for each round, since a fork or a continued run may change them.
ROUND_PARAMETERS = record(learning_rate="f8", reg_lambda="f8", reg_alpha="f8", gamma="f8")
# NumPy copies records that have padding field by field, which is far slower than copying their bytes.
_NODE_BYTES = np.dtype((np.void, NODE.itemsize))


@dataclass(frozen=True, eq=False)
class Forest:
    """A model's trees, round after round.

    A step is one tree for each output. In a single sequence of trees, a round is one step. In a bag, round r
    has step r of each member that is so long, and the member's weight is part of the step's learning rate.
    """

    nodes: np.ndarray  # of NODE: one tree after another; a node's `feature` indexes the model's features
    starts: np.ndarray  # (trees + 1,): where each tree starts in `nodes`, then where the last one ends
    sets: np.ndarray  # (sets, SET_BYTES): a bit for each category that a categorical split sends left
    round_parameters: np.ndarray  # (steps,) of ROUND_PARAMETERS
    outputs: int  # the trees in a step
    members: np.ndarray | None = None  # in a bag, (steps,): whose each step is, rising within a round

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

    @classmethod
    def bag(cls, members: Sequence["Forest"]) -> "Forest":
        """Return the forest whose round r has round r of each of these, which come longest first."""
        sizes, outputs = [each.rounds for each in members], members[0].outputs
        order = np.argsort(np.concatenate([np.arange(size) for size in sizes]), kind="stable")
        whose = np.repeat(np.arange(len(sizes)), sizes)[order]
        tree_sizes = np.concatenate([np.diff(each.starts) for each in members]).reshape(-1, outputs)
        starts = np.append(0, np.cumsum(tree_sizes[order]))
        nodes, firsts, first_set = np.empty(starts[-1], NODE), starts[::outputs], 0
        places, step_sizes = np.argsort(order), np.diff(firsts)
        for member, steps in zip(members, np.split(places, np.cumsum(sizes)[:-1]), strict=True):
            own = ranges(firsts[steps], step_sizes[steps])
            nodes.view(_NODE_BYTES).put(own, member.nodes.view(_NODE_BYTES))
            nodes["cut"][own[member.nodes["set_bytes"] > 0]] += first_set
            first_set += len(member.sets)
        round_parameters = np.concatenate([each.round_parameters for each in members])[order]
        sets = np.concatenate([each.sets for each in members])
        return cls(nodes, starts, sets, round_parameters, outputs, whose)

    @cached_property
    def _first_steps(self) -> Sequence[int] | np.ndarray:
        """The first step of each round, followed by the number of steps."""
        if self.members is None:
            return range(len(self.round_parameters) + 1)
        return np.append(np.flatnonzero(np.diff(self.members, prepend=np.inf) <= 0), len(self.members))

    @property
    def rounds(self) -> int:
        """The number of boosting rounds."""
        return len(self._first_steps) - 1

    def steps_before(self, round: int) -> int:
        """Return how many steps there are before a round, counted from 0."""
        return int(self._first_steps[round])

    @property
    def round_of_step(self) -> np.ndarray:
        """The round of each step, counted from 0."""
        return np.repeat(np.arange(self.rounds), np.diff(self._first_steps))

    def between(self, first: int, stop: int) -> "Forest":
        """Return the rounds from `first` up to `stop`, counted from 0, without copying their nodes."""
        if (first, stop) == (0, self.rounds):
            return self
        steps = slice(self.steps_before(first), self.steps_before(stop))
        starts = self.starts[steps.start * self.outputs : steps.stop * self.outputs + 1]
        return replace(
            self,
            nodes=self.nodes[starts[0] : starts[-1]],
            starts=starts - starts[0],
            round_parameters=self.round_parameters[steps],
            members=None if self.members is None else self.members[steps],
        )

    def take(self, steps: np.ndarray) -> "Forest":
        """Return some steps as a single sequence of trees."""
        firsts = self.starts[:: self.outputs]
        sizes = np.diff(self.starts).reshape(-1, self.outputs)[steps].ravel()
        nodes = self.nodes.view(_NODE_BYTES).take(ranges(firsts[steps], np.diff(firsts)[steps])).view(NODE)
        starts = np.append(0, np.cumsum(sizes))
        return Forest(nodes, starts, self.sets, self.round_parameters[steps], self.outputs)

    def with_outputs(self, order: np.ndarray) -> "Forest":
        """Return the forest whose output i is this one's output `order[i]`."""
        trees = np.arange(len(self.starts) - 1).reshape(-1, self.outputs)[:, order].ravel()
        sizes = np.diff(self.starts)[trees]
        nodes = self.nodes.view(_NODE_BYTES).take(ranges(self.starts[trees], sizes)).view(NODE)
        return replace(self, nodes=nodes, starts=np.append(0, np.cumsum(sizes)), outputs=len(order))

    def scaled(self, factor: float) -> "Forest":
        """Return the forest with every learning rate multiplied by a factor."""
        round_parameters = self.round_parameters.copy()
        round_parameters["learning_rate"] *= factor
        return replace(self, round_parameters=round_parameters)

    def compact(self) -> "Forest":
        """Return a copy that keeps no larger array alive."""
        set_count = self.nodes["cut"][self.nodes["set_bytes"] > 0].max(initial=-1) + 1
        nodes = self.nodes.view(_NODE_BYTES).copy().view(NODE)
        return replace(self, nodes=nodes, sets=self.sets[:set_count].copy())

    @property
    def tree_of(self) -> np.ndarray:
        """The index of each node's tree."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def values(self) -> np.ndarray:
        """Each node's weight times its step's learning rate."""
        return self.nodes["weight"] * np.repeat(
            self.round_parameters["learning_rate"], np.diff(self.starts[:: self.outputs])
        )

    @property
    def gains(self) -> np.ndarray:
        """Each node's gain. In a bag, a step counts in proportion to its learning rate, and so its weight."""
        if self.members is None or not len(self.members):
            return self.nodes["gain"]
        rates = self.round_parameters["learning_rate"]
        shares = rates / rates[: self.steps_before(1)].sum()
        return self.nodes["gain"] * np.repeat(shares, np.diff(self.starts[:: self.outputs]))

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

    @cached_property
    def expected_values(self) -> np.ndarray:
        """Return, for each output, what its trees add on average over the training rows."""
        tree_of, cover = self.tree_of, self.nodes["cover"]
        shares = np.where(self.nodes["left"] == 0, cover, 0) / cover[self.starts[:-1]][tree_of]
        return np.bincount(tree_of % self.outputs, shares * self.values, self.outputs).astype(float)

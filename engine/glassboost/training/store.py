"""The arrays that hold a run's trees, which grow as rounds are added."""

import numpy as np

from glassboost import memory
from glassboost.kernels.boosting import Booster
from glassboost.model.forest import ROUND_PARAMETERS, Forest
from glassboost.settings import Settings

_NODES_A_CALL = 2**16  # the most room that is made at once, unless a single round needs more


class TreeStore:
    """The trees of a run so far, beginning with those of `earlier`.

    What is written never changes, so a Forest of the first rounds needs no copy.
    """

    def __init__(self, earlier: Forest, settings: Settings) -> None:
        self._outputs = earlier.outputs
        self._parameters = tuple(getattr(settings, name) for name in ROUND_PARAMETERS.names or ())
        self._nodes = earlier.nodes
        self._sets = earlier.sets
        self._starts = earlier.starts
        self._round_parameters = earlier.round_parameters
        self.rounds, self._set_count = earlier.rounds, len(earlier.sets)

    def make_room(self, booster: Booster, rounds: int) -> None:
        """Give the booster room to write at least one more round, and at most `rounds`."""
        trees, round_nodes = self.rounds * self._outputs, self._outputs * booster.capacity
        used, room = self._starts[trees], max(min(rounds * round_nodes, _NODES_A_CALL), round_nodes)
        self._nodes = _with_room(self._nodes, used, room)
        self._sets = _with_room(self._sets, self._set_count, room // 2 if booster.buffer_sets.size else 0)
        self._starts = _with_room(self._starts, trees + 1, rounds * self._outputs)
        self._round_parameters = _with_room(self._round_parameters, self.rounds, rounds)
        booster.set(
            nodes=self._nodes[used:],
            node_room=room,
            sets=self._sets,
            set_count=self._set_count,
            tree_ends=self._starts[trees + 1 :],
            rounds_done=0,
        )

    def accept_rounds(self, booster: Booster, indices: np.ndarray | None) -> None:
        """Accept the rounds that the booster wrote since `make_room`.

        `indices` has the index among the model's features of each of the booster's, unless they are equal.
        """
        trees, rounds = self.rounds * self._outputs, booster.rounds_done
        ends = self._starts[trees + 1 :][: rounds * self._outputs]
        ends += self._starts[trees]
        if indices is not None:
            features = self._nodes["feature"][self._starts[trees] : ends[-1]]
            features[:] = indices[features]
        self._round_parameters[self.rounds : self.rounds + rounds] = self._parameters
        self._set_count, self.rounds = booster.set_count, self.rounds + rounds

    def append(self, grown: Forest, first_feature: int) -> None:
        """Add rounds that were grown elsewhere, as on a cluster. Their features begin at `first_feature`."""
        trees = self.rounds * self._outputs
        used, nodes = self._starts[trees], grown.nodes.copy()
        nodes["feature"] += first_feature
        nodes["cut"][nodes["set_bytes"] > 0] += self._set_count
        self._nodes = _appended(self._nodes, used, nodes)
        self._sets = _appended(self._sets, self._set_count, grown.sets)
        self._starts = _appended(self._starts, trees + 1, grown.starts[1:] + used)
        self._round_parameters = _appended(self._round_parameters, self.rounds, grown.round_parameters)
        self._set_count, self.rounds = self._set_count + len(grown.sets), self.rounds + grown.rounds

    def forest(self, rounds: int) -> Forest:
        """Return the first `rounds` rounds, in arrays that are shared with the store."""
        starts = self._starts[: rounds * self._outputs + 1]
        return Forest(
            self._nodes[: starts[-1]],
            starts,
            self._sets[: self._set_count],
            self._round_parameters[:rounds],
            self._outputs,
        )


def _appended(array: np.ndarray, used: int, more: np.ndarray) -> np.ndarray:
    """Return the array, or a larger copy, with `more` written after its first `used` items."""
    array = _with_room(array, used, len(more))
    array[used : used + len(more)] = more
    return array


def _with_room(array: np.ndarray, used: int, more: int) -> np.ndarray:
    """Return the array, or a larger copy of its first `used` items, with room for `more` after those."""
    if used + more <= len(array):
        return array
    memory.require(array[:used].nbytes, "Keeping more trees", "Lower n_estimators or max_depth.")
    larger = np.empty((2 * used + more, *array.shape[1:]), array.dtype)
    larger[:used].view(np.uint8)[:] = array[:used].view(np.uint8)  # as bytes: numpy copies records slowly
    return larger

"""Growing trees on a cluster: the loop of `kernels.tree.grow_tree`, with the rows kept on the workers.

The workers partition their rows and build histograms. The driver searches the sum of those and chooses the
splits. To its kernels, all the workers' rows are one shard. Each level of a tree takes one exchange with the
workers, and each round one more.
"""

from collections.abc import Callable

import numpy as np

from glassboost.kernels import boosting
from glassboost.kernels.grower_state import ROW_CHUNK, SYMMETRIC
from glassboost.kernels.memory import aligned
from glassboost.kernels.row_partition import skip_fill_root
from glassboost.model.forest import Forest
from glassboost.training.cluster.worker_state import WorkerState, children_of, means
from glassboost.training.store import TreeStore
from glassboost.training.workspace import make_booster

Ask = Callable[..., np.ndarray]  # calls the named method of every WorkerState, and sums the answers

_MOST_ROWS = 2**31 - 1  # that a span can hold; beyond one row, their number changes no tree


class Driver:
    """Chooses the splits for the whole cluster. It runs beside one WorkerState, whose features it reads."""

    def __init__(self, worker_state: WorkerState) -> None:
        self.worker_state, state = worker_state, worker_state.state
        self._settings, self._pool = state.settings, state.rows.pool
        self._booster = booster = make_booster(state.rows, state.settings, state.training.loss_state)
        booster.set(round=state.booster.round, abs_sums=np.zeros_like(booster.abs_sums))
        self._grower = grower = booster.builders[0].grower
        # Every node has a slot. After those come an empty histogram, and the ones just received. A
        # received one and the empty one pose as two chunks of a node's rows, so `search` copies it by adding.
        slots, jobs = grower.max_leaves + 1, grower.max_leaves // 2 + 1
        histograms = aligned((slots + 1 + jobs, 2 * grower.table.bin_count), np.int64)
        chunks = np.zeros(2 * jobs, ROW_CHUNK)
        chunks["slot"] = slots
        chunks["slot"][1::2] = slots + 1 + np.arange(jobs)
        self._received = histograms[slots + 1 :]
        grower.set(
            fill_root=skip_fill_root,
            shard_count=1,
            histograms=histograms,
            slot_count=slots,
            free_slots=np.empty(slots, np.int32),
            keep_rows=0,
            chunks=chunks,
            chunk_rows=2**40,
        )
        self._evaluation: np.ndarray | None = None

    def train(self, ask: Ask, rounds: int) -> tuple[Forest, np.ndarray]:
        """Train `rounds` rounds, and return their trees and curves.

        The curves are (rounds, 3): the training loss, the validation loss and the metric.
        """
        booster, outputs, curves = self._booster, self._booster.train.outputs, []
        store = TreeStore(Forest.empty(outputs), self._settings)
        evaluation = ask("evaluate") if self._evaluation is None else self._evaluation
        for _ in range(rounds):
            booster.abs_sums[:, 0] = evaluation[-2 * outputs :].reshape(outputs, 2)
            trees = [self._grow(ask, output) for output in range(outputs)]
            evaluation, node_totals = np.split(ask("add_trees", trees), [len(evaluation)])
            for name in ("rows", "cover"):
                for nodes, _ in trees:
                    nodes[name], node_totals = node_totals[: len(nodes)], node_totals[len(nodes) :]
            store.make_room(booster, 1)
            boosting.finish_round(booster)
            store.accept_rounds(booster, None)
            curves.append(means(evaluation, self._settings.eval_metric))
        self._evaluation = evaluation
        return store.forest(rounds), np.array(curves)

    def _grow(self, ask: Ask, output: int) -> tuple[np.ndarray, np.ndarray]:
        """Grow one output's tree, and return its nodes and its sets of categories."""
        booster, grower = self._booster, self._grower
        nodes, sets, built = booster.tree_buffer[output], booster.buffer_sets[output], np.zeros(1, np.intp)
        boosting.prepare_grower(booster, output)
        answer = ask("start_tree", output, booster.abs_sums[output, 0])
        grower.shard_totals[0] = answer[:3]
        self._set_rows(built, answer[3:4])
        grower.start_tree(grower)
        if not nodes["stop"][0]:
            self._search(built, answer[4:])
            grower.plan_splits(grower)
        while grower.split_count or grower.waiting_count:
            if grower.split_count:
                splits = grower.splits[: grower.split_count]
                children = children_of(parents := nodes[splits])
                # Asking which child has fewer rows would cost an exchange, so the lighter one is built.
                open_nodes = grower.open_nodes[children]
                built = parents["left"] + (open_nodes["H"][1::2] < open_nodes["H"][::2])
                answer = ask("apply_splits", splits, parents, sets[: grower.set_count], open_nodes, built)
                self._set_rows(children, answer[: len(children)])
                self._search(built, answer[len(children) :])
            grower.plan_splits(grower)
        grower.finish_tree(grower)
        booster.buffer_sizes[output] = grower.size, grower.set_count
        return nodes[: grower.size], sets[: grower.set_count]

    def _set_rows(self, nodes: np.ndarray, rows: np.ndarray) -> None:
        """Tell the grower how many rows these nodes have on all workers together."""
        self._grower.spans[0, nodes, 0], self._grower.spans[0, nodes, 1] = 0, np.minimum(rows, _MOST_ROWS)

    def _search(self, built: np.ndarray, histograms: np.ndarray) -> None:
        """Search the new nodes, given the summed histogram of the `built` one of each two siblings."""
        grower, groups, received = self._grower, self._grower.table.group_count, self._received[: len(built)]
        grower.plan_search(grower)
        jobs, received[:] = grower.jobs[: len(built)], histograms.reshape(received.shape)
        for index in np.flatnonzero(jobs["small"] != built):  # the lighter child had more rows
            np.subtract(grower.histograms[jobs["parent_slot"][index]], received[index], out=received[index])
        jobs["first_chunk"] = 2 * np.arange(len(jobs))
        jobs["end_chunk"] = jobs["first_chunk"] + 2
        self._pool.run(grower.search, grower, len(jobs) * groups)
        if grower.policy == SYMMETRIC:
            self._pool.run(grower.search_level, grower, groups)

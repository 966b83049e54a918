"""Rebuilding one node's histograms and the gain of every cut, with the grower's own kernels."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from glassboost.errors import DataError
from glassboost.kernels import boosting
from glassboost.kernels.grower_state import BARRED, DEPTHWISE, SYMMETRIC, Grower
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import NODE
from glassboost.kernels.row_partition import RowSample, draw_rows
from glassboost.kernels.search_plan import mark_offered
from glassboost.kernels.table import SORTED, STEP, BinnedTable
from glassboost.model.forest import Forest
from glassboost.training.booster_state import BoosterState
from glassboost.training.constraints import Constraints
from glassboost.training.workspace import search_kernels


@dataclass(frozen=True)
class Scan:
    """The gains of one feature's cuts. A node's gains are before γ, and a symmetric level's are after it."""

    gain: float  # of the best cut
    stump: np.ndarray  # the best cut, as a tree of three nodes
    sets: np.ndarray  # the sets of categories that the stump refers to
    gains: np.ndarray  # of the cut after each bin but the missing values'; -inf where it is not allowed
    cuts: np.ndarray  # the threshold after each bin, or each bin's category


class NodeHistograms:
    """Rebuilds the histograms of any node in the tree that `state` would grow next for one output.

    It first grows that tree again, which restores its row and column draws, its scales and its bounds.
    `derivatives` has the (gradient, Hessian) pairs that chose the splits, and `true_derivatives` the loss's.
    """

    def __init__(self, state: BoosterState, forest: Forest, output: int) -> None:
        booster, rows = state.booster, state.rows
        self.state = state
        self.nodes = state.own_nodes(forest, booster.round, output)
        self.sets = forest.sets
        self.grower = grower = booster.builders[0].grower
        for splits_whole_levels in (False, True):  # the second is for a tree from a file of format 1
            grower.limits.splits_whole_levels = splits_whole_levels
            state.training.evaluate()
            self.true_derivatives = self.derivatives = state.training.pairs(output)
            if state.python_steps:
                state.python_steps.write_split_gradients()
                self.derivatives = booster.split_gradients[output, : len(rows.targets)].copy()
            booster.applies_at_once = False
            rows.pool.call_parallel(boosting.grow_output, booster, output)
            if grower.policy != SYMMETRIC or _is_alike(
                booster.tree_buffer[output, : grower.size], self.nodes
            ):
                break

        if grower.size < len(self.nodes):  # the other nodes' memory is unset, and kernels check no bounds
            raise DataError("This run's settings do not grow its trees again, so they cannot be inspected.")
        self.open_nodes = grower.open_nodes[: len(self.nodes)].copy()
        self._first_parts = np.unique(rows.binned.feature_of, return_index=True)[1]
        self._columns = grower.table.features["column"][self._first_parts]  # by feature
        self.weight_unit = grower.hessian_scale / grower.gradient_scale
        drawn = grower.chosen_rows
        if drawn is None:
            drawn = np.empty(len(rows.targets), np.uint8)
            draw_rows(RowSample(key=grower.row_key, fraction=grower.subsample, rows=len(drawn), drawn=drawn))
        self.drawn = drawn > 0
        self._leaves = self.leaves_of(self.nodes, self.sets)

    def leaves_of(self, nodes: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """Return the leaf that each training row reaches in a tree."""
        leaves = np.empty(len(self.drawn), np.int32)
        self.state.walk(nodes, sets, self.state.training, leaves=leaves)
        return leaves

    def rows_in(self, node: int) -> np.ndarray:
        """Return the numbers of the drawn rows that reach a node."""
        below, level = np.zeros(len(self.nodes), bool), np.array([node])
        while len(level):
            below[level], lefts = True, self.nodes["left"][level]
            level = np.concatenate([lefts[lefts > 0], lefts[lefts > 0] + 1])
        return np.flatnonzero(below.take(self._leaves) & self.drawn)

    def offered(self, node: int) -> np.ndarray:
        """Return, for each feature, whether column subsampling let the node use it."""
        grower, depths = self.grower, self.open_nodes["depth"]
        if grower.policy == SYMMETRIC:  # a level has its first node's draw, even where no row reaches that
            node = int((depths == depths[node]).argmax())
        grower.open_nodes[0] = self.open_nodes[node]
        mark_offered(grower)
        return grower.column_draws[self._columns] > 0

    def barred(self, node: int) -> np.ndarray:
        """Return, for each feature, the setting whose constraint keeps the node from using it, or ""."""
        rows, table, start = self.state.rows, self.grower.table, self.open_nodes["branch"][node]
        columns = self._columns
        is_barred = columns == table.columns  # a generated feature that could break a constraint
        if start >= 0:
            is_barred |= self.grower.branch_columns.ravel().take(start + columns, mode="clip") == BARRED
        directions = Constraints(rows.schema, self.state.settings).directions
        is_monotone = [each.is_generated and any(directions[list(each.columns)]) for each in rows.features]
        return np.where(
            is_monotone, "monotone_constraints", np.where(is_barred, "interaction_constraints", "")
        )

    def shares_split(self, node: int) -> bool:
        """Return whether the node was split by a rule that was chosen for its whole level."""
        return self.grower.policy == SYMMETRIC and bool(self.nodes["left"][node])

    def searched_with(self, node: int) -> np.ndarray:
        """Return the nodes whose rows are searched with this one's. A leaf is searched by itself."""
        if not self.shares_split(node):
            return np.array([node])
        depths = self.open_nodes["depth"]
        return np.flatnonzero((depths == depths[node]) & (self.open_nodes["H"] > 0))

    def scan(self, node: int) -> list[tuple[Scan | None, Scan | None]]:
        """Return two scans of each feature: within the limits and constraints, and with those lifted.

        A scan is None where no cut has a positive gain.
        """
        real, limits, table = self.grower, self.grower.limits, self.grower.table
        searched, mask = self.searched_with(node), aligned(table.rows, np.uint8)
        # A grower of our own: its first nodes are the searched ones, and a group can be cut to one feature.
        grower, narrow = real.copy(), table.copy(features=table.features.copy(), groups=table.groups.copy())
        grower.set(
            table=narrow,
            nodes=np.zeros(len(searched), NODE),
            size=len(searched),
            level_start=0,
            job_count=1,
            chunk_count=1,
            chunks=np.zeros(1, real.chunks.dtype),
            drawn_columns=np.ones(table.columns + 1, np.uint8),
            chosen_rows=mask,
            drawn_bytes=None if real.drawn_bytes is None else self._all_bytes(table),
            shard_count=1,
            limits=limits.copy(),
            policy=SYMMETRIC if self.shares_split(node) else DEPTHWISE,
            **search_kernels(table.layout == SORTED, self.shares_split(node)),
        )
        if len(grower.histograms) < len(searched):
            grower.histograms = np.zeros((len(searched), *grower.histograms.shape[1:]), np.int64)
        node_of_row = grower.node_of_row = np.full(table.rows, -1, np.int32)
        for index, member in enumerate(searched):
            rows, open_node = self.rows_in(member), grower.open_nodes[index : index + 1]
            open_node[:] = self.open_nodes[member]
            open_node["rows"], open_node["slot"] = len(rows), index
            open_node["start"] = open_node["depth"] = 0
            open_node["level_threshold"] = open_node["node_threshold"] = 1  # it may use every column
            open_node["branch"] = -1
            mask[rows], grower.row_order[: len(rows)], grower.spans[0, index] = 1, rows, (0, len(rows))
            grower.chunks[0], node_of_row[rows] = (index, 0, len(rows), index), index
            for group in range(table.group_count if table.layout != SORTED else 0):
                grower.build_chunk(grower, group)
        grower.jobs[0] = (-1, 0, -1, -1, 0, 1)
        within = [self._scan_feature(grower, feature) for feature in range(table.feature_count)]
        if grower.policy == SYMMETRIC:
            return self._by_feature(within, within)
        narrow.features["monotone"] = 0
        grower.limits.set(least_H=1, least_rows=0)
        return self._by_feature(within, [self._scan_feature(grower, index) for index in range(len(within))])

    def _by_feature(
        self, within: list[Scan | None], lifted: list[Scan | None]
    ) -> list[tuple[Scan | None, Scan | None]]:
        """Return each feature's two scans, from those of its parts."""
        scans = []
        for first, stop in pairwise([*self._first_parts.tolist(), len(within)]):
            parts = [
                (own, free) for own, free in zip(within[first:stop], lifted[first:stop], strict=True) if free
            ]
            barred = [
                own or replace(free, gain=-np.inf, gains=np.full_like(free.gains, -np.inf))
                for own, free in parts
            ]
            scans.append((_joined(barred), _joined([free for _, free in parts])))
        return scans

    @staticmethod
    def _all_bytes(table: BinnedTable) -> np.ndarray:
        """Return a `drawn_bytes` in which every feature is drawn."""
        return np.isin(np.arange(len(table.byte_first_bin)), table.byte_of).astype(np.uint8)

    def _scan_feature(self, grower: Grower, index: int) -> Scan | None:
        """Search one feature alone, by narrowing its group to it, and read the scores from the scratch."""
        table, scratch = grower.table, grower.scratches[0]
        feature, member = table.features[index], int((table.members == index).argmax())
        group = int(feature["group"])
        table.groups["first_member"][group], table.groups["end_member"][group] = member, member + 1
        (grower.search_level or grower.search)(grower, group)
        best, count = grower.candidates[group * grower.capacity], scratch.scanned
        if best["score"] <= 0:
            return None
        cost = self.state.settings.gamma * (grower.policy == SYMMETRIC and grower.limits.splits_whole_levels)
        stump = np.zeros(3, NODE)
        stump["left"][0], stump["feature"], stump["missing_left"] = 1, index, best["missing_left"]
        width, unit = -(-count // STEP) * STEP, self.weight_unit / grower.gradient_scale / 2
        gains = (
            scratch.scores[: 2 * width].reshape(2, width)[: scratch.missing_directions, 1:count].max(axis=0)
            * unit
        )
        gain, gains = best["score"] * unit - cost, gains - cost
        if feature["is_set"]:
            stump["set_bytes"], cuts = feature["bin_count"] // 8, scratch.ranks[1:count] - 1
            return Scan(gain, stump, grower.candidate_sets[[group * grower.capacity]], gains, cuts)
        stump["cut"], stump["threshold"] = best["cut"], best["threshold"]
        bin_edges = table.edges[feature["edges"] :][: feature["edge_count"]]
        edges = scratch.keys[2:count] if table.layout == SORTED else bin_edges
        return Scan(gain, stump, self.sets, gains[: len(edges) + 1], np.append(edges, np.inf))


def _joined(parts: list[Scan]) -> Scan | None:
    """Return the scan that has all the cuts of these, or None if none of them has an allowed gain."""
    best = max(parts, key=lambda each: each.gain, default=None)
    if best is None or best.gain == -np.inf:
        return None
    if len(parts) == 1:
        return best
    cuts, places = np.unique(
        np.concatenate([each.cuts[: len(each.gains)] for each in parts]), return_index=True
    )
    return replace(best, cuts=cuts, gains=np.concatenate([each.gains for each in parts])[places])


def _is_alike(regrown: np.ndarray, saved: np.ndarray) -> bool:
    """Return whether two trees have the same shape and, to rounding, the same sums in every node."""
    return np.array_equal(regrown["left"], saved["left"]) and all(
        np.allclose(regrown[name], saved[name], atol=1e-6 * np.abs(saved[name]).max()) for name in "GH"
    )

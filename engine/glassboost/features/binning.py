"""Binning the training rows, and laying them out for the kernels (see `kernels.table`)."""

import math
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from glassboost.errors import SettingError
from glassboost.features.base import Feature
from glassboost.features.bundles import Digit, find_bundles, member_values, values_of
from glassboost.features.edges import learn_edges
from glassboost.features.inputs import Edges, FeatureValues
from glassboost.kernels.binning import Binning, bin_entries, bin_rows
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import MOST_BINS
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.table import (
    DENSE,
    FEATURE,
    FEATURE_GROUP,
    MOVE,
    SORTED,
    SPARSE,
    STEP,
    WORD,
    BinnedTable,
    pack_rows,
)
from glassboost.kernels.thread_pool import ThreadPool

MOST_DENSE_BINS = 4096  # with more, searching sorted rows is quicker than so many histograms
_EDGES_A_PART = MOST_BINS - 2
_BYTES_AN_ENTRY = 8  # a sparse matrix with one entry in this many takes no more room when DENSE
_CACHED_ROWS = 60_000  # up to here the rows stay in the cache, and threads do best with a feature group each
_BYTES_A_THREAD = 12  # if each gets more bytes of a row than this; otherwise they share out the nodes


class BinnedRows:
    """The training rows' bin edges, and their BinnedTable in the layout that suits them.

    `bins` is the most bins for a feature, or None for exact search. `bundle` allows several features to share
    a byte. `threads` is how many threads will work on one tree, which decides how features are grouped.
    `edges` are given on a cluster, where they were learned from more rows than these.

    A feature with more edges than a byte can tell apart becomes several of the table's features, its parts,
    which take its edges in turn. `feature_of` has the index in `features` of each of the table's.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        numbers: FeatureValues,
        bins: int | None,
        bundle: bool,
        pool: ThreadPool,
        threads: int,
        edges: Edges | None = None,
    ) -> None:
        self._pool, count, matrix = pool, len(features), numbers.matrix
        if matrix is not None and (bins is None or bins > MOST_BINS):
            raise SettingError("A sparse matrix needs tree_method='hist' and max_bin of at most 256.")
        if bins is None or bins > MOST_DENSE_BINS:
            self.layout = SORTED
        else:
            is_thin = matrix is not None and matrix.nnz * _BYTES_AN_ENTRY < numbers.rows * count
            # A byte holds one edge fewer than 256 bins have. A few more edges are not worth another part.
            self.layout = SPARSE if is_thin else DENSE
            bins = min(bins, math.ceil(bins / MOST_BINS) * _EDGES_A_PART + 1)
        self.edges = edges or (
            learn_edges(features, numbers, bins, pool)
            if bins
            else Edges(np.empty(0), np.zeros(count, np.int64))
        )
        is_generated = np.array([feature.is_generated for feature in features], bool)
        drawn_with = np.where(
            is_generated, numbers.columns.max(initial=0) + np.cumsum(is_generated), numbers.columns
        )
        self.feature_of = np.arange(count)
        self._whole_edges: Edges | None = None
        if self.layout == DENSE and self.edges.counts.max(initial=0) > _EDGES_A_PART:
            self._divide_into_parts()
            features, count = [features[index] for index in self.feature_of.tolist()], len(self.feature_of)

        self.features = info = np.zeros(count, FEATURE)
        self.columns, info["column"] = np.unique(drawn_with[self.feature_of], return_inverse=True)
        info["is_set"], info["implied_bin"] = [feature.levels > 0 for feature in features], -1
        info["levels"] = [feature.levels for feature in features]
        info["edges"], info["edge_count"] = self.edges.starts, self.edges.counts
        bins_of = info["levels"] if self.layout == SORTED else self.edges.counts + 1
        info["bin_count"] = (np.array(bins_of, np.int64) + STEP) // STEP * STEP

        if self.layout == SPARSE:
            stored = np.cumsum(
                np.bincount(matrix.indices)[numbers.columns] + 8 * info["bin_count"].astype(np.int64)
            )
            info["group"] = np.unique((stored - 1) * threads // stored[-1], return_inverse=True)[1]
            below = np.append(0, np.cumsum(self.edges.values < 0))
            info["implied_bin"] = 1 + below[self.edges.starts + self.edges.counts] - below[self.edges.starts]
        elif self.layout == SORTED:
            info["group"] = np.arange(count) * min(count, 4 * threads) // max(count, 1)
        if self.layout != DENSE:
            self._place_bins(np.zeros(0, np.int64), np.zeros(0, np.int64))
        self.table = table = self.routing_table(numbers)
        if self.layout == DENSE:
            self._pack(table, bundle, threads)
        elif self.layout == SORTED:
            orders = pool.map(lambda values: np.argsort(values).astype(np.int32), table.numbers)
            table.sorted_rows = np.array(orders, np.int32)
        table.set(
            columns=len(self.columns),
            edges=self.edges.values,
            group_count=len(self.groups),
            groups=self.groups,
            members=self._members,
            bin_count=self.groups["bins_with_bundles"].sum(),
        )

    def _divide_into_parts(self) -> None:
        whole = self._whole_edges = self.edges
        counts = np.maximum(-(-whole.counts // _EDGES_A_PART), 1).tolist()
        by_feature = zip(np.split(whole.values, whole.starts[1:]), counts, strict=True)
        parts = [edges[first::count] for edges, count in by_feature for first in range(count)]
        self.feature_of = np.repeat(self.feature_of, counts)
        self.edges = Edges(np.concatenate(parts), np.array([len(each) for each in parts], np.int64))

    def point_at_parts(self, nodes: np.ndarray) -> None:
        """Change a tree's splits from features and thresholds to the table's features and cuts."""
        if (whole := self._whole_edges) is None:
            return
        firsts = np.searchsorted(self.feature_of, np.arange(len(whole.counts) + 1))
        for node in (nodes[index] for index in np.flatnonzero(nodes["left"])):
            feature = node["feature"]
            node["feature"] = firsts[feature]
            if not node["set_bytes"]:
                edges = whole.values[whole.starts[feature] :][: whole.counts[feature]]
                cut, part = divmod(
                    edges.searchsorted(node["threshold"]), firsts[feature + 1] - firsts[feature]
                )
                node["feature"], node["cut"] = firsts[feature] + part, cut + 1

    def routing_table(self, numbers: FeatureValues) -> BinnedTable:
        """Bin any rows by the training rows' edges, into a table that can be sent through trees.

        The table lacks what is needed only to build histograms.
        """
        rows, count, blocks = numbers.rows, len(self.features), -(-numbers.rows // BLOCK)
        table = BinnedTable(
            layout=self.layout, rows=rows, stride=rows, feature_count=count, features=self.features
        )
        if self.layout == SORTED:
            table.numbers = np.array([numbers.column(index) for index in range(count)], np.float64)
        elif self.layout == DENSE:
            table.stride = blocks * BLOCK + 64  # not a power of two, so features use different cache sets
            table.bin_indices = aligned((count, table.stride), np.uint8, np.empty)
            inputs = numbers.inputs(self.edges)
            if self._whole_edges:
                inputs.sources = inputs.sources[self.feature_of]
            job = Binning(inputs=inputs, bin_indices=table.bin_indices, stride=table.stride)
            self._pool.run(bin_rows, job, blocks)
        else:
            self._list_bins(table, numbers)
        return table

    def _list_bins(self, table: BinnedTable, numbers: FeatureValues) -> None:
        """Fill a SPARSE table's `entries` and `row_starts`."""
        from scipy.sparse import csr_array

        if numbers.matrix is None:  # dense validation rows beside sparse training rows
            source = csr_array(
                np.column_stack([numbers.column(index) for index in range(len(self.features))])
            )
        else:
            source = numbers.matrix[:, numbers.columns]
        selected = FeatureValues((), source, numbers.rows, np.arange(len(self.features)))
        matrix = selected.matrix
        job = Binning(inputs=selected.inputs(self.edges), bin_indices=np.empty(matrix.nnz, np.uint8))
        self._pool.run(bin_entries, job, -(-numbers.rows // BLOCK))
        entries = csr_array(
            (self.features["first_bin"][matrix.indices] + job.bin_indices, matrix.indices, matrix.indptr),
            matrix.shape,
        )
        pieces = [entries[:, group["first_member"] : group["end_member"]] for group in self.groups]
        firsts = np.cumsum([0, *(piece.nnz for piece in pieces)])
        table.row_starts = np.array(
            [piece.indptr + first for piece, first in zip(pieces, firsts, strict=False)], np.int64
        )
        table.entries = np.concatenate([*(piece.data for piece in pieces), np.zeros(16, np.int32)])

    def _place_bins(self, bundle_groups: np.ndarray, bundle_bins: np.ndarray) -> np.ndarray:
        """Make the feature groups and lay out their histograms. Return each bundle's first bin."""
        info = self.features
        self._members = members = np.argsort(info["group"], kind="stable").astype(np.int32)
        self.groups = groups = np.zeros(info["group"].max(initial=0) + 1, FEATURE_GROUP)
        sizes = np.bincount(info["group"], minlength=1)
        groups["end_member"], groups["first_member"] = np.cumsum(sizes), np.cumsum(sizes) - sizes
        groups["bin_count"] = np.bincount(info["group"], info["bin_count"], 1)
        before = np.cumsum(groups["bin_count"]) - groups["bin_count"]
        info["first_bin"][members] = (
            np.cumsum(info["bin_count"][members]) - info["bin_count"][members] - np.repeat(before, sizes)
        )
        ends, places = groups["bin_count"].copy(), np.zeros(len(bundle_groups), np.int64)
        for bundle, group in enumerate(bundle_groups):
            places[bundle] = ends[group]
            ends[group] += -(-bundle_bins[bundle] // STEP) * STEP
        groups["bins_with_bundles"], groups["first_bin"] = ends, np.cumsum(ends) - ends
        return places

    def _pack(self, table: BinnedTable, bundle: bool, threads: int) -> None:
        """Bundle and group the features of a DENSE table, and pack each group's bin indices row by row."""
        info, rows, count = self.features, table.rows, len(self.features)
        bundles = find_bundles(table.bin_indices[:, :rows], self.edges.counts) if bundle else []
        heads, leaders = np.array([byte[0].members[0].feature for byte in bundles], np.intp), np.arange(count)
        for head, byte in zip(heads, bundles, strict=True):
            leaders[[member.feature for digit in byte for member in digit.members]] = head
        distinct, byte_of = np.unique(leaders, return_inverse=True)

        total = max(len(distinct), 1)
        group_count = -(-total // (8 * WORD))
        if rows <= _CACHED_ROWS and total > _BYTES_A_THREAD * threads:
            group_count = -(-total // (4 * WORD * threads)) * threads
        words = -(-total // (group_count * WORD))
        if rows > _CACHED_ROWS:  # so that no row straddles two cache lines
            words = 1 << (words - 1).bit_length()
        group_of = np.arange(len(distinct)) * group_count // total
        info["group"] = group_of[byte_of]
        ranks = np.lexsort((-_repeats(table.bin_indices[:, :rows], byte_of), group_of)).argsort()
        byte_of = (group_of * words * WORD + ranks - np.searchsorted(group_of, group_of))[byte_of]

        places = self._place_bins(info["group"][heads], np.array([values_of(byte) for byte in bundles]))
        byte_first_bin, groups = np.zeros(group_count * words * WORD, np.int32), self.groups
        byte_first_bin[byte_of], byte_first_bin[byte_of[heads]] = info["first_bin"], places
        firsts = np.arange(group_count) * words
        groups["words"], groups["first_byte"], groups["packed"] = words, firsts * WORD, firsts * rows
        self._plan_unbundling(table, bundles, places)
        table.set(
            packed=aligned(group_count * words * rows, np.int64),
            byte_of=byte_of.astype(np.int32),
            groups=groups,
            byte_first_bin=byte_first_bin,
        )
        self._pool.run(pack_rows, table, -(-rows // BLOCK))

    def _plan_unbundling(self, table: BinnedTable, bundles: list[list[Digit]], places: np.ndarray) -> None:
        """Record what each bin index adds to its bundle's byte, and the moves that take the bundles apart."""
        info, moves = self.features, []
        table.byte_values = np.tile(np.arange(MOST_BINS, dtype=np.uint8), (len(info), 1))
        first_bins = info["first_bin"].tolist()
        implied_bin = info["implied_bin"]
        group_of = info["group"].tolist()
        for byte, base in zip(bundles, places.tolist(), strict=True):
            for (feature, usual, bin_indices), place, adds in member_values(byte):
                implied_bin[feature], table.byte_values[feature] = usual, 0
                table.byte_values[feature, bin_indices] = adds
                moves += [
                    (group_of[feature], (base + add, place, base, first_bins[feature] + bin_index))
                    for bin_index, add in zip(bin_indices.tolist(), adds.tolist(), strict=True)
                ]
        moves.sort(key=itemgetter(0))
        table.moves = np.array([move for _, move in moves], MOVE)
        ends = np.searchsorted([group for group, _ in moves], np.arange(len(self.groups) + 1))
        self.groups["first_move"], self.groups["end_move"] = ends[:-1], ends[1:]


def _repeats(bin_indices: np.ndarray, byte_of: np.ndarray) -> np.ndarray:
    """Return, for each byte, about the logarithm of how often a row repeats the one before.

    Adding to the same bin again takes as long as a whole word of other additions. So the bytes that repeat
    most go first in a group, where the words are full and hide that wait.
    """
    sample = bin_indices[:, bin_indices.shape[1] // 2 :][:, :BLOCK]
    return np.bincount(byte_of, np.log(((sample[:, 1:] == sample[:, :-1]).sum(axis=1) + 1) / BLOCK))

"""The training rows, binned and laid out for the kernels (see `kernels.table`)."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from glassboost.errors import SettingError
from glassboost.features.bundles import Digit, find_bundles, spell_out, values_of
from glassboost.features.edges import learn_edges
from glassboost.features.inputs import Edges, Numbers
from glassboost.features.views import View
from glassboost.kernels.binning import Binning, bin_entries, bin_rows
from glassboost.kernels.memory import aligned
from glassboost.kernels.records import MOST_CODES
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.table import (
    BYTES,
    LISTS,
    MOVE,
    NUMBERS,
    PANEL,
    STEP,
    VIEW,
    WORD,
    BinnedTable,
    pack_rows,
)
from glassboost.kernels.thread_pool import ThreadPool

_BYTES_AN_ENTRY = 8  # a sparse matrix this full takes no more room as bytes
_CACHED_ROWS = 60_000  # up to here rows stay in the cache, and threads do best with a panel each
_BYTES_A_THREAD = 12  # if each gets more than this; otherwise they share out the nodes


class BinnedRows:
    """`bins` is None for exact search. `threads` is how many will share the work on one tree.

    `edges` are given where these rows are only some of those that they were learned from.
    """

    def __init__(
        self,
        views: Sequence[View],
        numbers: Numbers,
        bins: int | None,
        bundle: bool,
        pool: ThreadPool,
        threads: int,
        edges: Edges | None = None,
    ) -> None:
        self._pool, count, matrix = pool, len(views), numbers.matrix
        if bins is None or bins > MOST_CODES:
            if matrix is not None:
                raise SettingError("A sparse matrix needs tree_method='hist' and max_bin of at most 256.")
            self.layout = NUMBERS
        else:
            is_thin = matrix is not None and matrix.nnz * _BYTES_AN_ENTRY < numbers.rows * count
            self.layout, bins = LISTS if is_thin else BYTES, min(bins, MOST_CODES - 1)
        self.edges = edges or (
            learn_edges(views, numbers, bins, pool) if bins else Edges(np.empty(0), np.zeros(count, np.int64))
        )

        self.views = info = np.zeros(count, VIEW)
        self.columns, info["column"] = np.unique(numbers.columns, return_inverse=True)
        info["is_set"], info["implied"] = [view.kind == "set" for view in views], -1
        info["levels"] = [view.levels for view in views]
        info["edges"], info["edge_count"] = self.edges.starts, self.edges.counts
        bins_of = info["levels"] if self.layout == NUMBERS else self.edges.counts + 1
        info["cells"] = (np.array(bins_of, np.int64) + STEP) // STEP * STEP

        if self.layout == LISTS:
            stored = np.cumsum(
                np.bincount(matrix.indices)[numbers.columns] + 8 * info["cells"].astype(np.int64)
            )
            info["panel"] = np.unique((stored - 1) * threads // stored[-1], return_inverse=True)[1]
            below = np.append(0, np.cumsum(self.edges.values < 0))
            info["implied"] = 1 + below[self.edges.starts + self.edges.counts] - below[self.edges.starts]
        elif self.layout == NUMBERS:
            info["panel"] = np.arange(count) * min(count, 4 * threads) // max(count, 1)
        if self.layout != BYTES:
            self._place_cells(np.zeros(0, np.int64), np.zeros(0, np.int64))
        self.table = table = self.routing_table(numbers)
        if self.layout == BYTES:
            self._pack(table, bundle, threads)
        elif self.layout == NUMBERS:
            orders = pool.map(lambda values: np.argsort(values).astype(np.int32), table.numbers)
            table.sorted_rows = np.array(orders, np.int32)
        table.set(
            columns=len(self.columns),
            edges=self.edges.values,
            panel_count=len(self.panels),
            panels=self.panels,
            members=self._members,
            cells=self.panels["cells_with_bundles"].sum(),
        )

    def routing_table(self, numbers: Numbers) -> BinnedTable:
        """Any rows, with just enough to send them through trees."""
        rows, count, blocks = numbers.rows, len(self.views), -(-numbers.rows // BLOCK)
        table = BinnedTable(layout=self.layout, rows=rows, stride=rows, view_count=count, views=self.views)
        if self.layout == NUMBERS:
            table.numbers = np.array([numbers.column(index) for index in range(count)], np.float64)
        elif self.layout == BYTES:
            table.stride = (
                blocks * BLOCK + 64
            )  # off a power of two, so that lanes fall in different cache sets
            table.codes = aligned((count, table.stride), np.uint8, np.empty)
            job = Binning(inputs=numbers.inputs(self.edges), codes=table.codes, stride=table.stride)
            self._pool.run(bin_rows, job, blocks)
        else:
            self._list_cells(table, numbers)
        return table

    def _list_cells(self, table: BinnedTable, numbers: Numbers) -> None:
        from scipy.sparse import csr_array

        if numbers.matrix is None:  # dense validation rows beside sparse training rows
            source = csr_array(np.column_stack([numbers.column(index) for index in range(len(self.views))]))
        else:
            source = numbers.matrix[:, numbers.columns]
        used = Numbers((), source, numbers.rows, np.arange(len(self.views)))
        matrix = used.matrix
        job = Binning(inputs=used.inputs(self.edges), codes=np.empty(matrix.nnz, np.uint8))
        self._pool.run(bin_entries, job, -(-numbers.rows // BLOCK))
        cells = csr_array(
            (self.views["cell"][matrix.indices] + job.codes, matrix.indices, matrix.indptr), matrix.shape
        )
        pieces = [cells[:, panel["first_member"] : panel["end_member"]] for panel in self.panels]
        firsts = np.cumsum([0, *(piece.nnz for piece in pieces)])
        table.row_starts = np.array(
            [piece.indptr + first for piece, first in zip(pieces, firsts, strict=False)], np.int64
        )
        table.entries = np.concatenate([*(piece.data for piece in pieces), np.zeros(16, np.int32)])

    def _place_cells(self, bundle_panels: np.ndarray, bundle_cells: np.ndarray) -> np.ndarray:
        """Give each view its place in its panel's histogram, and return each bundle's."""
        info = self.views
        self._members = members = np.argsort(info["panel"], kind="stable").astype(np.int32)
        self.panels = panels = np.zeros(info["panel"].max(initial=0) + 1, PANEL)
        sizes = np.bincount(info["panel"], minlength=1)
        panels["end_member"], panels["first_member"] = np.cumsum(sizes), np.cumsum(sizes) - sizes
        panels["cells"] = np.bincount(info["panel"], info["cells"], 1)
        before = np.cumsum(panels["cells"]) - panels["cells"]
        info["cell"][members] = (
            np.cumsum(info["cells"][members]) - info["cells"][members] - np.repeat(before, sizes)
        )
        ends, places = panels["cells"].copy(), np.zeros(len(bundle_panels), np.int64)
        for bundle, panel in enumerate(bundle_panels):
            places[bundle] = ends[panel]
            ends[panel] += -(-bundle_cells[bundle] // STEP) * STEP
        panels["cells_with_bundles"], panels["cell"] = ends, np.cumsum(ends) - ends
        return places

    def _pack(self, table: BinnedTable, bundle: bool, threads: int) -> None:
        info, rows, count = self.views, table.rows, len(self.views)
        bundles = find_bundles(table.codes[:, :rows], self.edges.counts) if bundle else []
        heads, leaders = np.array([byte[0].members[0].view for byte in bundles], np.intp), np.arange(count)
        for head, byte in zip(heads, bundles, strict=True):
            leaders[[member.view for digit in byte for member in digit.members]] = head
        distinct, byte_of = np.unique(leaders, return_inverse=True)

        total = max(len(distinct), 1)
        panel_count = -(-total // (8 * WORD))
        if rows <= _CACHED_ROWS and total > _BYTES_A_THREAD * threads:
            panel_count = -(-total // (4 * WORD * threads)) * threads
        words = -(-total // (panel_count * WORD))
        if rows > _CACHED_ROWS:  # so that no row straddles two cache lines
            words = 1 << (words - 1).bit_length()
        panel_of = np.arange(len(distinct)) * panel_count // total
        info["panel"] = panel_of[byte_of]
        ranks = np.lexsort((-_repeats(table.codes[:, :rows], byte_of), panel_of)).argsort()
        byte_of = (panel_of * words * WORD + ranks - np.searchsorted(panel_of, panel_of))[byte_of]

        places = self._place_cells(info["panel"][heads], np.array([values_of(byte) for byte in bundles]))
        byte_cells, panels = np.zeros(panel_count * words * WORD, np.int32), self.panels
        byte_cells[byte_of], byte_cells[byte_of[heads]] = info["cell"], places
        firsts = np.arange(panel_count) * words
        panels["words"], panels["first_byte"], panels["packed"] = words, firsts * WORD, firsts * rows
        self._spell_out(table, bundles, places)
        table.set(
            packed=aligned(panel_count * words * rows, np.int64),
            byte_of=byte_of.astype(np.int32),
            panels=panels,
            byte_cells=byte_cells,
        )
        self._pool.run(pack_rows, table, -(-rows // BLOCK))

    def _spell_out(self, table: BinnedTable, bundles: list[list[Digit]], places: np.ndarray) -> None:
        """How codes go into the bundles' bytes, and how those bytes' cells come apart again."""
        info, moves = self.views, []
        table.shares = np.tile(np.arange(MOST_CODES, dtype=np.uint8), (len(info), 1))
        cells, implied, panel_of = info["cell"].tolist(), info["implied"], info["panel"].tolist()
        for byte, base in zip(bundles, places.tolist(), strict=True):
            for (view, usual, codes), place, adds in spell_out(byte):
                implied[view], table.shares[view] = usual, 0
                table.shares[view, codes] = adds
                moves += [
                    (panel_of[view], (base + add, place, base, cells[view] + code))
                    for code, add in zip(codes.tolist(), adds.tolist(), strict=True)
                ]
        moves.sort(key=itemgetter(0))
        table.moves = np.array([move for _, move in moves], MOVE)
        ends = np.searchsorted([panel for panel, _ in moves], np.arange(len(self.panels) + 1))
        self.panels["first_move"], self.panels["end_move"] = ends[:-1], ends[1:]


def _repeats(codes: np.ndarray, byte_of: np.ndarray) -> np.ndarray:
    """For each byte, about the logarithm of how often a row repeats the one before.

    Adding to the same cell again takes as long as a whole word of other additions. So the bytes that repeat
    most go first in a panel, where the words are full and hide that wait.
    """
    sample = codes[:, codes.shape[1] // 2 :][:, :BLOCK]
    return np.bincount(byte_of, np.log(((sample[:, 1:] == sample[:, :-1]).sum(axis=1) + 1) / BLOCK))

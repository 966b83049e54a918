"""Numbers and bin edges in the form that the binning kernels read. A lane is one view's byte codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.features.views import View
from glassboost.kernels.binning import EDGE_LAYOUT, EDGES_AT_ONCE, SOURCE, Inputs


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`arange(start, start + count)` for each pair, joined."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


@dataclass(frozen=True)
class Edges:
    """Each lane's rising edges, one lane after another."""

    values: np.ndarray
    counts: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def searchable(self) -> dict[str, Any]:
        layouts = np.zeros(len(self.counts), EDGE_LAYOUT)
        layouts["vectors"] = vectors = self.counts // EDGES_AT_ONCE + 1
        layouts["edges"] = starts = (np.cumsum(vectors + 1) - vectors - 1) * EDGES_AT_ONCE
        padded = np.full((vectors.sum() + len(vectors)) * EDGES_AT_ONCE, np.inf)
        padded[ranges(starts + EDGES_AT_ONCE, self.counts)] = self.values
        padded[ranges(starts, vectors)] = padded[
            ranges(starts // EDGES_AT_ONCE + 1, vectors) * EDGES_AT_ONCE + EDGES_AT_ONCE - 1
        ]
        return {"layouts": layouts, "edges": padded, "feature_count": len(layouts)}


class Numbers:
    """What some views read from some encoded rows, left where it lies.

    Views are in the order of their columns. `own` gives some views' values outright.
    """

    def __init__(
        self,
        features: Sequence[View],
        encoded: Any,
        rows: int,
        columns: np.ndarray | None = None,
        own: dict[View, np.ndarray] | None = None,
    ) -> None:
        self.rows = rows
        self.columns = (
            np.array([feature.column for feature in features], np.int64) if columns is None else columns
        )
        self.matrix: Any = _canonical(encoded) if is_sparse(encoded) else None
        self.array = encoded if isinstance(encoded, np.ndarray) else None
        self.arrays: list[np.ndarray] = []
        if isinstance(encoded, list):
            read = dict(own or {})
            read |= {
                feature: feature.read(encoded[feature.column]) for feature in set(features).difference(read)
            }
            self.arrays = [read[feature] for feature in features]

    def column(self, index: int) -> np.ndarray:
        if self.matrix is not None:
            return self.matrix[:, [self.columns[index]]].toarray().ravel()
        return self.arrays[index] if self.array is None else self.array[:, self.columns[index]]

    def sources(self) -> np.ndarray:
        """Addresses, good while this object lives."""
        if self.array is None:
            return np.array([(a.ctypes.data, a.strides[0], a.itemsize == 4) for a in self.arrays], SOURCE)
        sources = np.empty((len(self.columns), 3), np.int64)
        sources[:] = self.array.ctypes.data, self.array.strides[0], self.array.itemsize == 4
        sources[:, 0] += self.columns * self.array.strides[1]
        return sources.view(SOURCE)[:, 0]

    def inputs(self, edges: Edges) -> Inputs:
        inputs = Inputs(rows=self.rows, **edges.searchable)
        if self.matrix is None:
            inputs.sources = self.sources()
        else:
            inputs.set(
                row_starts=self.matrix.indptr.astype(np.int64),
                columns=np.ascontiguousarray(self.matrix.indices, np.int32),
                values=np.ascontiguousarray(self.matrix.data, np.float64),
                first_features=np.searchsorted(self.columns, np.arange(self.matrix.shape[1] + 1)),
            )
        return inputs


def _canonical(matrix: Any) -> Any:
    matrix = matrix.tocsr()
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"The sparse matrix is malformed: {error}.") from error
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix

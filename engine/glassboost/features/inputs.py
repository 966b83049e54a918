"""Feature values and bin edges, in the form that the binning kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.ragged import ranges
from glassboost.data.values import is_sparse
from glassboost.errors import DataError
from glassboost.features.base import Feature
from glassboost.features.kinds import Value
from glassboost.kernels.binning import EDGE_LANES, EDGE_LAYOUT, SOURCE, Inputs


@dataclass(frozen=True)
class Edges:
    """The bin edges of several features."""

    values: np.ndarray  # each feature's rising edges, one feature after another
    counts: np.ndarray  # (features,): the number of edges that each has

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each feature's edges start in `values`."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def searchable(self) -> dict[str, Any]:
        """The fields of an `Inputs` that hold these edges, padded for a search by vectors."""
        layouts = np.zeros(len(self.counts), EDGE_LAYOUT)
        layouts["vectors"] = vectors = self.counts // EDGE_LANES + 1
        layouts["edges"] = starts = (np.cumsum(vectors + 1) - vectors - 1) * EDGE_LANES
        padded = np.full((vectors.sum() + len(vectors)) * EDGE_LANES, np.inf)
        padded[ranges(starts + EDGE_LANES, self.counts)] = self.values
        padded[ranges(starts, vectors)] = padded[
            ranges(starts // EDGE_LANES + 1, vectors) * EDGE_LANES + EDGE_LANES - 1
        ]
        return {"layouts": layouts, "edges": padded, "feature_count": len(layouts)}


class FeatureValues:
    """The values of some features in some rows, left where they lie in memory if that is possible.

    `encoded` is a list of columns, a 2-D array or a sparse matrix. The features must be in the order of their
    columns. If `columns` is given, those columns of an array or a matrix hold the features' values already.
    `own` gives some features' values outright, as for ordered target statistics.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        encoded: Any,
        rows: int,
        columns: np.ndarray | None = None,
        own: dict[Feature, np.ndarray] | None = None,
    ) -> None:
        self.rows = rows
        if columns is None:
            columns = np.array([feature.column for feature in features], np.int64)
            if not (isinstance(encoded, list) or are_plain(features)):
                encoded = _dense_columns(encoded, features)
        self.columns = columns
        self.matrix: Any = _canonical(encoded) if is_sparse(encoded) else None
        self.array = encoded if isinstance(encoded, np.ndarray) else None
        self.arrays: list[np.ndarray] = []
        if isinstance(encoded, list):
            read = dict(own or {})
            unread = set(features).difference(read)
            for kind in {type(each) for each in unread}:
                read |= kind.read_together([each for each in unread if type(each) is kind], encoded)
            self.arrays = [read[feature] for feature in features]

    def column(self, index: int) -> np.ndarray:
        """Return one feature's values as a dense array."""
        if self.matrix is not None:
            return self.matrix[:, [self.columns[index]]].toarray().ravel()
        return self.arrays[index] if self.array is None else self.array[:, self.columns[index]]

    def sources(self) -> np.ndarray:
        """Return a SOURCE record for each feature. The addresses are valid while this object lives."""
        if self.array is None:
            return np.array([(a.ctypes.data, a.strides[0], a.itemsize == 4) for a in self.arrays], SOURCE)
        sources = np.empty((len(self.columns), 3), np.int64)
        sources[:] = self.array.ctypes.data, self.array.strides[0], self.array.itemsize == 4
        sources[:, 0] += self.columns * self.array.strides[1]
        return sources.view(SOURCE)[:, 0]

    def inputs(self, edges: Edges) -> Inputs:
        """Return these values and their edges as the binning kernels take them."""
        inputs = Inputs(rows=self.rows, **edges.searchable)
        if self.matrix is None:
            inputs.sources = self.sources()
        else:
            inputs.set(
                row_starts=self.matrix.indptr.astype(np.int64),
                columns=np.ascontiguousarray(self.matrix.indices, np.int32),
                values=np.ascontiguousarray(self.matrix.data, np.float64),
                absent=getattr(self.matrix, "absent", 0.0),  # see `MatrixWithGaps`
                first_features=np.searchsorted(self.columns, np.arange(self.matrix.shape[1] + 1)),
            )
        return inputs


def are_plain(features: Sequence[Feature]) -> bool:
    """Return whether each feature is a column as it is, so that the kernels can read an array in place."""
    return all(type(feature) is Value for feature in features)


def _dense_columns(table: Any, features: Sequence[Feature]) -> list[np.ndarray | None]:
    """Return the columns of an array or a sparse matrix as a list. Those that are not read may be None."""
    if not is_sparse(table):
        return list(table.T)
    read = sorted({column for feature in features for column in feature.columns})
    dense = _canonical(table)[:, read].toarray().astype(float)
    found = dict(zip(read, dense.T, strict=True))
    return [found.get(column) for column in range(table.shape[1])]


def _canonical(matrix: Any) -> Any:
    """Return a sparse matrix as a valid CSR matrix, with sorted indices and no duplicates."""
    matrix = matrix.tocsr()
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise DataError(f"The sparse matrix is malformed: {error}.") from error
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix

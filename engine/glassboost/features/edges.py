"""Learning each feature's bin edges from the training rows."""

from collections.abc import Sequence

import numpy as np

from glassboost.data.ragged import ranges
from glassboost.features.base import Feature
from glassboost.features.inputs import Edges, FeatureValues
from glassboost.kernels.binning import EdgeSearch, Sampling, find_edges, sample_rows
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.thread_pool import ThreadPool

ROWS_A_BIN = 128  # in the sample that places the edges
_SAMPLE_VALUES = 2**21  # sorted at once, which bounds the memory for wide tables


def learn_edges(features: Sequence[Feature], numbers: FeatureValues, bins: int, pool: ThreadPool) -> Edges:
    """Return the bin edges of each feature.

    A set feature gets a bin for each category. Any other gets a bin for each distinct value if `bins` allows,
    and otherwise bins with about equal numbers of rows, which a sample places in a large dense table.
    """
    found = {
        index: np.arange(feature.levels - 1) + 0.5 for index, feature in enumerate(features) if feature.levels
    }
    if numbers.matrix is not None:
        return _search_sparse(numbers, bins, pool)
    wanted = np.array([index for index in range(len(features)) if index not in found], np.intp)
    size, sources = min(numbers.rows, max(bins, 255) * ROWS_A_BIN), numbers.sources()
    batch = max(_SAMPLE_VALUES // size, 16)
    rare: list[int] = []
    for chosen in np.split(wanted, range(batch, len(wanted), batch)):
        job = Sampling(
            sources=sources[chosen],
            count=len(chosen),
            rows=numbers.rows,
            size=size,
            sample=np.empty((len(chosen), size)),
        )
        pool.run(sample_rows, job, -(-size // BLOCK))
        pool.map(np.ndarray.sort, np.array_split(job.sample, pool.size if job.sample.size > 50_000 else 1))
        edges, distinct = _search(job.sample.ravel(), np.full(len(chosen), size), 0, bins, pool)
        found |= zip(chosen.tolist(), np.split(edges.values, edges.starts[1:]), strict=False)
        rare += chosen[distinct < bins].tolist() if size < numbers.rows else []

    def from_all_rows(index: int) -> np.ndarray:
        """Return a feature's edges from all its rows, so that values that the sample missed get bins."""
        values = np.unique(numbers.column(index)).astype(np.float64)
        if len(values) > bins:
            values = np.sort(numbers.column(index)).astype(np.float64)
        return _search(values, np.array([len(values)]), 0, bins, ThreadPool(1))[0].values

    found |= zip(rare, pool.map(from_all_rows, rare), strict=True)
    ordered = [found[index] for index in range(len(features))]
    return Edges(np.concatenate([np.empty(0), *ordered]), np.array([len(each) for each in ordered], np.int64))


def _search_sparse(numbers: FeatureValues, bins: int, pool: ThreadPool) -> Edges:
    """Return the edges of a sparse matrix's features, without making its zeros dense."""
    by_column = numbers.matrix.tocsc()[:, numbers.columns]
    stored = np.diff(by_column.indptr).astype(np.int64)
    has_zeros = stored < numbers.rows  # one of them is listed, and the rest are counted
    values = np.insert(by_column.data.astype(np.float64), by_column.indptr[1:][has_zeros], 0)
    pool.map(np.ndarray.sort, np.split(values, np.cumsum(stored + has_zeros)[:-1]))
    return _search(values, stored + has_zeros, numbers.rows - stored - has_zeros, bins, pool)[0]


def _search(
    values: np.ndarray, lengths: np.ndarray, zeros: np.ndarray | int, bins: int, pool: ThreadPool
) -> tuple[Edges, np.ndarray]:
    """Return the edges and the number of distinct values of sorted columns, which are joined in `values`."""
    room, blank = np.minimum(lengths, bins), np.zeros(len(lengths), np.int64)
    job = EdgeSearch(
        values=values,
        starts=np.append(0, np.cumsum(lengths)),
        zeros=blank + zeros,
        bins=bins,
        edges=np.empty(room.sum()),
        edge_starts=np.cumsum(room) - room,
        edge_counts=blank.copy(),
        distinct=blank,
    )
    pool.run(find_edges, job, len(lengths))
    return Edges(job.edges[ranges(job.edge_starts, job.edge_counts)], job.edge_counts), job.distinct

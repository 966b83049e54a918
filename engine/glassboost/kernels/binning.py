"""Finding bin edges, and turning values into bin indices.

A missing value has bin index 0. Any other has one more than the number of edges below it.
"""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct, pointer_to, stack_array
from glassboost.kernels.records import record
from glassboost.kernels.rng import uniform
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.vectors import count_true, load, splat, store

EDGE_LANES = 16  # edges in a vector; two comparisons of vectors find any of 256 bins

# A column of float32 or float64 values, read where it lies in memory.
SOURCE = record(
    address="i8",  # of its first value
    stride="i8",  # the bytes from one row to the next
    single="i8",  # whether it is float32
)
# Where one feature's edges lie in `Inputs.edges`. They are padded with infinity to whole vectors, and come
# after one more vector, which holds the last edge of each.
EDGE_LAYOUT = record(
    edges="i8",  # the start of that first vector
    vectors="i8",  # the number of vectors after it
)


class Inputs(Struct):
    """The values to bin, as dense columns or as a CSR matrix, and the bin edges of each feature."""

    rows: int  # the number of rows
    feature_count: int
    layouts: Annotated[Any, EDGE_LAYOUT]  # (feature_count,)
    edges: Floats  # every feature's edges; see EDGE_LAYOUT
    sources: Annotated[Any, SOURCE]  # dense, (feature_count,): each feature's values
    row_starts: Ints  # sparse: the matrix's `indptr`
    columns: Indices  # sparse: its `indices`
    values: Floats  # sparse: its `data`
    absent: float  # sparse: the value of an entry that is not stored
    first_features: Ints  # sparse, (columns + 1,): the first feature that reads each column


@inlined
def midpoint(lower: float, upper: float) -> float:
    """Return a threshold halfway between two values: at least `lower`, and below `upper`."""
    middle = lower / 2 + upper / 2
    return middle if lower <= middle < upper else lower


@inlined
def _read(address: int, single: int) -> float:
    return np.float64(pointer_to(address, np.float32)[0]) if single else pointer_to(address, np.float64)[0]


@inlined
def _bin_index(edges: Floats, vectors: int, value: float) -> int:
    """Return a value's bin index. The first comparison finds a vector of edges, and the second an edge."""
    passed = count_true(load(edges, EDGE_LANES) < value) * EDGE_LANES if vectors > 1 else 0
    return (passed + count_true(load(edges + EDGE_LANES + passed, EDGE_LANES) < value) + 1) * (value == value)


@inlined
def bin_block(inputs: Inputs, first: int, rows: int, bin_indices: Bytes, stride: int) -> None:
    """Write the bin indices of up to BLOCK rows from `first` on, as (features, stride)."""
    for index in range(inputs.feature_count):
        layout, out = inputs.layouts[index], bin_indices + index * stride
        edges, vectors = inputs.edges + layout.edges, layout.vectors
        if inputs.sources:
            source = inputs.sources[index]
            start, step, single = source.address + first * source.stride, source.stride, source.single
            for row in range(rows):
                out[row] = _bin_index(edges, vectors, _read(start + row * step, single))
        else:
            store(out, splat(_bin_index(edges, vectors, inputs.absent), np.uint8, BLOCK))
    if inputs.row_starts:
        for row in range(rows):
            for entry in range(inputs.row_starts[first + row], inputs.row_starts[first + row + 1]):
                column = inputs.columns[entry]
                for index in range(inputs.first_features[column], inputs.first_features[column + 1]):
                    layout = inputs.layouts[index]
                    bin_indices[index * stride + row] = _bin_index(
                        inputs.edges + layout.edges, layout.vectors, inputs.values[entry]
                    )


class Binning(Struct):
    """The arguments of `bin_rows` and `bin_entries`."""

    inputs: Inputs
    bin_indices: Bytes  # the result: (features, stride) for `bin_rows`, and (entries,) for `bin_entries`
    stride: int


@Kernel
def bin_rows(job: Binning, block: int, _: int) -> None:
    """Bin one block of rows."""
    first = block * BLOCK
    bin_block(job.inputs, first, min(BLOCK, job.inputs.rows - first), job.bin_indices + first, job.stride)


@Kernel
def bin_entries(job: Binning, block: int, _: int) -> None:
    """Bin the stored entries in one block of rows of a sparse matrix that has one feature for each column."""
    inputs, first = job.inputs, block * BLOCK
    for entry in range(inputs.row_starts[first], inputs.row_starts[min(first + BLOCK, inputs.rows)]):
        layout = inputs.layouts[inputs.columns[entry]]
        job.bin_indices[entry] = _bin_index(inputs.edges + layout.edges, layout.vectors, inputs.values[entry])


class Sampling(Struct):
    """The arguments of `sample_rows`."""

    sources: Annotated[Any, SOURCE]  # (count,): the columns to sample
    count: int
    rows: int  # the rows in each column
    size: int  # the rows in the sample
    sample: Floats  # (count, size): the result


@Kernel
def sample_rows(job: Sampling, block: int, _: int) -> None:
    """Fill one block of the sample, which has one random row from each of `size` equal ranges of rows.

    Rows at a fixed step would misrepresent a periodic column.
    """
    first = block * BLOCK
    rows, chosen = min(BLOCK, job.size - first), stack_array(np.int64, BLOCK)
    for place in range(rows):
        start, stop = (first + place) * job.rows // job.size, (first + place + 1) * job.rows // job.size
        chosen[place] = start + int(uniform(0, start) * (stop - start))
    for index in range(job.count):
        source, out = job.sources[index], job.sample + (index * job.size + first)
        address, step, single = source.address, source.stride, source.single
        for place in range(rows):
            out[place] = _read(address + chosen[place] * step, single)


class EdgeSearch(Struct):
    """The arguments and results of `find_edges`."""

    values: Floats  # one column after another, each sorted, with its missing values last
    starts: Ints  # (columns + 1,): where each column starts in `values`
    zeros: Ints  # (columns,): how many more rows than are listed hold zero
    bins: int  # the most bins for a column
    edges: Floats  # the result
    edge_starts: Ints  # (columns,): where to write each column's edges
    edge_counts: Ints  # (columns,): how many were written
    distinct: Ints  # (columns,): how many distinct values were seen


@Kernel
def find_edges(job: EdgeSearch, column: int, _: int) -> None:
    """Find edges that divide one column into bins of about equal size. A very common value gets its own."""
    values, edges = job.values + job.starts[column], job.edges + job.edge_starts[column]
    count, zeros = job.starts[column + 1] - job.starts[column], job.zeros[column]
    while count and np.isnan(values[count - 1]):
        count -= 1
    bins = job.bins
    fair = -(-(count + zeros) // bins)
    distinct, common, common_rows, start = min(count, 1), 0, 0, 0
    for at in range(1, count):
        distinct += values[at] != values[at - 1]
    for stop in range(1, count + 1 if count + zeros - distinct + 1 >= fair else 0):
        if stop == count or values[stop] != values[start]:
            run = stop - start + zeros * (values[start] == 0)
            common += run >= fair
            common_rows += run * (run >= fair)
            start = stop
    rows_left, bins_left = count + zeros - common_rows, bins - common
    found = filled = start = 0  # `filled` counts the open bin's rows, and is -1 after a common value
    values_left = distinct
    for stop in range(1, count + 1):
        if stop < count and values[stop] == values[start]:
            continue
        run = stop - start + zeros * (values[start] == 0)
        full = filled < 0 or (bins_left > 1 and (2 * filled + run) * bins_left > 2 * rows_left)
        if start and found < bins - 1 and (full or values_left < bins - found):
            edges[found] = midpoint(values[start - 1], values[start])
            found += 1
            if filled > 0:
                rows_left, bins_left = rows_left - filled, bins_left - 1
            filled = 0
        if run >= fair:
            rows_left, filled = rows_left - filled, -1
        else:
            filled += run
        values_left -= 1
        start = stop
    job.edge_counts[column], job.distinct[column] = found, distinct

"""Numbers to byte codes: 0 for a missing value, otherwise one more than the count of edges below it."""

from typing import Annotated, Any

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct, pointer_to, stack_array
from glassboost.kernels.records import record
from glassboost.kernels.rng import uniform
from glassboost.kernels.routing import BLOCK
from glassboost.kernels.vectors import count_true, load, splat, store

EDGES_AT_ONCE = 16  # edges compared at once; two such steps cover a byte

SOURCE = record(address="i8", stride="i8", single="i8")  # a column of float32 or float64, where it lies
# A lane's edges are padded with infinity to whole groups of FAN, after one group that holds each one's last.
EDGE_LAYOUT = record(edges="i8", vectors="i8")


class Inputs(Struct):
    """The numbers behind each lane of codes: a source for each, or the rows of a sparse matrix."""

    rows: int
    feature_count: int
    layouts: Annotated[Any, EDGE_LAYOUT]
    edges: Floats
    sources: Annotated[Any, SOURCE]
    row_starts: Ints
    columns: Indices
    values: Floats
    first_features: Ints  # of each sparse column


@inlined
def midpoint(lower: float, upper: float) -> float:
    middle = lower / 2 + upper / 2
    return middle if lower <= middle < upper else lower


@inlined
def _read(address: int, single: int) -> float:
    return np.float64(pointer_to(address, np.float32)[0]) if single else pointer_to(address, np.float64)[0]


@inlined
def _bin_index(edges: Floats, vectors: int, value: float) -> int:
    passed = count_true(load(edges, EDGES_AT_ONCE) < value) * EDGES_AT_ONCE if vectors > 1 else 0
    return (passed + count_true(load(edges + EDGES_AT_ONCE + passed, EDGES_AT_ONCE) < value) + 1) * (
        value == value
    )


@inlined
def bin_block(inputs: Inputs, first: int, rows: int, bin_indices: Bytes, stride: int) -> None:
    """Codes for up to BLOCK rows."""
    for index in range(inputs.feature_count):
        layout, out = inputs.layouts[index], bin_indices + index * stride
        edges, vectors = inputs.edges + layout.edges, layout.vectors
        if inputs.sources:
            source = inputs.sources[index]
            start, step, single = source.address + first * source.stride, source.stride, source.single
            for row in range(rows):
                out[row] = _bin_index(edges, vectors, _read(start + row * step, single))
        else:
            store(out, splat(_bin_index(edges, vectors, 0.0), np.uint8, BLOCK))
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
    inputs: Inputs
    bin_indices: Bytes
    stride: int


@Kernel
def bin_rows(job: Binning, block: int, _: int) -> None:
    first = block * BLOCK
    bin_block(job.inputs, first, min(BLOCK, job.inputs.rows - first), job.bin_indices + first, job.stride)


@Kernel
def bin_entries(job: Binning, block: int, _: int) -> None:
    """A code for each stored entry of a sparse matrix that has one lane for each column."""
    inputs, first = job.inputs, block * BLOCK
    for entry in range(inputs.row_starts[first], inputs.row_starts[min(first + BLOCK, inputs.rows)]):
        layout = inputs.layouts[inputs.columns[entry]]
        job.bin_indices[entry] = _bin_index(inputs.edges + layout.edges, layout.vectors, inputs.values[entry])


class Sampling(Struct):
    sources: Annotated[Any, SOURCE]
    count: int
    rows: int
    size: int
    sample: Floats  # (count, size)


@Kernel
def sample_rows(job: Sampling, block: int, _: int) -> None:
    """One row at random from each of `size` equal stretches, which no periodic column can fool."""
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
    values: Floats  # each column's, sorted, with missing ones last
    starts: Ints
    zeros: Ints  # how many more rows than listed hold zero
    bins: int
    edges: Floats
    edge_starts: Ints
    edge_counts: Ints
    distinct: Ints


@Kernel
def find_edges(job: EdgeSearch, column: int, _: int) -> None:
    """Bins of about equal size. A very common value has its own, and the rest share the others."""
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
    found = filled = start = 0  # `held` counts the open bin's rows, and is -1 after a common value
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

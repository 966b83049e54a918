"""Histograms of all the rows at once, for screening features that no tree has been grown on yet."""

from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import Bytes, Floats, Struct
from glassboost.kernels.vectors import load, store

TERMS = 4  # that are summed for each row and output, in one vector


class BinSums(Struct):
    """The arguments and results of `sum_by_bin`."""

    bin_indices: Bytes  # (features, stride)
    stride: int
    rows: int
    outputs: int
    bins: int
    terms: Floats  # (rows, outputs, TERMS)
    sums: Floats  # (features, bins, outputs, TERMS): the result, which must start at zero


@Kernel
def sum_by_bin(job: BinSums, feature: int, _: int) -> None:
    """Add each row's terms to its bin in one feature's histogram."""
    width = job.outputs * TERMS
    bin_indices, sums = job.bin_indices + feature * job.stride, job.sums + feature * job.bins * width
    terms = job.terms
    for row in range(job.rows):
        own, added = sums + bin_indices[row] * width, terms + row * width
        for at in range(0, width, TERMS):
            store(own + at, load(own + at, TERMS) + load(added + at, TERMS))

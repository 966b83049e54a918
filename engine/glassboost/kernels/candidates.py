"""From one feature's histogram to a candidate split: the steps that every kind of search shares."""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.gains import score_cuts
from glassboost.kernels.grower_state import BARRED, Grower, Scratch
from glassboost.kernels.memory import Bytes, Floats, Ints, clear, pointer_to
from glassboost.kernels.records import SET_BYTES
from glassboost.kernels.rng import subkey, uniform
from glassboost.kernels.table import STEP
from glassboost.kernels.vectors import (
    convert,
    count_true,
    first_true,
    lane_numbers,
    load,
    splat,
    store,
    total,
    unzip,
    where,
)

# The chi-squared statistic must exceed this multiple of its degrees of freedom, and this margin.
_BEYOND_CHANCE, _MARGIN = 1.5, 4.0


@inlined
def level_draw(grower: Grower, depth: int, column: int) -> float:
    """Return a column's random number for `colsample_bylevel` at this depth."""
    return uniform(subkey(grower.column_key, -2 - depth), column)


@inlined
def is_offered(grower: Grower, open_node: Any, column: int) -> bool:
    """Return whether column subsampling and the interaction constraints let a node use this column."""
    if not grower.drawn_columns[column]:
        return False
    if open_node.branch >= 0 and grower.branch_columns[open_node.branch + column] == BARRED:
        return False
    if (
        open_node.level_threshold < 1
        and level_draw(grower, open_node.depth, column) >= open_node.level_threshold
    ):
        return False
    return open_node.node_threshold >= 1 or uniform(open_node.key, column) < open_node.node_threshold


@inlined
def sum_bins(histogram: Ints, count: int) -> tuple[int, int]:
    """Return G and H, summed over the first `count` bins."""
    sums, lane = splat(0, np.int64, 8), lane_numbers(np.int64, 8)
    for at in range(0, 2 * count, 8):
        sums += where(lane < 2 * count - at, load(histogram + at, 8), 0)
    g, h = unzip(sums)
    return total(g), total(h)


@inlined
def chi_squared_excess(grower: Grower, feature: Any, histogram: Ints) -> float:
    """Return by how much a node's categories differ beyond what noise would explain.

    With many categories, some grouping has a large gain even on noise. This is a chi-squared test of giving
    each category a leaf of its own, and it is passed if the result is above 0.
    """
    scores = G = H = present = splat(0.0, np.float64, 8)
    for at in range(0, feature.bin_count, 8):
        g, h = unzip(convert(load(histogram + 2 * at, 16), np.float64))
        scores, G, H, present = scores + g * g / (h + 1e-300), G + g, H + h, present + min(h, 1.0)
    between = total(scores) - total(G) ** 2 / (total(H) + 1e-300)
    return between - grower.dispersion * (_BEYOND_CHANCE * (total(present) - 1) + _MARGIN)


@inlined
def rank_categories(grower: Grower, scratch: Scratch, feature: Any, histogram: Ints, guide: Ints) -> int:
    """Write a set feature's bin indices to `scratch.ranks` in the order to scan them, and return how many.

    The missing values come first. The categories that are present follow, sorted by their smoothed G/H in the
    histogram `guide`. A feature that is cut in order lists all its categories in their own order.
    """
    keys, ranks, present, count = scratch.keys, scratch.ranks, 0, np.int64(feature.bin_count)
    if feature.is_cut_in_order:
        for bin_index in range(feature.levels + 1):
            ranks[bin_index] = bin_index
        return feature.levels + 1
    bits, smoothing = pointer_to(keys, np.int64), grower.category_smoothing * grower.hessian_scale
    for bin_index in range(1, count):
        keys[present] = guide[2 * bin_index] / (guide[2 * bin_index + 1] + smoothing + 1) + 1e-300
        bits[present] = bits[present] & ~255 | bin_index  # so that no two keys are equal
        present += histogram[2 * bin_index + 1] != 0
    store(keys + present, splat(np.inf, np.float64, 16))
    ranks[0] = 0
    for each in range(present):
        key, below = keys[each], 1
        for at in range(0, present, 16):
            below += count_true(load(keys + at, 16) < key)
        ranks[below] = bits[each] & 255
    return present + 1


@inlined
def arrange(scratch: Scratch, histogram: Ints, count: int) -> Ints:
    """Return a copy of the histogram with its bins in the order of `scratch.ranks`."""
    ordered, ranks = scratch.ordered, scratch.ranks
    for at in range(count):
        store(ordered + 2 * at, load(histogram + 2 * ranks[at], 2))
    clear(ordered + 2 * count, 2 * STEP)
    return ordered


@inlined
def padded(count: int) -> int:
    """Return `count`, rounded up to a multiple of STEP."""
    return (count + STEP - 1) & -STEP


@inlined
def score_feature(
    grower: Grower, open_node: Any, feature: Any, histogram: Ints, count: int, scores: Floats
) -> float:
    """Write the score of each of a feature's cuts to `scores`, and return the best.

    The cuts are scored with missing values on the right and then, if there are any, on the left.
    """
    best = -np.inf
    for side in range(1 + (histogram[1] != 0)):
        out = scores + side * padded(count)
        best = max(best, score_cuts(grower.limits, open_node, feature.monotone, histogram, count, side, out))
    return best


@inlined
def beats(candidate: Any, score: float, feature_index: int) -> bool:
    """Return whether a feature's score beats the candidate's.

    A tie goes to the lower feature index, so that the grouping of features cannot change the tree.
    """
    return score > candidate.score or (
        score == candidate.score > -np.inf and feature_index < candidate.feature
    )


@inlined
def locate(candidate: Any, feature: Any, histogram: Ints, count: int, scores: Floats) -> tuple[int, int]:
    """Find the cut that has the candidate's score, and set the candidate's left sums and `missing_left`.

    Return the nearest non-empty bin on each side of the cut. The second is `count` if only missing values go
    right.
    """
    at = 0
    while not count_true(load(scores + at, STEP) == candidate.score):
        at += STEP
    lane = first_true(load(scores + at, STEP) == candidate.score)
    missing_left = at >= padded(count)
    lower = min(at + lane - missing_left * padded(count), count - 1)
    G, H = sum_bins(histogram + 2, lower)
    # No threshold sends only the missing values left, so they go right. A set can, and a constraint needs it.
    if H == 0 and not (feature.is_set and feature.monotone):
        missing_left, lower = False, count - 1
        G, H = sum_bins(histogram + 2, lower)
    upper = lower + 1
    while upper < count and histogram[2 * upper + 1] == 0:
        upper += 1
    while histogram[2 * lower + 1] == 0:
        lower -= 1
    if histogram[1] == 0:  # none here: later ones follow the heavier side
        missing_left = sum_bins(histogram + 2 * upper, count - upper)[1] < H
    candidate.G, candidate.H = G + missing_left * histogram[0], H + missing_left * histogram[1]
    candidate.missing_left = missing_left
    return lower, upper


@inlined
def _write_set(scratch: Scratch, members: Bytes, missing_left: int, last_left: int, count: int) -> None:
    """Write the set of categories that go left. Unseen ones follow the missing values."""
    store(members, splat(255 * missing_left, np.uint8, SET_BYTES))
    for at in range(last_left + 1, count) if missing_left else range(1, last_left + 1):
        members[scratch.ranks[at] >> 3] ^= 1 << (scratch.ranks[at] & 7)


@inlined
def record_split(
    grower: Grower,
    scratch: Scratch,
    place: int,
    feature_index: int,
    score: float,
    histogram: Ints,
    count: int,
) -> int:
    """Store a feature's best cut as candidate `place`, and return the first non-empty bin after it."""
    candidate, feature = grower.candidates[place], grower.table.features[feature_index]
    candidate.score, candidate.feature = score, feature_index
    if score <= 0:
        return 0
    scratch.scanned, scratch.missing_directions = count, 1 + (histogram[1] != 0)
    lower, upper = locate(candidate, feature, histogram, count, scratch.scores)
    if feature.is_set:
        _write_set(scratch, grower.candidate_sets + place * SET_BYTES, candidate.missing_left, lower, count)
    elif upper == count:
        candidate.cut, candidate.threshold = 255, np.inf
    else:  # the middle of the gap is the safest guess for values that the node has not seen
        candidate.cut = (lower + upper - 1) // 2
        if candidate.cut <= feature.edge_count:
            candidate.threshold = grower.table.edges[feature.edges + candidate.cut - 1]
    return upper

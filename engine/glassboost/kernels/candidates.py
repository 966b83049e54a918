"""From one view's cells to a candidate split: the steps that every kind of search shares."""

from typing import Any

import numpy as np

from glassboost.kernels.chance import subkey, uniform
from glassboost.kernels.compiler import helper
from glassboost.kernels.gains import score_cuts
from glassboost.kernels.growth import Grower, Scratch
from glassboost.kernels.memory import Bytes, Floats, Ints, clear, pointer_to
from glassboost.kernels.records import SET_BYTES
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


@helper
def level_draw(grower: Grower, depth: int, column: int) -> float:
    return uniform(subkey(grower.column_key, -2 - depth), column)


@helper
def is_offered(grower: Grower, bud: Any, column: int) -> bool:
    if not grower.drawn_columns[column]:
        return False
    if bud.level_bar < 1 and level_draw(grower, bud.depth, column) >= bud.level_bar:
        return False
    return bud.node_bar >= 1 or uniform(bud.key, column) < bud.node_bar


@helper
def sum_cells(cells: Ints, count: int) -> tuple[int, int]:
    sums, lane = splat(0, np.int64, 8), lane_numbers(np.int64, 8)
    for at in range(0, 2 * count, 8):
        sums += where(lane < 2 * count - at, load(cells + at, 8), 0)
    g, h = unzip(sums)
    return total(g), total(h)


@helper
def evidence(grower: Grower, view: Any, cells: Ints) -> float:
    """Return by how much a node's categories differ beyond chance. A screened set needs this above 0.

    With many categories, some grouping has a large gain even on noise. This is a chi-squared test of giving
    each category a leaf of its own.
    """
    scores = G = H = present = splat(0.0, np.float64, 8)
    for at in range(0, view.cells, 8):
        g, h = unzip(convert(load(cells + 2 * at, 16), np.float64))
        scores, G, H, present = scores + g * g / (h + 1e-300), G + g, H + h, present + min(h, 1.0)
    between = total(scores) - total(G) ** 2 / (total(H) + 1e-300)
    return between - grower.dispersion * (_BEYOND_CHANCE * (total(present) - 1) + _MARGIN)


@helper
def rank_categories(grower: Grower, bench: Scratch, view: Any, cells: Ints, guide: Ints) -> int:
    """List the missing values, then the categories present by the smoothed G/H of `guide`; return how many.

    Of a view that is cut in order, every category is listed, in the order of the codes.
    """
    keys, ranks, present, count = bench.keys, bench.ranks, 0, np.int64(view.cells)
    if view.is_cut_in_order:
        for code in range(view.levels + 1):
            ranks[code] = code
        return view.levels + 1
    bits, smoothing = pointer_to(keys, np.int64), grower.category_smoothing * grower.h_scale
    for code in range(1, count):
        keys[present] = guide[2 * code] / (guide[2 * code + 1] + smoothing + 1) + 1e-300
        bits[present] = bits[present] & ~255 | code  # so that no two keys are equal
        present += cells[2 * code + 1] != 0
    store(keys + present, splat(np.inf, np.float64, 16))
    ranks[0] = 0
    for each in range(present):
        key, below = keys[each], 1
        for at in range(0, present, 16):
            below += count_true(load(keys + at, 16) < key)
        ranks[below] = bits[each] & 255
    return present + 1


@helper
def arrange(bench: Scratch, cells: Ints, count: int) -> Ints:
    """The cells in the order of `bench.ranks`."""
    ordered, ranks = bench.ordered, bench.ranks
    for at in range(count):
        store(ordered + 2 * at, load(cells + 2 * ranks[at], 2))
    clear(ordered + 2 * count, 2 * STEP)
    return ordered


@helper
def padded(count: int) -> int:
    return (count + STEP - 1) & -STEP


@helper
def score_view(grower: Grower, bud: Any, view: Any, cells: Ints, count: int, scores: Floats) -> float:
    """Score each cut with missing values on the right and then, if there are any, on the left."""
    best = -np.inf
    for side in range(1 + (cells[1] != 0)):
        best = max(
            best,
            score_cuts(grower.limits, bud, view.monotone, cells, count, side, scores + side * padded(count)),
        )
    return best


@helper
def beats(candidate: Any, score: float, view: int) -> bool:
    """Ties go to the first view, however views are grouped."""
    return score > candidate.score or (score == candidate.score > -np.inf and view < candidate.feature)


@helper
def locate(candidate: Any, view: Any, cells: Ints, count: int, scores: Floats) -> tuple[int, int]:
    """Fill in the sides of the cut that has the candidate's score.

    Returns the filled cells next to the cut. The second is `count` where only missing values go right.
    """
    at = 0
    while not count_true(load(scores + at, STEP) == candidate.score):
        at += STEP
    lane = first_true(load(scores + at, STEP) == candidate.score)
    missing_left = at >= padded(count)
    lower = min(at + lane - missing_left * padded(count), count - 1)
    G, H = sum_cells(cells + 2, lower)
    # No threshold sends only the missing values left, so they go right. A set can, and a constraint needs it.
    if H == 0 and not (view.is_set and view.monotone):
        missing_left, lower = False, count - 1
        G, H = sum_cells(cells + 2, lower)
    upper = lower + 1
    while upper < count and cells[2 * upper + 1] == 0:
        upper += 1
    while cells[2 * lower + 1] == 0:
        lower -= 1
    if cells[1] == 0:  # none here: later ones follow the heavier side
        missing_left = sum_cells(cells + 2 * upper, count - upper)[1] < H
    candidate.G, candidate.H = G + missing_left * cells[0], H + missing_left * cells[1]
    candidate.missing_left = missing_left
    return lower, upper


@helper
def _write_set(bench: Scratch, members: Bytes, missing_left: int, last_left: int, count: int) -> None:
    """Categories that the node has not seen go with the missing values."""
    store(members, splat(255 * missing_left, np.uint8, SET_BYTES))
    for at in range(last_left + 1, count) if missing_left else range(1, last_left + 1):
        members[bench.ranks[at] >> 3] ^= 1 << (bench.ranks[at] & 7)


@helper
def record_split(
    grower: Grower, bench: Scratch, place: int, index: int, score: float, cells: Ints, count: int
) -> int:
    """Make a view's best cut the candidate at `place`. Returns the first filled cell on the right."""
    candidate, view = grower.candidates[place], grower.table.views[index]
    candidate.score, candidate.feature = score, index
    if score <= 0:
        return 0
    bench.scanned, bench.sides = count, 1 + (cells[1] != 0)
    lower, upper = locate(candidate, view, cells, count, bench.scores)
    if view.is_set:
        _write_set(bench, grower.candidate_sets + place * SET_BYTES, candidate.missing_left, lower, count)
    elif upper == count:
        candidate.cut, candidate.threshold = 255, np.inf
    else:  # the middle of the gap is the safest guess for values that the node has not seen
        candidate.cut = (lower + upper - 1) // 2
        if candidate.cut <= view.edge_count:
            candidate.threshold = grower.table.edges[view.edges + candidate.cut - 1]
    return upper

"""Plan the next splits from the candidates, by the growth policy."""

from collections import namedtuple
from typing import Any

import numpy as np

from glassboost.kernels.candidates import beats
from glassboost.kernels.chance import subkey
from glassboost.kernels.compiler import Kernel, helper
from glassboost.kernels.gains import is_heavy_enough, score_cut, weight_and_score
from glassboost.kernels.growth import LEAFWISE, SYMMETRIC, Grower
from glassboost.kernels.histograms import build, slot_cells
from glassboost.kernels.memory import copy, pointer_to
from glassboost.kernels.records import SET_BYTES, Stop
from glassboost.kernels.routing import goes_right
from glassboost.kernels.rows import span_of
from glassboost.kernels.search import complete
from glassboost.kernels.search_plan import release
from glassboost.kernels.table import NUMBERS, row_goes_right

_Rule = namedtuple("_Rule", "feature cut threshold missing_left set_bytes")


@helper
def reason_not_to_search(grower: Grower, bud: Any) -> int:
    limits = grower.limits
    if bud.H == 0:
        return Stop.NO_ROWS.value
    if bud.depth >= grower.max_depth:
        return Stop.DEPTH.value
    if grower.policy == SYMMETRIC:
        return Stop.NONE.value
    if (bud.H & ~limits.count_mask) // 2 < limits.least_H:
        return Stop.MIN_CHILD_WEIGHT.value
    return (
        Stop.MIN_CHILD_SAMPLES.value
        if (bud.H & limits.count_mask) // 2 < limits.least_rows
        else Stop.NONE.value
    )


@helper
def sprout(grower: Grower, G: int, H: int, depth: int, key: int, low: float, high: float) -> None:
    node, bud = grower.nodes[grower.size], grower.buds[grower.size]
    bud.G, bud.H, bud.depth, bud.key, bud.low, bud.high, bud.slot = G, H, depth, key, low, high, -1
    bud.rows = node.left = node.feature = node.cut = node.missing_left = node.set_bytes = 0
    node.threshold = node.gain = 0.0
    node.weight, node.stop = weight_and_score(grower.limits, bud)[0], reason_not_to_search(grower, bud)
    grower.size += 1


@helper
def _best_candidate(grower: Grower, node: int) -> int:
    """Return the place of the best among a node's candidates, of which each panel has one."""
    best = node
    for panel in range(1, grower.table.panel_count):
        place = panel * grower.capacity + node
        if beats(grower.candidates[best], grower.candidates[place].score, grower.candidates[place].feature):
            best = place
    return best


@helper
def _judge(grower: Grower, node: int) -> int:
    """Give a node its own best candidate, and return the reason against that split, if any."""
    bud = grower.buds[node]
    bud.best = _best_candidate(grower, node)
    candidate = grower.candidates[bud.best]
    bud.score, bud.left_G, bud.left_H = candidate.score, candidate.G, candidate.H
    if bud.score > grower.limits.bar:
        return Stop.NONE.value
    if bud.score > 0:
        return Stop.GAMMA.value
    return Stop.NO_GAIN.value if bud.score > -np.inf else Stop.NO_ALLOWED_SPLIT.value


@helper
def _left_sums(grower: Grower, node: int) -> tuple[int, int]:
    """Return G and H of the node's rows that its level's split would send left."""
    table, bud, sets, G, H = grower.table, grower.buds[node], grower.candidate_sets, 0, 0
    candidate = grower.candidates[bud.best]
    view = table.views[candidate.feature]
    cut = bud.best if view.is_set else candidate.cut
    rule = _Rule(candidate.feature, cut, candidate.threshold, candidate.missing_left, view.is_set)
    if table.layout == NUMBERS:
        pairs = pointer_to(grower.derivatives, np.int64)
        for shard in range(grower.shard_count):
            span = span_of(grower, shard, node)
            for at in range(span[0], span[1]):
                row = grower.order[at]
                is_left = row_goes_right(table, rule, sets, row) - 1  # all ones or all zeros
                G, H = G + (pairs[2 * row] & is_left), H + (pairs[2 * row + 1] & is_left)
        return G, H
    cells = slot_cells(grower, bud.slot, view.panel) if bud.slot >= 0 else grower.benches[0].small
    if bud.slot < 0:  # its level is too wide for every histogram to be kept
        build(grower, 0, node, 0, bud.rows, view.panel, cells)
    cells = cells + 2 * view.cell
    complete(view, bud, cells)
    for code in range(view.cells):
        is_left = goes_right(rule, sets, code) - 1
        G, H = G + (cells[2 * code] & is_left), H + (cells[2 * code + 1] & is_left)
    return G, H


@helper
def _judge_in_level(grower: Grower, node: int, best: int) -> int:
    """Give a node of a symmetric tree its level's candidate, and return the reason against it, if any."""
    limits, bud, candidate = grower.limits, grower.buds[node], grower.candidates[best]
    if candidate.score <= limits.bar * limits.splits_whole_levels:
        return Stop.LEVEL_SPLIT.value
    bud.best = best
    bud.left_G, bud.left_H = _left_sums(grower, node)
    view = grower.table.views[candidate.feature]
    direction = view.monotone * (view.is_set or candidate.threshold < np.inf)
    bud.score = score_cut(limits, bud, direction, bud.left_G, bud.left_H)
    return Stop.NONE.value if bud.score > limits.bar or limits.splits_whole_levels else Stop.LEVEL_SPLIT.value


@helper
def _stop(grower: Grower, node: int, reason: int) -> None:
    grower.nodes[node].stop = reason
    release(grower, grower.buds[node].slot)
    grower.buds[node].slot = -1


@helper
def _write_rule(grower: Grower, node: Any, place: int, is_repeat: bool) -> None:
    candidate = grower.candidates[place]
    node.feature, node.missing_left = candidate.feature, candidate.missing_left
    view = grower.table.views[candidate.feature]
    if view.is_set:
        if not is_repeat:
            copy(
                grower.sets + grower.set_count * SET_BYTES,
                grower.candidate_sets + place * SET_BYTES,
                SET_BYTES,
            )
            grower.set_count += 1
        node.cut, node.set_bytes = grower.set_count - 1, view.cells // 8
    else:
        node.cut, node.threshold = candidate.cut, candidate.threshold


@helper
def _split(grower: Grower, index: int) -> None:
    limits, node, bud, first = grower.limits, grower.nodes[index], grower.buds[index], grower.size
    _write_rule(grower, node, bud.best, grower.policy == SYMMETRIC and first > grower.level_start)
    G, H = bud.left_G, bud.left_H
    node.left, score, is_allowed = first, -weight_and_score(limits, bud)[1], True
    for side in range(2):
        sprout(grower, G, H, bud.depth + 1, subkey(bud.key, -2 - side), bud.low, bud.high)
        score += weight_and_score(limits, grower.buds[first + side])[1]
        if not is_heavy_enough(limits, H):  # only with `splits_whole_levels`
            grower.nodes[first + side].weight, is_allowed = node.weight, False
        G, H = bud.G - G, bud.H - H
    direction = grower.table.views[node.feature].monotone
    if (
        direction and node.threshold == np.inf
    ):  # only missing values go right, and they may be higher or lower
        direction = 1 if grower.nodes[first].weight <= grower.nodes[first + 1].weight else -1
    if direction:  # everything below one child stays on its side of the middle
        lower, upper = first + (direction < 0), first + (direction > 0)
        middle = (grower.nodes[lower].weight + grower.nodes[upper].weight) / 2
        if grower.nodes[lower].weight > grower.nodes[upper].weight:
            middle = grower.nodes[lower].weight = grower.nodes[upper].weight = node.weight
            is_allowed = False
        grower.buds[lower].high = grower.buds[upper].low = middle
    node.gain = score if is_allowed else 0.0


@helper
def _bring_best_forward(grower: Grower, first: int) -> None:
    waiting, best, top = grower.waiting, first, -np.inf
    for at in range(first, grower.waiting_count):
        score = grower.buds[waiting[at]].score
        if score > top:
            best, top = at, score
    waiting[first], waiting[best] = waiting[best], waiting[first]


@Kernel
def plan_splits(grower: Grower, _: int, __: int) -> None:
    """Judge the nodes just searched, split the chosen ones, and list those whose rows must follow."""
    nodes, buds, waiting, first = grower.nodes, grower.buds, grower.waiting, grower.level_start
    for index in range(grower.job_count):
        job = grower.jobs[index]
        if job.parent_slot >= 0 and buds[job.large].slot != job.parent_slot:
            release(grower, job.parent_slot)
    shared = _best_candidate(grower, first) if grower.policy == SYMMETRIC and grower.job_count else -1
    for node in range(first, grower.size if grower.job_count else first):
        if not nodes[node].stop:
            reason = _judge(grower, node) if shared < 0 else _judge_in_level(grower, node, shared)
            if reason:
                _stop(grower, node, reason)
            else:
                waiting[grower.waiting_count] = node
                grower.waiting_count += 1
    budget = grower.max_leaves - (grower.size + 1) // 2
    chosen = min(grower.waiting_count, budget, 1 if grower.policy == LEAFWISE else budget)
    if grower.limits.splits_whole_levels and chosen < grower.waiting_count:
        chosen = budget = 0
    grower.level_start, grower.split_count, grower.job_count = grower.size, 0, 0
    for at in range(chosen):
        if chosen < grower.waiting_count:
            _bring_best_forward(grower, at)
        _split(grower, waiting[at])
        if budget > chosen and not (nodes[grower.size - 2].stop and nodes[grower.size - 1].stop):
            grower.splits[grower.split_count] = waiting[at]
            grower.split_count += 1
        else:
            _stop(grower, waiting[at], Stop.NONE.value)
    grower.waiting_count -= chosen
    for at in range(grower.waiting_count if budget > chosen else 0):
        waiting[at] = waiting[at + chosen]
    if budget == chosen:
        grower.waiting_count = 0
        for node in range(grower.size):
            if not nodes[node].left and not nodes[node].stop:
                nodes[node].stop = Stop.LEAF_BUDGET.value

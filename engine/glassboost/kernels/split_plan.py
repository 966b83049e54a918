"""Choosing which nodes to split, by the growth policy, and adding their children to the tree."""

from collections import namedtuple
from typing import Any

import numpy as np

from glassboost.kernels.candidates import beats
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.gains import is_heavy_enough, score_cut, weight_and_score
from glassboost.kernels.grower_state import LEAFWISE, SYMMETRIC, Grower
from glassboost.kernels.histograms import build_histogram, slot_histogram
from glassboost.kernels.memory import call, copy, pointer_to
from glassboost.kernels.records import SET_BYTES, Stop
from glassboost.kernels.rng import subkey
from glassboost.kernels.routing import goes_right
from glassboost.kernels.row_partition import span_of
from glassboost.kernels.search import fill_implied_bin
from glassboost.kernels.search_plan import release
from glassboost.kernels.table import SORTED, row_goes_right

_Rule = namedtuple("_Rule", "feature cut threshold missing_left set_bytes")


@inlined
def reason_not_to_search(grower: Grower, open_node: Any) -> int:
    """Return the Stop that makes a new node a leaf without any search, or Stop.NONE."""
    limits = grower.limits
    if open_node.H == 0:
        return Stop.NO_ROWS.value
    if open_node.depth >= grower.max_depth:
        return Stop.DEPTH.value
    if grower.policy == SYMMETRIC:
        return Stop.NONE.value
    if (open_node.H & ~limits.count_mask) // 2 < limits.least_H:
        return Stop.MIN_CHILD_WEIGHT.value
    if (open_node.H & limits.count_mask) // 2 < limits.least_rows:
        return Stop.MIN_CHILD_SAMPLES.value
    return Stop.NONE.value


@inlined
def add_node(grower: Grower, G: int, H: int, depth: int, key: int, low: float, high: float) -> None:
    """Append a leaf to the tree, with these sums, this random key and these bounds on its weight."""
    node, open_node = grower.nodes[grower.size], grower.open_nodes[grower.size]
    open_node.G = G
    open_node.H = H
    open_node.depth = depth
    open_node.key = key
    open_node.low = low
    open_node.high = high
    open_node.slot = open_node.branch = -1
    open_node.rows = node.left = node.feature = node.cut = node.missing_left = node.set_bytes = 0
    node.threshold = node.gain = 0.0
    node.weight = weight_and_score(grower.limits, open_node)[0]
    node.stop = reason_not_to_search(grower, open_node)
    grower.size += 1


@inlined
def _best_candidate(grower: Grower, node: int) -> int:
    """Return the index of the best among a node's candidates, of which each feature group has one."""
    best = node
    for group in range(1, grower.table.group_count):
        place = group * grower.capacity + node
        if beats(grower.candidates[best], grower.candidates[place].score, grower.candidates[place].feature):
            best = place
    return best


@inlined
def _choose_split(grower: Grower, node: int) -> int:
    """Give a node its best candidate, and return the Stop that rules the split out, or Stop.NONE."""
    open_node = grower.open_nodes[node]
    open_node.best = _best_candidate(grower, node)
    candidate = grower.candidates[open_node.best]
    open_node.score, open_node.left_G, open_node.left_H = candidate.score, candidate.G, candidate.H
    if open_node.score > grower.limits.min_score:
        return Stop.NONE.value
    if open_node.score > 0:
        return Stop.GAMMA.value
    return Stop.NO_GAIN.value if open_node.score > -np.inf else Stop.NO_ALLOWED_SPLIT.value


@inlined
def _left_sums(grower: Grower, node: int) -> tuple[int, int]:
    """Return G and H of the node's rows that its level's split would send left."""
    table, open_node, sets, G, H = grower.table, grower.open_nodes[node], grower.candidate_sets, 0, 0
    candidate = grower.candidates[open_node.best]
    feature = table.features[candidate.feature]
    cut = open_node.best if feature.is_set else candidate.cut
    rule = _Rule(candidate.feature, cut, candidate.threshold, candidate.missing_left, feature.is_set)
    if table.layout == SORTED:
        pairs = pointer_to(grower.derivatives, np.int64)
        for shard in range(grower.shard_count):
            span = span_of(grower, shard, node)
            for at in range(span[0], span[1]):
                row = grower.row_order[at]
                is_left = row_goes_right(table, rule, sets, row) - 1  # all ones or all zeros
                G, H = G + (pairs[2 * row] & is_left), H + (pairs[2 * row + 1] & is_left)
        return G, H
    if open_node.slot >= 0:
        histogram = slot_histogram(grower, open_node.slot, feature.group)
    else:  # its level is too wide for every histogram to be kept
        histogram = grower.scratches[0].small
        build_histogram(grower, 0, node, 0, open_node.rows, feature.group, histogram)
    histogram = histogram + 2 * feature.first_bin
    fill_implied_bin(feature, open_node, histogram)
    for bin_index in range(feature.bin_count):
        is_left = goes_right(rule, sets, bin_index) - 1
        G, H = G + (histogram[2 * bin_index] & is_left), H + (histogram[2 * bin_index + 1] & is_left)
    return G, H


@inlined
def _choose_level_split(grower: Grower, node: int, best: int) -> int:
    """Give a symmetric tree's node its level's candidate, and return the Stop against it, or Stop.NONE."""
    limits, open_node, candidate = grower.limits, grower.open_nodes[node], grower.candidates[best]
    if candidate.score <= limits.min_score * limits.splits_whole_levels:
        return Stop.LEVEL_SPLIT.value
    open_node.best = best
    open_node.left_G, open_node.left_H = _left_sums(grower, node)
    feature = grower.table.features[candidate.feature]
    direction = feature.monotone * (feature.is_set or candidate.threshold < np.inf)
    open_node.score = score_cut(limits, open_node, direction, open_node.left_G, open_node.left_H)
    is_split = open_node.score > limits.min_score or limits.splits_whole_levels
    return Stop.NONE.value if is_split else Stop.LEVEL_SPLIT.value


@inlined
def _stop(grower: Grower, node: int, reason: int) -> None:
    """Record why a node is searched no further, and free its histogram slot."""
    grower.nodes[node].stop = reason
    release(grower, grower.open_nodes[node].slot)
    grower.open_nodes[node].slot = -1


@inlined
def _write_rule(grower: Grower, node: Any, place: int, is_repeat: bool) -> None:
    """Copy a candidate's rule into a node. With `is_repeat`, the node shares the latest set."""
    candidate = grower.candidates[place]
    node.feature, node.missing_left = candidate.feature, candidate.missing_left
    feature = grower.table.features[candidate.feature]
    if feature.is_set:
        if not is_repeat:
            chosen = grower.candidate_sets + place * SET_BYTES
            copy(grower.sets + grower.set_count * SET_BYTES, chosen, SET_BYTES)
            grower.set_count += 1
        node.cut, node.set_bytes = grower.set_count - 1, feature.bin_count // 8
    else:
        node.cut, node.threshold = candidate.cut, candidate.threshold


@inlined
def _split(grower: Grower, index: int) -> None:
    """Split a node by its best candidate: add its children, and bound their weights under a constraint."""
    limits, node, open_node, first = grower.limits, grower.nodes[index], grower.open_nodes[index], grower.size
    _write_rule(grower, node, open_node.best, grower.policy == SYMMETRIC and first > grower.level_start)
    G, H = open_node.left_G, open_node.left_H
    node.left, score, is_allowed = first, -weight_and_score(limits, open_node)[1], True
    for side in range(2):
        add_node(
            grower, G, H, open_node.depth + 1, subkey(open_node.key, -2 - side), open_node.low, open_node.high
        )
        score += weight_and_score(limits, grower.open_nodes[first + side])[1]
        if not is_heavy_enough(limits, H):  # only with `splits_whole_levels`
            grower.nodes[first + side].weight, is_allowed = node.weight, False
        G, H = open_node.G - G, open_node.H - H
    direction = grower.table.features[node.feature].monotone
    if direction and node.threshold == np.inf:  # only missing values go right; they may be higher or lower
        direction = 1 if grower.nodes[first].weight <= grower.nodes[first + 1].weight else -1
    if direction:  # everything below one child stays on its side of the middle
        lower, upper = first + (direction < 0), first + (direction > 0)
        middle = (grower.nodes[lower].weight + grower.nodes[upper].weight) / 2
        if grower.nodes[lower].weight > grower.nodes[upper].weight:
            middle = grower.nodes[lower].weight = grower.nodes[upper].weight = node.weight
            is_allowed = False
        grower.open_nodes[lower].high = grower.open_nodes[upper].low = middle
    node.gain = score if is_allowed else 0.0
    if grower.free_columns:
        call(grower.extend_branch, grower, index, 0)


@inlined
def _move_best_to(grower: Grower, first: int) -> None:
    """Swap the best of the waiting nodes from position `first` on into that position."""
    waiting, best, top = grower.waiting, first, -np.inf
    for at in range(first, grower.waiting_count):
        score = grower.open_nodes[waiting[at]].score
        if score > top:
            best, top = at, score
    waiting[first], waiting[best] = waiting[best], waiting[first]


@Kernel
def plan_splits(grower: Grower, _: int, __: int) -> None:
    """Split the nodes that the growth policy chooses, and list in `grower.splits` those to partition.

    Each node that was just searched either becomes a leaf or joins the waiting nodes. Leaf-wise growth then
    splits the best waiting node. The other policies split them all, as far as `max_leaves` allows. A split
    whose children will not be searched needs no partition.
    """
    nodes, open_nodes, waiting, first = grower.nodes, grower.open_nodes, grower.waiting, grower.level_start
    for index in range(grower.job_count):
        job = grower.jobs[index]
        if job.parent_slot >= 0 and open_nodes[job.large].slot != job.parent_slot:
            release(grower, job.parent_slot)
    shared = _best_candidate(grower, first) if grower.policy == SYMMETRIC and grower.job_count else -1
    for node in range(first, grower.size if grower.job_count else first):
        if not nodes[node].stop:
            reason = _choose_split(grower, node) if shared < 0 else _choose_level_split(grower, node, shared)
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
            _move_best_to(grower, at)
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

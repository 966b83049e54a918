"""Finding each new node's best split from its histogram.

One task builds, subtracts and scans the histograms of one feature group, while they are in the CPU's cache.
"""

from typing import Any

import numpy as np

from glassboost.kernels.candidates import (
    arrange,
    beats,
    chi_squared_excess,
    is_offered,
    padded,
    rank_categories,
    record_split,
    score_feature,
    sum_bins,
)
from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.gain_bound import bound_terms, set_upper_bound, upper_bound
from glassboost.kernels.grower_state import SYMMETRIC, Grower, Scratch
from glassboost.kernels.histograms import build_histogram, slot_histogram
from glassboost.kernels.memory import Ints, call, clear
from glassboost.kernels.vectors import largest, load, splat, store, where


@inlined
def _add_into(target: Ints, first: Ints, second: Ints, count: int) -> None:
    """Write the sum of two histograms of `count` bins to `target`."""
    for at in range(0, 2 * count, 16):
        store(target + at, load(first + at, 16) + load(second + at, 16))


@inlined
def fill_implied_bin(feature: Any, open_node: Any, histogram: Ints) -> None:
    """Complete a feature's histogram: its implied bin, if any, gets what the others leave of the total."""
    if feature.implied_bin >= 0:
        G, H = sum_bins(histogram, feature.bin_count)
        histogram[2 * feature.implied_bin] += open_node.G - G
        histogram[2 * feature.implied_bin + 1] += open_node.H - H


@inlined
def _bound_features(
    grower: Grower, scratch: Scratch, open_node: Any, group: Any, group_histogram: Ints
) -> int:
    """Write an upper bound on each feature's score, or NaN if the node may not use the feature.

    Return the member of the group that has the highest bound.
    """
    table = grower.table
    terms = bound_terms(grower.limits, open_node)
    first = group.first_member
    top = -np.inf
    for member in range(group.first_member, group.end_member):
        feature, most = table.features[table.members[member]], np.nan
        if is_offered(grower, open_node, feature.column):
            histogram = group_histogram + 2 * feature.first_bin
            fill_implied_bin(feature, open_node, histogram)
            most = np.inf
            if terms.works:
                if feature.is_set:
                    most = set_upper_bound(terms, feature, histogram)
                else:
                    most = upper_bound(terms, histogram, feature.bin_count)
                first, top = (member, most) if most > top else (first, top)
        scratch.upper_bounds[member] = most
    return first


@Kernel
def scan(grower: Grower, group_index: int, worker: int) -> None:
    """Find the best split of `scratch.node` in one feature group, and store it as a candidate.

    It reads `scratch.histogram`. The feature with the highest upper bound is scored first, and a feature
    whose bound is below the best score so far is skipped.
    """
    table, scratch = grower.table, grower.scratches[worker]
    open_node, group_histogram = grower.open_nodes[scratch.node], scratch.histogram
    group, place = table.groups[group_index], group_index * grower.capacity + scratch.node
    grower.candidates[place].score = -np.inf
    first = _bound_features(grower, scratch, open_node, group, group_histogram)
    for turn in range(group.first_member, group.end_member):
        # The most promising feature goes first, and the others follow in their own order.
        member = first if turn == group.first_member else turn - (turn <= first)
        if not scratch.upper_bounds[member] >= grower.candidates[place].score:  # or its bound is NaN
            continue
        feature_index = table.members[member]
        feature = table.features[feature_index]
        histogram, count = group_histogram + 2 * feature.first_bin, np.int64(feature.bin_count)
        if feature.needs_chi_squared and chi_squared_excess(grower, feature, histogram) <= 0:
            continue
        if feature.is_set:
            count = rank_categories(grower, scratch, feature, histogram, histogram)
            histogram = arrange(scratch, histogram, count)
        score = score_feature(grower, open_node, feature, histogram, count, scratch.scores)
        if beats(grower.candidates[place], score, feature_index):
            record_split(grower, scratch, place, feature_index, score, histogram, count)


@Kernel
def search(grower: Grower, task: int, worker: int) -> None:
    """Get the histograms of two siblings for one feature group, and scan each for its best split.

    There is a task for each search job and group. Symmetric trees are scanned later, by `search_level`.
    """
    job = grower.jobs[task % grower.job_count]
    group = task // grower.job_count
    scratch = grower.scratches[worker]
    count, small = grower.table.groups[group].bin_count, scratch.small
    for is_large in range(1 + (job.large >= 0)):  # the smaller sibling and then the larger, or just the root
        node = job.large if is_large else job.small
        is_subtracted = not is_large and job.parent_slot >= 0 and not grower.nodes[job.large].stop
        if grower.nodes[node].stop and not is_subtracted:
            continue  # it is a leaf, and its sibling does not need its histogram either
        open_node = grower.open_nodes[node]
        histogram = scratch.large if is_large else small
        if open_node.slot >= 0:
            histogram = slot_histogram(grower, open_node.slot, group)
        if is_large and job.parent_slot >= 0:  # the parent's histogram minus the small child's
            parent = slot_histogram(grower, job.parent_slot, group)
            for at in range(0, 2 * count, 16):
                store(histogram + at, load(parent + at, 16) - load(small + at, 16))
        elif is_large or job.first_chunk == job.end_chunk:  # from the node's rows
            build_histogram(grower, worker, node, 0, open_node.rows, group, histogram)
        else:  # the sum of the chunks that `build_chunk` has built
            so_far = slot_histogram(grower, grower.chunks[job.first_chunk].slot, group)
            for chunk in range(job.first_chunk + 1, job.end_chunk):
                _add_into(histogram, so_far, slot_histogram(grower, grower.chunks[chunk].slot, group), count)
                so_far = histogram
        small = histogram
        if grower.policy != SYMMETRIC and not grower.nodes[node].stop:
            scratch.node, scratch.histogram = node, histogram
            call(grower.scan, grower, group, worker)


@inlined
def _kept_histogram(grower: Grower, node: int, feature: Any) -> Ints:
    """Return one feature's histogram in a node that has a slot."""
    return slot_histogram(grower, grower.open_nodes[node].slot, feature.group) + 2 * feature.first_bin


@inlined
def _sum_level(grower: Grower, scratch: Scratch, feature: Any) -> Ints:
    """Return one feature's histogram, summed over the nodes of the level."""
    clear(scratch.small, 2 * feature.bin_count)
    for node in range(grower.level_start, grower.size):
        if grower.open_nodes[node].slot >= 0:
            histogram = _kept_histogram(grower, node, feature)
            fill_implied_bin(feature, grower.open_nodes[node], histogram)
            _add_into(scratch.small, scratch.small, histogram, feature.bin_count)
    return scratch.small


@inlined
def _most_significant_node(grower: Grower, feature: Any) -> int:
    """Return the level's node with the highest `chi_squared_excess`, or -1 if none has a positive one."""
    found, most = -1, 0.0
    for node in range(grower.level_start, grower.size):
        if grower.open_nodes[node].slot >= 0:
            own = chi_squared_excess(grower, feature, _kept_histogram(grower, node, feature))
            found, most = (node, own) if own > most else (found, most)
    return found


@inlined
def score_level(grower: Grower, scratch: Scratch, feature: Any) -> tuple[float, Any]:
    """Score each cut of one feature for a whole level, and return the best score and the number of bins.

    A cut's score goes to `scratch.scores`. It is the sum, over the nodes that would take the cut, of their
    scores minus `limits.min_score`.
    """
    least, cost = (-np.inf, 0.0) if grower.limits.splits_whole_levels else (0.0, grower.limits.min_score)
    count = np.int64(feature.bin_count)
    if feature.is_set:
        summed = guide = _sum_level(grower, scratch, feature)
        if feature.needs_chi_squared:
            # An interaction may cancel out over the level, so one node decides the order of the categories.
            found = _most_significant_node(grower, feature)
            if found < 0:
                return -np.inf, count
            guide = _kept_histogram(grower, found, feature)
        count = rank_categories(grower, scratch, feature, summed, guide)
    sums, width = scratch.scores, padded(count)
    scores, any_missing = sums + 2 * width, False
    clear(sums, 2 * width)
    for node in range(grower.level_start, grower.size):
        open_node = grower.open_nodes[node]
        if open_node.slot < 0:
            continue
        histogram = _kept_histogram(grower, node, feature)
        fill_implied_bin(feature, open_node, histogram)
        if feature.is_set:
            histogram = arrange(scratch, histogram, count)
        score_feature(grower, open_node, feature, histogram, count, scores)
        any_missing |= histogram[1] != 0
        for side in range(2):
            source, target = scores + side * width * (histogram[1] != 0), sums + side * width
            for at in range(0, width, 8):
                score = load(source + at, 8) - cost
                store(target + at, load(target + at, 8) + where(score > least, score, 0.0))
    best = splat(-np.inf, np.float64, 8)
    for at in range(0, width << any_missing, 8):
        best = max(best, load(sums + at, 8))
    return largest(best), count


@Kernel
def search_level(grower: Grower, group_index: int, worker: int) -> None:
    """Find the best split in one feature group for a whole level of a symmetric tree.

    It is stored as the candidate of the level's first node.
    """
    table, scratch = grower.table, grower.scratches[worker]
    group, place = table.groups[group_index], group_index * grower.capacity + grower.level_start
    grower.candidates[place].score = -np.inf
    for member in range(group.first_member, group.end_member):
        feature_index = table.members[member]
        feature = table.features[feature_index]
        if not is_offered(grower, grower.open_nodes[grower.level_start], feature.column):
            continue
        score, count = score_level(grower, scratch, feature)
        if beats(grower.candidates[place], score, feature_index):
            histogram = _sum_level(grower, scratch, feature)
            if feature.is_set:
                histogram = arrange(scratch, histogram, count)
            record_split(grower, scratch, place, feature_index, score, histogram, count)

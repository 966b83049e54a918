"""Sending rows through a tree's splits, given their bin indices as an array of shape (features, stride)."""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, stack_array
from glassboost.kernels.records import SET_BYTES, record
from glassboost.kernels.vectors import convert, load, look_up, pick, splat, store, where

BLOCK = 256  # rows that pass a node together
MOST_TOP_SPLITS = 127  # in a tree, since their children's indices must fit in a byte

# A split near the top of a tree, which all the rows of a block are tested by. Its numbers are kept ready as
# bytes, because a vector is filled far more quickly from memory than from a register.
TOP_SPLIT = record(
    feature="i4",
    set="i4",  # the index of its set of categories, or -1
    node="u1",
    run="u1",  # how many consecutive nodes from `node` share the rule, as those of a symmetric level do
    left="u1",  # the left child of `node`
    shift="u1",  # 1 if missing values go right: taking one wraps bin 0 round to the top
    highest="u1",  # the highest shifted bin index that goes left
)


@inlined
def goes_right(rule: Any, sets: Bytes, bin_index: int) -> Any:
    """Return 1 if the rule sends this bin index right, and 0 if left."""
    if rule.set_bytes:
        return (sets[rule.cut * SET_BYTES + (bin_index >> 3)] >> (bin_index & 7) & 1) ^ 1
    shift = 1 - rule.missing_left  # taking one wraps bin 0 round to the top
    return np.int64((bin_index - shift) & 255 > rule.cut - shift)


@inlined
def _outside_set(sets: Bytes, index: int, bin_indices: Any) -> Any:
    """Return a vector with 1 for each bin index that is not in a set, and 0 for the others."""
    return ~look_up(load(sets + index * SET_BYTES, SET_BYTES), bin_indices >> 3) >> (bin_indices & 7) & 1


@inlined
def go_right(rule: Any, sets: Bytes, bin_indices: Any) -> Any:
    """Return a mask of the bin indices in a vector that the rule sends right."""
    shift = 1 - rule.missing_left
    ranks, highest = bin_indices - shift, rule.cut - shift
    if rule.set_bytes:
        ranks, highest = _outside_set(sets, rule.cut, bin_indices), 0
    return ranks > highest  # once, after the branch: without AVX-512, a mask that crosses one is taken apart


@inlined
def list_top_splits(rules: Any, size: int, top_splits: Any) -> int:
    """List in `top_splits` the splits whose children's indices fit in a byte, and return their number."""
    count, node = 0, 0
    while node < min(size, 255):
        rule, run = rules[node], 1
        if 0 < rule.left < 255:
            while rule.left + 2 * run < 255:
                other = rules[node + run]
                same_cut = other.feature == rule.feature and other.cut == rule.cut
                if not (
                    same_cut and other.missing_left == rule.missing_left and other.left == rule.left + 2 * run
                ):
                    break
                run += 1
            entry, count = top_splits[count], count + 1
            entry.feature, entry.node, entry.run, entry.left = rule.feature, node, run, rule.left
            entry.shift = 1 - rule.missing_left
            entry.set, entry.highest = (
                (np.int64(rule.cut), 0) if rule.set_bytes else (-1, rule.cut - entry.shift)
            )
        node += run
    return count


@inlined
def find_leaves(
    rules: Any,
    size: int,
    sets: Bytes,
    top_splits: Any,
    count: int,
    bin_indices: Bytes,
    stride: int,
    rows: int,
    leaves: Indices,
) -> None:
    """Write to `leaves` the leaf that each of up to BLOCK rows reaches.

    `size` is the number of the tree's nodes. `top_splits` and their `count` come from `list_top_splits`.
    """
    # Every row is tested by every top split, which needs no branch and no gather.
    at = splat(0, np.uint8, BLOCK)
    for index in range(count):
        split = top_splits[index]
        values = load(bin_indices + split.feature * stride, BLOCK)
        ranks = values - split.shift if split.set < 0 else _outside_set(sets, split.set, values)
        left = splat(split.left, np.uint8, BLOCK)
        child = where(ranks > split.highest, left + 1, left)
        if split.run == 1:
            at = where(at == split.node, child, at)
        else:
            place = at - split.node
            at = where(place < split.run, place + place + child, at)
    store(leaves, convert(at, np.int32))
    if size > 255:
        descend(rules, sets, bin_indices, stride, rows, leaves)


@inlined
def add_values(raw: Floats, values: Floats, leaves: Indices, rows: int) -> None:
    """Add the value of each row's leaf to its raw score."""
    for row in range(0, rows & -4, 4):
        store(raw + row, load(raw + row, 4) + pick(values, leaves + row, 4))
    for row in range(rows & -4, rows):
        raw[row] += values[leaves[row]]


@inlined
def descend(rules: Any, sets: Bytes, bin_indices: Bytes, stride: int, rows: int, leaves: Indices) -> None:
    """Move each row from the node in `leaves` down to its leaf.

    The unfinished rows take one step each in turn, so that the CPU overlaps their loads.
    """
    unfinished, count = stack_array(np.int32, BLOCK), 0
    places, nodes = stack_array(np.int32, BLOCK), stack_array(np.int32, BLOCK)
    for row in range(rows):
        places[count], nodes[count] = row, leaves[row]
        count += rules[leaves[row]].left != 0
    while count:
        waiting, count = count, 0
        for position in range(waiting):
            rule = rules[nodes[position]]
            child = rule.left + goes_right(rule, sets, bin_indices[rule.feature * stride + places[position]])
            leaves[places[position]] = unfinished[position] = child
        for position in range(waiting):
            places[count], nodes[count] = places[position], unfinished[position]
            count += rules[unfinished[position]].left != 0

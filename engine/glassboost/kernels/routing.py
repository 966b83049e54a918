"""Sending rows through a tree's splits, given their bin indices as an array of shape (features, stride)."""

from typing import Any

import numpy as np

from glassboost.kernels.compiler import inlined
from glassboost.kernels.memory import Bytes, Floats, Indices, stack_array
from glassboost.kernels.records import SET_BYTES
from glassboost.kernels.vectors import convert, load, look_up, pick, splat, store, where

BLOCK = 256  # rows that pass a node together


@inlined
def goes_right(rule: Any, sets: Bytes, bin_index: int) -> Any:
    """Return 1 if the rule sends this bin index right, and 0 if left."""
    if rule.set_bytes:
        return (sets[rule.cut * SET_BYTES + (bin_index >> 3)] >> (bin_index & 7) & 1) ^ 1
    shift = 1 - rule.missing_left  # taking one wraps bin 0 round to the top
    return np.int64((bin_index - shift) & 255 > rule.cut - shift)


@inlined
def go_right(rule: Any, sets: Bytes, bin_indices: Any) -> Any:
    """Return a mask of the bin indices in a vector that the rule sends right."""
    shift = 1 - rule.missing_left
    ranks, highest = bin_indices - shift, rule.cut - shift
    if rule.set_bytes:
        ranks = (
            ~look_up(load(sets + rule.cut * SET_BYTES, SET_BYTES), bin_indices >> 3) >> (bin_indices & 7) & 1
        )
        highest = 0
    return ranks > highest  # once, after the branch: without AVX-512, a mask that crosses one is taken apart


@inlined
def list_top_splits(rules: Any, size: int, top_splits: Bytes) -> int:
    """List in `top_splits` the splits whose children's indices fit in a byte, and return the list's length.

    An entry takes two bytes: a node, and how many consecutive nodes from there share its rule, as those of a
    symmetric level do.
    """
    length, node = 0, 0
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
            top_splits[length], top_splits[length + 1], length = node, run, length + 2
        node += run
    return length


@inlined
def find_leaves(
    rules: Any,
    size: int,
    sets: Bytes,
    top_splits: Bytes,
    length: int,
    bin_indices: Bytes,
    stride: int,
    rows: int,
    leaves: Indices,
) -> None:
    """Write to `leaves` the leaf that each of up to BLOCK rows reaches.

    `size` is the number of the tree's nodes. `top_splits` and its `length` come from `list_top_splits`.
    """
    # Every row is tested by every top split, which needs no branch and no gather.
    at = splat(0, np.uint8, BLOCK)
    for entry in range(0, length, 2):
        node, run = top_splits[entry], top_splits[entry + 1]
        rule = rules[node]
        right = go_right(rule, sets, load(bin_indices + rule.feature * stride, BLOCK))
        if run == 1:
            at = where(at == node, where(right, splat(rule.left + 1, np.uint8, BLOCK), rule.left), at)
        else:
            place = at - node
            left = place + place + rule.left
            at = where(place < run, where(right, left + 1, left), at)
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
    unfinished, count = stack_array(np.uint8, BLOCK), 0
    for row in range(rows):
        unfinished[count] = row
        count += rules[leaves[row]].left != 0
    while count:
        waiting, count = count, 0
        for position in range(waiting):
            row = unfinished[position]
            rule = rules[leaves[row]]
            child = rule.left + goes_right(rule, sets, bin_indices[rule.feature * stride + row])
            leaves[row] = child
            unfinished[count] = row
            count += rules[child].left != 0

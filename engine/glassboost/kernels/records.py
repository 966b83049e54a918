"""The record types and constants that models and kernels share. Importing this loads no compiler."""

from enum import IntEnum

import numpy as np


def record(**fields: str) -> np.dtype:
    """Return a numpy record type with these fields, aligned as a C struct would be."""
    return np.dtype(list(fields.items()), align=True)


SET_BYTES = 32  # the size of a set of categories, which has one bit for each bin index
MOST_BINS = 256  # a bin index is one byte, and bin 0 holds the missing values
MOST_IN_SET = MOST_BINS - 1  # the most categories that a set can tell apart
UNKNOWN_ROWS = -1  # a node's `rows` in a model from a library that does not count them


class Formula(IntEnum):
    """The losses whose gradients and Hessians are compiled into `derivatives`."""

    SQUARED_ERROR, LOG_LOSS, QUANTILE, ABSOLUTE_ERROR, HUBER, POISSON, GAMMA, TWEEDIE, SOFTMAX = range(9)
    CROSS_ENTROPY = 9


class Stop(IntEnum):
    """The reason why a node is a leaf. NONE marks a node that is split, or may still be."""

    NONE = 0
    DEPTH = 1
    LEAF_BUDGET = 2
    GAMMA = 3
    NO_GAIN = 4
    MIN_CHILD_WEIGHT = 5
    MIN_CHILD_SAMPLES = 6
    ONE_ROW = 7
    NO_ALLOWED_SPLIT = 8
    NO_ROWS = 9
    LEVEL_SPLIT = 10


# The part of a node that prediction needs in order to send a row left or right.
#   left          the left child's index within the tree, or 0 in a leaf; the right child follows it
#   feature       the index of the feature that the split reads
#   cut           the highest bin index that goes left; in a categorical split, the index of its set
#   missing_left  whether missing values go left
#   set_bytes     0 in a numeric split; else the set's bytes in use, past which its bits equal `missing_left`
_RULE = {"left": "i4", "feature": "i4", "cut": "i4", "missing_left": "u1", "set_bytes": "u1"}
RULE = record(**_RULE)

# A node of a finished tree. Model files store these records.
NODE = record(
    threshold="f8",  # the highest value that goes left
    **_RULE,
    stop="u1",  # a Stop: why the node is a leaf
    G="f8",  # the sum of the gradients of the rows that were drawn for the tree
    H="f8",  # the sum of their Hessians
    gain="f8",  # of the split, after γ is subtracted
    weight="f8",  # the node's value, before the learning rate
    cover="f8",  # the summed weight of all the training rows that reach the node
    rows="i8",  # the number of those rows
)

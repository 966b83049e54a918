"""The record types that models and kernels share. Importing this loads no compiler."""

from enum import IntEnum

import numpy as np


def record(**fields: str) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


SET_BYTES = 32  # a set of categories has one bit for each byte code; code 0 is a missing value
MOST_BINS = 256
MOST_IN_SET = MOST_BINS - 1


class Formula(IntEnum):
    """The losses whose derivatives are compiled."""

    SQUARED_ERROR, LOG_LOSS, QUANTILE, ABSOLUTE_ERROR, HUBER, POISSON, GAMMA, TWEEDIE, SOFTMAX = range(9)
    CROSS_ENTROPY = 9


class Stop(IntEnum):
    """Why a node is a leaf."""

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


# What a row needs to pass a node. `left` counts from the tree's root and is 0 in a leaf; the right child
# follows the left. `feature` is the view that it reads, and `cut` the highest byte code that goes left. Where
# `set_bytes` is not 0, `cut` numbers a set instead, whose bits past that many bytes equal `missing_left`.
_RULE = {"left": "i4", "feature": "i4", "cut": "i4", "missing_left": "u1", "set_bytes": "u1"}
RULE = record(**_RULE)

# `weight` is before the learning rate. `rows` and `cover`, their summed weight, count all training rows.
NODE = record(
    threshold="f8", **_RULE, stop="u1", G="f8", H="f8", gain="f8", weight="f8", cover="f8", rows="i8"
)

"""Helpers for lists of lists that are laid end to end in one array."""

import numpy as np


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return `arange(start, start + count)` for each start and count, joined into one array."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def distinct_sorted(keys: np.ndarray) -> np.ndarray:
    """Return the distinct integers in rising order. It is several times faster than `np.unique`."""
    keys = np.sort(keys)
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return keys[is_first]

"""Random numbers as a function of a key and an index, so that any draw can be repeated, on any thread."""

import numpy as np

from glassboost.kernels.compiler import inlined

_STEP, _FIRST, _SECOND = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inlined
def subkey(key: int, index: int) -> np.int64:
    """Return the `index`-th output of the SplitMix64 stream that starts at `key`, as a new key."""
    bits = np.uint64(key) + np.uint64(index + 1) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inlined
def uniform(key: int, index: int) -> float:
    """Return a random number in [0, 1) that depends only on the key and the index."""
    return (subkey(key, index) & (2**53 - 1)) / 2**53

"""Bundling several features into one byte, so that a histogram needs one addition a row for them all.

The byte is a mixed-radix number with a few digits. A digit holds one feature with few bins, or several
features of which no two leave their usual bin in the same row (exclusive feature bundling). Nothing is lost:
each feature's histogram is recovered exactly from the bundle's.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassboost.kernels.records import MOST_BINS

_LEAST_ROWS = 1000  # with fewer, unpacking a bundle costs more than it saves
_ROWS_A_VALUE = 48  # the fewest rows for each value that a byte can take, for the same reason
_TRIES = 8  # how many of the latest digits a feature tries to join


class BundleMember(NamedTuple):
    """One feature within a digit."""

    feature: int  # the feature index
    usual: int  # its most common bin index, which leaves the digit at 0
    bin_indices: np.ndarray  # its other bin indices


@dataclass
class Digit:
    """One digit of a bundle's byte. In any row, at most one of its members is outside its usual bin."""

    members: list[BundleMember]
    # a bit for each row in which the digit is not 0; None if too many are to share it
    taken: np.ndarray | None
    radix: int  # the number of values that the digit can take


def find_bundles(bin_indices: np.ndarray, edge_counts: np.ndarray) -> list[list[Digit]]:
    """Return the digits of each byte that holds several features. `bin_indices` is (features, rows)."""
    rows = bin_indices.shape[1]
    if rows < _LEAST_ROWS:
        return []
    digits: list[Digit] = []
    for feature in np.flatnonzero(edge_counts < MOST_BINS // 2).tolist():
        counts = np.bincount(bin_indices[feature, :: rows // _LEAST_ROWS])
        usual = int(counts.argmax())
        present = np.arange(min(bin_indices[feature].min(), 1), edge_counts[feature] + 2)
        member = BundleMember(feature, usual, present[present != usual])
        taken = np.packbits(bin_indices[feature] != usual) if counts[usual] * 2 >= counts.sum() else None
        for digit in digits[: -_TRIES - 1 : -1] if taken is not None else ():
            fits = digit.radix + len(member.bin_indices) <= MOST_BINS
            if fits and digit.taken is not None and not (digit.taken & taken).any():
                digit.members.append(member)
                digit.taken, digit.radix = digit.taken | taken, digit.radix + len(member.bin_indices)
                break
        else:
            digits.append(Digit([member], taken, len(member.bin_indices) + 1))
    return [
        byte
        for byte in _pack(digits, min(rows // _ROWS_A_VALUE, MOST_BINS))
        if len(byte) + len(byte[0].members) > 2
    ]


def _pack(digits: list[Digit], most: int) -> list[list[Digit]]:
    """Divide the digits among bytes of at most `most` values, filling each with the largest that fit."""
    digits, packed = sorted(digits, key=lambda digit: digit.radix), []
    while digits:
        byte = [digits.pop()]
        room = most // byte[0].radix
        while fitting := bisect_right(digits, room, key=lambda digit: digit.radix):
            byte.append(digits.pop(fitting - 1))
            room //= byte[-1].radix
        packed.append(byte)
    return packed


def member_values(byte: list[Digit]) -> Iterator[tuple[BundleMember, int, np.ndarray]]:
    """Yield each member, highest digit first, with the digit's place value and what each of its bins adds."""
    place = values_of(byte)
    for digit in reversed(byte):
        place, first = place // digit.radix, 1
        for member in digit.members:
            yield member, place, np.arange(first, first + len(member.bin_indices)) * place
            first += len(member.bin_indices)


def values_of(byte: list[Digit]) -> int:
    """Return the number of values that a byte with these digits can take."""
    return math.prod(digit.radix for digit in byte)

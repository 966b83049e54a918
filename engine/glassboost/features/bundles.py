"""Several views in one byte, so that a histogram counts them with one addition a row. Nothing is lost.

A byte is a number with a few digits. A digit holds one view with few bins, or several views of which no two
leave their usual bin in the same row (exclusive feature bundling).
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassboost.kernels.records import MOST_BINS

_LEAST_ROWS = 1000  # with fewer, unpacking a bundle costs more than it saves
_ROWS_A_VALUE = 48  # of a byte, for the same reason
_TRIES = 8  # of the latest digits, for a view that might share one


class Member(NamedTuple):
    feature: int
    usual: int  # the code that leaves the digit at 0
    bin_indices: np.ndarray  # the others


@dataclass
class Digit:
    members: list[Member]
    taken: np.ndarray | None  # a bit for each row in which the digit is not 0
    radix: int


def find_bundles(bin_indices: np.ndarray, edge_counts: np.ndarray) -> list[list[Digit]]:
    """The bytes that hold more than one view. `codes` is (views, rows)."""
    rows = bin_indices.shape[1]
    if rows < _LEAST_ROWS:
        return []
    digits: list[Digit] = []
    for feature in np.flatnonzero(edge_counts < MOST_BINS // 2).tolist():
        counts = np.bincount(bin_indices[feature, :: rows // _LEAST_ROWS])
        usual, present = (
            int(counts.argmax()),
            np.arange(min(bin_indices[feature].min(), 1), edge_counts[feature] + 2),
        )
        member = Member(feature, usual, present[present != usual])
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
    """Fill each byte with the largest digits that still fit."""
    digits, packed = sorted(digits, key=lambda digit: digit.radix), []
    while digits:
        byte = [digits.pop()]
        room = most // byte[0].radix
        while fitting := bisect_right(digits, room, key=lambda digit: digit.radix):
            byte.append(digits.pop(fitting - 1))
            room //= byte[-1].radix
        packed.append(byte)
    return packed


def member_values(byte: list[Digit]) -> Iterator[tuple[Member, int, np.ndarray]]:
    """Each member, highest digit first, with that digit's place value and what each of its codes adds."""
    place = values_of(byte)
    for digit in reversed(byte):
        place, first = place // digit.radix, 1
        for member in digit.members:
            yield member, place, np.arange(first, first + len(member.bin_indices)) * place
            first += len(member.bin_indices)


def values_of(byte: list[Digit]) -> int:
    return math.prod(digit.radix for digit in byte)

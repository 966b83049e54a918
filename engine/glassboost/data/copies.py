"""Finds rows that are copies. A split that separated them would score a model on rows that it has seen."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.learning import is_plainly_an_id
from glassboost.data.target import distinct_codes
from glassboost.data.values import category_codes, floats, is_sparse, native

# Equal rows are copies where columns drawn independently would repeat that row less often than this.
BY_CHANCE = 0.05
_SOME, _OFTEN = 0.05, 0.1  # of the rows, and of the sets of equal rows
_MOST_EQUAL, _FEWEST_DISAGREEING = 50, 5  # rows in a set, and sets
_MIX = np.uint64(0x9E3779B97F4A7C15)


def find_copies(
    features: Any, target: np.ndarray, most: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the rows that have a copy, and for each the position of its first copy.

    More than `most` equal rows are not copies. By default that is a hundredth of the table, and at least ten.
    """
    count = len(target)
    rows, keys = np.arange(count), np.zeros(count, np.uint64)
    for done, values in enumerate(_with_target(features, target), 1):
        keys = mixed(keys, values if len(rows) == count else values[rows])
        if done in (2, 4, 16, 64):  # most tables have no equal rows left after a few columns
            rows, keys = _repeated(rows, keys)
            if not len(rows):
                return rows, rows
    rows, keys = _repeated(rows, keys)
    _, first, which, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    originals = rows[first]
    # A row that fills a hundredth of the table is a common combination, however its columns are related.
    possible = (sizes > 1) & (sizes <= (most or max(count / 100, 10)))
    chance = np.full(possible.sum(), np.log(count))
    for share in _log_shares(features, target, originals[possible]):
        chance += share
        if chance.max(initial=-np.inf) < np.log(BY_CHANCE):
            break
    possible[possible] = chance < np.log(BY_CHANCE)
    return rows[possible[which]], originals[which][possible[which]]


def repeat_by_nature(features: Any, target: np.ndarray) -> bool:
    """Return whether many rows have equal features because different cases do, and not from being copied.

    A copy always has its original's target. So the sign is that equal rows often have different targets.
    """
    rows, originals = find_copies(features, np.zeros(len(target), np.int8), _MOST_EQUAL)
    if len(rows) < _SOME * len(target):
        return False
    codes = distinct_codes(target)[0]
    disagreeing = len(np.unique(originals[codes[rows] != codes[originals]]))
    return disagreeing >= max(_OFTEN * len(np.unique(originals)), _FEWEST_DISAGREEING)


def _with_target(features: Any, target: np.ndarray) -> Iterator[np.ndarray]:
    yield from _columns(features)
    yield distinct_codes(target)[0]


def _columns(features: Any) -> Iterator[np.ndarray]:
    """Yield each column but IDs as numbers, the cheapest and most telling first."""
    if is_sparse(features):
        product = features @ np.random.default_rng(0).random((features.shape[1], 2))
        yield from product.T
    elif isinstance(features, np.ndarray) and features.dtype.kind in "fiub":
        yield from features.T
    else:
        series = [values for _, values in pd.DataFrame(features, copy=False).items()]
        for values in map(native, sorted(series, key=lambda each: "fiu".find(each.dtype.kind) % 4)):
            if values.dtype.kind != "O":
                yield floats(values)
            elif not is_plainly_an_id(values):
                codes, labels = category_codes(values)
                if len(labels) < len(codes):
                    yield codes


def mixed(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each row's hash with one more column mixed in."""
    keys = keys + np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding zero makes −0 equal 0
    keys ^= keys >> np.uint64(32)
    keys *= _MIX
    return keys


def _repeated(rows: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose hash occurs more than once, and their hashes; or all, if nearly all repeat."""
    ordered = np.sort(keys)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeats) > len(keys) * 0.9:  # few distinct rows so far: pruning would cost more than it saves
        return rows, keys
    kept = pd.Series(keys, copy=False).isin(repeats).to_numpy()
    return rows[kept], keys[kept]


def _log_shares(features: Any, target: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each column, the log of the share of the table that has each of these rows' values."""
    if not len(rows):
        return
    if is_sparse(features):
        cells = features.tocsr().astype(np.float64)
        zeros = np.log(
            np.maximum(1 - np.bincount(cells.indices, minlength=cells.shape[1]) / len(target), 1e-9)
        )
        cells.data = _log_share(
            mixed(cells.indices.astype(np.uint64) * _MIX, cells.data), slice(None), len(target)
        )
        cells.data -= zeros[cells.indices]
        yield np.ravel(cells[rows].sum(axis=1)) + zeros.sum()
        features = np.empty((len(target), 0))
    for values in _with_target(features, target):
        yield _log_share(values, rows, len(target))


def _log_share(values: np.ndarray, rows: np.ndarray | slice, count: int) -> np.ndarray:
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    return np.log(np.bincount(codes)[codes[rows]] / count)

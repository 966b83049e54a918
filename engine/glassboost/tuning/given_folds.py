"""Folds that the user gives: a splitter like scikit-learn's, or pairs of row positions."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.data.splits import SplitAssignment
from glassboost.errors import SettingError
from glassboost.training.defaults import without_zero_weights


def are_given(folds: Any) -> bool:
    """Return whether `folds` is a splitter or holds pairs, and so is not a number of folds."""
    return not isinstance(folds, str) and (hasattr(folds, "split") or isinstance(folds, Iterable))


def given_folds(
    folds: Any, subset: Subset, table_rows: int, most: int
) -> tuple[Subset, list[SplitAssignment]]:
    """Return the rows that count, and each fold's training and validation positions among them.

    A splitter divides the subset's rows, and is told their targets and any groups. Pairs hold positions in
    the whole table, of which those that a filter or a test split took away are passed over.
    """
    rows = np.asarray(subset.rows)
    if hasattr(folds, "split"):
        in_table, pairs = rows, folds.split(subset.features, subset.target, subset.group)
    else:
        in_table, pairs = np.arange(table_rows), folds
    kept = without_zero_weights(subset)
    place = np.full(table_rows, -1)
    place[kept.rows] = np.arange(len(kept))
    assignments = []
    for number, pair in enumerate(islice(pairs, most + 1), 1):
        sides = [place[in_table[side]] for side in _checked_pair(pair, len(in_table), number)]
        train, validation = (side[side >= 0] for side in sides)
        if not (len(train) and len(validation)):
            raise SettingError(f"Fold {number} needs both training rows and validation rows.")
        if np.isin(validation, train).any():
            raise SettingError(f"Fold {number} trains on some of its validation rows.")
        assignments.append((train, validation))
    if not 1 <= len(assignments) <= most:
        raise SettingError(f"folds must give from 1 to {most} folds.")
    return kept, assignments


def _checked_pair(pair: Any, rows: int, number: int) -> list[np.ndarray]:
    """Return a fold's two arrays of positions. A boolean mask stands for the positions where it is true."""
    sides = [np.asarray(side) for side in pair] if isinstance(pair, Iterable) else []
    sides = [np.flatnonzero(each) if each.dtype == bool and each.shape == (rows,) else each for each in sides]
    if len(sides) != 2 or not all(
        each.ndim == 1
        and (not len(each) or (each.dtype.kind in "iu" and 0 <= each.min() <= each.max() < rows))
        for each in sides
    ):
        raise SettingError(
            f"Fold {number} must be a training and a validation array of positions from 0 to {rows - 1:,}."
        )
    return [each.astype(np.intp) for each in sides]

"""Filling in the tables of generated features from the training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glassboost.features.base import Feature
from glassboost.features.generated import GroupCount, GroupStatistic, GroupTable, key_hashes, key_values
from glassboost.training.statistics import ordered_statistics

MOST_GROUPS = 200_000  # in one table; the rows of rarer groups count as unseen
_PRIOR_ROWS = 2.0  # a combination has few rows, so it leans on the mean more than a category does

# Gives the gradients and Hessians at the initial score, as (outputs, rows, 2), and the order of the rows.
DerivativesAndOrder = Callable[[], tuple[np.ndarray, np.ndarray]]


def learn_table(
    feature: Feature, encoded: Any, derivatives_and_order: DerivativesAndOrder
) -> tuple[Feature, np.ndarray]:
    """Return a generated feature as these rows define it, and its values in them.

    `encoded` has an array for each column. No row's value reads its own target, or counts the row itself.
    """
    if not isinstance(feature, GroupTable):
        return feature, feature.values(encoded)
    keys = [key_values(encoded[column]) for column in feature.columns[feature.first_key :]]
    codes, rows = _groups(key_hashes(keys))
    groups, keys = len(rows), [values[rows] for values in keys]
    if isinstance(feature, GroupStatistic):
        derivatives, order = derivatives_and_order()
        own = derivatives[feature.output : feature.output + 1]
        [(values, table)] = ordered_statistics(codes, groups + 1, own, order, prior_rows=_PRIOR_ROWS)
        return feature.with_table(keys, table[:groups], 0.0), np.where(codes < groups, values, 0.0)
    if isinstance(feature, GroupCount):
        counts = np.append(np.bincount(codes)[:groups], 1).astype(np.float64)
        return feature.with_table(keys, counts[:groups], 0.0), counts[codes] - 1
    numbers = encoded[feature.column]
    is_known = np.isfinite(numbers)
    sums, sizes = (np.bincount(codes[is_known], each, groups + 1) for each in (numbers[is_known], None))
    means = np.divide(sums, sizes, out=np.full(groups + 1, np.nan), where=sizes > 0)
    means[groups] = np.nan
    with np.errstate(invalid="ignore"):
        return feature.with_table(keys, means[:groups], np.nan), numbers - means[codes]


def _groups(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's group, and a row of each group. Past the limit, the rarest share one more code."""
    codes, distinct = pd.factorize(hashes)
    rows = np.empty(len(distinct), np.intp)
    rows[codes] = np.arange(len(codes))
    if len(rows) <= MOST_GROUPS:
        return codes, rows
    by_size = np.argsort(-np.bincount(codes), kind="stable")
    return np.minimum(np.argsort(by_size), MOST_GROUPS)[codes], rows[by_size[:MOST_GROUPS]]

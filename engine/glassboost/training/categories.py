"""How a categorical column is split: into sets of categories, by a target statistic, or both."""

import numpy as np

from glassboost.data.column import Column
from glassboost.kernels.records import MOST_IN_SET

FEW_LEVELS = 16  # "mixed" splits up to this many categories as sets alone
_RARE = 5  # rows; among many categories, rarer ones are not told apart in sets


def plan_categories(column: Column, codes: np.ndarray, method: str) -> tuple[int, bool]:
    """Return how many of the first categories a set tells apart, and whether there is a statistic too."""
    levels = len(column.categories)
    in_set = min(levels, MOST_IN_SET)
    if levels > 2 * FEW_LEVELS and not column.ordered:
        counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=levels)
        in_set = int(np.flatnonzero(counts[:in_set] >= _RARE).max(initial=-1)) + 1
    has_statistics = needs_statistics(column, method, in_set)
    return 0 if has_statistics and method == "statistics" else in_set, has_statistics


def needs_statistics(column: Column, method: str, in_set: int) -> bool:
    """Return whether a column gets a target statistic, given how many categories a set can tell apart."""
    most_without = {"sets": in_set, "mixed": FEW_LEVELS, "statistics": 2}[method]
    return len(column.categories) > most_without and not column.ordered  # a statistic would lose the order

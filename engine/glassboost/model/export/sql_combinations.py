"""The steps of a query that compute an imported CatBoost model's statistics of combinations of columns."""

import math

import numpy as np

from glassboost.data.names import listed
from glassboost.errors import ExportError
from glassboost.features.combinations import CombinationStatistic, CombinationTerm
from glassboost.model.export.splits import FeatureSplits
from glassboost.model.export.sql_generated import MOST_GROUPS
from glassboost.model.export.sql_lookups import choose
from glassboost.model.export.sql_query import Query
from glassboost.model.export.sql_text import case, number

MOST_COMBINATIONS = 50_000_000  # that are tried, in all, to find those that the hashed keys stand for


def check_combinations(by_feature: list[FeatureSplits]) -> None:
    """Refuse a model whose combinations are too many for a query."""
    own = {
        each.feature: each.sources for each in by_feature if isinstance(each.feature, CombinationStatistic)
    }
    sizes = {feature: math.prod(feature.shape) for feature in own}
    if sum(sizes.values()) > MOST_COMBINATIONS or sum(len(feature.keys) for feature in own) > MOST_GROUPS:
        largest = [each.name(own[each]) for each in sorted(own, key=lambda each: -sizes[each])]
        raise ExportError(
            f"The features {listed(largest, 3)} have too many combinations of categories for a query. "
            "Train the CatBoost model with a lower max_ctr_complexity."
        )


def read_combination(query: Query, splits: FeatureSplits, encoded: list[str]) -> str:
    """Add the statistic's rank among its thresholds to the query, and return its name.

    SQL has no 64-bit arithmetic that wraps round, so combinations are numbered in order and not hashed.
    """
    feature = splits.feature
    assert isinstance(feature, CombinationStatistic)
    states = [_state(term, encoded[term.source], feature.hashes[term.source]) for term in feature.terms]
    steps = [math.prod(feature.shape[place + 1 :]) for place in range(len(states))]
    key = query.add(
        " + ".join(f"{state} * {step}" for state, step in zip(states, steps, strict=True)), *encoded
    )
    ranks = splits.thresholds.searchsorted(feature.table)
    by_key = ranks[feature.all_places()]
    entries = {place: str(by_key[place]) for place in np.flatnonzero(by_key != ranks[-1]).tolist()}
    return query.add(*choose(query, key, entries, str(ranks[-1])))


def _state(term: CombinationTerm, value: str, hashes: np.ndarray) -> str:
    """Return a term's state, from the name of its column's encoded value."""
    if term.test == "above":
        results = {
            f"{value} IS NULL": str(int(term.is_true_if_missing)),
            f"{value} > {number(term.value)}": "1",
        }
        return case("", results, "0")
    place = case("", {f"{value} IS NULL": str(len(hashes) - 2), f"{value} < 0": str(len(hashes) - 1)}, value)
    if term.test == "hash":
        return place
    return case(place, dict.fromkeys(map(str, np.flatnonzero(hashes == term.value)), "1"), "0")

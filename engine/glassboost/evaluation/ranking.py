"""Views of a ranking. Rows with equal scores share their places, so the baseline is a random order's mean."""

import numpy as np
import pandas as pd

from glassboost.evaluation.curves import histograms
from glassboost.losses.ranking import Queries
from glassboost.metrics.raw_scores import RawScores

_PLACES = 20


def _by_place(queries: Queries, scores: np.ndarray, values: np.ndarray, top: int) -> np.ndarray:
    """Return the value in each place of each query, as (queries, top), with NaN past a query's end."""
    falling, level = np.unique(-scores, return_inverse=True)
    _, tie, sizes = np.unique(queries.of_row * len(falling) + level, return_inverse=True, return_counts=True)
    ordered = np.repeat(np.bincount(tie, values) / sizes, sizes)
    places = queries.starts[:-1, None] + np.arange(top)
    return np.where(places < queries.starts[1:, None], ordered.take(places, mode="clip"), np.nan)


def _ndcg_by_place(rows: RawScores, top: int) -> np.ndarray:
    """Return NDCG@1, NDCG@2... as (queries, top), with NaN for a query that has no relevant row."""
    queries, discounts = rows.queries, np.log2(np.arange(top) + 2)
    found, ideal = (
        np.nancumsum(_by_place(queries, scores, queries.gains, top) / discounts, axis=1)
        for scores in (rows.raw[0], queries.gains)
    )
    return found / ideal


def _over_queries(rows: RawScores, values: np.ndarray) -> np.ndarray:
    """Return the weighted mean of each column of (queries, places), leaving out NaN."""
    return rows.queries.weights @ np.nan_to_num(values) / (rows.queries.weights @ np.isfinite(values))


def _places(rows: RawScores) -> np.ndarray:
    return np.arange(min(np.diff(rows.queries.starts).max(), _PLACES)) + 1


def ndcg(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the mean NDCG down to each place, for the model and the baseline."""
    places, both = _places(rows), {"model": rows, "baseline": rows.baseline}
    means = {name: _over_queries(rows, _ndcg_by_place(each, len(places))) for name, each in both.items()}
    return pd.DataFrame({"place": places, **means})


def relevance(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the mean relevance in each place, in the model's order, a random one and the ideal one."""
    places, y = _places(rows), rows.targets.values
    means = {
        name: _over_queries(rows, _by_place(rows.queries, scores, y, len(places)))
        for name, scores in (("model", rows.raw[0]), ("baseline", rows.baseline.raw[0]), ("ideal", y))
    }
    return pd.DataFrame({"place": places, **means})


def queries(rows: RawScores, output: int) -> pd.DataFrame:
    """Return histograms of the queries' NDCG, for the model and the baseline."""
    series = {}
    for name, each in (("model", rows), ("baseline", rows.baseline)):
        values, weights = rows.queries.ndcg_by_query(each.raw[0])
        series[name] = np.minimum(values, 1), weights
    return histograms(np.linspace(0, 1, 21), **series)


def grades(rows: RawScores, output: int) -> pd.DataFrame:
    """Return, for each relevance, the quartiles of its rows' scores less their own query's mean."""
    of_row, y, weights = rows.queries.of_row, rows.targets.values, rows.targets.weights
    scores = rows.raw[0] - (np.bincount(of_row, rows.raw[0]) / np.bincount(of_row))[of_row]
    found = [
        (grade, *np.quantile(scores[at], [0.25, 0.5, 0.75], method="inverted_cdf", weights=weights[at]))
        for grade, at in sorted(pd.Series(y).groupby(y.round(1)).indices.items())
    ]
    return pd.DataFrame(found, columns=["relevance", "lower_quartile", "median", "upper_quartile"])

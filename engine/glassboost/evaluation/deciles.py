"""The decile table: the rows in bands of probability, with counts, rates, lift and KS."""

from numbers import Integral

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.evaluation.curves import equal_bins
from glassboost.evaluation.rates import share_of
from glassboost.metrics.raw_scores import RawScores

MOST_BANDS = 100


def band_counts(rows: RawScores, output: int, band_of_row: np.ndarray) -> pd.DataFrame:
    """Return each band's number of positive rows, and the 95% interval of their weighted share."""
    is_positive = rows.is_of_class(output)
    members = pd.Series(band_of_row).groupby(band_of_row).indices
    shares = [share_of(rows.targets, members[band], is_positive) for band in range(len(members))]
    table = pd.DataFrame(shares)[["low", "high"]]
    table.insert(0, "positives", np.bincount(band_of_row[is_positive], minlength=len(members)))
    return table


def decile_table(rows: RawScores, output: int, count: int) -> pd.DataFrame:
    """Return the table of `Evaluation.deciles`."""
    if not (isinstance(count, Integral) and 2 <= count <= MOST_BANDS):
        raise SettingError(f"The number of bands must be from 2 to {MOST_BANDS}, not {count!r}.")
    ordering = rows.ordering(output)
    sizes = ordering.positives + ordering.negatives
    bands = equal_bins(sizes, count)
    of_row, firsts = bands[ordering.level], np.flatnonzero(np.diff(bands, prepend=-1))
    positives, negatives, weights = (
        np.bincount(bands, each) for each in (ordering.positives, ordering.negatives, sizes)
    )
    flagged, recall, alarms = (each.cumsum() / each.sum() for each in (weights, positives, negatives))
    counts = band_counts(rows, output, of_row)
    table = {
        "lowest": np.minimum.reduceat(ordering.scores, firsts),
        "highest": ordering.scores[firsts],
        "rows": np.bincount(of_row),
        "positives": counts["positives"].to_numpy(),
        "weight": weights,
        "predicted": np.bincount(bands, sizes * ordering.scores) / weights,
        "actual": positives / weights,
        "low": counts["low"].to_numpy(),
        "high": counts["high"].to_numpy(),
        "lift": positives / weights / (positives.sum() / weights.sum()),
        "flagged": flagged,
        "recall": recall,
        "cumulative_lift": recall / flagged,
        "ks": np.abs(recall - alarms),
    }
    return pd.DataFrame(table, pd.RangeIndex(1, len(weights) + 1, name="band"))

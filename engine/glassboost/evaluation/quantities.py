"""Views of a model that predicts a number or a count. A residual is the actual value less the prediction."""

import numpy as np
import pandas as pd

from glassboost.evaluation.curves import bin_means, equal_bins, histograms, thinned
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.metrics.raw_scores import RawScores

MOST_DOTS = 2000
_BARS = 40


def _residuals(rows: RawScores) -> np.ndarray:
    """Return the residuals. Those of a count are Pearson's: divided by the spread that its loss expects."""
    errors = rows.targets.values - rows.predicted[0]
    return errors / rows.predicted[0] ** (rows.loss.parameter / 2) if rows.loss.task == "count" else errors


def dotted(count: int) -> np.ndarray:
    """Return the positions of a fixed random sample of so many rows, small enough for a scatter plot."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_DOTS), replace=False))


def _sample(rows: RawScores) -> RawScores:
    return rows.take(dotted(len(rows.targets)))


def predictions(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the actual, predicted and baseline values of a sample of the rows."""
    some = _sample(rows)
    both = {"predicted": some.predicted[0], "baseline": some.baseline.predicted[0]}
    return pd.DataFrame({"actual": some.targets.values, **both})


def residuals(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the predictions and residuals of a sample of the rows."""
    some = _sample(rows)
    return pd.DataFrame({"predicted": some.predicted[0], "residual": _residuals(some)})


def calibration(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the mean prediction in ten bins of it, beside what it should be; with an exposure, as rates.

    That is the mean target, unless the loss aims at another statistic, such as a quantile.
    """
    ordering = rows.ordering()
    bins = equal_bins(ordering.negatives)[ordering.level]
    sums = {"predicted": rows.predicted[0], "actual": rows.targets.values}
    sums |= {"baseline": rows.baseline.predicted[0]}
    if rows.loss.solves_leaves:
        # The statistic is taken of the residuals. That of the targets would also count how far the
        # predictions spread within a bin, and put even the true quantiles off the diagonal.
        raw = np.ascontiguousarray(rows.raw[0])
        steps = rows.loss.best_steps(
            rows.targets, raw, bins.astype(np.int32), int(bins.max()) + 1, ThreadPool(1)
        )
        sums["actual"] = rows.loss.inverse_link(raw + steps[bins])
    return bin_means(bins, rows.targets.weights, rows.exposure, **sums)


def spread(rows: RawScores, output: int) -> pd.DataFrame:
    """Return histograms of the model's residuals and of the baseline's.

    The furthest half percent of the model's at each end may be left out, so that an outlier does not squash
    the bins.
    """
    both = {"model": _residuals(rows), "baseline": _residuals(rows.baseline)}
    ends = [np.quantile(both["model"], [0.005, 0.995]), np.quantile(both["baseline"], [0.05, 0.95])]
    low, high = np.min(ends), np.max(ends)
    margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 2 or 0.5
    series = {name: (values, rows.targets.weights) for name, values in both.items()}
    return histograms(np.linspace(low - margin, high + margin, _BARS + 1), **series)


def lorenz(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the Lorenz curve: running shares of the exposure and the outcome, highest rate first."""
    outcome, exposure = rows.ordering().running
    kept = thinned(outcome, exposure)
    return pd.DataFrame({"exposure": exposure[kept] / exposure[-1], "outcome": outcome[kept] / outcome[-1]})

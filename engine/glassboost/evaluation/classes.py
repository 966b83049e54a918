"""Views of one class against the rest, the confusion matrix, and the cheapest cut-off."""

import numpy as np
import pandas as pd

from glassboost.evaluation.curves import bin_means, equal_bins, histograms, thinned
from glassboost.evaluation.deciles import band_counts
from glassboost.metrics import decide
from glassboost.metrics.formulas import MetricInputs, scores_by_class
from glassboost.metrics.ordering import Ordering
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples

CUTOFF_STEPS = 1000
EVEN_COSTS = (1.0, 1.0)
_BARS = 25


def _flagged(ordering: Ordering, levels: np.ndarray) -> pd.DataFrame:
    """Return the rates that result from flagging the top levels, for each count of them in `levels`."""
    hits, alarms = (each[levels] for each in ordering.running)
    positives, negatives = (each[-1] for each in ordering.running)
    return pd.DataFrame(
        {
            "cutoff": np.append(ordering.scores, 0)[levels],
            "flagged": (hits + alarms) / (positives + negatives),
            "recall": hits / positives,
            "false_positive_rate": alarms / negatives,
            "precision": hits / (hits + alarms),
            "base_rate": positives / (positives + negatives),
        }
    )


def _curve(rows: RawScores, output: int) -> pd.DataFrame:
    """Return `_flagged` at a few hundred cut-offs, among them the one where KS is measured."""
    ordering = rows.ordering(output)
    hits, alarms = ordering.running
    widest = np.abs(hits * alarms[-1] - alarms * hits[-1]).argmax()
    return _flagged(ordering, np.union1d(thinned(hits, alarms), [widest]))


def roc(rows: RawScores, output: int) -> pd.DataFrame:
    return _curve(rows, output)[["cutoff", "false_positive_rate", "recall"]]


def precision_recall(rows: RawScores, output: int) -> pd.DataFrame:
    return _curve(rows, output)[["cutoff", "recall", "precision", "base_rate"]][1:].reset_index(drop=True)


def gains(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the recall against the share of the rows that is flagged."""
    return _curve(rows, output)[["cutoff", "flagged", "recall", "base_rate"]]


def lift(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the lift in the top 1%, 2%... of the rows. Tied rows count in proportion."""
    hits, alarms = rows.ordering(output).running
    flagged = np.arange(1, 101) / 100
    recall = np.interp(flagged * (hits[-1] + alarms[-1]), hits + alarms, hits) / hits[-1]
    return pd.DataFrame({"flagged": flagged, "lift": recall / flagged})


def ks(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the share of the positive and of the negative rows at or below each probability."""
    curve = _curve(rows, output)[::-1].reset_index(drop=True)
    sides = {"positive": 1 - curve.recall, "negative": 1 - curve.false_positive_rate}
    gap = (sides["negative"] - sides["positive"]).abs()
    return pd.DataFrame({"probability": curve.cutoff, **sides, "gap": gap})


def calibration(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the mean predicted probability beside the actual share, in ten bins, with an interval.

    The bins balance both rows and predicted probability, or a rare class would lie in just one.
    """
    ordering = rows.ordering(output)
    sizes = ordering.positives + ordering.negatives
    bins = equal_bins(sizes * (ordering.scores + np.average(ordering.scores, weights=sizes)))[ordering.level]
    sums = {"predicted": rows.predicted[output], "actual": ordering.positive}
    sums["baseline"] = rows.baseline.predicted[output]
    counts = band_counts(rows, output, bins)[::-1].reset_index(drop=True)
    return bin_means(bins, rows.targets.weights, rows.exposure, **sums).join(counts)


def probabilities(rows: RawScores, output: int) -> pd.DataFrame:
    """Return histograms of the probabilities of the positive rows and of the negative rows."""
    ordering = rows.ordering(output)
    sides = {
        "positive": (ordering.scores, ordering.positives),
        "negative": (ordering.scores, ordering.negatives),
    }
    return histograms(np.linspace(0, _top(ordering), _BARS + 1), **sides)


def confusion(rows: RawScores, cutoff: float) -> np.ndarray:
    """Return the rows' weight by actual class (down) and predicted class (across)."""
    count = max(len(rows.raw), 2)
    pairs = rows.targets.values.astype(np.intp) * count + decide(rows.loss, rows.raw, cutoff)
    return np.bincount(pairs, rows.targets.weights, count**2).reshape(count, count)


def by_class(rows: RawScores, cutoff: float) -> pd.DataFrame:
    """Return each class's number of rows, and its scores against the rest."""
    count = max(len(rows.raw), 2)
    scores = scores_by_class(MetricInputs(rows, Resamples(rows.targets), cutoff))
    areas = [rows.ordering(output).counts().auc() for output in range(len(rows.raw))]
    return pd.DataFrame(
        {
            "rows": np.bincount(rows.targets.values.astype(np.intp), minlength=count),
            **{name: values[0] for name, values in scores.items()},
            "auc": np.resize(areas, count),  # two classes share theirs
        }
    )


def cutoffs(rows: RawScores, costs: tuple[float, float], at: np.ndarray | None) -> pd.DataFrame:
    """Return the rates and the cost per row at each cut-off in `at`, or at evenly spaced ones."""
    ordering = rows.ordering()
    if at is None:
        at = (np.arange(CUTOFF_STEPS + 1) * _top(ordering) / CUTOFF_STEPS).round(15)
    table = _flagged(ordering, ordering.above(at)).assign(cutoff=at)
    return table.drop(columns="base_rate").assign(cost=_costs(ordering, costs)[ordering.above(at)])


def break_even(costs: tuple[float, float]) -> float:
    """Return the true probability above which flagging a row costs less than passing it."""
    return costs[0] / sum(costs)


def cheapest_cutoff(rows: RawScores, costs: tuple[float, float]) -> float:
    """Return the cut-off that costs least, with as few digits as flag the same rows.

    Of equally cheap ones, it is the nearest to `break_even`.
    """
    ordering, ideal = rows.ordering(), break_even(costs)
    bounds, by_levels = np.concatenate([[1], ordering.scores, [0]]), _costs(ordering, costs)
    cheapest = np.flatnonzero(by_levels <= by_levels.min() * (1 + 1e-12))
    middles = (bounds[cheapest] + bounds[cheapest + 1]) / 2
    place = int(np.abs(middles - ideal).argmin())
    high, low = bounds[cheapest[place] :][:2]
    wanted = ideal if low <= ideal < high else middles[place]
    short = (float(f"{wanted:.{digits}g}") for digits in range(2, 18))
    return next((each for each in short if low <= each < high), float(low))


def _costs(ordering: Ordering, costs: tuple[float, float]) -> np.ndarray:
    """Return the cost per row of flagging the top 0, 1, 2... levels."""
    hits, alarms = ordering.running
    return (costs[0] * alarms + costs[1] * (hits[-1] - hits)) / (hits[-1] + alarms[-1])


def _top(ordering: Ordering) -> float:
    """Return a round number that no probability exceeds. Those of a rare class may all be small."""
    tops = (step / 10**power for power in range(6, 0, -1) for step in (1, 2, 5))
    return next((top for top in tops if top >= ordering.scores[0]), 1.0)

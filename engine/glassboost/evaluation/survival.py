"""Views of a model of the time to an event."""

import numpy as np
import pandas as pd

from glassboost.evaluation.curves import bin_means, equal_bins, thinned
from glassboost.metrics.ordering import RankCounts
from glassboost.metrics.raw_scores import RawScores

RISK_GROUPS = ("highest", "high", "low", "lowest")
_TIMES = 15


class _Timeline:
    """The distinct times of some rows, over which weighted values are summed."""

    def __init__(self, rows: RawScores) -> None:
        assert rows.targets.event is not None
        self.times, self.of_row = np.unique(rows.targets.values, return_inverse=True)
        self.event, self.weights = rows.targets.event, rows.targets.weights

    def at(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values * self.weights)

    def from_then_on(self, values: np.ndarray) -> np.ndarray:
        return self.at(values)[::-1].cumsum()[::-1]

    def surviving(self, members: np.ndarray) -> np.ndarray:
        """Return the Kaplan-Meier estimate at each time; it is NaN once no row is at risk."""
        return np.cumprod(1 - self.at(members * self.event) / self.from_then_on(members))


def survival(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the share with no event yet over time, in each quarter of the rows by predicted risk."""
    timeline, ordering = _Timeline(rows), rows.ordering()
    group = equal_bins(ordering.negatives, len(RISK_GROUPS))[ordering.level]
    names = [*RISK_GROUPS[: group.max()], RISK_GROUPS[-1]] if group.any() else []
    members = {name: group == place for place, name in enumerate(names)} | {"all": group >= 0}
    kept = thinned(timeline.times, timeline.at(timeline.event).cumsum())
    curves = {name: np.append(1, timeline.surviving(each)[kept]) for name, each in members.items()}
    return pd.DataFrame({"time": np.append(0, timeline.times[kept]), **curves})


def auc_by_time(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the AUC of having had the event by each time, with Uno's weights for censoring."""
    timeline, level = _Timeline(rows), rows.ordering().level
    event, weights, at = timeline.event, timeline.weights, timeline.of_row
    censored = timeline.at(1 - event)
    exposed = np.append(timeline.from_then_on(rows.exposure)[1:], 0) + censored  # a time's events come first
    uncensored = np.append(1, np.cumprod(1 - censored / np.where(exposed > 0, exposed, 1)))
    cases, events = event * weights / uncensored[at], timeline.at(event).cumsum()
    places = np.unique(events.searchsorted(np.linspace(0.05, 0.95, _TIMES) * events[-1]))
    areas = [
        RankCounts.of_levels(
            np.bincount(level, cases * (at <= p)), np.bincount(level, weights * (at > p))
        ).auc()
        for p in places
    ]
    return pd.DataFrame({"time": timeline.times[places], "auc": areas})


def calibration(rows: RawScores, output: int) -> pd.DataFrame:
    """Return predicted and actual hazard ratios in ten bins of risk, against Breslow's baseline hazard."""
    timeline, ordering, risk = _Timeline(rows), rows.ordering(), rows.predicted[0]
    hazard = (timeline.at(timeline.event) / timeline.from_then_on(risk)).cumsum()[timeline.of_row]
    bins = equal_bins(ordering.negatives)[ordering.level]
    table = bin_means(bins, timeline.weights, hazard, predicted=risk * hazard, actual=timeline.event)
    return table.assign(baseline=np.divide(timeline.event @ timeline.weights, hazard @ timeline.weights))

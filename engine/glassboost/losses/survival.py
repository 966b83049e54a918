"""The loss for the time to an event, where some rows are censored: they have not yet had it."""

from typing import Any

import numpy as np

from glassboost.errors import DataError
from glassboost.losses.base import Evaluator, Loss, Targets
from glassboost.losses.links import LOG


class Cox(Loss):
    """The negative log partial likelihood, with Breslow's rule for ties. It predicts hazard ratios."""

    name, label, task, metric, raw_unit = "cox", "Cox survival", "survival", "concordance", "log hazard ratio"
    link, needs, allowed = LOG, "event", "a time of at least 0"
    reported_label = "Cox loss"

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return super().accepts(values) & (values >= 0)

    def initial_score(self, targets: Targets) -> np.ndarray:
        if targets.event is None or not targets.event.any():
            raise DataError("The loss cox needs an event in some training row, but every row is censored.")
        return super().initial_score(targets)

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        from glassboost.kernels.cox import LANES, RiskSets, evaluate_cox

        assert targets.event is not None
        rows, events, total = len(targets), targets.event * targets.weights, targets.weights.sum()
        times = np.unique(targets.values[events > 0])
        reached = np.searchsorted(times, targets.values, side="right").astype(np.int32)
        job = RiskSets(
            rows=rows,
            times=len(times),
            raw=np.full(rows + LANES, -np.inf),
            weight=np.append(targets.weights, np.zeros(LANES)),
            events=np.append(events, np.zeros(LANES)),
            reached=reached,
            deaths=np.bincount(reached, events, len(times) + 1 + LANES),
            mean_weight=total / rows,
            risks=np.zeros(rows + LANES),
            at_risk=np.zeros(len(times) + 1 + LANES),
            hazards=np.zeros((len(times) + 1, 2)),
        )

        def evaluate(raw: np.ndarray, derivatives: np.ndarray | None) -> float:
            job.raw[:rows], job.derivatives = raw[0], None if derivatives is None else derivatives[0]
            evaluate_cox(job)
            return float(job.loss / total)

        return evaluate


def concordance(targets: Targets, risk: np.ndarray) -> float:
    """Return the share of comparable pairs in which the row with the earlier event has the higher risk."""
    from glassboost.kernels.concordance import Pairs, count_pairs

    assert targets.event is not None
    order = np.lexsort((targets.event, -targets.values))
    job = Pairs(
        rows=len(risk),
        times=targets.values[order],
        events=targets.event[order],
        weights=targets.weights[order],
        ranks=np.unique(risk[order], return_inverse=True)[1].astype(np.int64) + 1,
        sums=np.zeros(len(risk) + 1),
    )
    count_pairs(job)
    return job.agreeing / job.comparable if job.comparable else np.nan

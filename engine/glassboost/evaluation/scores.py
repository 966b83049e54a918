"""The scores of an evaluation: which metrics suit a model, and each one's value, interval and baseline."""

from typing import NamedTuple

from glassboost.evaluation.classes import EVEN_COSTS, break_even
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples, interval
from glassboost.model.model import Model


class Estimate(NamedTuple):
    """A metric's value on some rows, its 95% interval, and the baseline's value on the same rows."""

    value: float
    low: float
    high: float
    baseline: float


def reported_metrics(model: Model) -> list[str]:
    """Return the names of the metrics that suit a model. Those of the same kind as its usual metric lead."""
    loss, names = model.loss, []
    for name, metric in METRICS.items():
        if loss.task in metric.tasks and metric.is_reported(loss) and (model.costs or not metric.needs_costs):
            names.append(name)
    return sorted(names, key=lambda name: METRICS[name].uses_cutoff != METRICS[loss.metric].uses_cutoff)


def estimates(names: list[str], model: Model, rows: RawScores, resamples: Resamples) -> list[Estimate]:
    """Return an estimate of each named metric, at the model's cut-off and costs."""
    inputs = MetricInputs(rows, resamples, model.cutoff, model.costs)
    # The model's cut-off suits its own probabilities, and could make the baseline needlessly bad.
    cutoff = break_even(model.costs or EVEN_COSTS)
    baseline = MetricInputs(rows.baseline, Resamples(rows.targets), cutoff, model.costs)
    found = []
    for name in names:
        formula = METRICS[name].formula
        values = formula(inputs)
        found.append(Estimate(values[0], *interval(values), formula(baseline)[0]))
    return found

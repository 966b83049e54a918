"""The description of one metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glassboost.losses.base import Loss, Targets
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples

HIGHER, LOWER, NEITHER = 1, -1, 0


@dataclass(frozen=True)
class Metric:
    """A metric: its formula, its description, and the models that it suits."""

    label: str
    help: str
    formula: Callable[[MetricInputs], np.ndarray]
    tasks: tuple[str, ...]  # those for which it is defined
    better: int  # which way is better: HIGHER, LOWER or NEITHER
    uses_cutoff: bool = False  # it judges the predicted classes
    needs_costs: bool = False
    is_reported: Callable[[Loss], bool] = lambda loss: True  # whether `evaluate` shows it for such a model
    if_undefined: float = math.nan  # what `compute` gives, where early rounds may leave the metric undefined
    undefined_for: str = "are too alike"  # completes "The validation rows ..."

    @property
    def higher_is_better(self) -> bool:
        return self.better == HIGHER

    def compute(self, loss: Loss, targets: Targets, raw: np.ndarray, cutoff: float = 0.5) -> float:
        """Return the metric of raw scores of shape (outputs, rows)."""
        return self.of(MetricInputs(RawScores(loss, targets, raw), Resamples(targets), cutoff))

    @np.errstate(divide="ignore", invalid="ignore")
    def of(self, inputs: MetricInputs) -> float:
        """Return the metric of inputs that several metrics may share."""
        value = float(self.formula(inputs)[0])
        return self.if_undefined if math.isnan(value) else value

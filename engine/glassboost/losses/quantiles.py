"""The loss of several quantiles, which train side by side as the outputs of one model."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassboost.losses.base import Evaluator, Loss, Targets
from glassboost.losses.links import SORTED
from glassboost.losses.regression import Quantile


class Quantiles(Quantile):
    """The mean pinball loss of some rising quantiles. Each round grows one tree for each.

    The link sorts a row's raw scores, so that its quantiles never cross. That never takes them further from
    the true ones (Chernozhukov, Fernández-Val and Galichon, 2010). Whatever needs one number for a row, such
    as a metric or a reason, takes the quantile at `main_output`, which by default is nearest to the median.
    """

    link, formula = SORTED, None

    def __init__(self, quantiles: tuple[float, ...], main_output: int | None = None) -> None:
        nearest = min(range(len(quantiles)), key=lambda output: round(abs(quantiles[output] - 0.5), 12))
        self.quantiles, self.main_output = quantiles, nearest if main_output is None else main_output
        super().__init__(quantiles[self.main_output])

    def of_output(self, output: int) -> Loss:
        return Quantile(self.quantiles[output])

    def initial_score(self, targets: Targets) -> np.ndarray:
        single = replace(targets, outputs=1)
        return np.concatenate([Quantile(each).initial_score(single) for each in self.quantiles])

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        levels = np.array(self.quantiles)[:, None]

        def evaluate(raw: np.ndarray, derivatives: np.ndarray | None) -> float:
            errors = raw - targets.values
            if derivatives is not None:  # each output's trees correct its own sum, which is not sorted
                derivatives[..., 0] = ((errors > 0) - levels * (errors != 0)) * targets.weights
                derivatives[..., 1] = targets.weights
            crossed = np.flatnonzero((errors[1:] < errors[:-1]).any(axis=0))
            errors[:, crossed] = np.sort(errors[:, crossed], axis=0)
            return targets.mean((errors * ((errors > 0) - levels)).mean(axis=0))

        return evaluate

"""Losses for counts and amounts: half the deviance, with a log link. An exposure enters as a log offset."""

import numpy as np

from glassboost.errors import DataError
from glassboost.kernels.records import Formula
from glassboost.losses.base import Loss, Targets
from glassboost.losses.links import LOG


class Tweedie(Loss):
    """Half the Tweedie deviance, for amounts that are often 0. `parameter` is the power, between 1 and 2."""

    name, label, formula, setting = "tweedie", "Tweedie", Formula.TWEEDIE, "tweedie_power"
    task, metric, link, allowed = "count", "deviance", LOG, "a number of at least 0"
    reported_label, reported_factor = "Deviance", 2.0

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return super().accepts(values) & (values >= 0)

    def initial_score(self, targets: Targets) -> np.ndarray:
        if not targets.values.any():
            raise DataError(f"For the loss {self.name}, the target must be above 0 in some training row.")
        power, offset = self.parameter, np.zeros(len(targets)) if targets.offset is None else targets.offset
        observed = targets.mean(targets.values * np.exp((1 - power) * offset))
        return np.log([observed / targets.mean(np.exp((2 - power) * offset))])

    def constant_term(self, targets: Targets) -> float:
        low, high = 1 - self.parameter, 2 - self.parameter
        return targets.mean(targets.values**high) * (1 / high - 1 / low)

    def typical_hessian(self, targets: Targets) -> float:
        positive = targets.values[targets.values > 0]
        return float(np.median(positive)) ** (2 - self.parameter) if len(positive) else 1.0


class Poisson(Tweedie):
    """Half the Poisson deviance, for counts. It is the Tweedie loss with power 1."""

    name, label, formula, setting = "poisson", "Poisson", Formula.POISSON, ""

    def __init__(self) -> None:
        super().__init__(1.0)

    def constant_term(self, targets: Targets) -> float:
        y = targets.values
        return targets.mean(y - y * np.log(np.where(y > 0, y, 1)))


class Gamma(Tweedie):
    """Half the gamma deviance, for amounts above 0. It is the Tweedie loss with power 2."""

    name, label, formula, setting, allowed = "gamma", "Gamma", Formula.GAMMA, "", "a number above 0"

    def __init__(self) -> None:
        super().__init__(2.0)

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return super().accepts(values) & (values > 0)

    def constant_term(self, targets: Targets) -> float:
        return 1 + targets.mean(np.log(targets.values))

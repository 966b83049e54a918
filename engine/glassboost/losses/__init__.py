"""The built-in losses, by name in `LOSSES`. Importing them loads no compiled code."""

from glassboost.losses.base import Loss, Targets
from glassboost.losses.classes import CrossEntropy, LogLoss, Softmax
from glassboost.losses.counts import Gamma, Poisson, Tweedie
from glassboost.losses.ranking import LambdaMART
from glassboost.losses.regression import AbsoluteError, Huber, Quantile, SquaredError
from glassboost.losses.survival import Cox

LOSSES: dict[str, type[Loss]] = {
    loss.name: loss
    for loss in (
        SquaredError,
        LogLoss,
        Softmax,
        AbsoluteError,
        Huber,
        Quantile,
        CrossEntropy,
        Poisson,
        Gamma,
        Tweedie,
        LambdaMART,
        Cox,
    )
}

__all__ = ["LOSSES", "Loss", "Targets"]

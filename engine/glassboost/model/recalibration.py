"""The scale and shift of the raw score with which a model of two classes was recalibrated."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.losses.links import LOGIT
from glassboost.model.forest import Forest


@dataclass(frozen=True)
class Recalibration:
    """A change of every raw score to ``scale * score + shift``, as `recalibrate` fits it.

    It is part of the model's initial score and learning rates, so the model is still one sum of trees.

    Attributes
    ----------
    scale : float
        Above 0. Below 1, the model was too sure of itself.
    shift : float
        In log-odds.
    rows : int
        How many rows it was fitted on.
    subset : str
        "validation" if those were the model's validation rows, and otherwise "other".
    rounds : int
        How many rounds the model had then.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.Recalibration(scale=0.8, shift=-0.1).scale
    0.8
    """

    scale: float
    shift: float
    rows: int = 0
    subset: str = "other"
    rounds: int = 0

    def __post_init__(self) -> None:
        are_numbers = all(isinstance(each, int | float) for each in (self.scale, self.shift))
        if not (are_numbers and 0 < self.scale < math.inf and math.isfinite(self.shift)):
            raise SettingError("A recalibration needs a scale above 0 and a finite shift.")
        are_counts = all(type(each) is int and each >= 0 for each in (self.rows, self.rounds))
        if not (are_counts and self.subset in ("validation", "other")):
            raise SettingError("A recalibration's rows, subset or rounds are wrong.")

    def applied(self, base: np.ndarray, forest: Forest, cutoff: float) -> dict[str, Any]:
        """Return these fields of a `Model` once recalibrated. The new cut-off flags the same rows."""
        return {
            "base": self.scale * base + self.shift,
            "forest": forest.scaled(self.scale),
            "cutoff": _moved(cutoff, self.scale, self.shift),
            "recalibration": self,
        }

    def undone(self, base: np.ndarray, forest: Forest, cutoff: float) -> dict[str, Any]:
        """Return these fields of a recalibrated `Model` as they were before.

        Rounding restores a learning rate or a cut-off that was typed to its last bit.
        """
        parameters = forest.round_parameters.copy()
        rates, places = np.unique(parameters["learning_rate"], return_inverse=True)
        parameters["learning_rate"] = np.array([float(f"{rate / self.scale:.15g}") for rate in rates])[places]
        return {
            "base": (base - self.shift) / self.scale,
            "forest": replace(forest, round_parameters=parameters),
            "cutoff": float(f"{_moved(cutoff, 1 / self.scale, -self.shift / self.scale):.12g}"),
            "recalibration": None,
        }


def _moved(probability: float, scale: float, shift: float) -> float:
    """Return the probability whose log-odds are this one's, scaled and shifted."""
    if probability in (0, 1):
        return probability
    log_odds = math.log(probability) - math.log1p(-probability)
    return float(LOGIT.inverse(np.array([scale * log_odds + shift]))[0])

"""The two units of a model's answer: the raw score that SHAP values add up to, and what it stands for."""

from dataclasses import dataclass

import numpy as np

from glassboost.data.names import label
from glassboost.errors import SettingError
from glassboost.losses.links import IDENTITY, SORTED
from glassboost.model.model import Model


@dataclass(frozen=True, eq=False)
class Scale:
    """The units of one output of a model. With many classes, `output` is a place in `model.classes`."""

    model: Model
    output: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.output < self.model.outputs:
            raise SettingError(f"output must be from 0 to {self.model.outputs - 1}, not {self.output!r}.")

    @property
    def towards(self) -> str | None:
        """The class whose probability a higher raw score raises, if the model has classes."""
        model = self.model
        if model.classes is None:
            return None
        return label(model.positive_class if model.outputs == 1 else model.classes[self.output])

    @property
    def is_probability(self) -> bool:
        return self.model.classes is not None

    @property
    def raw_unit(self) -> str:
        """The unit of a raw score, such as "log-odds of yes"."""
        return self.model.raw_unit + ("" if self.towards is None else f" of {self.towards}")

    @property
    def unit(self) -> str:
        """The unit of a prediction, such as "probability of yes"."""
        if self.is_probability:
            return f"probability of {self.towards}"
        if self.model.loss.quantile:  # which is not meant to be near the row's own target
            return f"{self.model.loss.of_output(self.output).statistic} of {self.model.target}"
        units = {"survival": "hazard ratio", "ranking": self.model.raw_unit}
        return units.get(self.model.loss.task, self.model.target)

    @property
    def is_linked(self) -> bool:
        """Whether a prediction differs from its raw score."""
        return self.model.loss.link not in (IDENTITY, SORTED)

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """Return this output's predictions, given raw scores with every output on the first axis."""
        return self.model.loss.inverse_link(raw)[self.output]

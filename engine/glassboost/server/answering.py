"""The content of the server's responses, with nothing of HTTP in it."""

from typing import Any

import numpy as np

from glassboost.data.records import RowError
from glassboost.errors import DataError
from glassboost.model.intervals import interval_around, required_intervals
from glassboost.model.model import Model
from glassboost.scoring.inputs import OUTSIDE_FILTER
from glassboost.scoring.reasons import Reasons
from glassboost.server.encoding import RequestEncoder

MOST_NUMBERS = 2_000_000  # in one answer
_MOST_UNSEEN = 20  # that an answer lists for a column


class TooLargeError(DataError):
    """Raised when a request, or its response, would pass a limit."""


class RequestScorer:
    """Turns the rows of a request into the content of the response, for one model.

    `interval` is the coverage of the prediction intervals for a request that names none.
    """

    def __init__(self, model: Model, interval: float | None = None) -> None:
        self.interval = None if interval is None else required_intervals(model).check_coverage(interval)
        self.model, self.encoder = model, RequestEncoder(model)
        self._used, self.features = list(model.schema.inputs), list(model.schema.inputs.values())
        self.classes = None if model.classes is None else model.classes.tolist()
        self._reasons = Reasons(model)

    def predict(self, rows: list[Any], reasons: int = 0, interval: Any = None) -> dict[str, Any]:
        """Return the predictions, and any probabilities, marks for the filters and unseen categories."""
        return self._answer(rows, explains=False, reasons=reasons, interval=interval)

    def explain(self, rows: list[Any], reasons: int = 0, interval: Any = None) -> dict[str, Any]:
        """Return what `predict` does, and each row's SHAP values."""
        return self._answer(rows, explains=True, reasons=reasons, interval=interval)

    def warm_up(self) -> None:
        """Load or compile the kernels, so that no request waits for them."""
        encoded, exposure, *_ = self.encoder.encode([dict.fromkeys(self.encoder.required)])
        for method in (self.model.answers, self.model.shap):
            method(encoded, exposure=None if exposure is None else 1.0)

    def _answer(self, rows: list[Any], explains: bool, reasons: int, interval: Any) -> dict[str, Any]:
        interval = self.interval if interval is None else interval
        model, needs_shap = self.model, explains or reasons > 0
        if len(rows) > (most := MOST_NUMBERS // (model.outputs * (1 + needs_shap * len(self.features)))):
            raise TooLargeError(f"Send at most {most:,} rows at a time, not {len(rows):,}.")
        encoded, exposure, unseen, outside = self.encoder.encode(rows)
        if exposure is not None:
            self._check_exposure(exposure)

        predictions, probabilities = model.answers(encoded, exposure=exposure)
        answer: dict[str, Any] = {"predictions": predictions.tolist()}
        if probabilities is not None:
            answer |= {"classes": self.classes, "probabilities": probabilities.tolist()}
        if model.quantiles:
            answer["quantiles"] = model.quantiles
        if interval is not None:
            low, high = interval_around(model, predictions, encoded, interval, exposure)
            answer |= {"interval": interval, "low": low.tolist(), "high": high.tolist()}
        if outside is not None:
            answer[OUTSIDE_FILTER] = outside
        if needs_shap:
            shap = model.shap(encoded, exposure=exposure)
        if reasons:
            answer["reasons"] = self._reasons.as_lists(shap, predictions, reasons, self.encoder.spelled(rows))
        if explains:
            names = [each.name for each in self.features]
            answer["shap"] = [
                dict(zip(names, row, strict=True)) for row in shap.values[:, self._used].tolist()
            ]
            answer |= {"base_values": shap.base_values.tolist(), "unit": model.raw_unit}
            if model.positive_class is not None:
                answer["positive_class"] = model.positive_class
        if unseen:
            answer["unseen"] = {name: labels[:_MOST_UNSEEN] for name, labels in unseen.items()}
        return answer

    def _check_exposure(self, exposure: np.ndarray) -> None:
        if not (is_fit := (exposure > 0) & (exposure < np.inf)).all():
            name = self.model.task.roles.exposure or ""
            formula = f", which is {self.model.formulas[name]}," if name in self.model.formulas else ""
            message = f"The exposure {name!r}{formula} must be a number above 0."
            raise RowError(message, int(is_fit.argmin()), name)

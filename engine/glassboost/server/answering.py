"""The content of the server's responses, with nothing of HTTP in it."""

from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.records import RecordEncoder, RowError
from glassboost.data.schema import Encoded
from glassboost.errors import DataError
from glassboost.model.model import Model

MOST_NUMBERS = 2_000_000  # in one answer
_MOST_UNSEEN = 20  # that an answer lists for a column


class TooLargeError(DataError):
    """Raised when a request, or its response, would pass a limit."""


class RequestScorer:
    """Turns the rows of a request into the content of the response, for one model."""

    def __init__(self, model: Model) -> None:
        self.model, exposure = model, model.task.roles.exposure
        self._used = [index for index, each in enumerate(model.schema.columns) if each.kind != "unused"]
        self.features = [model.schema.columns[index] for index in self._used]
        self.inputs = self.features + ([Column(exposure)] if exposure else [])
        self._encoder = RecordEncoder(self.inputs)
        self.classes = None if model.classes is None else model.classes.tolist()

    def predict(self, rows: list[Any]) -> dict[str, Any]:
        """Return the predictions, any probabilities, and any unseen categories."""
        return self._answer(rows, explains=False)

    def explain(self, rows: list[Any]) -> dict[str, Any]:
        """Return what `predict` does, and each row's SHAP values."""
        return self._answer(rows, explains=True)

    def _answer(self, rows: list[Any], explains: bool) -> dict[str, Any]:
        model = self.model
        if len(rows) > (most := MOST_NUMBERS // (model.outputs * (1 + explains * len(self.features)))):
            raise TooLargeError(f"Send at most {most:,} rows at a time, not {len(rows):,}.")
        numbers, unseen = self._encoder.encode(rows)
        columns: list[Any] = [None] * len(model.schema.columns)
        for index, values in zip(self._used, numbers, strict=False):
            columns[index] = values
        encoded, exposure = Encoded(model.schema, columns, len(rows)), self._exposure(numbers)

        predictions, probabilities = model.answers(encoded, exposure=exposure)
        answer: dict[str, Any] = {"predictions": predictions.tolist()}
        if probabilities is not None:
            answer |= {"classes": self.classes, "probabilities": probabilities.tolist()}
        if explains:
            shap, names = model.shap(encoded, exposure=exposure), [each.name for each in self.features]
            answer["shap"] = [
                dict(zip(names, row, strict=True)) for row in shap.values[:, self._used].tolist()
            ]
            answer |= {"base_values": shap.base_values.tolist(), "unit": model.raw_unit}
            if model.positive_class is not None:
                answer["positive_class"] = model.positive_class
        if unseen:
            answer["unseen"] = {name: labels[:_MOST_UNSEEN] for name, labels in unseen.items()}
        return answer

    def _exposure(self, numbers: np.ndarray) -> np.ndarray | None:
        """Return the exposures, which are the last of the encoded columns, if the model has them."""
        if not (name := self.model.task.roles.exposure):
            return None
        if not (is_fit := (numbers[-1] > 0) & (numbers[-1] < np.inf)).all():
            raise RowError(f"The exposure {name!r} must be a number above 0.", int(is_fit.argmin()), name)
        return numbers[-1]

"""The result of `Model.shap`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.values import is_sparse


@dataclass(frozen=True, eq=False)
class ShapValues:
    """A row's values and its base value add up to its raw score."""

    values: np.ndarray  # (rows, columns), or (rows, columns, classes)
    base_values: np.ndarray  # (rows,), or (rows, classes)
    columns: list[str]
    encoded: Any
    classes: np.ndarray | None = None

    @cached_property
    def data(self) -> np.ndarray:
        """The rows as numbers: a category's index, a date's seconds, NaN where missing or unused."""
        if not isinstance(self.encoded, list):
            return self.encoded.toarray() if is_sparse(self.encoded) else self.encoded
        blank = np.full(len(self.values), np.nan)
        return np.column_stack([blank if values is None else values for values in self.encoded])

    def to_explanation(self) -> Any:
        """A `shap.Explanation`, for that package's plots."""
        import shap

        names = (
            [str(each) for each in self.classes]
            if self.classes is not None and self.values.ndim == 3
            else None
        )
        return shap.Explanation(
            self.values, self.base_values, self.data, feature_names=self.columns, output_names=names
        )

"""The result of `Model.shap`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.values import is_sparse
from glassboost.extras import optional_imports


@dataclass(frozen=True, eq=False)
class ShapValues:
    """The SHAP values of some rows. A row's values and its base value add up to its raw score.

    Attributes
    ----------
    values : ndarray of shape (rows, columns) or (rows, columns, classes)
        Each column's contribution. The third axis is there with three or more classes.
    base_values : ndarray of shape (rows,) or (rows, classes)
        The raw score before any column is known.
    columns : list of str
        The names of the columns.
    encoded : object
        The rows as the schema encodes them. `data` gives them as one array.
    classes : ndarray or None
        A classifier's classes.
    """

    values: np.ndarray
    base_values: np.ndarray
    columns: list[str]
    encoded: Any
    classes: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"ShapValues(shape={self.values.shape})"

    @cached_property
    def data(self) -> np.ndarray:
        """The rows as numbers: a category's index, a date's seconds, a text's length, or else NaN."""
        if not isinstance(self.encoded, list):
            return self.encoded.toarray() if is_sparse(self.encoded) else self.encoded
        blank = np.full(len(self.values), np.nan)
        return np.column_stack([blank if values is None else values for values in self.encoded])

    def to_explanation(self) -> Any:
        """Return a `shap.Explanation`, for the plots of the `shap` package, which must be installed."""
        with optional_imports():
            import shap

        names = list(map(str, self.classes)) if self.classes is not None and self.values.ndim == 3 else None
        return shap.Explanation(
            self.values, self.base_values, self.data, feature_names=self.columns, output_names=names
        )

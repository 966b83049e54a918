"""The result of `Model.shap` and `Model.shap_interactions`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.parsing.spelling import DURATION
from glassboost.data.values import is_sparse
from glassboost.extras import optional_imports


@dataclass(frozen=True, eq=False)
class ShapValues:
    """The SHAP values of some rows. A row's values and its base value add up to its raw score.

    Attributes
    ----------
    values : ndarray of shape (rows, columns) or (rows, columns, classes)
        Each column's contribution. The last axis is there with three or more classes. Interaction values
        have two axes of columns.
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
    _sources: Sequence[Column] = ()

    def __repr__(self) -> str:
        return f"ShapValues(shape={self.values.shape})"

    @cached_property
    def data(self) -> np.ndarray:
        """The rows as numbers: a category's index, a date's seconds, a text's length, or else NaN."""
        if not isinstance(self.encoded, list):
            return self.encoded.toarray() if is_sparse(self.encoded) else self.encoded
        blank = np.full(len(self.values), np.nan)
        return np.column_stack([blank if values is None else values for values in self.encoded])

    def sorted(self) -> "ShapValues":
        """Return the values with each row's outputs in the order of their raw scores, as quantiles are."""
        within = tuple(range(1, self.values.ndim - 1))
        order = np.argsort(self.base_values + self.values.sum(axis=within), axis=1, kind="stable")
        values = np.take_along_axis(self.values, np.expand_dims(order, within), -1)
        return replace(self, values=values, base_values=np.take_along_axis(self.base_values, order, 1))

    def to_explanation(self) -> Any:
        """Return a `shap.Explanation`, for the plots of the `shap` package, which must be installed.

        Its `display_data` has the names of the categories and the dates, which the plots show.
        """
        with optional_imports():
            import shap

        has_class_axis = self.base_values.ndim == 2
        names = list(map(str, self.classes)) if self.classes is not None and has_class_axis else None
        shown = self.data.astype(object)
        for index, source in enumerate(self._sources):
            if source.kind == "unused":
                shown[:, index] = "unused"
            elif source.kind != "number" or source.unit == DURATION:
                values, places = np.unique(self.data[:, index], return_inverse=True)
                shown[:, index] = np.array([source.to_text(each) for each in values.tolist()], object)[places]
        return shap.Explanation(
            self.values,
            self.base_values,
            self.data,
            display_data=shown,
            feature_names=list(self.columns),  # some plots change the list
            output_names=names,
        )

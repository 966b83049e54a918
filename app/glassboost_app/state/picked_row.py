"""The row that the user has picked, with their what-if edits."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import glassboost as gb
from glassboost.project import Table

if TYPE_CHECKING:
    import pandas as pd


class ScoredRows(Table):
    """The first rows of a scored file, as the model read them. They belong to no plan."""


@dataclass(frozen=True)
class PickedRow:
    """One row of a table, by position, with the values that the user has edited by column."""

    table: Table
    position: int
    edits: Mapping[str, Any]

    @property
    def name(self) -> str:
        if isinstance(self.table, ScoredRows):  # which may have been sorted out of a long file
            return f"Row {self.table.frame.index[self.position] + 1:,} of {self.table.name}"
        return f"Row {self.position + 1:,}"

    @property
    def original(self) -> "pd.DataFrame":
        return self.table.frame.iloc[[self.position]]

    def frame(self, model: "gb.Model") -> "pd.DataFrame":
        """Return the row as a one-row frame, with the edits that this model reads, and its formulas."""
        from glassboost.explain import editable_columns

        editable = editable_columns(model)
        edits = {name: new for name, new in self.edits.items() if name in editable}
        return gb.what_if(model, self.original, edits)

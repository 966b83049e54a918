"""What the user has chosen on the Fairness tab, which the project keeps and the report follows."""

import math
from typing import Any

from glassboost_app.state.notes import PageNotes

_COLUMN, _BY_COLUMN = "fairness", "fairness groups"


class FairnessChoices:
    """The column of groups in view, and each column's reference group and bands.

    A project may come from anyone, so a note of the wrong form counts as no choice.
    """

    def __init__(self, notes: PageNotes) -> None:
        self._notes = notes

    @property
    def column(self) -> str:
        """The column that was last chosen, or "" if none was."""
        return name if isinstance(name := self._notes.get(_COLUMN), str) else ""

    @property
    def _by_column(self) -> dict[str, Any]:
        return note if isinstance(note := self._notes.get(_BY_COLUMN), dict) else {}

    def of(self, column: str) -> tuple[str | None, tuple[float, ...]]:
        """Return a column's reference group, or None for the largest, and where its bands start."""
        match self._by_column.get(column):
            case {"reference": str() | None as reference, "bands": list() as bands}:
                return reference, tuple(each for each in bands if isinstance(each, float))
        return None, ()

    def choose(self, column: str, **changes: Any) -> None:
        """Choose a column, with any new `reference` or `bands`. Raise a ValueError for an infinite band."""
        if not all(map(math.isfinite, changes.get("bands", ()))):
            raise ValueError("A band must start at a finite number.")
        reference, bands = self.of(column)
        chosen = {"reference": reference, "bands": list(bands)} | changes
        self._notes.put(_BY_COLUMN, self._by_column | {column: chosen})
        self._notes.put(_COLUMN, column)

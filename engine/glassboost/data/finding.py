"""Something about a table that its user should know, in plain words."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One note or warning about a table.

    Attributes
    ----------
    text : str
        The finding, in full sentences.
    column : str or None
        The column that it is about, if it is about just one.
    level : {"note", "warning"}
        How much it matters.
    missing_code : str or None
        A value that looks like a code for "missing", if that is the finding.
    loss : str or None
        A loss that suits the target better, if that is the finding.
    """

    text: str
    column: str | None = None
    level: Literal["warning", "note"] = "note"
    missing_code: str | None = None
    loss: str | None = None

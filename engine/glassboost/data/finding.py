"""Something about a table that its user should know, in plain words."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    text: str
    column: str | None = None
    level: Literal["warning", "note"] = "note"
    missing_code: str | None = None  # a value that looks like a code for "missing"

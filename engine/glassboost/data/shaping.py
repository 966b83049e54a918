"""A table's formula columns and row filters, tied to the columns that they read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shaping:
    """A table's formula columns and row filters."""

    formulas: tuple[tuple[str, str], ...] = ()


NO_SHAPING = Shaping()

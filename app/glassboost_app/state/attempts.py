"""What the user has typed into the exercises."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Attempt:
    """The user's work on one exercise. The page and the presentation share it."""

    typed: dict[str, str] = field(default_factory=dict)  # by each blank's key
    checked: dict[str, str] | None = None  # the same, when Check was last pressed
    is_revealed: bool = False


class Attempts(defaultdict[tuple[Path, int, int], Attempt]):
    """The attempts, by the lesson's file, the step's index and the seed."""

    def __init__(self) -> None:
        super().__init__(Attempt)

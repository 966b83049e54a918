"""What the user chooses about a report."""

from dataclasses import dataclass
from typing import NamedTuple

from glassboost import SettingError

LONGEST_LINE, LONGEST_NOTES, MOST_COLUMNS = 200, 20_000, 20


class GroupChoice(NamedTuple):
    """The groups to compare, as the arguments of `Evaluation.fairness`."""

    column: str
    reference: str | None = None
    bands: tuple[float, ...] = ()


@dataclass(frozen=True)
class ReportOptions:
    """A report's own words, and the columns by which it breaks the scores down."""

    title: str = ""  # by default, it names the target
    author: str = ""
    notes: str = ""  # plain text, in which each line is a paragraph
    segments: tuple[str, ...] = ()  # by default, the most telling columns
    fairness: tuple[GroupChoice, ...] = ()

    def __post_init__(self) -> None:
        for name, most in (("title", LONGEST_LINE), ("author", LONGEST_LINE), ("notes", LONGEST_NOTES)):
            if len(getattr(self, name)) > most:
                raise SettingError(f"A report's {name} can have at most {most:,} characters.")
        if max(len(self.segments), len(self.fairness)) > MOST_COLUMNS:
            raise SettingError(f"A report takes at most {MOST_COLUMNS} columns of segments, or of groups.")

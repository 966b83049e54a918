"""How a column's values were written. A frame carries this from the reader to a model, which saves it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import pandas as pd

DURATION = "duration"  # the unit of durations and times of day, which a model counts in seconds
SECONDS = "s"  # a column in this unit takes durations and numbers alike; format 1 gave durations this unit
_ATTRIBUTE = "glassboost.spelling"


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """What a model must know of its training file to read other files alike."""

    decimal: str | None = None
    date_order: str | None = None
    unit: str = ""
    missing: tuple[str, ...] = ()
    zone: str | None = None  # dates are wall-clock times in this zone
    needs_offset: bool = False  # the times had several offsets from UTC, so their real zone is unknown
    is_abbreviated: bool = False  # years had two digits, or times had no seconds
    is_encoding_guessed: bool = False  # the text was not Unicode, and nobody named its code page

    def __post_init__(self) -> None:
        vars(self).update(missing=tuple(self.missing))

    def check(self) -> None:
        """Raise a ValueError unless each field has a value that it can have. For what comes from a file."""
        if not (
            self.decimal in (None, ".", ",")
            and self.date_order in (None, "day", "month", "year")
            and all(isinstance(text, str) for text in (self.unit, self.zone or "", *self.missing))
            and type(self.needs_offset) is type(self.is_abbreviated) is type(self.is_encoding_guessed) is bool
        ):
            raise ValueError("a spelling is unknown.")

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults."""
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}


@dataclass(frozen=True, kw_only=True)
class SpellingAsRead(Spelling):
    """Adds what reading changed, so that a model can undo it where the model takes the text otherwise."""

    is_scaled: bool = False  # 25% became 0.25, or 2K became 2000
    is_percent: bool = False  # it was the first of these
    replaced: tuple[tuple[str, str | None], ...] = ()  # a text and what took its place


def remember_spellings(frame: pd.DataFrame, spellings: Mapping[str, SpellingAsRead]) -> None:
    """Leave each column's spelling in the frame's `attrs`."""
    unusual = {name: saved for name, spelling in spellings.items() if (saved := spelling.to_dict())}
    if unusual:  # as text, because pandas copies attrs at every step and saves them as JSON
        frame.attrs[_ATTRIBUTE] = json.dumps(unusual)


def spellings_of(table: Any) -> Mapping[str, SpellingAsRead]:
    """Return the spellings that the reader left with a frame, or with one of its columns, by column name."""
    return _decoded(getattr(table, "attrs", {}).get(_ATTRIBUTE, "{}"))


def spelling_of(column: pd.Series) -> SpellingAsRead:
    """Return the spelling of a column that came from the reader. Any other column has the plain one."""
    return spellings_of(column).get(column.name, _PLAIN) if column.attrs else _PLAIN


@lru_cache(4)
def _decoded(saved: str) -> Mapping[str, SpellingAsRead]:
    return {name: SpellingAsRead(**each) for name, each in json.loads(saved).items()}


_PLAIN = SpellingAsRead()

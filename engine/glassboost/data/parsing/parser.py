"""The base class of the column parsers, and what they are told beforehand.

A parser surveys the cells, settles how to read them, converts them, and then judges any that it could not
read. The steps are apart so that a file can be surveyed in chunks. Once a parser is settled, a cell's value
depends on its own text alone.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from glassboost.data.finding import Finding
from glassboost.data.names import counted, listed
from glassboost.data.parsing.cells import Cells
from glassboost.data.parsing.missing import ANYWHERE, means_no_number
from glassboost.data.parsing.spelling import Spelling, SpellingAsRead
from glassboost.errors import DataError
from glassboost.extras import pa

_MOST_REMEMBERED = 200  # unreadable texts that a model saves, so that it can score its own training file


@dataclass(frozen=True)
class Hints:
    """What is known about a column before its cells are looked at."""

    kind: str | None = None  # given by the user, or the model's
    # The reader's options.
    decimal: str | None = None
    date_order: str | None = None
    first_year: int | None = None
    missing: tuple[str, ...] = ()
    separator: str | None = ","  # text in a DataFrame is taken to be as in a comma-separated file
    is_encoding_guessed: bool = False
    in_frame: bool = False  # the rows come from no one file, so they prove nothing about each other
    # The model that will score the column, if there is one.
    trained: Spelling | None = None
    from_model: bool = False  # the kind is the model's, so values of another kind are a fault
    takes_truths: bool = False  # true and false are its numbers 1 and 0
    categories: tuple[str, ...] = ()
    trained_first_year: int | None = None  # None where the training dates span a century or more

    def is_blank(self, text: str) -> bool:
        """Return whether the text stands for a missing number or date."""
        return text in self.missing or means_no_number(text)


class ColumnParser:
    """Turns one column's text into values.

    Call `survey` on each chunk, then `settle`, then `convert` on each chunk, and then `finish`.
    """

    noun = "value"  # for messages
    option = ""  # the reader's option that the column's own values may settle
    is_short_scale = False  # so few whole numbers that "3+" beside them is a value and no typo

    def __init__(self, name: str, hints: Hints) -> None:
        self.name, self.hints = name, hints
        self.spelling = SpellingAsRead(missing=hints.missing)
        self.notes: list[Finding] = []  # without the column's name, so that equal ones can be merged
        self.proven: set[str] = set()  # the values of `option` that some cell needs
        self.has_ambiguous_values = False  # some cells can be read in two ways
        self.exact_type: pa.DataType | None = None  # one that holds all that the text says
        self.unreadable = 0  # cells that are neither missing nor readable
        self._readable, self._doubt, self._first_unreadable = 0, "", ""
        self._blanks: set[str] = set()
        self._words: dict[str, None] = {}

    def survey(self, cells: Cells) -> None:
        """Note what these cells show about how the column is written."""

    def settle(self, elsewhere: set[str]) -> None:
        """Decide how to read the column. `elsewhere` is what the other columns prove about `option`."""

    def convert(self, cells: Cells) -> Any:
        """Return an array with the value of each cell."""
        raise NotImplementedError

    def read(self, cells: Cells) -> Any:
        """Return the values of a whole column that no other column has a say in."""
        self.survey(cells)
        self.settle(set())
        return self.convert(cells)

    @property
    def needs_proof(self) -> bool:
        """Whether the survey left `option` open, so that the other columns must settle it."""
        return self.has_ambiguous_values and not self.proven and not getattr(self.hints, self.option)

    def finish(self) -> bool:
        """Return whether the column is of this kind, although some of its cells may be unreadable.

        One typo must not turn a measurement into categories. Such cells count as missing, with a warning.
        """
        hints, good, bad = self.hints, self._readable, self.unreadable
        is_typo = are_typos(bad, good)
        is_marker = len(self._words) <= 3 and bad <= good and not re.search(r"\d", "".join(self._words))
        if hints.from_model and not is_typo:
            raise self.refusal()
        if not hints.kind and not good and self._blanks.difference(ANYWHERE, ["NA"]):
            return False  # "None" or "x" with no number beside it is an answer
        if not hints.kind and bad and (self.is_short_scale or not (is_typo or is_marker)):
            advice = (
                f"Set its kind to {self.noun.replace('duration', 'number')} to read such values as missing."
            )
            self.notes.clear()
            if good > 2 * bad:
                example = self._first_unreadable
                self.note(f"most values are {self.noun}s, but not {example}, so it stays text. {advice}")
            return False
        if self._doubt:
            raise DataError(self._doubt)
        self.note_missing(self._blanks)
        if bad:
            self.spell(missing=(*hints.missing, *sorted(self._words)))
            self.note(
                f"{counted(bad, 'value')} could not be read as a {self.noun} and will count as missing: "
                f"see {self._first_unreadable}. Mend the file, or set the kind to category.",
                "warning",
            )
        return True

    def refusal(self) -> DataError:
        """Return the error for a column that has unreadable cells."""
        advice = " If that stands for no value, add it to missing." * (" in row " in self._first_unreadable)
        return DataError(
            f"The column {self.name!r} must hold {self.noun}s, but it has {self._first_unreadable}.{advice}"
        )

    def count(self, cells: Cells, readable: np.ndarray) -> None:
        """Count the cells that `convert` could and could not read, given by distinct value."""
        self._readable += int(cells.counts[readable].sum())
        others = np.flatnonzero(~readable)
        unreadable = ~readable
        for place, text in zip(others, cells.texts.take(others).to_pylist(), strict=True):
            if self.hints.is_blank(text):
                unreadable[place] = False
                self._blanks.add(text)
            elif len(self._words) < _MOST_REMEMBERED:
                self._words[text] = None
        if unreadable.any():
            self.unreadable += int(cells.counts[unreadable].sum())
            self._first_unreadable = self._first_unreadable or cells.first(unreadable)

    def count_plain(self, values: pa.ChunkedArray, blanks: set[str]) -> None:
        """Count cells that were all readable or missing."""
        self._readable += len(values) - values.null_count
        self._blanks |= blanks

    def doubt(self, message: str) -> None:
        """Report an ambiguity.

        It is raised at once if the column's kind was given, and otherwise by `finish`, if the column does
        turn out to be of this kind.
        """
        if self.hints.kind:
            raise DataError(message)
        self._doubt = self._doubt or message

    def spell(self, **fields: Any) -> None:
        """Record facts about how the column is written, for a model to keep."""
        self.spelling = replace(self.spelling, **fields)

    def note(self, text: str, level: Literal["warning", "note"] = "note") -> None:
        """Add a finding about the column, unless it is there already."""
        if (note := Finding(text, level=level)) not in self.notes:
            self.notes.append(note)

    def note_missing(self, texts: set[str]) -> None:
        """Add a finding that these texts were read as missing, except for the user's own codes."""
        if shown := sorted(texts.difference(("", *self.hints.missing))):
            self.note(f"{listed(shown)} {'were' if len(shown) > 1 else 'was'} read as missing.")


def are_typos(bad: int, good: int) -> bool:
    """Return whether odd cells are few enough to be mistakes: 2% of the others, or one among a handful."""
    return bad <= max(good / 50, good >= 4)


def only(choices: set[str]) -> str | None:
    """Return the one choice, or None where there are none or several."""
    return next(iter(choices)) if len(choices) == 1 else None

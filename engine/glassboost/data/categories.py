"""Finding a value among a column's categories, however it is spelled or typed."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from glassboost.data.city_hash import category_hash
from glassboost.data.names import category_name, label, listed, loose, loose_index
from glassboost.data.parsing import comparable_values, kind_of
from glassboost.data.parsing.cells import cell_text
from glassboost.data.parsing.dates import proven_order
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.parsing.spelling import DURATION, Spelling, SpellingAsRead, spelling_of
from glassboost.data.values import TRUTHS, category_codes, spread
from glassboost.errors import DataError

UNSEEN = -1
_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (date, time, timedelta)
is_plain_number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII).fullmatch
_MOMENT, _MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d))?"), "00:00:00"


@dataclass(frozen=True)
class CategoryIndex:
    """Gives each value the code of its category: `UNSEEN` for a new one, and NaN for a missing one.

    A value is looked up by its exact text, then without case and spacing, then as a spelling of true or
    false, and last as a number, date or duration. With `hashes`, CatBoost's hash of its text comes first.
    """

    name: str
    categories: tuple[str, ...]
    spelling: Spelling
    hashes: tuple[int, ...] = ()  # see `Column`

    @property
    def spell(self) -> Callable[[Any], str]:
        """The function that gives a value's name among the categories."""
        return self._name_by_hash if self.hashes else category_name

    def _name_by_hash(self, value: Any) -> str:
        name = category_name(value)
        # Reading a file takes the spaces off a text, and gives true and false one spelling.
        others = [f" {name}", f"{name} ", *[name.lower(), name.upper()] * (name in ("True", "False"))]
        for text in (value if isinstance(value, str) else name, name, *(others if name else ())):
            if (found := self._by_hash.get(category_hash(text))) is not None:
                return found
        return name

    @cached_property
    def _by_hash(self) -> dict[int, str]:
        return dict(zip(self.hashes, self.categories, strict=False))

    def encode(self, values: pd.Series) -> np.ndarray:
        """Return each row's code, as float32."""
        as_read = spelling_of(values)
        if (
            isinstance(values.dtype, pd.CategoricalDtype)
            and len(values.dtype.categories) > 2 * len(values) + 50
        ):
            values = values.cat.remove_unused_categories()  # each one would be looked up
        values = self.as_written(values, as_read)
        codes, labels = category_codes(values, self.spell)
        indices = self.codes_of(labels)
        is_doubtful = UNSEEN in indices or (self._respelled and not isinstance(values.dtype, pd.StringDtype))
        if is_doubtful and not self.hashes:  # the checks need the names of all the categories
            self._check(values, as_read)
        return spread(indices, codes, np.nan, np.float32)

    def encode_texts(self, texts: list[str]) -> np.ndarray:
        """Return what `encode` does for a few texts. Plain words need none of its checks, nor pandas."""
        names = list(map(category_name, texts))
        if self.is_flag or self.hashes or not all(name.isascii() and name[:1].isalpha() for name in names):
            return self.encode(pd.Series(texts, dtype=object))
        return self.codes_of(names)

    def codes_of(self, names: list[str]) -> np.ndarray:
        """Return the code of each name."""
        exact = self.codes
        codes = np.array([exact[name] if name in exact else self._near(name) for name in names], np.float32)
        if len(new := np.flatnonzero(codes == UNSEEN)) and self.by_value:
            values = self._comparable([names[place] for place in new])
            codes[new] = [self.by_value.get(value, UNSEEN) for value in values]
        return codes

    @cached_property
    def codes(self) -> dict[str, float]:
        """The code of each exact spelling: NaN where it stands for missing."""
        absent = dict.fromkeys([*ANYWHERE, "NA", *map(label, self.spelling.missing)], np.nan)
        own = {name: position for position, name in enumerate(self.categories)}
        return {**dict(_retyped(self.categories)), **absent, **own}

    @cached_property
    def truths(self) -> dict[str, int]:
        """For categories that mean true and false: the code of every such word, in lower case."""
        meanings = [TRUTHS.get(name.lower()) for name in self.categories[:3]]
        if not self.is_flag and meanings not in ([0, 1], [1, 0]):
            return {}
        return {
            word: meanings.index(truth) if truth in meanings else UNSEEN for word, truth in TRUTHS.items()
        }

    @cached_property
    def by_value(self) -> dict[Hashable, int]:
        """The codes of the categories that are numbers, dates or durations, by `comparable_values`.

        It is empty where two categories have one value, as 3.1 and 3.10 do: the spelling then matters.
        """
        if all(kind_of(name) == "text" for name in self.categories[:20]):
            return {}
        values = self._comparable(list(self.categories))
        found = {value: code for code, value in enumerate(values) if value is not None}
        return found if len(found) + values.count(None) == len(values) else {}

    @cached_property
    def is_flag(self) -> bool:
        """Whether the categories are the booleans."""
        return len(self.categories) <= 2 and set(self.categories) <= {"True", "False"}

    def _near(self, name: str) -> float:
        """Return the code of a name that matches a category only loosely or as a truth value."""
        if (name := label(name)) in self.codes:
            return self.codes[name]
        return self._loose_index.get(key := loose(name), self.truths.get(key, UNSEEN))

    def _comparable(self, names: list[str]) -> list[Hashable]:
        return comparable_values(names, self.spelling.decimal or ".", self._date_order)

    def as_written(self, values: pd.Series, as_read: SpellingAsRead) -> pd.Series:
        """Undo what the reader changed for want of a model, such as taking the category NA for missing."""
        if as_read.unit and values.dtype.kind in "fi" and as_read.unit in self._units:
            return values.map(lambda number: f"{cell_text(number)} {as_read.unit}", na_action="ignore")
        for text, replacement in as_read.replaced:
            code = self.codes.get(text, UNSEEN)
            if not code >= 0 or (replacement is not None and self._near(replacement) == code):
                continue
            if not (values.isna() if replacement is None else values == replacement).any():
                continue
            if replacement is not None or sum(other is None for _, other in as_read.replaced) > 1:
                raise DataError(
                    f"In {self.name!r}, the category {text!r} was read as {replacement or 'missing'!r}. "
                    "Read the file with schema=model.schema."
                )
            values = values.astype(object).fillna(text)
        return values

    def _check(self, values: pd.Series, as_read: SpellingAsRead) -> None:
        """Raise where a value may well be a known category in another form, so "unseen" would mislead."""
        present = values.dropna().drop_duplicates().astype(object)
        names = list(map(category_name, present))
        for number in (
            present if self._respelled and not any(isinstance(each, str) for each in present) else ()
        ):
            if spellings := isinstance(number, _NUMBERS) and self._respelled.get(float(number)):
                raise DataError(
                    f"The number {label(number)} in the column {self.name!r} could be any of the categories "
                    f"{listed(spellings)}. Pass the column as text."
                )
        is_new = [
            bool(code == UNSEEN and name and loose(name) not in self.truths)
            for name, code in zip(names, self.codes_of(names), strict=True)
        ]
        if not (new := list(compress(names, is_new))):
            return
        types = tuple(set(map(type, compress(present, is_new))))
        are_digits = len(names) == len(new) > 1 and all(label(name).isdecimal() for name in new)
        has_numbers = are_digits or any(issubclass(each, _NUMBERS) for each in types)
        has_times = any(issubclass(each, _TIMES) for each in types)
        if self.is_flag:
            advice = "Write true or false."
        elif has_numbers and "" not in self._units and not self._has_numbers:
            advice = "Pass the text itself, not codes for it."
        elif has_times and not any(unit.startswith(("date ", DURATION)) for unit in self._units):
            advice = "Pass the column as text, or read the file with schema=model.schema."
        elif garbled := self._garbled(new, as_read):
            new, advice = garbled, "One of the files may have been read in the wrong encoding. Set encoding."
        else:
            return
        raise DataError(
            f"The column {self.name!r} held text in training, such as {listed(self.categories[:2])}, but "
            f"here it has {listed(new[:2])}. {advice}"
        )

    def _garbled(self, new: list[str], as_read: SpellingAsRead) -> list[str]:
        """Return the new names that a guessed code page may explain, here or in the training file."""
        if as_read.is_encoding_guessed == self.spelling.is_encoding_guessed:
            return []
        certain = "".join(self.categories if as_read.is_encoding_guessed else new)
        is_western = len(certain.encode("cp1252", "ignore")) == len(certain)
        return [] if is_western else [name for name in new if not name.isascii()]

    @cached_property
    def _units(self) -> set[str]:
        """The units of the categories that have a value, as `comparable_values` names them."""
        return {unit for unit, _ in cast(Iterable[tuple[str, float]], self.by_value)}

    @cached_property
    def _has_numbers(self) -> bool:
        return any(map(is_plain_number, self.categories))

    @property
    def takes_numbers(self) -> bool:
        """Whether a number that spells a category is certain to mean it."""
        return not self._respelled

    @cached_property
    def _respelled(self) -> dict[float, list[str]]:
        """The categories that are different spellings of one number, such as 3.1 and 3.10."""
        by_value = defaultdict(list)
        for name in filter(is_plain_number, self.categories):
            by_value[float(name)].append(name)
        return {value: names for value, names in by_value.items() if len(names) > 1}

    @cached_property
    def _date_order(self) -> str | None:
        return self.spelling.date_order or proven_order(self.categories)

    @cached_property
    def _loose_index(self) -> dict[str, int]:
        return loose_index(self.categories)


def _retyped(categories: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """Yield what a spreadsheet, a file or pandas makes of categories that look like numbers or dates."""
    has_one_width = len({len(name) for name in categories if name.isdecimal()}) == 1
    for position, name in enumerate(categories):
        if has_one_width and name.startswith("0") and name.isdecimal():
            yield name.lstrip("0") or "0", position
        elif name.endswith("0") and label(name) != name:
            yield label(name), position
        elif name[4:5] == "-" and (found := _MOMENT.fullmatch(name)):
            day, clock = found[1], found[2] or _MIDNIGHT
            yield f"{day} {clock}", position
            yield f"{day}T{clock}", position
            if clock == _MIDNIGHT:
                yield day, position

"""The user's own phrases for a model's reasons, and the choice of the one that suits a row."""

import operator
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.names import category_name, listed, match
from glassboost.data.schema import Schema
from glassboost.errors import DataError, FileError, SettingError

MISSING, PLACEHOLDER = "(missing)", "{value}"
EFFECTS = ("raises", "lowers")
MOST_PHRASES, LONGEST_PHRASE = 10_000, 500
_LARGEST_FILE = 10**7  # bytes
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
_CONDITION = re.compile(r"(<=|>=|<|>|=)?\s*(.*)", re.DOTALL)

ValueTest = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Phrase:
    """The words in which one of a column's reasons is given.

    Of the phrases that suit a reason, one with a `value` goes before one without, then one with an `effect`
    before one without, and then the first.

    Attributes
    ----------
    column : str
        A column that the model reads.
    text : str
        The words. Any ``{value}`` in them becomes the row's own value.
    value : str, default ""
        The values that it is for: a category, "(missing)", or for numbers and dates one such as "0" or
        "< 3000". By default, all.
    effect : {"", "raises", "lowers"}, default ""
        Use it only where the column raises, or lowers, the prediction. Of two classes, that is the
        probability of the positive one.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.Phrase("income", "Income of {value} is low", value="< 3000", effect="raises").column
    'income'
    """

    column: str
    text: str
    value: str = ""
    effect: str = ""

    def __post_init__(self) -> None:
        if not all(type(each) is str for each in vars(self).values()):
            raise SettingError(f"A phrase's column, text, value and effect must all be text, in {self!r}.")
        if not (self.text.strip() and len(self.text) <= LONGEST_PHRASE):
            raise SettingError(f"A phrase for {self.column!r} must have 1 to {LONGEST_PHRASE} characters.")
        if self.effect not in ("", *EFFECTS):
            raise SettingError(f"A phrase's effect must be raises, lowers or empty, not {self.effect!r}.")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.expanduser().open("rb") as file:
            if len(content := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
                raise FileError(f"{path} is too large for a file of phrases; the limit is 10 MB.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def _phrases_of(column: str, entry: Any) -> list[Phrase]:
    """Return a column's phrases, from a text, a dict of a phrase's fields, or a list of those."""
    found = []
    for each in entry if isinstance(entry, list) else [entry]:
        fields = dict(each) if isinstance(each, Mapping) else {"text": each}
        if "text" not in fields or fields.keys() - {"text", "value", "effect"}:
            raise SettingError(
                f"A phrase for {column!r} has the keys {listed(list(fields))}. It needs text, and may have "
                "value and effect."
            )
        found.append(Phrase(column, **fields | {"value": category_name(fields.get("value", ""))}))
    return found


def checked_wording(wording: Any, schema: Schema) -> tuple[Phrase, ...]:
    """Return the phrases of `Model.with_wording`. Raise a SettingError for one that could suit no row."""
    if isinstance(wording, str | os.PathLike):
        wording = _read_toml(Path(wording))
    if isinstance(wording, Mapping):
        wording = [phrase for entry in wording.items() for phrase in _phrases_of(*entry)]
    given = list(wording) if isinstance(wording, Iterable) else [wording]
    if not all(isinstance(each, Phrase) for each in given):
        raise SettingError("The wording must be a dict of phrases by column, a list of Phrase, or a file.")
    if len(given) > MOST_PHRASES:
        raise SettingError(f"The wording has {len(given):,} phrases; the limit is {MOST_PHRASES:,}.")
    columns = list(schema.inputs.values())
    names = [column.name for column in columns]
    places = {name: match([name], names)[0] for name in dict.fromkeys(each.column for each in given)}
    if unknown := [name for name, place in places.items() if place < 0]:
        raise SettingError(f"The wording names {listed(unknown)}, but the model reads {listed(names)}.")
    for phrase in given:
        _value_test(columns[places[phrase.column]], phrase.value)
    return tuple(replace(each, column=names[places[each.column]]) for each in given)


def suited_wording(wording: Iterable[Phrase], schema: Schema) -> list[Phrase]:
    """Return those of another model's phrases whose columns and categories this schema has too."""
    columns, kept = {column.name: column for column in schema.inputs.values()}, []
    for phrase in wording:
        try:
            _value_test(columns[phrase.column], phrase.value)
        except (KeyError, SettingError):
            continue
        kept.append(phrase)
    return kept


def _value_test(column: Column, value: str) -> ValueTest:
    """Return a function that tells which of a column's encoded values a phrase's `value` stands for."""
    if not (value := value.strip()):
        return partial(np.ones_like, dtype=bool)
    if value == MISSING and value not in column.categories:
        return np.isnan
    if column.kind == "text":
        raise SettingError(f"{column.name!r} is free text, so a phrase's value can only be {MISSING}.")
    if column.kind == "category":
        code = column.index.encode(pd.Series([category_name(value)], dtype=object))[0]
        if not code >= 0:
            known = listed(column.categories)
            raise SettingError(f"{column.name!r} has no category {value!r}. It has {known}.")
        return lambda codes: codes == code
    sign, bound = _CONDITION.findall(value)[0]
    compare, limit = _COMPARISONS[sign or "="], _encoded(column, bound)
    if not np.isfinite(limit):
        example = "2024-01-31" if column.kind == "date" else "3000"
        raise SettingError(
            f"A phrase's value for {column.name!r} must be like {example}, < {example}, >= {example} or "
            f"{MISSING}, not {value!r}."
        )
    return lambda values: compare(values, values.dtype.type(limit))


def _encoded(column: Column, text: str) -> float:
    """Return a typed number, date or duration as the model reads it, or NaN if it is none."""
    if column.kind == "number" and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return float(text)
    try:
        return float(column.encode(pd.Series([text], dtype=object))[0])
    except DataError:
        return np.nan


class PhraseChooser:
    """Finds the phrase of a model's wording that suits each reason."""

    def __init__(self, wording: Sequence[Phrase], schema: Schema) -> None:
        indices = {column.name: index for index, column in schema.inputs.items()}
        self._by_column: dict[int, list[tuple[int, ValueTest, str]]] = {}
        for at, phrase in sorted(enumerate(wording), key=lambda each: _generality(each[1])):
            index = indices[phrase.column]
            test = _value_test(schema.columns[index], phrase.value)
            self._by_column.setdefault(index, []).append((at, test, phrase.effect))

    def choose(self, columns: np.ndarray, effects: np.ndarray, data: Any) -> np.ndarray:
        """Return each reason's position in the wording, or -1 where no phrase suits it.

        `columns` (indices in the schema) and `effects` are (rows, reasons). `data` has the encoded rows.
        """
        chosen = np.full(columns.shape, -1)
        for index in self._by_column.keys() & set(np.unique(columns).tolist()):
            rows, ranks = np.nonzero((columns == index) & (effects != 0))
            values, is_raised = data[rows, index], effects[rows, ranks] > 0
            found = np.full(len(rows), -1)
            for at, test, effect in self._by_column[index]:
                suits = test(values) & (is_raised == (effect == "raises") if effect else True)
                found[suits & (found < 0)] = at
            chosen[rows, ranks] = found
        return chosen


def _generality(phrase: Phrase) -> tuple[bool, bool]:
    return not phrase.value.strip(), not phrase.effect

"""Spelling, matching and listing the names of columns and categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from glassboost.errors import DataError, SettingError

_WHOLE = re.compile(r"(-?\d+)\.0+")
_JOINTS = re.compile(r"(?<!\d) | (?!\d)|(?<=[^\W\d])\.$")  # a space between digits does count
_FLOATS = (float, np.floating)
_BOOLEANS = {"true": "True", "false": "False", "TRUE": "True", "FALSE": "False"}


def label(value: Any) -> str:
    """Return the one spelling that a value has in any type: `1`, `1.0`, `"1"` and `" 1.0"` are all "1"."""
    text = str(value).strip()
    if text.endswith("0") and (whole := _WHOLE.fullmatch(text)):
        return whole[1]
    if isinstance(value, _FLOATS) and value.is_integer():
        return str(int(value))  # large floats print with an exponent
    return _BOOLEANS.get(text, text)


def category_name(value: Any) -> str:
    """Return a value as the name of a feature's category. Unlike a label, text keeps its zeros: "1.0"."""
    if not isinstance(value, str):
        return label(value)
    return _BOOLEANS.get(text := value.strip(), text)


def tidy_name(name: str) -> str:
    """Return a name with single spaces, one form for each accent, and no byte-order mark."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def loose(name: str) -> str:
    """Return a name's key for loose matching, without case, spacing, underscores or a closing full stop."""
    return _JOINTS.sub("", tidy_name(unicodedata.normalize("NFKC", name).replace("_", " "))).casefold()


def distinct_names(names: Iterable[Any]) -> list[str]:
    """Return the names as text, with a number added to each repeat, as in "price (2)"."""
    texts = [str(name) for name in names]
    taken = set(texts)
    if len(taken) == len(texts):
        return texts
    seen: Counter[str] = Counter()
    for index, text in enumerate(texts):
        seen[text] += 1
        if seen[text] > 1:
            while f"{text} ({seen[text]})" in taken:
                seen[text] += 1
            texts[index] = f"{text} ({seen[text]})"
            taken.add(texts[index])
    return texts


def loose_index(names: Sequence[str]) -> dict[str, int]:
    """Return each name's position by its `loose` key, or −1 where several names share a key."""
    index: dict[str, int] = {}
    for position, key in enumerate(map(loose, names)):
        index[key] = -1 if key in index else position
    return index


def match(wanted: Sequence[str], available: Sequence[str]) -> list[int]:
    """Return the position of each wanted name, or −1.

    Case and spacing are ignored where only one name then fits.
    """
    exact = {name: index for index, name in enumerate(available)}
    found = [exact.get(name, -1) for name in wanted]
    if -1 not in found:
        return found
    near = loose_index(available)
    return [
        index if index >= 0 else near.get(loose(name), -1) for name, index in zip(wanted, found, strict=True)
    ]


def match_once(wanted: Sequence[str], available: Sequence[str], taken: Iterable[str] = ()) -> list[int]:
    """Return what `match` does, but let no name stand in loosely if it is itself wanted or `taken`."""
    exact = {*wanted, *taken}
    return [
        at if at < 0 or available[at] == name or available[at] not in exact else -1
        for name, at in zip(wanted, match(wanted, available), strict=True)
    ]


def find_columns(wanted: Sequence[str], available: Sequence[str]) -> list[int]:
    """Return the position of each wanted column, as `match` does. Raise a DataError if any is absent."""
    found = match(wanted, available)
    exact = {
        index for name, index in zip(wanted, found, strict=True) if index >= 0 and available[index] == name
    }
    absent = [
        name
        for name, index in zip(wanted, found, strict=True)
        if index < 0 or (index in exact and available[index] != name)  # "Age" must not stand in for "age" too
    ]
    if absent:
        spare = [name for index, name in enumerate(available) if index not in exact]
        near = get_close_matches(absent[0], spare, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"Its columns are {listed(available, 12)}."
        raise DataError(f"The table has no column{'s' * (len(absent) > 1)} named {listed(absent)}. {hint}")
    return found


def listed(values: Sequence[Any] | np.ndarray, most: int = 5) -> str:
    """Return a few values in words for a message, as in "'a', 'b' and 3 more"."""
    shown = [repr(text if len(text) <= 60 else text[:59] + "…") for text in map(str, values[:most])]
    if len(values) > most:
        shown.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def check_choice(subject: str, value: Any, allowed: Collection[str]) -> None:
    """Raise a SettingError, which begins with `subject`, unless the value is one of those allowed."""
    if value not in allowed:
        raise SettingError(f"{subject} must be one of {', '.join(allowed)}, not {value!r}.")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"

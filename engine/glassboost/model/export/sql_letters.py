"""What it takes to change letter case in SQLite, whose lower() and upper() know only A to Z.

Replacing each of Unicode's 1,500 pairs would be far too slow. But a formula cannot tell the cases of a letter
apart unless the model spells that letter somewhere, or two columns are compared. So the query replaces the
letters that the model spells, and stops at a comparison that another letter leaves in doubt.
"""

from collections.abc import Iterable
from functools import cache
from string import ascii_lowercase

from glassboost.data.formulas.operations import OPERATIONS, TEXT
from glassboost.extras import pa
from glassboost.model.export.sql_text import text

_CASED_END = 0x1F000  # no later character has a case
_SURROGATES = range(0xD800, 0xE000)
_ASCII = text("".join(map(chr, range(32, 127))))


@cache
def _changes(operation: str) -> dict[str, str]:
    """Return what "lower" or "upper" makes of each character that it changes."""
    letters = [chr(code) for code in range(_CASED_END) if code not in _SURROGATES]
    changed = OPERATIONS[operation](pa.array(letters, TEXT)).to_pylist()
    return {old: new for old, new in zip(letters, changed, strict=True) if old != new}


def _changed(letter: str, *operations: str) -> str:
    for operation in operations:
        letter = _changes(operation).get(letter, letter)
    return letter


def replacements(operation: str, spelled: Iterable[str]) -> dict[str, str]:
    """Return the letters to replace after SQL's "lower" or "upper", given the characters of the model's text.

    They include those that lower() does not bring back from upper(), such as a final sigma.
    """
    wanted = {_changed(each, "lower", "upper", "lower") for each in (*spelled, *ascii_lowercase)}
    return {
        old: new
        for old, new in _changes(operation).items()
        if not old.isascii()
        and (
            _changed(old, "lower", "upper", "lower") in wanted
            or _changed(old, "lower") != _changed(new, "lower")
        )
    }


def may_differ_in_case(left: str, right: str) -> str:
    """Return the condition that two unequal results of SQLite's lower() may differ only in letter case."""
    capitals = text(f"*[{''.join(each for each in _changes('lower') if not each.isascii())}]*")
    starts = [
        f"substr({each}, 1, length({each}) - length(ltrim({each}, {_ASCII})))" for each in (left, right)
    ]
    return (
        f"lower('É') <> 'é' AND length({left}) = length({right}) AND {' = '.join(starts)} "
        f"AND ({left} || {right}) GLOB {capitals}"
    )

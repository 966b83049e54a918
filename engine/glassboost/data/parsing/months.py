"""The names of the months, in English and in the other languages that Babel spells for us."""

import unicodedata
from collections import defaultdict
from functools import cache

_ENGLISH_NAMES = "january february march april may june july august september october november december"
_ENGLISH = {
    name[:size]: number for number, name in enumerate(_ENGLISH_NAMES.split(), 1) for size in (3, 4, 9)
}
LANGUAGES = (
    *("ca", "cs", "da", "de", "de_AT", "el", "es", "fi", "fr", "hu", "id"),
    *("it", "nb", "nl", "pl", "pt", "ro", "ru", "sk", "sv", "tr", "uk"),
)


def month_number(name: str) -> int:
    """Return the month, from 1 to 12, that a name or its abbreviation stands for, or 0."""
    return _ENGLISH.get(name.lower()) or _other_languages().get(_simplified(name), 0)


@cache
def _other_languages() -> dict[str, int]:
    """Return the month of each name that means the same month in every language that has it."""
    from babel.dates import get_month_names

    months = defaultdict(set, {"mrz": {3}})  # Excel's German
    shortened = defaultdict(set)
    for language in LANGUAGES:
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, language).items():
                    word = _simplified(name.split()[-1])  # Catalan has "de gener"
                    months[word].add(number)
                    shortened[word[:3]].add(number)
    return {name: min(numbers) for name, numbers in (shortened | months).items() if len(numbers) == 1}


def _simplified(name: str) -> str:
    """Return the name's letters in lower case, without accents."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", name.casefold())))

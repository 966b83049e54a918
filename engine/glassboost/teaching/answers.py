"""Reads an answer as a student types it."""

import re
import unicodedata
from typing import NamedTuple

from glassboost.errors import DataError

LONGEST_ANSWER = 40  # characters
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?"
_ANSWER = re.compile(
    rf"([-+]?) ?(?:(\d+) (?=\d+/\d+$))?({_NUMBER})(?: ?/ ?([-+]?{_NUMBER}))?( ?%)?", re.ASCII
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d*)?", re.ASCII)
_SIGNS = str.maketrans({"−": "-", "–": "-", "—": "-", "‐": "-", "⁄": "/", "÷": "/", "(": "", ")": ""})
_WORDS = {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0}


class Typed(NamedTuple):
    """One way to read an answer: its value, and how many decimals it was written with, if it is a decimal."""

    value: float
    decimals: int | None = None


def read_answer(words: str, is_yes_or_no: bool = False) -> list[Typed]:
    """Return the ways to read an answer. Only one such as 1,500 has two. Raise a DataError if it has none.

    Examples
    --------
    >>> [read_answer(words)[0].value for words in ("−2,5", "3/4", "-1 1/2", "1½", "x ≤ 2.5", "40%")]
    [-2.5, 0.75, -1.5, 1.5, 2.5, 0.4]
    """
    if len(words) > LONGEST_ANSWER:
        raise DataError(f"An answer may have at most {LONGEST_ANSWER} characters.")
    if is_yes_or_no:
        if (word := words.strip(" .").lower()) not in _WORDS:
            raise DataError("Answer yes or no.")
        return [Typed(_WORDS[word])]
    if not re.search("[⁰¹²³⁴-⁹]", words):  # which would be normalised to plain digits
        words = unicodedata.normalize("NFKC", re.sub("(?=[¼-¾⅐-⅞])", " ", words))
    words = " ".join(re.split("[=≈≤<]", words)[-1].translate(_SIGNS).lower().split())
    readings = []
    if found := _ANSWER.fullmatch(words):
        sign, whole, top, bottom, percent = (part and part.replace(",", ".") for part in found.groups())
        if bottom and not float(bottom):
            raise DataError("That divides by zero.")
        value = (float(whole or 0) + float(top) / float(bottom or 1)) / (100 if percent else 1)
        decimals = None if bottom or "e" in top else len(top.partition(".")[2]) + 2 * bool(percent)
        readings.append(Typed(-value if sign == "-" else value, decimals))
    if _THOUSANDS.fullmatch(words):
        readings.append(Typed(float(re.sub("[, ]", "", words)), len(words.partition(".")[2])))
    if not readings:
        raise DataError("Type a number, such as −2.5, 0,75 or 2/3.")
    return readings

"""Telling a column of prose from IDs, names, addresses and categories."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.data.words import UNSPACED, words_in

_FEWEST_TEXTS = 20  # different ones; with fewer, no word can be learned
_SAMPLE = 300  # texts
_CHARACTERS = 400  # of each text that are looked at
_LONG = 6  # words; names and titles seldom have so many
_unspaced = re.compile(f"[{UNSPACED}]").findall
_has_digit = re.compile(r"\d").search
_is_code = re.compile(r"[\d@_=\\]|://|\w\.\w+[./]").search
_has_house_number = re.compile(r"\d+[a-zA-Z]?,? ").match


class _Style(NamedTuple):
    """How some texts are written."""

    words: np.ndarray  # (texts,): how many words each has, without numbers and codes
    word_share: float  # of the pieces between spaces, those that are words
    lower_share: float  # of the words after a text's first, those in lower case
    digit_share: float  # of the texts, those that have a digit
    house_share: float  # of the texts, those that begin as a street address does


def is_prose(texts: Sequence[str], counts: np.ndarray) -> bool:
    """Return whether a column holds prose, given its distinct texts and the number of rows that have each.

    Values that keep coming back are categories, however they are written. So enough of the rows must have a
    rare text, and more of them if the texts are as short as job titles. The three commonest texts are not
    counted, since they may be stock answers such as "no comment".
    """
    if len(texts) < _FEWEST_TEXTS or len(rare := np.flatnonzero(counts <= 5)) < _FEWEST_TEXTS:
        return False
    rows = np.sort(counts)[:-3].sum()
    if counts[rare].sum() < rows / 20:
        return False
    style = _style([texts[index] for index in rare[:: -(-len(rare) // _SAMPLE)]])
    is_varied = style.words.mean() >= _LONG or counts[counts <= 2].sum() >= rows / 3
    return bool(is_varied and _is_written_as_prose(style))


def reads_as_prose(values: pd.Series) -> bool:
    """Return whether a column that has another text in every row holds prose."""
    return _is_written_as_prose(_style(values.iloc[:: -(-len(values) // _SAMPLE)].tolist()))


def _is_written_as_prose(style: _Style) -> bool:
    """Return whether texts are phrases in lower case, or else too long to be names or addresses."""
    mean, is_numbered = style.words.mean(), style.digit_share > 0.8
    if style.word_share < 0.5:
        return False
    if style.lower_share >= (0.75 if is_numbered else 0.5) and style.house_share < 0.8:
        return bool(np.median(style.words) >= 3 or np.mean(style.words >= 4) >= 0.15)
    return bool(mean >= _LONG * (2 if is_numbered else 1))


def _style(texts: Sequence[str]) -> _Style:
    """Return how a sample of texts is written. Only the start of each is read."""
    texts = [text[:_CHARACTERS] for text in texts]
    words, later, pieces = [], [], 0.0
    for text in texts:
        split = text.split()
        found = [piece for piece in split if not _is_code(piece) and words_in(piece)]
        unspaced = len(_unspaced(text)) / 2  # such a word has about two characters
        words.append(len(found) + unspaced)
        later += found[1:]
        pieces += len(split) + unspaced
    return _Style(
        np.array(words),
        sum(words) / max(pieces, 1),
        sum(map(str.islower, later)) / max(len(later), 1),
        sum(bool(_has_digit(text)) for text in texts) / len(texts),
        sum(bool(_has_house_number(text)) for text in texts) / len(texts),
    )

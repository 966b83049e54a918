"""The features of a column of free text: its length, whether it has a word, and its word score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.data.display import format_number
from glassboost.data.encoded_text import EncodedText
from glassboost.data.values import spread
from glassboost.data.words import WordSets
from glassboost.errors import DataError
from glassboost.features.base import Feature

_STEM_LENGTH = 4
_LARGEST_WEIGHT = 1e150  # so that no sum overflows


class TextFeature(Feature):
    """A feature of one column of free text. Its `read` takes an `EncodedText`."""

    reads = (("text",),)


class TextLength(TextFeature):
    """A text's length in characters."""

    kind = "length"

    def read(self, *values: np.ndarray) -> np.ndarray:
        return np.asarray(values[0])

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name}: length"

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return sources[0].format(np.floor(threshold))


@dataclass(frozen=True, eq=False)
class ContainsWord(TextFeature):
    """Whether a text has a word. It is 0 if so and otherwise 1, so that the texts that have it go left."""

    word: str
    kind = "word"

    def read(self, *values: np.ndarray) -> np.ndarray:
        word_sets, codes = words_of(values[0])
        return spread(~word_sets.have(self.word), codes, 1, np.float32)

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name} contains {self.word!r}"

    def subject(self, sources: Sequence[Column]) -> str:
        return sources[0].name

    def test(self, threshold: float, sources: Sequence[Column]) -> str:
        return f"contains {self.word!r}"

    def missing_goes_left(self, threshold: float, missing_left: bool) -> bool:
        return False

    @property
    def parameter(self) -> str:
        return self.word

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        if not _is_word(parameter):
            raise ValueError("a word is wrong.")
        return cls(columns, parameter)


@dataclass(frozen=True, eq=False)
class WordScore(TextFeature):
    """The sum of the weights of a text's distinct words, over the square root of their number.

    A term is a word or a stem. A word's weight is its own plus its stem's, where `terms` has those, so that
    "refunded" counts even if training saw only "refund" and "refunds". `training.text` learns the weights.
    """

    terms: tuple[str, ...]  # sorted
    weights: np.ndarray  # (terms,)
    towards: str = ""  # with three or more classes, the one whose score it is
    kind = "word score"

    @cached_property
    def _by_term(self) -> dict[str, float]:
        return dict(zip(self.terms, self.weights.tolist(), strict=True))

    def weights_of(self, words: Sequence[str]) -> np.ndarray:
        """Return each word's weight."""
        weight = self._by_term.get
        return np.array([weight(word, 0.0) + weight(stem_of(word), 0.0) for word in words])

    def read(self, *values: np.ndarray) -> np.ndarray:
        word_sets, codes = words_of(values[0])
        weights = self.weights_of(word_sets.vocabulary)
        sums = np.bincount(word_sets.owners, weights[word_sets.words], len(word_sets.sizes))
        return spread(sums * size_factors(word_sets), codes, np.nan)

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name}: word score" + f" for {self.towards}" * bool(self.towards)

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return format_number(threshold, 4)

    @property
    def parameter(self) -> dict[str, Any]:
        return {"terms": list(self.terms), "class": self.towards}

    @property
    def learned(self) -> np.ndarray:
        return self.weights

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        saved = parameter if type(parameter) is dict else {}
        terms, towards = saved.get("terms"), saved.get("class")
        if not (
            type(terms) is list
            and type(towards) is str
            and all(map(_is_word, terms))
            and all(first < second for first, second in pairwise(terms))
            and learned[: len(terms)].shape == (len(terms),)
            and (np.abs(learned[: len(terms)]) < _LARGEST_WEIGHT).all()
        ):
            raise ValueError("a word score is wrong.")
        return cls(columns, tuple(terms), learned[: len(terms)], towards)


def words_of(values: np.ndarray) -> tuple[WordSets, np.ndarray]:
    """Return the words of an encoded column's texts, and each row's position among those, or −1."""
    if not isinstance(values, EncodedText) or values.corpus is None:
        raise DataError("A column of free text cannot be set to numbers. See telling_words for its effect.")
    return values.corpus.word_sets, values.codes


def stem_of(word: str) -> str:
    """Return a word's first four letters and a hyphen, which no word has; or "" for a shorter word."""
    return word[:_STEM_LENGTH] + "-" if len(word) >= _STEM_LENGTH else ""


def size_factors(word_sets: WordSets) -> np.ndarray:
    """Return what each text's sum of weights is multiplied by, so that long and short texts compare."""
    return 1 / np.sqrt(np.maximum(word_sets.sizes, 1))


def _is_word(saved: Any) -> bool:
    return type(saved) is str and saved.split() == [saved]

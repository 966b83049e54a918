"""The features of a column of free text: its length, whether it has a word, and its word score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from glassboost.data.column import Column
from glassboost.data.encoded_text import EncodedText
from glassboost.data.values import spread
from glassboost.data.words import WordSets
from glassboost.errors import DataError
from glassboost.features.base import Feature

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

    A word that is not among `words` weighs nothing. `training.text` learns the weights.
    """

    words: tuple[str, ...]  # sorted
    weights: np.ndarray  # (words,)
    towards: str = ""  # with three or more classes, the one whose score it is
    kind = "word score"

    @cached_property
    def weight_of(self) -> dict[str, float]:
        """The weights, by word."""
        return dict(zip(self.words, self.weights.tolist(), strict=True))

    def read(self, *values: np.ndarray) -> np.ndarray:
        word_sets, codes = words_of(values[0])
        weights = np.array([self.weight_of.get(word, 0.0) for word in word_sets.vocabulary])
        sums = np.bincount(word_sets.owners, weights[word_sets.words], len(word_sets.sizes))
        return spread(sums * size_factors(word_sets), codes, np.nan)

    def name(self, sources: Sequence[Column]) -> str:
        return f"{sources[0].name}: word score" + f" for {self.towards}" * bool(self.towards)

    def format(self, threshold: float, sources: Sequence[Column]) -> str:
        return f"{threshold:.4g}"

    @property
    def parameter(self) -> dict[str, Any]:
        return {"words": list(self.words), "class": self.towards}

    @property
    def learned(self) -> np.ndarray:
        return self.weights

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        saved = parameter if type(parameter) is dict else {}
        words, towards = saved.get("words"), saved.get("class")
        if not (
            type(words) is list
            and type(towards) is str
            and all(map(_is_word, words))
            and all(first < second for first, second in pairwise(words))
            and learned[: len(words)].shape == (len(words),)
            and (np.abs(learned[: len(words)]) < _LARGEST_WEIGHT).all()
        ):
            raise ValueError("a word score is wrong.")
        return cls(columns, tuple(words), learned[: len(words)], towards)


def words_of(values: np.ndarray) -> tuple[WordSets, np.ndarray]:
    """Return the words of an encoded column's texts, and each row's position among those, or −1."""
    if not isinstance(values, EncodedText) or values.corpus is None:
        raise DataError("A column of free text cannot be set to numbers. See telling_words for its effect.")
    return values.corpus.word_sets, values.codes


def size_factors(word_sets: WordSets) -> np.ndarray:
    """Return what each text's sum of weights is multiplied by, so that long and short texts compare."""
    return 1 / np.sqrt(np.maximum(word_sets.sizes, 1))


def _is_word(saved: Any) -> bool:
    return type(saved) is str and saved.split() == [saved]

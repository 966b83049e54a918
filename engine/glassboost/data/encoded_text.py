"""A column of free text as a schema encodes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.names import category_name
from glassboost.data.parsing.cells import TEXT, tidy
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.values import factorized, spread
from glassboost.data.words import WordSets
from glassboost.extras import pa, pc, require

_BLANKS = frozenset([*ANYWHERE, "NA"])


class Corpus:
    """Some texts, which are split into words once, when that is first needed."""

    def __init__(self, content: pa.Array | WordSets) -> None:
        self._content = content

    @property
    def word_sets(self) -> WordSets:
        """The words of each text."""
        if not isinstance(content := self._content, WordSets):
            content = self._content = WordSets.of(content)
        return content


class EncodedText(np.ndarray):
    """An array of the texts' lengths in characters, with NaN where missing, that also knows their words.

    Code that takes an encoded column for numbers therefore sees the lengths. Indexing keeps the words, and
    the result shares its corpus. Any other operation gives the lengths alone.
    """

    corpus: Corpus | None = None
    codes: np.ndarray  # (rows,): each row's text in the corpus, or −1 where it is missing

    @classmethod
    def of(cls, values: pd.Series, missing: Collection[str] = ()) -> EncodedText:
        """Encode a column of any dtype. `missing` are texts that stand for no value, besides the usual."""
        require("pyarrow", subject=f"The free text in {values.name!r}")
        codes, distinct = factorized(values)
        is_text = isinstance(distinct.dtype, pd.StringDtype)
        texts = pa.array(distinct, TEXT) if is_text else _as_arrow(distinct.tolist())
        texts = texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts
        return cls._of_distinct(texts, codes, missing)

    @classmethod
    def of_list(cls, values: Sequence[Any], missing: Collection[str] = ()) -> EncodedText:
        """Return what `of` does, without the cost of a Series. None and NaN are missing."""
        texts = _as_arrow(["" if each is None else each for each in values])
        return cls._of_distinct(texts, np.arange(len(values)), missing)

    @classmethod
    def _of_distinct(cls, texts: pa.Array, codes: np.ndarray, missing: Collection[str]) -> EncodedText:
        texts = tidy(texts)  # as the reader does, so that a file and a frame give the same
        is_blank = np.array(pc.is_in(texts, pa.array([*_BLANKS, *missing], TEXT)))
        codes = spread(np.where(is_blank, -1, np.arange(len(texts))), codes, -1)
        return cls.join(spread(pc.utf8_length(texts).to_numpy(), codes, np.nan), codes, Corpus(texts))

    @classmethod
    def join(cls, lengths: np.ndarray, codes: np.ndarray, corpus: Corpus | None) -> EncodedText:
        """Return the rows that have these lengths, and these texts of the corpus."""
        encoded = np.asarray(lengths).view(cls)
        encoded.codes, encoded.corpus = codes, corpus
        return encoded

    def with_lengths(self, lengths: np.ndarray) -> EncodedText:
        """Return rows that have the same words and these lengths. NaN makes a text missing altogether."""
        return self.join(lengths, np.where(np.isnan(lengths), -1, self.codes), self.corpus)

    def __getitem__(self, positions: Any) -> Any:
        lengths = np.asarray(self)[positions]
        if self.corpus is None or np.ndim(lengths) != 1:
            return lengths
        return self.join(lengths, self.codes[positions], self.corpus)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.join, (np.asarray(self), getattr(self, "codes", None), self.corpus)


def _as_arrow(values: list[Any]) -> pa.Array:
    """Return values of any type as text. Half of a surrogate pair, which JSON allows, becomes "?"."""
    return pa.array([category_name(each).encode(errors="replace") for each in values], TEXT)

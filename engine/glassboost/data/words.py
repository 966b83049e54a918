"""Splitting texts into words."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count, pairwise

import numpy as np

from glassboost.data.ragged import distinct_sorted, ranges
from glassboost.extras import pa, pc

# Thai, Lao, kana and Han, which are written without spaces. Each character counts as a word.
UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u3400-\u9fff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_BYTES_AT_ONCE = 2**22  # of text, which bounds the memory that splitting takes


@dataclass(frozen=True, eq=False)
class WordSets:
    """The distinct words of each of several texts, laid out as the rows of a sparse matrix.

    A text's words are in alphabetical order, so a sum over them does not depend on the other texts.
    """

    vocabulary: list[str]  # sorted
    words: np.ndarray  # (entries,): positions in `vocabulary`, one text after another
    sizes: np.ndarray  # (texts,): how many words each text has

    @classmethod
    def of(cls, texts: pa.Array) -> WordSets:
        """Return the words of texts, none of which is null."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)  # in order of appearance
        known: dict[str, list[int]] = {}
        cuts = [0, len(texts)]
        if texts.nbytes > _BYTES_AT_ONCE:
            batch = np.cumsum(pc.binary_length(texts).to_numpy()) // _BYTES_AT_ONCE
            cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(texts)]
        batches = [_split(texts[start:stop], numbers, known) for start, stop in pairwise(cuts)]
        vocabulary, width = sorted(numbers), max(len(numbers), 1)
        rank = np.argsort([numbers[word] for word in vocabulary]).astype(np.int32)
        words, sizes = [], []
        for (owners, found), (start, stop) in zip(batches, pairwise(cuts), strict=True):
            keys = distinct_sorted(owners.astype(np.int64) * width + rank[found])
            words.append((keys % width).astype(np.int32))
            sizes.append(np.bincount(keys // width, minlength=stop - start))
        return cls(vocabulary, np.concatenate(words), np.concatenate(sizes))

    @cached_property
    def owners(self) -> np.ndarray:
        """The text that each entry of `words` belongs to."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each word's position in `vocabulary`."""
        return {word: position for position, word in enumerate(self.vocabulary)}

    def have(self, word: str) -> np.ndarray:
        """Return whether each text has the word."""
        found = np.zeros(len(self.sizes), bool)
        if word in self.positions:
            found[self.owners[self.words == self.positions[word]]] = True
        return found

    def take(self, texts: np.ndarray) -> WordSets:
        """Return the words of the texts at these positions. The position −1 gives a text with none."""
        sizes = np.append(self.sizes, 0)
        starts, sizes = (np.cumsum(sizes) - sizes)[texts], sizes[texts]
        return WordSets(self.vocabulary, self.words[ranges(starts, sizes)], sizes)

    def where(self, kept: np.ndarray) -> WordSets:
        """Return the same texts with only the entries of `words` that `kept` marks."""
        sizes = np.bincount(self.owners[kept], minlength=len(self.sizes))
        return WordSets(self.vocabulary, self.words[kept], sizes)


def words_in(text: str) -> list[str]:
    """Return a text's words in lower case: emoji, and runs of letters, digits and inner apostrophes."""
    return _word_pattern().findall(text.lower().replace("’", "'"))


@cache
def _word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, such as the vowel signs of Hindi.
    marks = "".join(each for each in map(chr, range(0x300, 0xE00)) if unicodedata.category(each)[0] == "M")
    letters = rf"(?:[^\W_{UNSPACED}]|[{marks}])+"
    return re.compile(rf"{letters}(?:'{letters})*|[{UNSPACED}{_EMOJI}]")


def _split(
    texts: pa.Array, numbers: defaultdict[str, int], known: dict[str, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each occurrence of a word, the position of its text and its number in `numbers`.

    Arrow splits the texts at spaces. Only the distinct pieces go through `words_in`, and `known` keeps those.
    """
    split = pc.utf8_split_whitespace(texts)
    coded = split.flatten().dictionary_encode()
    pieces = coded.dictionary.to_pylist()
    known |= {piece: [numbers[word] for word in words_in(piece)] for piece in pieces if piece not in known}
    found = [known[piece] for piece in pieces]
    sizes, indices = np.fromiter(map(len, found), np.intp, len(found)), coded.indices.to_numpy()
    starts, sizes = (np.cumsum(sizes) - sizes)[indices], sizes[indices]
    owners = np.repeat(pc.list_parent_indices(split).to_numpy().astype(np.int32), sizes)
    return owners, np.fromiter(chain.from_iterable(found), np.int32)[ranges(starts, sizes)]

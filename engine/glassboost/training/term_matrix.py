"""The terms that a word score may use, and which training rows have them."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from glassboost.data.ragged import distinct_sorted
from glassboost.data.words import WordSets
from glassboost.features.text import size_factors, stem_of

FEWEST_SOURCES = 3  # that a term must come from; a rarer one may identify somebody
FEWEST_FOR_NUMBERS = 20  # the same for a term with a digit, such as a phone number
MOST_TERMS = 30_000  # which fit 16 bits, for a radix sort
_ENTRIES_AT_ONCE = 2**16  # so that they stay in the cache
_has_digit = re.compile(r"\d").search


class TermMatrix:
    """A sparse matrix, (rows, terms), that counts how many of each row's distinct words have each term.

    `sources` numbers the rows from 0, with one number for rows that are not independent evidence. A word is
    stored once: under its own term if it has one, and otherwise under its stem. The matrix is not scipy's,
    because the desktop bundle has no scipy.
    """

    def __init__(self, word_sets: WordSets, sources: np.ndarray) -> None:
        self.rows, self.factors = len(sources), size_factors(word_sets)
        self.terms, own, stems = _choose_terms(word_sets, sources)
        self.is_word = np.zeros(len(self.terms), bool)
        self.is_word[own[own >= 0]] = True
        has_both = (own >= 0) & (stems >= 0)
        self._words, self._stems = own[has_both], stems[has_both]

        stored = np.where(own >= 0, own, stems).astype(np.int16)
        word_sets = word_sets.where(stored[word_sets.words] >= 0)
        by_row = stored[word_sets.words]
        by_term = word_sets.owners[np.argsort(by_row, kind="stable")]
        self._by_row = _Lists(by_row, word_sets.sizes)
        self._by_term = _Lists(by_term, np.bincount(by_row, minlength=len(self.terms)))
        self.counts = self.term_sums(np.ones(self.rows))
        # As in TF-IDF, a rarer term may have a larger weight. A typical entry has the scale 1.
        rarity = 1 + np.log((1 + self.rows) / (1 + np.minimum(self.counts, self.rows)))
        self.scales = rarity**2 * self.counts.sum() / max((rarity**2 * self.counts).sum(), 1)

    def row_sums(self, of_terms: np.ndarray) -> np.ndarray:
        """Return the matrix times a number for each term."""
        of_stored = of_terms.copy()
        of_stored[self._words] += of_terms[self._stems]
        return self._by_row.sums(of_stored)

    def term_sums(self, of_rows: np.ndarray) -> np.ndarray:
        """Return the transposed matrix times a number for each row."""
        sums = self._by_term.sums(of_rows)
        return sums + np.bincount(self._stems, sums[self._words], len(sums))


class _Lists:
    """Lists of positions, laid end to end in `entries`. Some may be empty."""

    def __init__(self, entries: np.ndarray, sizes: np.ndarray) -> None:
        self._entries, self._count, self._filled = entries.astype(np.intp), len(sizes), np.flatnonzero(sizes)
        self._bounds = np.append(0, np.cumsum(sizes[self._filled]))
        firsts = self._bounds.searchsorted(np.arange(0, len(entries), _ENTRIES_AT_ONCE))
        self._cuts = np.union1d(firsts, [len(self._filled)]).tolist()

    def sums(self, numbers: np.ndarray) -> np.ndarray:
        """Return, for each list, the sum of the numbers at its positions."""
        sums, bounds = np.zeros(self._count), self._bounds
        for first, stop in pairwise(self._cuts):
            picked = numbers.take(self._entries[bounds[first] : bounds[stop]])
            sums[self._filled[first:stop]] = np.add.reduceat(picked, bounds[first:stop] - bounds[first])
        return sums


def _choose_terms(word_sets: WordSets, sources: np.ndarray) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Return the terms that are common enough, sorted, and where each word and its stem are among them.

    The position is −1 where there is no such term.
    """
    words, of_entries = word_sets.vocabulary, sources[word_sets.owners]
    stem_codes, stems = pd.factorize(np.array(list(map(stem_of, words)), object))
    terms = [*words, *stems.tolist()]
    counts = np.append(
        _source_counts(of_entries, word_sets.words, len(words)),
        _source_counts(of_entries, stem_codes[word_sets.words], len(stems)),
    )
    common = [
        at
        for at in np.argsort(-counts, kind="stable")[:MOST_TERMS].tolist()
        if terms[at] and counts[at] >= (FEWEST_FOR_NUMBERS if _has_digit(terms[at]) else FEWEST_SOURCES)
    ]
    common.sort(key=terms.__getitem__)
    places = np.full(len(terms), -1)
    places[common] = np.arange(len(common))
    return tuple(terms[at] for at in common), places[: len(words)], places[len(words) + stem_codes]


def _source_counts(sources: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """Return how many distinct sources go with each of `count` codes."""
    return np.bincount(distinct_sorted(sources * count + codes) % max(count, 1), minlength=count)

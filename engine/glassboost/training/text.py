"""Choosing the features of a column of free text, from the training rows' gradients and Hessians.

A word score is the Newton step from the initial score of a linear model on the words, with a ridge penalty.
Every loss has that step. The rows are dealt into folds, and each row's training value comes from the weights
that the other folds gave, so no row sees its own target. New rows get the mean of the folds' weights.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.dataset import Subset
from glassboost.data.entities import by_identifier
from glassboost.features.base import Feature
from glassboost.features.text import ContainsWord, TextLength, WordScore, words_of
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.training.term_matrix import TermMatrix

MOST_NAMED = 30  # words that get a feature of their own
_FOLDS = 5
_PENALTY = 2.0  # in average rows' Hessians
_STEPS, _TOLERANCE = 25, 0.05  # of conjugate gradients: the most steps, and the residual's share to stop at
_SIGNIFICANT = 2.5  # standard errors, by which a word score must beat chance
_MOST_COPIES = 10  # a text in more rows is a stock phrase, which new rows will have too
_FEWEST_GROUPS = 20
_BYTES_AN_ENTRY = 40  # for each distinct word of each row
_ADVICE = "Train on fewer rows, or ignore the column of text."


class TextLearner:
    """Learns the features of the text columns of some training rows.

    `derivatives` is (outputs, rows, 2), at the initial score. `classes` has a name for each output, which is
    empty if there is only one. With `by_entity`, an entity's rows stay together as a group's do.
    """

    def __init__(
        self,
        train: Subset,
        derivatives: np.ndarray,
        classes: Sequence[str],
        by_entity: bool,
        seed: int,
        pool: ThreadPool,
    ) -> None:
        self._derivatives, self._classes, self._seed, self._pool = derivatives, classes, seed, pool
        self._time, groups = train.time, train.group
        if groups is None and by_entity and train.identifiers is not None:
            groups = entities.codes if (entities := by_identifier(train.identifiers)) else None
        self._groups = groups if groups is not None and len(pd.unique(groups)) >= _FEWEST_GROUPS else None

    def features(
        self, index: int, encoded: np.ndarray, saved: Sequence[Feature] | None
    ) -> Iterator[tuple[Feature, np.ndarray | None]]:
        """Yield a column's features, each with its training values if `read` must not give those.

        `saved` are the features that these rows gave before, which are then not chosen anew.
        """
        yield TextLength((index,)), None
        word_sets, codes = words_of(encoded)
        rows = np.flatnonzero(codes >= 0)
        memory.require(_BYTES_AN_ENTRY * int(word_sets.sizes[codes[rows]].sum()), "Learning words", _ADVICE)
        sources = self._sources(codes, rows)
        matrix = TermMatrix(word_sets.take(codes[rows]), sources)
        if not matrix.terms:
            return
        derivatives = [(pairs[rows, 0], pairs[rows, 1]) for pairs in self._derivatives]
        if saved is None:
            yield from ((ContainsWord((index,), word), None) for word in _named(matrix, derivatives, sources))
        else:
            yield from ((feature, None) for feature in saved if isinstance(feature, ContainsWord))
        scored = {feature.towards for feature in saved or () if isinstance(feature, WordScore)}
        folds = self._folds(sources, rows)
        for towards, (g, h) in zip(self._classes, derivatives, strict=True):
            fits = self._pool.map(partial(_fit, matrix, g, h), [folds != fold for fold in range(_FOLDS)])
            scores = np.choose(folds, [scores for _, scores in fits])
            if _beats_chance(scores, g, h, sources) if saved is None else towards in scored:
                values, weights = np.full(len(codes), np.nan), np.mean([each for each, _ in fits], axis=0)
                values[rows] = scores
                yield WordScore((index,), matrix.terms, weights, towards), values

    def _sources(self, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Number the source of each of `rows` from 0. A group is one source, and so are a text's copies."""
        if self._groups is not None:
            return pd.factorize(self._groups[rows])[0]
        codes = codes[rows]
        return pd.factorize(np.where(np.bincount(codes)[codes] > _MOST_COPIES, -1 - rows, codes))[0]

    def _folds(self, sources: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return each row's fold. A source lies in one fold, and with a time role each fold is a period."""
        order = np.random.default_rng([self._seed, 2]).permutation(sources.max() + 1)
        if self._time is not None:
            first_rows = rows[np.unique(sources, return_index=True)[1]]
            order = order[np.argsort(self._time[first_rows][order], kind="stable")]
        return (np.argsort(order) * _FOLDS // len(order))[sources]


def _centred(g: np.ndarray, h: np.ndarray) -> np.ndarray:
    """Return the gradients after the Newton step of a constant, so that they add up to 0."""
    return g - h * (g.sum() / (h.sum() or 1))


def _fit(matrix: TermMatrix, g: np.ndarray, h: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the terms' weights as learned from the rows that `used` marks, and every row's score.

    It solves (XᵀHX + penalty) w = −Xᵀg by conjugate gradients, preconditioned with the diagonal. No sum goes
    through BLAS, whose results can depend on its number of threads.
    """
    g, h, factors = g * used, h * used, matrix.factors
    weights, scores = np.zeros(len(matrix.terms)), np.zeros(matrix.rows)
    if not h.sum() > 0:
        return weights, scores
    penalties = _PENALTY * h.sum() / used.sum() / matrix.scales
    diagonal = matrix.term_sums(h * factors**2) + penalties
    residual = -matrix.term_sums(_centred(g, h) * factors)
    direction = residual / diagonal
    size = first_size = (residual * direction).sum()
    for _ in range(_STEPS):
        if size <= _TOLERANCE**2 * first_size:
            break
        change = matrix.row_sums(direction) * factors
        product = matrix.term_sums(h * change * factors) + penalties * direction
        step = size / (direction * product).sum()
        weights, scores, residual = (
            weights + step * direction,
            scores + step * change,
            residual - step * product,
        )
        size, before = (residual**2 / diagonal).sum(), size
        direction = residual / diagonal + size / before * direction
    return weights, scores


def _beats_chance(scores: np.ndarray, g: np.ndarray, h: np.ndarray, sources: np.ndarray) -> bool:
    """Return whether out-of-fold scores go against the gradients by more than chance would have it."""
    gains = np.bincount(sources, -_centred(g, h) * (scores - scores.mean()))
    return bool(gains.sum() > _SIGNIFICANT * np.sqrt((gains**2).sum()))


def _named(
    matrix: TermMatrix, derivatives: Sequence[tuple[np.ndarray, np.ndarray]], sources: np.ndarray
) -> list[str]:
    """Return the words whose rows' gradients are furthest from 0, if chance cannot account for it."""
    evidence, shares = np.zeros(len(matrix.terms)), matrix.counts / matrix.rows
    varies = matrix.is_word & (shares < 1)
    for g, h in derivatives:
        g = _centred(g, h)
        squares, own = (g**2).sum(), matrix.term_sums(g**2)
        # The larger of the pooled and the word's own variance, so that an outlier is no evidence.
        variance = np.maximum(squares * shares * (1 - shares), own * (1 - 2 * shares) + squares * shares**2)
        variance *= max((np.bincount(sources, g) ** 2).sum() / (squares or 1), 1)  # a source's rows are alike
        squared = matrix.term_sums(g) ** 2
        evidence = np.maximum(evidence, squared / np.where(varies & (variance > 0), variance, np.inf))
    best = np.argsort(-evidence, kind="stable")[:MOST_NAMED]
    by_chance = 2 * np.log(2 * max(varies.sum(), 1) * len(derivatives))  # about the largest squared z
    return [matrix.terms[position] for position in best[evidence[best] > by_chance]]

"""The terms of the linear challenger: how each kind of column becomes columns of a design matrix."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.encoded_text import EncodedText
from glassboost.data.schema import Schema
from glassboost.extras import optional_imports
from glassboost.features.base import Feature
from glassboost.features.kinds import CALENDAR

MOST_LEVELS = 10_000  # categories or words of one column that get a term; the commonest do
_SKEWED = 1.5  # a number whose skewness is larger also enters by its rank
_SHARES = np.linspace(0, 1, 101)
_MOST_DENSE = 300  # terms; up to here a dense matrix is faster

Block = Callable[[np.ndarray], Any]  # from a column's encoded values to a matrix of (rows, terms)


class LinearTerms:
    """The terms that were learned from some rows' encoded columns. They know nothing of the target."""

    def __init__(self, schema: Schema, encoded: list[Any]) -> None:
        self._blocks = [
            (index, block)
            for index, column in schema.inputs.items()
            for block in _blocks_of(column, encoded[index])
        ]

    def matrix(self, encoded: list[Any], rows: int) -> Any:
        """Return the design matrix of encoded rows. It is sparse if it has many terms."""
        # The column of zeros leaves a model of the intercept alone where no column is of use.
        blocks = [block(encoded[index]) for index, block in self._blocks] or [np.zeros((rows, 1))]
        are_dense = [isinstance(each, np.ndarray) for each in blocks]
        if all(are_dense) or sum(each.shape[1] for each in blocks) <= _MOST_DENSE:
            return np.hstack(
                [it if dense else it.toarray() for it, dense in zip(blocks, are_dense, strict=True)]
            )
        return _sparse().hstack([_sparse().csr_array(each) for each in blocks], format="csr")


def _sparse() -> Any:
    with optional_imports("The linear challenger"):
        from scipy import sparse
    return sparse


def _blocks_of(column: Column, values: Any) -> Iterator[Block]:
    if column.kind == "category":
        yield partial(_indicators, _common(_levels(values)), None)
        return
    yield from _number_blocks(np.asarray(values, np.float64))  # of a date its trend, and of a text its length
    for part in (kind((0,)) for kind in CALENDAR if column.kind == "date"):
        if len(levels := _common(_levels(part.read(values)))) > 1:
            yield partial(_indicators, levels, part)
    if isinstance(values, EncodedText) and values.corpus:
        found = values.corpus.word_sets.take(values.codes)
        yield partial(_word_indicators, [found.vocabulary[each] for each in _common(found.words)])


def _number_blocks(values: np.ndarray) -> Iterator[Block]:
    """Yield a number's terms: its value, its rank if it is skewed, and whether it is missing."""
    known = values[~np.isnan(values)]
    if 0 < len(known) < len(values):
        yield lambda numbers: np.isnan(np.asarray(numbers))[:, None].astype(np.float64)
    if not len(finite := known[np.isfinite(known)]) or finite.min() == finite.max():
        return
    quantiles = np.quantile(finite, _SHARES)
    low, high = quantiles[[1, -2]] if quantiles[1] < quantiles[-2] else quantiles[[0, -1]]
    # A far outlier would decide the slope by itself. The margin still lets a trend go on into later rows.
    reach = np.array([low - (high - low), high + (high - low)])
    straight = _standardised(reach, np.array([0.0, 1.0]), known)
    yield straight
    if abs((straight(known) ** 3).mean()) > _SKEWED:
        knots, of_share = np.unique(quantiles, return_inverse=True)
        yield _standardised(knots, np.bincount(of_share, _SHARES) / np.bincount(of_share), known)


def _standardised(knots: np.ndarray, heights: np.ndarray, known: np.ndarray) -> Block:
    """Return the term that joins these points by lines, with mean 0 and variance 1. A gap gets 0."""
    seen = np.interp(known, knots, heights)
    heights = (heights - seen.mean()) / (seen.std() or 1)
    return lambda numbers: np.nan_to_num(np.interp(np.asarray(numbers, np.float64), knots, heights))[:, None]


def _levels(codes: np.ndarray) -> np.ndarray:
    """Return codes as whole numbers from 0, where 0 stands for an unseen category and 1 for a gap."""
    return np.where(np.isnan(codes), 1, np.where(codes < 0, 0, codes + 2)).astype(np.intp)


def _common(levels: np.ndarray) -> np.ndarray:
    """Return the commonest of the levels that occur more than once, in rising order."""
    counts = np.bincount(levels)
    return np.sort(np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), MOST_LEVELS)])


def _indicators(levels: np.ndarray, part: Feature | None, values: np.ndarray) -> Any:
    """Return a term for each of these levels of a category, or of a date's calendar part."""
    found = _levels(part.read(values) if part else values)
    rows = np.flatnonzero(np.isin(found, levels))
    return _ones_at(rows, levels.searchsorted(found[rows]), (len(found), len(levels)))


def _word_indicators(words: list[str], texts: EncodedText) -> Any:
    """Return a term for each of these words. A row's terms have length 1, so long texts do not dominate."""
    assert texts.corpus
    found, places = texts.corpus.word_sets.take(texts.codes), {word: at for at, word in enumerate(words)}
    terms = np.array([places.get(word, -1) for word in found.vocabulary], np.intp)[found.words]
    rows = found.owners[terms >= 0]
    return _ones_at(rows, terms[terms >= 0], (len(texts), len(words)), np.bincount(rows)[rows] ** -0.5)


def _ones_at(rows: np.ndarray, terms: np.ndarray, shape: tuple[int, int], scale: Any = 1.0) -> Any:
    places = rows.astype(np.int32), terms.astype(np.int32)  # some solvers take no wider indices
    return _sparse().csr_array((scale * np.ones(len(rows)), places), shape=shape)

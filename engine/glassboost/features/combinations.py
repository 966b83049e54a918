"""CatBoost's statistics of a combination of columns, which it looks up by a 64-bit hash of their values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.features.base import Feature

MULTIPLIER = 0x4906BA494954CB65  # each term turns the key into MULTIPLIER·(key + MULTIPLIER·term)
MOST_COLUMNS = 32
_MOST_LISTED = 2**16  # combinations of values; with no more, each one's place is worked out in advance


class CombinationTerm(NamedTuple):
    """One part of a combination: a category's hash, or whether a test holds."""

    source: int  # the position of its column among the feature's
    test: str  # "hash"; "equals", for a category with this hash; or "above", for a number over this
    value: float = 0.0
    is_true_if_missing: bool = False


def factors(count: int) -> list[int]:
    """Return what each of `count` terms is multiplied by. A key is the sum of the products, in 64 bits."""
    return [pow(MULTIPLIER, count + 1 - place, 2**64) for place in range(count)]


def times(values: np.ndarray, factor: int) -> np.ndarray:
    """Return whole numbers times a factor, as uint64 and so modulo 2⁶⁴."""
    return values.astype(np.int64).view(np.uint64) * np.uint64(factor)


@dataclass(frozen=True, eq=False)
class CombinationStatistic(Feature):
    """A number for each combination of values in training, which sums up its rows' targets or counts them."""

    terms: tuple[CombinationTerm, ...]
    hashes: tuple[np.ndarray, ...]  # for each column, its `Column.hash_table`
    keys: np.ndarray  # uint64, distinct and rising: the combinations in training
    table: np.ndarray  # float32: the statistic of each key, and then that of any other
    kind, reads, fewest_columns = "combination", (("category", "number"),) * MOST_COLUMNS, 2

    @property
    def credited(self) -> tuple[int, ...]:
        """The columns whose categories are combined. CatBoost's SHAP values give none to a column's test."""
        return tuple(self.columns[term.source] for term in self.terms if term.test == "hash")

    def read(self, *values: np.ndarray) -> np.ndarray:
        return self.table.take(self._places(values, {}))

    @classmethod
    def read_together(cls, features: Sequence[Self], encoded: Sequence[Any]) -> dict[Feature, np.ndarray]:
        """Return the features' values. Those of one combination, with other priors, share one look-up."""
        places, found = dict[Any, np.ndarray](), dict[Feature, np.ndarray]()
        states: dict[Any, np.ndarray] = {}
        for each in features:
            if (key := each._combination) not in places:
                places[key] = each._places([encoded[index] for index in each.columns], states)
            found[each] = each.table.take(places[key])
        return found

    @cached_property
    def _combination(self) -> tuple[Any, ...]:
        return self.columns, self.terms, self.keys.tobytes()

    @cached_property
    def _summands(self) -> list[np.ndarray]:
        """For each term, what each of its states adds to the key."""
        states = [self.hashes[each.source] if each.test == "hash" else np.arange(2) for each in self.terms]
        return list(map(times, states, factors(len(states))))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)

    @cached_property
    def _listed(self) -> np.ndarray | None:
        """`all_places`, unless there are too many."""
        return self.all_places() if math.prod(self.shape) <= _MOST_LISTED else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of states of each term: its column's hashes, or 2 for a test."""
        return tuple(map(len, self._summands))

    def all_places(self) -> np.ndarray:
        """Return the place in `table` of every combination of states. The last term's changes fastest."""
        keys = sum(np.ix_(*self._summands), np.uint64(0))
        return self._index.get_indexer(np.ravel(keys)).astype(np.int32)

    def _places(self, values: Sequence[np.ndarray], known: dict[Any, np.ndarray]) -> np.ndarray:
        """Return each row's place in `table`, which is −1 for a combination that training never saw.

        `known` keeps the terms' states in these rows, for other features that have the same terms.
        """
        states = []
        for term in self.terms:
            if (key := (self.columns[term.source], *term[1:])) not in known:
                known[key] = self._states(term, values[term.source])
            states.append(known[key])
        if self._listed is None:
            return self._index.get_indexer(sum(map(np.take, self._summands, states), np.uint64(0)))
        place = states[0].astype(np.intp)
        for summands, state in zip(self._summands[1:], states[1:], strict=True):
            place *= len(summands)
            place += state
        return self._listed.take(place).astype(np.intp)

    def _states(self, term: CombinationTerm, values: np.ndarray) -> np.ndarray:
        """Return each row's position in the column's hashes, or whether the row passes the term's test."""
        if term.test == "above":
            limit = np.float64(term.value)
            return ~(values <= limit) if term.is_true_if_missing else values > limit
        hashes = self.hashes[term.source]
        codes = np.fmin(values, len(hashes) - 2).astype(np.intp)  # `fmin` passes over NaN
        codes[codes < 0] = len(hashes) - 1
        return codes if term.test == "hash" else (hashes == term.value).take(codes)

    def name(self, sources: Sequence[Column]) -> str:
        return (
            f"statistic of {' × '.join(self._term_name(term, sources[term.source]) for term in self.terms)}"
        )

    def _term_name(self, term: CombinationTerm, source: Column) -> str:
        if term.test == "above":
            return f"({source.name} > {source.format(source.floor(term.value))})"
        if term.test == "equals":
            return f"({source.name} = {source.format((source.hash_table == term.value).argmax())})"
        return source.name

    @property
    def parameter(self) -> list[Any]:
        return [len(self.keys), [list(term) for term in self.terms]]

    @property
    def learned(self) -> np.ndarray:
        """The keys in halves, since a float64 cannot hold one whole, and then the table."""
        return np.concatenate(
            [self.keys >> np.uint64(32), self.keys & np.uint64(2**32 - 1), self.table], dtype=float
        )

    @classmethod
    def from_saved(
        cls, columns: tuple[int, ...], parameter: Any, learned: np.ndarray, sources: Sequence[Column]
    ) -> Self:
        count, saved = parameter
        terms = tuple(
            CombinationTerm(source, test, float(value), bool(flag)) for source, test, value, flag in saved
        )
        fits = [
            type(term.source) is int
            and 0 <= term.source < len(sources)
            and term.test in (("hash", "equals") if sources[term.source].hashes else ("above",))
            for term in terms
        ]
        hashed = [term.source for term in terms if term.test == "hash"]
        if hashed != list(range(len(hashed) or 1)):
            raise ValueError("a combination must begin with its categorical columns.")
        if not (
            0 < len(terms) <= MOST_COLUMNS
            and all(fits)
            and type(count) is int
            and 0 <= 3 * count < len(learned)
        ):
            raise ValueError("a combination is wrong.")
        halves = learned[: 2 * count].reshape(2, count)
        if not ((halves >= 0) & (halves < 2**32)).all():
            raise ValueError("a combination's keys are wrong.")
        keys = halves[0].astype(np.uint64) << np.uint64(32) | halves[1].astype(np.uint64)
        if (keys[1:] <= keys[:-1]).any():
            raise ValueError("a combination's keys are out of order.")
        table = learned[2 * count : 3 * count + 1].astype(np.float32)
        return cls(columns, terms, tuple(source.hash_table for source in sources), keys, table)

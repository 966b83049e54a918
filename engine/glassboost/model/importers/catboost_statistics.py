"""CatBoost's categorical columns, and the target statistics (CTRs) that it computes from them.

CatBoost keeps only a 32-bit hash of each category, and mostly not even that: its tables have 64-bit keys
made of such hashes. A key is linear in them, so they can be solved for.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from string import ascii_letters
from typing import Any

import numpy as np

from glassboost.data.city_hash import category_hash
from glassboost.data.column import Column, hash_name
from glassboost.data.names import category_name, listed
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.ragged import ranges
from glassboost.features.base import Feature
from glassboost.features.combinations import (
    MOST_COLUMNS,
    CombinationStatistic,
    CombinationTerm,
    factors,
    times,
)
from glassboost.features.kinds import TargetStatistic
from glassboost.model.checks import require
from glassboost.model.importers.foreign import UnsupportedError

_EMPTY_SLOT = 2**64 - 1  # a key that stands for no combination
_MOST_SUMS = 2**22  # combinations of known values that are tried in order to solve for one more column
_BLANKS = ("", "nan", "NaN", "NA", "None", "<NA>")  # what users write for missing, which CatBoost refuses


@dataclass(frozen=True, eq=False)
class CountTable:
    """What CatBoost counted for each combination of some columns' values."""

    terms: tuple[CombinationTerm, ...]  # each `source` is a column of the model
    keys: np.ndarray  # uint64, rising
    counts: np.ndarray  # (keys + 1, width), with zeros for a combination that training never saw
    denominator: float  # of a Counter

    @classmethod
    def read(cls, saved: dict[str, Any], terms: Iterable[CombinationTerm]) -> "CountTable":
        """Return the table in an entry of the file's `ctr_data`."""
        entries, stride = list(saved["hash_map"]), saved["hash_stride"]
        require(1 < stride <= len(entries) and len(entries) % stride == 0, "a table of statistics is wrong")
        keys = np.array(list(map(int, entries[::stride])), np.uint64)
        del entries[::stride]
        kept = np.flatnonzero(keys != _EMPTY_SLOT)
        keys, order = np.unique(keys[kept], return_index=True)
        counts = np.array(entries, np.float64).reshape(-1, stride - 1)[kept[order]]
        ordered = tuple(sorted(terms, key=lambda term: ("hash", "above", "equals").index(term.test)))
        require(0 < len(ordered) <= MOST_COLUMNS and ordered[0].test == "hash", "a combination is wrong")
        return cls(ordered, keys, np.vstack([counts, np.zeros(stride - 1)]), saved["counter_denominator"])

    def feature(self, ctr: dict[str, Any], columns: Mapping[int, Column]) -> Feature:
        """Return the feature for one entry of the file's `ctrs`."""
        table = self._statistics(ctr)
        require(np.isfinite(table), "a statistic is not a number")
        sources = tuple(dict.fromkeys(term.source for term in self.terms))
        terms = tuple(term._replace(source=sources.index(term.source)) for term in self.terms)
        hashes = tuple(columns[each].hash_table if each in columns else np.zeros(0) for each in sources)
        combination = CombinationStatistic(sources, terms, hashes, self.keys, table)
        if len(terms) > 1:
            require(
                len(sources) > 1 and len(set(combination.credited)) == len(combination.credited),
                "a combination is wrong",
            )
            return combination
        codes = np.append(np.arange(len(hashes[0]) - 2), [np.nan, -1])
        return TargetStatistic(sources, combination.read(codes))

    def _statistics(self, ctr: dict[str, Any]) -> np.ndarray:
        """Return (part + prior)/(whole + prior), shifted and scaled. It is in float32, as in CatBoost."""
        kind, border, counts = ctr["ctr_type"], ctr["target_border_idx"], self.counts
        if kind in ("Counter", "FeatureFreq"):
            part, whole = counts[:, 0], np.full(len(counts), self.denominator)
        elif kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
            part, whole = counts.T
        elif kind in ("Borders", "Buckets"):
            part = counts[:, border] if kind == "Buckets" else counts[:, border + 1 :].sum(axis=1)
            whole = counts.sum(axis=1)
        else:
            raise UnsupportedError(f"target statistics of the type {kind}")
        keys = "prior_numerator", "prior_denomerator", "shift", "scale"
        above, below, shift, scale = (np.float32(ctr[key]) for key in keys)
        return ((part.astype(np.float32) + above) / (whole.astype(np.float32) + below) + shift) * scale


def find_hashes(tables: Iterable[CountTable]) -> tuple[dict[int, np.ndarray], set[int]]:
    """Return the hashes of each column's categories in training, and the columns that could not be solved."""
    found: dict[int, np.ndarray] = {}
    tables = list(tables)
    for table in tables:
        if len(table.terms) == 1:
            column = table.terms[0].source
            found[column] = np.union1d(found.get(column, np.zeros(0, np.int64)), _solve(table, 0, found))
    while True:
        options = []
        for number, table in enumerate(tables):
            unknown = [
                at for at, term in enumerate(table.terms) if term.test == "hash" and term.source not in found
            ]
            if len(unknown) == 1:
                options.append(
                    (math.prod(map(len, _other_states(table, unknown[0], found))), number, unknown[0])
                )
        if not options or min(options)[0] > _MOST_SUMS:
            hashed = {term.source for table in tables for term in table.terms if term.test == "hash"}
            return found, hashed.difference(found)
        _, number, place = min(options)
        found[tables[number].terms[place].source] = _solve(tables[number], place, found)


def _other_states(table: CountTable, place: int, found: dict[int, np.ndarray]) -> list[np.ndarray]:
    """Return the values that each term can take, with only 0 for the one at `place`."""
    return [
        np.zeros(1) if at == place else found[term.source] if term.test == "hash" else np.arange(2)
        for at, term in enumerate(table.terms)
    ]


def _solve(table: CountTable, place: int, found: dict[int, np.ndarray]) -> np.ndarray:
    """Return the hashes that the term at `place` must take for the table's keys, given the other terms'.

    Divided by that term's factor, a key is its hash plus a sum over the others. A hash has only 32 bits, so
    the sum is one that lies that near. A chance match adds a category that no row has, which does no harm.
    """
    own = factors(len(table.terms))
    inverse = pow(own[place], -1, 2**64)
    products = map(times, _other_states(table, place, found), (each * inverse % 2**64 for each in own))
    sums = np.unique(sum(np.ix_(*products), np.uint64(0))).view(np.int64)
    sums.sort()
    targets = (table.keys * np.uint64(inverse)).view(np.int64)
    firsts = sums.searchsorted(targets - 2**31, "right")
    counts = sums.searchsorted(targets + 2**31, "right") - firsts
    require((counts > 0) & (counts < 100), "a table of statistics does not suit its columns")
    return np.unique(np.repeat(targets, counts) - sums[ranges(firsts, counts)])


@cache
def _usual_names() -> dict[int, str]:
    """Return short codes and words for missing by their hashes, so that those at least have their names."""
    texts = (*map(str, range(-1, 2200)), *ascii_letters, "True", "False", *ANYWHERE, *_BLANKS)
    return {category_hash(text): text for text in texts}


def hashed_column(name: str, hashes: Iterable[int], texts: Mapping[int, str]) -> Column:
    """Return the column with categories of these hashes. `texts` has the names that are known, by hash."""
    own = dict.fromkeys(sorted(hashes), "")
    require([abs(each + 0.5) < 2**31 for each in own], "a category's hash is wrong")
    missing = next((each for each in map(category_hash, _BLANKS) if each in own), category_hash(""))
    own.pop(category_hash(""), None)  # the empty text is always read as missing
    known = {each: text for each in own if (text := texts.get(each, _usual_names().get(each))) is not None}
    taken = {""}
    for each, text in sorted(known.items(), key=lambda item: category_name(item[1]) != item[1]):
        if (shown := category_name(text)) not in taken:  # "a " stays a hash if there is an "a" too
            own[each] = shown
            taken.add(shown)
    order = sorted(own, key=lambda each: (not own[each], len(own[each]) * own[each].isdecimal(), own[each]))
    categories = tuple(own[each] or hash_name(each) for each in order)
    return Column(name, "category", categories, hashes=(*order, missing))


def refusal_for(names: list[str]) -> UnsupportedError:
    """Return the error for columns whose categories' hashes could not be solved for."""
    return UnsupportedError(
        f"target statistics that do not reveal the categories of {listed(names)}. List them with "
        'categories=, or save the model with save_model(path, format="json", pool=training_pool)'
    )

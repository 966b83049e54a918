"""The features that could be generated from a table's most important columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, combinations, product, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.schema import Schema
from glassboost.features.base import Feature
from glassboost.features.generated import (
    LARGEST_TERM,
    OPERATORS,
    Arithmetic,
    GroupCount,
    GroupDeviation,
    GroupStatistic,
    WeightedSum,
)
from glassboost.training.categories import FEW_LEVELS

_FEWEST_GROUPS = 64  # with fewer, trees tell the groups apart by themselves, and without a statistic's noise
_MOST_DISTINCT = 0.9  # of the rows; beyond that, nearly every new row would be of an unseen group
_MOST_OUTPUTS = 8  # each needs a statistic of its own


@dataclass(frozen=True)
class Breadth:
    """How many of the most important columns of each kind a search combines."""

    numbers: int
    categories: int
    repeating_numbers: int = 0  # that are also taken for categories


class Candidates:
    """Lists possible features. `ranked` has the indices of the columns to use, the most important first."""

    def __init__(
        self, schema: Schema, encoded: list[Any], ranked: list[int], outputs: int, breadth: Breadth
    ) -> None:
        by_kind = {
            kind: [index for index in ranked if schema.columns[index].kind == kind][:most]
            for kind, most in (("number", 2 * breadth.numbers), ("category", breadth.categories))
        }
        self._levels = levels = {
            i: len(pd.unique(encoded[i])) for i in by_kind["number"] + by_kind["category"]
        }
        self.numbers = [index for index in by_kind["number"] if levels[index] > 2][: breadth.numbers]
        self.categories, self._any_numbers, self._encoded = (
            by_kind["category"],
            by_kind["number"][:30],
            encoded,
        )
        repeating = (i for i in self.numbers if levels[i] < _MOST_DISTINCT * len(encoded[i]))
        self._repeating = list(repeating)[: breadth.repeating_numbers]
        self._ranked, self._outputs = ranked, range(outputs if outputs <= _MOST_OUTPUTS else 0)

    def arithmetic(self, most: int | None = None, operators: Iterable[str] = OPERATORS) -> list[Feature]:
        """Return the differences, sums, products and ratios of two of the first `most` numbers."""
        return [Arithmetic(*each) for each in product(combinations(self.numbers[:most], 2), operators)]

    def random_arithmetic(self, most: int, seed: int) -> list[Feature]:
        """Return random combinations of two or three numbers."""
        random, found = np.random.default_rng([seed, 3]), dict[tuple[int, ...], Feature]()
        for _ in range(self._random_count(most)):
            columns = tuple(random.choice(self.numbers, random.integers(2, 4), replace=False).tolist())
            operators = random.choice(list("*/" if random.random() < 0.6 else "+-"), len(columns) - 1)
            found[columns] = Arithmetic(columns, "".join(operators))
        return list(found.values())

    def random_sums(self, most: int, seed: int) -> list[Feature]:
        """Return randomly weighted sums of two to four standardised numbers, favouring the important ones."""
        scales = {}  # the mean and the standard deviation, by column
        for index in self._any_numbers:
            known = self._encoded[index][np.abs(self._encoded[index]) < LARGEST_TERM].astype(np.float64)
            if len(known) and known.std() > 1 / LARGEST_TERM**0.5:
                scales[index] = known.mean(), known.std()
        random, chances, found = np.random.default_rng([seed, 4]), 1 / (np.arange(len(scales)) + 5), []
        for _ in range(self._random_count(most) if len(scales) > 2 else 0):
            size = min(int(random.integers(2, 5)), len(scales))
            columns = random.choice(list(scales), size, replace=False, p=chances / chances.sum()).tolist()
            # With few digits, the feature's name says exactly what it is.
            weights = tuple(float(f"{random.normal() / scales[index][1]:.2g}") for index in columns)
            fills = tuple(float(f"{scales[index][0]:.6g}") for index in columns)
            found.append(WeightedSum(tuple(columns), weights, fills))
        return list[Feature](found)

    def _random_count(self, most: int) -> int:
        """Return how many random features to make. Too many would crowd out the columns that they miss."""
        return min(most, 4 * len(self.numbers)) if len(self.numbers) > 2 else 0

    def by_group(self, most: int) -> list[Feature]:
        """Return the first few of each kind of feature that has a table by group."""
        kinds = (self.crosses(), self.counts(), self.deviations(), self.numbers_as_categories())
        return [feature for feature in chain(*zip_longest(*kinds)) if feature][:most]

    def longer(self, pair: Arithmetic) -> list[Feature]:
        """Return a pair of numbers combined with each third one."""
        operators = "*/" if pair.operators in "*/" else "-+/"
        others = [index for index in self.numbers if index not in pair.columns]
        return [
            Arithmetic((*pair.columns, i), pair.operators + each) for i, each in product(others, operators)
        ]

    def crosses(self) -> list[Feature]:
        """Return the target statistics of pairs of categories, and of triples of the first few."""
        return self._statistics([*combinations(self.categories, 2), *combinations(self.categories[:6], 3)])

    def numbers_as_categories(self) -> list[Feature]:
        """Return the target statistics of numbers whose values repeat, alone and with another column."""
        keys = [index for index in self._ranked if index in (*self._repeating, *self.categories)][:6]
        pairs = [pair for pair in combinations(keys, 2) if not set(pair).isdisjoint(self._repeating)]
        return self._statistics([*((index,) for index in self._repeating), *pairs])

    def counts(self) -> list[Feature]:
        """Return the counts of columns with many values, and of pairs of such categories."""
        wide = [index for index in (*self.categories, *self._repeating) if self._levels[index] > FEW_LEVELS]
        pairs = combinations([index for index in wide if index in self.categories], 2)
        return [GroupCount(columns) for columns in (*((index,) for index in wide), *pairs)]

    def deviations(self) -> list[Feature]:
        """Return the first few numbers against their means in the categories of many values."""
        wide = [index for index in self.categories if self._levels[index] > FEW_LEVELS]
        return [GroupDeviation(columns) for columns in product(self.numbers[:6], wide[:4])]

    def _statistics(self, keys: list[tuple[int, ...]]) -> list[Feature]:
        many = [each for each in keys if np.prod([float(self._levels[i]) for i in each]) >= _FEWEST_GROUPS]
        return [GroupStatistic(*each) for each in product(many, self._outputs)]

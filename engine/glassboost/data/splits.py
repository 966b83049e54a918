"""Chooses the rows to hold out: at random, by group or by time."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd

from glassboost.data.copies import find_copies
from glassboost.data.dataset import Roles, Subset
from glassboost.data.target import distinct_codes
from glassboost.errors import DataError, SettingError

# The positions of the training rows and of the held-out rows, each ascending.
SplitAssignment = tuple[np.ndarray, np.ndarray]
# Each way of splitting in words, with the roles' columns to be filled in.
METHODS = {
    "stratified": "at random, with each class in proportion",
    "random": "at random",
    "time": "by {time!r}, with the latest rows held out",
    "group": "by {group!r}, with each group on one side",
}


def method_for(roles: Roles, stratify: bool) -> str:
    """Return the key in `METHODS` for the way that rows with these roles are split."""
    return "time" if roles.time else "group" if roles.group else "stratified" if stratify else "random"


@dataclass(frozen=True)
class Split:
    """The shares of a table's rows that `prepare` holds out.

    With a time role, the latest rows are held out, and with a group role, whole groups. Otherwise rows are
    drawn at random, with each class in proportion, and with copies of a row kept together.

    Parameters
    ----------
    validation : float, default 0.2
        The share for early stopping and tuning.
    test : float, default 0.0
        The share that training never sees.
    seed : int, default 0
        Fixes the random draw.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> data = gb.prepare(frame, gb.Roles("species"), gb.Split(validation=0.2, test=0.1, seed=1))
    >>> len(data.train) > len(data.validation) > len(data.test)
    True
    """

    validation: float = 0.2
    test: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, share in (("validation", self.validation), ("test", self.test)):
            if not (isinstance(share, Real) and 0 <= share < 1):
                raise SettingError(f"The {name} share must be at least 0 and below 1, not {share!r}.")
        if self.validation + self.test >= 1:
            raise SettingError("The validation and test shares together leave no rows to train on.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise SettingError(f"The split's seed must be a whole number of at least 0, not {self.seed!r}.")


def hold_out(subset: Subset, share: float, stratify: bool, seed: int) -> SplitAssignment:
    """Hold out about `share` of the rows, and at least one. With a time role they are the latest."""
    units = _Units(subset, seed, least=2)
    for by_class in (stratify and subset.time is None, False):
        places = units.places(by_class)
        held_out = places > 1 - share
        held_out[units.first_of_class] = False  # so that training sees every class
        if held_out.any():
            break
    else:
        held_out[places.argmax()] = True
    return _assignment(units.by_row(held_out))


def folds(
    subset: Subset, count: int, stratify: bool, seed: int, or_fewer: bool = False
) -> list[SplitAssignment]:
    """Return `count` splits for cross-validation, in which each row is held out once.

    With a time role, each fold is a period and only earlier rows train, so the first period is never held
    out. With `or_fewer`, too few groups or rows give a fold each, where they would be an error.
    """
    forward = subset.time is not None
    units = _Units(subset, seed, least=2 if or_fewer else count + forward)
    blocks = min(count + forward, len(units.sizes))
    for by_class in (stratify and not forward, False):
        places = units.places(by_class)
        block = (places * blocks).astype(np.intp)
        if np.bincount(block, minlength=blocks).all():
            break
    else:  # a few large units: deal them out by number rather than by rows
        block = places.argsort().argsort() * blocks // len(places)
    block = units.by_row(block)
    if forward:
        return [(np.flatnonzero(block < fold), np.flatnonzero(block == fold)) for fold in range(1, blocks)]
    return [_assignment(block == fold) for fold in range(blocks)]


def _assignment(held_out: np.ndarray) -> SplitAssignment:
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


class _Units:
    """The sets of rows that a split keeps together: groups, equal times, or the copies of a row.

    `order` is the order in which they are drawn. Fewer than `least` units are an error.
    """

    def __init__(self, subset: Subset, seed: int, least: int) -> None:
        self.subset = subset
        self.unit: np.ndarray | None = None  # each row's unit; None where every row is its own
        if subset.group is not None:
            self.unit, noun = pd.factorize(subset.group, use_na_sentinel=False)[0], "groups"
        elif subset.time is not None:
            self.unit, noun = pd.factorize(subset.time, use_na_sentinel=False)[0], "times"
        else:
            copies, originals = find_copies(subset.features, subset.target)
            noun = "rows"
            if len(copies):
                is_original = np.ones(len(subset), bool)
                is_original[copies] = copies == originals
                self.unit = np.cumsum(is_original) - 1
                self.unit[copies] = self.unit[originals]
        self.sizes = np.ones(len(subset), np.intp) if self.unit is None else np.bincount(self.unit)
        if len(self.sizes) < least:
            raise DataError(f"This split needs at least {least} different {noun}, but has {len(self.sizes)}.")
        self.order = np.random.default_rng(seed).permutation(len(self.sizes))
        if subset.time is not None and self.unit is not None:
            start = pd.Series(subset.time).groupby(self.unit).min().rank(na_option="top").to_numpy()
            self.order = self.order[start[self.order].argsort(kind="stable")]
        self.first_of_class = self.order[:1]

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each row, from a value for each unit."""
        return values if self.unit is None else values[self.unit]

    def places(self, by_class: bool) -> np.ndarray:
        """Return where each unit's middle row falls in drawing order, from 0 to 1, overall or by class."""
        strata = [self.order]
        if by_class:
            codes, classes = distinct_codes(self.subset.target)
            stratum = np.empty(len(self.sizes), np.min_scalar_type(len(classes)))  # narrow, for a radix sort
            stratum[slice(None) if self.unit is None else self.unit] = codes
            ordered = self.order[stratum[self.order].argsort(kind="stable")]
            strata = [each for each in np.split(ordered, np.bincount(stratum).cumsum()) if len(each)]
        places = np.empty(len(self.sizes))
        for members in strata:
            sizes = 1 if self.unit is None else self.sizes[members]
            ends = np.arange(1, len(members) + 1) if self.unit is None else np.cumsum(sizes)
            places[members] = (ends - sizes / 2) / ends[-1]
        self.first_of_class = np.array([members[0] for members in strata])
        return places

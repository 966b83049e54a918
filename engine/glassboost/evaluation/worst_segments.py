"""Finds the segments in which a model's errors are larger than chance would make them.

Every condition on one column, and every pair of them, is tested against the other rows. The test is a
likelihood ratio under exponential tilting of the errors' own distribution, which holds for skewed errors and
small segments, where a t-test does not. A Bonferroni correction allows for the number of segments. The rows
of the strongest segment are then set aside and the search is repeated, so that no finding restates another.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles
from glassboost.data.names import match
from glassboost.data.shaping import Shaping
from glassboost.data.target_leaks import outcome_columns
from glassboost.evaluation.conditions import Conditions, conditions_of
from glassboost.losses import Targets

LEVEL = 0.01  # the most that the chance of any false finding may be
_FEWEST_ROWS = 10
_LEAST_RATIO = 1.1  # in a large table, smaller differences pass the test but do not matter
_CAPPED = 0.995  # errors count only up to this quantile, so that one wild row makes no segment
_SEARCHED_ROWS, _PAIRED_COLUMNS = 50_000, 16
_TILTS = np.concatenate([-np.geomspace(40, 1e-3, 60), [0], np.geomspace(1e-3, 40, 60)])
_COLUMNS = ["rows", "error", "ratio", "share", "actual", "predicted", "p_value"]


class _Candidate(NamedTuple):
    """A segment, as one condition on each of its columns, and the deviance of its test."""

    deviance: float
    parts: tuple[tuple[Conditions, int], ...]

    @property
    def rows(self) -> np.ndarray:
        return np.logical_and.reduce([column.holds(condition) for column, condition in self.parts])


def unrelated_to_outcome(names: list[str], roles: Roles, shaping: Shaping) -> list[str]:
    """Return the columns that are not the outcome, nor made from it. Segments of it would always err most."""
    outcome = outcome_columns(roles, shaping)
    outcome |= {name for name in shaping.by_name if shaping.reads(name) & outcome}
    places = set(match(list(outcome), names))
    return [name for place, name in enumerate(names) if place not in places]


def worst_segments(
    columns: Iterable[pd.Series],
    errors: np.ndarray,
    targets: Targets,
    means: tuple[np.ndarray, np.ndarray] | None,
    count: int,
) -> pd.DataFrame:
    """Return the table of `Evaluation.worst_segments`. `means` has the rows' actual and predicted values."""
    cut = [each for each in map(conditions_of, columns) if each]
    sizes = np.array([len(each.members) for each in cut], np.float64)
    tried = sizes.sum(), (sizes.sum() ** 2 - (sizes**2).sum()) / 2  # of one column, and of two
    weights, lines = targets.weights, dict[str, tuple[float, ...]]()
    overall = np.average(errors, weights=weights)
    left = np.sort(np.random.default_rng(0).permutation(len(errors))[:_SEARCHED_ROWS])
    floor = 0.0  # a later segment must also be worse than all rows, and not only than those that are left
    for _ in range(2 * count if cut else 0):
        if len(lines) == count or len(left) < 2 * _FEWEST_ROWS:
            break
        search = _Search(errors, targets, left, floor)
        floor = floor or search.mean
        log_p, found = search.strongest(cut, tried)
        if log_p > math.log(LEVEL):
            break
        inside = found.rows
        left = left[~inside[left]]
        own, others = (np.average(errors[rows], weights=weights[rows]) for rows in (inside, ~inside))
        if own <= _LEAST_RATIO * others:  # it stood out only among the rows that were searched
            continue
        pair = (
            [np.average(each[inside], weights=weights[inside]) for each in means] if means else [np.nan] * 2
        )
        share = own * weights[inside].sum() / (overall * weights.sum())
        name = " and ".join(column.words(condition) for column, condition in found.parts)
        lines[name] = (int(inside.sum()), own, own / others, share, *pair, math.exp(log_p))
    table = pd.DataFrame(lines.values(), pd.Index(lines, name="segment", dtype=str), _COLUMNS)
    table.attrs = {"overall": float(overall), "tried": int(sum(tried)), "columns": len(cut)}
    return table


class _Search:
    """One search for the strongest segment among the rows at some positions."""

    def __init__(self, errors: np.ndarray, targets: Targets, positions: np.ndarray, floor: float) -> None:
        self._positions, errors, weights = positions, errors[positions], targets.weights[positions]
        cap = np.quantile(errors, _CAPPED)
        self._errors = errors = np.minimum(errors, cap if cap > np.median(errors) else np.inf)
        self._group = None if targets.group is None else pd.factorize(targets.group[positions])[0]
        weights = weights / weights.mean()
        self.mean, self._floor = float(np.average(errors, weights=weights)), floor
        self._sums = [weights * errors] + [weights, weights**2] * (targets.weight is not None)
        self._means, self._rates = _rate_function(errors, weights)

    def strongest(
        self, columns: Sequence[Conditions], tried: tuple[float, float]
    ) -> tuple[float, _Candidate]:
        """Return the log of the smallest corrected p-value, and its segment."""
        singles = sorted((self._best(each) for each in columns), key=lambda each: -each.deviance)
        paired = [each.parts[0][0] for each in singles[:_PAIRED_COLUMNS]]
        paired.sort(key=columns.index)
        found = [*singles, *(self._best(*pair) for pair in combinations(paired, 2))]

        def log_p(candidate: _Candidate) -> float:
            z = math.sqrt(candidate.deviance / self._design_effect(candidate))
            if z < 1:
                return 0.0
            # A bound on the normal tail. The segments of one column and of two each get half of the level.
            return -z * z / 2 - math.log(z * math.sqrt(2 * math.pi) / (2 * tried[len(candidate.parts) - 1]))

        return min(((log_p(each), each) for each in found), key=lambda pair: pair[0])

    def _best(self, *columns: Conditions) -> _Candidate:
        """Return the segment with the largest deviance, of those with one condition on each column."""
        shape = [each.members.shape[1] for each in columns]
        codes = [each.codes[self._positions].astype(np.intp) for each in columns]
        cells = codes[0] if len(codes) == 1 else codes[0] * shape[1] + codes[1]
        inside, outside = [], []
        for values in (None, *self._sums):
            by_bin = np.bincount(cells, values, math.prod(shape)).reshape(shape)
            sums = columns[0].members @ by_bin
            inside.append(sums @ columns[1].members.T if columns[1:] else sums)
            outside.append(by_bin.sum() - inside[-1])
        (own, own_part), (other, other_part) = self._side(*inside), self._side(*outside)
        is_fit = (np.minimum(inside[0], outside[0]) >= _FEWEST_ROWS) & (
            own > _LEAST_RATIO * np.maximum(other, self._floor)
        )
        deviances = np.where(is_fit, own_part + other_part, 0.0)
        best = np.unravel_index(deviances.argmax(), deviances.shape)
        return _Candidate(float(deviances[best]), tuple(zip(columns, map(int, best), strict=True)))

    def _side(
        self, rows: np.ndarray, total: np.ndarray, *weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean errors on one side of some conditions, and that side's part of the deviances."""
        weight, squares = weights or (rows, rows)
        mean = total / weight
        return mean, 2 * weight**2 / squares * np.interp(mean, self._means, self._rates)

    def _design_effect(self, candidate: _Candidate) -> float:
        """Return how many times the variance of a segment's mean grows because a group's rows err alike."""
        if self._group is None or candidate.deviance < 1:
            return 1.0
        centred, inside = self._errors - self._errors.mean(), candidate.rows[self._positions]
        sizes, squares = np.bincount(self._group), (centred**2).sum()
        pairs = max(int((sizes * (sizes - 1)).sum()), 1)
        correlation = ((np.bincount(self._group, centred) ** 2).sum() - squares) / pairs / centred.var()
        contrast = inside - inside.mean()
        together = (np.bincount(self._group, contrast) ** 2).sum() / (contrast**2).sum()
        return max(1 + max(correlation, 0) * (together - 1), 1.0)


def _rate_function(errors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rising means, and for each how fast the log of its chance falls with the number of rows."""
    if not (spread := errors.std()):
        return errors[:1], np.zeros(1)
    centre = np.average(errors, weights=weights)
    scaled = (errors - centre) / spread
    bins = ((scaled - scaled.min()) / np.ptp(scaled) * 1000).astype(np.intp)
    mass = np.bincount(bins, weights)
    values, mass = np.bincount(bins, weights * scaled)[mass > 0] / mass[mass > 0], mass[mass > 0] / mass.sum()
    powers = _TILTS[:, None] * values
    peak = powers.max(axis=1)
    tilted = mass * np.exp(powers - peak[:, None])
    means = tilted @ values / tilted.sum(axis=1)
    rates = _TILTS * means - peak - np.log(tilted.sum(axis=1))
    return centre + spread * np.maximum.accumulate(means), np.maximum(rates, 0)

"""How a model of two classes treats each group of rows, beside a reference group."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.column import Column
from glassboost.data.learning import learn_column
from glassboost.data.names import label, listed, match
from glassboost.errors import SettingError
from glassboost.evaluation.rates import UNDEFINED, Bounded, actual_over_predicted, ratio, share_of
from glassboost.evaluation.segments import MISSING, MOST_CATEGORIES, OTHERS, segment
from glassboost.metrics import decide
from glassboost.metrics.raw_scores import RawScores

FAIRNESS_MEASURES = ("flagged", "false_positive_rate", "false_negative_rate", "calibration")
_SUFFIXES = ("", "_low", "_high", "_ratio", "_ratio_low", "_ratio_high")


def fairness_table(
    rows: RawScores, cutoff: float, values: pd.Series, reference: Any, bands: Sequence[float]
) -> pd.DataFrame:
    """Return the table of `Evaluation.fairness`. `values` has each row's value in the column of groups."""
    column, encoded = learn_column(str(values.name), values)
    codes, names = _banded(column, encoded, bands) if len(bands) else segment(values)[:2]
    members = {names[code]: at for code, at in sorted(pd.Series(codes).groupby(codes).indices.items())}
    if reference is None:
        named = [name for name in members if name not in (MISSING, OTHERS)] or list(members)
        reference = max(named, key=lambda name: len(members[name]))
    else:
        reference = _named_group(label(reference), members, column, encoded, bands)
    is_positive, is_flagged = rows.is_of_class(0), decide(rows.loss, rows.raw, cutoff) == 1
    is_passed = ~is_flagged
    found = {
        name: (
            share_of(rows.targets, at, is_flagged),
            share_of(rows.targets, at[~is_positive[at]], is_flagged),
            share_of(rows.targets, at[is_positive[at]], is_passed),
            actual_over_predicted(rows.targets, at, is_positive, rows.predicted[0]),
        )
        for name, at in members.items()
    }
    lines = []
    for name, at in members.items():
        line: list[float] = [len(at), int(is_positive[at].sum())]
        for own, theirs in zip(found[name], found[reference], strict=True):
            itself = Bounded(1.0, np.nan, np.nan) if own.value > 0 else UNDEFINED
            line += [*own, *(itself if name == reference else ratio(own, theirs))]
        lines.append(line)
    headings = ["rows", "positives", *(each + suffix for each in FAIRNESS_MEASURES for suffix in _SUFFIXES)]
    table = pd.DataFrame(lines, pd.Index(list(members), name="group"), headings)
    table.attrs = {"column": values.name, "reference": reference, "takes_bands": _takes_bands(column)}
    return table


def _takes_bands(column: Column) -> bool:
    return column.kind == "number"


def _banded(column: Column, numbers: np.ndarray, bands: Sequence[float]) -> tuple[np.ndarray, list[str]]:
    """Return each row's band and the bands' names, given the number at which each but the first starts."""
    if not _takes_bands(column):
        raise SettingError(f"Only numbers can be cut into bands, and {column.name!r} does not hold any.")
    if not all(isinstance(each, Real) and np.isfinite(float(each)) for each in bands):
        raise SettingError(f"The bands must start at numbers, not at {list(bands)!r}.")
    if len(starts := np.unique(np.array(bands, numbers.dtype))) >= MOST_CATEGORIES:
        raise SettingError(f"That makes {len(starts) + 1:,} bands; the limit is {MOST_CATEGORIES}.")
    texts = [np.format_float_positional(each, trim="-") for each in starts]
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    names = [f"under {texts[0]}", *between, f"{texts[-1]} and over", MISSING]
    return np.where(np.isnan(numbers), len(names) - 1, starts.searchsorted(numbers, "right")), names


def _named_group(
    wanted: str, members: dict[str, np.ndarray], column: Column, encoded: np.ndarray, bands: Sequence[float]
) -> str:
    """Return the group of this name or, for a number, the band that holds it.

    Without `bands`, other rows are cut at other places, so the name of a range stands for its middle.
    """
    names = list(members)
    if (place := match([wanted], names)[0]) >= 0:
        return names[place]
    ends = wanted.replace(",", "").replace("−", "-").split(" to ")
    number = pd.to_numeric(ends, errors="coerce").mean() if _takes_bands(column) else np.nan
    if len(bands) and np.isfinite(number):
        (code,), all_names = _banded(column, np.array([number], encoded.dtype), bands)
        if all_names[code] in members:
            return all_names[code]
    elif np.isfinite(number):
        for name, at in members.items():
            if encoded[at].min() <= number <= encoded[at].max() or (ends[1:] and number < encoded[at].min()):
                return name
    raise SettingError(f"These rows have no group {wanted!r} in {column.name!r}, only {listed(names)}.")

"""What a model needs to give prediction intervals. `training/conformal.py` says how it is learned."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.schema import Schema
from glassboost.data.values import is_sparse
from glassboost.errors import SettingError
from glassboost.model.spread import SpreadTrees

if TYPE_CHECKING:  # a model calls this module
    from glassboost.model.model import Model

USUAL_COVERAGE = 0.9
SOURCES = {
    "validation": "validation rows",
    "folds": "training rows, each predicted by trees that had not seen it",
    "given": "rows that were given for the purpose",
}
_CALIBRATE = (
    "Calibrate them on rows that it did not learn from, with calibrate_intervals(model, rows) or the command "
    "`glassboost intervals`."
)


@dataclass(frozen=True, eq=False, repr=False)
class Intervals:
    """The calibration of a model's prediction intervals. It holds no rows, and none of the model's trees.

    Each end of an interval is the prediction plus a factor times the row's spread. The spread is the size of
    error to expect for such a row, and the two factors follow from the coverage. It suits any model that has
    the same columns and makes errors as large, such as one refitted on more rows.

    Attributes
    ----------
    spread : SpreadTrees
        Shallow trees that predict the size of the error from the prediction, the exposure and `columns`.
    columns : tuple of int
        The positions, in the model's schema, of the columns that `spread` reads.
    power : float
        The spread is also multiplied by this power of the prediction, as the loss of a count implies.
    factors : ndarray of shape (3, levels)
        Rising shares of rows to miss, and at each the factors of the low end and of the high end.
    limits : tuple of two floats
        The least and the greatest value that the target can have.
    is_whole : bool
        Whether the target is a whole number, so that the ends are too.
    rows : int
        How many rows calibrated the intervals.
    source : {"validation", "folds", "given"}
        Which rows those were.
    is_by_time : bool
        Whether there was a time role, under which training uses the latest rows.
    checksum : int
        A checksum of the targets of the rows that were offered, by which `evaluate` recognises them.
    round : int or None
        The round that was calibrated, if the model goes on past it. None means the model as it is.
    """

    spread: SpreadTrees
    columns: tuple[int, ...]
    power: float
    factors: np.ndarray
    limits: tuple[float, float]
    is_whole: bool
    rows: int
    source: str
    is_by_time: bool
    checksum: int
    round: int | None = None

    def __repr__(self) -> str:
        return f"<Intervals calibrated on {self.description}>"

    @property
    def description(self) -> str:
        """The rows that calibrated the intervals, in words."""
        is_latest = self.is_by_time and self.source != "given"
        return f"{'the latest ' * is_latest}{self.rows:,} {SOURCES[self.source]}"

    @property
    def most_coverage(self) -> float:
        """The highest coverage that the rows support: (n − 1)/(n + 1) for n rows of equal weight."""
        return 1 - float(self.factors[0, 0])

    def up_to(self, rounds: int, of: int) -> Intervals | None:
        """Return what remains valid when a model with `of` rounds is cut to `rounds`."""
        calibrated = of if self.round is None else self.round
        if rounds < calibrated:
            return None
        return replace(self, round=None) if rounds == self.round else self

    def supports(self, coverage: float) -> bool:
        """Return whether there were enough rows for this coverage."""
        return coverage <= self.most_coverage + 1e-12

    def check_coverage(self, coverage: Any) -> float:
        """Return the coverage as a float, or raise a SettingError if these rows cannot support it."""
        if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
            raise SettingError(f"The coverage must be above 0 and below 1, such as 0.9, not {coverage!r}.")
        if not self.supports(float(coverage)):
            needed = math.ceil(2 / (1 - float(coverage)) - 1 - 1e-9)
            raise SettingError(
                f"A coverage of {float(coverage):g} needs at least {needed:,} calibration rows of equal "
                f"weight. This model's {self.rows:,} support at most "
                f"{math.floor(self.most_coverage * 1e4 + 1e-6) / 1e4:g}."
            )
        return float(coverage)

    def around(
        self, predicted: np.ndarray, schema: Schema, encoded: Any, offset: np.ndarray | None, coverage: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the low and the high end for rows that `schema` encoded. `offset` is the log exposure."""
        own = self.spread.schema.columns[2:]  # after the prediction and the exposure
        inputs = spread_inputs(predicted, offset, self.columns, own, schema, encoded)
        spread = spread_of(self.spread.raw_scores(inputs), predicted, self.power)
        misses, *sides = self.factors
        low, high = (predicted + np.interp(1 - coverage, misses, side) * spread for side in sides)
        if self.is_whole:
            low, high = np.ceil(low - 0.5), np.floor(high + 0.5)
        return np.clip(low, *self.limits) + 0.0, np.clip(high, *self.limits) + 0.0  # never −0


def required_intervals(model: Model) -> Intervals:
    """Return the model's intervals, or raise a SettingError that says why it has none and what to do."""
    check_has_quantity(model)
    found = model.intervals
    if found is None:
        raise SettingError(
            "This model has no prediction intervals, since no held-out rows measured the errors of these "
            f"very trees. {_CALIBRATE}"
        )
    if found.round is not None:
        raise SettingError(
            f"The intervals are for the best round, {found.round:,}, and this model goes on to round "
            f"{model.rounds:,}. Use up_to({found.round}). Or, for all the rounds: {_CALIBRATE}"
        )
    return found


def interval_around(
    model: Model, predicted: np.ndarray, rows: Any, coverage: float, exposure: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return what `predict_interval` does for rows that were predicted already, without another pass."""
    intervals, (table, offset) = required_intervals(model), model.table_and_offset(rows, exposure, True)
    coverage = intervals.check_coverage(coverage)
    return intervals.around(predicted, model.schema, model.schema.encode(table), offset, coverage)


def has_quantity(model: Model) -> bool:
    """Return whether a model predicts one number in its target's unit, which an interval can surround."""
    return model.loss.task in ("regression", "count") and model.outputs == 1


def check_has_quantity(model: Model) -> None:
    """Raise a SettingError if a model is of a kind that cannot have prediction intervals."""
    if model.classes is not None:
        raise SettingError(
            "A model of classes has no prediction intervals. Its probabilities say how sure it is: "
            "see predict_proba."
        )
    if model.quantiles:
        raise SettingError(
            "A model of several quantiles has no conformal intervals: the columns of predict are its range. "
            "For a calibrated coverage, train a model of one number."
        )
    if not has_quantity(model):
        raise SettingError(
            f"Prediction intervals need a model of a number or a count, not the loss {model.loss.name}."
        )


def spread_of(raw: np.ndarray, predicted: np.ndarray, power: float) -> np.ndarray:
    """Return the spread from the raw scores of its trees, which predict the square root of an error."""
    return np.exp(2 * raw) * natural_size(predicted, power)


def natural_size(predicted: np.ndarray, power: float) -> np.ndarray | float:
    """Return how an error grows with the prediction under the model's loss, before any trees."""
    return np.maximum(predicted, 1e-100) ** power if power else 1.0


def spread_inputs(
    predicted: np.ndarray,
    offset: np.ndarray | None,
    places: Sequence[int],
    own: Sequence[Column],
    schema: Schema,
    encoded: Any,
) -> list[np.ndarray]:
    """Return the spread's columns: the prediction, the log exposure, and `own` from `places` in `schema`."""
    rows = len(predicted)
    if is_sparse(encoded):
        taken = list(encoded.tocsr()[:, list(places)].toarray().T)
    else:
        taken = [encoded[place] if isinstance(encoded, list) else encoded[:, place] for place in places]
    columns = [
        _as_own(values, schema.columns[place], column, rows)
        for values, place, column in zip(taken, places, own, strict=True)
    ]
    return [
        np.ascontiguousarray(each, np.float64)
        for each in (predicted, np.zeros(rows) if offset is None else offset, *columns)
    ]


def _as_own(values: np.ndarray, theirs: Column, own: Column, rows: int) -> np.ndarray:
    """Return a column's values as the spread knows them. A refitted model numbers its categories anew."""
    if theirs.kind != own.kind:
        return np.full(rows, np.nan)
    if own.kind != "category":
        return values
    count = len(own.categories)
    if theirs.categories[:count] == own.categories:
        return np.where((values >= 0) & (values < count), values, np.nan)
    codes = {name: code for code, name in enumerate(own.categories)}
    lookup = np.array([*(codes.get(name, np.nan) for name in theirs.categories), np.nan])
    return lookup[np.where(values >= 0, values, -1).astype(np.intp)]


def targets_checksum(values: np.ndarray) -> int:
    """Return a checksum of some rows' targets that does not depend on their order."""
    return zlib.crc32(np.sort(np.asarray(values, "<f8") + 0.0).data)

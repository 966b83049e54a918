"""Rows' targets beside what a model said of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glassboost.evaluation.ordering import Ordering
from glassboost.losses import Loss, Targets
from glassboost.losses.ranking import Queries

_MOST_KEPT = 4  # orderings; with hundreds of classes, all of them would take many times the rows' memory


@dataclass(frozen=True, eq=False)
class RawScores:
    loss: Loss
    targets: Targets
    raw: np.ndarray  # (outputs, rows)
    base: np.ndarray  # the baseline's raw score, for each output
    _orderings: dict[int, Ordering] = field(default_factory=dict, init=False)

    def take(self, positions: np.ndarray) -> "RawScores":
        return replace(self, targets=self.targets.take(positions), raw=self.raw[:, positions])

    @cached_property
    def baseline(self) -> "RawScores":
        """The same rows, with one answer for all of them."""
        offset = 0 if self.targets.offset is None else self.targets.offset
        return replace(self, raw=np.broadcast_to(self.base[:, None] + offset, self.raw.shape))

    @cached_property
    def predicted(self) -> np.ndarray:
        """(outputs, rows)."""
        return self.loss.inverse_link(self.raw)

    @cached_property
    def exposure(self) -> np.ndarray:
        return np.ones(len(self.targets)) if self.targets.offset is None else np.exp(self.targets.offset)

    @cached_property
    def queries(self) -> Queries:
        return Queries(self.targets)

    def ordering(self, output: int = 0) -> Ordering:
        """By a class's probability, against the other classes; by the rate of a count; or by the risk."""
        if (ordering := self._orderings.get(output)) is None:
            if len(self._orderings) >= _MOST_KEPT:
                self._orderings.clear()
            ordering = self._orderings[output] = Ordering(*self._sides(output), self.targets.weights)
        return ordering

    def _sides(self, output: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        targets = self.targets
        if self.loss.has_classes:
            is_it = targets.values == (output if len(self.raw) > 1 else 1)
            return self.predicted[output], is_it, ~is_it
        if targets.event is not None:
            return self.raw[0], targets.event, self.exposure
        # Taking the offset out again leaves rounding errors, which would part equal rates.
        rates = self.raw[0] if targets.offset is None else (self.raw[0] - targets.offset).round(10)
        return rates, targets.values, self.exposure

"""Some rows' targets beside a model's raw scores for them: what metrics and views are computed from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glassboost.losses import Loss, Targets
from glassboost.losses.ranking import Queries
from glassboost.metrics.ordering import Ordering

_MOST_KEPT = 4  # orderings; with hundreds of classes, all of them would take many times the rows' memory


def decide(loss: Loss, raw: np.ndarray, cutoff: float) -> np.ndarray:
    """Return each row's predicted class, numbered as in `Targets.values`."""
    return (loss.inverse_link(raw[0]) > cutoff).astype(np.intp) if len(raw) == 1 else raw.argmax(axis=0)


@dataclass(eq=False)
class RawScores:
    """The targets and raw scores of some rows, which keeps the predictions and orderings made from them."""

    loss: Loss
    targets: Targets
    raw: np.ndarray  # (outputs, rows)
    base: np.ndarray | None = None  # the baseline's raw score for each output, if there is a baseline
    # Early stopping reads the next two from several threads, and `cached_property` locks in Python 3.11.
    _predicted: np.ndarray | None = field(default=None, init=False)
    _queries: Queries | None = field(default=None, init=False)
    _orderings: dict[int, Ordering] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.loss.quantiles:  # metrics and views judge one quantile at a time
            loss, place = self.loss, [self.loss.main_output]
            self.raw, self.targets = loss.inverse_link(self.raw)[place], replace(self.targets, outputs=1)
            self.base = None if self.base is None else self.base[place]
            if self.targets.init_score is not None:
                self.targets = replace(self.targets, init_score=self.targets.init_score[:, place])
            self.loss = loss.of_output(loss.main_output)

    def take(self, positions: np.ndarray) -> "RawScores":
        return replace(self, targets=self.targets.take(positions), raw=self.raw[:, positions])

    @cached_property
    def baseline(self) -> "RawScores":
        """The same rows with the baseline's raw score in place of the model's."""
        assert self.base is not None
        return replace(self, raw=self.targets.first_scores(self.base))

    @property
    def predicted(self) -> np.ndarray:
        """The predictions or probabilities, as (outputs, rows)."""
        if self._predicted is None:
            self._predicted = self.loss.inverse_link(self.raw)
        return self._predicted

    @cached_property
    def exposure(self) -> np.ndarray:
        return np.ones(len(self.targets)) if self.targets.offset is None else np.exp(self.targets.offset)

    @property
    def queries(self) -> Queries:
        if self._queries is None:
            self._queries = Queries(self.targets)
        return self._queries

    def is_of_class(self, output: int) -> np.ndarray:
        """Return which rows have the class that this output scores."""
        return self.targets.values == (output if len(self.raw) > 1 else 1)

    def ordering(self, output: int = 0) -> Ordering:
        """Return the rows in order of one class's probability, of a count's rate, or of the prediction."""
        if (ordering := self._orderings.get(output)) is None:
            if len(self._orderings) >= _MOST_KEPT:
                self._orderings.clear()
            ordering = self._orderings[output] = Ordering(*self._sides(output), self.targets.weights)
        return ordering

    def _sides(self, output: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return what an `Ordering` takes: each row's score, and its positive and negative amounts."""
        targets = self.targets
        if self.loss.has_classes:
            is_positive = self.is_of_class(output)
            return self.predicted[output], is_positive, ~is_positive
        if targets.event is not None:
            return self.raw[0], targets.event, self.exposure
        # Taking the offset out again leaves rounding errors, which would separate equal rates.
        rates = self.raw[0] if targets.offset is None else (self.raw[0] - targets.offset).round(10)
        return rates, targets.values, self.exposure

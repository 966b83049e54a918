"""What every loss provides."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassboost.errors import DataError
from glassboost.kernels.records import Formula
from glassboost.losses.links import IDENTITY, LinkFunction

# Takes raw scores (outputs, rows), fills in g and h (outputs, rows, 2) if asked, and gives the mean loss.
Evaluator = Callable[[np.ndarray, np.ndarray | None], float]

LARGEST_TARGET = 1e100  # squares and sums of larger ones overflow


@dataclass(frozen=True)
class Targets:
    """What a loss needs to know of some rows."""

    values: np.ndarray  # float64; for a class, its number, which training may keep in a byte
    weight: np.ndarray | None = None
    offset: np.ndarray | None = None  # log exposure
    group: np.ndarray | None = None
    event: np.ndarray | None = None
    outputs: int = 1

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weight is None else self.weight

    def mean(self, values: np.ndarray) -> float:
        return float(
            values.mean() if self.weight is None else (values * self.weight).sum() / self.weight.sum()
        )

    def take(self, positions: np.ndarray | slice) -> "Targets":
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[positions] for k, v in arrays.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)


class Loss:
    name: ClassVar[str]
    label: ClassVar[str]
    # People quote some losses in another form than training minimises, as the squared error without its ½.
    reported_label: ClassVar[str] = ""  # empty where `label` names the number too
    reported_factor: ClassVar[float] = 1.0  # times the mean loss
    task: ClassVar[str] = "regression"
    metric: ClassVar[str] = "rmse"  # the score that people quote for it
    link: ClassVar[LinkFunction] = IDENTITY
    formula: ClassVar[Formula | None] = None  # None: `evaluator` does the work
    setting: ClassVar[str] = ""  # the one that gives `parameter`
    solves_leaves: ClassVar[bool] = False  # `best_steps` sets leaves, instead of −G/(H + λ)
    needs: ClassVar[str] = ""  # a role that it cannot do without
    allowed: ClassVar[str] = "a finite number"

    def __init__(self, parameter: float = 0.0) -> None:
        self.parameter = parameter

    def __init_subclass__(cls) -> None:
        if "inverse_link" in vars(cls):  # the exports would not follow it
            raise TypeError(f"{cls.__name__} must set `link` instead of overriding `inverse_link`.")

    @property
    def raw_unit(self) -> str:
        """The unit of raw scores; empty where that is the target's own."""
        return self.link.raw_unit

    @property
    def quantile(self) -> float | None:
        """The quantile that the user asked the model to predict, if any."""
        return self.parameter if self.setting == "quantile" else None

    @property
    def has_classes(self) -> bool:
        return self.task in ("binary", "multiclass")

    @property
    def statistic(self) -> str:
        """What a prediction of a number estimates, of the targets of rows like its own."""
        return "mean"

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return np.abs(values) <= LARGEST_TARGET

    def check(self, values: np.ndarray, rows: np.ndarray, name: str) -> None:
        if not (accepted := self.accepts(values)).all():
            value, row = values[accepted.argmin()], rows[accepted.argmin()] + 1
            rule = (
                f"at most {LARGEST_TARGET:g} in size"
                if LARGEST_TARGET < abs(value) < np.inf
                else self.allowed
            )
            raise DataError(
                f"For the loss {self.name}, the target {name!r} must be {rule}, but row {row:,} "
                f"(counting from 1) has {'no value' if np.isnan(value) else format(value, 'g')}."
            )

    def initial_score(self, targets: Targets) -> np.ndarray:
        """F_0: for each output, the constant that minimises the loss."""
        return np.zeros(targets.outputs)

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """Raw scores, with outputs on the first axis, as predictions or probabilities."""
        return self.link.inverse(raw)

    def constant_term(self, targets: Targets) -> float:
        """The mean of the compiled formula where every prediction is right."""
        return 0.0

    def row_h(self, targets: Targets) -> float:
        """The scale of h for a row of weight 1, where the target's unit affects it."""
        return 1.0

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        raise NotImplementedError

    def best_steps(
        self, targets: Targets, raw: np.ndarray, groups: np.ndarray, count: int, pool: Any
    ) -> np.ndarray:
        """For each group of rows, what to add to their raw scores to minimise their loss."""
        raise NotImplementedError

"""The base class of the losses, and the targets that a loss is computed on."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassboost.errors import DataError
from glassboost.kernels.records import Formula
from glassboost.losses.links import IDENTITY, LinkFunction

# Takes raw scores (outputs, rows) and returns the mean loss. Given an array of (outputs, rows, 2), it also
# fills that with each row's weighted gradient and Hessian.
Evaluator = Callable[[np.ndarray, np.ndarray | None], float]

LARGEST_TARGET = 1e100  # squares and sums of larger ones overflow


@dataclass(frozen=True)
class Targets:
    """The targets of some rows, with the weights and other roles that a loss or a metric needs."""

    values: np.ndarray  # (rows,) float64; for a class, its number, which training may keep as uint8
    weight: np.ndarray | None = None
    offset: np.ndarray | None = None  # log exposure
    group: np.ndarray | None = None
    event: np.ndarray | None = None
    outputs: int = 1
    init_score: np.ndarray | None = None  # (rows, outputs)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def weights(self) -> np.ndarray:
        """The rows' weights, all 1 where none were given."""
        return np.ones(len(self)) if self.weight is None else self.weight

    def mean(self, values: np.ndarray) -> float:
        """Return the weighted mean of `values`, which has one for each row."""
        return float(
            values.mean() if self.weight is None else (values * self.weight).sum() / self.weight.sum()
        )

    def first_scores(self, base: np.ndarray) -> np.ndarray:
        """Return the raw scores before any tree, as a read-only (outputs, rows), given the initial score."""
        return np.broadcast_to(self.with_offsets(base[:, None]), (len(base), len(self)))

    def with_offsets(self, raw: np.ndarray) -> np.ndarray:
        """Return raw scores, with outputs on the first axis, plus the rows' log exposure and init score."""
        raw = raw if self.offset is None else raw + self.offset
        return raw if self.init_score is None else raw + self.init_score.T

    def take(self, positions: np.ndarray | slice) -> "Targets":
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {k: v[positions] for k, v in arrays.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)


class Loss:
    """The base class of the losses.

    A subclass gives its `name`, `label`, `task` and `link`, and is listed in `LOSSES`. Its gradients and
    Hessians come from a compiled `formula` or else from `evaluator`. Predictions, the unit of raw scores and
    the exports all follow from the link.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    # People quote some losses in another form than training minimises, as the squared error without its ½.
    reported_label: ClassVar[str] = ""  # empty where `label` names the number too
    reported_factor: ClassVar[float] = 1.0  # times the mean loss
    task: ClassVar[str] = "regression"  # or binary, multiclass, count, ranking or survival
    metric: ClassVar[str] = "rmse"  # the usual metric, which training records by default
    link: ClassVar[LinkFunction] = IDENTITY
    formula: ClassVar[Formula | None] = None  # the compiled formula; None where `evaluator` is written
    setting: ClassVar[str] = ""  # the setting whose value is `parameter`
    solves_leaves: ClassVar[bool] = False  # `best_steps` sets leaves, instead of −G/(H + λ)
    needs: ClassVar[str] = ""  # a role that the rows must have, such as "group"
    allowed: ClassVar[str] = "a finite number"  # the targets that `accepts` allows, in words
    quantiles: tuple[float, ...] = ()  # if there are several, that of each output
    main_output: int = 0  # of several quantiles, the one that stands for the model where one number is needed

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
        """The statistic of the target that a numeric prediction estimates, such as the mean."""
        return "mean"

    def of_output(self, output: int) -> "Loss":
        """Return the loss that one output minimises. Only among several quantiles is it another."""
        return self

    def accepts(self, values: np.ndarray) -> np.ndarray:
        """Return which of these target values the loss allows."""
        return np.abs(values) <= LARGEST_TARGET

    def check(self, values: np.ndarray, rows: np.ndarray, name: str) -> None:
        """Raise a DataError for the first target that is not allowed. `rows` are positions in the table."""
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
        """Return the initial score F_0: for each output, the constant that minimises the loss."""
        return np.zeros(targets.outputs)

    def base_score(self, targets: Targets) -> np.ndarray:
        """Return the constant that a model starts from: `initial_score`, or 0 if the rows bring theirs."""
        # A loss that compares rows with each other starts from 0 anyway, and checks its roles there.
        is_replaced = targets.init_score is not None and not self.needs
        return np.zeros(targets.outputs) if is_replaced else self.initial_score(targets)

    def inverse_link(self, raw: np.ndarray) -> np.ndarray:
        """Return the predictions or probabilities for raw scores that have outputs on the first axis."""
        return self.link.inverse(raw)

    def constant_term(self, targets: Targets) -> float:
        """Return what to subtract from the compiled formula's mean, so that a perfect fit has loss 0."""
        return 0.0

    def typical_hessian(self, targets: Targets) -> float:
        """Return the typical Hessian of a row of weight 1, by which default penalties are scaled."""
        return 1.0

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        """Return the `Evaluator` of these rows. Only a loss with no compiled `formula` needs one."""
        raise NotImplementedError

    def best_steps(
        self, targets: Targets, raw: np.ndarray, groups: np.ndarray, count: int, pool: Any
    ) -> np.ndarray:
        """Return, for each of `count` groups of rows, what to add to its raw scores to minimise its loss.

        `groups` has each row's group, which in training is its leaf. Only a loss that `solves_leaves` needs
        this.
        """
        raise NotImplementedError

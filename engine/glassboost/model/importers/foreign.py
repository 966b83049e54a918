"""Another library's model in one common form, which each reader makes and `assembly.py` takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from glassboost.data.column import Column
from glassboost.features.base import Feature
from glassboost.model.checks import require
from glassboost.model.source import ModelSource
from glassboost.model.task import MOST_CLASSES

MOST_COLUMNS = 2**21  # a file states its width in a few bytes, and each column takes memory
_LARGEST = np.finfo(np.float32).max


class UnsupportedError(Exception):
    """Raised for a sound model that cannot be held exactly. The message goes on from "it has"."""


@dataclass
class ForeignTree:
    """One tree, as arrays with an entry for each node. The root is first, and the rest are in any order."""

    left: np.ndarray  # the child's index, or −1 in a leaf
    right: np.ndarray
    column: np.ndarray  # that the split reads; past the last column, the index counts `ForeignModel.derived`
    threshold: np.ndarray  # the highest float64 that goes left
    missing_left: np.ndarray
    value: np.ndarray  # what a leaf adds to the raw score
    cover: np.ndarray  # of a leaf, by the measure that the library's own SHAP values use
    gain: np.ndarray | None = None  # with the paper's ½
    H: np.ndarray | None = None
    rows: np.ndarray | None = None  # of a leaf
    is_masked: np.ndarray | None = None  # whether the split takes `ForeignModel.mask` for missing
    sets: dict[int, np.ndarray] = field(default_factory=dict)  # by node, the category codes that go left


@dataclass
class ForeignCategories:
    """What a model tells of one categorical column."""

    names: Sequence[Any] | None = None  # by code; None if the library was given only the codes
    codes: Sequence[int] = ()  # without names: codes that are known to occur, besides those in the splits
    unseen: Literal["missing", "right"] = "missing"  # where a split sends any other category
    column: Column | None = None  # in place of `names`, where the reader has made the column itself
    missing_code: float = np.nan  # a code that stands for a missing value


@dataclass
class ForeignModel:
    """A model as a reader found it."""

    source: ModelSource
    loss: str  # our name for it
    width: int  # the number of columns
    names: Sequence[str] | None  # of the columns
    base: np.ndarray  # (outputs,)
    trees: list[ForeignTree]  # tree t adds to output t % outputs
    settings: dict[str, float] = field(default_factory=dict)  # the loss's parameter, by its setting
    classes: Sequence[Any] | np.ndarray | None = None  # in the library's order; by default 0, 1, 2 and so on
    cutoff: float = 0.5
    categories: dict[int, ForeignCategories] = field(default_factory=dict)  # by column
    unused: Sequence[int] = ()  # columns that no split reads, and whose kind is unknown
    derived: Sequence[Feature] = ()
    mask: tuple[float, float] = (0.0, 0.0)  # the range of numbers that some splits take for missing
    absent_is_missing: bool = False  # in a sparse matrix
    rounds_in_base: int = 0  # how many of the first rounds have the initial score within their leaves

    def follow_estimator(self, classes: np.ndarray | None) -> None:
        """Predict what a scikit-learn estimator does, whatever its objective: these classes, or a number."""
        self.classes = classes
        if classes is None and self.loss == "log_loss":
            self.loss = "cross_entropy"
        elif classes is not None and (self.loss == "cross_entropy" or self.source.objective == "custom"):
            self.loss = "log_loss" if len(self.base) == 1 else "softmax"


@dataclass(frozen=True)
class UserNames:
    """The names that the user gave to `import_model`, for what a model may not tell."""

    columns: Sequence[str] | None = None
    categories: Mapping[str | int, Sequence[Any]] = field(default_factory=dict)


def check_outputs(outputs: int) -> None:
    """Refuse more classes than a model may have. A reader asks before it allocates anything for them."""
    if outputs > MOST_CLASSES:
        raise UnsupportedError(f"{outputs:,} classes, and the limit is {MOST_CLASSES:,}")


def whole_numbers(values: Any) -> np.ndarray:
    """Return a list from a file as int64, or raise a ValueError if it holds anything else."""
    array = np.asarray(values)
    require(
        array.ndim == 1 and (array.dtype.kind in "iub" or not len(array)), "an index is not a whole number"
    )
    return array.astype(np.int64)


def highest_rounding_to(limits: np.ndarray) -> np.ndarray:
    """Return for each float32 limit the highest float64 that, once rounded to float32, does not exceed it.

    This is how a library that rounds its input to float32 is matched on float64 input.
    """
    low = limits.astype(np.float64)
    high = np.nextafter(limits, np.float32(np.inf)).astype(np.float64)
    beyond = 2.0**128  # where the next float32 would lie, were there one
    middle = (np.maximum(low, -beyond) + np.minimum(high, beyond)) / 2
    with np.errstate(over="ignore"):
        highest = np.where(middle.astype(np.float32) <= limits, middle, np.nextafter(middle, -np.inf))
    return np.where(low > _LARGEST, np.inf, highest)


def float32_below(limits: np.ndarray) -> np.ndarray:
    """Return the float32 before each of these, which turns x < limit into x ≤ that."""
    return np.nextafter(limits, np.float32(-np.inf))


def set_bits(words: np.ndarray) -> np.ndarray:
    """Return the positions of the ones in a bitset of 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little"))

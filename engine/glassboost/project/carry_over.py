"""Decides what carries over from earlier work: whether two tables are alike, and a model's cut-off."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from glassboost.project.table import Table

if TYPE_CHECKING:  # a window imports this before pandas
    from glassboost.model.model import Model

SHARED_COLUMNS = 2 / 3  # of the narrower table's


def share_columns(first: Collection[str], second: Collection[str]) -> bool:
    """Return whether two lists of column names are enough alike to describe the same kind of rows."""
    return len(set(first).intersection(second)) >= max(SHARED_COLUMNS * min(len(first), len(second)), 2)


def are_versions(first: Table, second: Table) -> bool:
    """Return whether two tables are versions of one: with other rows, or some columns added or removed."""
    has_names = 0 not in (first.reading.options.header_row, second.reading.options.header_row)
    # The reader numbers the columns of a file with no header, so their names prove nothing.
    is_comparable = has_names or first.source.origin == second.source.origin
    return first is second or (is_comparable and share_columns(first.columns, second.columns))


def decide_alike(first: "Model", second: "Model") -> bool:
    """Return whether both models choose between the same two classes of the same target."""
    from glassboost.data.names import label

    if not (first.loss.task == second.loss.task == "binary" and first.target == second.target):
        return False
    return {*map(label, first.task.numbered)} == {*map(label, second.task.numbered)}


def with_cutoff_of(model: "Model", earlier: "Model") -> "Model":
    """Return `model` with the cut-off and the costs of `earlier`, where the two decide alike.

    If the other class is now the positive one, a false alarm has become a miss. So the costs change places
    and the cut-off is mirrored, which keeps the decision for each row.
    """
    from glassboost.data.names import label

    if not decide_alike(model, earlier):
        return model
    earlier = earlier.with_recalibration(None)  # the new model's probabilities are as they were trained
    if label(model.positive_class) == label(earlier.positive_class):
        return model.with_cutoff(earlier.cutoff, earlier.costs)
    mirrored = round(1 - earlier.cutoff, 15)  # or 0.7 would become 0.30000000000000004
    return model.with_cutoff(mirrored, earlier.costs and (earlier.costs[1], earlier.costs[0]))

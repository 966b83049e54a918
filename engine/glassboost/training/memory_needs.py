"""Estimating the least memory that training will take, before any of it is allocated."""

from glassboost import memory
from glassboost.features.binning import MOST_DENSE_BINS
from glassboost.settings import Settings

ADVICE = "Train on fewer rows, columns or classes, or lower max_depth."
MANY_SCORES = 2_000_000  # rows times outputs; past it, Hessians that follow from the gradients are not stored


def score_bytes(rows: int, validation_rows: int, outputs: int, derivatives: int) -> int:
    """Return the bytes for all raw scores, and for 1 or 2 `derivatives` of each training score."""
    return 8 * outputs * ((1 + derivatives) * rows + validation_rows)


def require_for_rows(
    rows: int,
    validation_rows: int,
    outputs: int,
    dense_columns: int,
    with_statistics: int,
    settings: Settings,
) -> None:
    """Raise an error, with advice about the largest need, if training is sure not to fit in memory.

    `with_statistics` counts the columns that become one target statistic for each output.
    """
    is_exact = settings.tree_method == "exact" or settings.max_bin > MOST_DENSE_BINS
    features = dense_columns + with_statistics * (outputs - 1)
    # A number and three lists of rows, or one byte: the packed copy of the bytes may be bundled away.
    binned = features * (20 * rows + 8 * validation_rows if is_exact else rows + validation_rows)
    scores = score_bytes(rows, validation_rows, outputs, 1 if rows * outputs > MANY_SCORES else 2)
    statistics = 8 * with_statistics * outputs * (rows + validation_rows)
    first_scores = score_bytes(rows, 0, outputs, 2) if with_statistics else 0
    exact = 2 * binned * is_exact
    addressed: dict[str, float] = {  # each piece of advice, and the memory that it would address
        "Use tree_method='hist' with max_bin of at most 256, or fewer rows or columns.": exact,
        "Train on fewer rows, or merge rare classes.": scores * (outputs > 1),
        "Leave out columns of many categories, or train on fewer rows or classes.": statistics,
        "Train on fewer rows or columns.": binned + scores / outputs,
    }
    memory.require(
        binned + first_scores + max(scores, statistics),
        f"Training on {rows:,} rows" + f" and {outputs:,} classes" * (outputs > 1),
        max(addressed, key=addressed.__getitem__),
    )

"""A check that a target written as 25% or 2K has the scale on which a model predicts."""

import pandas as pd

from glassboost.data.names import distinct_names, match
from glassboost.data.parsing.spelling import spelling_of
from glassboost.errors import DataError


def check_target_scale(table: pd.DataFrame, target: str, typical: float) -> None:
    """Raise if the reader scaled the target, and only the unscaled numbers surround a `typical` prediction.

    A model of format 1 learned 25 for 25%, where the reader now gives 0.25.
    """
    [place] = match([target], distinct_names(table.columns))
    if (
        place < 0
        or not spelling_of(values := table.iloc[:, place]).is_scaled
        or values.dtype.kind not in "fi"
    ):
        return
    low, high = values.min(), values.max()
    for factor in () if low <= typical <= high else (100, 0.001):
        if low * factor <= typical <= high * factor:
            raise DataError(
                f"The target {target!r} was read as {low:g} to {high:g}, but the model predicts values near "
                f"{typical:.3g}. Multiply the column by {factor:g}, or train the model again."
            )

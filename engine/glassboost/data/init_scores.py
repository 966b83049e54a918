"""Init scores: raw scores from elsewhere, such as another model, to which the trees add."""

from typing import Any

import numpy as np

from glassboost.errors import DataError


def init_score_array(values: Any, rows: int) -> np.ndarray:
    """Return checked init scores as (rows, columns), from a table, one value for each row, or one for all."""
    try:
        scores = np.asarray(values.to_pandas() if hasattr(values, "to_pandas") else values, np.float64)
    except (TypeError, ValueError) as error:
        advice = " For a column, pass its values, as in frame.pop(name)." if isinstance(values, str) else ""
        raise DataError(f"init_score must be numbers.{advice}") from error
    scores = scores if scores.ndim else np.full(rows, scores)
    if scores.ndim > 2 or len(scores) != rows:
        raise DataError(
            f"init_score needs the shape ({rows},), or ({rows}, classes) with three or more classes, "
            f"but its shape is {scores.shape}."
        )
    scores = scores[:, None] if scores.ndim == 1 else scores
    if not (is_finite := np.isfinite(scores).all(axis=1)).all():
        raise DataError(
            f"init_score must be finite in every row, but row {is_finite.argmin() + 1:,} (counting from 1) "
            f"has {scores[is_finite.argmin()].tolist()}."
        )
    return scores

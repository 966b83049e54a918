"""The colours that stand for a column's low, high, categorical and missing values in SHAP charts."""

import numpy as np
from PySide6.QtGui import QColor

from glassboost_app.theme import theme

RAMP = ("down", "middle", "up")
RAMP_STEPS = 7
CATEGORY, MISSING = RAMP_STEPS, RAMP_STEPS + 1


def color_indices(values: np.ndarray, is_unordered: bool) -> np.ndarray:
    """Return each value's index into `palette()`."""
    known = np.sort(values[~np.isnan(values)])
    # By rank, so that an outlier does not give every other dot one colour.
    rank = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
    low, high = np.min(rank), np.max(rank, where=~np.isnan(values), initial=0)
    indices = CATEGORY if is_unordered else np.rint((rank - low) / max(high - low, 1) * (RAMP_STEPS - 1))
    return np.where(np.isnan(values), MISSING, indices)


def palette() -> list[QColor]:
    """Return the ramp from low to high, then the colour for categories and the one for missing values."""
    steps = np.linspace(-1, 1, RAMP_STEPS).tolist()
    ramp = [theme.blend("middle", "up" if step > 0 else "down", abs(step)) for step in steps]
    colors = [*ramp, theme.color("category"), theme.color("outline")]
    for color in colors:
        color.setAlphaF(0.8)
    return colors

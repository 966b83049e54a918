"""The colours that stand for a column's values."""

import numpy as np
from PySide6.QtGui import QColor

from glassboost_app.theme import theme

RAMP = ("down", "middle", "up")
SHADES = 7
CATEGORY, MISSING = SHADES, SHADES + 1


def shades_of(values: np.ndarray, is_category: bool) -> np.ndarray:
    """Places in `palette`."""
    known = np.sort(values[~np.isnan(values)])
    # By rank, so that an outlier does not give every other dot one colour.
    rank = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
    low, high = np.min(rank), np.max(rank, where=~np.isnan(values), initial=0)
    shades = CATEGORY if is_category else np.rint((rank - low) / max(high - low, 1) * (SHADES - 1))
    return np.where(np.isnan(values), MISSING, shades)


def palette() -> list[QColor]:
    ramp = [theme.blend("middle", RAMP[2 * (at > 0)], abs(at)) for at in np.linspace(-1, 1, SHADES).tolist()]
    colors = [*ramp, theme.color("category"), theme.color("outline")]
    for color in colors:
        color.setAlphaF(0.8)
    return colors

"""The colours that stand for a column's values, and the ring that marks the picked row."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter

from glassboost_app.theme import theme
from glassboost_app.widgets import ink

RAMP = ("down", "middle", "up")
SHADES = 7
CATEGORY, MISSING = SHADES, SHADES + 1
REACH = 8  # pixels from a dot within which it is pointed at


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


def paint_ring(painter: QPainter, centre: QPointF) -> None:
    for radius, color in ((6.5, "surface"), (5, "text"), (2.8, "surface")):
        ink.dot(painter, centre, radius, theme.color(color))

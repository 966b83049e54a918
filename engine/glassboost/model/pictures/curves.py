"""The picture of the learning curves."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from glassboost.data.names import counted
from glassboost.model.pictures.svg import MARGIN, element, heading, moved, number, picture, text

if TYPE_CHECKING:
    from glassboost.model.history import History

MOST_POINTS = 400  # of one curve


def history_picture(history: "History") -> str:
    """Return the training and validation loss by round, as an SVG document."""
    width, height = 600, 340
    chart = moved(MARGIN, 62, loss_chart(history, width - 2 * MARGIN, height - 74))
    title = heading("Learning curves", about_curves(history), width - 2 * MARGIN)
    return picture(width, height, "Learning curves", [title, chart])


def about_curves(history: "History") -> str:
    """Return a line that says what the curves show."""
    if history.validation_loss is None:
        return "Lower is better. There were no validation rows."
    return f"Lower is better. The best round is {history.best_round:,}."


def loss_chart(history: "History", width: float, height: float) -> Iterator[str]:
    """Yield the legend, the axes and the curves, within a box of this size."""
    curves = {"train": (history.train_loss, counted(history.train_rows, "training row"))}
    if history.validation_loss is not None:
        curves["validation"] = history.validation_loss, counted(history.validation_rows, "validation row")
    values = np.concatenate([curve[np.isfinite(curve)] for curve, _ in curves.values()])
    if not len(values):
        yield text(0, 30, "No loss was recorded.", width, fill="muted")
        return
    last, low, high = max(len(history.train_loss) - 1, 1), float(values.min()), float(values.max())
    padding = max((high - low) / 20, abs(high) / 1000) or 1.0
    low, high = low - padding, high + padding
    left, top, bottom = 76, 26, height - 40
    across, down = (width - left - 12) / last, (bottom - top) / (high - low)
    for value in _ticks(low, high):
        y = bottom - (value - low) * down
        yield element("line", x1=left, x2=width - 12, y1=y, y2=y, stroke="grid")
        yield text(left - 6, y + 4, number(value, 5), 62, 11, "muted", text_anchor="end")
    for value in _ticks(0, last, least_step=1):
        yield text(left + value * across, bottom + 16, number(value), 62, 11, "muted", text_anchor="middle")
    yield element("line", x1=left, x2=width - 12, y1=bottom, y2=bottom, stroke="outline")
    yield text((left + width) / 2, height - 5, "Round", width, fill="muted", text_anchor="middle")
    yield text(
        -(top + bottom) / 2,
        10,
        "Mean loss",
        height,
        12,
        "muted",
        text_anchor="middle",
        transform="rotate(-90)",
    )
    if history.validation_loss is not None:
        x = left + history.best_round * across
        yield element("line", x1=x, x2=x, y1=top, y2=bottom, stroke="muted", stroke_dasharray="3 3")
    for place, (color, (curve, label)) in enumerate(curves.items()):
        line = {"stroke": color, "stroke_width": 2 + place / 2, "stroke_linejoin": "round"}
        points = (
            f"{left + at * across:.1f},{bottom - (curve[at] - low) * down:.1f}" for at in thinned(curve)
        )
        yield element("polyline", points=" ".join(points), fill="none", **line)
        x = left + place * 170
        yield element("line", x1=x, x2=x + 14, y1=10, y2=10, **line)
        yield text(x + 20, 14, label, 165, 11)


def thinned(curve: np.ndarray) -> np.ndarray:
    """Return the rounds to draw: the ends, and the lowest and the highest of each short stretch."""
    rounds = np.flatnonzero(np.isfinite(curve))
    if len(rounds) <= MOST_POINTS:
        return rounds
    stretches = np.array_split(rounds, MOST_POINTS // 2 - 1)
    extremes = [each[[curve[each].argmin(), curve[each].argmax()]] for each in stretches]
    return np.unique(np.concatenate([rounds[[0, -1]], *extremes]))


def _ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """Return up to seven evenly spaced round numbers from `low` to `high`."""
    rough = max((high - low) / 6, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [each * step for each in range(math.ceil(low / step), math.floor(high / step) + 1)]

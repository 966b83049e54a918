"""The base class of charts whose x axis shows the values of one column."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QMarginsF, QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app.plots.plot import AXIS_HEIGHT, Plot, padded_span
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.data import Column

NARROWEST_SLOT, MISSING_WIDTH, LINE = 34, 54, 14  # pixels
MOST_CATEGORIES = 30
_SECONDS = {"m": 60, "h": 3600, "D": 86_400, "M": 2_629_800, "Y": 31_557_600}
_STEPS = {
    "m": (1, 5, 15),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 7, 14),
    "M": (1, 2, 3, 6),
    "Y": (1, 2, 5, 10, 50, 500, 5000),
}


def is_plain_number(column: "Column") -> bool:
    """Return whether the column holds numbers other than durations, which alone among them have a span."""
    return column.kind == "number" and not column.span


def decoded_values(column: "Column", values: np.ndarray) -> pd.Series:
    """Convert a column's encoded values for a table: plain numbers in full, and all else as text."""
    if is_plain_number(column):
        return pd.Series(values)
    return pd.Series([None if value != value else column.to_text(value) for value in values], dtype="str")


def _date_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Return about `most` ticks at round dates or times, as (seconds since 1970, label) pairs."""
    low, high = np.clip([low, high], -6e10, 2.5e11)
    choices = ((unit, step) for unit, steps in _STEPS.items() for step in steps)
    unit, step = next(each for each in choices if _SECONDS[each[0]] * each[1] * max(most, 3) >= high - low)
    first, last = (int(np.datetime64(int(end), "s").astype(f"M8[{unit}]").view(int)) for end in (low, high))
    moments = np.arange(first // step * step, last + 1, step).astype(f"M8[{unit}]")
    seconds = moments.astype("M8[s]").astype(float)
    if unit in "mh":
        words = [str(each)[5:].replace("T", " ") for each in moments.astype("M8[m]")]
    else:
        words = list(map(str, moments))
    return [each for each in zip(seconds, words, strict=True) if each[0] >= low]


class ColumnPlot(Plot):
    """A plot whose x axis shows a column's numbers, dates or categories, with a strip for missing values.

    A subclass calls `set_column_axes` from `redraw`, and then paints at `x_pixels` and `y_pixels`.
    """

    column: "Column"

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.x_axis.hide()
        self.slot = 0.0  # the width of a category
        self.codes = np.zeros(0)  # the categories that have a place of their own

    def set_column_axes(self, values: np.ndarray, low: float, high: float, as_percent: bool = False) -> None:
        """Fit the x axis to these encoded values, and the y axis to the range from `low` to `high`."""
        self._factor, self._has_missing = 100 if as_percent else 1, bool(np.isnan(values).any())
        heights = padded_span([low * self._factor, high * self._factor])
        self.set_axes((0, 1), heights, right=10)
        left, room = self.area.left(), self.area.width() - MISSING_WIDTH * self._has_missing
        self._start, self._room, self._lines = left, room, 1
        if self.column.kind == "category":
            present = np.unique(values[~np.isnan(values)])
            fits = min(max(int(room // NARROWEST_SLOT), 2), MOST_CATEGORIES)
            self.codes = present[present >= 0][: fits - (len(present) > fits)]
            self._names = [
                *map(self.column.format, self.codes),
                *["others"] * (len(self.codes) < len(present)),
            ]
            self.slot = room / max(len(self._names), 1)
            self._lines += max(map(paint.width_of, self._names), default=0) > self.slot - 6
        else:
            known = values[np.isfinite(values)]
            self._ends, self._is_whole = padded_span(known, 0.03), bool((known % 1 == 0).all())
            if len(known) and known.min() == known.max() and abs(known[0]) < 1e15:
                self._ends = known[0] - 0.5, known[0] + 0.5
        if self._lines > 1:
            self.set_view((0, 1), heights, QMarginsF(left, 6, 10, LINE))

    def x_pixels(self, values: np.ndarray) -> np.ndarray:
        """Convert the column's encoded values to pixels. Categories that do not fit share one place."""
        if self.column.kind == "category":
            places = np.where(
                np.isin(values, self.codes), np.searchsorted(self.codes, values), len(self.codes)
            )
            pixels = self._start + (places + 0.5) * self.slot
        else:
            pixels = np.interp(values, self._ends, (self._start, self._start + self._room))
        return np.where(np.isnan(values), self.area.right() - MISSING_WIDTH / 2 + 4, pixels)

    def y_pixels(self, heights: np.ndarray) -> np.ndarray:
        """Convert y values to pixels."""
        return self.pixels(0, heights * self._factor)[1]

    def point(self, value: float, height: float) -> QPointF:
        """Convert one encoded value and one y value to a point in pixels."""
        return QPointF(self.x_pixels(np.array([value]))[0], self.y_pixels(np.array([height]))[0])

    def annotate(self, painter: QPainter) -> None:
        top, bottom = self.area.top(), self.area.bottom()
        if self._has_missing:
            strip = QRectF(self.area.right() - MISSING_WIDTH + 8, top, MISSING_WIDTH - 8, bottom - top)
            paint.box(painter, strip, theme.color("raised", 0.7), 5)
            self._label(painter, strip.center().x(), "missing", MISSING_WIDTH)
        if self.column.kind == "category":
            for place, name in enumerate(self._names):
                x = self._start + (place + 0.5) * self.slot
                self._label(painter, x, name, self.slot * self._lines - 6, place % self._lines, "muted")
            return
        for value, words in self._ticks():
            x = self.point(value, 0).x() // 1 + 0.5
            self.vertical_line(painter, x, theme.color("grid"))
            if not (self._has_missing and x + paint.width_of(words) / 2 > self._start + self._room + 6):
                self._label(painter, x, words, 120)

    def _ticks(self) -> list[tuple[float, str]]:
        """Return (encoded value, label) pairs at round dates, durations or numbers."""
        low, high = self._ends
        if self.column.kind == "date":
            return _date_ticks(low, high, int(self._room // 74))
        if not is_plain_number(self.column):
            unit = max((seconds for seconds in (60, 3600) if seconds <= high - low), default=1)
            self.x_axis.smallest_step = self._is_whole / unit
            ticks = self.x_axis.ticks((low / unit, high / unit), self._room * 0.7)
            return [(value * unit, self.column.format(value * unit)) for value, _ in ticks]
        self.x_axis.smallest_step = float(self._is_whole)
        ticks = self.x_axis.ticks(self._ends, self._room * 0.85)
        is_year = self._is_whole and low > 1500 and high < 2200
        return [(value, f"{value:.0f}" if is_year else words) for value, words in ticks]

    def _label(
        self, painter: QPainter, x: float, words: str, room: float, line: int = 0, color: str = "faint"
    ) -> None:
        width = min(paint.width_of(words), room)
        left = min(max(x - width / 2, 0), self.canvas.width() - width)
        area = QRectF(left, self.area.bottom() + 4 + LINE * line, width, AXIS_HEIGHT - 4)
        paint.write(painter, area, words, color, align=paint.CENTRE, cut=paint.MIDDLE)

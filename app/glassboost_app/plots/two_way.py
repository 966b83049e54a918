"""The two-way partial dependence chart."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost.explain import PairDependence
from glassboost_app import miss_words, text
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LINE, TALLEST_CELL = 18, 72  # pixels
LONGEST_LABEL = 110  # pixels


class TwoWayChart(PaintedChart):
    """A heat map of the mean prediction, with the first column's values across and the second's upwards."""

    def __init__(self) -> None:
        super().__init__("Two columns together")

    def show_pair(self, found: PairDependence, is_share: bool, noun: str, is_alone: bool = False) -> None:
        """Show the mean predictions or, if `is_alone`, what is left without the columns' own effects."""
        self.found = found = found.interaction() if is_alone else found
        self._frame, self._is_share, self._is_alone = found.to_frame(), is_share, is_alone
        values = found.average
        low, high = (
            (-np.abs(values).max(), np.abs(values).max()) if is_alone else (values.min(), values.max())
        )
        # Rounding errors must not fill the scale of colours.
        is_flat = high - low <= 1e-9 * max(abs(high), 1)
        self._shades = values * 0 if is_flat else 2 * (values - low) / (high - low) - 1
        # All cells get the decimals that show two or three digits of the largest.
        self._decimals = (
            0 if is_flat else 1 - math.floor(math.log10(abs(high) * (100 if is_share else 1) / 3 or 1))
        )
        rows, (first, second) = text.count(found.rows, noun), found.columns
        caption = f"Mean predicted {found.unit} if {rows} all had these two values"
        if is_alone:
            caption = f"What the pair adds to the predicted {found.unit}, beyond each column's own effect"
        legend = [self._format(low), ("down", "middle", "up"), self._format(high)]
        self.present(caption, legend, f"{first.name} × {second.name}")

    def _format(self, value: float) -> str:
        if not self._is_alone:
            return miss_words.mean(value, self._is_share)
        value = round(value * (100 if self._is_share else 1), self._decimals)
        return text.number(value, signed=True) + "%" * self._is_share

    def _area(self) -> QRectF:
        """Return the rectangle of the cells, without the labels."""
        width, height = self.body.width(), self.body.height() - 4 * LINE - 2
        left = min(max(map(paint.width_of, self._frame.columns)), LONGEST_LABEL, width / 4) + 10
        used = min(height, TALLEST_CELL * len(self._frame.columns))
        return QRectF(left, LINE + (height - used) / 2, width - left - 4, used)

    def draw(self, painter: QPainter) -> None:
        area, frame = self._area(), self._frame
        width, height = area.width() / len(frame.index), area.height() / len(frame.columns)
        paint.write(painter, QRectF(0, area.top() - LINE, area.right(), LINE), frame.columns.name)
        for up, name in enumerate(frame.columns):
            side = QRectF(0, area.bottom() - (up + 1) * height, area.left() - 8, height)
            paint.write(painter, side, name, "text", align=paint.RIGHT, cut=paint.MIDDLE)
        # Labels that are wider than a cell take turns on two lines.
        lines = 1 + (max(map(paint.width_of, frame.index)) > width - 4)
        for across, name in enumerate(frame.index):
            room = min(paint.width_of(name) + 2, width * lines - 4)
            left = min(area.left() + (across + 0.5) * width - room / 2, self.body.width() - room)
            below = QRectF(left, area.bottom() + 2 + (LINE - 3) * (across % lines), room, LINE)
            paint.write(painter, below, name, "text", align=paint.CENTRE, cut=paint.MIDDLE)
        title = QRectF(area.left(), area.bottom() + 2 + LINE * lines, area.width(), LINE)
        paint.write(painter, title, frame.index.name, align=paint.CENTRE)
        words = [self._format(value) for value in self.found.average.ravel()]
        fits = height >= 14 and max(paint.width_of(each, 10) for each in words) <= width - 3
        for ((across, up), shade), value in zip(np.ndenumerate(self._shades), words, strict=True):
            cell = QRectF(area.left() + across * width, area.bottom() - (up + 1) * height, width, height)
            fill = theme.blend("raised", "up" if shade > 0 else "down", 0.7 * abs(shade))
            paint.box(painter, cell.adjusted(0.5, 0.5, -0.5, -0.5), fill, 2)
            if fits:
                paint.write(painter, cell, value, "text", 10, paint.CENTRE)

    def tip(self, position: QPointF) -> Sequence[str]:
        area, frame = self._area(), self._frame
        across = math.floor((position.x() - area.left()) / area.width() * len(frame.index))
        up = math.floor((area.bottom() - position.y()) / area.height() * len(frame.columns))
        if not (0 <= across < len(frame.index) and 0 <= up < len(frame.columns)):
            return ()
        return [
            f"{frame.index.name}: {frame.index[across]}",
            f"{frame.columns.name}: {frame.columns[up]}",
            f"{'Interaction' if self._is_alone else 'Prediction'}: {self._format(frame.iat[across, up])}",
        ]

    def table(self) -> pd.DataFrame:
        return self._frame.rename_axis(columns=None).reset_index(allow_duplicates=True)

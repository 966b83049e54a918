"""The chart of one metric by segment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.plot import AXIS_HEIGHT, RowPlot, padded_span
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LABELS_WIDTH = 150  # pixels for a row's score and size


class SegmentChart(RowPlot):
    """A metric's value in each segment of the rows, with its interval and its baseline.

    Periods of time run from left to right, and other segments from top to bottom.
    """

    TALLEST_ROW = 72

    def __init__(self, title: str = "Segments") -> None:
        super().__init__(title)

    def show_segments(
        self, table: pd.DataFrame, label: str, overall: float, rows: str, legend: list[Any] | None = None
    ) -> None:
        """Show a table from `Evaluation.by`. `label` names its metric, and `overall` is that on all rows."""
        self.segments, self._label, self._overall = table, label, overall
        period, column = table.attrs["period"], table.attrs["column"]
        self._is_across = bool(period) and len(table) > 2
        usual = [("accent",), "model", ("train",), "baseline", ("validation",), f"all {text.score(overall)}"]
        intervals = "Bars are 95% intervals · " * bool(table["low"].notna().any())
        self.present(intervals + rows, legend or usual, f"{label} by {period and period + ' of '}{column}")

    def redraw(self) -> None:
        values = self.segments[["value", "low", "high", "baseline"]].to_numpy(float)
        span, names = padded_span(np.append(values, self._overall), share=0.06), list(self.segments.index)
        self.x_axis.setVisible(not self._is_across)
        self.y_axis.setVisible(self._is_across)
        self.box.invertY(not self._is_across)
        if self._is_across:
            self.names = ()
            self.set_axes((-0.5, len(names) - 0.5), span, 8, 24)
        else:
            self.set_row_axes(names, span, LABELS_WIDTH)

    def _point(self, place: float, value: float) -> QPointF:
        """Convert a segment's index and a value to pixels, in either orientation."""
        return self.to_pixels(place, value) if self._is_across else self.to_pixels(value, place)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        count, accent = len(self.segments), theme.color("accent")
        if np.isfinite(self._overall):
            painter.setPen(QPen(theme.color("validation"), 1.3, Qt.PenStyle.DashLine))
            painter.drawLine(
                QLineF(self._point(-0.5, self._overall), self._point(count - 0.5, self._overall))
            )
        for at, (name, rows, value, low, high, baseline) in enumerate(self.segments.itertuples()):
            if np.isfinite(low):
                painter.setPen(QPen(theme.color("accent", 0.35), 5, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QLineF(self._point(at, low), self._point(at, high)))
            for each, radius, color in ((baseline, 3.5, theme.color("train")), (value, 4.5, accent)):
                if np.isfinite(each):
                    paint.dot(painter, self._point(at, each), radius, color)
            if self._is_across:
                self._name_period(painter, at, name)
            else:
                band = self.band(at, self.area.right(), self.area.right() + LABELS_WIDTH - 6)
                score = band.adjusted(0, 0, -90, 0)
                paint.write(painter, score, self.format(value), "text", 12, paint.RIGHT, bold=True)
                paint.write(painter, band, text.count(rows, "row"), align=paint.RIGHT)

    def _name_period(self, painter: QPainter, at: int, name: str) -> None:
        width = paint.width_of(self.segments.index[0]) + 14
        if at % int(np.ceil(width * len(self.segments) / self.area.width())) == 0:
            area = QRectF(self._point(at, 0).x() - width / 2, self.area.bottom() + 2, width, AXIS_HEIGHT - 2)
            paint.write(painter, area, name, align=paint.CENTRE)

    def format(self, value: float) -> str:
        """Return a segment's value as it is written beside its row."""
        return text.score(value)

    def segment_at(self, position: QPointF) -> int | None:
        """Return the index of the segment under a point, if there is one."""
        point = self.to_data(position)
        at = round(point.x() if self._is_across else point.y())
        return at if 0 <= at < len(self.segments) else None

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.segment_at(position)) is None:
            return ()
        row = self.segments.iloc[at]
        interval = text.interval(row["low"], row["high"])
        return [
            f"{row.name}: {text.count(int(row['rows']), 'row')}",
            f"{self._label}: {text.number(row['value'], 7)}",
            interval and f"95% interval: {interval}",
            f"Baseline: {text.number(row['baseline'], 7)}",
        ]

    def table(self) -> pd.DataFrame:
        return self.segments.reset_index()

"""The chart of one rate in each group, as a ratio to the reference group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.committee_words import MEASURES, ratio
from glassboost_app.plots.plot import RowPlot, padded_span
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LABELS_WIDTH = 58  # pixels for a row's ratio
WIDEST = 4.0  # an interval runs off the chart rather than take the axis past this


class RatioChart(RowPlot):
    """Each group's ratio to the reference group in one measure, with its interval."""

    TALLEST_ROW = 90

    def __init__(self) -> None:
        super().__init__("Ratio to the reference group")

    def show_ratios(self, table: pd.DataFrame, measure: str, rows: str) -> None:
        """Show one measure of a table from `Evaluation.fairness`. `rows` says which rows it is of."""
        self.groups = table
        self._columns = [f"{measure}_ratio{end}" for end in ("", "_low", "_high")]
        self._caption = f"Ratio to {table.attrs['reference']}, with 95% intervals · {rows}"
        self.present(self._caption, title=f"{MEASURES[measure]} by {table.attrs['column']}")

    def redraw(self) -> None:
        largest = np.argsort(-self.groups["rows"].to_numpy(), kind="stable")[: self.capacity]
        self._shown = self.groups.iloc[np.sort(largest)]
        some = text.top(len(largest), len(self.groups), "group", "largest")
        self.caption.setText(self._caption + f" · {some}" * (len(largest) < len(self.groups)))
        self._ratios = self._shown[self._columns].to_numpy(float)
        values = self._ratios[:, 0]
        ends = np.concatenate([values, np.minimum(self._ratios[:, 1:].ravel(), WIDEST), [0.8, 1.25]])
        self._span = padded_span(ends[np.isfinite(ends)], share=0.04)
        self.box.invertY(True)
        self.set_row_axes(list(self._shown.index), self._span, LABELS_WIDTH)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        self.vertical_line(painter, self.to_pixels(1).x(), theme.color("text", 0.6))
        for at, (value, low, high) in enumerate(self._ratios):
            color = "warning" if low > 1 or high < 1 else "train" if np.isnan(low) else "accent"
            if np.isfinite(low):
                painter.setPen(QPen(theme.color(color, 0.35), 5, c=Qt.PenCapStyle.RoundCap))
                ends = (self.to_pixels(min(each, self._span[1]), at) for each in (low, high))
                painter.drawLine(QLineF(*ends))
            if np.isfinite(value):
                paint.dot(painter, self.to_pixels(value, at), 4.5, theme.color(color))
            band = self.band(at, self.area.right(), self.area.right() + LABELS_WIDTH - 6)
            words = "–" if np.isnan(value) else f"{ratio(value)}×"
            paint.write(painter, band, words, "text", 12, paint.RIGHT, bold=True)

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.row_at(position)) is None:
            return ()
        value, low, high = self._ratios[at]
        return [
            f"{self.names[at]}: {text.count(int(self._shown['rows'].iloc[at]), 'row')}",
            f"Ratio: {ratio(value)}",
            "" if np.isnan(low) else f"95% interval: {ratio(low)} to {ratio(high)}",
        ]

    def table(self) -> pd.DataFrame:
        return self.groups.reset_index()

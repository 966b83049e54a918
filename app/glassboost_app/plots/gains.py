"""The chart of which columns the splits used during training."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.plot import AXIS_HEIGHT, RoundPlot, RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

MOST_STRIPES = 150
CONTRAST = 0.33  # gains fall a thousandfold in a run; this exponent keeps the late ones visible
RAMP = ("raised", "heat", "heat_peak")
GAIN_MEANING = (
    "A gain is summed over the rows and taken before the learning rate, so it is not the fall in the loss."
)


class GainChart(RoundPlot, RowPlot):
    """A heat map of each column's split gain by round, with a bar for its total beside it."""

    def __init__(self) -> None:
        super().__init__("Split gain")
        self.gains = np.zeros((0, 0))
        self.totals = np.zeros(0)
        self.image = self.add(pg.ImageItem(axisOrder="row-major"))
        self.x_axis.setGrid(False)
        self.x_axis.setStyle(tickLength=0)

    def show_gains(
        self,
        gains: np.ndarray,
        totals: np.ndarray,
        columns: Sequence[str],
        round: int,
        has_many_classes: bool,
    ) -> None:
        """Show `gains`, of shape (rounds, columns), and their `totals` up to the selected round."""
        self.gains, self.totals, self._columns = gains, totals, columns
        self.round, self.rounds = round, len(gains)
        self._what = "Gain over all classes" if has_many_classes else "Gain"
        self.present("", ["less", RAMP, "more"])

    def redraw(self) -> None:
        self._order = np.argsort(-self.totals, kind="stable")[: self.capacity]
        starts = np.unique(np.linspace(0, self.rounds, MOST_STRIPES, endpoint=False).astype(int))
        stripes = np.add.reduceat(self.gains[:, self._order], starts).T / np.diff(starts, append=self.rounds)
        heat = (np.maximum(stripes, 0) / max(stripes.max(), 1e-300)) ** CONTRAST
        colors = pg.ColorMap(None, [theme.color(name) for name in RAMP]).getLookupTable(nPts=64)
        self.image.setImage(heat, levels=(0, 1), lut=colors)
        self.image.setRect(0.5, -0.5, self.rounds, len(self._order))
        names = [self._columns[index] for index in self._order]
        self.set_row_axes(names, (0.5, self.rounds + 0.5), max(self.canvas.width() * 0.27, 110))
        columns = text.top(len(names), len(self._columns), "column")
        self.caption.setText(f"{self._what} in each round, and in total by round {self.round:,} · {columns}")

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        left, right, gap = self.area.right() + 12, self.canvas.width(), max(self.row_height * 0.22, 4)
        totals = [text.number(total, 3) for total in self.totals[self._order]]
        longest_bar = right - left - max(map(paint.width_of, totals)) - 8
        for index in range(len(totals) + 1):
            edge = self.band(index, self.area.left() - 1, self.area.right() + 1)
            gutter = QRectF(edge.left(), round(edge.top() - gap / 2), edge.width(), round(gap))
            painter.fillRect(gutter, theme.color("surface"))
        for index, total in enumerate(totals):
            length = longest_bar * max(self.totals[self._order[index]], 0) / max(self.totals.max(), 1e-300)
            bar = self.band(index, left, left + max(length, 1)).adjusted(0, gap, 0, -gap)
            paint.box(painter, bar, theme.color("accent"))
            paint.write(painter, self.band(index, bar.right() + 5, right), total)
        paint.write(painter, QRectF(left + 14, self.area.bottom() + 4, 60, AXIS_HEIGHT - 4), "total", "faint")
        names = QRectF(0, self.area.bottom() + 4, self.area.left() - 10, AXIS_HEIGHT - 4)
        paint.write(painter, names, "round", "faint", align=paint.RIGHT)
        self.mark_round(painter, self.round + 0.5)

    def tip(self, position: QPointF) -> Sequence[str]:
        if (index := self.row_at(position)) is None:
            return ()
        column, round = self._order[index], max(self.round_at(position), 1)
        lines = [self.names[index], f"Total by round {self.round:,}: {text.number(self.totals[column], 7)}"]
        if self.area.contains(position):
            lines.append(f"In round {round:,}: {text.number(self.gains[round - 1, column], 7)}")
        return [*lines, GAIN_MEANING]

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.gains, columns=list(self._columns))
        table.insert(0, "round", np.arange(self.rounds) + 1, allow_duplicates=True)
        return table

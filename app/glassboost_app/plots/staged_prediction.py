"""The chart of one row's prediction as trees are added."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.marks import paint_ring
from glassboost_app.plots.plot import RoundPlot, padded_span, thinned_rounds
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

COLORS = {"unedited": "train", "prediction": "accent"}


class StagedPredictionChart(RoundPlot):
    """One row's prediction after each round, with its actual target for comparison."""

    def __init__(self) -> None:
        super().__init__("Round by round")

    def show_progress(
        self,
        now: np.ndarray,
        before: np.ndarray | None,
        actual: float | None,
        round: int,
        as_percent: bool,
        caption: str,
    ) -> None:
        """Show predictions of shape (rounds + 1,), from before the first tree. `before` is without edits."""
        self.lines = {"prediction": now} | ({} if before is None else {"unedited": before})
        self._actual, self._factor = actual, 100 if as_percent else 1
        self.round, self.rounds = round, len(now) - 1
        legend: list[LegendItem] = [("train",), "unedited", ("accent",), "edited"]
        self.present(caption, legend * (before is not None))

    def redraw(self) -> None:
        every, actual = np.concatenate(list(self.lines.values())), self._actual
        # An actual value far away would press the line flat.
        self._is_near = actual is not None and np.abs(every - actual).min() <= 4 * np.ptp(every)
        self.set_round_axes(padded_span(np.append(every, [actual] if self._is_near else []) * self._factor))

    def annotate(self, painter: QPainter) -> None:
        rounds = thinned_rounds(self.rounds, self.round)
        for name, line in reversed(self.lines.items()):
            self.paint_curve(painter, rounds, line * self._factor, self.pen(COLORS[name], 2))
        self.mark_round(painter, self.round)
        if self._actual is not None and not self._is_near:
            is_above = self._actual > self.lines["prediction"][0]
            top = self.area.top() if is_above else self.area.bottom() - 14
            words = f"{'↑' if is_above else '↓'} actual: {text.number(self._actual * self._factor)}"
            area = QRectF(self.area.left(), top, self.area.width(), 14)
            paint.write(painter, area, words, "validation_text", align=paint.CENTRE)
        elif self._actual is not None:
            y = self.to_pixels(0, self._actual * self._factor).y() // 1 + 0.5
            painter.setPen(QPen(theme.color("validation"), 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(self.area.left(), y, self.area.right(), y))
            top = y + 2 if y < self.area.center().y() else y - 16
            area = QRectF(self.area.left() + 14, top, 60, 14)
            paint.write(painter, area, "actual", "validation_text")
        paint_ring(painter, self.to_pixels(self.round, self.lines["prediction"][self.round] * self._factor))

    def tip(self, position: QPointF) -> Sequence[str]:
        round, sign = self.round_at(position), "%" * (self._factor > 1)
        lines = [
            f"{name.capitalize()}: {text.number(line[round] * self._factor, 7)}{sign}"
            for name, line in self.lines.items()
        ]
        return [self.round_tip(round), *lines]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"round": np.arange(self.rounds + 1), **self.lines})

"""The chart of how one column has drifted between the training rows and a new file."""

from collections.abc import Sequence

import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LOWEST_ROW, TALLEST_ROW = 17, 46
COLORS = {"training": "train", "new": "accent"}


class SharesChart(PaintedChart):
    """A pair of bars for each bin or category: its share of the training rows, and of the new file's rows."""

    def __init__(self) -> None:
        super().__init__("Values")

    def show_shares(self, name: str, shares: pd.DataFrame, rows: int) -> None:
        """Show a table with the columns "values", "training" and "new". `rows` is the file's length."""
        self._shares, self._caption = shares, f"Share of the training rows, and of the file's {rows:,}"
        self.present(self._caption, [("train",), "training", ("accent",), "this file"], name)

    def redraw(self) -> None:
        """Choose the rows to show: if not all fit, those whose shares differ most, in their own order."""
        shares, room = self._shares, max(self.body.height() // LOWEST_ROW, 1)
        gaps = (shares["new"] - shares["training"].fillna(0)).abs()
        self._shown = shares.loc[gaps.nlargest(room).index.sort_values()]
        self._height = min(self.body.height() / len(self._shown), TALLEST_ROW)
        cut = f" · the {room} of {len(shares)} that differ most" * (room < len(shares))
        self.caption.setText(self._caption + cut)
        super().redraw()

    def draw(self, painter: QPainter) -> None:
        shown, height, width = self._shown, self._height, self.body.width()
        left = min(max(paint.width_of(name, 12) for name in shown["values"]) + 12, width * 0.5)
        scale, thick = (width - left - 104) / shown[list(COLORS)].max(axis=None), min(height * 0.34, 12)
        for at, (name, *pair) in enumerate(shown.itertuples(index=False)):
            top = at * height
            paint.write(
                painter, QRectF(0, top, left - 10, height), name, "text", 12, paint.RIGHT, cut=paint.MIDDLE
            )
            for side, (share, color) in enumerate(zip(pair, COLORS.values(), strict=True)):
                if share > 0:
                    bar_top = top + height / 2 + (0.5 if side else -thick - 0.5)
                    bar = QRectF(left, bar_top, max(share * scale, 1.5), thick)
                    paint.box(painter, bar, theme.color(color))
                label = QRectF(width - 100 + 48 * side, top, 48, height)
                paint.write(
                    painter, label, format_share(share), "accent_text" if side else "muted", 11, paint.RIGHT
                )

    def tip(self, position: QPointF) -> Sequence[str]:
        if not 0 <= (at := int(position.y() // self._height)) < len(self._shown):
            return ()
        name, before, now = self._shown.iloc[at]
        return [name, f"Training: {format_share(before)}", f"This file: {format_share(now)}"]

    def table(self) -> pd.DataFrame:
        return self._shares


def format_share(share: float) -> str:
    """Format a fraction as a percentage, or as a dash if it is NaN."""
    return text.percent(share) if share == share else "–"

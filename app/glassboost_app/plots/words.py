"""The chart of the words that matter most in a column of free text."""

from collections.abc import Sequence

import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.plot import AXIS_HEIGHT, RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

TITLE_HEIGHT, COUNT_WIDTH = 18, 72  # pixels for the axis title, and for a word's row count


class WordsChart(RowPlot):
    """A bar for each telling word: how far it raises or lowers the raw score of the rows that have it."""

    TALLEST_ROW = 38
    FOOT = TITLE_HEIGHT

    def __init__(self) -> None:
        super().__init__("Telling words")

    def show_words(self, words: pd.DataFrame, column: str, rows: str, is_one_row: bool = False) -> None:
        """Show a table from `gb.telling_words`. `rows` says which rows it was measured on."""
        self.words, self._rows, self._is_one_row = words, rows, is_one_row
        title = f"Telling words in {column}"
        if words.empty:
            self.show_message(f"No single word of {column} moves the prediction in {rows}.")
            return self.retitle(title)
        self.present(rows, [("down",), "lowers", ("up",), "raises"], title)

    def redraw(self) -> None:
        """Show as many of the most telling words as fit, from the one that raises most downwards."""
        self.shown = self.words.head(self.capacity).sort_values("effect", ascending=False)
        names, right = list(self.shown.index), 12 if self._is_one_row else COUNT_WIDTH
        low, high = min(self.shown["effect"].min(), 0), max(self.shown["effect"].max(), 0)
        self.set_row_axes(names, (low, high), right)
        self._labels = [text.number(effect, 3, signed=True) for effect in self.shown["effect"]]
        label = max(map(paint.width_of, self._labels)) + 8
        margin = (high - low) * label / max(self.area.width() - 2 * label, label)
        self.set_row_axes(names, (low - margin * (low < 0), high + margin * (high > 0)), right)
        self.caption.setText(f"In {self._rows} · top {text.count(len(names), 'word')}")

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        zero, gap = self.to_pixels(0).x(), max(self.row_height * 0.2, self.row_height / 2 - 10)
        for at, (effect, rows) in enumerate(self.shown.itertuples(index=False)):
            end, is_up = self.to_pixels(effect).x(), effect > 0
            bar = self.band(at, min(zero, end), max(zero, end, min(zero, end) + 1))
            paint.box(painter, bar.adjusted(0, gap, 0, -gap), theme.color("up" if is_up else "down"))
            width = paint.width_of(self._labels[at]) + 1
            left = end + 5 if is_up else end - 4 - width
            paint.write(painter, self.band(at, left, left + width), self._labels[at])
            if not self._is_one_row:
                band = self.band(at, self.area.right(), self.canvas.width() - 4)
                paint.write(painter, band, text.count(rows, "row"), "faint", align=paint.RIGHT)
        self.vertical_line(painter, zero, theme.color("faint", 0.5))
        below = QRectF(0, self.area.bottom() + AXIS_HEIGHT, self.canvas.width(), TITLE_HEIGHT)
        paint.write(painter, below, self._axis_title, align=paint.CENTRE, cut=paint.MIDDLE)

    @property
    def _axis_title(self) -> str:
        return f"{'Effect' if self._is_one_row else 'Mean effect'} of the word in {self.words.attrs['unit']}"

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.row_at(position)) is None:
            return ()
        effect, rows = self.shown.iloc[at]
        return [
            self.names[at] + f": in {text.count(int(rows), 'row')}" * (not self._is_one_row),
            f"{self._axis_title}: {text.number(effect, 7, signed=True)}",
            "That is the score with the word, less the score without it.",
        ]

    def table(self) -> pd.DataFrame:
        return self.words.reset_index()

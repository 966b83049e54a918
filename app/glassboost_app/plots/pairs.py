"""The chart that ranks the pairs of columns by how much they interact."""

from collections.abc import Sequence

import pandas as pd
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import miss_words, text
from glassboost_app.plots.plot import RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

LABEL_WIDTH = 56  # pixels for a bar's value


class PairsChart(RowPlot):
    """A bar for each of the strongest pairs. `pair` is the one that is highlighted."""

    WIDEST_NAMES = 0.55
    pair_picked = Signal(str, str)

    def __init__(self) -> None:
        super().__init__("Pairs that interact")
        self.pair: Sequence[str] = ()

    def show_pairs(self, table: pd.DataFrame, rows: str) -> None:
        """Show a table from `gb.interactions`. `rows` says which rows it is of."""
        self.pairs = table
        if table.empty:
            return self.show_message(miss_words.NO_PAIRS)
        self.present(f"Mean size of the SHAP interaction in {table.attrs['unit']} · {rows}")

    def redraw(self) -> None:
        self._shown = self.pairs[: self.capacity]
        self.set_row_axes(miss_words.pair_names(self._shown), (0, self.pairs["strength"][0]), LABEL_WIDTH)

    def annotate(self, painter: QPainter) -> None:
        for at, (first, second, strength, _) in enumerate(self._shown.itertuples(index=False)):
            if {first, second} == set(self.pair):
                self.highlight_row(painter, at)
            band = self.band(at, self.area.left(), max(self.to_pixels(strength).x(), self.area.left() + 1))
            inset = max(band.height() - 14, 4) / 2
            paint.box(painter, band.adjusted(0, inset, 0, -inset), theme.color("accent"), 3)
            label = self.band(at, band.right() + 6, band.right() + LABEL_WIDTH)
            paint.write(painter, label, text.number(strength, 3))
        super().annotate(painter)

    def pick(self, position: QPointF) -> None:
        if (at := self.row_at(position)) is not None:
            self.pair_picked.emit(self.pairs["first"][at], self.pairs["second"][at])

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.row_at(position)) is None:
            return ()
        strength, share = self.pairs.loc[at, ["strength", "share"]]
        return [self.names[at], f"Strength: {text.number(strength)}", f"{text.percent(share)} of all effects"]

    def table(self) -> pd.DataFrame:
        return self.pairs

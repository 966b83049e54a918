"""One column's SHAP values against its own values, coloured by the column that it interacts with most."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots import shades
from glassboost_app.plots.chart import Legend, LegendItem
from glassboost_app.plots.column_plot import ColumnPlot, in_users_terms
from glassboost_app.plots.marks import nearest, paint_dots, paint_ring
from glassboost_app.theme import theme

if TYPE_CHECKING:
    from glassboost.data.column import Column

CATEGORY_COLORS = ("accent", "validation", "up", "middle")  # the most frequent three, then all others
Values = tuple["Column", np.ndarray]


def _short(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[: most // 2]}…{words[1 - most // 2 :]}"


class DependenceChart(ColumnPlot):
    row_picked = Signal(int)  # a position among the rows shown

    def __init__(self) -> None:
        super().__init__("SHAP dependence")
        self.key = Legend()
        self.add_footer(self.key)

    def show_dependence(
        self,
        own: Values,
        effects: np.ndarray,
        partner: Values | None,
        mark: tuple[float, float] | None,
        caption: str,
    ) -> None:
        """`mark` is the picked row's value and effect."""
        (self.column, self.values), self.effects, self.partner, self._mark = own, effects, partner, mark
        self._shades = np.full(len(effects), shades.CATEGORY)
        key: list[LegendItem] = ["No interaction with another column stands out."]
        if partner:
            column, values = partner
            key = [f"Interacts most with {_short(column.name, 22)}:"]
            if column.kind == "category":
                self._shades = np.where(np.isin(values, (0, 1, 2)), values, 3)
                for shade in np.unique(self._shades).astype(int):
                    key += [
                        (CATEGORY_COLORS[shade],),
                        _short(column.format(shade), 16) if shade < 3 else "others",
                    ]
            else:
                self._shades = shades.shades_of(values, False)
                key += ["low", shades.RAMP, "high", *[("outline",), "missing"] * bool(np.isnan(values).any())]
        self.key.set_items(*key)
        self.present(caption, title=f"SHAP by {self.column.name}")

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.key.set_items()

    def redraw(self) -> None:
        value, effect = self._mark or (self.values[0], 0)
        low, high = min(self.effects.min(), effect, 0), max(self.effects.max(), effect, 0)
        self.frame_column(np.append(self.values, value), low, high)
        # Rows that share a category, or a missing value, are spread out so that they can be told apart.
        room = np.where(
            np.isnan(self.values), 30, min(self.slot * 0.6, 70) * (self.column.kind == "category")
        )
        jitter = np.random.default_rng(0).uniform(-0.5, 0.5, len(self.values))
        self._x, self._y = self.across(self.values) + room * jitter, self.down(self.effects)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        zero = self.point(0, 0).y() // 1 + 0.5
        painter.setPen(theme.color("faint", 0.5))
        painter.drawLine(QLineF(self.area.left(), zero, self.area.right(), zero))
        by_category = self.partner and self.partner[0].kind == "category"
        colors = [theme.color(name, 0.75) for name in CATEGORY_COLORS] if by_category else shades.palette()
        size = 4.5 + (self.area.height() > 260) + 2 * (len(self.values) < 100)
        paint_dots(painter, self._x, self._y, self._shades, colors, size)
        if self._mark:
            paint_ring(painter, self.point(*self._mark))

    def pick(self, position: QPointF) -> None:
        if (row := nearest(self._x, self._y, position)) is not None:
            self.row_picked.emit(row)

    def _shown(self) -> list[Values]:
        return [(self.column, self.values), *([self.partner] if self.partner else [])]

    def tip(self, position: QPointF) -> Sequence[str]:
        if (row := nearest(self._x, self._y, position)) is None:
            return ()
        lines = [f"{column.name} = {column.format(values[row])}" for column, values in self._shown()]
        return [*lines, f"SHAP: {text.number(self.effects[row], 7, signed=True)}", "Click to pick this row."]

    def table(self) -> pd.DataFrame:
        values = [in_users_terms(column, values).rename(column.name) for column, values in self._shown()]
        return pd.concat([*values, pd.Series(self.effects, name=f"shap_{self.column.name}")], axis=1)

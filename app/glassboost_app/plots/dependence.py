"""The SHAP dependence chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots import value_colors
from glassboost_app.plots.chart import Legend, LegendItem
from glassboost_app.plots.column_plot import ColumnPlot, decoded_values
from glassboost_app.plots.marks import nearest, paint_dots, paint_ring
from glassboost_app.theme import theme

if TYPE_CHECKING:
    from glassboost.data import Column

CATEGORY_COLORS = ("accent", "validation", "up", "middle")  # the most frequent three, then all others
Values = tuple["Column", np.ndarray]


def _short(words: str, most: int) -> str:
    """Shorten a text to `most` characters by cutting out its middle."""
    return words if len(words) <= most else f"{words[: most // 2]}…{words[1 - most // 2 :]}"


class DependenceChart(ColumnPlot):
    """One column's SHAP values against its values, coloured by the column that it interacts with most."""

    row_picked = Signal(int)  # a position among the rows shown

    def __init__(self) -> None:
        super().__init__("SHAP dependence")
        self.color_legend = Legend()
        self.add_footer(self.color_legend)

    def show_dependence(
        self,
        own: Values,
        effects: np.ndarray,
        partner: Values | None,
        mark: tuple[float, float] | None,
        caption: str,
    ) -> None:
        """Show the SHAP values `effects` of the column `own`, coloured by the column `partner`.

        Both columns come with their encoded values. `mark` is the picked row's value and SHAP value.
        """
        (self.column, self.values), self.effects, self.partner, self._mark = own, effects, partner, mark
        self._color_indices = np.full(len(effects), value_colors.CATEGORY)
        items: list[LegendItem] = ["No interaction with another column stands out."]
        if partner:
            column, values = partner
            items = [
                f"Interacts most with {'the length of ' * (column.kind == 'text')}{_short(column.name, 22)}:"
            ]
            if column.kind == "category":
                self._color_indices = np.where(np.isin(values, (0, 1, 2)), values, 3)
                for index in np.unique(self._color_indices).astype(int):
                    name = _short(column.format(index), 16) if index < 3 else "others"
                    items += [(CATEGORY_COLORS[index],), name]
            else:
                self._color_indices = value_colors.color_indices(values, False)
                items += ["low", value_colors.RAMP, "high"]
                items += [("outline",), "missing"] * bool(np.isnan(values).any())
        self.color_legend.set_items(*items)
        self.present(caption, title=f"SHAP by {self.column.name}")

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.color_legend.set_items()

    def redraw(self) -> None:
        value, effect = self._mark or (self.values[0], 0)
        low, high = min(self.effects.min(), effect, 0), max(self.effects.max(), effect, 0)
        self.set_column_axes(np.append(self.values, value), low, high)
        # Rows that share a category, or a missing value, are spread out so that they can be told apart.
        room = np.where(
            np.isnan(self.values), 30, min(self.slot * 0.6, 70) * (self.column.kind == "category")
        )
        jitter = np.random.default_rng(0).uniform(-0.5, 0.5, len(self.values))
        self._x, self._y = self.x_pixels(self.values) + room * jitter, self.y_pixels(self.effects)

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        zero = self.point(0, 0).y() // 1 + 0.5
        painter.setPen(theme.color("faint", 0.5))
        painter.drawLine(QLineF(self.area.left(), zero, self.area.right(), zero))
        colors = value_colors.palette()
        if self.partner and self.partner[0].kind == "category":
            colors = [theme.color(name, 0.75) for name in CATEGORY_COLORS]
        size = 4.5 + (self.area.height() > 260) + 2 * (len(self.values) < 100)
        paint_dots(painter, self._x, self._y, self._color_indices, colors, size)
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
        values = [decoded_values(column, values).rename(column.name) for column, values in self._shown()]
        return pd.concat([*values, pd.Series(self.effects, name=f"shap_{self.column.name}")], axis=1)

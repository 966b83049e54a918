"""The SHAP summary chart, or beeswarm plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.column_plot import decoded_values
from glassboost_app.plots.marks import nearest, paint_dots
from glassboost_app.plots.plot import RowPlot
from glassboost_app.plots.value_colors import RAMP, color_indices, palette
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.data import Column

STACKS = 90  # bins across the chart, in each of which the dots are stacked
LONGEST_NAME = 90  # pixels kept free beside a swarm
UNORDERED = ("category", "text")  # kinds that get one colour; a text's encoded value is only its length


def _offsets(stacks: np.ndarray) -> np.ndarray:
    """Return each dot's vertical offset, within ±0.38 of a row, so that dots in one stack spread apart."""
    order = np.argsort(stacks, kind="stable")
    rank = np.empty(len(stacks))
    rank[order] = np.arange(len(stacks)) - np.searchsorted(stacks[order], stacks[order])
    side = np.where(rank % 2, 1, -1) * np.ceil(rank / 2)
    return 0.38 * np.sign(side) * (np.abs(side) / max(np.abs(side).max(), 6)) ** 0.75


class BeeswarmChart(RowPlot):
    """A swarm of dots for each column: one dot per row, placed by SHAP value and coloured by value."""

    row_picked = Signal(int)  # a position among the rows shown

    def __init__(self) -> None:
        super().__init__("SHAP summary")
        self.values = np.zeros((0, 0))

    def show_shap(
        self, values: np.ndarray, data: np.ndarray, columns: Sequence["Column"], caption: str, title: str
    ) -> None:
        """Show SHAP values and the encoded `data` that they explain, both of shape (rows, columns)."""
        self.values, self._data, self._columns, self._caption = values, data, columns, caption
        self._used = np.flatnonzero([each.kind != "unused" for each in columns])
        self.sizes = np.abs(values).mean(axis=0)
        kinds = {each.kind for each in columns}
        numbers = ["low", RAMP, "high"] if kinds & {"number", "date"} else []
        unordered = " or ".join(kind for kind in UNORDERED if kind in kinds)
        self.present(caption, numbers + ([("category",), unordered] if unordered else []), title)

    def redraw(self) -> None:
        self.order = self._used[np.argsort(-self.sizes[self._used], kind="stable")][: self.capacity]
        self._x = x = self.values[:, self.order]
        low, high = min(x.min(), 0), max(x.max(), 0)
        span = high - low or 1
        stacks = np.rint(x / span * STACKS)
        self._y = np.column_stack([at + _offsets(each) for at, each in enumerate(stacks.T)])
        is_category = [self._columns[index].kind == "category" for index in self.order]
        is_unordered = [self._columns[index].kind in UNORDERED for index in self.order]
        self._colors = np.column_stack(list(map(color_indices, self._data[:, self.order].T, is_unordered)))
        self._ends = {at: self._extremes(self.order[at]) for at in np.flatnonzero(is_category).tolist()}
        left, right, pixel = low - 0.03 * span, high + 0.03 * span, span / (0.5 * self.canvas.width())
        for at, names in self._ends.items():
            before, after = (min(paint.width_of(name, 10) + 12, LONGEST_NAME) * pixel for name in names)
            left, right = min(left, x[:, at].min() - before), max(right, x[:, at].max() + after)
        self.set_row_axes([self._columns[index].name for index in self.order], (left, right), 12)

        self.caption.setText(f"{self._caption} · {text.top(len(self.order), len(self._used), 'column')}")

    def _extremes(self, index: int) -> list[str]:
        """Return the names of a column's categories with the lowest and the highest SHAP value.

        Categories have no order to colour by, so these two label the ends of the swarm.
        """
        codes, values = self._data[:, index], self.values[:, index]
        lowest, highest = codes[values.argmin()], codes[values.argmax()]
        if lowest == highest:
            return ["", ""]
        return [self._columns[index].format(code) for code in (lowest, highest)]

    def annotate(self, painter: QPainter) -> None:
        super().annotate(painter)
        x, y = self.pixels(self._x.ravel(), self._y.ravel())
        # Dots that would land on one spot are drawn once, and in the rows' order, so no colour lies on top.
        seen = np.sort(np.unique(x // 2 * 8192 + y // 1.5, return_index=True)[1])
        size = 3.5 + (self.row_height > 30) + (len(self.values) < 100)
        paint_dots(painter, x[seen], y[seen], self._colors.flat[seen], palette(), size)
        self.vertical_line(painter, self.to_pixels(0).x(), theme.color("faint", 0.5))
        for at, names in self._ends.items():
            first, last = (self.to_pixels(end).x() for end in (self._x[:, at].min(), self._x[:, at].max()))
            if last - first > 6:
                paint.write(
                    painter, self.band(at, self.area.left(), first - 6), names[0], size=10, align=paint.RIGHT
                )
                paint.write(painter, self.band(at, last + 6, self.canvas.width()), names[1], size=10)

    def dot_at(self, position: QPointF, at: int) -> int | None:
        """Return the data row whose dot in swarm `at` is under the pointer, if there is one."""
        return nearest(*self.pixels(self._x[:, at], self._y[:, at]), position)

    def pick(self, position: QPointF) -> None:
        if (at := self.row_at(position)) is not None and (row := self.dot_at(position, at)) is not None:
            self.row_picked.emit(row)

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.row_at(position)) is None:
            return ()
        index = self.order[at]
        column = self._columns[index]
        if (row := self.dot_at(position, at)) is None:
            return [column.name, f"Mean |SHAP|: {text.number(self.sizes[index], 7)}"]
        value = text.number(self.values[row, index], 7, signed=True)
        return [
            f"{column.name}{':' if column.kind == 'text' else ' ='} {column.format(self._data[row, index])}",
            f"SHAP: {value}",
            "Click to pick this row.",
        ]

    def table(self) -> pd.DataFrame:
        """Return each row's values and SHAP values in the columns that are shown."""
        parts = []
        for index in self.order:
            column = self._columns[index]
            parts.append(decoded_values(column, self._data[:, index]).rename(column.name))
            parts.append(pd.Series(self.values[:, index], name=f"shap_{column.name}"))
        return pd.concat(parts, axis=1)

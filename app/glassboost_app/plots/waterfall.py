"""The SHAP waterfall chart of one row."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.marks import paint_tag
from glassboost_app.plots.plot import AXIS_HEIGHT, RowPlot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.explain import Waterfall

WIDEST_VALUE = 170  # pixels; a longer value, such as free text, is cut so that the arrows keep their room


def format_prediction(fall: "Waterfall", value: float | None = None) -> str:
    """Format the row's prediction, or another value on the same scale."""
    value = fall.prediction if value is None else value
    return text.percent(value) if fall.scale.is_probability else text.number(value)


class WaterfallBar(NamedTuple):
    """One line of a waterfall, which goes from the raw score `start` to `end`."""

    name: str
    value: str  # empty where the line is not one column's
    start: float
    end: float


class WaterfallChart(RowPlot):
    """Arrows that lead from the average raw score to one row's, one for each column's SHAP value."""

    TALLEST_ROW = 48
    column_picked = Signal(str)

    def __init__(self) -> None:
        super().__init__("Waterfall")

    def show_waterfall(
        self,
        fall: "Waterfall",
        before: "Waterfall | None",
        edited: Collection[str],
        column: str,
        title: str,
        caption: str,
    ) -> None:
        """Show a row's waterfall, with `column` highlighted. `before` is the row without its edits."""
        self.fall, self._before, self._edited, self._column = fall, before, edited, column
        self.present(caption, [("down",), "lowers", ("up",), "raises"], title)

    def redraw(self) -> None:
        fall, room = self.fall, max(self.capacity - 2, 2)
        steps = list(fall.steps)
        if len(steps) > room:  # the edited and the selected columns stay visible
            pinned = (*self._edited, self._column)
            kept = sorted(steps, key=lambda step: step.column.name not in pinned)[: room - 1]
            steps = sorted(kept, key=lambda step: -abs(step.effect))
        reached = fall.base + np.cumsum([0, *(step.effect for step in steps)])
        self.lines = [WaterfallBar("Average score", "", fall.base, fall.base)]
        self.lines += [
            WaterfallBar(step.column.name, step.shown, *reached[at : at + 2]) for at, step in enumerate(steps)
        ]
        if others := len(fall.steps) - len(steps):
            self.lines.append(WaterfallBar(f"{others:,} other columns", "", reached[-1], fall.raw))
        self.lines.append(WaterfallBar("This row", "", fall.raw, fall.raw))
        self.names = [f"{line.name} = {line.value}" if line.value else line.name for line in self.lines]
        widths = (
            min(paint.width_of(name, 12, True), paint.width_of(f"{line.name} = ", 12, True) + WIDEST_VALUE)
            for name, line in zip(self.names, self.lines, strict=True)
        )
        left = min(max(widths) + 16, self.canvas.width() * 0.44)
        ends = [line.end for line in self.lines] + ([self._before.raw] if self._before else [])
        low, high = min(ends), max(ends)
        label = (
            max(paint.width_of(text.number(line.end - line.start, 3, signed=True)) for line in self.lines)
            + 10
        )
        margin = (high - low or abs(high) or 1) * label / max(self.canvas.width() - left - 10 - 2 * label, 50)
        spare = max(self.canvas.height() - AXIS_HEIGHT - self.TALLEST_ROW * len(self.lines), 0) / 2
        rows = (-0.5, len(self.lines) - 0.5)
        self.set_view((low - margin, high + margin), rows, QMarginsF(left, spare, 10, spare))

    def annotate(self, painter: QPainter) -> None:
        fall, last = self.fall, len(self.lines) - 1
        for at, line in enumerate(self.lines):
            if line.value and line.name == self._column:
                self.highlight_row(painter, at)
            self._paint_name(painter, at, line)
            if at < last:
                top = self.to_pixels(line.end, at)
                painter.setPen(theme.color("faint", 0.6))
                painter.drawLine(QLineF(top.x(), top.y(), top.x(), top.y() + self.row_height))
        for at, line in list(enumerate(self.lines))[1:-1]:
            self._paint_arrow(painter, at, line)
        if self._before:
            before, after = (self.to_pixels(each.raw, last) for each in (self._before, fall))
            painter.setPen(QPen(theme.color("faint"), 1, Qt.PenStyle.DashLine))
            painter.drawLine(before, after)
            paint.dot(painter, before, 4, theme.color("faint"))
        self._paint_end(painter, 0, fall.base, fall.base_prediction, "raised", "text")
        self._paint_end(painter, last, fall.raw, fall.prediction, "text", "surface")

    def _paint_name(self, painter: QPainter, at: int, line: WaterfallBar) -> None:
        right, is_end = self.area.left() - 10, at in (0, len(self.lines) - 1)
        if line.value:
            name = f"{line.name} = "
            width = min(
                paint.width_of(line.value, 12, True), max(right * 0.45, right - 4 - paint.width_of(name, 12))
            )
            color = "accent_text" if line.name in self._edited else "text"
            paint.write(
                painter, self.band(at, right - width, right), line.value, color, 12, paint.RIGHT, True
            )
            paint.write(
                painter, self.band(at, 2, right - width), name, "muted", 12, paint.RIGHT, cut=paint.MIDDLE
            )
        else:
            color = "text" if is_end else "muted"
            paint.write(painter, self.band(at, 0, right), line.name, color, 12, paint.RIGHT, is_end)

    def _paint_arrow(self, painter: QPainter, at: int, line: WaterfallBar) -> None:
        tail, head = self.to_pixels(line.start, at), self.to_pixels(line.end, at)
        way, half = 1 if line.end >= line.start else -1, min(self.row_height * 0.33, 11)
        color = "faint" if line.end == line.start else "up" if way > 0 else "down"
        length = max(abs(head.x() - tail.x()), 1.5)
        neck = length - min(half * 0.6, length * 0.5)
        corners = [(0, -half), (neck, -half), (length, 0), (neck, half), (0, half)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.color(color))
        painter.drawPolygon([tail + QPointF(way * x, y) for x, y in corners])
        words = text.number(line.end - line.start, 3, signed=True)
        edge = head.x() + 5 * way
        left, right = sorted((edge, edge + way * paint.width_of(words)))
        paint.write(painter, self.band(at, left, right + 1), words)

    def _paint_end(
        self, painter: QPainter, at: int, raw: float, prediction: float, fill: str, color: str
    ) -> None:
        """Paint the label of the first or last line: its raw score and the prediction that it gives."""
        words = format_prediction(self.fall, prediction)
        words = f"{text.number(raw, 3)}  →  {words}" if self.fall.scale.is_linked else words
        tag: QRectF = paint.around(self.to_pixels(raw, at), paint.width_of(words, 12, True) + 20, 22)
        tag.moveLeft(min(max(tag.left(), self.area.left()), self.canvas.width() - tag.width()))
        paint_tag(painter, tag, words, color, theme.color(fill), 12)

    def pick(self, position: QPointF) -> None:
        if (at := self.row_at(position)) is not None and self.lines[at].value:
            self.column_picked.emit(self.lines[at].name)

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.row_at(position)) is None:
            return ()
        fall, line, scale = self.fall, self.lines[at], self.fall.scale
        if 0 < at < len(self.lines) - 1:
            return [
                self.names[at],
                f"{text.number(line.end - line.start, 7, signed=True)} in {scale.raw_unit}",
            ]
        prediction = fall.prediction if at else fall.base_prediction
        roles, class_weight = scale.model.task.roles, scale.model.class_weight
        start = f"The {'weighted ' * bool(roles.weight or class_weight)}mean score of the training rows"
        if source := scale.model.source:
            start = f"The mean score, with each leaf weighted by {source.cover}"
        return [
            line.name if at else start + f", for one unit of {roles.exposure}" * bool(roles.exposure),
            f"{text.number(line.end, 7)} in {scale.raw_unit}",
            f"{text.number(prediction, 7)} as {scale.unit}" * scale.is_linked,
            f"Before the edits: {format_prediction(self._before)}" if at and self._before else "",
        ]

    def table(self) -> pd.DataFrame:
        fall = self.fall
        steps = [("column", step.column.name, step.shown, step.effect, None) for step in fall.steps]
        rows = [("base", None, None, fall.base, fall.base_prediction), *steps]
        rows.append(("total", None, None, fall.raw, fall.prediction))
        return pd.DataFrame(rows, columns=["step", "column", "value", "score", "prediction"])

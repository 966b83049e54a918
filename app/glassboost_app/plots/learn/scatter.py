"""The lessons' general-purpose chart: lines and dots on two axes, over an optional heat map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.marks import paint_dots, paint_line, paint_strokes, paint_tag, place_label
from glassboost_app.plots.plot import AXIS_HEIGHT, Plot, Span
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

GUTTER = 58  # pixels at the right, for rows whose x is missing


class Line(NamedTuple):
    """A line through points: a step function with `steps`, or separate two-point segments with `pairs`."""

    name: str
    x: np.ndarray
    y: np.ndarray
    color: str
    width: float = 2.2
    opacity: float = 1.0
    dashed: bool = False
    steps: bool = False
    pairs: bool = False
    is_behind: bool = False  # whether it is painted under the dots
    missing: float | None = None  # its y for rows with no x
    is_bar: bool = False  # whether it must end exactly at its points, however wide it is


class Dots(NamedTuple):
    """A set of dots of one colour."""

    name: str
    x: np.ndarray
    y: np.ndarray
    color: str
    size: float = 1.0  # relative to the usual size, which depends on how many there are
    opacity: float = 1.0


class Tag(NamedTuple):
    """A ring around a point, with a short label beside it."""

    x: float
    y: float
    words: str
    color: str = "text"


@dataclass
class Drawing:
    """Everything that a `ScatterChart` shows. `x` and `y` are the ranges of its axes."""

    title: str
    caption: str
    x: Span
    y: Span
    x_title: str = ""
    y_title: str = ""
    lines: list[Line] = field(default_factory=list)
    dots: list[Dots] = field(default_factory=list)
    tags: list[Tag] = field(default_factory=list)
    legend: list[LegendItem] = field(default_factory=list)
    tint: np.ndarray | None = None  # the background heat map, from −1 to 1, with its first row at the bottom
    rules: Sequence[float] = ()  # vertical lines, at these x
    has_gutter: bool = False
    has_whole_y: bool = False  # whether y counts something, so that its ticks are whole numbers

    def name(self, color: str, words: str) -> None:
        """Add an entry to the legend."""
        self.legend += [(color,), words]


@lru_cache(8)
def _ramp(strongest: float, surface: str) -> list[int]:
    """Return the heat map's 255 colours. `surface` only keeps the two themes apart in the cache."""
    sides = (("down", range(127, 0, -1)), ("up", range(128)))
    return [theme.blend("surface", side, strongest * at / 127).rgb() for side, steps in sides for at in steps]


def heat_map_image(values: np.ndarray, strongest: float = 0.4) -> QImage:
    """Return a 2-D array of values from −1 to 1 as an image, in the theme's colours for down and up."""
    indices = np.rint(127 * (np.clip(values[::-1], -1, 1) + 1)).astype(np.uint8)
    height, width = indices.shape
    image = QImage(indices.tobytes(), width, height, width, QImage.Format.Format_Indexed8)
    image.setColorTable(_ramp(strongest, theme.color("surface").name()))
    return image.convertToFormat(QImage.Format.Format_RGB32)


def corners(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reduce a sampled step function to its corners. Each jump is put half way between two samples."""
    jumps = np.flatnonzero(np.diff(y))
    edges = np.concatenate([x[:1], (x[jumps] + x[jumps + 1]) / 2, x[-1:]])
    return np.repeat(edges, 2)[1:-1], np.repeat(np.append(y[jumps], y[-1]), 2)


class ScatterChart(Plot):
    """A plot that shows a `Drawing`. Rows whose x is missing go in a gutter at the right."""

    TITLE_ROOM = 300

    def __init__(self) -> None:
        super().__init__("Chart")
        self.drawing = Drawing("", "", (0, 1), (0, 1))
        self.dots: Sequence[Dots] = ()
        self._tint: QImage | None = None

    def show_drawing(self, drawing: Drawing) -> None:
        self.drawing, self.dots = drawing, drawing.dots
        self.x_title, self.y_title = drawing.x_title, drawing.y_title
        self.present(drawing.caption, drawing.legend, drawing.title)

    def redraw(self) -> None:
        drawing = self.drawing
        self._tint = None if drawing.tint is None else heat_map_image(drawing.tint)
        self.y_axis.smallest_step = float(drawing.has_whole_y)
        self.set_axes(drawing.x, drawing.y, 4, GUTTER if drawing.has_gutter else 8)

    def pixels(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Convert data to pixels, spreading the rows whose x is missing across the gutter."""
        across, down = super().pixels(x, y)
        aside = self.area.right() + 18 + np.arange(len(across)) * 0.618 % 1 * (GUTTER - 28)
        return np.where(np.isnan(across), aside, across), down

    def annotate(self, painter: QPainter) -> None:
        area, drawing = self.area, self.drawing
        gutter = QRectF(area.right() + 8, area.top(), GUTTER - 8, area.height())
        if self._tint is not None:
            painter.drawImage(area, self._tint)
        if drawing.has_gutter:
            paint.box(painter, gutter, theme.color("raised"), 5)
            label = QRectF(gutter.left(), area.bottom(), gutter.width(), AXIS_HEIGHT + 4)
            paint.write(painter, label, "missing", "faint", align=paint.CENTRE)
        painter.setPen(self.pen("outline", 1))
        for across in self.pixels(np.array(drawing.rules, float), 0)[0].tolist():
            painter.drawLine(QLineF(across, area.top(), across, area.bottom()))
        painter.save()
        painter.setClipRect(area.adjusted(0, 0, GUTTER * drawing.has_gutter, 0))
        for line in (line for line in drawing.lines if line.is_behind):
            self._paint_line(painter, line, gutter)
        self._paint_dots(painter)
        for line in (line for line in drawing.lines if not line.is_behind):
            self._paint_line(painter, line, gutter)
        painter.restore()
        self._paint_tags(painter)

    def _paint_line(self, painter: QPainter, line: Line, gutter: QRectF) -> None:
        x, y = self.pixels(*(corners(line.x, line.y) if line.steps else (line.x, line.y)))
        pen = self.pen(line.color, line.width, line.opacity)
        if line.dashed:
            pen.setDashPattern([3, 3])
        if line.is_bar:
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        if line.pairs:
            paint_strokes(painter, np.column_stack([x, y]).reshape(-1, 4), pen)
        else:
            paint_line(painter, x, y, pen)
        if line.missing is not None:
            ends = np.array([gutter.left() + 3, gutter.right() - 3])
            paint_line(painter, ends, self.pixels(0, [line.missing] * 2)[1], pen)

    def _paint_dots(self, painter: QPainter) -> None:
        room = self.area.width() * self.area.height() / max(sum(len(each.x) for each in self.dots), 1)
        usual = float(np.clip(0.75 * max(room, 0) ** 0.3, 4.5 if self._tint is None else 3, 13))
        for dots in (each for each in self.dots if len(each.x)):
            x, y = self.pixels(dots.x, dots.y)
            size = usual * dots.size
            if self._tint is not None and dots.opacity == 1:
                paint_dots(painter, x, y, 0, [theme.color("surface")], size * 1.35)
            paint_dots(painter, x, y, 0, [theme.color(dots.color, dots.opacity)], size)

    def _paint_tags(self, painter: QPainter) -> None:
        taken: list[QRectF] = []
        for tag in self.drawing.tags:
            centre = QPointF(*(each[0] for each in self.pixels(tag.x, tag.y)))
            if np.isnan(centre.y()):
                continue
            painter.setPen(self.pen(tag.color, 1.4))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(centre, 7, 7)
            if tag.words:
                width = paint.width_of(tag.words, bold=True) + 8
                offsets = ((8, -26), (-8 - width, -26), (8, 9), (-8 - width, 9))
                places = (QRectF(centre.x() + x, centre.y() + y, width, 17) for x, y in offsets)
                label = min(places, key=self._obstruction)
                taken.append(place_label(label, self.area, taken))
                paint_tag(painter, taken[-1], tag.words, tag.color, theme.color("surface", 0.85))

    def _obstruction(self, label: QRectF) -> tuple[bool, int]:
        """Return whether a label would leave the plot at a side, and how many smooth curves it would hide."""
        curves = (
            self.pixels(line.x, line.y) for line in self.drawing.lines if not (line.steps or line.pairs)
        )
        box = place_label(label, self.area)
        left, top, right, bottom = box.left(), box.top(), box.right(), box.bottom()
        hidden = sum(((left < x) & (x < right) & (top < y) & (y < bottom)).any() for x, y in curves)
        return label.left() < self.area.left() or label.right() > self.area.right(), int(hidden)

    def table(self) -> pd.DataFrame:
        parts: list[Any] = [*self.dots, *(line for line in self.drawing.lines if line.name)]
        frames = [pd.DataFrame({"series": each.name, "x": each.x, "y": each.y}) for each in parts]
        return pd.concat(frames, ignore_index=True)

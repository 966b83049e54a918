"""The chart in which a lesson's training rows can be edited with the mouse."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent
from PySide6.QtWidgets import QApplication

from glassboost import DataError
from glassboost.teaching import Toy
from glassboost_app import text
from glassboost_app.plots.learn.scatter import Dots, Drawing, ScatterChart
from glassboost_app.plots.marks import nearest

REACH = 9  # pixels from a point within which it is pointed at
CLASS_COLORS = ("down", "up")


def dots_of(toy: Toy) -> list[Dots]:
    """Return a lesson's training rows as dots, with one colour for each class."""
    x, y = (toy.train[name].to_numpy() for name in toy.axes)
    if toy.traits >= {"plane", "numbers"}:
        sides = {"below the mean": toy.y < toy.y.mean(), "above the mean": toy.y >= toy.y.mean()}
        pairs = zip(sides.items(), CLASS_COLORS, strict=True)
        return [Dots(name, x[rows], y[rows], color) for (name, rows), color in pairs]
    if "classes" not in toy.traits:
        return [Dots("rows", x, y, "train")]
    return [
        Dots(f"class {label}", x[toy.y == label], y[toy.y == label], color)
        for label, color in enumerate(CLASS_COLORS)
    ]


class PointsChart(ScatterChart):
    """A scatter plot whose points can be added, dragged, moved to the other class and deleted.

    It shows an edit at once and emits `edited`. The model's line follows when it has been trained again.
    """

    edited = Signal(object)  # the new Toy
    refused = Signal(str)
    toy: Toy
    _allows_edits = True

    def __init__(self) -> None:
        super().__init__()
        self._dragged_row: int | None = None
        self._pressed_at: QPointF | None = None  # until the press has turned into a drag
        self.gesture = object()  # a new one for each press, so that a drag is undone as a whole
        self._latest = self.drawing
        self.canvas.viewport().setMouseTracking(True)

    def show_points(self, toy: Toy, drawing: Drawing) -> None:
        """Show the rows over a drawing. During a drag, the chart keeps its own rows and axes."""
        self._latest = drawing
        if self._dragged_row is None:
            self.toy = toy
        else:  # keep the axes still during a drag
            drawing = replace(drawing, x=self.drawing.x, y=self.drawing.y, tags=[])
        drawing.dots = dots_of(self.toy)
        self.show_drawing(drawing)

    def allow_edits(self, allows: bool) -> None:
        self._allows_edits = allows

    def cancel_edit(self) -> None:
        """End any drag that is in progress."""
        self._dragged_row = None

    def row_at(self, position: QPointF) -> int | None:
        x, y = self.pixels(*(self.toy.train[name].to_numpy() for name in self.toy.axes))
        return nearest(x, y, position, REACH)

    def tip(self, position: QPointF) -> Sequence[str]:
        if not self._allows_edits:
            return ()
        flip = "Click to flip its class. " * ("classes" in self.toy.traits)
        if (row := self.row_at(position)) is None:
            on_plane = " With Shift, it is of class 0." if flip else " Its y is the mean."
            return ["Click to add a point." + on_plane * ("plane" in self.toy.traits)]
        values = ", ".join(
            f"{name} = {text.number(value)}" for name, value in self.toy.train.iloc[row].items()
        )
        return [values, f"Drag to move it. {flip}Right-click to delete it."]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not self._allows_edits:
            return super().eventFilter(watched, event)
        if isinstance(event, QContextMenuEvent) and (row := self.row_at(QPointF(event.pos()))) is not None:
            self.gesture = object()
            self._edit(partial(self.toy.without, row))
            return True
        if not isinstance(event, QMouseEvent) or event.button() == Qt.MouseButton.RightButton:
            return super().eventFilter(watched, event)
        if event.type() == QEvent.Type.MouseMove:
            self._move(event.position())
        elif event.type() == QEvent.Type.MouseButtonRelease:
            self._release()
        elif event.button() == Qt.MouseButton.LeftButton:
            self._press(event.position(), bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        return True

    def _values_at(self, position: QPointF) -> dict[str, float]:
        """Return the column values of a row that would be drawn at this position."""
        point, (across, up) = self.to_data(position), self.toy.axes
        y = float(np.clip(point.y(), *self.drawing.y))
        is_label = up == "y" and "classes" in self.toy.traits
        is_missing = self.drawing.has_gutter and position.x() > self.area.right() + 8
        x = np.nan if is_missing else float(np.clip(point.x(), *self.drawing.x))
        return {across: x, up: float(y > 0.5) if is_label else y}

    def _press(self, position: QPointF, is_class_0: bool) -> None:
        """Start dragging the point under the pointer, or add a point there and start dragging that."""
        self._dragged_row, self.gesture = self.row_at(position), object()
        self._pressed_at = None if self._dragged_row is None else position
        if self._dragged_row is None and self.area.contains(position):
            y = float(not is_class_0 if "classes" in self.toy.traits else self.toy.y.mean())
            values = {"y": y} | self._values_at(position)
            if self._edit(partial(self.toy.added, **values)):
                self._dragged_row = len(self.toy.y) - 1

    def _move(self, position: QPointF) -> None:
        if self._dragged_row is None:
            is_over = self.row_at(position) is not None
            shape = Qt.CursorShape.OpenHandCursor if is_over else Qt.CursorShape.CrossCursor
            return self.canvas.viewport().setCursor(shape)
        start = self._pressed_at
        if start is None or (position - start).manhattanLength() >= QApplication.startDragDistance() / 2:
            self._pressed_at = None
            self._edit(partial(self.toy.changed, self._dragged_row, **self._values_at(position)))

    def _release(self) -> None:
        """End a drag. A click without a drag changes the point's class."""
        row, self._dragged_row = self._dragged_row, None
        if row is not None and self._pressed_at is not None and "classes" in self.toy.traits:
            self._edit(partial(self.toy.changed, row, y=1 - self.toy.y[row]))
        self.show_points(self.toy, self._latest)

    def _edit(self, change: Callable[[], Toy]) -> bool:
        """Apply a change to the rows, and return whether it was accepted."""
        try:
            self.toy = change()
        except DataError as error:
            self.refused.emit(str(error))
            return False
        self.dots = dots_of(self.toy)
        self.canvas.viewport().update()
        self.edited.emit(self.toy)
        return True

"""The training rows as points that can be added, dragged, flipped and deleted."""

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
from glassboost_app.plots.learn.sketch import Dots, Drawing, Sketch
from glassboost_app.plots.marks import nearest

REACH = 9  # pixels from a point within which it is pointed at
CLASS_COLORS = ("down", "up")


def dots_of(toy: Toy) -> list[Dots]:
    x, y = (toy.train[name].to_numpy() for name in toy.axes)
    if "classes" not in toy.traits:
        return [Dots("rows", x, y, "train")]
    return [
        Dots(f"class {label}", x[toy.y == label], y[toy.y == label], color)
        for label, color in enumerate(CLASS_COLORS)
    ]


class PointsChart(Sketch):
    """It shows an edit at once; the fit follows when it has been trained."""

    edited = Signal(object)  # the new Toy
    refused = Signal(str)
    toy: Toy

    def __init__(self) -> None:
        super().__init__()
        self._held: int | None = None
        self._pressed_at: QPointF | None = None  # until the press has turned into a drag
        self._latest = self.drawing
        self.canvas.viewport().setMouseTracking(True)

    def show_points(self, toy: Toy, drawing: Drawing) -> None:
        self._latest = drawing
        if self._held is None:
            self.toy = toy
        else:  # the axes hold still under the hand
            drawing = replace(drawing, x=self.drawing.x, y=self.drawing.y, tags=[])
        drawing.dots = dots_of(self.toy)
        self.show_drawing(drawing)

    def let_go(self) -> None:
        self._held = None

    def row_at(self, position: QPointF) -> int | None:
        x, y = self.pixels(*(self.toy.train[name].to_numpy() for name in self.toy.axes))
        return nearest(x, y, position, REACH)

    def tip(self, position: QPointF) -> Sequence[str]:
        flip = "Click to flip its class. " * ("classes" in self.toy.traits)
        if (row := self.row_at(position)) is None:
            return ["Click to add a point." + " With Shift, it is of class 0." * ("plane" in self.toy.traits)]
        values = ", ".join(
            f"{name} = {text.number(value)}" for name, value in self.toy.train.iloc[row].items()
        )
        return [values, f"Drag to move it. {flip}Right-click to delete it."]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QContextMenuEvent) and (row := self.row_at(QPointF(event.pos()))) is not None:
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
        point, (across, up) = self.to_data(position), self.toy.axes
        y = float(np.clip(point.y(), *self.drawing.y))
        is_label = up == "y" and "classes" in self.toy.traits
        is_missing = self.drawing.has_gutter and position.x() > self.area.right() + 8
        x = np.nan if is_missing else float(np.clip(point.x(), *self.drawing.x))
        return {across: x, up: float(y > 0.5) if is_label else y}

    def _press(self, position: QPointF, is_class_0: bool) -> None:
        self._held = self.row_at(position)
        self._pressed_at = None if self._held is None else position
        if self._held is None and self.area.contains(position):
            values = {"y": float(not is_class_0)} | self._values_at(position)
            if self._edit(partial(self.toy.added, **values)):
                self._held = len(self.toy.y) - 1

    def _move(self, position: QPointF) -> None:
        if self._held is None:
            is_over = self.row_at(position) is not None
            shape = Qt.CursorShape.OpenHandCursor if is_over else Qt.CursorShape.CrossCursor
            return self.canvas.viewport().setCursor(shape)
        start = self._pressed_at
        if start is None or (position - start).manhattanLength() >= QApplication.startDragDistance() / 2:
            self._pressed_at = None
            self._edit(partial(self.toy.changed, self._held, **self._values_at(position)))

    def _release(self) -> None:
        row, self._held = self._held, None
        if row is not None and self._pressed_at is not None and "classes" in self.toy.traits:
            self._edit(partial(self.toy.changed, row, y=1 - self.toy.y[row]))
        self.show_points(self.toy, self._latest)

    def _edit(self, change: Callable[[], Toy]) -> bool:
        try:
            self.toy = change()
        except DataError as error:
            self.refused.emit(str(error))
            return False
        self.dots = dots_of(self.toy)
        self.canvas.viewport().update()
        self.edited.emit(self.toy)
        return True

"""The slider that all pages use."""

from typing import cast

from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QSlider, QStyle

HANDLE = 14  # pixels, as in style.qss
_ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right)


class Slider(QSlider):
    """A horizontal slider that jumps to a click, and leaves the mouse wheel to the form around it."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def place(self, value: int, low: int, high: int) -> None:
        """Set the range and the value without a signal, so that `valueChanged` always comes from the user."""
        with QSignalBlocker(self):
            self.setRange(low, high)
            self.setPageStep(max((high - low) // 10, 1))
            if not self.isSliderDown():
                self.setValue(value)

    def event(self, event: QEvent) -> bool:
        """Keep the arrow keys while the slider has the focus. Elsewhere they are shortcuts for the round."""
        if event.type() == QEvent.Type.ShortcutOverride and cast(QKeyEvent, event).key() in _ARROWS:
            event.accept()
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            along, length = round(event.position().x()) - HANDLE // 2, self.width() - HANDLE
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), along, length))
        super().mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

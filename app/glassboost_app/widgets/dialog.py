"""The base class of the app's dialogs."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from glassboost_app.widgets.focus import order_tab_stops
from glassboost_app.widgets.magnifier import outer_window


class Dialog(QDialog):
    """A dialog whose Tab key follows reading order. Show it with `open`; it deletes itself when it closes."""

    def __init__(self, parent: QWidget, title: str = "Glassboost") -> None:
        super().__init__(outer_window(parent))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)

    def focusNextPrevChild(self, next: bool) -> bool:
        order_tab_stops(self)
        return super().focusNextPrevChild(next)

"""What every dialog of ours shares."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from glassboost_app.widgets.focus import order_tab_stops


class Dialog(QDialog):
    """Show it with `open`. It deletes itself once it closes."""

    def __init__(self, parent: QWidget, title: str = "Glassboost") -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)

    def focusNextPrevChild(self, next: bool) -> bool:
        order_tab_stops(self)
        return super().focusNextPrevChild(next)

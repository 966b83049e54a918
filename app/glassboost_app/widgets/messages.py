"""The bar where the window says what went wrong, or what it has done."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame

from glassboost_app.widgets.basics import Button, Label, restyle, row

NOTICE_MS = 6000
LONGEST = 700  # characters; a message can quote a cell of any length


class MessageBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = Button("", "Dismiss this message", self.hide, "close")
        self.setLayout(row(self.label, close, margins=(16, 7, 12, 7), grow=self.label))
        self._timer = QTimer(self, singleShot=True, interval=NOTICE_MS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def show_problem(self, message: str) -> None:
        self._show(message, "problem")
        self._timer.stop()

    def show_notice(self, message: str) -> None:
        self._show(message, "notice")
        self._timer.start()

    def _show(self, message: str, role: str) -> None:
        restyle(self, role=role)
        restyle(self.label, state=role)
        self.label.setText(message if len(message) <= LONGEST else message[:LONGEST] + "…")
        self.show()

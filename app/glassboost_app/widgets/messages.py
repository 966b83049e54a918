"""The bars in which the window reports problems and finished actions."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from glassboost_app.widgets.basics import Button, Label, restyle, row

NOTICE_MS = 6000
WIDTH, BOTTOM_MARGIN = 700, 68  # pixels of a floating message, and those below it for the page's controls
LONGEST = 700  # characters; a message can quote a cell of any length


class MessageBar(QFrame):
    """A bar with one message and a button that dismisses it. It is hidden while there is no message."""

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
        """Show an error, which stays until it is dismissed or replaced."""
        self._show(message, "problem")
        self._timer.stop()

    def show_notice(self, message: str) -> None:
        """Show a confirmation, which goes away after a few seconds."""
        self._show(message, "notice")
        self._timer.start()

    def _show(self, message: str, role: str) -> None:
        restyle(self, role=role)
        restyle(self.label, state=role)
        self.label.setText(message if len(message) <= LONGEST else message[:LONGEST] + "…")
        self.show()


class FloatingMessage(MessageBar):
    """A message bar that floats over its parent, so that nothing shifts when it appears."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self.setProperty("state", "floating")
        self.setParent(parent)
        self.hide()
        self._parent = parent
        parent.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show(self, message: str, role: str) -> None:
        super()._show(message, role)
        self._place()

    def _place(self) -> None:
        area, height = self._parent.size(), self.heightForWidth(WIDTH)
        self.setGeometry((area.width() - WIDTH) // 2, area.height() - BOTTOM_MARGIN - height, WIDTH, height)

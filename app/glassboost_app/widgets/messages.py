"""The bar where the window says what went wrong, or what it has done."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from glassboost_app.widgets.basics import Button, Label, restyle, row

NOTICE_MS = 6000
WIDTH, FOOT = 700, 68  # pixels of a floating message, and those below it for the page's controls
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


class FloatingMessage(MessageBar):
    """It lies over its parent, so that nothing moves under the mouse as it comes and goes."""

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
        self.setGeometry((area.width() - WIDTH) // 2, area.height() - FOOT - height, WIDTH, height)

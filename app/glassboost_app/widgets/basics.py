"""Labels, buttons, drop-down lists and layouts. Their looks come from a role in style.qss."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from glassboost_app import text
from glassboost_app.theme import theme

NAME_WIDTH = 128  # of the names in a form
SIDEBAR_WIDTH = 326
Item = QWidget | QLayout | int | None  # a number is a gap in pixels, and None one that stretches
Margins = int | tuple[int, int, int, int]


def extend(box: QBoxLayout, *items: Item, grow: Item = None) -> None:
    """`grow` is the item that takes the spare room."""
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, int):
            box.addSpacing(item)
        elif isinstance(item, QLayout):
            box.addLayout(item, item is grow)
        else:
            box.addWidget(item, item is grow)


def _box(
    box: QBoxLayout, *items: Item, spacing: int = 8, margins: Margins = 0, grow: Item = None
) -> QBoxLayout:
    box.setSpacing(spacing)
    box.setContentsMargins(*((margins,) * 4 if isinstance(margins, int) else margins))
    extend(box, *items, grow=grow)
    return box


def row(*items: Item, **options: Any) -> QBoxLayout:
    return _box(QHBoxLayout(), *items, **options)


def column(*items: Item, **options: Any) -> QBoxLayout:
    return _box(QVBoxLayout(), *items, **options)


def frame(layout: QLayout, role: str = "") -> QFrame:
    widget = QFrame()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout, role: str, inner_role: str = "sheet") -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setProperty("role", role)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(frame(layout, inner_role))
    return area


def sidebar(layout: QLayout, scrolls: bool = True) -> QWidget:
    side = scrolling(layout, "sidebar") if scrolls else frame(layout, "sidebar")
    side.setFixedWidth(SIDEBAR_WIDTH)
    return side


def table_card(title: str, note: QWidget, table: QWidget, *tools: QWidget) -> QFrame:
    heading = row(Label(title, "title"), note, *tools, spacing=12, margins=(10, 0, 10, 0), grow=note)
    return frame(column(heading, table, spacing=2, margins=(4, 8, 4, 6)), "card")


def empty(layout: QLayout) -> None:
    """Delete the widgets in a layout."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def restyle(widget: QWidget, **properties: str) -> None:
    """Qt does not look at the style sheet again when a property changes."""
    if any(widget.property(name) != value for name, value in properties.items()):
        for name, value in properties.items():
            widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


def describe(widget: QWidget, name: str, *tip: str) -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(text.tooltip(*(tip or [name])))


def finish_typing() -> None:
    """Buttons and shortcuts leave the focus in a box, so it would not know that the user is done."""
    box = QApplication.focusWidget()
    if isinstance(box, QLineEdit) and box.isModified():
        box.editingFinished.emit()


def as_command(action: Callable[[], object]) -> Callable[[], None]:
    """A slot for a click or a shortcut. It acts on what the user sees, also on what they have just typed."""

    def command() -> None:
        finish_typing()
        action()

    return command


class Label(QLabel):
    """Plain text. Unless it wraps, it shortens itself to fit and gives the whole as a tooltip."""

    def __init__(self, words: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setProperty("role", role)
        self.setText(words)
        self.setMinimumWidth(1)  # so that a layout may shorten it
        self._own_tip = ""

    def paintEvent(self, event: QPaintEvent) -> None:
        fits = self.wordWrap() or self.sizeHint().width() <= self.width()
        if self.toolTip() == self._own_tip:
            self._own_tip = "" if fits else text.tooltip(self.text())
            self.setToolTip(self._own_tip)
        if fits:
            return super().paintEvent(event)
        area = self.contentsRect()
        short = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, short)


class Button(QPushButton):
    def __init__(
        self, words: str, tip: str, action: Callable[[], object] | None = None, icon: str = "", role: str = ""
    ) -> None:
        super().__init__()
        self.setProperty("role", role or ("" if words else "icon"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAutoDefault(False)
        self._icon, self._words, self._is_compact = "", "", False
        self.relabel(words, tip, icon)
        if action:
            self.clicked.connect(as_command(action))
        theme.changed.connect(self._draw_icon)

    def relabel(self, words: str, tip: str, icon: str = "") -> None:
        self._words = " " * bool(words and icon) + text.without_mnemonic(words)
        self.compact(self._is_compact)
        describe(self, words or tip, tip)
        if icon != self._icon:
            self._icon = icon
            self._draw_icon()

    def compact(self, is_compact: bool) -> None:
        """Show only the icon, where room is short."""
        self._is_compact = is_compact
        self.setText("" if is_compact else self._words)

    def _draw_icon(self) -> None:
        if self._icon:
            ink = {"primary": "white", "link": "accent_text"}.get(self.property("role"), "muted")
            self.setIcon(theme.icon(self._icon, ink))


class Choice(QComboBox):
    """A drop-down list of Python values. Only the user's own picks are signalled."""

    chosen = Signal(object)

    def __init__(self, name: str, tip: str, placeholder: str = "") -> None:
        super().__init__(placeholderText=placeholder, maxVisibleItems=18, minimumContentsLength=4)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        describe(self, name, tip)
        self._options: list[tuple[Any, str]] = []
        self.activated.connect(lambda index: self.chosen.emit(self._options[index][0]))

    def offer(self, options: Iterable[tuple[Any, str]], current: Any) -> None:
        """Take (value, label) pairs. A current value that is not among them shows the placeholder."""
        if (options := list(options)) != self._options:
            self._options = options
            self.clear()
            self.addItems([label for _, label in options])
        self.setCurrentIndex(next((at for at, (value, _) in enumerate(options) if value == current), -1))

    def showPopup(self) -> None:
        longest = max((label for _, label in self._options), key=len, default="")
        self.view().setMinimumWidth(min(self.fontMetrics().horizontalAdvance(longest) + 40, 520))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a form must not change it

    def paintEvent(self, event: QPaintEvent) -> None:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        words = self.currentText() if self.currentIndex() >= 0 else self.placeholderText()
        option.currentText = self.fontMetrics().elidedText(
            words, Qt.TextElideMode.ElideMiddle, self.width() - 38
        )
        with QPainter(self) as painter:
            self.style().drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option, painter, self)
            self.style().drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option, painter, self)


class CountBox(QDoubleSpinBox):
    def __init__(self, name: str, tip: str, low: float, high: float, value: int) -> None:
        super().__init__(minimum=low, maximum=high, decimals=0)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setMinimumWidth(50)
        self.setValue(value)
        describe(self, name, tip)

    def count(self) -> int:
        self.interpretText()
        return int(self.value())


class Tabs(QTabBar):
    def __init__(self, name: str, tip: str, role: str = "views") -> None:
        super().__init__(drawBase=False, expanding=False, usesScrollButtons=False)
        self.setProperty("role", role)
        describe(self, name, tip)

    def show_tab(self, title: str) -> None:
        """The first, if none has that title."""
        self.setCurrentIndex(next((at for at in range(self.count()) if self.tabText(at) == title), 0))


class Field(QWidget):
    """A line of a form: a name, then its controls."""

    def __init__(self, name: str, *controls: QWidget, name_width: int = NAME_WIDTH) -> None:
        super().__init__()
        self.label = Label(name, "caption")
        self.label.setFixedWidth(name_width)
        self.setLayout(row(self.label, *controls, spacing=6, grow=controls[0]))

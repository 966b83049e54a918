"""Labels, buttons, drop-down lists and layouts. A widget's `role` selects its look in style.qss."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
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
from glassboost_app.widgets.magnifier import MagnifiedItems, focused_widget, keep_on_screen, zoom_of

NAME_WIDTH = 128  # of the names in a form
SIDEBAR_WIDTH = 326
Item = QWidget | QLayout | int | None  # a number is a gap in pixels, and None one that stretches
Margins = int | tuple[int, int, int, int]


def extend(box: QBoxLayout, *items: Item, grow: Item = None) -> None:
    """Add widgets, layouts and gaps to a box layout. The item given as `grow` takes the spare room."""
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
    """Return a horizontal layout of the items. The options are `spacing`, `margins` and `grow`."""
    return _box(QHBoxLayout(), *items, **options)


def column(*items: Item, **options: Any) -> QBoxLayout:
    """Return a vertical layout of the items. The options are `spacing`, `margins` and `grow`."""
    return _box(QVBoxLayout(), *items, **options)


def frame(layout: QLayout, role: str = "") -> QFrame:
    """Wrap a layout in a widget."""
    widget = QFrame()
    widget.setProperty("role", role)
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout, role: str, inner_role: str = "sheet") -> QScrollArea:
    """Wrap a layout in an area that scrolls vertically."""
    area = QScrollArea(widgetResizable=True)
    area.setProperty("role", role)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(frame(layout, inner_role))
    return area


def sidebar(layout: QLayout, scrolls: bool = True) -> QWidget:
    """Wrap a layout in a page's side panel, which has a fixed width."""
    side = scrolling(layout, "sidebar") if scrolls else frame(layout, "sidebar")
    side.setFixedWidth(SIDEBAR_WIDTH)
    return side


def table_card(title: str, note: QWidget, table: QWidget, *tools: QWidget) -> QFrame:
    """Return a card with a table under a heading of a title, a note and some tools."""
    heading = row(Label(title, "title"), note, *tools, spacing=12, margins=(10, 0, 10, 0), grow=note)
    return frame(column(heading, table, spacing=2, margins=(4, 8, 4, 6)), "card")


def empty(layout: QLayout) -> None:
    """Delete the widgets in a layout."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def restyle(widget: QWidget, **properties: str) -> None:
    """Set a widget's style properties and apply the style sheet again, which Qt does not do by itself."""
    if any(widget.property(name) != value for name, value in properties.items()):
        for name, value in properties.items():
            widget.setProperty(name, value)
        widget.style().polish(widget)
        widget.update()


def describe(widget: QWidget, name: str, *tip: str) -> None:
    """Give a widget its name for screen readers, and the lines of its tooltip (by default, the name)."""
    widget.setAccessibleName(name)
    widget.setToolTip(text.tooltip(*(tip or [name])))


def finish_typing() -> None:
    """Commit the text in the focused line edit, as if the user had pressed Enter.

    Buttons and shortcuts leave the focus where it is, so the line edit would not commit by itself.
    """
    box = focused_widget()
    if isinstance(box, QLineEdit) and box.isModified():
        box.editingFinished.emit()


def as_command(action: Callable[[], object]) -> Callable[[], None]:
    """Wrap an action as a slot for a click or a shortcut, which first commits any text being typed."""

    def command() -> None:
        finish_typing()
        action()

    return command


class Label(QLabel):
    """A plain-text label. Unless it wraps, text that is too long is elided and shown whole as a tooltip."""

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


def whole_label(words: str, role: str) -> Label:
    """Return a label that a layout never shortens, such as the name of a control."""
    label = Label(words, role)
    label.setMinimumWidth(0)  # which makes its text the limit
    return label


class Button(QPushButton):
    """A push button with a tooltip, and with text, an icon in the theme's colours, or both."""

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
        """Change the button's text, tooltip and icon."""
        self._words = " " * bool(words and icon) + text.without_mnemonic(words)
        self.compact(self._is_compact)
        describe(self, words or tip, tip)
        if icon != self._icon:
            self._icon = icon
            self._draw_icon()

    def compact(self, is_compact: bool) -> None:
        """Show only the icon, or show the text again."""
        self._is_compact = is_compact
        self.setText("" if is_compact else self._words)

    def _draw_icon(self) -> None:
        if self._icon:
            color = {"primary": "white", "link": "accent_text"}.get(self.property("role"), "muted")
            self.setIcon(theme.icon(self._icon, color))


class Choice(QComboBox):
    """A drop-down list of Python values. It emits `chosen` only when the user picks one."""

    chosen = Signal(object)

    def __init__(self, name: str, tip: str, placeholder: str = "") -> None:
        super().__init__(placeholderText=placeholder, maxVisibleItems=18, minimumContentsLength=4)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        describe(self, name, tip)
        self._options: list[tuple[Any, str]] = []
        self._preferred_width = 0
        self.activated.connect(lambda index: self.chosen.emit(self._options[index][0]))

    def prefer_width(self, width: int) -> None:
        """Take this width, or less where there is no room for it."""
        self._preferred_width = width
        self.setMaximumWidth(width)

    def sizeHint(self) -> QSize:
        return super().sizeHint().expandedTo(QSize(self._preferred_width, 0))

    def offer(self, options: Iterable[tuple[Any, str]], current: Any) -> None:
        """Set the (value, label) pairs and select `current`. If it is absent, show the placeholder."""
        if (options := list(options)) != self._options:
            self._options = options
            self.clear()
            self.addItems([label for _, label in options])
        self.setCurrentIndex(next((at for at, (value, _) in enumerate(options) if value == current), -1))

    def showPopup(self) -> None:
        longest = max((label for _, label in self._options), key=len, default="")
        width, zoom = min(self.fontMetrics().horizontalAdvance(longest) + 40, 520), zoom_of(self)
        self.view().setMinimumWidth(round(max(width, self.width()) * zoom))
        if zoom != 1 and not isinstance(self.itemDelegate(), MagnifiedItems):
            self.setItemDelegate(MagnifiedItems(self))
        super().showPopup()
        keep_on_screen(self.view().window(), self)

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
    """A box for a whole number between two bounds."""

    def __init__(self, name: str, tip: str, low: float, high: float, value: int) -> None:
        super().__init__(minimum=low, maximum=high, decimals=0)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setMinimumWidth(50)
        self.setValue(value)
        describe(self, name, tip)

    def count(self) -> int:
        """Return the number, including digits that have been typed but not yet committed."""
        self.interpretText()
        return int(self.value())


class Tabs(QTabBar):
    """A bar of tabs. Its owner switches the content."""

    def __init__(self, name: str, tip: str, role: str = "views") -> None:
        super().__init__(drawBase=False, expanding=False, usesScrollButtons=False)
        self.setProperty("role", role)
        describe(self, name, tip)

    def show_tab(self, title: str) -> None:
        """Select the tab with this title, or the first tab if there is none."""
        self.setCurrentIndex(next((at for at in range(self.count()) if self.tabText(at) == title), 0))


class Field(QWidget):
    """One line of a form: a label, then its controls."""

    def __init__(self, name: str, *controls: QWidget, name_width: int = NAME_WIDTH) -> None:
        super().__init__()
        self.label = Label(name, "caption")
        self.label.setFixedWidth(name_width)
        self.setLayout(row(self.label, *controls, spacing=6, grow=controls[0]))

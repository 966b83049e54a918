"""The base class of every chart: a card with a title, a caption, a legend and a menu."""

from collections.abc import Callable, Sequence

import pandas as pd
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QStackedLayout, QToolTip, QWidget

from glassboost_app import text
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, column, row
from glassboost_app.widgets.magnifier import outer_window, popup_menu

# Words, or the theme's colours: one for a dot, several for a ramp.
LegendItem = Sequence[str]


class Legend(QWidget):
    """A line of labels, coloured dots and colour ramps."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[tuple[LegendItem, float]] = []

    def set_items(self, *items: LegendItem) -> None:
        self._items = [
            (item, paint.width_of(item) + 6 if isinstance(item, str) else 16 if len(item) == 1 else 42)
            for item in items
        ]
        self.setFixedSize(round(sum(width for _, width in self._items)), 18)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left = 0.0
            for item, width in self._items:
                if isinstance(item, str):
                    paint.write(painter, QRectF(left, 0, width, 18), item)
                elif len(item) == 1:
                    paint.dot(painter, QPointF(left + 8, 9), 3.5, theme.color(item[0]))
                else:
                    ramp = QLinearGradient(left, 0, left + width - 6, 0)
                    ramp.setStops([(at / (len(item) - 1), theme.color(name)) for at, name in enumerate(item)])
                    painter.fillRect(QRectF(left, 6, width - 6, 6), ramp)
                left += width


class Switch(Button):
    """A link-style button that toggles between two ways to show a chart.

    `on` and `off` are the button's text and tooltip when a click would turn it on, and off.
    """

    def __init__(self, on: tuple[str, str], off: tuple[str, str], changed: Callable[[], object]) -> None:
        super().__init__(*on, self._flip, role="link")
        self.is_on, self._labels, self._changed = False, (on, off), changed

    def _flip(self) -> None:
        self.is_on = not self.is_on
        self.relabel(*self._labels[self.is_on])
        self._changed()


class ChartMenuProvider(QObject):
    """The base class of what supplies the charts' menus. A chart finds it among its window's children."""

    def fill(self, menu: QMenu, chart: "Chart") -> None:
        """Add the actions for a chart to its menu."""
        raise NotImplementedError


class Chart(QFrame):
    """A card with a title, a caption that gives the unit and the rows, a legend, and a body or a message.

    A subclass has a `show_...` method that stores its data and calls `present`. It implements `redraw` and
    `table`, and may implement `tip`.
    """

    expand_requested = Signal()
    stroke = 1.0  # multiplies the width of its curves, for a projector
    has_legend = True
    TITLE_ROOM = 130  # pixels; the legend goes rather than leave a long title less

    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(title)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setMinimumSize(260, 125)
        self.body = body
        self.title, self.caption, self.legend = Label(title, "title"), Label(role="caption"), Legend()
        self.message = Label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setContentsMargins(30, 0, 30, 24)
        self.expand_button = Button("", "Fill the page with this chart", self.expand_requested.emit, "expand")
        self.expand_button.hide()  # until a ChartGrid takes the chart
        self.export_button = Button("", "Copy or save this chart, or its data", self._on_export_click, "save")
        self.export_button.setEnabled(False)
        self.tools = row(self.legend, self.export_button, self.expand_button, spacing=4)
        self._default_title = title
        self._stack = QStackedLayout()
        heading = row(self.title, self.tools, grow=self.title)
        self._layout = column(heading, self.caption, 5, spacing=0, margins=(14, 9, 10, 8))
        self.setLayout(self._layout)
        self._layout.addLayout(self._stack, 1)
        self._stack.addWidget(self.message)
        self._stack.addWidget(body)
        body.installEventFilter(self)
        theme.changed.connect(self.redraw_if_shown)

    @property
    def has_picture(self) -> bool:
        """Whether the body is shown, rather than a message."""
        return self._stack.currentWidget() is self.body

    def add_footer(self, widget: QWidget) -> None:
        self._layout.addWidget(widget)

    def retitle(self, title: str) -> None:
        self.title.setText(title)
        self.setAccessibleName(title)

    def show_message(self, message: str) -> None:
        """Show a message in place of the body, such as what to do next."""
        self.retitle(self._default_title)
        self.caption.clear()
        self.legend.set_items()
        self.message.setText(message)
        self._stack.setCurrentWidget(self.message)
        self.export_button.setEnabled(False)

    def present(self, caption: str, legend: Sequence[LegendItem] = (), title: str = "") -> None:
        """Show the body with this caption, legend and title, and redraw it."""
        self.retitle(title or self._default_title)
        self.caption.setText(caption)
        self.legend.set_items(*legend)
        self._stack.setCurrentWidget(self.body)
        self.export_button.setEnabled(True)
        self.redraw_if_shown()

    def redraw(self) -> None:
        """Lay out the body. It is called by `present`, and when the theme or the size changes."""
        raise NotImplementedError

    def tip(self, position: QPointF) -> Sequence[str]:
        """Return the lines of the tooltip at a point of the body, as plain text."""
        return ()

    def table(self) -> pd.DataFrame:
        """Return the chart's numbers, which the user can save as CSV."""
        raise NotImplementedError

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._open_menu(event.globalPos())

    def _on_export_click(self) -> None:
        self._open_menu(self.export_button.mapToGlobal(self.export_button.rect().bottomLeft()))

    def _open_menu(self, position: QPoint) -> None:
        if self.has_picture and (provider := outer_window(self).findChild(ChartMenuProvider)):
            menu = popup_menu(self)
            provider.fill(menu, self)
            menu.popup(position)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), text.tooltip(*self.tip(QPointF(event.pos()))), self.body)
            return True
        if isinstance(event, QContextMenuEvent):  # a graphics view would keep it to itself
            self.contextMenuEvent(event)
            return True
        if event.type() == QEvent.Type.Resize and watched is self.body:
            self.redraw_if_shown()
        return False

    def redraw_if_shown(self) -> None:
        """Redraw the body unless a message replaces it, and hide the legend if it does not fit."""
        if self.has_picture:
            title = min(paint.width_of(self.title.text(), 13, bold=True), self.TITLE_ROOM)
            items = (self.tools.itemAt(at) for at in range(self.tools.count()))
            others = (each for each in items if each and each.widget() not in (self.legend, self.caption))
            tools = sum(
                each.sizeHint().width() + self.tools.spacing() for each in others if not each.isEmpty()
            )
            fits = title + 8 + self.legend.width() + tools < self.body.width()
            self.legend.setVisible(self.has_legend and fits)
            self.redraw()

"""The widget that magnifies the pages, and the functions that look through it.

A magnified widget is drawn in a graphics scene, where Qt takes it for a window of its own. So code that needs
the real window, the focus or a popup asks the functions here, which work at any magnification.
"""

from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QFontMetrics, QKeyEvent, QPainter, QResizeEvent, QTransform
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QGraphicsProxyWidget,
    QGraphicsScene,
    QGraphicsView,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from glassboost_app.theme import TEXT_PIXELS, theme
from glassboost_app.widgets.focus import step_focus

ITEM_HEIGHT = 24  # pixels, as in style.qss
_TABS = (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)


class _SceneView(QGraphicsView):
    """Shows the one widget of its `proxy`."""

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.setRenderHints(QPainter.RenderHint.TextAntialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        self.setScene(QGraphicsScene(self))
        self.proxy = QGraphicsProxyWidget()
        self.scene().addItem(self.proxy)

    def event(self, event: QEvent) -> bool:
        """Pass Tab to the widget that has the focus, and leave the view after its last control."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in _TABS:
            content = self.proxy.widget()
            QApplication.sendEvent(content.focusWidget() or content, event)
            is_forwards = event.key() == Qt.Key.Key_Tab and not event.modifiers()
            if not event.isAccepted():
                self.window().focusNextChild() if is_forwards else self.window().focusPreviousChild()
                if self.hasFocus():  # there is nothing else in the window
                    step_focus(content, None, is_forwards)
            event.accept()
            return True
        return super().event(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            step_focus(self.proxy.widget(), None, event.reason() == Qt.FocusReason.TabFocusReason)


class Magnifier(QWidget):
    """Shows `content` larger or smaller, laid out so that it still fills the same area.

    Text and charts are drawn at the screen's own resolution, so they stay sharp. At the normal size the
    content is an ordinary child widget, which is quicker to paint and open to screen readers.
    """

    zoomed = Signal()

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.content, self.zoom = content, 1.0
        self.view: _SceneView | None = None  # made when it is first needed
        self._wanted, self._least = 1.0, QSize(1, 1)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(content)
        content.installEventFilter(self)

    def magnify(self, wanted: float, least: QSize) -> None:
        """Magnify by `wanted`, or by less if the content would be laid out in less than the size `least`."""
        self._wanted, self._least = wanted, least
        if (wanted != 1) != self.is_magnifying:
            focused = focused_widget()
            if focused and self.content.isAncestorOf(focused):
                focused.clearFocus()  # or hiding it would pass the focus on
            else:
                focused = None
            self._enter_scene() if wanted != 1 else self._leave_scene()
            self._fit()
            self.content.show()
            if focused:
                give_focus(focused)
        self._fit()

    @property
    def is_magnifying(self) -> bool:
        return self.content.graphicsProxyWidget() is not None

    def most(self, least: QSize) -> float:
        """Return the greatest magnification at which the content is laid out in the size `least`."""
        least = least.expandedTo(self.content.minimumSizeHint())
        return min(self.width() / least.width(), self.height() / least.height())

    def minimumSizeHint(self) -> QSize:
        return self.content.minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # the content may need more room than it did
            self._fit()
        return False

    def _enter_scene(self) -> None:
        if self.view is None:
            self.view = _SceneView()
            self._layout.addWidget(self.view)
        self._layout.removeWidget(self.content)
        # A scene takes only windows. This one keeps its parent, since a new parent would style every widget
        # again. With the second flag, lists open as real windows, which the scene's edge does not cut off.
        self.content.setWindowFlags(Qt.WindowType.Window | Qt.WindowType.BypassGraphicsProxyWidget)
        self.content.hide()  # until it has its new size
        self.view.proxy.setWidget(self.content)
        self.view.show()
        self.view.setGeometry(self.rect())

    def _leave_scene(self) -> None:
        assert self.view
        self.content.hide()
        self.view.proxy.setWidget(None)  # type: ignore[arg-type]
        self.content.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen, False)
        self.content.setWindowFlags(Qt.WindowType.Widget)
        self.content.setMinimumSize(0, 0)  # as a window, it was given its layout's
        self.view.hide()
        self._layout.addWidget(self.content)
        self.content.setGeometry(self.rect())

    def _fit(self) -> None:
        before, self.zoom = self.zoom, 1.0
        if self.view and self.is_magnifying:
            self.zoom = zoom = min(self._wanted, self.most(self._least))
            width, height = self.width() / zoom, self.height() / zoom
            self.view.proxy.resize(int(width) + 1, int(height) + 1)
            self.view.setSceneRect(0, 0, width - 1, height - 1)
            self.view.setTransform(QTransform.fromScale(zoom, zoom))
        if self.zoom != before:
            self.zoomed.emit()


def _view_of(widget: QWidget) -> QGraphicsView | None:
    """Return the view that magnifies a widget, if one does."""
    proxy = widget.window().graphicsProxyWidget()
    return proxy.scene().views()[0] if proxy else None


def outer_window(widget: QWidget) -> QWidget:
    """Return the window on the screen that shows a widget."""
    return (_view_of(widget) or widget).window()


def focused_widget() -> QWidget | None:
    """Return the widget that gets what the user types."""
    widget = QApplication.focusWidget()
    content = widget.proxy.widget() if isinstance(widget, _SceneView) else None
    return content.focusWidget() if content else widget


def give_focus(widget: QWidget) -> None:
    """Move the keyboard's focus to a widget, from anywhere in its window."""
    if view := _view_of(widget):
        view.setFocus()
    widget.setFocus()


def set_text_size(widget: QWidget, zoom: float) -> None:
    """Magnify only the text of a widget that is not in the scene, and of its children."""
    sheet = "" if zoom == 1 else f"* {{ font-size: {round(TEXT_PIXELS * zoom)}px; }}"
    if sheet != widget.styleSheet():
        widget.setStyleSheet(sheet)


def zoom_of(widget: QWidget) -> float:
    """Return how much a widget is magnified."""
    view = _view_of(widget)
    return view.transform().m11() if view else 1.0


class MagnifiedItems(QStyledItemDelegate):
    """Draws the items of a widget's popup list as large as the widget's own text."""

    def __init__(self, owner: QWidget) -> None:
        super().__init__(owner)
        self._owner = owner

    def initStyleOption(self, option: QStyleOptionViewItem, index: Any) -> None:
        super().initStyleOption(option, index)
        option.font = theme.font(round(TEXT_PIXELS * zoom_of(self._owner)))
        option.fontMetrics = QFontMetrics(option.font)

    def sizeHint(self, option: QStyleOptionViewItem, index: Any) -> QSize:
        return QSize(super().sizeHint(option, index).width(), round(ITEM_HEIGHT * zoom_of(self._owner)))


def keep_on_screen(popup: QWidget, owner: QWidget) -> None:
    """Move a magnified widget's open list onto the screen, which Qt does only at the normal size."""
    if view := _view_of(owner):
        screen, area = view.screen().availableGeometry(), popup.geometry()
        if area.bottom() > screen.bottom():
            area.moveBottom(owner.mapToGlobal(QPoint()).y() - 1)
        area.moveRight(min(area.right(), screen.right()))
        popup.setGeometry(area.intersected(screen))


def popup_menu(widget: QWidget) -> QMenu:
    """Return an empty menu for a widget, in text of the same size. It deletes itself when it closes."""
    menu = QMenu(outer_window(widget))
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    set_text_size(menu, zoom_of(widget))
    return menu

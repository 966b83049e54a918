"""Tab order that follows reading order. Qt's own order is the one in which the widgets were made."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QWidget


def order_tab_stops(window: QWidget) -> None:
    """Make the Tab key visit a window's visible controls in reading order."""
    for earlier, later in pairwise(_stops(window)):
        QWidget.setTabOrder(earlier, later)


def step_focus(widget: QWidget, current: QWidget | None, forwards: bool) -> bool:
    """Focus the control in a widget after or before `current`, or the first or last for None.

    Return whether there is one. It is for a magnified widget, in which Qt's own order ends at random.
    """
    stops = [each for each in _stops(widget) if each.isEnabled()][:: 1 if forwards else -1]
    places = [
        at for at, each in enumerate(stops, 1) if each is current or each.isAncestorOf(current or widget)
    ]
    for following in stops[max(places, default=0) :][:1]:
        following.setFocus(Qt.FocusReason.TabFocusReason)
        return True
    return False


def _stops(widget: QWidget) -> Iterator[QWidget]:
    """Yield the controls in a widget that take the focus, in reading order."""
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
        if not widget.layout():  # its children are its own parts, such as a spin box's text
            return
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    for child in _in_reading_order([each for each in children if each.isVisible() and not each.isWindow()]):
        yield from _stops(child)


def _in_reading_order(widgets: list[QWidget]) -> list[QWidget]:
    """Sort widgets by recursively splitting them into rows or, where no row divides them, into columns."""
    for start, end in ((QRect.top, QRect.bottom), (QRect.left, QRect.right)):
        widgets = sorted(widgets, key=lambda each: start(each.geometry()))
        for cut in range(1, len(widgets)):
            if max(end(each.geometry()) for each in widgets[:cut]) < start(widgets[cut].geometry()):
                return _in_reading_order(widgets[:cut]) + _in_reading_order(widgets[cut:])
    return widgets

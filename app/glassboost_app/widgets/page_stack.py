"""The widget that shows one of the window's pages at a time."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget


class PageStack(QWidget):
    """Gives its whole area to one page, and hides the others.

    It has no layout. A QStackedWidget measures all of its pages again whenever a widget in one is shown or
    hidden, which stalls the window.
    """

    def __init__(self, first: QWidget) -> None:
        super().__init__()
        self.current = first
        first.setParent(self)

    def add(self, page: QWidget) -> None:
        page.setParent(self)
        page.hide()

    def show_page(self, page: QWidget) -> None:
        self.current.hide()
        self.current = page
        page.setGeometry(self.rect())
        page.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.current.setGeometry(self.rect())

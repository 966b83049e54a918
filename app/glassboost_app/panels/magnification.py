"""The View menu's text size and presentation, which work on every page."""

import math
from functools import partial

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtWidgets import QToolTip

from glassboost_app.panels.header import HeaderBar
from glassboost_app.panels.menus import Menus
from glassboost_app.state.display import TEXT_SIZES
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import TEXT_PIXELS, theme
from glassboost_app.widgets.magnifier import Magnifier

# The sizes that are laid out, in pixels before they are magnified.
SMALLEST_PAGE = QSize(920, 460)
PRESENTED_PAGE = QSize(1120, 590)
SLIDE = QSize(920, 520)


class Magnification(QObject):
    """Makes the window follow the project's `Display`, and adds the commands that change it to the menu."""

    def __init__(self, project: OpenProject, magnifier: Magnifier, header: HeaderBar, menus: Menus) -> None:
        super().__init__(magnifier)
        self._project, self._display = project, project.display
        self._magnifier, self._header, self._window = magnifier, header, magnifier.window()
        self._state_before: Qt.WindowState | None = None  # the window's, while a presentation lasts
        add = partial(menus.add, menus.view)
        menus.view.addSeparator()
        add("&Larger text", partial(self._step, 1), "Ctrl++ Ctrl+=")
        add("S&maller text", partial(self._step, -1), "Ctrl+-")
        add("&Usual text size", partial(self._choose, None), "Ctrl+0")
        self.present = add("Pr&esent", self._toggle_presenting, "F5 Shift+F5")
        self.present.setCheckable(True)
        self._display.changed.connect(self._apply)
        magnifier.zoomed.connect(self._follow_zoom)
        self._apply()

    def _toggle_presenting(self) -> None:
        self._display.present(not self._display.is_presenting)

    @property
    def _least(self) -> QSize:
        return SLIDE if self._display.is_slide else SMALLEST_PAGE

    def _step(self, direction: int) -> None:
        """Choose the next larger (1) or smaller (−1) size than the one in view."""
        shown, most = (
            round(100 * zoom) for zoom in (self._magnifier.zoom, self._magnifier.most(self._least))
        )
        further = [size for size in TEXT_SIZES[::direction] if (size - shown) * direction > 0]
        can_change = further and (direction < 0 or shown < most)
        self._choose(further[0] if can_change else self._display.text_size)

    def _choose(self, size: int | None) -> None:
        self._display.set_text_size(size)
        shown, most = self._magnifier.zoom, self._magnifier.most(self._least)
        limit = ", the largest that fits this window" * (shown >= most)
        self._project.notice.emit(f"Text size: {shown:.0%}{limit}")

    def _apply(self) -> None:
        display, window = self._display, self._window
        self.present.setChecked(display.is_presenting)
        self._header.setHidden(display.is_slide)
        if display.is_presenting and self._state_before is None:
            self._state_before = window.windowState()
            window.setWindowState(self._state_before | Qt.WindowState.WindowFullScreen)
        elif not display.is_presenting and self._state_before is not None:
            window.setWindowState(self._state_before)
            self._state_before = None
        if display.text_size:
            self._magnifier.magnify(display.text_size / 100, self._least)
        else:
            self._magnifier.magnify(math.inf, SLIDE if display.is_slide else PRESENTED_PAGE)

    def _follow_zoom(self) -> None:
        self._header.magnify(self._magnifier.zoom)
        QToolTip.setFont(theme.font(round(TEXT_PIXELS * self._magnifier.zoom)))

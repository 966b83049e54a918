"""The main window: a header, the pages, the run controls and the latest message."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QFrame, QLayout, QMainWindow

from glassboost_app.pages.page import Page
from glassboost_app.pages.start import StartPage
from glassboost_app.panels.header import HeaderBar
from glassboost_app.panels.magnification import Magnification
from glassboost_app.panels.match_note import MatchNote
from glassboost_app.panels.menus import Menus
from glassboost_app.panels.run_bar import RunBar
from glassboost_app.state.opener import Request
from glassboost_app.state.preferences import Preferences
from glassboost_app.state.project import OpenProject
from glassboost_app.state.recovery import Recovery
from glassboost_app.widgets.basics import column, finish_typing, frame
from glassboost_app.widgets.files import dropped_file, take_drop
from glassboost_app.widgets.focus import order_tab_stops, step_focus
from glassboost_app.widgets.keys import native
from glassboost_app.widgets.magnifier import Magnifier
from glassboost_app.widgets.messages import FloatingMessage
from glassboost_app.widgets.page_stack import PageStack

SMALLEST_PAGE = QSize(780, 400)  # so that the run bar stays on a 1920 × 1080 screen at 200%
FIRST_SIZE = QSize(1440, 900)
WINDOW_FRAME = QSize(16, 48)  # room for the title bar and borders, whose size is not known before they show
OPENING_PAGES = ("Data", "Train")  # where a table opens


def _import_pages() -> tuple[type[Page], ...]:
    """Import the page classes. It is slow, since they import pandas and pyqtgraph, so a job does it."""
    from glassboost_app.pages.tabs import PAGES

    return PAGES


class _Content(QFrame):
    """All that lies under the header. While it is magnified, its events do not rise to the window."""

    def __init__(self, window: "Window", layout: QLayout) -> None:
        super().__init__()
        self._window = window
        self.setProperty("role", "backdrop")
        self.setAcceptDrops(True)
        self.setLayout(layout)

    def focusNextPrevChild(self, next: bool) -> bool:
        if self.isWindow():
            return step_focus(self, self.focusWidget(), next)
        return super().focusNextPrevChild(next)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self._window.dragEnterEvent(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._window.dragLeaveEvent(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self._window.dropEvent(event)


class Window(QMainWindow):
    """The application's only main window.

    It appears at once with the start page. The other pages are imported in a job. Each is built when it is
    first wanted, a few widgets at a time, so that the window stays responsive.
    """

    def __init__(self, preferences: Preferences, recovery_folder: Path | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.project = project = OpenProject(preferences, self)
        self.menus = menus = Menus(project, self)
        self.header, self.run_bar = HeaderBar(project, menus), RunBar(project, menus.save)
        menus.run.addActions(list(self.run_bar.commands))
        self.start_page = StartPage(project, menus.open_table, menus.paste, menus.open_model)
        self._stack = PageStack(self.start_page)
        self._stack.setMinimumSize(SMALLEST_PAGE)
        self.match_note = MatchNote(project, menus.open_table)
        self._notes = frame(column(self.match_note))
        content = _Content(self, column(self._notes, self._stack, self.run_bar, spacing=0, grow=self._stack))
        self.magnifier = Magnifier(content)
        self.setCentralWidget(frame(column(self.header, self.magnifier, spacing=0, grow=self.magnifier)))
        self.messages = FloatingMessage(content)
        self.header.tabs.hide()
        self.run_bar.hide()
        self.start_page.setFocus()  # not on Cancel, where a stray Space would drop the file
        self.pages: dict[str, Page] = {}
        self._unbuilt: dict[str, Iterator[None]] = {}  # by title, the steps of a page that nobody has wanted
        self._building: dict[str, Iterator[None]] = {}
        self._may_close = False
        self._builder = QTimer(self, interval=1)
        self._builder.timeout.connect(self._build_a_little)

        project.problem.connect(self.messages.show_problem)
        project.notice.connect(self.messages.show_notice)
        project.message_expired.connect(self.messages.hide)
        project.page_wanted.connect(self.show_page)
        project.opener.needs_options.connect(self._ask_for_options)
        project.run_started.connect(self._watch_run)
        project.engine.imported.connect(self._add_tabs)
        project.document.changed.connect(self._show_title)
        self._show_title()
        self.recovery = Recovery(project, recovery_folder) if recovery_folder else None
        if self.recovery:
            self.recovery.found.connect(partial(menus.save_dialogs.offer, self.recovery))
        if not self.restoreGeometry(preferences.get("geometry", QByteArray())):
            self._take_first_size()
        Magnification(project, self.magnifier, self.header, menus)

    def _take_first_size(self) -> None:
        """Choose a size that leaves the foot of the window on the screen. A small screen is filled."""
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize() - WINDOW_FRAME))
        if self.height() < FIRST_SIZE.height():
            self.setWindowState(Qt.WindowState.WindowMaximized)

    def start(self) -> None:
        """Begin the slow work. Call it once the window is on screen."""
        self.project.engine.start(_import_pages)
        if self.recovery:
            self.recovery.start()

    def show_page(self, title: str) -> None:
        """Switch to the page with this title, as soon as it has been built."""
        if self.pages and title not in self.pages:  # a project file can name any page
            title = "Train"
        self.project.page = title
        if not self.pages:
            return
        page = self.pages[title]
        self.header.tabs.setCurrentIndex(list(self.pages).index(title))
        self.prepare_page(title)
        if page.is_built:
            self.header.tabs.show()
            for part in (self.run_bar, self._notes):
                part.setVisible(not page.stands_alone)
            self.run_bar.offer_members(page.shows_members)
            self.project.display.offer_slides(page.has_slides)
            if self._stack.current is not page:
                self.header.tabs.setFocus()  # or Qt hands the keyboard to whichever control was made first
                self._stack.show_page(page)

    def prepare_page(self, title: str) -> None:
        """Begin to build the page with this title, unless that has been done."""
        if title in self._unbuilt:
            self._building[title] = self._unbuilt.pop(title)
            self._builder.start()

    @property
    def is_built(self) -> bool:
        """Whether the opening pages, and every other that has been wanted, have their widgets."""
        return bool(self.pages) and not self._building

    def _add_tabs(self, kinds: tuple[type[Page], ...]) -> None:
        from glassboost_app.plots.export import Exporter

        Exporter(self.project, self)
        self.menus.view.addSeparator()
        for index, kind in enumerate(kinds):
            self.pages[kind.title] = page = kind(self.project)
            self._unbuilt[kind.title] = self._build(page)
            self._stack.add(page)
            self.header.tabs.addTab(kind.title)
            self.header.tabs.setTabToolTip(index, f"{kind.about} ({native(f'Ctrl+{index + 1}')})")
            self.menus.add(self.menus.view, kind.title, partial(self._switch, index), f"Ctrl+{index + 1}")
        self.menus.add(self.menus.view, "Next page", partial(self._switch_by, 1), "Ctrl+Tab")
        self.menus.add(self.menus.view, "Previous page", partial(self._switch_by, -1), "Ctrl+Shift+Tab")
        self.header.tabs.currentChanged.connect(self._switch)
        for title in OPENING_PAGES:
            self.prepare_page(title)
        if self.project.page:
            self.show_page(self.project.page)

    def _build(self, page: Page) -> Iterator[None]:
        yield from page.construct()
        if page.title in OPENING_PAGES and page.title != self.project.page:
            page.resize(self._stack.size())
            page.grab()  # a first painting takes twice as long, and would compete with a new table's jobs
            yield

    def _build_a_little(self) -> None:
        """Take one step of building the pages, starting with the page that the user is waiting for."""
        wanted = self.project.page
        title = wanted if wanted in self._building else next(iter(self._building))
        if next(self._building[title], "done") != "done":
            return
        del self._building[title]
        if not self._building:
            self._builder.stop()
            self.project.engine.load()
        if title == wanted:
            self.show_page(title)

    def _switch(self, index: int) -> None:
        if not self.header.tabs.isHidden():
            self.show_page(list(self.pages)[index])

    def _switch_by(self, by: int) -> None:
        self._switch((self.header.tabs.currentIndex() + by) % len(self.pages))

    def _watch_run(self) -> None:
        """Switch to the Train page when a run starts, unless the current page shows runs too."""
        if not self.pages[self.project.page].shows_runs:
            self.show_page("Train")

    def _show_title(self) -> None:
        document = self.project.document
        name = document.name.replace("[*]", "[*][*]")  # Qt's mark for where the star goes
        self.setWindowTitle(f"{name}[*] – Glassboost" if name else "Glassboost")
        self.setWindowModified(document.is_unsaved)

    def _ask_for_options(self, request: Request, problem: str) -> None:
        from glassboost_app.panels.import_dialog import ImportDialog

        ImportDialog(self.project, request, self, problem).open()

    def focusNextPrevChild(self, next: bool) -> bool:
        order_tab_stops(self)
        return super().focusNextPrevChild(next)

    def event(self, event: QEvent) -> bool:
        """Paint in a turn of its own, so that input need not wait for both some work and its painting."""
        if event.type() == QEvent.Type.UpdateRequest:
            self.project.jobs.later(self._paint)
            return True
        return super().event(event)

    def _paint(self) -> None:
        super().event(QEvent(QEvent.Type.UpdateRequest))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """End a presentation on an Escape that no editor, list or expanded chart has used."""
        if event.key() == Qt.Key.Key_Escape:
            self.project.display.present(False)
        super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_file(event.mimeData()):
            event.acceptProposedAction()
            self.start_page.highlight_drop_target(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.start_page.highlight_drop_target(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.start_page.highlight_drop_target(False)
        if path := take_drop(event):
            self.project.open(path)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        finish_typing()
        document = self.project.document
        if (self.project.jobs.job_worth_keeping or document.is_unsaved) and not self._may_close:
            event.ignore()
            return document.unless_work_is_lost(self.close_without_asking)
        self.project.display.present(False)
        self.project.preferences.set("geometry", self.saveGeometry())
        self.hide()  # at once, though a job may take a moment to end
        self.project.close()
        if self.recovery:
            self.recovery.end()

"""The one window: a header, a message bar, the pages and the run controls."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QMimeData, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from glassboost_app.pages.page import Page
from glassboost_app.pages.start import StartPage
from glassboost_app.panels.header import Header
from glassboost_app.panels.menus import Menus
from glassboost_app.panels.run_bar import RunBar
from glassboost_app.state.opener import Request
from glassboost_app.state.preferences import Preferences
from glassboost_app.state.project import Project
from glassboost_app.widgets.basics import column, frame
from glassboost_app.widgets.messages import MessageBar


def _import_pages() -> tuple[type[Page], ...]:
    """With them come pandas and pyqtgraph, for which the window does not wait."""
    from glassboost_app.pages.tabs import PAGES

    return PAGES


class Window(QMainWindow):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.setWindowTitle("Glassboost")
        self.setAcceptDrops(True)
        self.project = project = Project(preferences, self)
        self.menus = menus = Menus(project, self)
        self.header, self.messages, self.run_bar = (
            Header(project, menus),
            MessageBar(),
            RunBar(project, menus.save),
        )
        menus.run.addActions(list(self.run_bar.commands))
        self.start_page = StartPage(project, menus.open_table, menus.paste, menus.open_model)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.start_page)
        parts = (self.header, self.messages, self._stack, self.run_bar)
        self.setCentralWidget(frame(column(*parts, spacing=0, grow=self._stack)))
        self.header.tabs.hide()
        self.run_bar.hide()
        self._kinds: dict[str, type[Page]] = {}
        self._pages: dict[str, Page] = {}

        project.problem.connect(self.messages.show_problem)
        project.notice.connect(self.messages.show_notice)
        project.began.connect(self.messages.hide)
        project.page_wanted.connect(self.show_page)
        project.opener.needs_options.connect(self._ask_for_options)
        project.run_started.connect(self._watch_run)
        project.engine.imported.connect(self._add_tabs)
        if not self.restoreGeometry(preferences.get("geometry", QByteArray())):
            self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize()))

    def start(self) -> None:
        """Begin the slow work. Call it once the window is on screen."""
        self.project.engine.start(_import_pages)

    def page(self, title: str) -> Page:
        if title not in self._pages:
            self._pages[title] = self._kinds[title](self.project)
            self._stack.addWidget(self._pages[title])
        return self._pages[title]

    def show_page(self, title: str) -> None:
        self.header.tabs.setCurrentIndex(list(self._kinds).index(title))
        self.header.tabs.show()
        self.run_bar.show()
        self._stack.setCurrentWidget(self.page(title))

    def _add_tabs(self, pages: tuple[type[Page], ...]) -> None:
        self._kinds = {page.title: page for page in pages}
        self.menus.view.addSeparator()
        for number, title in enumerate(self._kinds, 1):
            self.header.tabs.addTab(title)
            self.menus.add(self.menus.view, title, partial(self._switch, number - 1), f"Ctrl+{number}")
        self.header.tabs.currentChanged.connect(self._switch)

    def _switch(self, index: int) -> None:
        if not self.header.tabs.isHidden():
            self.show_page(list(self._kinds)[index])

    def _watch_run(self) -> None:
        if isinstance(page := self._stack.currentWidget(), Page) and not page.shows_runs:
            self.show_page("Train")

    def _ask_for_options(self, request: Request, problem: str) -> None:
        from glassboost_app.panels.import_dialog import ImportDialog

        ImportDialog(self.project, request, self, problem).open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_file(event.mimeData()):
            event.acceptProposedAction()
            self.start_page.invite(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.start_page.invite(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.start_page.invite(False)
        if path := _dropped_file(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete it
            event.accept()
            self.project.open(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.project.preferences.set("geometry", self.saveGeometry())
        self.hide()  # at once, though a job may take a moment to end
        self.project.close()


def _dropped_file(data: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)

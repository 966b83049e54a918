"""The base class of the window's pages."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Tabs


class Page(QWidget):
    """A tab of the window. It is built when it is first wanted, and computes nothing while hidden.

    A subclass sets `title` and `about`, makes its widgets in `build`, and refreshes them through `watch`.
    """

    title = about = ""
    shows_runs = True  # if not, starting a run leaves the page
    shows_members = False  # of a bag, one at a time; if not, it shows the whole model
    stands_alone = False  # it has controls of its own, so the run bar is hidden
    has_slides = False  # while this is set, a presentation gives the page the whole screen

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.project = project
        self.is_built = False
        self._watchers: list[Watcher] = []
        self._waiting: list[Callable[[], object]] = []

    def build(self) -> Iterator[None]:
        """Make the widgets. Styling them is slow, so yield after every few: the window paints in between."""
        raise NotImplementedError

    def construct(self) -> Iterator[None]:
        """Take the steps of `build`, and then do what was waiting for the widgets."""
        yield from self.build()
        self.is_built = True
        while self._waiting:
            self._waiting.pop(0)()

    def once_built(self, action: Callable[[], object]) -> None:
        """Call `action` now if the widgets are there, and otherwise as soon as they are."""
        action() if self.is_built else self._waiting.append(action)

    def watch(self, refresh: Callable[[], None], *signals: SignalInstance) -> None:
        """Call `refresh` after any of the signals, at once if the page is in view, else when it next is."""
        watcher = Watcher(refresh, self)
        for signal in signals:
            signal.connect(watcher.notice)
        self._watchers.append(watcher)

    def reset_with_run(self, reset: Callable[[], None], data: Callable[[], object] = lambda: None) -> None:
        """Start afresh now, and whenever the selected run, its bag or `data()` changes, even while hidden.

        Every `LatestResult` in the page is cleared before `reset` is called, so a result for an earlier
        run never arrives. Call this before `watch`, so that the reset comes before the refresh.
        """
        subject: object = None

        def check() -> None:
            nonlocal subject
            run = self.project.selection.run
            before, subject = subject, (run, run and (run.revision, run.model and run.model.bag), data())
            if subject != before:
                for latest in self.findChildren(LatestResult):
                    latest.clear()
                reset()

        self.project.selection.changed.connect(check)
        self.project.setup.changed.connect(check)
        check()

    def remember_tab(self, tabs: Tabs) -> None:
        """Have the project remember which of these tabs is open. Call it once they are all there."""

        def note() -> None:
            self.project.views[self.title] = tabs.tabText(tabs.currentIndex())

        tabs.currentChanged.connect(note)
        self.watch(lambda: tabs.show_tab(self.project.views.get(self.title, "")), self.project.notes.replaced)

    def showEvent(self, event: QShowEvent) -> None:
        for watcher in self._watchers:
            if watcher.is_stale:
                watcher.notice()


class Watcher(QObject):
    """Calls a page's refresh function, or marks it as due if the page is hidden."""

    def __init__(self, refresh: Callable[[], None], page: Page) -> None:
        super().__init__(page)
        self._refresh, self._page = refresh, page
        self.is_stale = True

    def notice(self) -> None:
        self.is_stale = not self._page.isVisible()
        if not self.is_stale:
            self._refresh()

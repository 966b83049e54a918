"""The Tune page."""

from collections.abc import Iterator

from PySide6.QtWidgets import QStackedLayout

from glassboost_app.pages.page import Page
from glassboost_app.panels.tune.elimination import EliminationView
from glassboost_app.panels.tune.folds import FoldsView
from glassboost_app.panels.tune.search import SearchView
from glassboost_app.widgets.basics import Tabs, column, frame, row


class TunePage(Page):
    """Searches for better settings or fewer columns, or cross-validates the current ones."""

    title = "Tune"
    about = "Search for better settings or fewer columns, or cross-validate"
    shows_runs = False
    stands_alone = True

    def build(self) -> Iterator[None]:
        self.tabs = Tabs("Views", "Search for better settings or fewer columns, or check the current ones")
        stack = QStackedLayout()
        bar = frame(row(self.tabs, None, margins=(12, 6, 14, 7)), "header")
        self.setLayout(column(bar, stack, spacing=0, grow=stack))
        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        self.search, self.folds = SearchView(self.project), FoldsView(self.project)
        self.elimination = EliminationView(self.project)
        for view in (self.search, self.folds, self.elimination):
            yield from view.build()
            stack.addWidget(view)
            self.tabs.addTab(view.title)
            self.watch(view.refresh, view.state.changed, self.project.setup.changed)
            yield
        self.remember_tab(self.tabs)

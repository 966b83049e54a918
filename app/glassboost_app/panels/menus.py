"""The menus, and the dialogs that they open."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QWidget

from glassboost_app import text
from glassboost_app.panels.save_model import MODEL_FILES, SaveModelDialog
from glassboost_app.state.project import Project
from glassboost_app.theme import theme
from glassboost_app.widgets.files import TABLE_FILES, ask_for_file
from glassboost_resources.samples import SAMPLES

Keys = QKeySequence.StandardKey
THEMES = {"system": "As the &system is", "light": "&Light", "dark": "&Dark"}


class Menus(QMenuBar):
    def __init__(self, project: Project, window: QWidget) -> None:
        super().__init__(window)
        self._project, self._window = project, window
        self.file, self.run, self.view = map(self.addMenu, ("&File", "&Run", "&View"))
        self.open_table = self.add(self.file, "&Open a table…", self._open_table, Keys.Open)
        self.paste = self.add(self.file, "&Paste a table", self._paste, Keys.Paste)
        self.open_model = self.add(self.file, "Open a &model…", self._open_model, "Ctrl+Shift+O")
        self.recent = self.file.addMenu("Open &recent")
        samples = self.file.addMenu("Open a s&ample")
        for sample in SAMPLES:
            self.add(samples, sample.title, partial(project.open, sample.path, sample.target))
        self.file.addSeparator()
        self.save = self.add(
            self.file, "&Save the model…", lambda: SaveModelDialog(project, window).open(), Keys.Save
        )
        self.file.addSeparator()
        self.add(self.file, "&Quit", window.close, "Ctrl+Q")
        self.file.aboutToShow.connect(self._list_recent)

        selection = project.selection
        self.add(self.view, "&Previous round", lambda: selection.select_round(selection.round - 1), "Left")
        self.add(self.view, "&Next round", lambda: selection.select_round(selection.round + 1), "Right")
        self.view.addSeparator()
        themes, group = self.view.addMenu("&Theme"), QActionGroup(self)
        for name, label in THEMES.items():
            action = group.addAction(self.add(themes, label, partial(self._choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.choice)

    def add(self, menu: QMenu, label: str, work: Callable[[], object], keys: str | Keys = "") -> QAction:
        action = QAction(label, menu, shortcut=QKeySequence(keys))
        action.triggered.connect(lambda: work())
        menu.addAction(action)
        return action

    def _open_table(self) -> None:
        folder = self._project.preferences.folder
        ask_for_file(self._window, "Open a table", folder, TABLE_FILES, self._project.open)

    def _open_model(self) -> None:
        folder, kinds = self._project.preferences.folder, [MODEL_FILES, "All files (*)"]
        ask_for_file(self._window, "Open a model", folder, kinds, self._project.open_model)

    def _paste(self) -> None:
        self._project.paste(QApplication.clipboard().text())

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._project.preferences.recent_files:
            self.add(self.recent, text.without_mnemonic(path.name), partial(self._project.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())

    def _choose_theme(self, name: str) -> None:
        self._project.preferences.set("theme", name)
        theme.choose(name)

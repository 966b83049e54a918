"""The menus, and the dialogs that they open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QWidget

from glassboost.data import SUFFIXES
from glassboost_app import text
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.panels.export_report import ask_for_report
from glassboost_app.panels.help import TOPICS, HelpDialog
from glassboost_app.panels.save_dialogs import PROJECT_FILES, SaveDialogs
from glassboost_app.panels.save_model import MODEL_FILES, SaveModelDialog
from glassboost_app.state.document import PROJECT_SUFFIX
from glassboost_app.state.project import MODEL_SUFFIX, OpenProject
from glassboost_app.theme import theme
from glassboost_app.widgets.basics import as_command
from glassboost_app.widgets.files import TABLE_FILES, ask_for_file
from glassboost_app.widgets.keys import sequences
from glassboost_resources.samples import SAMPLES

Keys = QKeySequence.StandardKey
THEMES = {"system": "As the &system is", "light": "&Light", "dark": "&Dark"}
MODELS = (MODEL_SUFFIX, ".json", ".ubj", ".txt", ".model")
ANY_FILES = f"Tables, projects and models (*{' *'.join(dict.fromkeys((PROJECT_SUFFIX, *MODELS, *SUFFIXES)))})"
ANY_MODELS = f"Models of Glassboost, XGBoost, LightGBM and CatBoost (*{' *'.join(MODELS)})"


class Menus(QMenuBar):
    """The File, Run, View and Help menus."""

    def __init__(self, project: OpenProject, window: QWidget) -> None:
        super().__init__(window)
        self._project, self._window = project, window
        self.file, self.run, self.view = map(self.addMenu, ("&File", "&Run", "&View"))
        self.save_dialogs = save_dialogs = SaveDialogs(project, window)
        self.add(
            self.file, "&New project…", partial(project.document.unless_work_is_lost, self._new), Keys.New
        )
        self.open_table = self.add(self.file, "&Open a table or project…", self._open, Keys.Open)
        self.paste = self.add(self.file, "&Paste a table", self._paste, Keys.Paste)
        self.open_model = self.add(self.file, "Open a &model…", self._open_model, "Ctrl+Shift+O")
        self.recent = self.file.addMenu("Open &recent")
        samples = self.file.addMenu("Open a s&ample")
        for sample in SAMPLES:
            self.add(samples, sample.title, partial(project.open, sample.path, sample.target))
        self.file.addSeparator()
        self.save_project = self.add(self.file, "&Save the project", save_dialogs.save, Keys.Save)
        self.save_project_as = self.add(
            self.file, "Save the pro&ject as…", save_dialogs.save_as, "Ctrl+Shift+S"
        )
        self.file.addSeparator()
        self.save = self.add(
            self.file, "Sa&ve the model…", lambda: SaveModelDialog(project, window).open(), "Ctrl+M"
        )
        self.export = self.add(
            self.file, "&Export the model…", lambda: ExportDialog(project, window).open(), "Ctrl+Shift+E"
        )
        report = partial(ask_for_report, project, window)
        self.report = self.add(self.file, "Export the repor&t…", report, "Ctrl+Shift+R")
        self.script = self.add(self.file, "&Copy as Python", project.document.write_script, "Ctrl+Shift+C")
        self.file.addSeparator()
        leave = self.add(self.file, "&Quit", window.close, "Ctrl+Q")
        leave.setShortcuts([*leave.shortcuts(), *QKeySequence.keyBindings(Keys.Close)])
        self.file.aboutToShow.connect(self._list_recent)

        selection = project.selection
        self._rounds = (
            self.add(
                self.view, "&Previous round", lambda: selection.select_round(selection.round - 1), "Left"
            ),
            self.add(self.view, "&Next round", lambda: selection.select_round(selection.round + 1), "Right"),
        )
        self.view.addSeparator()
        self.add(self.view, "&Full screen", self._toggle_full_screen, "F11")
        themes, group = self.view.addMenu("&Theme"), QActionGroup(self)
        for name, label in THEMES.items():
            action = group.addAction(self.add(themes, label, partial(self._choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.choice)
        self.help = self.addMenu("&Help")
        self.log_file: Path | None = None  # for About
        for title in TOPICS:
            self.add(self.help, title, partial(self._show_help, title), "F1" * (title == "Guide"))
        project.document.changed.connect(self._enable)
        project.display.changed.connect(self._enable)
        selection.changed.connect(self._enable)
        self._enable()

    def add(self, menu: QMenu, label: str, work: Callable[[], object], keys: str | Keys = "") -> QAction:
        """Add an action that calls `work` to a menu, and return it. Several keys have spaces between them."""
        action = QAction(label, menu)
        action.setShortcuts(sequences(keys) if isinstance(keys, str) else [QKeySequence(keys)])
        if keys:
            self._window.addAction(action)  # or the keys would do nothing while a slide hides the menus
        action.triggered.connect(as_command(work))
        menu.addAction(action)
        return action

    def _enable(self) -> None:
        run = self._project.selection.run
        self.export.setEnabled(bool(run and run.rounds))
        self.report.setEnabled(bool(run and run.rounds))
        self.script.setEnabled(bool(run and run.plan and run.rounds))
        for action in (self.save_project, self.save_project_as):
            action.setEnabled(self._project.document.can_be_saved)
        for action in self._rounds:
            action.setEnabled(not self._project.display.is_slide)  # there the arrows lead through the lesson

    def _new(self) -> None:
        folder, start = self._project.preferences.folder, self._project.start_afresh
        ask_for_file(self._window, "Choose the new project's table", folder, TABLE_FILES, start)

    def _open(self) -> None:
        folder, kinds = self._project.preferences.folder, [ANY_FILES, PROJECT_FILES, *TABLE_FILES]
        ask_for_file(self._window, "Open a table or project", folder, kinds, self._project.open)

    def _open_model(self) -> None:
        folder, kinds = self._project.preferences.folder, [ANY_MODELS, MODEL_FILES, "All files (*)"]
        ask_for_file(self._window, "Open a model", folder, kinds, self._project.open_model)

    def _paste(self) -> None:
        self._project.paste(QApplication.clipboard().text())

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._project.preferences.recent_files:
            self.add(self.recent, text.without_mnemonic(path.name), partial(self._project.open, path))
        self.recent.setEnabled(not self.recent.isEmpty())

    def _show_help(self, topic: str) -> None:
        dialog = self._window.findChild(HelpDialog) or HelpDialog(self.log_file, self._window)
        dialog.tabs.show_tab(topic)
        dialog.show()
        dialog.raise_()

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _choose_theme(self, name: str) -> None:
        self._project.preferences.set("theme", name)
        theme.choose(name)

"""Functions that get a file from the user, through the system's file dialog or by drag and drop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from glassboost.data import SUFFIXES
from glassboost_app.widgets.magnifier import outer_window

TABLE_FILES = [
    f"Tables ({' '.join('*' + suffix for suffix in SUFFIXES)})",
    "All files (*)",
]


def ask_for_file(
    parent: QWidget,
    title: str,
    start: Path,
    kinds: list[str],
    then: Callable[[Path], object],
    saving: bool = False,
) -> None:
    """Open a file dialog and return at once. If the user chooses a file, `then` is called with its path.

    `start` is a folder or, when saving, the suggested file. `kinds` are Qt name filters.
    """
    dialog = QFileDialog(outer_window(parent), title, str(start))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(kinds)
    if saving:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.open()


def dropped_file(data: QMimeData) -> Path | None:
    """Return the first local file among what is being dragged, if there is one."""
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)


def take_drop(event: QDropEvent) -> Path | None:
    """Accept a dropped file and return its path, or return None if no file was dropped."""
    if path := dropped_file(event.mimeData()):
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete it
        event.accept()
    return path

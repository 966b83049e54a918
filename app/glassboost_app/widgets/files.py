"""The system's file dialog, without a nested event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from glassboost.data.read_options import SUFFIXES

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
    """`start` is a folder or, when saving, the suggested file."""
    dialog = QFileDialog(parent, title, str(start))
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
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)


def take_drop(event: QDropEvent) -> Path | None:
    if path := dropped_file(event.mimeData()):
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete it
        event.accept()
    return path

"""Keyboard shortcuts, and their names as the user's system writes them.

The source and the manual name a shortcut as Windows does, such as "Ctrl+Shift+S". On macOS, Qt reads Ctrl as
the Command key, and Meta as the Control key.
"""

import re
import sys
from collections.abc import Callable, Mapping

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

Keys = Mapping[str, Callable[[], object]]  # several keys for one action have spaces between them
UNDO, REDO = "Ctrl+Z", "Ctrl+Shift+Z Ctrl+Y"
# What macOS gets in place of the shortcuts that it keeps for itself.
ON_MACOS = {
    "Ctrl+Tab": "Meta+Tab",  # switches applications
    "Ctrl+Shift+Tab": "Meta+Shift+Tab",
    "Ctrl+Space": "Meta+Space",  # opens Spotlight
    "Ctrl+M": "Ctrl+Shift+M",  # minimises the window
    "F11": "Ctrl+Meta+F",  # shows the desktop
}
REPLACED = ON_MACOS if sys.platform == "darwin" else {}
_SHORTCUT = re.compile(r"\b(?:(?:Ctrl|Shift)\+)+(?:\w+|[-+=.])|\bF11\b")


def sequences(names: str) -> list[QKeySequence]:
    """Return this system's key sequences for some shortcuts, whose names have spaces between them."""
    return [QKeySequence(REPLACED.get(name, name)) for name in names.split()]


def bind(widget: QWidget, keys: Keys) -> None:
    """Create a shortcut for each key, which works while the widget is in view."""
    for names, action in keys.items():
        for sequence in sequences(names):
            QShortcut(sequence, widget, action)


def native(words: str) -> str:
    """Return a text of our own with each shortcut in it written as this system does, such as ⇧⌘S."""
    style = QKeySequence.SequenceFormat.NativeText
    return _SHORTCUT.sub(lambda found: sequences(found[0])[0].toString(style), words)

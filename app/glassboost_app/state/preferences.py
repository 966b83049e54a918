"""What the window remembers between launches."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

MOST_RECENT = 8


class Preferences:
    """The user's preferences and recent files, kept in Qt's settings store."""

    def __init__(self, store: QSettings) -> None:
        self._store = store

    def get(self, name: str, default: Any) -> Any:
        """Return a stored value, or `default` if it is absent or of another type."""
        value = self._store.value(name)
        return value if isinstance(value, type(default)) else default

    def set(self, name: str, value: Any) -> None:
        self._store.setValue(name, value)

    @property
    def recent_files(self) -> list[Path]:
        return [Path(line) for line in self.get("recent", "").splitlines()]

    @property
    def folder(self) -> Path:
        """The folder in which a file dialog starts."""
        return self.recent_files[0].parent if self.recent_files else Path.cwd()

    def remember(self, path: Path) -> None:
        """Put a file at the top of the recent files."""
        newest_first = dict.fromkeys([path.absolute(), *self.recent_files])
        self.set("recent", "\n".join(map(str, list(newest_first)[:MOST_RECENT])))

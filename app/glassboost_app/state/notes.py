"""Values that pages store in the project file."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QObject, Signal

from glassboost.project import Note, Plan


class PageNotes(QObject):
    """A store of JSON values by key, which is saved with the project or with a run."""

    changed = Signal()
    replaced = Signal()  # a project was opened, so pages drop what they hold and read their notes again

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: dict[str, Note] = {}  # replaced, never changed, so that a save can read it meanwhile
        self.revision = 0

    def get(self, key: str, default: Any = None) -> Any:
        return self.all[key].value if key in self.all else default

    def plan(self, key: str) -> Plan | None:
        """Return the plan that the value under `key` was computed on, if it has one."""
        return self.all[key].plan if key in self.all else None

    def put(self, key: str, value: Any, plan: Plan | None = None) -> None:
        """Store a JSON value, which must not be changed later, with the plan that it was computed on."""
        self.all = self.all | {key: Note(value, plan)}
        self.revision += 1
        self.changed.emit()

    def replace(self, notes: Mapping[str, Note]) -> None:
        self.all = dict(notes)
        self.replaced.emit()

"""What a page wants kept in the project file."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QObject, Signal

from glassboost.project.contents import Note
from glassboost.project.plan import Plan


class PageNotes(QObject):
    changed = Signal()
    replaced = Signal()  # a project was opened, so pages drop what they hold and read their notes again

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: dict[str, Note] = {}  # replaced, never changed, so that a save can read it meanwhile
        self.revision = 0

    def get(self, key: str, default: Any = None) -> Any:
        return self.all[key].value if key in self.all else default

    def plan(self, key: str) -> Plan | None:
        return self.all[key].plan if key in self.all else None

    def put(self, key: str, value: Any, plan: Plan | None = None) -> None:
        """`value` must suit JSON, and not be changed later. `plan` is what it was computed on."""
        self.all = self.all | {key: Note(value, plan)}
        self.revision += 1
        self.changed.emit()

    def replace(self, notes: Mapping[str, Note]) -> None:
        self.all = dict(notes)
        self.replaced.emit()

"""The sidebar of a lesson's step."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from glassboost.teaching import Lesson, Step
from glassboost_app.panels.learn.controls import Controls
from glassboost_app.panels.learn.lesson_text import MARGIN, LessonText
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.theme import theme
from glassboost_app.widgets.basics import Button, Label, column, frame, restyle

OUTLINE_ROW = 24


class Sidebar(QFrame):
    """Shows a step's text, its controls and, where there is room, the lesson's outline."""

    def __init__(self, player: LessonPlayer, is_projected: bool) -> None:
        super().__init__()
        self.setProperty("role", "sidebar")
        self._player, self._has_outline = player, not is_projected
        self.heading, self.notes, self.controls = (
            Label(role="caption"),
            LessonText(),
            Controls(player, is_projected),
        )
        self.controls.setContentsMargins(MARGIN, 0, MARGIN, 8)
        self.top = column(self.heading, spacing=6, margins=(MARGIN, 10, MARGIN, 0))
        self.entries: list[Button] = []
        self._list = column(spacing=0, margins=(MARGIN - 8, 8, MARGIN - 8, 8))
        self.outline = frame(self._list)
        self.setLayout(layout := column(self.top, self.notes, self.controls, None, self.outline, spacing=0))
        layout.setSizeConstraint(layout.SizeConstraint.SetNoConstraint)  # the notes give way, not the window
        self.setMinimumHeight(300)
        self._step: Step | None = None
        self._steps: tuple[Step, ...] = ()  # of the outline
        theme.changed.connect(self._fit)

    def minimumSizeHint(self) -> QSize:
        return self.minimumSize()

    def show_step(self, lesson: Lesson, step: Step, quoted: Mapping[str, Any]) -> None:
        is_new, self._step = step is not self._step or bool(quoted) != bool(self.notes.quoted), step
        self.notes.show_step(step, quoted)
        self.controls.refresh()
        if is_new:
            course = self._player.course
            number = f"Lesson {course.index(lesson) + 1} · " if lesson in course else ""
            self.heading.setText(number + lesson.title)
            self._steps = lesson.steps if self._has_outline else ()
            self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Share the height among the text, the controls and the outline."""
        if self._step:
            room = self.height() - self.top.sizeHint().height() - self.controls.sizeHint().height()
            spare = room - self.notes.fit(self.width() - 1, max(room, 60))
            self.outline.setVisible(1 < len(self._steps) <= (spare - 16) // OUTLINE_ROW)
            if not self.outline.isHidden():
                self._list_steps()

    def _list_steps(self) -> None:
        while len(self.entries) < len(self._steps):
            self.entries.append(Button("", "", partial(self._go_to, len(self.entries)), role="outline"))
            self.entries[-1].setFixedHeight(OUTLINE_ROW)
            self._list.addWidget(self.entries[-1])
        for place, entry in enumerate(self.entries):
            entry.setVisible(place < len(self._steps))
        for number, (entry, step) in enumerate(zip(self.entries, self._steps, strict=False), 1):
            words, room = f"{number}   {step.title}", self.width() - 3 * MARGIN
            entry.relabel(self.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, room), step.title)
            restyle(entry, state="here" * (step is self._step))

    def _go_to(self, place: int) -> None:
        if self._step in (self._player.lesson.steps if self._player.lesson else ()):
            self._player.go_to(place)

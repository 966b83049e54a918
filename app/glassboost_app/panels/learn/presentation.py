"""A lesson's step as a slide, which the Learn page shows while the window is presenting."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.panels.learn.step_view import StepView
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.widgets.basics import Button, column, describe, frame
from glassboost_app.widgets.keys import Keys, bind

HELP = (
    "Esc: end the presentation",
    "→ and ←, or a clicker: next and back",
    "Shift with → or ←: one round · P: play the rounds",
    "↑ and ↓: move a slider · R: reset",
    "T: hide the text · B: blank the screen",
)


class Presentation(QWidget):
    """A `StepView` with nothing on it but the lesson, and with keys for a presenter."""

    def __init__(self, player: LessonPlayer, leave: Callable[[], object]) -> None:
        super().__init__()
        self.step_view = StepView(player, is_projected=True)
        self.leave = Button("", "", leave, "shrink")
        describe(self.leave, "End the presentation", *HELP)
        self.blank = frame(column(), "blank")
        self.blank.setParent(self)
        self.blank.hide()

    def build(self) -> Iterator[None]:
        step_view, player = self.step_view, self.step_view.player
        yield from step_view.build()
        step_view.tools.addWidget(self.leave)
        self.setLayout(column(step_view))
        self.blank.raise_()
        keys: Keys = {
            "Right Space": partial(player.advance, 1),
            "Left Backspace": partial(player.advance, -1),
            "Shift+Right": partial(step_view.step_round, 1),
            "Shift+Left": partial(step_view.step_round, -1),
            "Up": partial(step_view.sidebar.controls.nudge, 1),
            "Down": partial(step_view.sidebar.controls.nudge, -1),
            "T": lambda: step_view.sidebar.setVisible(step_view.sidebar.isHidden()),
            "B .": lambda: self.blank.setVisible(self.blank.isHidden()),
        }
        bind(self, {**step_view.keys, **keys})

    def showEvent(self, event: QShowEvent) -> None:
        self.step_view.chart_grid.make_ahead(self.step_view.player.steps_ahead)

    def hideEvent(self, event: QHideEvent) -> None:
        self.blank.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.blank.setGeometry(self.rect())

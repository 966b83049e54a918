"""One step of a lesson, with its notes beside its charts. The page has one, and so has a presentation."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QWidget

from glassboost_app.panels.learn.bars import RoundBar, StepBar
from glassboost_app.panels.learn.notes import MARGIN
from glassboost_app.panels.learn.sidebar import Sidebar
from glassboost_app.panels.learn.stage import ChartGrid
from glassboost_app.state.lab import Lab
from glassboost_app.widgets.basics import column, frame, row
from glassboost_app.widgets.messages import MessageBar

Keys = Mapping[str, Callable[[], object]]  # several keys for one action have spaces between them


def bind(widget: QWidget, keys: Keys) -> None:
    for names, action in keys.items():
        for name in names.split():
            QShortcut(QKeySequence(name), widget, action)


class Classroom(QWidget):
    def __init__(self, lab: Lab, is_projected: bool = False) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.lab, self._is_projected = lab, is_projected
        self.is_paused = False  # while another classroom shows the lesson
        self._problem = ""
        self.keys: Keys = {
            "PgDown": partial(lab.advance, 1),
            "PgUp": partial(lab.advance, -1),
            "P": lambda: lab.play(not lab.is_playing),
            "R": lab.reset,
        }

    def build(self) -> Iterator[None]:
        lab, is_projected = self.lab, self._is_projected
        self.sidebar = Sidebar(lab, is_projected)
        self.stage, self.messages = ChartGrid(lab, is_projected), MessageBar()
        yield
        self.steps, self.rounds = StepBar(lab), RoundBar(lab)
        width, gap = (330, 4) if is_projected else (400, 8)
        self.sidebar.setFixedWidth(width)
        self.steps.setFixedWidth(width - 2 * MARGIN)
        self.tools = row(self.steps, MARGIN, self.rounds, margins=(MARGIN, gap, 14, gap), grow=self.rounds)
        yield
        middle = row(self.sidebar, self.stage, spacing=0, grow=self.stage)
        self.setLayout(column(self.messages, middle, frame(self.tools, "footer"), spacing=0, grow=middle))
        for source in (self.stage, self.sidebar.controls):
            source.refused.connect(self.messages.show_notice)
        lab.moved.connect(self._show_wish)
        lab.staged.connect(self._show_scene)

    def step_round(self, way: int) -> None:
        self.lab.select_round(self.lab.round + way)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        self._show_wish()
        self._show_scene()

    @property
    def _is_watched(self) -> bool:
        return self.isVisible() and not self.is_paused and self.lab.lesson is not None

    def _show_wish(self) -> None:
        """Within a lesson, a step stays until the next one's scene is there to replace it whole."""
        lab = self.lab
        if self._is_watched and lab.lesson:
            self.steps.refresh()
            self.rounds.refresh()
            if lab.scene is None or lab.scene.step not in lab.lesson.steps:
                self.sidebar.show_step(lab.lesson, lab.wish.step, {})
                self.stage.clear()
            elif lab.scene.step is lab.wish.step:
                self.sidebar.controls.refresh()

    def _show_scene(self) -> None:
        lab, scene = self.lab, self.lab.scene
        if self._is_watched and lab.lesson and scene and scene.step is lab.wish.step:
            self.sidebar.show_step(lab.lesson, scene.step, scene.quoted)
            self.stage.show_scene(scene)
            self.steps.refresh()
            self.rounds.refresh()
            if scene.problem:
                self.messages.show_problem(scene.problem)
            elif self._problem:
                self.messages.hide()
            self._problem = scene.problem

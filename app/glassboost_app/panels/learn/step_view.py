"""The view of one step of a lesson."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from glassboost_app.panels.learn.answer_sheet import AnswerSheet
from glassboost_app.panels.learn.bars import RoundBar, StepBar
from glassboost_app.panels.learn.chart_grid import LessonChartGrid
from glassboost_app.panels.learn.concealing import concealed
from glassboost_app.panels.learn.lesson_text import MARGIN
from glassboost_app.panels.learn.sidebar import Sidebar
from glassboost_app.plots.learn.points import PointsChart
from glassboost_app.plots.learn.table import TableChart
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.state.step_result import StepResult
from glassboost_app.widgets.basics import column, frame, row
from glassboost_app.widgets.keys import Keys
from glassboost_app.widgets.messages import MessageBar

WIDEST_SHEET = 640


class StepView(QWidget):
    """Shows a step's text and controls beside its charts. The page has one, and a presentation another."""

    def __init__(self, player: LessonPlayer, is_projected: bool = False) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.player, self._is_projected = player, is_projected
        self.is_paused = False  # while another view shows the lesson
        self._problem = ""
        self.keys: Keys = {
            "PgDown": partial(player.advance, 1),
            "PgUp": partial(player.advance, -1),
            "P": lambda: player.play(not player.is_playing),
            "R": player.reset,
        }

    def build(self) -> Iterator[None]:
        player, is_projected = self.player, self._is_projected
        self.sidebar = Sidebar(player, is_projected)
        self.chart_grid, self.messages = LessonChartGrid(player, is_projected), MessageBar()
        yield
        self.steps, self.rounds = StepBar(player), RoundBar(player)
        width, gap = (330, 4) if is_projected else (400, 8)
        self.sidebar.setFixedWidth(width)
        self.steps.setFixedWidth(width - 2 * MARGIN)
        self.tools = row(self.steps, MARGIN, self.rounds, margins=(MARGIN, gap, 14, gap), grow=self.rounds)
        yield
        self.answers = AnswerSheet(player)
        self.answers.changed.connect(self._show_result)
        self._answer_side = frame(column(self.answers, margins=(gap + 4, gap + 4, 0, gap + 4)))
        self._answer_side.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._answer_side.setMaximumWidth(WIDEST_SHEET)
        self._answer_side.hide()
        keeps_room = self.rounds.sizePolicy()
        keeps_room.setRetainSizeWhenHidden(True)
        self.rounds.setSizePolicy(keeps_room)
        yield
        middle = row(self.sidebar, self._answer_side, self.chart_grid, spacing=0)
        middle.setStretchFactor(self._answer_side, 11)
        middle.setStretchFactor(self.chart_grid, 9)
        self.setLayout(column(self.messages, middle, frame(self.tools, "footer"), spacing=0, grow=middle))
        for source in (self.chart_grid, self.sidebar.controls):
            source.refused.connect(self.messages.show_notice)
        player.moved.connect(self._show_position)
        player.computed.connect(self._show_result)

    def step_round(self, direction: int) -> None:
        self.player.select_round(self.player.round + direction)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        self._show_position()
        self._show_result()

    @property
    def _is_watched(self) -> bool:
        return self.isVisible() and not self.is_paused and self.player.lesson is not None

    def _show_position(self) -> None:
        """Update the bars and controls as soon as the user moves.

        Within a lesson, the old step's text and charts stay until the new step's result replaces them.
        """
        player = self.player
        if self._is_watched and player.lesson:
            self.steps.refresh()
            self.rounds.refresh()
            if player.result is None or player.result.step not in player.lesson.steps:
                self.sidebar.show_step(player.lesson, player.step_state.step, {})
                self.chart_grid.clear()
                self._answer_side.hide()
            elif player.result.step is player.step_state.step:
                self.sidebar.controls.refresh()

    def _show_result(self) -> None:
        player, result = self.player, self.player.result
        if self._is_watched and player.lesson and result and result.step is player.step_state.step:
            if result.exercise and not self.answers.prepare(result.exercise):
                return player.jobs.later(self._show_result)
            result = self._show_exercise(result)
            self.sidebar.show_step(player.lesson, result.step, result.quoted)
            self.chart_grid.show_result(result)
            for chart in self.chart_grid.charts.values():  # a stray click must not change the questions
                if isinstance(chart, PointsChart | TableChart):
                    chart.allow_edits(not result.step.asks)
            self.steps.refresh()
            self.rounds.refresh()
            if result.problem:
                self.messages.show_problem(result.problem)
            elif self._problem:
                self.messages.hide()
            self._problem = result.problem

    def _show_exercise(self, result: StepResult) -> StepResult:
        """Show the answer sheet if the step has one, and return as much of the result as may be seen."""
        self.rounds.setHidden(bool(result.step.asks))
        self._answer_side.setVisible(result.exercise is not None)
        if result.exercise is None:
            return result
        self.answers.show_exercise(result.exercise)
        return result if self.answers.shows_answers else concealed(result, result.exercise)

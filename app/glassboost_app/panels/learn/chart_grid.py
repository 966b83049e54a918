"""The charts of a lesson's step."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from glassboost.teaching import LessonView, Step, Toy
from glassboost_app.panels.learn.views import CHARTS
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.learn.points import PointsChart
from glassboost_app.plots.learn.table import TableChart
from glassboost_app.plots.learn.thumbnails import Thumbnails
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.state.step_result import StepResult

PROJECTED_STROKE = 1.35
BETWEEN_CHARTS_MS = 10
Key = tuple[Callable[[], Chart], int]  # a kind of chart, and which one of that kind


def _keys(step: Step) -> dict[LessonView, Key]:
    """Return the key of the pooled chart that each of the step's views uses."""
    used, keys = Counter[object](), {}
    for view in step.views:
        kind = CHARTS[view.kind][0]
        used[kind] += 1
        keys[view] = (kind, used[kind])
    return keys


class LessonChartGrid(QWidget):
    """Lays out a step's charts as its lesson says.

    Charts are slow to make, so those that a step does not need wait, hidden, for one that does.
    """

    refused = Signal(str)

    def __init__(self, player: LessonPlayer, is_projected: bool) -> None:
        super().__init__()
        self.charts: dict[LessonView, Chart] = {}
        self._player, self._is_projected = player, is_projected
        self._step: Step | None = None
        self._made: dict[Key, Chart] = {}
        self._wanted: list[Key] = []
        self._maker = QTimer(self, singleShot=True, interval=BETWEEN_CHARTS_MS)
        self._maker.timeout.connect(lambda: player.jobs.later(self._make_next))
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(*[8 if is_projected else 12] * 4)
        self._grid.setSpacing(8 if is_projected else 12)

    def chart(self, kind: str, subject: str = "") -> Chart:
        """Return the chart of the current step's view of this kind and subject."""
        return next(chart for view, chart in self.charts.items() if view[:2] == (kind, subject))

    def make_ahead(self, steps: Iterable[Step]) -> None:
        """Make these steps' charts, one in each turn of the event loop: all at once would stall it."""
        self._wanted += (key for step in steps for key in _keys(step).values())
        self._maker.start()

    def _make_next(self) -> None:
        self._wanted = [key for key in dict.fromkeys(self._wanted) if key not in self._made]
        if self._wanted:
            self._chart_for(self._wanted[0]).ensurePolished()
            self._maker.start()

    def _chart_for(self, key: Key) -> Chart:
        if key not in self._made:
            self._made[key] = chart = self._connected(key[0]())
            chart.setParent(self)
            chart.hide()
        return self._made[key]

    def show_result(self, result: StepResult) -> None:
        """Fill the charts. If training has failed, the last pictures stay, so that an edit can be undone."""
        is_new = result.step is not self._step
        if is_new:
            self._arrange(result.step)
        for view, chart in self.charts.items():
            picture = result.pictures.get(view, "Nothing could be trained." if is_new else None)
            if isinstance(picture, str):
                chart.show_message(picture)
            elif picture:
                picture(chart)

    def clear(self) -> None:
        for chart in self.charts.values():
            chart.hide()
        self._step = None

    def _arrange(self, step: Step) -> None:
        before, grid = self.charts, self._grid
        self._step, self.charts = step, {}
        for chart in before.values():
            grid.removeWidget(chart)
            if isinstance(chart, PointsChart | TableChart):
                chart.cancel_edit()
        for index in range(max(grid.rowCount(), grid.columnCount())):
            grid.setRowStretch(index, 0)
            grid.setColumnStretch(index, 0)
        for view, key in _keys(step).items():
            self.charts[view] = chart = self._chart_for(key)
            grid.addWidget(chart, *view.cells)
            top, left, height, width = view.cells
            for across in range(left, left + width):
                grid.setColumnStretch(across, 1)
            for down in range(top, top + height) if not isinstance(chart, Thumbnails) else ():
                grid.setRowStretch(down, 1)
        for chart in {*before.values(), *self.charts.values()}:
            chart.setVisible(chart in self.charts.values())
        grid.activate()

    def _connected(self, chart: Chart) -> Chart:
        """Connect a new chart's signals to the player, and return the chart."""
        player = self._player
        answers = {
            "round_picked": player.select_round,
            "node_picked": player.select_node,
            "option_picked": lambda option: player.select_column(option.column),
            "edited": partial(self._edit, chart),
            "refused": self.refused,
        }
        for name, answer in answers.items():
            for source in (chart, chart.body):
                if hasattr(source, name):
                    getattr(source, name).connect(answer)
        chart.stroke = PROJECTED_STROKE if self._is_projected else 1
        chart.setMinimumWidth(120)
        if not isinstance(chart, Thumbnails):
            chart.setMinimumHeight(100)
        chart.export_button.setHidden(self._is_projected)
        return chart

    def _edit(self, chart: Chart, toy: Toy) -> None:
        """Pass edited points to the player, unless it has already moved to another step."""
        if self._step is self._player.step_state.step:
            model = next(view.subject for view, each in self.charts.items() if each is chart)
            self._player.edit(model, toy, chart.gesture if isinstance(chart, PointsChart) else None)

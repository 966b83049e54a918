"""The base class of the Tune page's tabs, and their table of results."""

from collections.abc import Callable, Iterator
from functools import cache

from PySide6.QtCore import QModelIndex, QObject, QRectF, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QTableView, QWidget

from glassboost_app.plots.chart import Chart
from glassboost_app.state.experiments import Experiment
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Label, column, restyle, row, sidebar, table_card
from glassboost_app.widgets.tables import Grid, GridView

_TOP = 30  # rows
ONLY_SINGLE = (
    "Tuning is for single models, and the Train page asks for several bags. Best tries its own settings. To "
    "tune, choose one bag and a method other than Best or Random forest."
)


class ResultGrid(Grid):
    """A table model whose rows are turned into text only when they come into view."""

    changed_from = Signal(int)  # this row, and maybe any below it

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._cells: Callable[[int], list[str]] = lambda row: []
        self._emphasis: Callable[[int], str] = lambda row: ""

    def show_rows(
        self,
        headings: list[str],
        rows: int,
        cells: Callable[[int], list[str]],
        emphasis: Callable[[int], str],
    ) -> None:
        """Show new rows. `cells` gives a row's text, and `emphasis` gives "strong", "faint" or ""."""
        before, cells = (self._cells, self._emphasis), cache(cells)
        if headings != self.headings or rows < self.rows:
            with self.resetting():
                self.headings, self.rows, self._cells, self._emphasis = headings, rows, cells, emphasis
            return
        # Painting is slow and new rows are mostly out of sight, so only rows that differ are painted again.
        self._cells, self._emphasis, known = cells, emphasis, self.rows
        if rows > known:
            self.beginInsertRows(QModelIndex(), known, rows - 1)
            self.rows = rows
            self.endInsertRows()
        top = range(min(known, _TOP))
        first = next((at for at in top if (before[0](at), before[1](at)) != (cells(at), emphasis(at))), _TOP)
        if first < known:
            self.changed_from.emit(first)

    def words(self, row: int, column: int) -> str:
        return self._cells(row)[column]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        emphasis = self._emphasis(row)
        color = "faint" if emphasis == "faint" else "text"
        paint.write(painter, area, self.words(row, column), color, 12, bold=emphasis == "strong")


class CellTable(GridView):
    """A view of a `ResultGrid`, whose columns share any spare width."""

    def __init__(self, grid: ResultGrid, name: str) -> None:
        super().__init__(grid, name, 27)
        self.verticalHeader().hide()
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setAutoScroll(False)
        grid.modelReset.connect(self.fit_columns)
        grid.changed_from.connect(self._repaint_from)

    def _repaint_from(self, first: int) -> None:
        self.viewport().update(
            self.viewport().rect().adjusted(0, max(self.rowViewportPosition(first), 0), 0, 0)
        )

    def fit_columns(self) -> None:
        grid, widths = self.grid, []
        for place, heading in enumerate(grid.headings):
            words = [heading, *(grid.words(at, place) for at in range(min(grid.rows, 12)))]
            widths.append(round(paint.width_of(max([*words, "0.0000"], key=len), 12, True)) + 26)
        spare = max(self.viewport().width() - sum(widths), 0) // max(len(widths), 1)
        for place, width in enumerate(widths):
            self.setColumnWidth(place, width + spare)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()


class ExperimentView(QWidget):
    """One tab of the Tune page: controls at the side, and a chart over a table."""

    title = verb = purpose = ""
    takes_bags = True

    def __init__(self, project: OpenProject, state: Experiment) -> None:
        super().__init__()
        self.project, self._experiment = project, state
        self.go = Button(self.verb, self.purpose, self._start_or_stop, "play", "primary")
        self.controls = QWidget()
        self.note, self.outdated = Label(role="caption"), Label(role="caption", wrap=True)
        restyle(self.outdated, state="warning")
        self.only_single = Label(ONLY_SINGLE, "caption", wrap=True)
        restyle(self.only_single, state="warning")
        self.grid = ResultGrid(self)

    def build(self) -> Iterator[None]:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        state, plan = self._experiment, self.project.setup.plan
        if state.is_working:
            self.go.relabel("Stop", "End this now", "stop")
        else:
            self.go.relabel(self.verb, self.purpose, "play")
        self.go.setEnabled(state.is_working or bool(plan and plan.target and not self._is_refused))
        self.only_single.setVisible(self._is_refused)
        self.controls.setEnabled(self.go.isEnabled() and not state.is_working)
        self.outdated.setVisible(state.is_outdated)
        if state.plan:
            self.outdated.setText(
                f"The results here are for {state.plan.target} in {state.plan.table.name}. "
                "The table, its formulas, filters, roles or split have changed since."
            )

    @property
    def _is_refused(self) -> bool:
        return self.project.setup.is_bagged and not self.takes_bags

    def _placeholder(self, aim: str) -> str:
        """Return the message for an empty chart."""
        plan = self.project.setup.plan
        if self._experiment.is_working:
            return "Getting ready…"
        if self._is_refused:
            return "Tuning is for single models. Choose one bag on the Train page."
        return f"{'Press' if plan and plan.target else 'Choose a target, then press'} {self.verb} to {aim}."

    def _lay_out(
        self, about: Label, chart: Chart, heading: str, *tools: QWidget, verdict: Label | None = None
    ) -> None:
        side = sidebar(
            column(self.controls, 4, self.go, self.only_single, self.outdated, 4, about, None, margins=14)
        )
        self.table = CellTable(self.grid, f"{self.title} results")
        card = table_card(heading, self.note, self.table, *tools)
        main = column(chart, card, spacing=12, margins=12)
        main.setStretch(0, 6)
        main.setStretch(1, 5)
        if verdict:
            main.insertWidget(1, verdict)
        self.setLayout(row(side, main, spacing=0, grow=main))

    def _start_or_stop(self) -> None:
        self._experiment.stop() if self._experiment.is_working else self.start()

"""The Runs page's table of runs."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QTableView

from glassboost.evaluation import (
    LearningCurve,
    headline_score,
    loss_title,
)
from glassboost.metrics import METRICS
from glassboost.settings import SETTINGS
from glassboost_app import text
from glassboost_app.bag_words import held_out_score
from glassboost_app.panels.run_differences import UNKNOWN, Difference, are_scored_alike, differences
from glassboost_app.panels.settings_form import VARIED
from glassboost_app.setting_words import spell_setting, title_of
from glassboost_app.state.bagged_run import BaggedRunState
from glassboost_app.state.imported_run import MAY_HAVE_SEEN, ImportedRunState
from glassboost_app.state.run import RunState
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView

COLORS = 6  # run1 to run6 in the themes
TICK = 28  # the width of the box before a run's name
SCORES = range(4, 7)  # the columns of the two losses and the score
HELD_OUT = "Out of fold"  # the column after those, where there is a bag


def color_of(run: RunState) -> str:
    """Return the name of the run's colour in the theme."""
    return f"run{(run.number - 1) % COLORS + 1}"


class RunGrid(Grid):
    """The cells of a `RunTable`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runs: Sequence[RunState] = ()
        self.selected: RunState | None = None
        self.hidden: set[RunState] = set()  # left out of the chart
        self.differing: list[str] = []  # the names of settings
        self.differences: list[Difference] = []  # in all else
        self._unlike: set[RunState] = set()  # scored on other rows than the selected run, or another target
        self._cells: list[list[str]] = []
        self._compared: set[int] = set()  # the columns that show a difference
        self._settings: dict[int, str] = {}  # by column

    def show_runs(self, runs: Sequence[RunState], selected: RunState | None) -> bool:
        """Fill the cells, and return whether the table's rows or headings have changed."""
        self.hidden.intersection_update(runs)
        known = [vars(run.model.settings) for run in runs if run.model and run.model.record]
        self.differing = [name for name in SETTINGS if any(each[name] != known[0][name] for each in known)]
        same = sorted(
            (name for name in SETTINGS if name not in self.differing),
            key=lambda name: not SETTINGS[name].basic,
        )
        self.differences = differences(runs)
        rivals = [run for run in runs if run.model] if selected and selected.model else []
        self._unlike = {run for run in rivals if selected and not are_scored_alike(run, selected)}
        leading = _results(runs) | {each.heading: each.cells for each in self.differences} if runs else {}
        names = self.differing + same if known else []
        headings = [*leading, *map(title_of, names)]
        is_new = (headings, list(runs)) != (self.headings, self.runs)
        with self.resetting(is_new):
            self.runs, self.selected, self.headings, self.rows = list(runs), selected, headings, len(runs)
            self._settings = dict(enumerate(names, len(leading)))
            self._compared = set(
                range(len(leading) - len(self.differences), len(leading) + len(self.differing))
            )
            self._cells = [
                [cells[row] for cells in leading.values()] + [_spell(run, name) for name in names]
                for row, run in enumerate(runs)
            ]
        return is_new

    def words(self, row: int, column: int) -> str:
        return self._cells[row][column]

    def row_heading(self, row: int) -> str:
        return self.words(row, 0)

    def stands_out(self, row: int, column: int) -> bool:
        """Whether the cell shows a setting, or something of the data, that is not as in the selected run."""
        if column not in self._compared or self.selected not in self.runs:
            return False
        if any(isinstance(run, ImportedRunState) for run in (self.runs[row], self.selected)):
            return False  # its settings are not known
        return self.words(row, column) != self.words(self.runs.index(self.selected), column)

    def is_incomparable(self, row: int, column: int) -> bool:
        """Whether the cell shows a score that cannot be compared with the selected run's."""
        return (column in SCORES or self.headings[column] == HELD_OUT) and self.runs[row] in self._unlike

    def tip(self, row: int, column: int) -> list[str]:
        if column == 0:
            return [self.words(row, 0), "Its box shows or hides its curve. Double-click to rename it."]
        help = SETTINGS[self._settings[column]].help if column in self._settings else ""
        if isinstance(self.runs[row], ImportedRunState):
            help = (
                f"It is measured on the validation rows, {MAY_HAVE_SEEN}." if column in SCORES[1:] else help
            )
        if self.selected and self.is_incomparable(row, column):
            help = f"It does not compare with that of {self.selected.name}: the rows or the target differ."
        return [f"{self.headings[column]}: {self.words(row, column)}", help]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        run, words = self.runs[row], self.words(row, column)
        if column == 0:
            box, color = (
                paint.around(QPointF(area.left() + 7, area.center().y()), 13, 13),
                theme.color(color_of(run)),
            )
            paint.box(painter, box, theme.color("surface") if run in self.hidden else color, 3.5, color)
            if run not in self.hidden:
                theme.icon("check", "white").paint(painter, box.toRect())
            return paint.write(painter, area.adjusted(TICK - 6, 0, 0, 0), words, "text", 12, bold=True)
        if self.stands_out(row, column):
            pill = QRectF(
                area.left() - 6,
                area.center().y() - 10,
                min(paint.width_of(words, 12, True), area.width()) + 12,
                20,
            )
            paint.box(painter, pill, theme.blend("surface", "warning", 0.16), 6)
            return paint.write(painter, area, words, "warning", 12, bold=True)
        is_shared = column in self._settings and self._settings[column] not in self.differing
        is_faint = is_shared or self.is_incomparable(row, column)
        paint.write(painter, area, words, "faint" if is_faint else "text", 12)


class RunTable(GridView):
    """Lists every run with its scores and settings. Whatever differs between the runs comes first."""

    grid: RunGrid
    run_picked = Signal(object)
    toggled = Signal()
    rename_wanted = Signal()
    deletion_wanted = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(RunGrid(parent), "Runs", 30)
        self.verticalHeader().hide()  # it names the runs once their first column has scrolled away
        self.horizontalScrollBar().valueChanged.connect(
            lambda across: self.verticalHeader().setVisible(across > 60)
        )
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setAutoScroll(False)
        self._is_filling = False
        self.selectionModel().currentRowChanged.connect(self._pick)

    def show_runs(self, runs: Sequence[RunState], selected: RunState | None) -> None:
        self._is_filling = True
        is_new = self.grid.show_runs(runs, selected)
        if selected in runs and (is_new or self.currentIndex().row() != runs.index(selected)):
            self.setCurrentIndex(place := self.grid.index(runs.index(selected), 0))
            across = self.horizontalScrollBar().value()
            self.scrollTo(place)
            self.horizontalScrollBar().setValue(across)
        self._is_filling = False
        for column, heading in enumerate(self.grid.headings):
            longest = max((self.grid.words(row, column) for row in range(len(runs))), key=len, default="")
            wanted = max(
                paint.width_of(heading, 12, True), paint.width_of(longest, 12, True) + TICK * (not column)
            )
            if (wanted := round(min(wanted, 240)) + 24) > self.columnWidth(column) or is_new:
                self.setColumnWidth(column, wanted)
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        cell = self.visualRect(index)
        if index.column() == 0 and event.position().x() < cell.left() + TICK:
            return self._toggle(index)
        super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        index = self.indexAt(event.position().toPoint())
        if index.column() == 0 and event.position().x() >= self.visualRect(index).left() + TICK:
            self.rename_wanted.emit()

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_filling:
            self.run_picked.emit(self.grid.runs[index.row()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            return self._toggle(self.currentIndex())
        if event.key() == Qt.Key.Key_F2:
            return self.rename_wanted.emit()
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):  # a Mac's "delete" key is Backspace
            return self.deletion_wanted.emit()
        super().keyPressEvent(event)

    def _toggle(self, index: QModelIndex) -> None:
        self.grid.hidden ^= {self.grid.runs[index.row()]}
        self.toggled.emit()


def _results(runs: Sequence[RunState]) -> dict[str, list[str]]:
    """Return the first columns, by heading. Scores are of the best round or, without one, of the last."""
    losses = {curve.metric for run in runs for name, curve in run.curves.items() if name.endswith("loss")}
    metrics = [run.model.history.metric for run in runs if run.model and run.model.record]
    is_one_loss = len(losses) == 1
    noun = next(iter(losses)).loss_noun if is_one_loss else "loss"
    return {
        "Run": [run.name for run in runs],
        "Status": list(map(_status, runs)),
        "Trained": list(map(_trained, runs)),
        "Best": [UNKNOWN if run.best_round is None else f"{run.best_round:,}" for run in runs],
        f"Training {noun}": [_loss(run, "train_loss", not is_one_loss) for run in runs],
        f"Validation {noun}": [_loss(run, "validation_loss", not is_one_loss) for run in runs],
        "Score": [_score(run, metrics) for run in runs],
    } | ({HELD_OUT: list(map(_held_out, runs))} if any(run.is_bagged for run in runs) else {})


def _trained(run: RunState) -> str:
    if run.model and run.model.bag:
        return text.count(len(run.model.bag.members), "member")
    return f"{run.rounds:,}" if run.model else UNKNOWN


def _score(run: RunState, metrics: list[str]) -> str:
    """Return a run's score. An imported model's is by one of the other runs' `metrics`, if one suits."""
    if isinstance(run, ImportedRunState) and run.model and run.scores:
        found = run.scores.metrics
        name = next((each for each in (*metrics, run.model.loss.metric, *found) if each in found), None)
        return f"{METRICS[name].label} {text.fine_score(found[name])}" if name else UNKNOWN
    if isinstance(run, BaggedRunState) and (score := run.validation_score):
        return f"{score[0]} {text.fine_score(score[1])}"
    return _point(run, headline_score(run.model), True) if run.model else UNKNOWN


def _held_out(run: RunState) -> str:
    model = run.model
    return " ".join(held_out_score(model.bag, model.settings)) if model and model.bag else UNKNOWN


def _status(run: RunState) -> str:
    if isinstance(run, ImportedRunState):
        return "imported" + " · may have seen these rows" * bool(run.scores)
    return run.status.value + (f" · from {run.origin[0]} at {run.origin[1]:,}" if run.origin else "")


def _loss(run: RunState, name: str, is_labelled: bool) -> str:
    if run.is_bagged and name == "train_loss":  # its history has only the members' mean
        return UNKNOWN
    return _point(run, run.curves.get(name), is_labelled)


def _point(run: RunState, curve: LearningCurve | None, is_labelled: bool) -> str:
    """Return the curve's value at the run's best round, or else its last, as text."""
    if curve is None:
        return UNKNOWN
    round = run.rounds if run.best_round is None else run.best_round
    return f"{curve.metric.label} " * is_labelled + text.fine_score(curve.values[round])


def _spell(run: RunState, name: str) -> str:
    """Return the value of one of the run's settings as text. In a bag, it is the members' own."""
    if not run.model:
        return ""
    if run.model.record is None:
        return loss_title(run.model) if name == "loss" else UNKNOWN
    if (bag := run.model.bag) and name in VARIED:
        first, *others = (getattr(each.settings, name) for each in bag.members)
        return "varies" if any(each != first for each in others) else spell_setting(name, first)
    return loss_title(run.model) if name == "loss" else spell_setting(name, getattr(run.model.settings, name))

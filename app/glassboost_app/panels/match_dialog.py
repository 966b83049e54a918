"""The dialog in which the user matches another library's model to the open table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QHeaderView, QWidget

from glassboost.data import label
from glassboost.evaluation import Matching
from glassboost.project import match_plan
from glassboost_app.state.imported_run import ImportedRunState
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, frame, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.tables import Grid, GridView

OWN, CHOSEN = range(2)


class _Pairs(Grid):
    """The cells of a `PairsTable`."""

    ruled = False

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.own: Sequence[str] = ()
        self.chosen: Sequence[Any] = ()

    def words(self, row: int, column: int) -> str:
        if column == OWN:
            return self.own[row]
        return "Choose…" if self.chosen[row] is None else label(self.chosen[row])

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        is_open = column == CHOSEN and self.chosen[row] is None
        if column == CHOSEN:
            edge = theme.color("warning" if is_open else "outline")
            paint.box(painter, area.adjusted(-8.5, 2.5, 8.5, -1.5), theme.color("surface"), 6, edge)
        paint.write(painter, area, self.words(row, column), "warning" if is_open else "text", 12)


class PairsTable(GridView):
    """Lists a model's columns or classes, each with what stands for it in the table. A click chooses another.

    Only the one that is being chosen is a widget, so a model of any width costs nothing.
    """

    edited = Signal(object)  # all the choices

    def __init__(self, noun: str, parent: QObject) -> None:
        self.pairs = _Pairs(parent)
        self.pairs.headings = [f"Model's {noun}", "In the table"]
        super().__init__(self.pairs, f"The model's {noun}", 28)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.editor: Choice | None = None
        self._editing = QModelIndex()
        self._options: Sequence[Any] = ()
        self.clicked.connect(self._open)

    def show_pairs(self, own: Sequence[str], chosen: Sequence[Any], options: Sequence[Any]) -> None:
        self._close_editor()
        with self.pairs.resetting(len(chosen) != self.pairs.rows):
            self.pairs.own, self.pairs.chosen, self.pairs.rows = own, chosen, len(chosen)
        self._options = options
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.editor:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Escape:
            self._close_editor()

    def _close_editor(self) -> None:
        if editor := self.editor:
            self.editor = None
            if editor.hasFocus():
                self.setFocus()
            self.setIndexWidget(self._editing, None)  # type: ignore[arg-type]

    def _open(self, index: QModelIndex) -> None:
        self._close_editor()
        self._editing = self.pairs.index(place := index.row(), CHOSEN)
        self.editor = Choice(self.pairs.own[place], "What stands for it in the table", "Choose…")
        self.editor.offer(((each, label(each)) for each in self._options), self.pairs.chosen[place])
        self.editor.chosen.connect(partial(self._choose, place))
        self.setIndexWidget(self._editing, self.editor)
        self.editor.setFocus()
        self.editor.showPopup()

    def _choose(self, place: int, new: Any) -> None:
        """Take a choice. Whatever had it before takes the one that it replaces."""
        chosen = [self.pairs.chosen[place] if each == new else each for each in self.pairs.chosen]
        chosen[place] = new
        self.show_pairs(self.pairs.own, chosen, self._options)
        self.edited.emit(chosen)


class MatchDialog(Dialog):
    """Asks for an imported model's target, and for the table's names of its columns and classes."""

    def __init__(self, project: OpenProject, run: ImportedRunState, parent: QWidget) -> None:
        super().__init__(parent, "Match the model to the table")
        assert run.model and run.fit
        self._project, self._run, self._model, self._plan = project, run, run.model, run.fit.plan
        self._given: dict[str, Any] = {}  # what the user has chosen, as arguments of `match_plan`
        self.target = Choice("Target", "The column that the model predicts", "Choose a column")
        self.columns, self.classes = PairsTable("column", self), PairsTable("class", self)
        self._classes_card = frame(column(self.classes, margins=4), "card")
        self.verdict = Label(role="caption", wrap=True)
        self.verdict.setMinimumHeight(48)
        self.verdict.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.use = Button("Use the model", "Give the model these names", self._use, role="primary")
        self.use.setDefault(True)
        heading = Label(f"Match {run.name} to {self._plan.table.name}", "heading", wrap=True)
        about = "Its file does not name its target, and may only number its columns and classes."
        lists = row(frame(column(self.columns, margins=4), "card"), self._classes_card, spacing=12)
        buttons = row(None, Button("Not now", "Its trees can be seen without this", self.reject), self.use)
        parts = (Label(about, "muted", wrap=True), 4, Field("It predicts", self.target, name_width=80), lists)
        self.setLayout(column(heading, *parts, self.verdict, buttons, margins=20, grow=lists))
        self.resize(680, 520)

        self._answer = LatestResult(project.jobs, self)
        self._answer.changed.connect(self._take_answer)
        self.finished.connect(self._answer.clear)
        self.target.chosen.connect(partial(self._give, "target"))
        self.columns.edited.connect(partial(self._give, "columns"))
        self.classes.edited.connect(partial(self._give, "classes"))
        self._show(run.fit.matching)

    def _give(self, name: str, value: Any) -> None:
        if name != "classes":  # they follow from the target and the columns
            self._given.pop("classes", None)
        self._given[name] = value
        self.use.setEnabled(False)
        self._answer.request(partial(match_plan, self._model, self._plan, **self._given))

    def _take_answer(self) -> None:
        if self._answer.result is None:
            self.verdict.setText(self._answer.problem)
        elif self._answer.settled:
            self._show(self._answer.result)

    def _show(self, found: Matching) -> None:
        model, names, self._found = self._model, self._plan.columns, found
        self.target.offer(zip(names, names, strict=True), found.target)
        self.columns.show_pairs(model.schema.names, found.columns, names)
        own = [] if model.classes is None else list(map(label, model.task.numbered))
        self.classes.show_pairs(own, found.classes, found.classes)
        self._classes_card.setVisible(bool(found.classes))
        self.verdict.setText(found.question or "The model fits the table.")
        restyle(self.verdict, state="problem" if found.problem else "warning" if found.question else "")
        self.use.setEnabled(found.model is not None)

    def _use(self) -> None:
        model, setup = self._found.model, self._project.setup
        assert model
        self.accept()
        if not self._run.is_removed:
            self._run.take_names(model)
            if setup.plan and setup.plan.target is None and model.target in setup.plan.columns:
                setup.set_role("target", model.target)

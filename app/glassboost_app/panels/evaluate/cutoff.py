"""The Cut-off tab of the Evaluate page."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLineEdit

import glassboost as gb
from glassboost.evaluation import CUTOFF_STEPS, EVEN_COSTS
from glassboost_app import text
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.confusion import ConfusionChart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, column, describe, frame, row, whole_label
from glassboost_app.widgets.slider import Slider

NARROW = 780  # pixels; the controls then take two lines


def _box(name: str, tip: str) -> QLineEdit:
    box = QLineEdit(alignment=Qt.AlignmentFlag.AlignRight)
    box.setFixedWidth(76)
    describe(box, name, tip)
    return box


def _number(box: QLineEdit) -> Any:
    """Return the number in a box or, if there is none, its text, for the engine's check to report."""
    try:
        return text.read_number(box.text().strip(), box.accessibleName())
    except ValueError:
        return box.text()


class CutoffView(EvaluationView):
    """Sets a binary model's cut-off, by hand or as the one that costs least on the validation rows."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project, self._top, self._cheapest = project, 1.0, 0.5
        self._priced: object = None  # the costs that the cheapest is for
        self._awaited: object = None  # the run and the costs whose cheapest is wanted, but not yet known
        self.alarm = _box("Cost of a false alarm", "What it costs to flag a row that is not positive")
        self.miss = _box("Cost of a miss", "What it costs to pass a row that is positive")
        self.box = _box("Cut-off", "A row is flagged where its probability is above this")
        self.slider = Slider()
        describe(self.slider, "Cut-off slider", "The model keeps this cut-off, for every prediction it makes")
        self.cheapest = Button("Use the cheapest", "", self._use_cheapest, role="primary")
        self.cheapest.setMinimumWidth(196)
        costs = (
            whole_label("A false alarm costs", "caption"),
            self.alarm,
            8,
            whole_label("A miss costs", "caption"),
        )
        choice = (whole_label("Cut-off", "title"), self.slider, self.box, self.cheapest)
        choosing = row(*choice, grow=self.slider)
        self._line = line = row(
            row(*costs, self.miss, 10, None), choosing, margins=(14, 9, 10, 9), grow=choosing
        )
        self.cost, self.rates = CurveChart("Cost"), CurveChart("Precision and recall")
        self.confusion = ConfusionChart()
        grid = ChartGrid([self.cost, self.rates], [self.cost, self.confusion])
        self.setLayout(column(row(frame(line, "card"), margins=(12, 12, 12, 0)), grid, spacing=0, grow=grid))
        self.slider.valueChanged.connect(lambda step: self._set(round(step * self._top / CUTOFF_STEPS, 15)))
        for chart in (self.cost, self.rates):
            chart.picked.connect(lambda at: self.slider.setValue(round(at / self._top * CUTOFF_STEPS)))
        for box in (self.alarm, self.miss, self.box):
            box.editingFinished.connect(self._read_boxes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        ways = QBoxLayout.Direction
        self._line.setDirection(ways.TopToBottom if self.width() < NARROW else ways.LeftToRight)

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> Any:
        cheapest, costs = subject.evaluation.cheapest_cutoff(), subject.evaluation.model.costs
        return cheapest, costs, subject.figures.by_cutoff(cheapest), subject.figures.confusion()

    def draw(self, found: Any) -> None:
        self._cheapest, self._priced, figures, confusion = found
        self._top, run = figures[0].table.cutoff.max(), self._project.selection.run
        assert run and run.model
        for chart, figure in zip((self.cost, self.rates), figures, strict=True):
            chart.show_spec(figure)
        self.confusion.show_confusion(*confusion)
        self._offer(True)
        self.show_model(run.model)
        if self._awaited == (run.number, self._priced):
            self._use_cheapest()

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self._awaited = None
        self._offer(False)

    def show_model(self, model: "gb.Model") -> None:
        """Move the slider, the boxes and the charts' markers to the model's cut-off and costs."""
        self.slider.place(round(model.cutoff / self._top * CUTOFF_STEPS), 0, CUTOFF_STEPS)
        for chart in (self.cost, self.rates):
            chart.move_rule(model.cutoff)  # at once, though the numbers may lag
        # A recalibration leaves a cut-off of many digits, which the model keeps until another is typed.
        cutoff = float(f"{model.cutoff:.4g}") if model.recalibration else model.cutoff
        values = (cutoff, *(model.costs or EVEN_COSTS))
        for box, value in zip((self.box, self.alarm, self.miss), values, strict=True):
            if not box.isModified():
                box.setText(str(value).removesuffix(".0"))
                box.setCursorPosition(0)

    def _offer(self, has_rows: bool) -> None:
        """Enable the controls that need validation rows. Without them, a cut-off can still be typed."""
        self.slider.setEnabled(has_rows)
        self.cheapest.setEnabled(has_rows)
        words = "Use the cheapest" + f": {text.number(self._cheapest)}" * has_rows
        self.cheapest.relabel(words, "Take the cut-off at which the validation rows cost least")

    def _use_cheapest(self) -> None:
        """Take the cheapest cut-off now or, if the costs have just changed, once it has been computed."""
        run = self._project.selection.run
        assert run and run.model
        if run.model.costs == self._priced:
            self._set(self._cheapest)
        else:
            self._awaited = run.number, run.model.costs

    def _set(self, cutoff: float) -> None:
        self._awaited = None
        if (run := self._project.selection.run) and run.model:
            self.box.setModified(False)
            run.set_cutoff(cutoff, run.model.costs)

    def _read_boxes(self) -> None:
        boxes, run = (self.box, self.alarm, self.miss), self._project.selection.run
        typed = [box for box in boxes if box.isModified()]
        if not (typed and run and run.model):
            return
        cutoff, *costs = map(_number, boxes)
        cutoff = cutoff if self.box in typed else run.model.cutoff
        for box in typed:
            box.setModified(False)
        self._project.message_expired.emit()
        try:
            run.set_cutoff(cutoff, run.model.costs if typed == [self.box] else (costs[0], costs[1]))
        except gb.SettingError as error:
            self._project.problem.emit(str(error))
            self.show_model(run.model)

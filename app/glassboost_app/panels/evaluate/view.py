"""The base class of the Evaluate page's tabs, and the two tabs that only show charts."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtWidgets import QWidget

from glassboost.evaluation import Evaluation, KnownRows
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.confusion import ConfusionChart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.specs import ChartSpec, EvaluationCharts
from glassboost_app.widgets.basics import row


@dataclass(frozen=True)
class EvaluatedRun:
    """A run's evaluation on one subset, which each view's contents are computed from."""

    evaluation: Evaluation
    rows: KnownRows
    output: int
    is_live: bool  # the run is still training, so the slow intervals are left out

    @property
    def figures(self) -> EvaluationCharts:
        return EvaluationCharts(self.evaluation, self.rows.noun, self.output)


class EvaluationView(QWidget):
    """One tab of the Evaluate page. `choices` holds the values of its own controls."""

    choices: tuple[Any, ...] = ()

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Any:
        """Compute what the view shows. This runs in a job, so it must not touch a widget."""
        raise NotImplementedError

    def draw(self, found: Any) -> None:
        """Show what `work` returned."""
        raise NotImplementedError

    def show_message(self, message: str) -> None:
        for place, chart in enumerate(self.findChildren(Chart)):
            chart.show_message("" if place else message)


class ClassesView(EvaluationView):
    """The overview of a classifier: three curves and the confusion matrix."""

    def __init__(self) -> None:
        super().__init__()
        self.curves, self.confusion = [CurveChart("") for _ in range(3)], ConfusionChart()
        self.setLayout(row(ChartGrid([*self.curves[:2]], [self.curves[2], self.confusion])))

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> Any:
        return list(map(subject.figures.of, subject.evaluation.view_names[:3])), subject.figures.confusion()

    def draw(self, found: Any) -> None:
        for chart, figure in zip(self.curves, found[0], strict=True):
            chart.show_spec(figure)
        self.confusion.show_confusion(*found[1])


class CurvesView(EvaluationView):
    """The last four of a task's charts: lift and KS for a classifier, and the overview for other tasks."""

    def __init__(self) -> None:
        super().__init__()
        self.curves = [CurveChart("") for _ in range(4)]
        self.setLayout(row(ChartGrid([*self.curves[:2]], [*self.curves[2:]])))

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> list[ChartSpec]:
        return list(map(subject.figures.of, subject.evaluation.view_names[-4:]))

    def draw(self, found: list[ChartSpec]) -> None:
        for chart, figure in zip(self.curves, found, strict=True):
            chart.show_spec(figure)

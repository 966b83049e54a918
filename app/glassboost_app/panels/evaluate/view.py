"""What the views of the Evaluate page share, and those that only show charts."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtWidgets import QWidget

from glassboost.evaluation.evaluation import Evaluation
from glassboost.evaluation.origin import KnownRows
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.confusion import ConfusionChart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.figures import Figure, Figures
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.widgets.basics import row


@dataclass(frozen=True)
class EvaluatedRun:
    evaluation: Evaluation
    rows: KnownRows
    output: int
    is_live: bool  # training moves it on, so intervals are not worth their time

    @property
    def figures(self) -> Figures:
        return Figures(self.evaluation, self.rows.noun, self.output)


class EvaluationView(QWidget):
    """`work` runs in a job, on a copy of `choices`; `draw` then shows what it returned."""

    choices: tuple[Any, ...] = ()

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Any:
        raise NotImplementedError

    def draw(self, found: Any) -> None:
        raise NotImplementedError

    def show_message(self, message: str) -> None:
        for place, chart in enumerate(self.findChildren(Chart)):
            chart.show_message("" if place else message)


class ClassesView(EvaluationView):
    def __init__(self) -> None:
        super().__init__()
        self.curves, self.confusion = [CurveChart("") for _ in range(3)], ConfusionChart()
        self.setLayout(row(ChartGrid([*self.curves[:2]], [self.curves[2], self.confusion])))

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> Any:
        return list(map(subject.figures.of, subject.evaluation.view_names[:3])), subject.figures.confusion()

    def draw(self, found: Any) -> None:
        for chart, figure in zip(self.curves, found[0], strict=True):
            chart.show_figure(figure)
        self.confusion.show_confusion(*found[1])


class CurvesView(EvaluationView):
    """A task's last four views, which for any task but classes is all of them."""

    def __init__(self) -> None:
        super().__init__()
        self.curves = [CurveChart("") for _ in range(4)]
        self.setLayout(row(ChartGrid([*self.curves[:2]], [*self.curves[2:]])))

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> list[Figure]:
        return list(map(subject.figures.of, subject.evaluation.view_names[-4:]))

    def draw(self, found: list[Figure]) -> None:
        for chart, figure in zip(self.curves, found, strict=True):
            chart.show_figure(figure)

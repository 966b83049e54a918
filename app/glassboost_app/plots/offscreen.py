"""Drawing the window's charts as images, in a process that has no window."""

import sys
from functools import cache
from typing import Any

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from glassboost_app.plots.beeswarm import BeeswarmChart
from glassboost_app.plots.confusion import ConfusionChart
from glassboost_app.plots.coverage import CoverageChart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.dependence import DependenceChart
from glassboost_app.plots.export import to_image, to_vector
from glassboost_app.plots.importance import ImportanceChart, Measure
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.over_time import OverTimeChart
from glassboost_app.plots.pairs import PairsChart
from glassboost_app.plots.ratios import RatioChart
from glassboost_app.plots.segments import SegmentChart
from glassboost_app.plots.two_way import TwoWayChart
from glassboost_app.plots.words import WordsChart
from glassboost_app.theme import theme


def _importance(values: Any, measures: dict[str, tuple[str, str, str]], caption: str) -> ImportanceChart:
    chart = ImportanceChart()
    chart.hint = ""
    chart.show_importances(values, {name: Measure(*each) for name, each in measures.items()}, "", caption)
    return chart


def _factory(kind: Any, method: str) -> Any:
    """Return a function that makes a chart of this class and passes its arguments to the named method."""

    def make(*arguments: Any) -> Any:
        getattr(chart := kind(), method)(*arguments)
        return chart

    return make


_CHARTS = {
    "confusion": _factory(ConfusionChart, "show_confusion"),
    "dependence": _factory(DependenceChart, "show_dependence"),
    "figure": lambda figure: _factory(lambda: CurveChart(figure.title), "show_spec")(figure),
    "importance": _importance,
    "loss": _factory(LossChart, "show_losses"),
    "coverage": _factory(CoverageChart, "show_coverage"),
    "over_time": _factory(OverTimeChart, "show_periods"),
    "pairs": _factory(PairsChart, "show_pairs"),
    "ratios": _factory(RatioChart, "show_ratios"),
    "segments": _factory(SegmentChart, "show_segments"),
    "shap": _factory(BeeswarmChart, "show_shap"),
    "two_way": _factory(TwoWayChart, "show_pair"),
    "words": _factory(WordsChart, "show_words"),
}

# The chart behind each SVG, which a PDF paints again: Qt's reader of SVG knows no clipping.
DRAWINGS: dict[bytes, QWidget] = {}


@cache
def start() -> QApplication:
    """Create this process's Qt application, with the light theme.

    Qt's offscreen platform needs no display, and on macOS it puts no second icon in the Dock. Windows does
    without it, since it finds no fonts there.
    """
    app = QApplication(["glassboost", *["-platform", "offscreen"] * (sys.platform != "win32")])
    theme.choice = "light"
    theme.install(app)
    return app


def lay_out(chart: QWidget, size: tuple[int, int]) -> None:
    """Give a chart its size and take its buttons away, so that it is ready to be painted."""
    for button in chart.findChildren(QAbstractButton):
        button.hide()
    chart.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    chart.resize(*size)
    chart.show()
    start().processEvents()


def draw(kind: str, size: tuple[int, int], arguments: tuple[Any, ...]) -> tuple[str, bytes, str]:
    """Draw one of the `_CHARTS`, and return the image's media type, its content and its alt text."""
    start()
    lay_out(chart := _CHARTS[kind](*arguments), size)
    words = f"{chart.title.text()}. {chart.caption.text() or chart.message.text()}"
    is_dotted = kind == "figure" and any(each.style == "dots" for each in arguments[0].series)
    if not (is_dotted or kind in ("dependence", "shap")):
        DRAWINGS[content := to_vector(chart, ".svg")] = chart
        return "image/svg+xml", content, words
    buffer = QBuffer()  # as SVG, thousands of dots would take megabytes
    to_image(chart).save(buffer, "PNG")  # type: ignore[call-overload]
    return "image/png", bytes(buffer.data().data()), words

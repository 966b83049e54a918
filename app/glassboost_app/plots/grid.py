"""Charts side by side, any one of which can fill the page."""

from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QGridLayout, QWidget

from glassboost_app.plots.chart import Chart


class ChartGrid(QWidget):
    def __init__(self, *rows: list[Chart]) -> None:
        super().__init__()
        self.charts = [chart for charts in rows for chart in charts]
        self._expanded: Chart | None = None
        grid = QGridLayout(self)
        grid.setContentsMargins(12, 12, 12, 12)
        grid.setSpacing(12)
        for down, charts in enumerate(rows):
            for across, chart in enumerate(charts):
                grid.addWidget(chart, down, across)
                chart.expand_button.show()
                chart.expand_requested.connect(partial(self._toggle, chart))
        QShortcut(QKeySequence("Esc"), self, partial(self._toggle, None))

    def _toggle(self, chart: Chart | None) -> None:
        self._expanded = None if chart is self._expanded else chart
        for each in self.charts:
            each.setVisible(self._expanded in (None, each))
            if each is self._expanded:
                each.expand_button.relabel("", "Show all the charts again (Esc)", "shrink")
            else:
                each.expand_button.relabel("", "Fill the page with this chart", "expand")

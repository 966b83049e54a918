"""The layout that holds a page's charts."""

from functools import partial

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QGridLayout, QWidget

from glassboost_app.plots.chart import Chart


class ChartGrid(QWidget):
    """A grid of charts, any one of which the user can expand to fill the page."""

    def __init__(self, *rows: list[Chart], shares: tuple[int, ...] = ()) -> None:
        """Lay out rows of charts. A chart in several rows spans them. `shares` are relative widths."""
        super().__init__()
        every = [chart for charts in rows for chart in charts]
        self.charts, self._shares = list(dict.fromkeys(every)), shares
        self._expanded: Chart | None = None
        self._absent: set[Chart] = set()
        self._cells: dict[Chart, tuple[int, int, int, int]] = {}
        self._grid = grid = QGridLayout(self)
        grid.setContentsMargins(12, 12, 12, 12)
        grid.setSpacing(12)
        for down, charts in enumerate(rows):
            for across, chart in enumerate(charts):
                if grid.indexOf(chart) < 0:
                    self._place(chart, down, across, every.count(chart))
        self._share_width()
        self._escape = QShortcut(QKeySequence("Esc"), self, partial(self._toggle, None))
        self._escape.setEnabled(False)  # until a chart is expanded, Esc is for ending a presentation

    def add_alternative(self, chart: Chart, down: int, across: int, rows: int = 1) -> None:
        """Add a chart in cells that others have too. It is hidden until `leave_out` makes room for it."""
        self.charts.append(chart)
        self._place(chart, down, across, rows)
        self.leave_out(*self._absent, chart)

    def leave_out(self, *charts: Chart) -> None:
        """Hide these charts, and show all the others."""
        if set(charts) != self._absent:
            for chart in set(charts) - self._absent:  # while merely hidden, it would close the others' gap
                self._grid.removeWidget(chart)
            for chart in self._absent - set(charts):
                self._grid.addWidget(chart, *self._cells[chart])
            self._absent = set(charts)
            self._expand(None if self._expanded in charts else self._expanded)

    def _place(self, chart: Chart, down: int, across: int, rows: int) -> None:
        self._cells[chart] = (down, across, rows, 1)
        self._grid.addWidget(chart, *self._cells[chart])
        chart.expand_button.show()
        chart.expand_requested.connect(partial(self._toggle, chart))

    def _share_width(self) -> None:
        for across, share in enumerate(self._shares):
            self._grid.setColumnStretch(across, 0 if self._expanded else share)

    def _toggle(self, chart: Chart | None) -> None:
        """Expand a chart, or show them all again if it is None or already expanded."""
        self._expand(None if chart is self._expanded else chart)

    def _expand(self, chart: Chart | None) -> None:
        self._expanded = chart
        self._escape.setEnabled(chart is not None)
        self._share_width()
        for each in self.charts:
            each.setVisible(self._expanded in (None, each) and each not in self._absent)
            if each is self._expanded:
                each.expand_button.relabel("", "Show all the charts again (Esc)", "shrink")
            else:
                each.expand_button.relabel("", "Fill the page with this chart", "expand")

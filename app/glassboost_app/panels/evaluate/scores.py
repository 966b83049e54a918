"""The Evaluate page's table of scores."""

from typing import Any

import pandas as pd
from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QHeaderView

from glassboost.metrics import METRICS
from glassboost_app import text
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import Grid, GridView

NAME, MODEL, BASELINE = range(3)
_BETTER = {1: "Higher is better.", -1: "Lower is better.", 0: ""}


class _Scores(Grid):
    """The cells of a `ScoresTable`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Score", "Model", "Baseline"]
        self.scores: list[Any] = []

    def words(self, row: int, column: int) -> str:
        score = self.scores[row]
        return (
            score.label if column == NAME else text.score(score.value if column == MODEL else score.baseline)
        )

    def tip(self, row: int, column: int) -> list[str]:
        score = self.scores[row]
        about, interval = METRICS[score.Index], text.interval(score.low, score.high)
        return [
            f"{score.label}: {text.number(score.value, 7)}",
            interval and f"95% interval: {interval}",
            f"Baseline: {text.number(score.baseline, 7)}",
            f"{about.help} {_BETTER[about.better]}",
        ]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.RIGHT if column else paint.LEFT

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        words, score = self.words(row, column), self.scores[row]
        if column == NAME:
            return paint.write(painter, area.adjusted(0, 0, 16, 0), words, "text", 12)
        if column == BASELINE:
            return paint.write(painter, area.adjusted(-16, 0, 0, 0), words, "muted", 12, paint.RIGHT)
        area, interval = area.adjusted(-24, 0, 0, 0), text.interval(score.low, score.high)
        paint.write(
            painter, area.translated(0, -6 * bool(interval)), words, "text", 13, paint.RIGHT, bold=True
        )
        paint.write(painter, area.translated(0, 8), interval, "faint", 10, paint.RIGHT)


class ScoresTable(GridView):
    """Lists each metric's score with its 95% interval, beside the baseline's score."""

    def __init__(self, parent: QObject) -> None:
        self.scores = _Scores(parent)
        super().__init__(self.scores, "Scores", 35)
        self.setSelectionMode(GridView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.verticalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(MODEL, 100)
        self.setColumnWidth(BASELINE, 78)

    def show_scores(self, table: pd.DataFrame | None) -> None:
        scores = [] if table is None else list(table.itertuples())
        with self.scores.resetting(len(scores) != self.scores.rows):
            self.scores.scores, self.scores.rows = scores, len(scores)
        self.horizontalHeader().setVisible(bool(scores))
        self.viewport().update()

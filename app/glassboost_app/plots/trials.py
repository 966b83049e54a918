"""The chart of a tuning's progress."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPen

from glassboost.settings import SETTINGS
from glassboost.tuning import Tuning, TuningTrial
from glassboost_app import text
from glassboost_app.plots.marks import nearest, paint_dots, paint_tag
from glassboost_app.plots.plot import Plot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

REACH = 14  # pixels from a dot within which the pointer means it


class TrialsChart(Plot):
    """The score of each trial in order, with a step line for the best score so far."""

    trial_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Trials")
        self.x_axis.smallest_step = 1

    def show_trials(self, tuning: Tuning, selected: TuningTrial, caption: str) -> None:
        self.tuning, self.selected = tuning, selected
        self._trials = [each for each in tuning.trials if each.state != "failed"]
        self._numbers, self._scores, self._is_complete = np.array(
            [(each.number, tuning.reported_score(each), each.state == "complete") for each in self._trials]
        ).T
        self.present(caption, [("validation",), "complete", ("train",), "pruned", ("accent",), "best so far"])

    def redraw(self) -> None:
        """Fit the y axis to the complete trials and the middle scores. Scores beyond it lie on its edge."""
        fitted = [*self._scores[self._is_complete > 0], *np.quantile(self._scores, [0.4, 0.6])]
        low, high, last = min(fitted), max(fitted), max(self._numbers[-1], 10)
        span = high - low or abs(high) / 50 or 1
        self._y = low - 0.16 * span, high + 0.16 * span
        self.set_axes((1 - 0.02 * last, 1.02 * last), self._y, 8)

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the trials' x and y in pixels."""
        return self.pixels(self._numbers, self._scores.clip(*self._y))

    def annotate(self, painter: QPainter) -> None:
        area, records, score_of = self.area, self.tuning.records, self.tuning.reported_score
        start = self.to_pixels(1, score_of(records[0]))
        painter.setPen(QPen(theme.color("faint"), 1, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(start.x(), start.y(), area.right(), start.y()))
        colors = [theme.color("train", 0.45), theme.color("validation", 0.85)]
        order = np.argsort(self._is_complete, kind="stable")
        across, down = (each[order] for each in self._places())
        paint_dots(painter, across, down, self._is_complete[order], colors, 7 if len(order) < 300 else 4.5)

        corners = [self.to_pixels(each.number, score_of(each)) for each in records]
        ends = [*(each.x() for each in corners[1:]), area.right()]
        painter.setPen(QPen(theme.color("accent"), 1.8))
        painter.drawPolyline(
            [at for each, end in zip(corners, ends, strict=True) for at in (each, QPointF(end, each.y()))]
        )
        towards_worse = 1 if self.tuning.higher_is_better else -1
        self._tag(painter, start.y() + 12 * towards_worse, "at first", records[0], "muted")
        if len(records) > 1:
            self._tag(painter, corners[-1].y() - 13 * towards_worse, "best", records[-1], "accent_text")
        if self.selected in self._trials:
            place = self._trials.index(self.selected)
            point = QPointF(*(each[place] for each in self._places()))
            paint.dot(painter, point, 6, theme.color("accent"))
            paint.dot(painter, point, 3.2, theme.color("surface"))

    def _tag(self, painter: QPainter, middle: float, name: str, trial: TuningTrial, color: str) -> None:
        words = f"{name} {text.number(self.tuning.reported_score(trial), 5)}"
        width = paint.width_of(words, bold=True) + 12
        tag = QRectF(self.area.right() - width, middle - 9, width, 18)
        paint_tag(painter, tag, words, color, theme.color("surface", 0.85))

    def _near(self, position: QPointF) -> TuningTrial | None:
        place = nearest(*self._places(), position, REACH)
        return None if place is None else self._trials[place]

    def pick(self, position: QPointF) -> None:
        if trial := self._near(position):
            self.trial_picked.emit(trial)

    def tip(self, position: QPointF) -> Sequence[str]:
        if not (trial := self._near(position)):
            return ()
        value = text.number(self.tuning.reported_score(trial), 7)
        score = f"{self.tuning.measure}: {value} at round {trial.rounds:,}"
        values = (f"{SETTINGS[name].label}: {value}" for name, value in trial.values.items())
        return [f"Trial {trial.number:,}, {trial.state}", score, *values]

    def table(self) -> pd.DataFrame:
        scores = list(map(self.tuning.reported_score, self.tuning.trials))
        return (
            self.tuning.table()
            .assign(score=scores)
            .rename(columns={"score": self.tuning.measure})
            .reset_index()
        )

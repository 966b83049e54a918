"""The chart that compares the learning curves of several runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.chart import Switch
from glassboost_app.plots.marks import place_label
from glassboost_app.plots.plot import RoundPlot, padded_span, thinned_rounds
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Choice

NAME_HEIGHT, WIDEST_NAME = 14, 170


class RunCurve(NamedTuple):
    """One run's curve. `best` is its best round, and `forked_at` the round at which it left its parent."""

    name: str
    color: str
    values: np.ndarray  # by round, from 0
    best: int | None
    forked_at: int | None
    is_selected: bool


class RunCurvesChart(RoundPlot):
    """Several runs' curves by round on one pair of axes, each labelled at its end."""

    def __init__(self) -> None:
        super().__init__("Runs compared")
        self.curves: Sequence[RunCurve] = ()
        self.measure = Choice("Curve", "Which curve of each run to show")
        self.measure.setFixedWidth(200)
        self.closeness = Switch(
            ("Close-up", "Fit the axis to the later rounds"),
            ("Whole curves", "Fit the axis to every round"),
            self.redraw_if_shown,
        )
        self.tools.insertWidget(0, self.closeness)
        self.tools.insertSpacing(1, 8)
        self.tools.insertWidget(2, self.measure)

    def show_curves(self, curves: Sequence[RunCurve], round: int, caption: str) -> None:
        self.curves = sorted(curves, key=lambda curve: curve.is_selected)
        self.round, self.rounds = round, max(len(curve.values) for curve in curves) - 1
        self.present(caption)

    def redraw(self) -> None:
        shown = [curve.values[len(curve.values) // 4 * self.closeness.is_on :] for curve in self.curves]
        self.set_round_axes(padded_span(np.concatenate(shown)), max(map(_name_width, self.curves)) + 12)

    def annotate(self, painter: QPainter) -> None:
        for curve in self.curves:
            rounds = thinned_rounds(len(curve.values) - 1, curve.best or 0, curve.forked_at or 0)
            # A fork shares its parent's curve up to the fork, so that stretch keeps the parent's colour.
            if curve.forked_at and any(
                not other.forked_at and np.array_equal(other.values[:2], curve.values[:2])
                for other in self.curves
            ):
                rounds = rounds[rounds >= curve.forked_at]
            self.paint_curve(
                painter, rounds, curve.values, self.pen(curve.color, 2.4 if curve.is_selected else 1.5)
            )
        self.mark_round(painter, self.round, fade=0)
        for curve in self.curves:
            for round, is_best in ((self.round, False), (curve.best, True)):
                if round is not None and round < len(curve.values):
                    self.mark_value(painter, round, curve.values[round], curve.color, is_best)
        self._name_curves(painter)

    def _name_curves(self, painter: QPainter) -> None:
        """Label each curve at its last finite value, moving labels apart from the lowest up."""
        known = ((np.flatnonzero(np.isfinite(curve.values)), curve) for curve in self.curves)
        ends = [(curve.values[rounds[-1]], rounds[-1], curve) for rounds, curve in known if len(rounds)]
        room, taken = QRectF(0, 0, self.canvas.width(), self.area.bottom() + NAME_HEIGHT / 2), list[QRectF]()
        for value, round, curve in sorted(ends, key=lambda end: end[0]):
            end, rise = self.to_pixels(round, value), NAME_HEIGHT * (0.5 if round == self.rounds else 1.2)
            wanted = QRectF(end.x() + 8, end.y() - rise, _name_width(curve), NAME_HEIGHT)
            label = place_label(wanted, room, taken)
            taken.append(label)
            paint.box(painter, label.adjusted(-2, 0, 2, 0), theme.color("surface", 0.8), 4)
            paint.write(painter, label, curve.name, curve.color, bold=True)

    def table(self) -> pd.DataFrame:
        curves = [pd.Series(curve.values, name=curve.name) for curve in self.curves]
        return pd.concat(curves, axis=1).reset_index(names="round")

    def tip(self, position: QPointF) -> Sequence[str]:
        round = self.round_at(position)
        reached = (curve for curve in self.curves if round < len(curve.values))
        return [
            self.round_tip(round),
            *sorted(f"{each.name}: {text.number(each.values[round], 7)}" for each in reached),
        ]


def _name_width(curve: RunCurve) -> float:
    return min(paint.width_of(curve.name, bold=True), WIDEST_NAME)

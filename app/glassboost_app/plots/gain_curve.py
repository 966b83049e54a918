"""The chart of split gain against threshold, for one feature at one node."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.plot import Plot
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.training import SplitOption

MOST_BARS, MOST_APART = 256, 40  # with more cuts than MOST_APART, the bars touch
WIDEST_LABEL = 110


class GainCurveChart(Plot):
    """A bar for the gain of each threshold that a node could split one feature at.

    The thresholds are evenly spaced, so that a skewed feature is as easy to read as any other.
    """

    def __init__(self) -> None:
        super().__init__("Gain of each cut")
        self.x_axis.hide()
        self.bars = {
            allowed: self.add(pg.BarGraphItem(x=[], height=[], width=1, pen=pg.mkPen(None)))
            for allowed in (True, False)
        }

    def show_option(self, option: "SplitOption", is_level: bool, gamma: float) -> None:
        """Show a feature's gains. `is_level` says that a whole level of a symmetric tree shares the split.

        The bars rise from −γ, so that those which pay for their split cross zero.
        """
        self._gamma = 0 if is_level else gamma  # a node that would lose by a level's split stays a leaf
        self.option, self.curve = option, option.curve
        self._gains = np.where(np.isfinite(self.curve.gains), self.curve.gains, 0)
        allowed = self.curve.allowed
        self.best = int(np.where(allowed | (not allowed.any()), self._gains, -np.inf).argmax())
        order = "cuts in order" if len(allowed) > 1 else "cut"
        order = order if self.curve.labels is None else "categories join the yes side in this order"
        legend: list[LegendItem] = (
            [("outline",), "not allowed"] if (self._gains[~allowed] > -gamma).any() else []
        )
        title = "The level's gain at each cut" if is_level else ""
        paid = " · after γ" * bool(gamma)
        self.present(f"{option.rule.subject} · {len(allowed):,} {order}{paid}", legend, title)

    def redraw(self) -> None:
        cuts = len(self._gains)
        starts = np.unique(np.linspace(0, cuts, MOST_BARS, endpoint=False).astype(int))
        widths = np.diff(starts, append=cuts)
        allowed = np.logical_or.reduceat(self.curve.allowed, starts)
        highest = np.maximum.reduceat(self._gains, starts)
        heights = np.where(
            allowed, np.maximum.reduceat(np.where(self.curve.allowed, self._gains, -np.inf), starts), highest
        )
        for kind, bars in self.bars.items():
            which = allowed == kind
            bars.setVisible(bool(which.any()))
            if which.any():
                bars.setOpts(
                    x=(starts + widths / 2 - 0.5)[which],
                    width=widths[which] * (1 if cuts > MOST_APART else min(0.8, cuts / 8)),
                    y0=-self._gamma,
                    height=heights[which] + self._gamma,
                    brush=theme.blend("surface", "accent", 0.6) if kind else theme.color("outline"),
                )
        low, high = min(heights.min(), -self._gamma), max(heights.max(), 0)
        span = high - low or 1
        self.set_axes((-0.5, cuts - 0.5), (low, high + 0.06 * span), 16, 6)

    def format_cut(self, cut: int) -> str:
        """Return the label of the threshold, or of the category, at this index."""
        rule, curve = self.option.rule, self.curve
        if curve.labels is not None:
            return str(curve.labels[cut])
        if rule.feature.kind == "table":
            return f"target statistic ≤ {text.number(curve.positions[cut], 3)}"
        return replace(rule, threshold=float(curve.positions[cut])).test

    def annotate(self, painter: QPainter) -> None:
        area = self.area
        zero = round(self.to_pixels(0, 0).y()) - 0.5
        painter.setPen(theme.color("muted" if self._gamma else "outline"))
        painter.drawLine(QLineF(area.left(), zero, area.right(), zero))
        self._label_cuts(painter)
        peak = self.to_pixels(self.best, self._gains[self.best])
        painter.setPen(theme.color("accent_text"))
        painter.drawLine(QLineF(peak, self.to_pixels(self.best, -self._gamma)))
        paint.dot(painter, peak, 3.5, theme.color("accent_text"))
        words = f"{self.option.rule.test}: {text.number(self.option.gain, 3)}"
        tag = paint.around(
            peak - QPointF(0, 13), min(paint.width_of(words, bold=True), area.width() * 0.8), 14
        )
        tag.moveLeft(min(max(tag.left(), area.left()), area.right() - tag.width()))
        tag.moveTop(max(min(tag.top(), zero - 16), 0))
        paint.write(painter, tag, words, "accent_text", bold=True, cut=paint.MIDDLE)

    def _label_cuts(self, painter: QPainter) -> None:
        area, cuts = self.area, len(self._gains)

        def short(cut: int) -> str:
            return self.format_cut(cut).removeprefix("target statistic ").removeprefix("≤ ")

        wanted = max(paint.width_of(short(cut)) for cut in range(0, cuts, max(cuts // 12, 1)))
        pitch = area.width() / cuts
        stride = 1 if pitch > 44 else math.ceil((min(wanted, WIDEST_LABEL) + 14) / pitch)
        for cut in range(stride // 2, cuts, stride):
            label = paint.around(QPointF(self.to_pixels(cut).x(), area.bottom() + 11), stride * pitch - 6, 16)
            if label.center().x() + min(paint.width_of(short(cut)), label.width()) / 2 <= self.canvas.width():
                paint.write(painter, label, short(cut), "faint", align=paint.CENTRE)

    def table(self) -> pd.DataFrame:
        curve = self.curve
        cuts = {"threshold": curve.positions} if curve.labels is None else {"category": curve.labels}
        return pd.DataFrame(cuts | {"gain": curve.gains, "allowed": curve.allowed})

    def tip(self, position: QPointF) -> Sequence[str]:
        cut = min(max(round(self.to_data(position).x()), 0), len(self._gains) - 1)
        joint = " " if self.curve.labels is None else ": up to "
        return [
            f"{self.option.rule.subject}{joint}{self.format_cut(cut)}",
            f"Gain: {text.number(self.curve.gains[cut], 7)}",
            "" if self.curve.allowed[cut] else "It breaks a limit or a constraint.",
        ]

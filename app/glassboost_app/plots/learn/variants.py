"""Variants of the other pages' charts, simplified for lessons."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from glassboost.model import Node, Tree
from glassboost.training import Inspection
from glassboost_app.plots.equations import Bars, Block, Equations
from glassboost_app.plots.gain_curve import GainCurveChart
from glassboost_app.plots.importance import ImportanceChart
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.node_math import NodeMathChart, narrow_gain
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.plots.run_curves import RunCurve, RunCurvesChart
from glassboost_app.plots.waterfall import WaterfallChart

NARROWEST_BARS, LARGEST_BARS = 260, 1.3
ROUNDS = "Round (trees in the model)"


class TitledLossChart(LossChart):
    """A model's learning curves, with axis titles."""

    x_title = ROUNDS


class TitledGainChart(GainCurveChart):
    """The gain of every cut of one feature, with axis titles."""

    y_title = "Gain"


class TitledWaterfallChart(WaterfallChart):
    """One row's SHAP values, with a title on the axis."""

    TALLEST_ROW = 64


class Curves(NamedTuple):
    """What a `CurvesChart` shows. `unit` is the title of its y axis."""

    title: str
    caption: str
    unit: str
    curves: Sequence[RunCurve]
    round: int


class CurvesChart(RunCurvesChart):
    """Curves by round under a title of the lesson's choosing, with no choice of metric."""

    x_title = ROUNDS

    def __init__(self) -> None:
        super().__init__()
        self.measure.hide()

    def show_named(self, shown: Curves) -> None:
        self.y_title = shown.unit
        self.show_curves(shown.curves, shown.round, shown.caption)
        self.retitle(shown.title)


class CloseCurvesChart(CurvesChart):
    """Curves that open fitted to the later rounds, for when the first rounds would dwarf the rest."""

    def __init__(self) -> None:
        super().__init__()
        self.closeness.click()


class BriefNodeMathChart(NodeMathChart):
    """A node's calculation without its routine notes, so that the equations can be larger."""

    LARGEST = 1.8
    NARROW = 260  # pixels

    def show_node(self, tree: Tree, node: Node, inspection: Inspection | None, unit: str) -> None:
        super().show_node(tree, node, inspection, unit)
        self._narrow_blocks: Sequence[Block] = ()
        if inspection and inspection.rejected_by == "max_depth":
            del self.blocks[2:]
        elif inspection and inspection.chosen and inspection.is_plain:
            self._narrow_blocks = narrow_gain(inspection, self.names_penalties)
            if inspection.criterion == "The second-order gain.":
                del self.blocks[1]

    def block_layout(self) -> tuple[Sequence[Block], float]:
        is_narrow = self._narrow_blocks and self.body.width() < self.NARROW
        blocks = self._narrow_blocks if is_narrow else self.blocks
        return blocks, max(each.width for each in blocks if isinstance(each, Equations))


class MeasuresChart(ImportanceChart):
    """An importance chart with taller rows, sorted by gain at first."""

    TALLEST_ROW = 110

    def __init__(self) -> None:
        super().__init__()
        self.sorted_by = "gain"

    def redraw(self) -> None:
        self.sorted_by = self.sorted_by if self.sorted_by in self.values else "gain"
        super().redraw()
        self.caption.setText(f"{self.caption_start} · click a heading to sort")


class BarsChart(PaintedChart):
    """One labelled bar for each of a few models."""

    def __init__(self) -> None:
        super().__init__("Models compared")

    def show_bars(self, title: str, caption: str, bars: Sequence[tuple[str, float, str]]) -> None:
        """Show the bars, each given as (name, value, colour)."""
        self.bars = Bars(*bars)
        self.present(caption, title=title)

    def draw(self, painter: QPainter) -> None:
        width, height, needed = self.body.width(), self.body.height(), self.bars.height(0)
        scale = min(width / NARROWEST_BARS, height / needed, LARGEST_BARS)
        painter.scale(scale, scale)
        self.bars.paint(painter, QRectF(0, (height / scale - needed) / 2, width / scale, needed))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([bar[:2] for bar in self.bars.bars], columns=["model", "value"])

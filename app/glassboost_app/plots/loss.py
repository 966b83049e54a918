"""The learning curve chart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.plot import RoundPlot, padded_span, thinned_rounds
from glassboost_app.theme import theme


class LossChart(RoundPlot):
    """The training and validation loss by round, with the best round marked."""

    def __init__(self) -> None:
        super().__init__("Loss")
        self.losses: dict[str, np.ndarray] = {}
        self.best_round: int | None = None

    def show_losses(
        self,
        train: np.ndarray | None,
        validation: np.ndarray | None,
        round: int,
        best: int | None,
        caption: str,
    ) -> None:
        """Show the losses, each of shape (rounds + 1,). Index 0 is the loss of the initial score."""
        given = {"train": train, "validation": validation}
        self.losses = {subset: losses for subset, losses in given.items() if losses is not None}
        self.round, self.rounds = round, max(map(len, self.losses.values())) - 1
        self.best_round = None if validation is None else best
        legend: list[LegendItem] = []
        for subset, losses in self.losses.items():
            legend += [(subset,), f"{subset} {text.number(losses[round])}"]
        self.present(caption, legend)

    def redraw(self) -> None:
        self.set_round_axes(padded_span(list(self.losses.values())))

    def annotate(self, painter: QPainter) -> None:
        rounds = thinned_rounds(self.rounds, self.round, self.best_round or 0)
        for subset, losses in self.losses.items():
            self.paint_curve(painter, rounds, losses, self.pen(subset, 2))
        self.mark_round(painter, self.round)
        for subset, losses in self.losses.items():
            self.mark_value(painter, self.round, losses[self.round], subset)
        if (best := self.best_round) is not None:
            least, fill = self.losses["validation"][best], theme.blend("surface", "validation", 0.14)
            if self.mark_value(painter, best, least, "validation", is_best=True):
                self.tag_point(
                    painter, self.to_pixels(best, least), f"best: round {best:,}", "validation_text", fill
                )

    def tip(self, position: QPointF) -> Sequence[str]:
        round = self.round_at(position)
        lines = [f"{name.capitalize()}: {text.number(loss[round], 7)}" for name, loss in self.losses.items()]
        return [self.round_tip(round), *lines]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"round": np.arange(self.rounds + 1), **self.losses})

"""The loss chart of a cross-validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.plot import padded_span, thinned_rounds
from glassboost_app.theme import theme


class BandChart(LossChart):
    """The mean loss over the folds by round, in a band of one standard deviation."""

    def show_bands(self, bands: dict[str, pd.DataFrame], round: int, best: int | None, caption: str) -> None:
        """Show the bands for "train" and "validation", each as `CrossValidation.band` returns it."""
        self.bands = bands
        train, validation = (bands[subset]["mean"].to_numpy() for subset in ("train", "validation"))
        self.show_losses(train, validation, round, best, caption)

    def redraw(self) -> None:
        self.set_round_axes(padded_span(list(self.bands.values())))

    def annotate(self, painter: QPainter) -> None:
        rounds = thinned_rounds(self.rounds)
        painter.setPen(Qt.PenStyle.NoPen)
        for subset, band in self.bands.items():
            low, high = (band[side].to_numpy()[rounds] for side in ("low", "high"))
            x, y = self.pixels(np.append(rounds, rounds[::-1]), np.append(low, high[::-1]))
            painter.setBrush(theme.color(subset, 0.18))
            painter.drawPolygon(list(map(QPointF, x[np.isfinite(y)], y[np.isfinite(y)])))
        super().annotate(painter)

    def tip(self, position: QPointF) -> Sequence[str]:
        round, (heading, *lines) = self.round_at(position), super().tip(position)
        spans = (
            " to ".join(map(text.number, band.loc[round, ["low", "high"]])) for band in self.bands.values()
        )
        return [heading, *(f"{line} ({span})" for line, span in zip(lines, spans, strict=True))]

    def table(self) -> pd.DataFrame:
        return pd.concat(
            [band.add_prefix(f"{subset}_") for subset, band in self.bands.items()], axis=1
        ).reset_index()

"""The chart of a node's candidate splits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.training import Inspection, SplitOption

ROW = 20
NO_CUT = "No cut of it meets the limits; this is its best without them."
BARRED = {
    "monotone_constraints": "It reads a column under a monotone constraint, which it could break.",
    "interaction_constraints": "The interaction constraints keep it out of this branch.",
}


class SplitCandidatesChart(PaintedChart):
    """A scrolling list of each column's best split at one node, with a bar for its gain."""

    option_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Runners-up")
        self.options: Sequence[SplitOption] = ()
        self._first = 0
        self.body.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_options(self, inspection: "Inspection", picked: "SplitOption") -> None:
        """Show an inspected node's candidate splits, with `picked` highlighted."""
        if inspection.options is not self.options:
            place = next(place for place, option in enumerate(inspection.options) if option is picked)
            self._first = max(place + 1 - self.body.height() // ROW, 0)
        self.options, self._chosen, self._picked = inspection.options, inspection.chosen, picked
        # In a symmetric tree, each node of the level has paid γ already.
        self._gamma = 0 if inspection.is_symmetric else inspection.settings.gamma
        self._over = " over the level" * inspection.is_symmetric
        legend: list[LegendItem] = ["a bar must pass the line to pay γ"] if self._gamma else []
        self.present("", legend, "" if inspection.chosen else "Rejected splits")

    def redraw(self) -> None:
        capacity = max(self.body.height() // ROW, 1)
        self._first = max(min(self._first, len(self.options) - capacity), 0)
        self.shown = self.options[self._first : self._first + capacity]
        which = (
            f"{self._first + 1:,}–{self._first + len(self.shown):,} of {len(self.options):,}, scroll for more"
        )
        which = which if len(self.shown) < len(self.options) else "click one for its curve"
        each = "feature" if any(option.rule.feature.is_generated for option in self.options) else "column"
        self.caption.setText(f"Each {each}'s best gain{self._over} · {which}")
        super().redraw()

    def band(self, place: int) -> QRectF:
        """Return the rectangle of one of the visible rows."""
        return QRectF(0, place * ROW, self.body.width(), ROW)

    def draw(self, painter: QPainter) -> None:
        left, right = self.body.width() * 0.56, self.body.width() - 56
        scale = (right - left) / (max(max(option.gain for option in self.options), 0) + self._gamma or 1)
        line = QRectF(left + scale * self._gamma, 2, 1, ROW * len(self.shown) - 4)
        for place, option in enumerate(self.shown):
            band, is_chosen, excluded = self.band(place), option is self._chosen, _why_excluded(option)
            if option is self._picked:
                paint.box(painter, band, theme.color("accent_wash"), 5)
            name = QRectF(6, band.top(), left - 14, ROW)
            subject, test = option.rule.subject, option.rule.test
            wanted = paint.width_of(subject, 12, is_chosen)
            name.setWidth(min(wanted, max(name.width() - paint.width_of(test, 12) - 4, name.width() * 0.6)))
            color = "faint" if excluded else "text"
            paint.write(painter, name, subject, color, 12, bold=is_chosen, cut=paint.MIDDLE)
            rest = QRectF(name.right() + 4, band.top(), left - name.right() - 10, ROW)
            paint.write(painter, rest, test, "faint" if excluded else "muted", 12)
            bar = QRectF(left, band.top() + 6, max(scale * (option.gain + self._gamma), 1), ROW - 12)
            fill = theme.blend("surface", "accent", 1 if is_chosen else 0.6)
            if excluded:
                is_crossed = self._gamma and line.left() < left + paint.width_of(excluded, 10) + 2
                note = QRectF(line.right() + 4 if is_crossed else left, band.top(), right - left, ROW)
                note.setRight(right)
                paint.box(painter, bar.adjusted(0, 10, 0, 3), theme.color("outline"), 1)
                paint.write(painter, note.adjusted(0, -3, 0, -3), excluded, "faint", 10)
            else:
                paint.box(painter, bar, fill)
            paint.write(
                painter, band.adjusted(0, 0, -5, 0), text.number(option.gain, 3), color, 12, paint.RIGHT
            )
        if self._gamma:
            painter.fillRect(line, theme.color("muted"))

    def option_at(self, position: QPointF) -> "SplitOption | None":
        place = int(position.y() // ROW)
        return self.shown[place] if 0 <= place < len(self.shown) else None

    def pick(self, position: QPointF) -> None:
        if option := self.option_at(position):
            self.option_picked.emit(option)

    def scroll_by(self, steps: int) -> None:
        self._first += steps
        self.redraw()

    def table(self) -> pd.DataFrame:
        rows = [(str(each.rule), each.gain, each.offered, each.allowed) for each in self.options]
        return pd.DataFrame(rows, columns=["split", "gain", "drawn", "allowed"])

    def tip(self, position: QPointF) -> Sequence[str]:
        if not (option := self.option_at(position)):
            return ()
        return [
            str(option.rule),
            f"Gain{self._over}: {text.number(option.gain, 7)}",
            f"Yes: {text.count(option.left.rows, 'row')}; no: {text.count(option.right.rows, 'row')}",
            "" if option.offered else "Column sampling did not draw this column for this node.",
            "" if option.allowed else BARRED.get(option.barred_by, NO_CUT),
        ]


def _why_excluded(option: "SplitOption") -> str:
    """Return why a split could not be chosen, or an empty string if it could."""
    return "not drawn" if not option.offered else "" if option.allowed else "not allowed"

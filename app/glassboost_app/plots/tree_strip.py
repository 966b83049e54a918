"""The strip that shows a model as a sum of trees."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PySide6.QtCore import QLineF, QPointF, QRectF, Signal
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QSizePolicy

from glassboost.model import past_empty_splits
from glassboost_app import text
from glassboost_app.plots.painted import PaintedChart
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    import glassboost as gb

CELL, PLUS, START = 68, 18, 62  # widths
HEIGHT = 108
LEVELS = 4  # of splits in a thumbnail


class TreeStrip(PaintedChart):
    """The initial score and then a thumbnail of each tree, in a row that scrolls."""

    round_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("The sum of trees")
        self.setFixedHeight(HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.tools.insertWidget(0, self.caption)
        self.cells: dict[int, QRectF] = {}  # by round
        self.round = 0
        self.first_round = 1

    def show_trees(
        self, model: "gb.Model", round: int, output: int, raw_scores: np.ndarray | None, caption: str
    ) -> None:
        """Show the trees of one output. `raw_scores` is one row's score after each round, from round 0."""
        has_moved = round != self.round
        self._model, self.round, self._output, self._raw_scores = model, round, output, raw_scores
        self._scale = float(np.abs(self._nodes(1)["weight"][:31]).max()) or 1.0
        if has_moved and not self.first_round <= round < self.first_round + self.capacity:
            is_next = round in (self.first_round - 1, self.first_round + self.capacity)
            offset = (0 if round < self.first_round else self.capacity - 1) if is_next else self.capacity // 2
            self.first_round = round - offset
        self.present(caption)

    @property
    def capacity(self) -> int:
        """How many thumbnails fit in the strip's width."""
        return max(int((self.body.width() - START - 4 * PLUS) // (CELL + PLUS)), 1)

    def _nodes(self, round: int) -> np.ndarray:
        forest = self._model.forest
        place = (round - 1) * forest.outputs + self._output
        return forest.nodes[forest.starts[place] : forest.starts[place + 1]]

    def redraw(self) -> None:
        rounds, capacity = self._model.rounds, self.capacity
        self.first_round = max(min(self.first_round, rounds - capacity + 1), 1)
        left = START + PLUS + 2 * PLUS * (self.first_round > 1)
        pitch = (self.body.width() - START - 4 * PLUS) / capacity
        visible = range(self.first_round, min(self.first_round + capacity, rounds + 1))
        self.cells = {
            round: QRectF(int(left + place * pitch) + 0.5, 0.5, int(pitch) - PLUS, self.body.height() - 1)
            for place, round in enumerate(visible)
        }
        super().redraw()

    def draw(self, painter: QPainter) -> None:
        height = self.body.height()
        start = QRectF(0.5, 0.5, START, height - 1)
        paint.box(painter, start, theme.color("raised"), 7)
        paint.write(painter, start.adjusted(0, 0, 0, -16), "F₀", "text", 15, paint.CENTRE, bold=True)
        label = start.adjusted(0, height - 18, 0, -2)
        paint.write(painter, label, text.number(self._initial_score), align=paint.CENTRE)
        if self.first_round > 1:
            paint.write(painter, QRectF(START, 0, 2 * PLUS + 2, height), "+ ⋯", "muted", 14, paint.RIGHT)
        for round, cell in self.cells.items():
            painter.setOpacity(1 if round <= self.round else 0.45)
            paint.write(painter, QRectF(cell.left() - PLUS, 0, PLUS, height), "+", "muted", 14, paint.CENTRE)
            fill, edge = ("accent_wash", "accent") if round == self.round else ("surface", "border")
            paint.box(painter, cell, theme.color(fill), 7, theme.color(edge))
            self.paint_thumbnail(painter, round, cell.adjusted(4, 7, -4, -21))
            label = cell.adjusted(5, height - 18, -5, -2)
            color = "accent_text" if round == self.round else "muted"
            if (added := self._added(round)) is None:
                paint.write(painter, label, f"{round:,}", color, align=paint.CENTRE, bold=round == self.round)
            else:
                paint.write(painter, QRectF(cell.left() + 4, 2, 40, 12), f"{round:,}", color, 9)
                paint.write(painter, label, text.number(added, 3, signed=True), "text", align=paint.CENTRE)
        if self.first_round + len(self.cells) <= self._model.rounds:
            painter.setOpacity(0.45)
            paint.write(painter, QRectF(cell.right() + 4, 0, 2 * PLUS, height), "+ ⋯", "muted", 14)

    def paint_thumbnail(self, painter: QPainter, round: int, area: QRectF) -> None:
        """Paint a tree's top levels, coloured on the first tree's scale so that smaller weights are paler."""
        fields, strokes = self._nodes(round)[["left", "rows", "weight"]], []
        lefts, sizes = fields["left"], fields["rows"]
        waiting = [(0, 0, area.center().x(), area.center().x())]
        for index, depth, x, above in waiting:
            left, rows, weight = fields[index].item()
            strokes.append((depth, x, above, left, rows, weight))
            if left and depth < LEVELS:
                reach = area.width() / 2 ** (depth + 2)
                yes, no = (past_empty_splits(side, lefts, sizes) for side in (left, left + 1))
                waiting += [(yes, depth + 1, x - reach, x), (no, depth + 1, x + reach, x)]
        top = area.top() if len(strokes) > 1 else area.center().y()
        step, all_rows = area.height() / max(depth, 1), max(strokes[0][4], 1)
        for depth, x, above, left, rows, weight in strokes:
            color = theme.blend(
                "outline", "up" if weight > 0 else "down", min(abs(weight) / self._scale, 1) ** 0.45
            )
            y = top + depth * step
            if depth:
                width = max(0.7 + 3 * rows / all_rows, 1) // 0.5 / 2  # a width of 1 is quickest
                painter.setPen(QPen(color, width))
                painter.drawLine(QLineF(above, y - step, x, y))
            if not left:
                paint.dot(painter, QPointF(x, y), 3.2 - 0.4 * depth, color)

    @property
    def _initial_score(self) -> float:
        return self._model.base[self._output]

    def _added(self, round: int) -> float | None:
        """Return what a round adds to the picked row's raw score, or None if that is not known."""
        if self._raw_scores is None or round >= len(self._raw_scores):
            return None
        return self._raw_scores[round] - self._raw_scores[round - 1]

    def round_at(self, position: QPointF) -> int | None:
        return next((round for round, cell in self.cells.items() if cell.contains(position)), None)

    def pick(self, position: QPointF) -> None:
        """Select the clicked tree. A click on the dots at either end scrolls by a page."""
        if round := self.round_at(position):
            self.round_picked.emit(round)
        elif position.x() < self.cells[self.first_round].left() - PLUS:
            self._scroll_to(1 if position.x() < START else self.first_round - self.capacity)
        elif position.x() > self.cells[max(self.cells)].right():
            self._scroll_to(self.first_round + self.capacity)

    def scroll_by(self, steps: int) -> None:
        self._scroll_to(self.first_round + steps)

    def _scroll_to(self, first: int) -> None:
        self.first_round = first
        self.redraw()

    def table(self) -> pd.DataFrame:
        rounds = range(1, self._model.rounds + 1)
        frame = pd.DataFrame({"round": rounds, "leaves": [self._leaves(round) for round in rounds]})
        return frame if self._raw_scores is None else frame.assign(adds=list(map(self._added, rounds)))

    def _leaves(self, round: int) -> int:
        """Count those that training rows reach, as the tree's caption does."""
        nodes = self._nodes(round)
        return int(np.count_nonzero(nodes["rows"][nodes["left"] == 0]))

    def tip(self, position: QPointF) -> Sequence[str]:
        if round := self.round_at(position):
            leaves, added = self._leaves(round), self._added(round)
            share = (
                "" if added is None else f"It adds {text.number(added, 7, signed=True)} for the selected row."
            )
            return [f"Tree {round:,}: {text.count(leaves, 'leaf', 'leaves')}", share]
        if position.x() < START:
            return [f"F₀ = {text.number(self._initial_score, 7)}: the score before any tree"]
        return ["Scroll, or click the dots, for other trees"]

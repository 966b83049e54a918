"""A tree view that can show a single path as a list."""

import math

from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter, QPen, QWheelEvent

from glassboost_app import text
from glassboost_app.plots.tree_folding import FoldingTreeView
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

HEADER, LOWEST_STEP, TALLEST_STEP = 18, 21, 46
DEPTH, ANSWER, BAR_SHARE = 48, 46, 0.2  # widths; the last is a share of the view's


class PathTreeView(FoldingTreeView):
    """A tree view that lists the splits in `steps`, one per line, or shows the whole tree if it is empty.

    A list fits in the view where a deep tree would not.
    """

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[int] = []  # from the root down
        self._scrolled = 0.0

    def required_nodes(self) -> tuple[int | None, ...]:
        return *super().required_nodes(), *self.steps

    def arrange(self) -> None:
        if not self.steps:
            return super().arrange()
        room = self.height() - HEADER - self.bottom_margin
        pitch = min(max(room // len(self.steps), LOWEST_STEP), TALLEST_STEP)
        self._scrolled = min(max(self._scrolled, 0), max(pitch * len(self.steps) - room, 0))
        width = self.width() * (1 - 2 * BAR_SHARE) - DEPTH - ANSWER
        height = min(pitch - 3, 28)
        top = HEADER + 0.5 + pitch - height - int(self._scrolled)
        self.marks = {
            index: QRectF(DEPTH + 0.5, top + pitch * place, int(width), height)
            for place, index in enumerate(self.steps)
        }
        self.cards, self.wedges = set(), {}
        self.unsetCursor()
        self.update()

    def bring_into_view(self, index: int) -> None:
        if index not in self.steps:
            return super().bring_into_view(index)
        mark = self.marks[index]
        above, below = mark.top() - HEADER - 4, mark.bottom() + self.bottom_margin - self.height()
        self._scrolled += min(above, 0) + max(below, 0)
        self.arrange()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self.steps:
            return super().wheelEvent(event)
        self._scrolled -= event.angleDelta().y() / 2
        self.arrange()

    def nodes_with_handles(self) -> list[int]:
        return [] if self.steps else super().nodes_with_handles()

    def paint_tree(self, painter: QPainter, tree: TreeLayout) -> None:
        if not self.steps:
            return super().paint_tree(painter, tree)
        first, last = self.marks[0], self.marks[self.steps[-1]]
        painter.setPen(QPen(theme.color("accent"), 2))
        painter.drawLine(QLineF(first.center(), last.center()))
        largest = max(tree.nodes[index].gain for index in self.steps) or 1
        has_gains = not math.isnan(largest)
        for index, below in zip(self.steps, [*self.steps[1:], None], strict=True):
            node, mark = tree.nodes[index], self.marks[index]
            depth, answer, rows, gain = self._cells(mark)
            fill = self.node_color(node, "surface", 0.12, 0.4) if node.is_leaf else theme.color("surface")
            paint.box(painter, mark, fill, 9 if node.is_leaf else 5, theme.color("outline"))
            words = f"Leaf: {text.number(node.value, signed=True)}" if node.is_leaf else node.condition
            paint.write(
                painter,
                mark.adjusted(8, 0, -8, 0),
                words,
                "text",
                12,
                paint.CENTRE,
                node.is_leaf,
                paint.MIDDLE,
            )
            paint.write(painter, depth, str(node.depth), "faint", align=paint.CENTRE)
            if below:
                side = "yes" if below == tree.children[index][0] else "no"
                paint.write(painter, answer, side, "accent_text", 12, paint.CENTRE, bold=True)
            if below and has_gains:
                _paint_bar(painter, gain, node.gain / largest, text.number(node.gain, 3), "accent")
            size = text.number(node.cover) if node.rows is None else f"{node.rows:,}"
            _paint_bar(painter, rows, tree.sizes[index] / (tree.sizes[0] or 1), size, "train")
        painter.fillRect(QRectF(0, 0, self.width(), HEADER), theme.color("surface"))
        cells = self._cells(QRectF(first.left(), 0, first.width(), HEADER))
        names = "depth", "", "cover" if tree.nodes[0].rows is None else "rows", "gain" * has_gains
        for cell, name in zip(cells, names, strict=True):
            paint.write(painter, cell.adjusted(10, 0, 0, 0), name, "faint")

    def _cells(self, mark: QRectF) -> list[QRectF]:
        """Return the rectangles for a step's depth, answer, rows and gain."""
        cells, left = [QRectF(0, mark.top(), DEPTH - 6, mark.height())], mark.right()
        for width in (ANSWER, self.width() * BAR_SHARE, self.width() * BAR_SHARE):
            cells.append(QRectF(left, mark.top(), width, mark.height()))
            left += width
        return cells


def _paint_bar(painter: QPainter, cell: QRectF, share: float, words: str, color: str) -> None:
    """Paint a bar that fills a share of a cell, with its label after it."""
    bar = QRectF(cell.left() + 10, cell.center().y() - 4, max((cell.width() - 76) * share, 1), 8)
    paint.box(painter, bar, theme.blend("surface", color, 0.6))
    paint.write(painter, QRectF(bar.right() + 6, cell.top(), 66, cell.height()), words, "muted", 12)

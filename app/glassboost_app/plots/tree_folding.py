"""The large tree: it also folds, follows the keys, lights a row's path, and draws a leaf's rejected split."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen

from glassboost_app.plots import tree_ghost
from glassboost_app.plots.tree_layout import CARD_HEIGHT, TreeLayout
from glassboost_app.plots.tree_view import TreeView
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

if TYPE_CHECKING:
    from glassboost.training.inspection import Inspection, SplitOption

HANDLE = 13
READABLE = 120  # pixels of room for a card that is brought into view


class FoldingTreeView(TreeView):
    refolded = Signal()
    foot = tree_ghost.HEIGHT

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.row_leaf: int | None = None
        self.row_name = ""
        self.noisy: frozenset[int] = frozenset()  # splits that make the validation rows worse
        self.ghost: SplitOption | None = None  # of the selected leaf
        self.rejected_by = ""
        self._hovered: int | None = None

    def show_ghost(self, found: "Inspection | None") -> None:
        ghost = found.ghost if found else None
        if ghost is not self.ghost:
            self.ghost, self.rejected_by = ghost, found.rejected_by if found else ""
            self.update()

    def fold(self, folded: frozenset[int]) -> None:
        assert self.tree
        self.tree = self.tree.with_folded(folded)
        self.zoom_by(1, QPointF(self.rect().center()))
        self.refolded.emit()

    def toggle(self, index: int) -> None:
        assert self.tree
        self.fold(self.tree.folded ^ {index})
        self.bring_into_view(index)

    def bring_into_view(self, index: int) -> None:
        """Unfold, zoom and pan as little as shows this node as a card."""
        assert self.tree
        if hiding := self.tree.folded & (self.tree.path(index) - {index}):
            self.fold(self.tree.folded - hiding)
        tree, depth = self.tree, self.tree.depth[index]
        while tree.room[index] * self._canvas()[0] < READABLE or depth >= self._levels()[1]:
            before = self.zoom
            self.zoom_by(1.2, self._place_of(index))
            if self.zoom == before:
                break
        place = self._place_of(index)
        inner = QRectF(self.rect()).adjusted(READABLE, CARD_HEIGHT, -READABLE, -CARD_HEIGHT - self.foot)
        if not inner.contains(place):
            self._origin += inner.center() - place
        self.arrange()

    def _place_of(self, index: int) -> QPointF:
        assert self.tree
        return self._origin + QPointF(
            self.tree.centre[index] * self._canvas()[0], self._levels()[0][self.tree.depth[index]]
        )

    def _needed(self) -> tuple[int | None, ...]:
        return self.selected, self.row_leaf

    def _lit(self) -> set[int]:
        assert self.tree
        return self.tree.path(self.selected if self.row_leaf is None else self.row_leaf)

    def handle_of(self, index: int) -> QRectF:
        """Where a click folds or unfolds a node."""
        assert self.tree
        mark = self.marks[index]
        wanted = (
            ink.width_of(f"+{self.tree.leaves[index]:,}", 10) + 10 if index in self.tree.folded else HANDLE
        )
        return ink.around(QPointF(mark.center().x(), mark.bottom() + 4), wanted, HANDLE)

    def _with_handles(self) -> list[int]:
        assert self.tree
        folded = [
            index
            for index in self.tree.folded.intersection(self.marks)
            if self.tree.room[index] * self._canvas()[0] > 28
        ]
        active = {self._hovered, self.selected} - self.tree.folded
        return folded + [index for index in self._cards if index in active and self.tree.nodes[index].left]

    def handle_at(self, position: QPointF) -> int | None:
        return next(
            (
                index
                for index in self._with_handles()
                if self.handle_of(index).adjusted(-3, -1, 3, 3).contains(position)
            ),
            None,
        )

    def _paint_over(self, painter: QPainter, tree: TreeLayout) -> None:
        for index in self.noisy.intersection(self.marks):
            mark = self.marks[index]
            ink.dot(painter, mark.topRight(), 4 if mark.height() else 2, theme.color("danger"))
        if self.selected in self.marks:
            ring = self.marks[self.selected].adjusted(-2, -2, 2, 2)
            painter.setPen(QPen(theme.color("accent_text"), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            radius = 12 if tree.nodes[self.selected].is_leaf else 7
            painter.drawRoundedRect(ring, min(radius, ring.height() / 2), min(radius, ring.height() / 2))
        for index in self._with_handles():
            handle, is_folded = self.handle_of(index), index in tree.folded
            ink.box(painter, handle, theme.color("raised"), HANDLE / 2, theme.color("outline"))
            ink.write(
                painter, handle, f"+{tree.leaves[index]:,}" if is_folded else "−", "text", 10, ink.CENTRE
            )
        if self.ghost and self.selected in self.marks:
            tree_ghost.paint_ghost(
                painter, self.ghost, self.rejected_by, self.marks[self.selected], self.width()
            )
        end = max(tree.path(self.row_leaf).intersection(self.marks), default=None)
        if (
            end is not None
            and (end == self.row_leaf or end in tree.folded)
            and not (self.ghost and end == self.selected)
        ):
            width, drop = ink.width_of(self.row_name, bold=True) + 14, 14 if end in tree.folded else 6
            tag = tree_ghost.hang(width, 18, self.marks[end], drop, self.width())
            ink.box(painter, tag, theme.color("accent_wash"), 9, theme.color("accent"))
            ink.write(painter, tag, self.row_name, "accent_text", align=ink.CENTRE, bold=True)

    def _paint_branch(self, painter: QPainter, tree: TreeLayout, index: int, lit: bool) -> None:
        """Off a row's path, branches recede."""
        painter.setOpacity(1 if lit or self.row_leaf is None else 0.7)
        super()._paint_branch(painter, tree, index, lit)
        painter.setOpacity(1)

    def _paint_node(self, painter: QPainter, node: Any, mark: QRectF, lit: bool) -> None:
        assert self.tree
        if node.index in self.tree.folded and node.index not in self._cards:
            ink.dot(painter, mark.center(), 2.5, self._tint(node, "branch", 0.25, 1))
        super()._paint_node(painter, node, mark, lit)
        if node.left and node.index in self._cards:
            edge = mark.left() + 0.5 if node.missing_left else mark.right() - 0.5
            ink.dot(painter, QPointF(edge, mark.center().y()), 2.5, theme.color("faint"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        assert self.tree
        nodes = self.tree.nodes
        node = nodes[self.selected or 0]
        yes, no = self.tree.children.get(node.index, (None, None))
        larger = yes and no and (yes if nodes[yes].rows >= nodes[no].rows else no)
        moves: dict[int, int | None] = {
            Qt.Key.Key_Up: self.tree.parent[node.index],
            Qt.Key.Key_Down: larger,
            Qt.Key.Key_Y: yes,
            Qt.Key.Key_N: no,
        }
        if event.key() == Qt.Key.Key_Space and node.left:
            self.toggle(node.index)
        elif (wanted := moves.get(event.key())) is not None:
            self.node_picked.emit(wanted)
            self.bring_into_view(wanted)
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            return super().mouseMoveEvent(event)
        handle = self.handle_at(event.position())
        self._hover(self.node_at(event.position()) if handle is None else handle)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def _hover(self, index: int | None) -> None:
        if index != self._hovered:
            self._hovered = index
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.handle_at(event.position()) is None:
            super().mouseDoubleClickEvent(event)

    def _click(self, position: QPointF) -> None:
        handle = self.handle_at(position)
        super()._click(position) if handle is None else self.toggle(handle)

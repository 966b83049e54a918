"""A tree view whose subtrees can be folded away."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen

from glassboost_app.plots.tree_layout import CARD_HEIGHT, TreeLayout
from glassboost_app.plots.tree_rejected_split import REJECTED_SPLIT_HEIGHT, paint_rejected_split, rect_below
from glassboost_app.plots.tree_view import TreeView
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.training import Inspection, SplitOption

HANDLE = 13
READABLE_WIDTH = 120  # pixels of room for a card that is brought into view


class FoldingTreeView(TreeView):
    """A tree view with folding and keyboard navigation.

    It also highlights the path to `row_leaf`, the leaf that the picked row reaches, and draws the selected
    leaf's best rejected split.
    """

    refolded = Signal()
    bottom_margin = REJECTED_SPLIT_HEIGHT

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.row_leaf: int | None = None
        self.row_name = ""
        self.noisy: frozenset[int] = frozenset()  # splits that make the validation rows worse
        self.rejected_split: SplitOption | None = None  # the best split that the selected leaf did not get
        self.rejected_by = ""
        self._hovered: int | None = None

    def show_rejected_split(self, inspection: "Inspection | None") -> None:
        """Draw the inspected leaf's best rejected split under it, or remove it if there is none."""
        rejected = inspection.rejected_split if inspection else None
        if rejected is not self.rejected_split:
            self.rejected_split, self.rejected_by = rejected, inspection.rejected_by if inspection else ""
            self.update()

    def fold(self, folded: frozenset[int]) -> None:
        """Fold exactly these nodes."""
        assert self.tree
        self.tree = self.tree.with_folded(folded)
        self.zoom_by(1, QPointF(self.rect().center()))
        self.refolded.emit()

    def toggle(self, index: int) -> None:
        """Fold or unfold one node."""
        assert self.tree
        self.fold(self.tree.folded ^ {index})
        self.bring_into_view(index)

    def bring_into_view(self, index: int) -> None:
        """Unfold, zoom and pan just enough to show this node as a card."""
        assert self.tree
        if hiding := self.tree.folded & (self.tree.path(index) - {index}):
            self.fold(self.tree.folded - hiding)
        tree, depth = self.tree, self.tree.depth[index]
        while tree.room[index] * self.canvas_size()[0] < READABLE_WIDTH or depth >= self.level_positions()[1]:
            before = self.zoom
            self.zoom_by(1.2, self._centre_of(index))
            if self.zoom == before:
                break
        place = self._centre_of(index)
        bottom = CARD_HEIGHT + self.bottom_margin
        inner = QRectF(self.rect()).adjusted(READABLE_WIDTH, CARD_HEIGHT, -READABLE_WIDTH, -bottom)
        if not inner.contains(place):
            self.origin += inner.center() - place
        self.arrange()

    def _centre_of(self, index: int) -> QPointF:
        assert self.tree
        return self.origin + QPointF(
            self.tree.centre[index] * self.canvas_size()[0], self.level_positions()[0][self.tree.depth[index]]
        )

    def required_nodes(self) -> tuple[int | None, ...]:
        return self.selected, self.row_leaf

    @property
    def path_end(self) -> int | None:
        return self.selected if self.row_leaf is None else self.row_leaf

    def handle_of(self, index: int) -> QRectF:
        """Return the rectangle of the button that folds or unfolds a node."""
        assert self.tree
        mark = self.marks[index]
        wanted = (
            paint.width_of(f"+{self.tree.leaves[index]:,}", 10) + 10 if index in self.tree.folded else HANDLE
        )
        return paint.around(QPointF(mark.center().x(), mark.bottom() + 4), wanted, HANDLE)

    def nodes_with_handles(self) -> list[int]:
        """Return the nodes that show a fold button: folded ones, and the hovered or selected split."""
        assert self.tree
        folded = [
            index
            for index in self.tree.folded.intersection(self.marks)
            if self.tree.room[index] * self.canvas_size()[0] > 28
        ]
        active = {self._hovered, self.selected} - self.tree.folded
        return folded + [index for index in self.cards if index in active and self.tree.nodes[index].left]

    def handle_at(self, position: QPointF) -> int | None:
        """Return the node whose fold button is at this position, if there is one."""
        for index in self.nodes_with_handles():
            if self.handle_of(index).adjusted(-3, -1, 3, 3).contains(position):
                return index
        return None

    def paint_overlay(self, painter: QPainter, tree: TreeLayout) -> None:
        """Paint the warning dots, the selection, the fold buttons, the rejected split and the row's name."""
        for index in self.noisy.intersection(self.marks):
            mark = self.marks[index]
            paint.dot(painter, mark.topRight(), 4 if mark.height() else 2, theme.color("danger"))
        if self.selected in self.marks:
            ring = self.marks[self.selected].adjusted(-2, -2, 2, 2)
            painter.setPen(QPen(theme.color("accent_text"), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            radius = 12 if tree.nodes[self.selected].is_leaf else 7
            painter.drawRoundedRect(ring, min(radius, ring.height() / 2), min(radius, ring.height() / 2))
        for index in self.nodes_with_handles():
            handle, is_folded = self.handle_of(index), index in tree.folded
            paint.box(painter, handle, theme.color("raised"), HANDLE / 2, theme.color("outline"))
            paint.write(
                painter, handle, f"+{tree.leaves[index]:,}" if is_folded else "−", "text", 10, paint.CENTRE
            )
        if self.rejected_split and self.selected in self.marks:
            paint_rejected_split(
                painter, self.rejected_split, self.rejected_by, self.marks[self.selected], self.width()
            )
        end = max(tree.path(self.row_leaf).intersection(self.marks), default=None)
        is_covered = self.rejected_split and end == self.selected
        if end is not None and (end == self.row_leaf or end in tree.folded) and not is_covered:
            width, drop = paint.width_of(self.row_name, bold=True) + 14, 14 if end in tree.folded else 6
            tag = rect_below(width, 18, self.marks[end], drop, self.width())
            paint.box(painter, tag, theme.color("accent_wash"), 9, theme.color("accent"))
            paint.write(painter, tag, self.row_name, "accent_text", align=paint.CENTRE, bold=True)

    def paint_branch(self, painter: QPainter, tree: TreeLayout, index: int, on_path: bool) -> None:
        """Paint a branch, faded if a row's path is shown and the branch is not on it."""
        painter.setOpacity(1 if on_path or self.row_leaf is None else 0.7)
        super().paint_branch(painter, tree, index, on_path)
        painter.setOpacity(1)

    def paint_node(self, painter: QPainter, node: Any, mark: QRectF, on_path: bool) -> None:
        assert self.tree
        if node.index in self.tree.folded and node.index not in self.cards:
            paint.dot(painter, mark.center(), 2.5, self.node_color(node, "branch", 0.25, 1))
        super().paint_node(painter, node, mark, on_path)
        if node.left and node.index in self.cards:
            edge = mark.left() + 0.5 if node.missing_left else mark.right() - 0.5
            paint.dot(painter, QPointF(edge, mark.center().y()), 2.5, theme.color("faint"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        assert self.tree
        nodes = self.tree.nodes
        node = nodes[self.selected or 0]
        yes, no = self.tree.children.get(node.index, (None, None))
        larger = yes and no and (yes if self.tree.sizes[yes] >= self.tree.sizes[no] else no)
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

    def click_at(self, position: QPointF) -> None:
        handle = self.handle_at(position)
        if handle is None:
            return super().click_at(position)
        self.toggle(handle)

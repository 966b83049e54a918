"""The large tree: it also folds, follows the keys, lights a row's path, and draws a leaf's rejected split."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.tree_layout import CARD_HEIGHT, TreeLayout
from glassboost_app.plots.tree_view import WIDEST_CARD, TreeView
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

if TYPE_CHECKING:
    from glassboost.training.inspection import SplitOption

HANDLE = 13
READABLE = 120  # pixels of room for a card that is brought into view
GHOST_DROP, GHOST_LEAF = 14, 58


class FoldingTreeView(TreeView):
    refolded = Signal()
    foot = GHOST_DROP + CARD_HEIGHT + 10

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.row_leaf: int | None = None
        self.row_name = ""
        self.noisy: frozenset[int] = frozenset()  # splits that make the validation rows worse
        self.ghost: SplitOption | None = None  # of the selected leaf
        self.rejected_by = ""
        self._hovered: int | None = None

    def fold(self, folded: frozenset[int]) -> None:
        assert self.tree
        self.tree = TreeLayout(self.tree.nodes, folded)
        self.zoom_by(1, QPointF(self.rect().center()))
        self.refolded.emit()

    def toggle(self, index: int) -> None:
        """Unfolding shows two more levels, and keeps the node in view."""
        assert self.tree
        nodes, folded = self.tree.nodes, self.tree.folded ^ {index}
        if index not in folded:
            children = (nodes[nodes[index].left], nodes[nodes[index].right])
            folded -= {child.index for child in children}
            folded |= {
                below
                for child in children
                if child.left
                for below in (child.left, child.right)
                if nodes[below].left
            }
        self.fold(folded)
        self.bring_into_view(index)

    def fold_around(self, index: int) -> None:
        """Leave only the way to this node open."""
        assert self.tree
        path = self.tree.path(index)
        self.fold(frozenset(node.index for node in self.tree.nodes if node.left and node.index not in path))
        self.fit()
        self.bring_into_view(index)

    def bring_into_view(self, index: int) -> None:
        """Unfold, zoom and pan as little as shows this node as a card."""
        assert self.tree
        if hiding := self.tree.folded & (self.tree.path(index) - {index}):
            self.fold(self.tree.folded - hiding)
        tree, depth = self.tree, self.tree.nodes[index].depth
        while tree.room[index] * self._canvas()[0] < READABLE or depth >= self._levels()[1]:
            before = self.zoom
            self.zoom_by(1.2, self._place_of(index))
            if self.zoom == before:
                break
        place, inner = (
            self._place_of(index),
            QRectF(self.rect()).adjusted(READABLE, CARD_HEIGHT, -READABLE, -CARD_HEIGHT - self.foot),
        )
        if not inner.contains(place):
            self._origin += inner.center() - place
        self.arrange()

    def _place_of(self, index: int) -> QPointF:
        assert self.tree
        return self._origin + QPointF(
            self.tree.centre[index] * self._canvas()[0], self._levels()[0][self.tree.nodes[index].depth]
        )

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

    def _paint(self, painter: QPainter, tree: TreeLayout) -> None:
        super()._paint(painter, tree)
        for index in self.noisy.intersection(self.marks):
            mark = self.marks[index]
            ink.dot(
                painter,
                mark.topRight() + QPointF(-1, 1) * (index in self._cards),
                4 if index in self._cards else 2,
                theme.color("danger"),
            )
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
            self._paint_ghost(painter, self.ghost, self.marks[self.selected])
        if self.row_leaf in self.marks and not (self.ghost and self.row_leaf == self.selected):
            mark = self.marks[self.row_leaf]
            tag = self._kept_inside(
                ink.around(
                    QPointF(mark.center().x(), mark.bottom() + 14),
                    ink.width_of(self.row_name, bold=True) + 14,
                    18,
                ),
                mark,
            )
            ink.box(painter, tag, theme.color("accent_wash"), 9, theme.color("accent"))
            ink.write(painter, tag, self.row_name, "accent_text", align=ink.CENTRE, bold=True)

    def _paint_branch(self, painter: QPainter, tree: TreeLayout, index: int, lit: bool) -> None:
        """Off a row's path, branches recede."""
        painter.setOpacity(1 if lit or self.row_leaf is None else 0.55)
        super()._paint_branch(painter, tree, index, lit)
        painter.setOpacity(1)

    def _paint_node(self, painter: QPainter, node: Any, mark: QRectF, lit: bool) -> None:
        assert self.tree
        if node.index in self.tree.folded and node.index not in self._cards:
            ink.dot(painter, mark.center(), 2.5, self._tint(node, "branch", 0.25, 1))
        super()._paint_node(painter, node, mark, lit)
        if node.left and node.index in self._cards:
            corner = mark.bottomLeft() if node.missing_left else mark.bottomRight()
            ink.dot(painter, corner + QPointF(5 if node.missing_left else -5, -5), 2, theme.color("faint"))

    def _kept_inside(self, area: QRectF, mark: QRectF) -> QRectF:
        """For what hangs from a mark: it stays whole for as long as the mark is in sight."""
        if mark.right() > 0 and mark.left() < self.width():
            area.moveLeft(min(max(area.left(), 1), self.width() - area.width() - 1))
        return area

    def _paint_ghost(self, painter: QPainter, ghost: "SplitOption", leaf: QRectF) -> None:
        subject, test = ghost.rule.subject, ghost.rule.test
        width = min(max(ink.width_of(subject, bold=True), ink.width_of(test), 40) + 18, WIDEST_CARD)
        centre = QPointF(leaf.center().x(), leaf.bottom() + GHOST_DROP + CARD_HEIGHT / 2 - 1)
        whole = self._kept_inside(ink.around(centre, width + 2 * (GHOST_LEAF + 14), CARD_HEIGHT), leaf)
        card, dashes = (
            ink.around(whole.center(), width, CARD_HEIGHT),
            QPen(theme.color("accent_text"), 1, Qt.PenStyle.DashLine),
        )
        ink.box(painter, whole.adjusted(-4, -4, 4, 4), theme.color("surface", 0.88), 12)
        painter.setPen(dashes)
        painter.drawLine(QLineF(leaf.center().x(), leaf.bottom() + 2, card.center().x(), card.top()))
        painter.setBrush(theme.color("surface"))
        painter.drawRoundedRect(card, 5, 5)
        ink.write(
            painter,
            card.adjusted(4, 3, -4, -18),
            subject,
            "muted",
            align=ink.CENTRE,
            bold=True,
            cut=ink.MIDDLE,
        )
        ink.write(painter, card.adjusted(4, 17, -4, -4), test, "muted", align=ink.CENTRE)
        reason = f"rejected by {'γ' if self.rejected_by == 'gamma' else self.rejected_by}"
        label = self._kept_inside(
            ink.around(QPointF(card.center().x(), card.bottom() + 9), ink.width_of(reason, 10) + 8, 14), leaf
        )
        ink.box(painter, label, theme.color("surface", 0.88))
        ink.write(painter, label, reason, "accent_text", 10, ink.CENTRE)
        for side, sums, edge in ((-1, ghost.left, card.left()), (1, ghost.right, card.right())):
            pill = ink.around(QPointF(edge + side * (GHOST_LEAF / 2 + 14), card.bottom() - 9), GHOST_LEAF, 18)
            painter.setPen(dashes)
            painter.drawLine(QLineF(edge, card.top() + 8, pill.center().x(), pill.top()))
            painter.setBrush(theme.blend("surface", "up" if sums.weight > 0 else "down", 0.1))
            painter.drawRoundedRect(pill, 9, 9)
            ink.write(
                painter,
                pill,
                text.count(sums.rows, "row").removesuffix(" rows" * (sums.rows > 999)),
                "muted",
                10,
                ink.CENTRE,
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        assert self.tree
        node = self.tree.nodes[self.selected or 0]
        larger = node.left and max(node.left, node.right, key=lambda child: self.tree.nodes[child].rows)
        moves: dict[int, int | None] = {
            Qt.Key.Key_Up: self.tree.parent[node.index],
            Qt.Key.Key_Down: larger,
            Qt.Key.Key_Y: node.left,
            Qt.Key.Key_N: node.right,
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

"""The widget that draws a tree, and pans and zooms like a map."""

from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from glassboost_app import text
from glassboost_app.plots.imported_nodes import is_imported, size_words
from glassboost_app.plots.tree_layout import CARD_HEIGHT, NARROWEST_CARD, TreeLayout
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

MARGIN = 4
PILL_HEIGHT = 16  # of a leaf that has room for its value but not for a card
WIDEST_CARD, WIDEST_BRANCH = 210, 26
NARROWEST_SUBTREE = 9  # pixels; a narrower subtree is one wedge, so that a huge tree paints quickly
ZOOM_STEP = 1.5


def card_lines(card: QRectF) -> tuple[QRectF, QRectF]:
    """Return the rectangles of a card's two lines of text."""
    return card.adjusted(4, 3, -4, -18), card.adjusted(4, 17, -4, -4)


class TreeView(QWidget):
    """A drawing of a tree in which each branch's width is its number of rows, and its colour its value.

    The whole shape is always drawn. A node is a card, a box with two lines of text, where there is room for
    one. Otherwise a leaf is a pill with its value, or a small mark.
    """

    node_picked = Signal(object)  # an index, or None for the background
    zoomed = Signal()
    bottom_margin = 0  # pixels kept free under the lowest level

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Tree")
        self.tree: TreeLayout | None = None
        self.selected: int | None = None
        self.zoom = 1.0
        self.marks: dict[int, QRectF] = {}  # the rectangle of each visible node
        self.cards: set[int] = set()  # the nodes with room for two lines of text
        self.wedges: dict[int, QPolygonF] = {}  # these stand for subtrees too narrow to draw
        self.origin = QPointF()  # the canvas's top left corner, in the widget
        self._pressed_at = self._dragged_from = QPointF()

    def set_tree(self, tree: TreeLayout, selected: int | None = None) -> None:
        """Show a tree, with the path to the selected node highlighted. A new tree is fitted to the view."""
        is_new = self.tree is None or tree.nodes is not self.tree.nodes
        self.selected = selected
        self.tree = tree.showing(*self.required_nodes())
        if is_new:
            self.fit()

    def required_nodes(self) -> tuple[int | None, ...]:
        """Return the nodes that must be drawn even where empty leaves are left out."""
        return (self.selected,)

    def fit(self) -> None:
        """Zoom out to the whole tree."""
        self.zoom_by(0, QPointF())

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        """Multiply the zoom by a factor, within its limits, keeping what is under `anchor` in place."""
        assert self.tree
        before, along = self.level_positions()[0], (anchor.x() - self.origin.x()) / self.canvas_size()[0]
        closest = min(WIDEST_CARD * 0.7 / min(self.tree.span) / max(self.width(), 1), 1e7)
        most = max(closest, self.tree.full_height / max(self.height() - self.bottom_margin, 1))
        self.zoom = max(min(self.zoom * factor, most), 1)
        down = np.interp(anchor.y() - self.origin.y(), before, self.level_positions()[0])
        self.origin = anchor - QPointF(along * self.canvas_size()[0], down)
        self.arrange()
        self.zoomed.emit()

    def node_at(self, position: QPointF) -> int | None:
        near = [index for index, mark in self.marks.items() if mark.adjusted(-4, -6, 4, 6).contains(position)]
        return min(near, key=lambda i: (self.marks[i].center() - position).manhattanLength(), default=None)

    def canvas_size(self) -> tuple[float, float]:
        """Return the width and height of the whole tree at the current zoom, in pixels."""
        assert self.tree
        width = max(self.width() - 2 * MARGIN, 1)
        height = max(self.height() - 2 * MARGIN - self.bottom_margin, 1)
        return width * self.zoom, max(height, min(height * self.zoom, self.tree.full_height))

    def level_positions(self) -> tuple[np.ndarray, int]:
        """Return `TreeLayout.levels` at the current zoom."""
        assert self.tree
        return self.tree.levels(*self.canvas_size())

    def arrange(self) -> None:
        """Work out the rectangles of the visible nodes and of their children, and repaint."""
        tree = self.tree
        assert tree
        width, height = self.canvas_size()
        self.origin.setX(min(max(self.origin.x(), self.width() - MARGIN - width), MARGIN))
        bottom = self.height() - MARGIN - self.bottom_margin
        self.origin.setY(min(max(self.origin.y(), bottom - height), MARGIN))
        middles, card_levels = self.level_positions()
        self.marks, self.cards, self.wedges = {}, set(), {}
        has_pills = bool((np.diff(middles) > PILL_HEIGHT).all())
        waiting, path = [0], tree.path(self.path_end)
        for index in waiting:
            node, span, room = tree.nodes[index], tree.span[index] * width, tree.room[index] * width - 5
            centre = self.origin + QPointF(tree.centre[index] * width, middles[tree.depth[index]])
            has_height = tree.depth[index] < card_levels
            if has_height and (card_width := self._card_width(node, room)):
                self.marks[index] = QRectF(paint.around(centre, card_width, CARD_HEIGHT).toRect())
                self.cards.add(index)
            elif node.is_leaf and has_pills and room >= (wanted := self._pill_width(node)):
                self.marks[index] = paint.around(centre, wanted, PILL_HEIGHT)
            else:
                self.marks[index] = paint.around(
                    centre, *((min(max(room + 3, 3), 10), 10) if node.is_leaf else (0, 0))
                )
            in_sight = abs(centre.x() - self.width() / 2) < (span + self.width()) / 2 + WIDEST_CARD
            if node.is_leaf or index in tree.folded or not in_sight:
                continue
            if span >= NARROWEST_SUBTREE or index in path:
                waiting += tree.children[index]
            else:
                drop = middles[tree.deepest[index]] - middles[tree.depth[index]]
                corners = (QPointF(), QPointF(-0.4 * span, drop), QPointF(0.4 * span, drop))
                self.wedges[index] = QPolygonF([centre + corner for corner in corners])
        self.setCursor(Qt.CursorShape.OpenHandCursor if self.zoom > 1 else Qt.CursorShape.ArrowCursor)
        self.update()

    @property
    def path_end(self) -> int | None:
        """The node that the highlighted path leads to, if there is one."""
        return self.selected

    def _card_width(self, node: Any, room: float) -> float:
        """Return a node's card width, or 0 if none fits. A name may be elided, but not a leaf's value."""
        if room < NARROWEST_CARD - 5:
            return 0
        first, second = self._card_text(node)
        words = max(paint.width_of(first, bold=True), paint.width_of(second), 40)
        return 0 if node.is_leaf and room < words + 10 else min(words + 16, room, WIDEST_CARD)

    def _pill_width(self, leaf: Any) -> float:
        return paint.width_of(self._card_text(leaf)[0], 10) + 8

    def _card_text(self, node: Any) -> tuple[str, str]:
        if node.is_leaf:
            how = size_words(node) if is_imported(node) else f"η × {text.number(node.weight, 3)}"
            return text.number(node.value, 3, signed=True), how
        return node.subject, node.test

    def node_color(self, node: Any, base: str, least: float, most: float) -> QColor:
        """Blend `base` towards the colour for up or down, by `least` to `most` as the node's value grows."""
        assert self.tree
        strength = min(abs(node.value) / self.tree.largest_leaf, 1) ** 0.6
        return theme.blend(base, "up" if node.value > 0 else "down", least + (most - least) * strength)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.tree is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_tree(painter, self.tree)
            self.paint_overlay(painter, self.tree)

    def paint_overlay(self, painter: QPainter, tree: TreeLayout) -> None:
        """Paint on top of the tree. This is for subclasses to implement."""

    def paint_tree(self, painter: QPainter, tree: TreeLayout) -> None:
        path = tree.path(self.path_end)
        for index in self.marks:
            if index:
                self.paint_branch(painter, tree, index, index in path)
        painter.setPen(Qt.PenStyle.NoPen)
        for index, wedge in self.wedges.items():
            painter.setBrush(self.node_color(tree.nodes[index], "branch", 0, 0.7))
            painter.drawConvexPolygon(wedge)
        for index, mark in self.marks.items():
            self.paint_node(painter, tree.nodes[index], mark, index in path)

    def paint_branch(self, painter: QPainter, tree: TreeLayout, index: int, on_path: bool) -> None:
        """Paint the ribbon that leads to a node from its parent."""
        node, parent = tree.nodes[index], tree.nodes[tree.parent[index] or 0]
        scale = min(WIDEST_BRANCH * self.zoom**0.5, 44) / (tree.sizes[0] or 1)
        half = max(tree.sizes[index] * scale, 2.4 if on_path else 1.2) / 2
        side = -1 if index == tree.children[parent.index][0] else 1
        above, below = self.marks[parent.index], self.marks[index]
        x0, y0 = (
            above.center().x() + side * (tree.sizes[parent.index] - tree.sizes[index]) * scale / 2,
            above.bottom(),
        )
        x1, y1 = below.center().x(), below.top()
        # The two edges bend at different heights, or a wide branch would pinch where it runs sideways.
        bend = side * min(half, (y1 - y0) / 4) * min(abs(x1 - x0) / (y1 - y0 + 1), 1) * 1.3
        early, late = (y0 + y1) / 2 + bend, (y0 + y1) / 2 - bend
        ribbon = QPainterPath(QPointF(x0 - half, y0))
        ribbon.cubicTo(x0 - half, early, x1 - half, early, x1 - half, y1)
        ribbon.lineTo(x1 + half, y1)
        ribbon.cubicTo(x1 + half, late, x0 + half, late, x0 + half, y0)
        color = theme.color("accent") if on_path else self.node_color(node, "branch", 0, 0.7)
        painter.fillPath(ribbon, color)
        if parent.index == 0:
            word = paint.around(QPointF(above.center().x() + side * (above.width() / 2 + 16), y0 - 6), 24, 14)
            paint.write(painter, word, "yes" if side < 0 else "no", "faint", 10, paint.CENTRE)

    def paint_node(self, painter: QPainter, node: Any, mark: QRectF, on_path: bool) -> None:
        accent = theme.color("accent") if on_path else None
        if node.index in self.cards:
            fill = self.node_color(node, "surface", 0.08, 0.4) if node.is_leaf else theme.color("surface")
            edge = self.node_color(node, "surface", 0.45, 1) if node.is_leaf else theme.color("outline")
            if node.index == self.selected and not node.is_leaf:
                fill = theme.color("accent_wash")
            paint.box(
                painter, mark.adjusted(0.5, 0.5, -0.5, -0.5), fill, 10 if node.is_leaf else 5, accent or edge
            )
            first, second = self._card_text(node)
            upper, lower = card_lines(mark)
            cut = paint.MIDDLE if len(first) > 24 else Qt.TextElideMode.ElideRight
            paint.write(painter, upper, first, "text", align=paint.CENTRE, bold=True, cut=cut)
            paint.write(painter, lower, second, "text" if node.is_leaf else "muted", align=paint.CENTRE)
        elif mark.height() == PILL_HEIGHT:
            paint.box(painter, mark, self.node_color(node, "surface", 0.15, 0.5), PILL_HEIGHT / 2, accent)
            paint.write(painter, mark, self._card_text(node)[0], "text", 10, paint.CENTRE)
        elif node.is_leaf:
            paint.box(painter, mark, self.node_color(node, "branch", 0.25, 1), mark.width() / 2, accent)
        elif node.index == self.selected:
            paint.dot(painter, mark.center(), 4, theme.color("accent"))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.origin += QPointF(event.angleDelta().x() / 2, 0)
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        factor = {"+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, "0": 0}.get(event.text())
        if factor is None:
            return super().keyPressEvent(event)
        self.zoom_by(factor, self.marks.get(self.selected or 0, QRectF(self.rect())).center())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._dragged_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.origin += event.position() - self._dragged_from
        self._dragged_from = event.position()
        self.arrange()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        moved = (event.position() - self._pressed_at).manhattanLength()
        if event.button() == Qt.MouseButton.LeftButton and moved < QApplication.startDragDistance():
            self.click_at(event.position())

    def click_at(self, position: QPointF) -> None:
        """Handle a left click that was not a drag."""
        self.node_picked.emit(self.node_at(position))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(ZOOM_STEP**2, event.position())

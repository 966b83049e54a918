"""A tree that pans and zooms like a map: its whole shape is always drawn, and cards appear where they fit."""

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
from glassboost_app.plots.tree_layout import CARD_HEIGHT, NARROWEST_CARD, TreeLayout
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

MARGIN = 4
PILL_HEIGHT = 16  # of a leaf that has room for its value but not for a card
WIDEST_CARD, WIDEST_BRANCH = 210, 26
SMALLEST_FORK = 9  # pixels; a narrower subtree is one wedge, so that a huge tree paints quickly
ZOOM_STEP = 1.5


class TreeView(QWidget):
    node_picked = Signal(object)  # an index, or None for the background
    zoomed = Signal()
    foot = 0  # pixels kept free under the lowest level

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Tree")
        self.tree: TreeLayout | None = None
        self.selected: int | None = None
        self.zoom = 1.0
        self.marks: dict[int, QRectF] = {}  # where each node in sight is
        self._cards: set[int] = set()
        self._stubs: dict[int, QPolygonF] = {}  # wedges that stand for subtrees too narrow to draw
        self._origin = QPointF()  # the canvas's top left corner, in the widget
        self._pressed_at = self._dragged_from = QPointF()

    def set_tree(self, tree: TreeLayout, selected: int | None = None) -> None:
        """A new tree is fitted to the view. The path to the selected node is lit."""
        is_new = self.tree is None or tree.nodes is not self.tree.nodes
        self.selected = selected
        self.tree = tree.showing(*self._needed())
        if is_new:
            self.fit()

    def _needed(self) -> tuple[int | None, ...]:
        """Return the nodes that must be drawn even where empty leaves are left out."""
        return (self.selected,)

    def fit(self) -> None:
        self.zoom_by(0, QPointF())

    def zoom_by(self, factor: float, anchor: QPointF) -> None:
        """Zoom so that what is under the anchor stays there."""
        assert self.tree
        before, along = self._levels()[0], (anchor.x() - self._origin.x()) / self._canvas()[0]
        closest = min(WIDEST_CARD * 0.7 / min(self.tree.span) / max(self.width(), 1), 1e7)
        self.zoom = max(
            min(self.zoom * factor, max(closest, self.tree.full_height / max(self.height() - self.foot, 1))),
            1,
        )
        down = np.interp(anchor.y() - self._origin.y(), before, self._levels()[0])
        self._origin = anchor - QPointF(along * self._canvas()[0], down)
        self.arrange()
        self.zoomed.emit()

    def node_at(self, position: QPointF) -> int | None:
        near = [index for index, mark in self.marks.items() if mark.adjusted(-4, -6, 4, 6).contains(position)]
        return min(near, key=lambda i: (self.marks[i].center() - position).manhattanLength(), default=None)

    def _canvas(self) -> tuple[float, float]:
        assert self.tree
        width, height = max(self.width() - 2 * MARGIN, 1), max(self.height() - 2 * MARGIN - self.foot, 1)
        return width * self.zoom, max(height, min(height * self.zoom, self.tree.full_height))

    def _levels(self) -> tuple[np.ndarray, int]:
        assert self.tree
        return self.tree.levels(*self._canvas())

    def arrange(self) -> None:
        """Place the nodes in sight, and their children, to which branches lead."""
        tree = self.tree
        assert tree
        width, height = self._canvas()
        self._origin.setX(min(max(self._origin.x(), self.width() - MARGIN - width), MARGIN))
        self._origin.setY(min(max(self._origin.y(), self.height() - MARGIN - self.foot - height), MARGIN))
        middles, card_levels = self._levels()
        self.marks, self._cards, self._stubs = {}, set(), {}
        has_pills = bool((np.diff(middles) > PILL_HEIGHT).all())
        waiting, lit = [0], self._lit()
        for index in waiting:
            node, span, room = tree.nodes[index], tree.span[index] * width, tree.room[index] * width - 5
            centre = self._origin + QPointF(tree.centre[index] * width, middles[tree.depth[index]])
            has_height = tree.depth[index] < card_levels
            if has_height and (card_width := self._card_width(node, room)):
                self.marks[index] = QRectF(ink.around(centre, card_width, CARD_HEIGHT).toRect())
                self._cards.add(index)
            elif (
                node.is_leaf and has_pills and room >= (wanted := ink.width_of(self._words(node)[0], 10) + 8)
            ):
                self.marks[index] = ink.around(centre, wanted, PILL_HEIGHT)
            else:
                self.marks[index] = ink.around(
                    centre, *((min(max(room + 3, 3), 10), 10) if node.is_leaf else (0, 0))
                )
            in_sight = abs(centre.x() - self.width() / 2) < (span + self.width()) / 2 + WIDEST_CARD
            if node.is_leaf or index in tree.folded or not in_sight:
                continue
            if span >= SMALLEST_FORK or index in lit:
                waiting += tree.children[index]
            else:
                drop = middles[tree.deepest[index]] - middles[tree.depth[index]]
                corners = (QPointF(), QPointF(-0.4 * span, drop), QPointF(0.4 * span, drop))
                self._stubs[index] = QPolygonF([centre + corner for corner in corners])
        self.setCursor(Qt.CursorShape.OpenHandCursor if self.zoom > 1 else Qt.CursorShape.ArrowCursor)
        self.update()

    def _lit(self) -> set[int]:
        assert self.tree
        return self.tree.path(self.selected)

    def _card_width(self, node: Any, room: float) -> float:
        """0 for no card. A name may be shortened to fit, but a leaf's number may not."""
        if room < NARROWEST_CARD - 5:
            return 0
        first, second = self._words(node)
        words = max(ink.width_of(first, bold=True), ink.width_of(second), 40)
        return 0 if node.is_leaf and room < words + 10 else min(words + 16, room, WIDEST_CARD)

    def _words(self, node: Any) -> tuple[str, str]:
        if node.is_leaf:
            return text.number(node.value, 3, signed=True), f"η × {text.number(node.weight, 3)}"
        return node.subject, node.test

    def _tint(self, node: Any, base: str, least: float, most: float) -> QColor:
        assert self.tree
        strength = min(abs(node.value) / self.tree.largest_leaf, 1) ** 0.6
        return theme.blend(base, "up" if node.value > 0 else "down", least + (most - least) * strength)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.tree is None:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_tree(painter, self.tree)
            self._paint_over(painter, self.tree)

    def _paint_over(self, painter: QPainter, tree: TreeLayout) -> None:
        """For marks that lie on top of the tree."""

    def _paint_tree(self, painter: QPainter, tree: TreeLayout) -> None:
        lit = self._lit()
        for index in self.marks:
            if index:
                self._paint_branch(painter, tree, index, index in lit)
        painter.setPen(Qt.PenStyle.NoPen)
        for index, wedge in self._stubs.items():
            painter.setBrush(self._tint(tree.nodes[index], "branch", 0, 0.7))
            painter.drawConvexPolygon(wedge)
        for index, mark in self.marks.items():
            self._paint_node(painter, tree.nodes[index], mark, index in lit)

    def _paint_branch(self, painter: QPainter, tree: TreeLayout, index: int, lit: bool) -> None:
        node, parent = tree.nodes[index], tree.nodes[tree.parent[index] or 0]
        scale = min(WIDEST_BRANCH * self.zoom**0.5, 44) / max(tree.nodes[0].rows, 1)
        half = max(node.rows * scale, 2.4 if lit else 1.2) / 2
        side = -1 if index == tree.children[parent.index][0] else 1
        above, below = self.marks[parent.index], self.marks[index]
        x0, y0 = above.center().x() + side * (parent.rows - node.rows) * scale / 2, above.bottom()
        x1, y1 = below.center().x(), below.top()
        # The two edges bend at different heights, or a wide branch would pinch where it runs sideways.
        bend = side * min(half, (y1 - y0) / 4) * min(abs(x1 - x0) / (y1 - y0 + 1), 1) * 1.3
        early, late = (y0 + y1) / 2 + bend, (y0 + y1) / 2 - bend
        ribbon = QPainterPath(QPointF(x0 - half, y0))
        ribbon.cubicTo(x0 - half, early, x1 - half, early, x1 - half, y1)
        ribbon.lineTo(x1 + half, y1)
        ribbon.cubicTo(x1 + half, late, x0 + half, late, x0 + half, y0)
        painter.fillPath(ribbon, theme.color("accent") if lit else self._tint(node, "branch", 0, 0.7))
        if parent.index == 0:
            word = ink.around(QPointF(above.center().x() + side * (above.width() / 2 + 16), y0 - 6), 24, 14)
            ink.write(painter, word, "yes" if side < 0 else "no", "faint", 10, ink.CENTRE)

    def _paint_node(self, painter: QPainter, node: Any, mark: QRectF, lit: bool) -> None:
        accent = theme.color("accent") if lit else None
        if node.index in self._cards:
            fill = self._tint(node, "surface", 0.08, 0.4) if node.is_leaf else theme.color("surface")
            edge = self._tint(node, "surface", 0.45, 1) if node.is_leaf else theme.color("outline")
            if node.index == self.selected and not node.is_leaf:
                fill = theme.color("accent_wash")
            ink.box(
                painter, mark.adjusted(0.5, 0.5, -0.5, -0.5), fill, 10 if node.is_leaf else 5, accent or edge
            )
            first, second = self._words(node)
            ink.write(
                painter,
                mark.adjusted(4, 3, -4, -18),
                first,
                "text",
                align=ink.CENTRE,
                bold=True,
                cut=ink.MIDDLE if len(first) > 24 else Qt.TextElideMode.ElideRight,
            )
            ink.write(
                painter,
                mark.adjusted(4, 17, -4, -4),
                second,
                "text" if node.is_leaf else "muted",
                align=ink.CENTRE,
            )
        elif mark.height() == PILL_HEIGHT:
            ink.box(painter, mark, self._tint(node, "surface", 0.15, 0.5), PILL_HEIGHT / 2, accent)
            ink.write(painter, mark, self._words(node)[0], "text", 10, ink.CENTRE)
        elif node.is_leaf:
            ink.box(painter, mark, self._tint(node, "branch", 0.25, 1), mark.width() / 2, accent)
        elif node.index == self.selected:
            ink.dot(painter, mark.center(), 4, theme.color("accent"))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._origin += QPointF(event.angleDelta().x() / 2, 0)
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
        self._origin += event.position() - self._dragged_from
        self._dragged_from = event.position()
        self.arrange()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        moved = (event.position() - self._pressed_at).manhattanLength()
        if event.button() == Qt.MouseButton.LeftButton and moved < QApplication.startDragDistance():
            self._click(event.position())

    def _click(self, position: QPointF) -> None:
        self.node_picked.emit(self.node_at(position))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(ZOOM_STEP**2, event.position())

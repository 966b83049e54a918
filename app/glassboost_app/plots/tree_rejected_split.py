"""Painting of the best split that a leaf did not get."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.tree_layout import CARD_HEIGHT
from glassboost_app.plots.tree_view import WIDEST_CARD, card_lines
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

if TYPE_CHECKING:
    from glassboost.training import SplitOption

DROP, APART = 14, 14  # from the leaf down to the card, and from the card out to its sides
REJECTED_SPLIT_HEIGHT = DROP + CARD_HEIGHT + 16


def rect_below(width: float, height: float, mark: QRectF, drop: float, view_width: float) -> QRectF:
    """Return a rectangle `drop` pixels under a node, kept inside the view while the node is visible."""
    area = paint.around(QPointF(mark.center().x(), mark.bottom() + drop + height / 2), width, height)
    if mark.right() > 0 and mark.left() < view_width:
        area.moveLeft(min(max(area.left(), 7), view_width - width - 7))
    return area


def paint_rejected_split(
    painter: QPainter, split: "SplitOption", rejected_by: str, leaf: QRectF, view_width: float
) -> None:
    """Paint a split in dashes under a leaf, with its two row counts and what rejected it."""
    subject, test = split.rule.subject, split.rule.test
    width = min(max(paint.width_of(subject, bold=True), paint.width_of(test), 40) + 18, WIDEST_CARD)
    counts = [text.count(side.rows, "row") for side in (split.left, split.right)]
    side_width = max(paint.width_of(count, 10) for count in counts) + 14
    whole = rect_below(width + 2 * (side_width + APART), CARD_HEIGHT, leaf, DROP - 1, view_width)
    card = paint.around(whole.center(), width, CARD_HEIGHT)
    paint.box(painter, whole.adjusted(-6, -5, 6, 17), theme.color("surface"), 10, theme.color("border"))

    painter.setPen(QPen(theme.color("accent_text"), 1, Qt.PenStyle.DashLine))
    painter.drawLine(QLineF(leaf.center().x(), leaf.bottom() + 2, card.center().x(), card.top()))
    painter.drawRoundedRect(card, 5, 5)
    pills = [QRectF(x, card.bottom() - 18, side_width, 18) for x in (whole.left(), card.right() + APART)]
    for pill, side, edge in zip(pills, (split.left, split.right), (card.left(), card.right()), strict=True):
        painter.drawLine(QLineF(edge, card.top() + 8, pill.center().x(), pill.top()))
        painter.setBrush(theme.blend("surface", "up" if side.weight > 0 else "down", 0.1))
        painter.drawRoundedRect(pill, 9, 9)

    for pill, count in zip(pills, counts, strict=True):
        paint.write(painter, pill, count, "muted", 10, paint.CENTRE)
    upper, lower = card_lines(card)
    paint.write(painter, upper, subject, align=paint.CENTRE, bold=True, cut=paint.MIDDLE)
    paint.write(painter, lower, test, align=paint.CENTRE)
    reasons = {"gamma": "rejected by γ", "grow_policy": "not its level's split"}
    reason = reasons.get(rejected_by, f"rejected by {rejected_by}")
    paint.write(painter, whole.adjusted(0, CARD_HEIGHT + 2, 0, 16), reason, "accent_text", 10, paint.CENTRE)

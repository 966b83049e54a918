"""The split that a leaf did not get, drawn in dashes under it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from glassboost_app import text
from glassboost_app.plots.tree_layout import CARD_HEIGHT
from glassboost_app.plots.tree_view import WIDEST_CARD
from glassboost_app.theme import theme
from glassboost_app.widgets import ink

if TYPE_CHECKING:
    from glassboost.training.inspection import SplitOption

DROP, APART = 14, 14  # from the leaf down to the card, and from the card out to its sides
HEIGHT = DROP + CARD_HEIGHT + 16


def hang(width: float, height: float, mark: QRectF, drop: float, room: float) -> QRectF:
    """An area under a mark. It stays whole in the view for as long as the mark is in sight."""
    area = ink.around(QPointF(mark.center().x(), mark.bottom() + drop + height / 2), width, height)
    if mark.right() > 0 and mark.left() < room:
        area.moveLeft(min(max(area.left(), 7), room - width - 7))
    return area


def paint_ghost(painter: QPainter, ghost: "SplitOption", rejected_by: str, leaf: QRectF, room: float) -> None:
    subject, test = ghost.rule.subject, ghost.rule.test
    width = min(max(ink.width_of(subject, bold=True), ink.width_of(test), 40) + 18, WIDEST_CARD)
    counts = [text.count(side.rows, "row") for side in (ghost.left, ghost.right)]
    side_width = max(ink.width_of(count, 10) for count in counts) + 14
    whole = hang(width + 2 * (side_width + APART), CARD_HEIGHT, leaf, DROP - 1, room)
    card = ink.around(whole.center(), width, CARD_HEIGHT)
    ink.box(painter, whole.adjusted(-6, -5, 6, 17), theme.color("surface"), 10, theme.color("border"))

    painter.setPen(QPen(theme.color("accent_text"), 1, Qt.PenStyle.DashLine))
    painter.drawLine(QLineF(leaf.center().x(), leaf.bottom() + 2, card.center().x(), card.top()))
    painter.drawRoundedRect(card, 5, 5)
    pills = [QRectF(x, card.bottom() - 18, side_width, 18) for x in (whole.left(), card.right() + APART)]
    for pill, side, edge in zip(pills, (ghost.left, ghost.right), (card.left(), card.right()), strict=True):
        painter.drawLine(QLineF(edge, card.top() + 8, pill.center().x(), pill.top()))
        painter.setBrush(theme.blend("surface", "up" if side.weight > 0 else "down", 0.1))
        painter.drawRoundedRect(pill, 9, 9)

    for pill, count in zip(pills, counts, strict=True):
        ink.write(painter, pill, count, "muted", 10, ink.CENTRE)
    ink.write(painter, card.adjusted(4, 3, -4, -18), subject, align=ink.CENTRE, bold=True, cut=ink.MIDDLE)
    ink.write(painter, card.adjusted(4, 17, -4, -4), test, align=ink.CENTRE)
    reasons = {"gamma": "rejected by γ", "grow_policy": "not its level's split"}
    reason = reasons.get(rejected_by, f"rejected by {rejected_by}")
    ink.write(painter, whole.adjusted(0, CARD_HEIGHT + 2, 0, 16), reason, "accent_text", 10, ink.CENTRE)

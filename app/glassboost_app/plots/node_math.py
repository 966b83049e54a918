"""The chart that works out a node's gain or leaf weight, with the node's own numbers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost.model import Node, Tree
from glassboost.settings import SETTINGS
from glassboost_app import text
from glassboost_app.plots.equations import Bars, Block, Equations, Term, TextBlock
from glassboost_app.plots.imported_nodes import imported_blocks, is_imported, size_words
from glassboost_app.plots.painted import PaintedChart

if TYPE_CHECKING:
    from glassboost.training import Inspection, SplitOption

WIDTH, GAP = 400, 6  # the blocks are laid out at this width, then scaled to the card
SIDES = ("_L", "_R", "")
STORED = "From the sums that the nodes store, over the rows drawn for this tree."
TERM_COLUMNS = (3, 5, 7)


class NodeMathChart(PaintedChart):
    """The equations of one node: a split's gain, or a leaf's weight and the reason that it was not split."""

    LARGEST = 1.25
    names_penalties = True  # if not, λ and γ are left out of the equations, and so must be zero
    names_missing_side = True

    def __init__(self) -> None:
        super().__init__("Node")
        self.blocks: list[Block] = []
        self._sides: dict[str, Any] = {}

    @property
    def words(self) -> str:
        """The whole calculation as plain text."""
        return "\n".join(map(str, self.blocks))

    def show_node(self, tree: Tree, node: Node, inspection: "Inspection | None", unit: str) -> None:
        """Show a node's calculation. Without an inspection, it uses only the sums that the nodes store."""
        sides: list[Any] = [node]
        if node.left is not None and node.right is not None:
            sides = [tree.nodes[node.left], tree.nodes[node.right], node]
        if inspection and inspection.chosen:
            sides = [inspection.chosen.left, inspection.chosen.right, inspection.whole]
        elif inspection:
            sides = [inspection.leaf]
        self._sides = dict(zip(["Leaf"] if node.is_leaf else ["Yes", "No", "Both"], sides, strict=True))
        rows = size_words(node)
        if inspection and inspection.whole.rows != node.rows:
            rows = f"{inspection.whole.rows:,} drawn of {rows}"
        where = f"Tree {tree.round:,}, depth {node.depth} · {rows}"
        if is_imported(node):
            self.blocks = imported_blocks(self._sides, unit)
        elif node.is_leaf:
            self.blocks = _leaf_blocks(tree, node, inspection, unit, self.names_penalties)
        elif inspection:
            self.blocks = _split_blocks(inspection, self.names_penalties)
        else:
            self.blocks = _stored_split_blocks(tree, node, sides)
        if node.is_leaf:
            self.present(where, title=f"Leaf: {text.number(node.value, signed=True)}")
        else:
            missing = f" · missing goes to {'yes' if node.missing_left else 'no'}"
            self.present(where + missing * self.names_missing_side, title=f"Split: {node.condition}")

    def block_layout(self) -> tuple[Sequence[Block], float]:
        """Return the blocks to draw, and the width to lay them out at before scaling."""
        return self.blocks, WIDTH

    def draw(self, painter: QPainter) -> None:
        blocks, width = self.block_layout()
        scale = min(self.body.width() / width, self.LARGEST)
        while True:
            width = self.body.width() / scale
            heights = [block.height(width) for block in blocks]
            spare = self.body.height() / scale - 2 - sum(heights) - GAP * (len(heights) - 1)
            if spare >= 0 or scale < 0.5:
                break
            scale *= 0.97
        painter.scale(scale, scale)
        top = 2.0
        for block, height in zip(blocks, heights, strict=True):
            block.paint(painter, QRectF(0, top, width, height))
            top += height + GAP + min(max(spare, 0) / len(heights), GAP)

    def tip(self, position: QPointF) -> Sequence[str]:
        if any(map(is_imported, self._sides.values())):
            return ()
        sums = (
            f"{name}: G = {text.number(side.G, 8)}, H = {text.number(side.H, 8)}"
            for name, side in self._sides.items()
        )
        return ["G and H sum the loss's first and second derivatives.", *sums]

    def table(self) -> pd.DataFrame:
        rows = [(name, side.rows, side.G, side.H, side.weight) for name, side in self._sides.items()]
        return pd.DataFrame(rows, columns=["side", "rows", "G", "H", "weight"])


def _number(value: float) -> str:
    return text.number(value, 4)


def _operand(value: float) -> str:
    """Format a number that follows an operator, in brackets if it is negative."""
    return f"({_number(value)})" if value < 0 else _number(value)


def _factor(value: float) -> str:
    """Format a number that is to be squared, in brackets if it has a sign, an exponent or a suffix."""
    words = _number(value)
    return f"({words})" if value < 0 or "e" in words or words[-1].isalpha() else words


def _plus(penalty: float | None) -> tuple[str, str]:
    """Return what follows H in a denominator, in symbols and in numbers. None leaves λ out."""
    return ("", "") if penalty is None else (" + λ", f" + {_number(penalty)}")


def _gain_line(start: str, terms: Sequence[Term], cost: str, color: str = "text") -> list[Term]:
    """Return the terms of `start` ½ [a + b − c] − `cost`, where a, b and c are `terms`."""
    half, opening, plus, minus, closing, end = (
        Term(each, color=color) for each in ("½", "[", "+", "−", "]", cost and f"− {cost}")
    )
    return [Term(start, color=color), half, opening, terms[0], plus, terms[1], minus, terms[2], closing, end]


def _result(value: float) -> Term:
    return Term(f"= {_number(value)}", color="accent_text", bold=True, size=14)


def _gain_equations(
    sides: Sequence[Any],
    scores: Sequence[float],
    penalty: float | None,
    cost: float | None,
    gain: float,
    is_plain: bool,
) -> Equations:
    """Return the equations of a split's gain, from the sums of its yes side, its no side and both.

    `penalty` is λ and `cost` is γ. None leaves one out, as where γ is charged to a whole level. `is_plain`
    says that the usual formula in G²/(H + λ) holds.
    """
    # A stored node counts all training rows, which need not be those that its G and H were summed over.
    names = [
        Term(name if isinstance(side, Node) else f"{name} · {side.rows:,}", color="faint", size=10)
        for name, side in zip(("yes", "no", "both"), sides, strict=True)
    ]
    symbol, gamma = ("", "") if cost is None else ("γ", _number(cost))
    plus_symbol, plus_number = _plus(penalty)
    lines: list[Sequence[Term | str]] = [["", "", "", names[0], "", names[1], "", names[2]]]
    if is_plain:
        symbols = [Term(f"G{side}²", f"H{side}{plus_symbol}", "muted") for side in SIDES]
        lines.append(_gain_line("Gain =", symbols, symbol, "muted"))
        lines.append(
            _gain_line("=", [Term(f"{_factor(s.G)}²", _number(s.H) + plus_number) for s in sides], gamma)
        )
    else:
        for letter, name in (("G", "G"), ("H", "H"), ("w", "weight")):
            yes, no, both = (Term(_number(getattr(side, name)), size=12) for side in sides)
            lines.append([Term(letter, color="muted"), "", "", yes, "", no, "", both])
        if scores:
            lines.append(
                _gain_line("Gain =", [Term(f"S{side}", color="muted") for side in SIDES], symbol, "muted")
            )
    if scores:
        lines.append(_gain_line("=", [Term(_operand(score)) for score in scores], gamma))
    else:
        lines.append(["Gain", *[""] * 7])
    lines[-1] = [*lines[-1], _result(gain)]
    return Equations(*lines, shaded=TERM_COLUMNS)


def _limits(inspection: "Inspection") -> str:
    """Describe the penalties and bounds that act on the node's weights."""
    low, high = inspection.bounds
    limits = [f"α = {_number(inspection.settings.reg_alpha)}"] if inspection.settings.reg_alpha else []
    limits += [f"w ≥ {_number(low)}"] if math.isfinite(low) else []
    limits += [f"w ≤ {_number(high)}"] if math.isfinite(high) else []
    return ", ".join([f"λ = {_number(inspection.settings.reg_lambda)}", *limits])


def _sides(inspection: "Inspection") -> Sequence[Any]:
    """Return the sums of the chosen split's yes side, of its no side, and of the whole node."""
    chosen, whole = inspection.chosen, inspection.whole
    assert chosen
    if abs(whole.G) < 1e-9 * abs(chosen.left.G):  # gradients that cancel leave only their rounding
        whole = replace(whole, G=0.0, weight=0.0, score=0.0)
    return chosen.left, chosen.right, whole


def narrow_gain(inspection: "Inspection", names_penalties: bool = True) -> list[Equations]:
    """Return a plain split's equations with one line for each side, which takes half the width."""
    assert inspection.chosen
    _, plus = _plus(inspection.settings.reg_lambda if names_penalties else None)
    has_cost = names_penalties and inspection.split_cost == inspection.settings.gamma
    scores = (
        (f"S{side} =", Term(f"{_factor(s.G)}²", _number(s.H) + plus), f"= {_number(s.score)}")
        for side, s in zip(SIDES, _sides(inspection), strict=True)
    )
    gain = _gain_line("Gain =", [Term(f"S{side}") for side in SIDES], "γ" * has_cost)
    return [Equations(*scores), Equations(gain), Equations([_result(inspection.chosen.node_gain)])]


def _split_blocks(inspection: "Inspection", names_penalties: bool) -> list[Block]:
    """Return the blocks for an inspected split: its gain, its criterion, and its gain on validation rows."""
    chosen, settings, sides = inspection.chosen, inspection.settings, _sides(inspection)
    assert chosen
    cost = settings.gamma if names_penalties and inspection.split_cost == settings.gamma else None
    penalty = settings.reg_lambda if names_penalties else None
    scores = [side.score for side in sides]
    gain = _gain_equations(sides, scores, penalty, cost, chosen.node_gain, inspection.is_plain)
    blocks: list[Block] = [gain]
    criterion = f"Chosen by {inspection.criterion[0].lower()}{inspection.criterion[1:]}"
    if not inspection.is_plain:
        criterion += f" S = −2(Gw + α|w|) − (H + λ)w², with {_limits(inspection)}."
    if inspection.is_symmetric:
        criterion += f" The level gains {_number(chosen.gain)}{' after γ' * bool(settings.gamma)}."
        criterion += " Here it breaks a limit or gains nothing, so it counts as 0." * (not chosen.node_gain)
    blocks.append(TextBlock(criterion))
    if (validation_gain := inspection.validation_gain) is not None:
        before = " before γ" * bool(cost)
        rows = text.count(inspection.validation_rows, "validation row")
        training = f"Training gain{before}", chosen.node_gain + (cost or 0), "train"
        validation = f"On {rows}, scaled", validation_gain, "validation" if validation_gain >= 0 else "danger"
        remark = ": probably fits noise" * (validation_gain < 0)
        blocks.append(Bars(training, validation, remark=remark))
    return blocks


def _stored_split_blocks(tree: Tree, node: Node, sides: Sequence[Node]) -> list[Block]:
    """Return the blocks for a split from the sums that its nodes store."""
    # A file does not say which method grew a tree, so the formula is shown only where it holds.
    scores = [side.G**2 / (side.H + tree.reg_lambda or math.inf) for side in sides]
    for cost in (tree.gamma, None):
        if math.isclose((scores[0] + scores[1] - scores[2]) / 2, node.gain + (cost or 0), rel_tol=1e-6):
            return [_gain_equations(sides, scores, tree.reg_lambda, cost, node.gain, True), TextBlock(STORED)]
    note = f"{STORED} α, a bound or a constraint entered this gain."
    return [_gain_equations(sides, [], tree.reg_lambda, tree.gamma, node.gain, False), TextBlock(note)]


def _leaf_blocks(
    tree: Tree, node: Node, inspection: "Inspection | None", unit: str, names_penalties: bool
) -> list[Block]:
    """Return the blocks for a leaf: its weight, its value, and why it was not split."""
    sums = (inspection and inspection.leaf) or node
    is_newton = (
        inspection.leaf_is_newton
        if inspection
        else math.isclose(node.weight * (node.H + tree.reg_lambda), -node.G, rel_tol=1e-6)
    )
    weight: list[Term | str] = ["weight", "=", Term(_number(node.weight), bold=True)]
    if is_newton:
        plus_symbol, plus_number = _plus(tree.reg_lambda if names_penalties else None)
        numbers = Term(f"−{_operand(sums.G)}", _number(sums.H) + plus_number)
        weight = [
            "weight",
            "=",
            Term("−G", f"H{plus_symbol}", "muted"),
            "=",
            numbers,
            f"= {_number(node.weight)}",
        ]
    product = f"{_number(tree.learning_rate)} × {_operand(node.weight)}"
    symbols = Term("η × weight", color="muted")
    value: list[Term | str] = ["value", "=", symbols, "=", product, _result(node.value)]
    change = f"{'raises' if node.value > 0 else 'lowers'} the {unit} by {_number(abs(node.value))}"
    meaning = f"For each row here, it {change if node.value else f'leaves the {unit} as it is'}."
    if inspection and (
        not is_newton or inspection.settings.first_order or inspection.settings.ordered_boosting
    ):
        meaning += f" {inspection.leaf_rule}"
    elif not is_newton:
        meaning += (
            f" The node stores G = {_number(node.G)} and H = {_number(node.H)}; its weight is not −G/(H + λ)."
        )
    blocks: list[Block] = [
        Equations(weight, value),
        TextBlock(meaning),
        TextBlock("Why did it stop?", "text", bold=True),
    ]
    verdict = inspection.verdict if inspection else node.stop_reason
    rejected_by = inspection.rejected_by if inspection else ""
    if inspection and isinstance(limit := getattr(inspection.settings, rejected_by, None), int | float):
        verdict += f" Here {SETTINGS[rejected_by].symbol or rejected_by} = {_number(limit)}."
    blocks.append(TextBlock(verdict, "text"))
    if inspection and inspection.rejected_split:
        blocks += _rejected_split_blocks(inspection, inspection.rejected_split, names_penalties)
    return blocks


def _rejected_split_blocks(
    inspection: "Inspection", rejected: "SplitOption", names_penalties: bool
) -> list[Block]:
    """Return the blocks for the best split that a leaf did not get."""
    scores = [Term(_operand(side.score)) for side in (rejected.left, rejected.right, inspection.whole)]
    cost = _number(inspection.settings.gamma) * names_penalties
    line = [*_gain_line("Gain =", scores, cost), _result(rejected.node_gain)]
    yes, no = (
        f"{text.count(side.rows, 'row')} (H\u00a0=\u00a0{_number(side.H)})"
        for side in (rejected.left, rejected.right)
    )
    words = f"The best rejected split, {rejected.rule}, would split it into {yes} and {no}."
    return [TextBlock(words), Equations(line)]

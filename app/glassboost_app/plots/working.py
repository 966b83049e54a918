"""One node's arithmetic, with its own numbers put in."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from glassboost.model.tree import Node, Tree
from glassboost.settings import SETTINGS
from glassboost_app import text
from glassboost_app.plots.formula import Bars, Block, Equations, FormulaNote, Term
from glassboost_app.plots.painted import PaintedChart

if TYPE_CHECKING:
    from glassboost.training.inspection import Inspection, SplitOption

WIDTH, GAP = 400, 6  # the sheet is laid out at this width, then scaled to the card
SIDES = ("_L", "_R", "")
STORED = "From the sums that the nodes store, over the rows drawn for this tree."
TERM_COLUMNS = (3, 5, 7)


class WorkingChart(PaintedChart):
    LARGEST = 1.25

    def __init__(self) -> None:
        super().__init__("Node")
        self.blocks: list[Block] = []
        self._parts: dict[str, Any] = {}

    @property
    def words(self) -> str:
        return "\n".join(map(str, self.blocks))

    def show_node(self, tree: Tree, node: Node, found: "Inspection | None", unit: str) -> None:
        """Without an inspection, it shows what the nodes store."""
        parts: list[Any] = (
            [node]
            if node.left is None or node.right is None
            else [tree.nodes[node.left], tree.nodes[node.right], node]
        )
        if found and found.chosen:
            parts = [found.chosen.left, found.chosen.right, found.whole]
        elif found:
            parts = [found.leaf]
        self._parts = dict(zip(["Leaf"] if node.is_leaf else ["Yes", "No", "Both"], parts, strict=True))
        rows = text.count(node.rows, "row")
        if found and found.whole.rows != node.rows:
            rows = f"{found.whole.rows:,} drawn of {rows}"
        where = f"Tree {tree.round:,}, depth {node.depth} · {rows}"
        if node.is_leaf:
            self.blocks = _leaf(tree, node, found, unit)
            self.present(where, title=f"Leaf: {text.number(node.value, signed=True)}")
        else:
            self.blocks = _split(found) if found else _stored_split(tree, node, parts)
            missing = f"missing goes to {'yes' if node.missing_left else 'no'}"
            self.present(f"{where} · {missing}", title=f"Split: {node.condition}")

    def sheet(self) -> tuple[Sequence[Block], float]:
        """What to draw, and the width to lay it out at."""
        return self.blocks, WIDTH

    def draw(self, painter: QPainter) -> None:
        blocks, width = self.sheet()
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
        sums = (
            f"{name}: G = {text.number(part.G, 8)}, H = {text.number(part.H, 8)}"
            for name, part in self._parts.items()
        )
        return ["G and H sum the loss's first and second derivatives.", *sums]

    def table(self) -> pd.DataFrame:
        rows = [(name, part.rows, part.G, part.H, part.weight) for name, part in self._parts.items()]
        return pd.DataFrame(rows, columns=["side", "rows", "G", "H", "weight"])


def _number(value: float) -> str:
    return text.number(value, 4)


def _operand(value: float) -> str:
    """As it must be written after a sign."""
    return f"({_number(value)})" if value < 0 else _number(value)


def _factor(value: float) -> str:
    """As it must be written before a square."""
    words = _number(value)
    return f"({words})" if value < 0 or "e" in words or words[-1].isalpha() else words


def _gain_line(start: str, terms: Sequence[Term], cost: str, color: str = "text") -> list[Term]:
    half, opening, plus, minus, closing, end = (
        Term(each, color=color) for each in ("½", "[", "+", "−", "]", cost and f"− {cost}")
    )
    return [Term(start, color=color), half, opening, terms[0], plus, terms[1], minus, terms[2], closing, end]


def _result(value: float) -> Term:
    return Term(f"= {_number(value)}", color="accent_text", bold=True, size=14)


def _gain(
    sides: Sequence[Any],
    scores: Sequence[float],
    penalty: float,
    cost: float | None,
    gain: float,
    is_plain: bool,
) -> Equations:
    """The sides are yes, no and both. The cost is None where γ is taken from a whole level instead."""
    # A stored node counts all training rows, which need not be those that its G and H were summed over.
    names = [
        Term(name if isinstance(side, Node) else f"{name} · {side.rows:,}", color="faint", size=10)
        for name, side in zip(("yes", "no", "both"), sides, strict=True)
    ]
    symbol, gamma = ("", "") if cost is None else ("γ", _number(cost))
    reg_lambda = _number(penalty)
    lines: list[Sequence[Term | str]] = [["", "", "", names[0], "", names[1], "", names[2]]]
    if is_plain:
        symbols = [Term(f"G{side}²", f"H{side} + λ", "muted") for side in SIDES]
        lines.append(_gain_line("Gain =", symbols, symbol, "muted"))
        lines.append(
            _gain_line(
                "=", [Term(f"{_factor(s.G)}²", f"{_number(s.H)} + {reg_lambda}") for s in sides], gamma
            )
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
    return Equations(*lines, washed=TERM_COLUMNS)


def _limits(found: "Inspection") -> str:
    low, high = found.bounds
    limits = [f"α = {_number(found.settings.reg_alpha)}"] if found.settings.reg_alpha else []
    limits += [f"w ≥ {_number(low)}"] if math.isfinite(low) else []
    limits += [f"w ≤ {_number(high)}"] if math.isfinite(high) else []
    return ", ".join([f"λ = {_number(found.settings.reg_lambda)}", *limits])


def _sides(found: "Inspection") -> Sequence[Any]:
    chosen, whole = found.chosen, found.whole
    assert chosen
    if abs(whole.G) < 1e-9 * abs(chosen.left.G):  # gradients that cancel leave only their rounding
        whole = replace(whole, G=0.0, weight=0.0, score=0.0)
    return chosen.left, chosen.right, whole


def upright_gain(found: "Inspection") -> list[Equations]:
    """A plain split's arithmetic with a line for each side, which takes half the width."""
    assert found.chosen
    penalty, has_cost = _number(found.settings.reg_lambda), found.split_cost == found.settings.gamma
    scores = (
        (f"S{side} =", Term(f"{_factor(s.G)}²", f"{_number(s.H)} + {penalty}"), f"= {_number(s.score)}")
        for side, s in zip(SIDES, _sides(found), strict=True)
    )
    gain = _gain_line("Gain =", [Term(f"S{side}") for side in SIDES], "γ" * has_cost)
    return [Equations(*scores), Equations(gain), Equations([_result(found.chosen.node_gain)])]


def _split(found: "Inspection") -> list[Block]:
    chosen, settings, sides = found.chosen, found.settings, _sides(found)
    assert chosen
    cost = settings.gamma if found.split_cost == settings.gamma else None
    blocks: list[Block] = [
        _gain(
            sides, [side.score for side in sides], settings.reg_lambda, cost, chosen.node_gain, found.is_plain
        )
    ]
    criterion = f"Chosen by {found.criterion[0].lower()}{found.criterion[1:]}"
    if not found.is_plain:
        criterion += f" S = −2(Gw + α|w|) − (H + λ)w², with {_limits(found)}."
    if found.is_symmetric:
        criterion += f" The level gains {_number(chosen.gain)}{' after γ' * bool(settings.gamma)}."
        criterion += " Here it breaks a limit or gains nothing, so it counts as 0." * (not chosen.node_gain)
    blocks.append(FormulaNote(criterion))
    if (held := found.validation_gain) is not None:
        before = " before γ" * bool(cost)
        blocks.append(
            Bars(
                (f"Training gain{before}", chosen.node_gain + (cost or 0), "train"),
                (
                    f"On {text.count(found.validation_rows, 'validation row')}, scaled",
                    held,
                    "validation" if held >= 0 else "danger",
                ),
                remark=": a sign that it fits noise" * (held < 0),
            )
        )
    return blocks


def _stored_split(tree: Tree, node: Node, sides: Sequence[Node]) -> list[Block]:
    # A file does not say which method grew a tree, so the formula is shown only where it holds.
    scores = [side.G**2 / (side.H + tree.reg_lambda or math.inf) for side in sides]
    for cost in (tree.gamma, None):
        if math.isclose((scores[0] + scores[1] - scores[2]) / 2, node.gain + (cost or 0), rel_tol=1e-6):
            return [_gain(sides, scores, tree.reg_lambda, cost, node.gain, True), FormulaNote(STORED)]
    note = f"{STORED} α, a bound or a constraint entered this gain."
    return [_gain(sides, [], tree.reg_lambda, tree.gamma, node.gain, False), FormulaNote(note)]


def _leaf(tree: Tree, node: Node, found: "Inspection | None", unit: str) -> list[Block]:
    sums = (found and found.leaf) or node
    is_newton = (
        found.leaf_is_newton
        if found
        else math.isclose(node.weight * (node.H + tree.reg_lambda), -node.G, rel_tol=1e-6)
    )
    weight: list[Term | str] = ["weight", "=", Term(_number(node.weight), bold=True)]
    if is_newton:
        numbers = Term(f"−{_operand(sums.G)}", f"{_number(sums.H)} + {_number(tree.reg_lambda)}")
        weight = ["weight", "=", Term("−G", "H + λ", "muted"), "=", numbers, f"= {_number(node.weight)}"]
    product = f"{_number(tree.learning_rate)} × {_operand(node.weight)}"
    value: list[Term | str] = [
        "value",
        "=",
        Term("η × weight", color="muted"),
        "=",
        product,
        _result(node.value),
    ]
    change = f"{'raises' if node.value > 0 else 'lowers'} the {unit} by {_number(abs(node.value))}"
    meaning = f"For each row here, it {change if node.value else f'leaves the {unit} as it is'}."
    if found and (not is_newton or found.settings.first_order or found.settings.ordered_boosting):
        meaning += f" {found.leaf_rule}"
    elif not is_newton:
        meaning += (
            f" The node stores G = {_number(node.G)} and H = {_number(node.H)}; its weight is not −G/(H + λ)."
        )
    blocks: list[Block] = [
        Equations(weight, value),
        FormulaNote(meaning),
        FormulaNote("Why did it stop?", "text", bold=True),
    ]
    verdict = found.verdict if found else node.stop_reason
    if found and isinstance(limit := getattr(found.settings, found.rejected_by, None), int | float):
        verdict += f" Here {SETTINGS[found.rejected_by].symbol or found.rejected_by} = {_number(limit)}."
    blocks.append(FormulaNote(verdict, "text"))
    if found and found.ghost:
        blocks += _ghost(found, found.ghost)
    return blocks


def _ghost(found: "Inspection", ghost: "SplitOption") -> list[Block]:
    scores = [Term(_operand(side.score)) for side in (ghost.left, ghost.right, found.whole)]
    line = [*_gain_line("Gain =", scores, _number(found.settings.gamma)), _result(ghost.node_gain)]
    yes, no = (
        f"{text.count(side.rows, 'row')} (H\u00a0=\u00a0{_number(side.H)})"
        for side in (ghost.left, ghost.right)
    )
    words = f"The ghost, {ghost.rule}, would part it into {yes} and {no}."
    return [FormulaNote(words), Equations(line)]

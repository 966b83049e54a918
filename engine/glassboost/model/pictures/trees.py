"""The picture of one tree, with its root on the left."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from glassboost.data.names import counted
from glassboost.model.pictures.svg import MARGIN, element, heading, moved, number, picture, text

if TYPE_CHECKING:
    from glassboost.model.tree import Node, Tree

LEVELS = 4  # of splits
_WIDTH, _HEIGHT, _ACROSS, _DOWN, _TOP = 144, 38, 182, 46, 84


def tree_picture(tree: "Tree", children: dict[int, tuple[int, int]], root: int) -> str:
    """Return the top levels of a tree as an SVG document. `children` has those of each split to draw."""
    drawing = _Drawing(tree, children)
    drawing.add(root, 0)
    title = f"Tree of round {tree.round:,}" + f", output {tree.output}" * bool(tree.output)
    leaves = len(drawing.leaves(root))
    about = f"{leaves:,} {'leaf' if leaves == 1 else 'leaves'}."
    if left_out := leaves - drawing.ends:
        about += f" The top {LEVELS} levels are drawn, which leaves out {counted(left_out, 'split')}."
    width = max(2 * MARGIN + drawing.depth * _ACROSS + _WIDTH, 700)
    key = "A leaf adds to the raw score: orange raises it and blue lowers it. Missing values follow the dot."
    parts = [heading(title, about, width), text(MARGIN, 66, key, width, fill="muted"), *drawing.parts]
    return picture(width, _TOP + drawing.ends * _DOWN + 10, title, parts)


class _Drawing:
    """The boxes and branches of a tree. Each end has its own line, and a split lies between its sides."""

    def __init__(self, tree: "Tree", children: dict[int, tuple[int, int]]) -> None:
        self._nodes, self._children = tree.nodes, children
        self._largest = max(abs(node.value) for node in tree.nodes if node.is_leaf) or 1.0
        self.parts: list[str] = []
        self.ends = self.depth = 0

    def leaves(self, index: int) -> list["Node"]:
        """Return the leaves at and below a node."""
        found, waiting = [], [index]
        while waiting:
            if (index := waiting.pop()) in self._children:
                waiting += self._children[index]
            else:
                found.append(self._nodes[index])
        return found

    def add(self, index: int, depth: int) -> float:
        """Draw a node and what is below it, and return the height of its middle."""
        node, x = self._nodes[index], MARGIN + depth * _ACROSS
        self.depth = max(self.depth, depth)
        if index in self._children and depth < LEVELS:
            sides = [self.add(child, depth + 1) for child in self._children[index]]
            y, box = sum(sides) / 2, _box(node.subject, node.test, fill="raised")
            for side, is_left in zip(sides, (True, False), strict=True):
                self.parts += _branch(x + _WIDTH, y, side, is_left, node.missing_left == is_left)
        else:
            y, box = _TOP + self.ends * _DOWN + _HEIGHT / 2, self._end(node)
            self.ends += 1
        self.parts.append(moved(x, y - _HEIGHT / 2, box))
        return y

    def _end(self, node: "Node") -> list[str]:
        """Return the box of a leaf, or the one that stands for all that is below a split."""
        if node.is_leaf:
            color, strength = "up" if node.value > 0 else "down", abs(node.value) / self._largest
            rows = "" if node.rows is None else counted(node.rows, "row")
            return _box(number(node.value, signed=True), rows, color, fill=color, fill_opacity=0.5 * strength)
        values = [leaf.value for leaf in self.leaves(node.index)]
        span = " to ".join(number(each, 2, signed=True) for each in (min(values), max(values)))
        return _box(f"{len(values):,} leaves", span, fill="surface", stroke_dasharray="4 3")


def _box(first: str, second: str, stroke: str = "outline", **style: str | float) -> list[str]:
    return [
        element("rect", width=_WIDTH, height=_HEIGHT, rx=6, stroke=stroke, **style),
        text(8, 16 if second else 23, first, _WIDTH - 26, font_weight=600),
        text(8, 31, second, _WIDTH - 18, 11),
    ]


def _branch(x: float, y: float, to_y: float, is_left: bool, takes_missing: bool) -> Iterator[str]:
    bend, end = x + 10, x + _ACROSS - _WIDTH
    yield element("path", d=f"M{x:g} {y:g}H{bend:g}V{to_y:g}H{end:g}", fill="none", stroke="train")
    yield text(bend + 4, to_y + (-5 if is_left else 13), "yes" if is_left else "no", 30, 11, "muted")
    if takes_missing:
        yield element("circle", cx=bend, cy=to_y, r=3, fill="muted")

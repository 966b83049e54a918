"""The card around the large tree, with the way to the selected node spelled out under it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.tree import TreeChart
from glassboost_app.plots.tree_folding import FoldingTreeView
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.widgets import ink
from glassboost_app.widgets.basics import Button, Choice, Label

if TYPE_CHECKING:
    from glassboost.model.tree import Tree

LEVELS = [(None, "All levels"), *((levels, text.count(levels, "level")) for levels in (1, 2, 3, 4, 5, 6, 8))]
HINT = (
    "Click a split to see its gain worked out, or a leaf to see why it stopped.\n"
    "Scroll to zoom and drag to pan. Y, N and ↑ walk the tree, Space folds, and ← → change the round."
)


def folded_below(tree: "Tree", levels: int | None) -> frozenset[int]:
    return frozenset(node.index for node in tree.nodes if node.depth == levels and node.left)


class TreeExplorer(TreeChart):
    view: FoldingTreeView

    def __init__(self) -> None:
        super().__init__(FoldingTreeView())
        self.levels: int | None = None  # how many levels of splits a new tree opens with
        self.depth = Choice("Levels", "Fold the tree below a level", "Folded")
        self.depth.setFixedWidth(100)
        self.depth.chosen.connect(self._choose_levels)
        self.isolate = Button(
            "Only this path", "Fold everything off the lit path", self._isolate, role="link"
        )
        for place, item in enumerate((self.isolate, self.depth), 2):
            self.tools.insertWidget(place, item)
        self.tools.setSpacing(10)
        self.trail = Label(role="caption", wrap=True)
        self.trail.setFixedHeight(32)
        self.trail.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self.add_footer(self.trail)
        self.view.refolded.connect(self._show_levels)

    def explore(self, tree: "Tree", layout: TreeLayout, title: str, unit: str, selected: int | None) -> None:
        view, self._tree = self.view, tree
        view.set_tree(view.tree if view.tree and view.tree.nodes is tree.nodes else layout, selected)
        size = (
            f"{text.count(layout.leaves[0], 'leaf', 'leaves')} from {text.count(tree.nodes[0].rows, 'row')}"
        )
        legend: list[LegendItem] = [("down",), "lowers", ("up",), "raises", ("faint",), "missing's side"]
        legend += [("danger",), "worse on validation"] if view.noisy else []
        self.present(
            f"{size}, in {unit} · structure score {text.number(tree.structure_score)}", legend, title
        )
        self.isolate.setVisible(bool(self._end))
        self.depth.show()
        self._show_levels()
        self._show_trail()

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.isolate.hide()
        self.depth.hide()
        self.trail.clear()

    @property
    def _end(self) -> int | None:
        """Of the lit path."""
        return self.view.selected if self.view.row_leaf is None else self.view.row_leaf

    def _show_trail(self) -> None:
        assert self.view.tree
        nodes, path = self._tree.nodes, sorted(self.view.tree.path(self._end))
        steps = [
            f"{nodes[above].condition}: {'yes' if below == nodes[above].left else 'no'}"
            for above, below in pairwise(path)
        ]
        start = "" if self.view.row_leaf is None else f"{self.view.row_name} →  "
        self.trail.setToolTip(text.tooltip(*steps))
        room = 1.8 * self.trail.width()
        for dropped in range(len(steps) + 1):
            words = start + "  ›  ".join(["…"] * bool(dropped) + steps[dropped:])
            if ink.width_of(words, 12) < room:
                break
        self.trail.setText(words if steps else HINT)

    def _show_levels(self) -> None:
        assert self.view.tree
        is_as_chosen = self.view.tree.folded == folded_below(self._tree, self.levels)
        self.depth.offer(LEVELS, self.levels if is_as_chosen else -1)

    def _choose_levels(self, levels: int | None) -> None:
        self.levels = levels
        self.view.fold(folded_below(self._tree, levels))
        self.view.fit()

    def _isolate(self) -> None:
        self.view.fold_around(self._end or 0)

    def tip(self, position: QPointF) -> Sequence[str]:
        if self.view.tree and (index := self.view.handle_at(position)) is not None:
            verb = "Unfold" if index in self.view.tree.folded else "Fold"
            return [f"{verb} {text.count(self.view.tree.leaves[index], 'leaf', 'leaves')} (Space)"]
        is_noisy = self.view.node_at(position) in self.view.noisy
        return [*super().tip(position), "It makes the validation rows worse." * is_noisy]

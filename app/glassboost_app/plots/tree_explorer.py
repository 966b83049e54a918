"""The large tree chart of the Trees page."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt

from glassboost_app import text
from glassboost_app.plots.chart import LegendItem
from glassboost_app.plots.imported_nodes import is_imported
from glassboost_app.plots.tree import LEGEND, TreeChart, format_tree
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.plots.tree_path import PathTreeView
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Choice, Label

if TYPE_CHECKING:
    from glassboost.model import Tree

LEVELS = [(None, "All levels"), *((levels, text.count(levels, "level")) for levels in (1, 2, 3, 4, 5, 6, 8))]
WORK_OUT = "Click a split to see its gain worked out, or a leaf to see why it stopped."
LOOK = "Click a node to see what the model's file stores about it."
HINT = "Scroll to zoom and drag to pan. Y, N and ↑ walk the tree, Space folds, and ← → change the round."


class TreeExplorer(TreeChart):
    """A tree chart with controls that fold the tree or show one path, and the selected path written below."""

    view: PathTreeView

    def __init__(self) -> None:
        super().__init__(PathTreeView())
        self.levels: int | None = None  # how many levels of splits a new tree opens with
        self.level_choice = Choice("Levels", "Fold the tree below a level", "Folded")
        self.level_choice.setFixedWidth(100)
        self.level_choice.chosen.connect(self._choose_levels)
        self.isolate = Button("", "", self._toggle_path, role="link")
        self._wants_path = False
        for place, item in enumerate((self.isolate, self.level_choice), 2):
            self.tools.insertWidget(place, item)
        self.tools.setSpacing(10)
        self.trail = Label(role="caption", wrap=True)
        self.trail.setFixedHeight(32)
        self.trail.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self.add_footer(self.trail)
        self.view.refolded.connect(self._show_levels)

    def explore(self, tree: "Tree", layout: TreeLayout, growth: str, unit: str, selected: int | None) -> None:
        """Show a tree. If it is the one already shown, it stays folded as the user left it."""
        view, self.tree = self.view, tree
        if view.tree and view.tree.nodes is tree.nodes:
            layout = view.tree  # as the user has folded it
        else:
            view.steps = []
        view.set_tree(layout, selected)
        self._show_path()
        legend: list[LegendItem] = [*LEGEND, ("faint",), "side for missing"]
        legend += [("danger",), "worse on validation"] if view.noisy else []
        assert view.tree
        score = f" · structure score {text.number(tree.structure_score)}"
        caption = format_tree(view.tree, growth, unit) + score * (not is_imported(tree.nodes[0]))
        self.present(caption, legend, f"Tree {tree.round:,}")
        self._show_levels()
        self._show_trail()

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.isolate.hide()
        self.level_choice.hide()
        self.trail.clear()

    def _show_trail(self) -> None:
        """Write the conditions on the highlighted path under the tree, dropping the first if need be."""
        assert self.view.tree
        nodes, children = self.tree.nodes, self.view.tree.children
        path = sorted(self.view.tree.path(self.view.path_end))
        steps = [
            f"{nodes[above].condition}: {'yes' if below == children[above][0] else 'no'}"
            for above, below in pairwise(path)
        ]
        start = "" if self.view.row_leaf is None else f"{self.view.row_name} →  "
        self.trail.setToolTip(text.tooltip(*steps))
        unbroken = [step.replace(" ", "\N{NO-BREAK SPACE}") if len(step) < 40 else step for step in steps]
        room = 1.7 * self.trail.width()
        for dropped in range(len(steps) + 1):
            words = start + "  ›  ".join(["…"] * bool(dropped) + unbroken[dropped:])
            if paint.width_of(words, 12) < room:
                break
        self.trail.setText(words if steps else f"{LOOK if is_imported(nodes[0]) else WORK_OUT}\n{HINT}")

    def _show_levels(self) -> None:
        """Show the chosen number of levels, or "Folded" if the user has since folded nodes by hand."""
        assert self.view.tree
        is_as_chosen = self.view.tree.folded == self.view.tree.splits_at(self.levels)
        self.level_choice.offer(LEVELS, self.levels if is_as_chosen else -1)

    def _choose_levels(self, levels: int | None) -> None:
        assert self.view.tree
        self.levels = levels
        self.view.fold(self.view.tree.splits_at(levels))
        self.view.fit()

    def _toggle_path(self) -> None:
        self._wants_path = not self.view.steps
        self._show_path()
        self.view.fit()

    def _show_path(self) -> None:
        """Update the listed path and its controls. Selecting a node on that path does not shorten it."""
        view, end = self.view, self.view.path_end
        assert view.tree
        if not self._wants_path or end not in [*view.steps, None] or view.row_leaf is not None:
            view.steps = sorted(view.tree.path(end)) if self._wants_path else []
        if view.steps:
            self.isolate.relabel("Whole tree", "Show the whole tree again")
        else:
            self.isolate.relabel("Only this path", "List the questions on the lit path")
        self.isolate.setVisible(bool(view.steps or end))
        self.level_choice.setVisible(not view.steps)

    def tip(self, position: QPointF) -> Sequence[str]:
        if self.view.tree and (index := self.view.handle_at(position)) is not None:
            verb = "Unfold" if index in self.view.tree.folded else "Fold"
            return [f"{verb} {text.count(self.view.tree.leaves[index], 'leaf', 'leaves')} (Space)"]
        is_noisy = self.view.node_at(position) in self.view.noisy
        return [*super().tip(position), "It makes the validation rows worse." * is_noisy]

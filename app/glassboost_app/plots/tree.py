"""The chart that shows one tree."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd
from PySide6.QtCore import QPointF

from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.imported_nodes import is_imported, stored_facts
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.plots.tree_view import TreeView
from glassboost_app.widgets.basics import Button

if TYPE_CHECKING:
    import glassboost as gb
    from glassboost.model import Tree

PLACE = ("index", "depth", "left", "right", "condition", "missing_left")
FACTS = (*PLACE, "rows", "G", "H", "gain", "weight", "value")
LEGEND = (("down",), "lowers", ("up",), "raises")
POLICIES = {"depthwise": "Depth-wise", "leafwise": "Leaf-wise", "symmetric": "Symmetric"}


def format_growth(tree: "Tree", model: "gb.Model", run: "gb.Run | None", is_member: bool = False) -> str:
    """Describe by which policy a tree was grown, and on which rows."""
    if model.source:
        return f"Grown by {model.source}"
    # A fork may have changed the settings, and only the run knows those of each round.
    is_known = run is not None and tree.round > run.schedule[0][0]
    settings = run.settings_at(tree.round) if run and is_known else model.settings
    policy, rows = POLICIES[settings.grow_policy], text.count(tree.nodes[0].rows or 0, "row")
    if settings.sampling == "goss":
        rows = f"{text.percent(settings.top_rate + settings.other_rate)} of {rows} by GOSS"
    elif settings.subsample < 1:
        rows = f"{text.percent(settings.subsample)} of {rows}"
    return f"{policy}, on {rows}" if is_known or is_member else f"Last settings: {policy.lower()}, on {rows}"


def format_tree(tree: TreeLayout, growth: str, unit: str) -> str:
    """Return a tree's caption: how it was grown, if that is given, then its leaves and their unit."""
    leaves = text.count(tree.leaves[0], "leaf", "leaves")
    empty = f" (+{tree.empty_leaves:,} empty)" * bool(tree.empty_leaves)
    return f"{growth} · " * bool(growth) + f"{leaves}{empty}, in {unit}"


class TreeChart(Chart):
    """A card around a `TreeView`, with a tooltip for each node and the nodes as its table."""

    def __init__(self, view: TreeView | None = None) -> None:
        self.view = view or TreeView()
        super().__init__("Tree", self.view)
        self.fit_button = Button("Fit", "Show the whole tree (0)", self.view.fit, role="link")
        self.tools.insertWidget(1, self.fit_button)
        self.fit_button.hide()
        self.view.zoomed.connect(self._offer_fit)

    def show_tree(
        self, tree: TreeLayout, title: str, unit: str, selected: int | None = None, growth: str = ""
    ) -> None:
        self.view.set_tree(tree, selected)
        assert self.view.tree
        self.present(format_tree(self.view.tree, growth, unit), LEGEND, title)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.fit_button.hide()

    def redraw(self) -> None:
        self.view.arrange()

    def tip(self, position: QPointF) -> Sequence[str]:
        if self.view.tree is None:
            return ()
        if (index := self.view.node_at(position)) is None:
            folded = "Empty leaves, which no training row reaches, are folded away."
            return ["Scroll to zoom, and drag to pan.", folded * bool(self.view.tree.empty_leaves)]
        node = self.view.tree.nodes[index]
        missing = f"Yes goes left; missing goes {'left' if node.missing_left else 'right'}"
        if is_imported(node):
            head = (
                [f"Leaf: {text.number(node.value, 6, signed=True)}"]
                if node.is_leaf
                else [node.condition, missing]
            )
            return [*head, *(f"{name}: {value}" for name, value in stored_facts(node).items())]
        facts = [
            text.count(node.rows, "training row"),
            f"G = {text.number(node.G, 6)}, H = {text.number(node.H, 6)}, over those drawn for this tree",
            *(
                f"Folded above it: {split.condition}, {'yes' if is_yes else 'no'} for all of its rows"
                for split, is_yes in self.view.tree.skipped_above(index)
            ),
        ]
        if node.is_leaf:
            before, after = (text.number(value, 6, signed=True) for value in (node.weight, node.value))
            return [f"Leaf: {after} after η, {before} before", *facts, node.stop_reason]
        return [
            node.condition,
            missing,
            f"Gain: {text.number(node.gain, 6)}",
            *facts,
        ]

    def table(self) -> pd.DataFrame:
        assert self.view.tree
        return pd.DataFrame(
            [[getattr(node, name) for name in FACTS] for node in self.view.tree.nodes], columns=FACTS
        ).astype({"left": "Int64", "right": "Int64"})

    def _offer_fit(self) -> None:
        self.fit_button.setVisible(self.view.zoom > 1)

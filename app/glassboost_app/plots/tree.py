"""One tree, with what each node holds."""

from collections.abc import Sequence

import pandas as pd
from PySide6.QtCore import QPointF

from glassboost_app import text
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.plots.tree_view import TreeView
from glassboost_app.widgets.basics import Button

PLACE = ("index", "depth", "left", "right", "condition", "missing_left")
FACTS = (*PLACE, "rows", "G", "H", "gain", "weight", "value")
LEGEND = (("down",), "lowers", ("up",), "raises")


def spell_size(tree: TreeLayout, unit: str) -> str:
    leaves = text.count(tree.leaves[0], "leaf", "leaves")
    return f"{leaves} from {text.count(tree.nodes[0].rows, 'row')}, in {unit}"


class TreeChart(Chart):
    def __init__(self, view: TreeView | None = None) -> None:
        self.view = view or TreeView()
        super().__init__("Tree", self.view)
        self.fit_button = Button("Fit", "Show the whole tree (0)", self.view.fit, role="link")
        self.tools.insertWidget(1, self.fit_button)
        self.fit_button.hide()
        self.view.zoomed.connect(self._offer_fit)

    def show_tree(self, tree: TreeLayout, title: str, unit: str, selected: int | None = None) -> None:
        self.view.set_tree(tree, selected)
        self.present(f"{spell_size(tree, unit)} · scroll to zoom", LEGEND, title)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.fit_button.hide()

    def redraw(self) -> None:
        self.view.arrange()

    def tip(self, position: QPointF) -> Sequence[str]:
        if self.view.tree is None or (index := self.view.node_at(position)) is None:
            return ()
        node = self.view.tree.nodes[index]
        sums = f"{text.count(node.rows, 'row')}, G = {text.number(node.G, 6)}, H = {text.number(node.H, 6)}"
        if node.is_leaf:
            before, after = (text.number(value, 6, signed=True) for value in (node.weight, node.value))
            return [f"Leaf: {after} after η, {before} before", sums, node.stop_reason]
        missing = "left" if node.missing_left else "right"
        return [
            node.condition,
            f"Yes goes left; missing goes {missing}",
            f"Gain: {text.number(node.gain, 6)}",
            sums,
        ]

    def table(self) -> pd.DataFrame:
        assert self.view.tree
        return pd.DataFrame(
            [[getattr(node, name) for name in FACTS] for node in self.view.tree.nodes], columns=FACTS
        ).astype({"left": "Int64", "right": "Int64"})

    def _offer_fit(self) -> None:
        self.fit_button.setVisible(self.view.zoom > 1)

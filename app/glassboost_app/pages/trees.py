"""One tree of the sum, and the arithmetic of any node in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import glassboost as gb
from glassboost.analysis.scale import Scale
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.plots.gain_curve import GainCurveChart
from glassboost_app.plots.rivals import RivalsChart
from glassboost_app.plots.tree_explorer import TreeExplorer, folded_below
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.plots.tree_strip import TreeStrip
from glassboost_app.plots.working import WorkingChart
from glassboost_app.state.follower import Follower
from glassboost_app.state.row import PickedRow
from glassboost_app.widgets.basics import Button, column, row

if TYPE_CHECKING:
    from glassboost.model.tree import Tree
    from glassboost.training.inspection import Inspection, SplitOption


@dataclass(frozen=True)
class TreeShown:
    model: "gb.Model"
    tree: "Tree"
    layout: TreeLayout
    row_name: str = ""
    row_leaf: int | None = None
    row_sums: np.ndarray | None = None  # the row's raw score after each round
    row_problem: str = ""


@dataclass(frozen=True)
class NodeShown:
    tree: "Tree"
    found: "Inspection"


def _list(
    model: "gb.Model",
    round: int,
    output: int,
    levels: int | None,
    picked: PickedRow | None,
    before: TreeShown | None,
) -> TreeShown:
    """The same tree stays the same object, so that its zoom and folds outlast a new round or row."""
    is_same = before and (before.tree.round, before.tree.output) == (round, output)
    tree = before.tree if before and is_same else model.tree(round, output)
    shown = partial(TreeShown, model, tree, TreeLayout(tree.nodes, folded_below(tree, levels)))
    if picked is None:
        return shown()
    try:
        frame = picked.frame(model)
        leaf, sums = model.paths(frame, round, output)[0][-1], model.staged_raw(frame)[:, 0]
    except gb.DataError as error:
        return shown(row_problem=f"{picked.name} cannot be followed. {error}")
    return shown(
        picked.name + ", edited" * bool(picked.edits), leaf, sums[:, output] if sums.ndim > 1 else sums
    )


def _inspect(run: "gb.Run", tree: "Tree", node: int) -> NodeShown:
    return NodeShown(tree, run.inspect(tree.round, node, tree.output))


class TreesPage(Page):
    title = "Trees"

    def build(self) -> Iterator[None]:
        project, selection = self.project, self.project.selection
        self.strip, self.tree = TreeStrip(), TreeExplorer()
        self.forget_row = Button("", "Stop following this row", partial(selection.select_row, None), "close")
        self.strip.tools.insertWidget(1, self.forget_row)
        yield
        self.working, self.curve, self.rivals = WorkingChart(), GainCurveChart(), RivalsChart()
        yield
        self.setLayout(layout := row(spacing=12, margins=12))
        layout.addLayout(column(self.strip, self.tree, spacing=12, grow=self.tree), 2)
        layout.addLayout(inspector := column(spacing=12), 1)
        for chart, share in ((self.working, 16), (self.curve, 10), (self.rivals, 10)):
            chart.setMinimumHeight(120)
            inspector.addWidget(chart, share)

        self.listing, self.inspecting = Follower(project.jobs, self), Follower(project.jobs, self)
        self._run: object = None
        self._listed: tuple[object, int] | None = None
        self._inspected: object = None
        self.listing.changed.connect(self._draw)
        self.inspecting.changed.connect(self._draw_inspection)
        self.strip.round_picked.connect(selection.select_round)
        self.tree.view.node_picked.connect(self._pick_node)
        self.rivals.option_picked.connect(self._draw_option)
        self.watch(self._ask, selection.changed)
        yield

    @property
    def _is_current(self) -> bool:
        selection, tree = self.project.selection, self.listing.result.tree
        return (tree.round, tree.output) == (selection.round, selection.output)

    @property
    def _node(self) -> int | None:
        """The selected node, if it is of the tree in view."""
        return self.project.selection.node if self._is_current else None

    def _pick_node(self, node: int | None) -> None:
        """While a run trains, the tree in view is some rounds behind."""
        selection, round = self.project.selection, self.listing.result.tree.round
        if node is not None and round != selection.round:
            selection.select_round(round)
        selection.select_node(node)

    def _ask(self) -> None:
        selection, picked = self.project.selection, self.project.picked
        run = selection.run
        if run is not self._run:
            self._run, self._listed, self._inspected = run, None, None
            self.listing.clear()
            self.inspecting.clear()
            self._draw()
        if not (run and run.model):
            return self._draw()
        question = (selection.round, selection.output, picked, selection.is_live)
        if (question, run.rounds) != self._listed:
            only_grew = bool(self._listed and self._listed[0] == question)
            self._listed = (question, run.rounds)
            work = partial(
                _list,
                run.model,
                selection.round,
                selection.output,
                self.tree.levels,
                picked,
                self.listing.result,
            )
            self.listing.request(work, paced=selection.is_live or only_grew)
        if self.listing.result and self._is_current and selection.node != self.tree.view.selected:
            self._draw()

    def _draw(self) -> None:
        shown: TreeShown | None = self.listing.result
        run, view = self.project.selection.run, self.tree.view
        self.forget_row.setVisible(bool(shown and (shown.row_name or shown.row_problem)))
        if shown is None or run is None:
            return self._say_what_is_next()
        model, tree, node = shown.model, shown.tree, self._node
        unit = Scale(model, tree.output).raw_unit
        caption = shown.row_problem or f"{run.name} · the {unit} is F₀ plus one leaf of each tree"
        if shown.row_sums is not None:
            total = text.number(shown.row_sums[tree.round])
            caption = f"{run.name} · {shown.row_name}: {unit} {total} after {text.count(tree.round, 'tree')}"
        self.strip.show_trees(model, tree.round, tree.output, shown.row_sums, caption)
        view.row_leaf, view.row_name = shown.row_leaf, shown.row_name
        is_live = self.project.selection.is_live
        if (tree, node or 0, is_live) != self._inspected:
            self._inspected, view.ghost = (tree, node or 0, is_live), None
            if run.run and not is_live:
                self.inspecting.request(partial(_inspect, run.run, tree, node or 0))
            else:
                self.inspecting.clear()
            if self.inspecting.result is None:
                self._draw_inspection()
        self.tree.explore(tree, shown.layout, f"Tree {tree.round:,}", unit, node)

    def _draw_inspection(self) -> None:
        shown: TreeShown = self.listing.result
        inspected: NodeShown | None = self.inspecting.result
        if inspected is None:
            return self._draw_stored(shown)
        tree, found = inspected.tree, inspected.found
        if (tree, found.node.index) != (shown.tree, self._node or 0):
            return  # a newer one is on its way
        self.working.show_node(tree, found.node, found, Scale(shown.model, tree.output).raw_unit)
        self.tree.view.ghost, self.tree.view.rejected_by = found.ghost, found.rejected_by
        self.tree.view.update()
        if option := found.chosen or found.ghost:
            return self._draw_option(option)
        for chart in (self.curve, self.rivals):
            chart.show_message("No column tells this leaf's rows apart.")

    def _draw_option(self, option: "SplitOption") -> None:
        found: Inspection = self.inspecting.result.found
        self.rivals.show_options(found, option)
        self.curve.show_option(option, found.is_symmetric, found.settings.gamma)

    def _draw_stored(self, shown: TreeShown) -> None:
        tree, run = shown.tree, self.project.selection.run
        self.working.show_node(
            tree, tree.nodes[self._node or 0], None, Scale(shown.model, tree.output).raw_unit
        )
        if self.inspecting.problem or not self.inspecting.settled:
            messages = [self.inspecting.problem or "Working it out…"] * 2
        elif run and run.run:
            messages = [
                "Click a node, or pause, to see the gain of every cut.",
                "The other columns' best splits then appear here.",
            ]
        else:
            messages = [
                "A model's file holds no rows, so the other cuts cannot be worked out.",
                "Train on the table to see the runner-up columns and the validation gain.",
            ]
        for chart, message in zip((self.curve, self.rivals), messages, strict=True):
            chart.show_message(message)

    def _say_what_is_next(self) -> None:
        messages = {
            self.strip: "A model is a constant plus a sum of small trees.",
            self.tree: "Press Train, or Step for one tree at a time.",
            self.working: "Each split's gain and each leaf's value are worked out here.",
            self.curve: "The gain of every cut that a node tried appears here.",
            self.rivals: "The columns that nearly won appear here.",
        }
        if self.project.selection.run:
            messages[self.tree] = self.listing.problem or "Getting ready…"
        for chart, message in messages.items():
            chart.show_message(message)

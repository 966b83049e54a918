"""The Trees page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.explain import Scale
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.pages.staggered_drawing import StaggeredDrawing
from glassboost_app.panels.inspector import InspectedNode, InspectorPanel
from glassboost_app.plots.imported_nodes import as_stored
from glassboost_app.plots.tree import format_growth
from glassboost_app.plots.tree_explorer import TreeExplorer
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.plots.tree_strip import TreeStrip
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.model_steps import unmet_filters
from glassboost_app.state.picked_row import PickedRow
from glassboost_app.state.tree_sequence import TreeSequence
from glassboost_app.widgets.basics import Button, column, row

if TYPE_CHECKING:
    from glassboost.model import Tree
    from glassboost.project import Plan


@dataclass(frozen=True)
class RowTrace:
    """The picked row, and its raw score after each round of one model."""

    picked: PickedRow
    frame: pd.DataFrame
    sums: np.ndarray  # its raw scores after each round: (rounds + 1, outputs)
    is_outside_filter: bool

    @property
    def name(self) -> str:
        return self.picked.name + ", edited" * bool(self.picked.edits)


@dataclass(frozen=True)
class ShownTree:
    """The tree in view with its layout, and the leaf that the picked row reaches."""

    model: "gb.Model"
    tree: "Tree"
    layout: TreeLayout
    growth: str  # how it was grown
    trace: RowTrace | None = None
    row_leaf: int | None = None
    row_problem: str = ""

    @property
    def unit(self) -> str:
        return Scale(self.model, self.tree.output).raw_unit


def _load_tree(
    sequence: TreeSequence,
    run: "gb.Run | None",
    round: int,
    output: int,
    levels: int | None,
    picked: PickedRow | None,
    before: ShownTree | None,
) -> ShownTree:
    """Lay a tree out, and find the picked row's path through it. This runs in a job.

    The tree and layout of `before` are reused if they are the same tree, so that its zoom and folds stay.
    """
    model = sequence.model
    if before and (before.tree.round, before.tree.output) == (round, output):
        tree, layout = before.tree, before.layout
    else:
        tree = as_stored(model.tree(round, output), model)
        layout = TreeLayout(tree.nodes)
        layout = layout.with_folded(layout.splits_at(levels))
    shown = ShownTree(model, tree, layout, format_growth(tree, model, run, sequence.is_member))
    if picked is None:
        return shown
    trace = before.trace if before and before.model is model else None
    try:
        if trace is None or trace.picked != picked:
            frame = picked.frame(model)
            sums = model.staged_raw(frame).reshape(-1, model.outputs)
            trace = RowTrace(picked, frame, sums, bool(unmet_filters(model, frame)))
        return replace(shown, trace=trace, row_leaf=model.paths(trace.frame, round, output)[0][-1])
    except gb.DataError as error:
        return replace(shown, row_problem=f"{picked.name} cannot be followed. {error}")


def _reopen_member(sequence: TreeSequence, plan: "Plan") -> "gb.Run":
    return gb.member_run(sequence.whole, plan.dataset(), sequence.member)


def _find_noise(run: "gb.Run", tree: "Tree") -> tuple["Tree", frozenset[int]]:
    """Return the tree, and the nodes whose splits have a negative gain on the validation rows."""
    gains = run.validation_gains(tree.round, tree.output)
    return tree, frozenset(() if gains is None else np.flatnonzero(gains < 0).tolist())


class TreesPage(Page):
    """Shows one tree of the model, and the arithmetic of any node in it."""

    title = "Trees"
    about = "Look into each tree, and why it split where it did"
    shows_members = True

    def build(self) -> Iterator[None]:
        project, selection = self.project, self.project.selection
        self.strip, self.tree = TreeStrip(), TreeExplorer()
        self.forget_row = Button("", "Stop following this row", partial(selection.select_row, None), "close")
        self.strip.tools.insertWidget(1, self.forget_row)
        yield
        self.inspector = InspectorPanel(project.jobs)
        yield
        self.setLayout(layout := row(spacing=12, margins=12))
        layout.addLayout(column(self.strip, self.tree, spacing=12, grow=self.tree), 2)
        layout.addWidget(self.inspector, 1)

        self.listing, self.noise = LatestResult(project.jobs, self), LatestResult(project.jobs, self)
        self.member_run = LatestResult(project.jobs, self)
        self.member_run.changed.connect(self._inspect_anew)
        self._drawing = StaggeredDrawing(
            project.runs, self.listing, self._draw_tree, self._inspect, self._draw_strip
        )
        self.listing.changed.connect(self._draw)
        self.strip.round_picked.connect(selection.select_round)
        self.tree.view.node_picked.connect(self._pick_node)
        self.inspector.inspected.connect(self.tree.view.show_rejected_split)
        self.inspector.inspected.connect(self._ask_for_noise)
        self.noise.changed.connect(self._draw_noise)
        self.reset_with_run(self._draw, lambda: selection.member)
        self.watch(self._ask, selection.changed, project.setup.changed)
        yield

    @property
    def _is_current(self) -> bool:
        """Whether the tree in view is the selected one. It lags while a run trains or the slider moves."""
        selection, tree = self.project.selection, self.listing.result.tree
        return (tree.round, tree.output) == (selection.round, selection.output)

    @property
    def _run(self) -> "gb.Run | None":
        """The engine's run that grew the trees in view, if it is there to inspect."""
        run = self.project.selection.run
        return None if run is None else self.member_run.result if run.is_bagged else run.run

    @property
    def _node(self) -> int | None:
        return self.project.selection.node if self._is_current else None

    def _pick_node(self, node: int | None) -> None:
        self.project.selection.select_node(node, self.tree.tree.round)

    def _ask(self) -> None:
        selection, picked = self.project.selection, self.project.picked
        run, round, output = selection.run, selection.round, selection.output
        if not (run and (sequence := selection.sequence)):
            return self._show_placeholders()
        if run.is_bagged and run.plan:
            self.member_run.request(partial(_reopen_member, sequence, run.plan), key=selection.member)
        wanted = (round, output, picked, selection.is_live, run.run is None)
        has_only_grown = bool(self.listing.key and self.listing.key[0] == wanted)
        work = partial(
            _load_tree, sequence, run.run, round, output, self.tree.levels, picked, self.listing.result
        )
        self.listing.request(work, paced=selection.is_live or has_only_grown, key=(wanted, run.rounds))
        if self.listing.result and self._is_current and selection.node != self.tree.view.selected:
            self._draw_tree(self.listing.result)
            self._inspect(self.listing.result)

    def _ask_for_noise(self, found: object) -> None:
        """Request the tree's validation gains, after the inspector has finished using the run."""
        run, tree = self._run, self.listing.result.tree
        if found and run and not (self.noise.result and self.noise.result[0] is tree):
            self.noise.request(partial(_find_noise, run, tree))

    def _draw_noise(self) -> None:
        self._draw_tree(self.listing.result)

    def _draw(self) -> None:
        self._show_placeholders() if self.listing.result is None else self._drawing.start()

    def _draw_strip(self, shown: ShownTree) -> None:
        sequence, tree, trace = self.project.selection.sequence, shown.tree, shown.trace
        assert sequence
        exposure = shown.model.task.roles.exposure
        start = f"F₀, plus the log of {exposure}," if exposure else "F₀"
        caption, sums = shown.row_problem or f"the {shown.unit} is {start} plus one leaf of each tree", None
        if trace:
            sums = trace.sums[:, tree.output]
            outside = ", outside the model's filter" * trace.is_outside_filter
            total = f"{shown.unit} {text.number(sums[tree.round])}"
            caption = f"{trace.name}{outside}: {total} after {text.count(tree.round, 'tree')}"
            if exposure:
                caption += (
                    f", with {text.number(sums[0] - shown.model.base[tree.output])} from log {exposure}"
                )
        self.forget_row.setVisible(bool(trace or shown.row_problem))
        self.strip.show_trees(shown.model, tree.round, tree.output, sums, f"{sequence.name} · {caption}")

    def _draw_tree(self, shown: ShownTree) -> None:
        view = self.tree.view
        view.row_leaf, view.row_name = shown.row_leaf, shown.trace.name if shown.trace else ""
        judged, noisy = self.noise.result or (None, None)
        view.noisy = noisy if noisy and judged is shown.tree else frozenset()
        self.tree.explore(shown.tree, shown.layout, shown.growth, shown.unit, self._node)

    def _inspect(self, shown: ShownTree) -> None:
        selection = self.project.selection
        assert selection.run
        has_rows = selection.run.is_bagged and selection.run.plan
        why_no_run = (self.member_run.problem or "Preparing this member's rows…") if has_rows else ""
        self.inspector.show_node(
            InspectedNode(shown.tree, self._node or 0, shown.unit, self._run, selection.is_live, why_no_run)
        )

    def _inspect_anew(self) -> None:
        if self.listing.result:
            self._inspect(self.listing.result)

    def _show_placeholders(self) -> None:
        waiting = self.listing.problem or self.project.selection.waiting_words
        self.strip.show_message("A model is a constant plus a sum of small trees.")
        self.tree.show_message(
            waiting if self.project.selection.run else "Press Train, or Step for one tree at a time."
        )
        self.forget_row.hide()
        self.inspector.clear()

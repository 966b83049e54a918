"""The Train page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QStackedLayout

import glassboost as gb
from glassboost.explain import Scale
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.pages.staggered_drawing import StaggeredDrawing
from glassboost_app.panels.board import Board
from glassboost_app.panels.columns import ColumnsPanel
from glassboost_app.panels.findings import FindingsLink
from glassboost_app.panels.generated_features import GeneratedFeaturesCard
from glassboost_app.panels.settings_form import SettingsForm
from glassboost_app.panels.split import DateQuestion
from glassboost_app.panels.stall import StallNote
from glassboost_app.panels.target import TargetPanel
from glassboost_app.plots.beeswarm import BeeswarmChart
from glassboost_app.plots.gains import GainChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.imported_nodes import as_stored
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.specs import loss_chart
from glassboost_app.plots.tree import TreeChart, format_growth
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.state.bagged_run import BaggedRunState
from glassboost_app.state.imported_run import MAY_HAVE_SEEN, NO_CURVES, ImportedRunState
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.model_facts import ModelFacts
from glassboost_app.state.run import Status
from glassboost_app.state.shap_sample import ShapSample
from glassboost_app.state.tree_sequence import TreeSequence
from glassboost_app.widgets.basics import Label, Tabs, column, extend, frame, row, sidebar

NAMED_FEATURES = 3  # beside the tab that lists them all


@dataclass(frozen=True)
class RoundView:
    """What the four charts show of one round. It is computed in one job, so that they always agree."""

    sequence: TreeSequence
    round: int
    output: int
    tree: TreeLayout
    growth: str  # how that tree was grown
    columns: list[str]  # those that the model reads
    gains: np.ndarray
    total_gains: np.ndarray
    shap: np.ndarray | str  # or why there is none

    @property
    def model(self) -> "gb.Model":
        return self.sequence.model

    @property
    def unit(self) -> str:
        return Scale(self.model, self.output).raw_unit


def _view(
    sequence: TreeSequence, run: "gb.Run | None", round: int, output: int, sample: ShapSample | None
) -> RoundView:
    """Compute the charts' contents for one round. This runs in a job."""
    model = sequence.model
    try:
        shap = sample.values(model, round, output) if sample else "Open a table to see its SHAP values."
    except gb.DataError as error:
        shap = f"SHAP values need a table with this model's columns. {error}"
    used = {index: each.name for index, each in model.schema.inputs.items()}
    gains, tree = model.split_gains()[:, list(used)], as_stored(model.tree(round, output), model)
    layout, growth, totals = (
        TreeLayout(tree.nodes),
        format_growth(tree, model, run, sequence.is_member),
        gains[:round].sum(axis=0),
    )
    return RoundView(sequence, round, output, layout, growth, list(used.values()), gains, totals, shap)


class TrainPage(Page):
    """Sets a run up, and shows its loss, trees, gains and SHAP values as it trains.

    For a bag, those charts are of one member, and a board shows the whole.
    """

    title = "Train"
    about = "Choose the settings, and watch a run form"
    shows_members = True

    def build(self) -> Iterator[None]:
        project, setup, selection = self.project, self.project.setup, self.project.selection
        self.setLayout(layout := row(spacing=0))
        side = column(margins=14)
        self.sidebar = sidebar(side)
        layout.addWidget(self.sidebar)
        self.target, self.question = TargetPanel(setup), DateQuestion(setup)
        self.findings = FindingsLink(project)
        extend(side, Label("PREDICT", "section"), self.target, self.question, self.findings, 6)
        yield
        self.settings = SettingsForm(setup, project.problem.emit)
        extend(side, Label("SETTINGS", "section"), self.settings)
        yield from self.settings.build()
        if project.preferences.get("settings", "") == "all":
            self.settings.more.click()
        self.settings.more.clicked.connect(self._remember_settings)
        self.columns = ColumnsPanel(setup)
        side.addWidget(self.columns, 1)
        yield
        self.loss, self.tree = LossChart(), TreeChart()
        yield
        self.gains, self.shap = GainChart(), BeeswarmChart()
        yield
        self.charts = ChartGrid([self.loss, self.tree], [self.gains, self.shap])
        self.stall = StallNote(project)
        self.board = Board(project)
        yield
        self.features = GeneratedFeaturesCard(project)
        self._features = frame(column(self.features, margins=12))
        self.tabs, self.about_tabs = Tabs("Views", "What to show of this run"), Label(role="caption")
        for _ in range(2):
            self.tabs.addTab("")
        bar = row(self.tabs, self.about_tabs, spacing=12, margins=(12, 6, 14, 7), grow=self.about_tabs)
        self._bar, self._stack = frame(bar, "header"), QStackedLayout()
        self._bar.hide()
        for view in (self.charts, self.board, self._features):
            self._stack.addWidget(view)
        layout.addLayout(column(self._bar, self.stall, self._stack, spacing=0, grow=self._stack), 1)

        self.view, self.facts = LatestResult(project.jobs, self), LatestResult(project.jobs, self)
        self.facts.changed.connect(self._show_views)
        self.tabs.currentChanged.connect(self._ask)
        self.board.member_picked.connect(self._show_member)
        self._place = (0, 0)  # the member and the round at the last look
        self._run: object = None
        self._sample: ShapSample | None = None
        drawings = (self._draw_loss, self._draw_gains, self._draw_tree, self._draw_shap)
        self._drawing = StaggeredDrawing(project.runs, self.view, *drawings)
        self.view.changed.connect(self._draw)
        self.loss.round_picked.connect(selection.select_round)
        self.gains.round_picked.connect(selection.select_round)
        self.tree.view.node_picked.connect(self._select_node)
        self.shap.row_picked.connect(self._select_row)
        self.reset_with_run(self._reset, lambda: project.rows)
        self.watch(self._show_setup, setup.changed)
        self.watch(self.stall.refresh, project.runs.changed, selection.changed, setup.changed)
        self.watch(self._ask, selection.changed, setup.changed, project.runs.changed)
        yield

    def _remember_settings(self) -> None:
        preferences = self.project.preferences
        preferences.set("settings", "main" if preferences.get("settings", "") == "all" else "all")

    def _show_setup(self) -> None:
        self.sidebar.setEnabled(self.project.setup.plan is not None)
        for panel in (self.target, self.question, self.findings, self.settings, self.columns):
            panel.refresh()

    def _reset(self) -> None:
        selection = self.project.selection
        self._sample = ShapSample(self.project.rows) if self.project.rows else None
        self._place = selection.member, selection.round
        if selection.run is not self._run:
            self._run = selection.run
            with QSignalBlocker(self.tabs):
                self.tabs.setCurrentIndex(0)
        self._draw()

    def _show_member(self, member: int) -> None:
        self.project.selection.select_member(member)
        self.tabs.setCurrentIndex(1)

    def _ask(self) -> None:
        """Request what the open tab shows. Choosing a member or a round of a bag opens its charts."""
        selection = self.project.selection
        before, self._place = self._place, (selection.member, selection.round)
        if selection.run and selection.run.is_bagged and self._place != before:
            with QSignalBlocker(self.tabs):
                self.tabs.setCurrentIndex(1)
        self._ask_for_facts()
        self._show_views()
        if self._stack.currentWidget() is self.charts:
            self._ask_for_charts()

    def _ask_for_facts(self) -> None:
        run, active = self.project.selection.run, self.project.runs.active
        if run and run.model and (run.is_bagged or run.status is not Status.RUNNING):
            is_timed = run.is_bagged and not (active and active.status is Status.RUNNING)
            work = partial(ModelFacts.of, run.model, run.usual_round, self.project.rows, is_timed)
            self.facts.request(work, key=(run.usual_round, is_timed))

    def _show_views(self) -> None:
        """Offer the tabs that suit the run, and show the open one. Without any, there are only the charts."""
        run, facts = self.project.selection.run, self.facts.result
        has_features = facts is not None and not facts.features.empty
        if isinstance(run, BaggedRunState):
            views = {"Board": self.board, "Member": self.charts}
            about, sequence = f"{run.name}: the whole model", self.project.selection.sequence
            if sequence and self.tabs.currentIndex():
                about = f"{sequence.name} · Explain, Evaluate and Predict use the whole model"
            self.board.show_run(run, facts, self.facts.problem)
        elif run and run.model and has_features:
            views = {"Charts": self.charts, f"Generated features ({len(facts.features):,})": self._features}
            best = facts.features["gain"].head(NAMED_FEATURES).items()
            about = "  ·  ".join(f"{name}: {text.percent(gain)}" for name, gain in best)
            about = "" if self.tabs.currentIndex() else about
            self.features.show_features(facts.features, f"{run.name} {text.extent(run.model, facts.round)}")
        else:
            self._bar.hide()
            return self._stack.setCurrentWidget(self.charts)
        for place, title in enumerate(views):
            self.tabs.setTabText(place, title)
        self.about_tabs.setText(about)
        self._bar.show()
        self._stack.setCurrentWidget(list(views.values())[self.tabs.currentIndex()])

    def _ask_for_charts(self) -> None:
        """Request the charts for the selected round or, if only the node has changed, redraw the tree."""
        selection = self.project.selection
        run, sequence = selection.run, selection.sequence
        if not (run and sequence):
            return self._draw()
        key: tuple[object, ...] = (
            run.rounds,
            *self._place,
            selection.output,
            selection.is_live,
            run.run is None,
        )
        key += (run.fit, run.question) if isinstance(run, ImportedRunState) else ()
        if key != self.view.key:
            work = partial(_view, sequence, run.run, selection.round, selection.output, self._sample)
            self.view.request(work, paced=selection.is_live, key=key)
        elif self.view.result and self.tree.view.selected != selection.node:
            self._draw_tree(self.view.result)

    def _draw(self) -> None:
        self._show_placeholders() if self.view.result is None else self._drawing.start()

    def _draw_loss(self, view: RoundView) -> None:
        sequence = view.sequence
        if isinstance(run := self.project.selection.run, ImportedRunState):
            if (scores := run.scores) is None:
                return self.loss.show_message(f"{NO_CURVES} {run.why_no_scores}")
            caption = f"{scores.loss.metric.label} on {text.count(scores.rows, 'row')}, {MAY_HAVE_SEEN}"
            return self.loss.show_losses(None, scores.loss.values, view.round, None, caption)
        name = "This member" if sequence.is_member else sequence.name
        train, validation, round, best, caption = loss_chart(view.model, view.round, name)
        # A member has no best round of its own, since the folds chose one together.
        self.loss.show_losses(train, validation, round, None if sequence.is_member else best, caption)

    def _draw_gains(self, view: RoundView) -> None:
        if not view.columns:
            return self.gains.show_message(text.NO_COLUMNS)
        if (source := view.model.source) and "gain" not in source.statistics:
            return self.gains.show_message(
                f"{source.library} stores no gains. The Explain page ranks the columns."
            )
        self.gains.show_gains(
            view.gains, view.total_gains, view.columns, view.round, view.model.loss.task == "multiclass"
        )

    def _draw_shap(self, view: RoundView) -> None:
        if not view.columns:
            self.shap.show_message(text.NO_COLUMNS)
        elif isinstance(view.shap, str):
            self.shap.show_message(view.shap)
        elif sample := self._sample:
            effect = "This member's effect" if view.sequence.is_member else "Effect"
            caption = f"{effect} in {view.unit} on {text.count(len(view.shap), sample.noun)}"
            title = f"SHAP at round {view.round:,}"
            self.shap.show_shap(view.shap, sample.data, view.model.schema.columns, caption, title)

    def _draw_tree(self, view: RoundView) -> None:
        selection = self.project.selection
        node = selection.node if (view.round, view.output) == (selection.round, selection.output) else None
        node = node if node is not None and node < len(view.tree.nodes) else None
        self._tree_round = view.round
        self.tree.show_tree(view.tree, f"Tree {view.round:,}", view.unit, node, view.growth)

    def _show_placeholders(self) -> None:
        plan = self.project.setup.plan
        if self.view.problem or self.project.selection.run:
            action = self.view.problem or self.project.selection.waiting_words
            messages = [action] * 4
        else:
            action = "Press Train" if plan and plan.target else "Choose a target and press Train"
            messages = [
                f"{action} to watch the loss fall, round by round.",
                "Each round's tree appears here. Step trains one round at a time.",
                "The columns that the trees split on appear here.",
                "How each column moves the predictions appears here.",
            ]
        for chart, message in zip(self.charts.charts, messages, strict=True):
            chart.show_message(message)

    def _select_node(self, node: int | None) -> None:
        self.project.selection.select_node(node, self._tree_round)

    def _select_row(self, position: int) -> None:
        if self._sample:
            self.project.selection.select_row(int(self._sample.rows[position]), self._sample.table)

"""The Train page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import glassboost as gb
from glassboost.explain import Scale
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.pages.staggered_drawing import StaggeredDrawing
from glassboost_app.panels.columns import ColumnsPanel
from glassboost_app.panels.findings import FindingsLink
from glassboost_app.panels.settings_form import SettingsForm
from glassboost_app.panels.split import DateQuestion
from glassboost_app.panels.stall import StallNote
from glassboost_app.panels.target import TargetPanel
from glassboost_app.plots.beeswarm import BeeswarmChart
from glassboost_app.plots.gains import GainChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.specs import loss_chart
from glassboost_app.plots.tree import TreeChart, format_growth
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.shap_sample import ShapSample
from glassboost_app.widgets.basics import Label, column, extend, row, sidebar


@dataclass(frozen=True)
class RoundView:
    """What the four charts show of one round. It is computed in one job, so that they always agree."""

    name: str
    model: "gb.Model"
    round: int
    output: int
    tree: TreeLayout
    growth: str  # how that tree was grown
    columns: list[str]  # those that the model reads
    gains: np.ndarray
    total_gains: np.ndarray
    shap: np.ndarray | str  # or why there is none

    @property
    def unit(self) -> str:
        return Scale(self.model, self.output).raw_unit


def _view(
    name: str, model: "gb.Model", run: "gb.Run | None", round: int, output: int, sample: ShapSample | None
) -> RoundView:
    """Compute the charts' contents for one round. This runs in a job."""
    try:
        shap = sample.values(model, round, output) if sample else "Open a table to see its SHAP values."
    except gb.DataError as error:
        shap = f"SHAP values need a table with this model's columns. {error}"
    used = {index: each.name for index, each in model.schema.inputs.items()}
    gains, tree = model.split_gains()[:, list(used)], model.tree(round, output)
    layout, growth, totals = (
        TreeLayout(tree.nodes),
        format_growth(tree, model, run),
        gains[:round].sum(axis=0),
    )
    return RoundView(name, model, round, output, layout, growth, list(used.values()), gains, totals, shap)


class TrainPage(Page):
    """Sets a run up, and shows its loss, trees, gains and SHAP values as it trains."""

    title = "Train"
    about = "Choose the settings, and watch a run form"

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
        layout.addLayout(column(self.stall, self.charts, spacing=0, grow=self.charts), 1)

        self.view = LatestResult(project.jobs, self)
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
        self.watch(self._ask, selection.changed, setup.changed)
        yield

    def _remember_settings(self) -> None:
        preferences = self.project.preferences
        preferences.set("settings", "main" if preferences.get("settings", "") == "all" else "all")

    def _show_setup(self) -> None:
        self.sidebar.setEnabled(self.project.setup.plan is not None)
        for panel in (self.target, self.question, self.findings, self.settings, self.columns):
            panel.refresh()

    def _reset(self) -> None:
        self._sample = ShapSample(self.project.rows) if self.project.rows else None
        self._draw()

    def _ask(self) -> None:
        """Request the charts for the selected round or, if only the node has changed, redraw the tree."""
        selection = self.project.selection
        run = selection.run
        if not (run and run.model):
            return self._draw()
        key = (run.rounds, selection.round, selection.output, selection.is_live, run.run is None)
        if key != self.view.key:
            work = partial(
                _view, run.name, run.model, run.run, selection.round, selection.output, self._sample
            )
            self.view.request(work, paced=selection.is_live, key=key)
        elif self.view.result and self.tree.view.selected != selection.node:
            self._draw_tree(self.view.result)

    def _draw(self) -> None:
        self._show_placeholders() if self.view.result is None else self._drawing.start()

    def _draw_loss(self, view: RoundView) -> None:
        self.loss.show_losses(*loss_chart(view.model, view.round, view.name))

    def _draw_gains(self, view: RoundView) -> None:
        if not view.columns:
            return self.gains.show_message(text.NO_COLUMNS)
        self.gains.show_gains(view.gains, view.total_gains, view.columns, view.round, view.model.outputs > 1)

    def _draw_shap(self, view: RoundView) -> None:
        if not view.columns:
            self.shap.show_message(text.NO_COLUMNS)
        elif isinstance(view.shap, str):
            self.shap.show_message(view.shap)
        elif sample := self._sample:
            caption = f"Effect in {view.unit} on {text.count(len(view.shap), sample.noun)}"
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
            action = self.view.problem or "Getting ready…"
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

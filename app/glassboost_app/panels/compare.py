"""The Compare tab of the Runs page: the selected run against another, its challenger or the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

import glassboost as gb
from glassboost.project import Plan
from glassboost_app import comparison_words, text
from glassboost_app.panels.run_table import color_of
from glassboost_app.panels.tune.view import CellTable, ResultGrid
from glassboost_app.plots.comparison_specs import overlays
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.specs import ChartSpec
from glassboost_app.state.alternatives import RIVAL, rival_of
from glassboost_app.state.challengers import challenger_of
from glassboost_app.state.imported_run import ImportedRunState, shares_split
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.project import OpenProject
from glassboost_app.state.project_state import tables_of
from glassboost_app.state.run import RunState
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import (
    Choice,
    Label,
    Tabs,
    column,
    frame,
    restyle,
    row,
    table_card,
    whole_label,
)
from glassboost_app.widgets.verdict import VerdictLabel

if TYPE_CHECKING:
    from glassboost.evaluation import Verdict

SIMPLE = {"challenger": "Its linear challenger", "baseline": "The baseline"}
ROWS = {"validation": "Validation rows", "test": "Test rows", None: "All held-out rows"}
_CHOICE_WIDTH, _NARROWEST_CHART = 190, 150


@dataclass(frozen=True)
class ComparisonRequest:
    """What to compare. Each model is taken at the round beside it."""

    run: RunState
    model: "gb.Model"
    round: int
    rival: RunState | str
    other: "gb.Model | None"
    other_round: int
    names: tuple[str, str] | None
    plan: Plan
    rows: str | None
    output: int


@dataclass(frozen=True)
class ComparisonResult:
    """All that the tab shows."""

    verdict: "Verdict"
    charts: list[ChartSpec]
    lines: list[list[str]]
    about: str
    doubts: str


def _compare(request: ComparisonRequest) -> ComparisonResult:
    """Make the comparison. This runs in a job."""
    run, rival, plan, model = request.run, request.rival, request.plan, request.model.up_to(request.round)
    challenger = challenger_of(run, model, plan) if rival == "challenger" else None
    other = challenger or (request.other and request.other.up_to(request.other_round))
    has_split = plan in (run.plan, getattr(rival, "plan", None)) or shares_split(model, plan)
    frames, dataset = [table.frame for table in tables_of(plan)], plan.dataset() if has_split else None
    found = gb.compare(model, other, *frames, rows=request.rows, dataset=dataset, names=request.names)
    colors = color_of(run), color_of(rival) if isinstance(rival, RunState) else "muted"
    colors = colors[0], "muted" if colors[1] == colors[0] else colors[1]
    about = f"{run.name} {text.extent(request.model, request.round)}."
    about = " ".join([about, challenger.about if challenger else comparison_words.method(found)])
    lines = comparison_words.score_lines(found.scores(), found.names)
    charts = overlays(found, request.output, colors)
    return ComparisonResult(found.verdict(), charts, lines, about, " ".join(found.notes))


class CompareView(QWidget):
    """Overlays two models' curves, and lists the differences of their scores with paired intervals."""

    title = "Compare"

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self._simple = "challenger"
        self._rows: str | None = "validation"  # test scores that were always in view would steer the settings

    def build(self) -> Iterator[None]:
        self.first = Choice("Run", "The run to judge", "No run")
        self.second = Choice("Against", "Another run, an opened model, or something simple")
        self.rows = Choice(
            "Rows", "Only rows that both held out count. Look at the test rows once, at the end."
        )
        for choice in (self.first, self.second, self.rows):
            choice.prefer_width(_CHOICE_WIDTH)
        words = whole_label("against", "caption"), whole_label("on", "caption")
        self.controls = frame(row(self.first, words[0], self.second, words[1], self.rows))
        self.controls.hide()
        self.verdict, self.doubts = VerdictLabel(), Label(role="caption", wrap=True)
        restyle(self.doubts, state="warning")
        self.message = Label(role="muted", wrap=True)
        self.message.setAlignment(paint.CENTRE)
        self.message.setMargin(60)
        self.charts = []
        for _ in range(3):
            yield
            self.charts.append(CurveChart(""))
            self.charts[-1].setMinimumWidth(_NARROWEST_CHART)
        for chart in self.charts[1:]:
            chart.has_legend = False  # the first one's serves all three, which are narrow
        self._chart_grid, self.grid, self.note = (
            ChartGrid(list(self.charts)),
            ResultGrid(self),
            Label(role="caption"),
        )
        card = table_card("Scores", self.note, CellTable(self.grid, "Scores of both"))
        top = frame(column(self.verdict, self.doubts, spacing=2, margins=(14, 7, 14, 7)), "card")
        body = column(
            row(top, margins=(12, 10, 12, 0)), self._chart_grid, row(card, margins=(12, 0, 12, 12)), spacing=0
        )
        body.setStretch(1, 6)
        body.setStretch(2, 5)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.message)
        self._stack.addWidget(frame(body))
        self.answer = LatestResult(self._project.jobs, self)
        self.answer.changed.connect(self._draw)
        self.first.chosen.connect(self._project.selection.select_run)
        self.second.chosen.connect(self._choose_rival)
        self.rows.chosen.connect(self._choose_rows)
        yield

    def _choose_rival(self, rival: RunState | str) -> None:
        if run := self._project.selection.run:
            run.notes.put(RIVAL, rival.number if isinstance(rival, RunState) else None)
        self._simple = self._simple if isinstance(rival, RunState) else rival
        self.refresh()

    def _choose_rows(self, rows: str | None) -> None:
        self._rows = rows
        self.refresh()

    def refresh(self) -> None:
        """Ask for the comparison that the controls describe, if the tab is open."""
        self.controls.setVisible(self.isVisible())
        if not self.isVisible():
            return
        project, selection = self._project, self._project.selection
        run, runs = selection.run, [(each, each.name) for each in project.runs.all if each.model]
        other = rival_of(project, run) if run else None
        self.first.offer(runs, run)
        self.second.offer(
            [*SIMPLE.items(), *(each for each in runs if each[0] is not run)], other or self._simple
        )
        self.rows.offer(ROWS.items(), self._rows)
        plan = (run and run.plan) or (other and other.plan) or project.setup.plan
        if obstacle := _obstacle(run, other, plan, selection.is_live):
            self.answer.clear()
            return self._show_message(obstacle)
        assert run and run.model and plan
        names = (
            run.name,
            other.name if other else f"the {'linear ' * (self._simple != 'baseline')}{self._simple}",
        )
        request = ComparisonRequest(
            run=run,
            model=run.model,
            round=selection.model_round,
            rival=other or self._simple,
            other=other.model if other else None,
            other_round=other.usual_round if other else 0,
            names=names,
            plan=plan,
            rows=self._rows,
            output=selection.output,
        )
        before = self.answer.key
        if not before or (before.names, before.rows) != (names, self._rows):
            self._show_message("Comparing…")
        self.answer.request(partial(_compare, request), key=request)

    def _show_message(self, message: str) -> None:
        self.message.setText(message)
        self._stack.setCurrentIndex(0)

    def _draw(self) -> None:
        if not self.answer.settled:
            return
        found: ComparisonResult | None = self.answer.result
        if found is None:
            return self._show_message(self.answer.problem)
        self.verdict.show_verdict(found.verdict, warns=isinstance(self.answer.key.rival, str))
        self.doubts.setText(found.doubts)
        self.doubts.setVisible(bool(found.doubts))
        self._chart_grid.leave_out(*self.charts[len(found.charts) :])
        self._stack.setCurrentIndex(1)
        for chart, spec in zip(self.charts, found.charts, strict=False):
            chart.show_spec(spec)
        self.note.setText(found.about)
        headings, *lines = found.lines
        self.grid.show_rows(headings, len(lines), lines.__getitem__, lambda at: "" if at else "strong")


def with_compare_tab(curves: QLayout, compare: CompareView) -> tuple[Tabs, QLayout]:
    """Return a bar of two tabs, and the layout that shows either the learning curves or the comparison."""
    tabs, stack = Tabs("Views", "All runs' learning curves, or two models side by side"), QStackedLayout()
    bar = frame(row(tabs, None, compare.controls, margins=(12, 6, 14, 7)), "header")
    layout = column(bar, stack, spacing=0, grow=stack)
    for title, view in {"All runs": frame(curves), compare.title: compare}.items():
        tabs.addTab(title)
        stack.addWidget(view)
    tabs.currentChanged.connect(stack.setCurrentIndex)
    tabs.currentChanged.connect(compare.refresh)
    return tabs, layout


def _obstacle(run: RunState | None, other: RunState | None, plan: Plan | None, is_live: bool) -> str:
    """Return why the two cannot be compared yet, or "" if they can."""
    if not (run and run.model):
        return "Train a model, or choose a run, to compare it with another or with a linear challenger."
    if plan is None:
        return "Open a table with this model's target to compare it with others."
    for each in (run, other):
        if isinstance(each, ImportedRunState) and (each.question or not each.fit):
            return f"Match {each.name} to the table first. {each.question}" if each.question else "Comparing…"
    is_training = is_live or bool(other and not other.settled and other.is_open)
    return "The comparison comes once training ends or pauses." * is_training

"""The Runs page."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from glassboost.evaluation import loss_title
from glassboost.settings import SETTINGS
from glassboost_app import text
from glassboost_app.pages.page import Page
from glassboost_app.panels.compare import CompareView, with_compare_tab
from glassboost_app.panels.fork import ForkPanel
from glassboost_app.panels.match_note import ask_to_match
from glassboost_app.panels.rename_run import RenameDialog
from glassboost_app.panels.run_differences import are_scored_alike
from glassboost_app.panels.run_table import RunTable, color_of
from glassboost_app.panels.sweep import SweepPanel
from glassboost_app.plots.run_curves import RunCurve, RunCurvesChart
from glassboost_app.state.imported_run import NO_CURVES, ImportedRunState
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.run import RunState
from glassboost_app.widgets.basics import Button, Label, column, row, sidebar, table_card
from glassboost_app.widgets.question import Answer, QuestionDialog

FLATTERED = "An imported model may have been trained on the validation rows, which would flatter it. "


class RunsPage(Page):
    """Compares the curves, scores and settings of all runs, and continues, forks or deletes one."""

    title = "Runs"
    about = "Compare runs, sweep a setting, and fork or continue a run"

    def build(self) -> Iterator[None]:
        project, selection = self.project, self.project.selection
        self.fork_panel = ForkPanel(project)
        self.sweep = SweepPanel(project)
        self.setLayout(
            layout := row(sidebar(column(self.sweep, 10, self.fork_panel, None, margins=14)), spacing=0)
        )
        yield
        yield from self.fork_panel.build()
        self.curves = RunCurvesChart()
        yield
        self.table, self.differences = RunTable(self), Label(role="caption")
        self.delete = Button("Delete", "Delete the selected run (Del)", self._ask_to_delete, role="link")
        tip = "Give the next run the formulas, filters, roles and split of the selected one"
        self.go_back = Button("Use its data setup", tip, self._ask_to_use_plan, role="link")
        tip = "Say again which columns and classes of the table are the selected model's"
        self.match = Button("Match…", tip, partial(ask_to_match, project, self), role="link")
        self.rename = Button("Rename…", "Rename the selected run (F2)", self._ask_for_name, role="link")
        tools = (self.match, self.go_back, self.rename, self.delete)
        card = table_card("Runs", self.differences, self.table, *tools)
        main = column(self.curves, card, spacing=12, margins=12)
        main.setStretch(0, 5)
        main.setStretch(1, 4)
        self.compare = CompareView(project)
        yield from self.compare.build()
        self.tabs, tabbed = with_compare_tab(main, self.compare)
        layout.addLayout(tabbed, 1)
        self.remember_tab(self.tabs)
        self.watch(self.compare.refresh, selection.changed, project.runs.changed, project.setup.changed)

        self._measure = "validation_loss"
        self._pace = LatestResult(project.jobs, self)
        self._pace.changed.connect(self._draw)
        self.curves.round_picked.connect(selection.select_round)
        self.curves.measure.chosen.connect(self._choose_measure)
        self.table.run_picked.connect(selection.select_run)
        self.table.rename_wanted.connect(self.rename.click)
        self.table.toggled.connect(self._draw)
        self.table.deletion_wanted.connect(self.delete.click)
        self.watch(self._notice, selection.changed, project.runs.changed)
        self.watch(self._offer_plan, selection.changed, project.setup.changed)
        yield

    def _notice(self) -> None:
        """Redraw after a change, but at a limited pace during training, which reports very often."""
        selection = self.project.selection
        if selection.is_live and self.table.grid.selected is selection.run:
            self._pace.request(lambda: None, paced=True)
        else:
            self._draw()

    def _offer_plan(self) -> None:
        """Offer the selected run's plan if it is another plan for the open table."""
        run, now = self.project.selection.run, self.project.setup.plan
        then = run.plan if run else None
        self.go_back.setVisible(bool(now and then and then is not now and then.table is now.table))

    def _ask_to_use_plan(self) -> None:
        """Go back to the selected run's plan, but ask first if that would lose a step that no run has."""
        run, now = self.project.selection.run, self.project.setup.plan
        assert run and now
        plans = [each.plan for each in self.project.runs.all if each.plan]
        used = {step for plan in plans for step in (*plan.formulas, *plan.where)}
        if not (lost := [step.subject for step in (*now.formulas, *now.where) if step not in used]):
            return self._use_plan(run)
        more = f" and {text.count(len(lost) - 1, 'more step')}" * (len(lost) > 1)
        QuestionDialog(
            self,
            f"Use the data setup of {run.name}?",
            f"You would lose {lost[0]}{more}, which no run has.",
            Answer("Use it", "Replace the formulas, filters, roles and split", partial(self._use_plan, run)),
            Answer("Keep mine", "Change nothing"),
        ).open()

    def _use_plan(self, run: RunState) -> None:
        setup = self.project.setup
        assert run.plan and setup.plan
        self.project.notice.emit(f"The next run has the formulas, filters, roles and split of {run.name}.")
        setup.typed.drop_columns(set(setup.plan.columns).difference(run.plan.columns))
        setup.use(run.plan)

    def _choose_measure(self, measure: str) -> None:
        self._measure = measure
        self._draw()

    def _draw(self) -> None:
        selection, runs, grid = self.project.selection, self.project.runs.all, self.table.grid
        self.fork_panel.fork_setup.start_from(selection.run, selection.round)
        self.table.show_runs(runs, selection.run)
        self.rename.setEnabled(selection.run is not None)
        self.delete.setEnabled(selection.run is not None)
        self.match.setVisible(isinstance(selection.run, ImportedRunState) and selection.run.fit is not None)
        imported = [run for run in runs if isinstance(run, ImportedRunState)]
        is_flattered = any(run.scores for run in imported)
        if len(runs) - len(imported) < 2:
            about = "Each run that you train or fork is listed here, with its scores and settings."
            about = "" if is_flattered else about
        elif grid.differences or grid.differing:
            settings = (SETTINGS[name].label for name in grid.differing)
            *others, last = *(each.phrase for each in grid.differences), *settings
            names = f"{', '.join(others)}, and in {last}" if others else last
            marked = f" Values unlike those of {selection.run.name} are marked." if selection.run else ""
            about = f"They differ in {names}.{marked}"
        else:
            about = (
                "The settings of those trained here are the same."
                if imported
                else "Their settings are the same."
            )
        self.differences.setText(FLATTERED * is_flattered + about)
        self._draw_curves()

    def _draw_curves(self) -> None:
        selected = self.project.selection.run
        for tool in (self.curves.measure, self.curves.closeness):
            tool.setVisible(bool(selected and selected.model))
        if not (selected and selected.model):
            message = (
                "Select a run below."
                if self.project.runs.all
                else "Press Train. Each run's curve appears here."
            )
            if selected:
                message = (
                    "Its curve appears once it pauses or ends." if selected.is_bagged else "Getting ready…"
                )
            return self.curves.show_message(message)
        if isinstance(selected, ImportedRunState) and selected.scores is None:
            for tool in (self.curves.measure, self.curves.closeness):
                tool.hide()
            return self.curves.show_message(f"{NO_CURVES} {selected.why_no_scores}")
        metrics = {name: curve.metric for name, curve in selected.curves.items()}
        labels = {
            name: f"{'Training' if name == 'train_loss' else 'Validation'} "
            + (metric.label if name == "validation_score" else metric.loss_noun)
            for name, metric in metrics.items()
        }
        measure = self._measure if self._measure in labels else list(labels)[-1]
        self.curves.measure.offer(labels.items(), measure)
        ticked = [run for run in self.project.runs.all if run.model and run not in self.table.grid.hidden]
        curves = [
            RunCurve(
                run.name,
                color_of(run),
                _drawn(run, measure, max(each.rounds for each in ticked)),
                run.best_round,
                run.origin and run.origin[1],
                run is selected,
            )
            for run in ticked
            if run.model and _are_comparable(run, selected, measure)
        ]
        if not curves:
            return self.curves.show_message("Tick a run below to see its curve.")
        caption = f"{metrics[measure].label} by round, on {_rows(selected, measure)}"
        caption += ", weighted" * bool(selected.model.task.roles.weight)
        caption += " · a ring marks the best round" * (selected.best_round is not None)
        has_bag = any(run.is_bagged for run in ticked)
        caption += " · for a bag, the mean of its members" * (has_bag and measure == "train_loss")
        caption += " · a random forest is a level line" * any(map(_is_forest, ticked))
        if others := len(ticked) - len(curves):
            caption += (
                f" · not shown: {text.count(others, 'run')} with another target, measure or set of rows"
            )
        self.curves.show_curves(curves, self.project.selection.model_round, caption)

    def _ask_for_name(self) -> None:
        assert self.project.selection.run
        RenameDialog(self.project.runs, self.project.selection.run, self).open()

    def _ask_to_delete(self) -> None:
        run = self.project.selection.run
        assert run
        QuestionDialog(
            self,
            f"Delete {run.name}?",
            "Its forks, and any file that it was saved to, stay.",
            Answer("Delete", "Remove it from the project", partial(self.project.runs.discard, run)),
            Answer("Keep", "Change nothing"),
        ).open()


def _rows(run: RunState, measure: str) -> str:
    """Say which rows a run's curve is of."""
    assert run.model
    if isinstance(run, ImportedRunState) and run.scores:
        return text.count(run.scores.rows, "validation row")
    if measure == "train_loss":
        return text.count(run.model.history.train_rows, "training row")
    return text.count(run.model.history.validation_rows, "validation row")


def _is_forest(run: RunState) -> bool:
    return run.is_bagged and run.rounds == 1


def _drawn(run: RunState, measure: str, longest: int) -> np.ndarray:
    """Return a run's curve. A random forest has only one round, so its value is drawn across all of them."""
    values = run.curves[measure].values
    return np.full(longest + 1, values[1]) if _is_forest(run) else values


def _are_comparable(first: RunState, second: RunState, measure: str) -> bool:
    """Return whether two runs' curves measure the same thing on the same rows, so can share an axis."""

    def traits(run: RunState) -> object:
        assert run.model
        model, curve = run.model, run.curves.get(measure)
        if curve is None:
            return None
        loss = model.loss.label if model.source else loss_title(model)  # an imported one is measured by ours
        what = model.history.metric if measure == "validation_score" else (loss, model.loss.parameter)
        return what, model.class_weight if curve.metric.has_class_weights else None

    return are_scored_alike(first, second) and traits(first) == traits(second)

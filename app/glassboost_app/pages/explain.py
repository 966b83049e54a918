"""The Explain page."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtWidgets import QLineEdit, QStackedLayout

from glassboost.explain import Waterfall
from glassboost_app import text
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.pages.page import Page
from glassboost_app.panels.explain.effects import EffectsView
from glassboost_app.panels.explain.importance import ImportanceView
from glassboost_app.panels.explain.pairs import PairsView
from glassboost_app.panels.explain.row import RowView
from glassboost_app.panels.explain.view import ExplanationView
from glassboost_app.plots.waterfall import format_prediction
from glassboost_app.state.explanations import ExplainedRows, ExplanationRequest, find_row, id_columns
from glassboost_app.state.picked_row import ScoredRows
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Choice, Label, Tabs, column, describe, frame, row


class ExplainPage(Page):
    """Shows why the model predicts what it does: over many rows, by importance, by pair, and for one row."""

    title = "Explain"
    about = "See what drives the predictions, overall and for one row"

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        project.row_wanted.connect(lambda: self.once_built(lambda: self.show_view(self.row)))

    def build(self) -> Iterator[None]:
        project = self.project
        self.tabs = Tabs("Views", "Explain the whole model, or one row")
        self.column = Choice("Column", "The column that is shown in detail")
        self.column.setFixedWidth(210)
        self.finder = QLineEdit()
        self.finder.setFixedWidth(190)
        describe(self.finder, "Find a row", "Type a row's ID, or its number as in #12, and press Enter.")
        self.picked = Button("", "", lambda: self.show_view(self.row), role="link")
        self.unpick = Button("", "Pick no row", partial(project.selection.select_row, None), "close")
        choices = (self.picked, self.unpick, 8, self.finder, 8, Label("Column", "caption"), self.column)
        self._controls = frame(row(*choices, spacing=6))
        bar = frame(row(self.tabs, None, self._controls, margins=(12, 6, 14, 7)), "header")
        self._stack = QStackedLayout()
        self.setLayout(column(bar, self._stack, spacing=0, grow=self._stack))
        yield
        self.effects = EffectsView(project)
        self._stack.addWidget(self.effects)
        yield
        self.importance = ImportanceView(project)
        self._stack.addWidget(self.importance)
        yield
        self.pairs = PairsView(project)
        self._stack.addWidget(self.pairs)
        yield
        self.row = RowView(project)
        self._stack.addWidget(self.row)
        yield
        self._views = (self.effects, self.importance, self.pairs, self.row)
        self._column = ""
        self._search = JobSlot(project.jobs)
        for view in self._views:
            self.tabs.addTab(view.title)
            view.column_picked.connect(self._select_column)
        self.effects.shown.connect(self._show_choices)
        self.row.shown.connect(self._show_choices)
        self.column.chosen.connect(self._select_column)
        self.finder.returnPressed.connect(self._find)
        self.tabs.currentChanged.connect(self._ask)
        self.remember_tab(self.tabs)
        self.reset_with_run(self._reset, lambda: project.rows)
        self.watch(self._ask, project.selection.changed, project.setup.changed)
        yield

    def _reset(self) -> None:
        for view in self._views:
            view.reset(ExplainedRows(self.project.rows))
        self.column.offer((), None)
        ids = id_columns(self.project.plan) if self.project.plan else []
        self.finder.setPlaceholderText(f"Find a row by {ids[0] if ids else 'number'}")

    def _ask(self) -> None:
        selection, plan, picked = self.project.selection, self.project.plan, self.project.picked
        run, view = selection.run, self._views[self.tabs.currentIndex()]
        self._stack.setCurrentWidget(view)
        self._controls.setVisible(bool(run and run.model and plan) and view in (self.effects, self.row))
        for button in (self.picked, self.unpick):
            button.setVisible(picked is not None and view is self.effects)
        if run and run.model and not run.model.schema.inputs:
            view.show_message(text.NO_COLUMNS)
        elif run and run.model:
            is_scored = view is self.row and picked and isinstance(picked.table, ScoredRows)
            is_other = is_scored and run.uses_final != run.model.is_refitted
            request = ExplanationRequest(
                run.name,
                run.model,
                selection.model_round,
                selection.output,
                self._column,
                picked,
                run.in_use(selection.model_round) if is_other else None,
            )
            view.ask(request, selection.is_live)

    def _show_choices(self, name: str, waterfall: Waterfall | None) -> None:
        """Make the bar at the top name the column and the row that a view has just drawn."""
        run, picked = self.project.selection.run, self.project.picked
        assert run and run.model
        names = [each.name for each in run.model.schema.inputs.values()]
        self.column.offer(zip(names, names, strict=True), name)
        if self._column not in names and not self.project.selection.is_live:
            self._column = name  # it stays while the slider moves, though another may come to matter more
        if picked and waterfall:
            self.picked.relabel(
                f"{picked.name}{', edited' * bool(picked.edits)}: {format_prediction(waterfall)} · see why",
                "Explain this row",
            )

    def _select_column(self, name: str) -> None:
        if name == self._column and self._stack.currentWidget() is not self.importance:
            return
        self._column = name
        if self._stack.currentWidget() is self.importance:
            self.show_view(self.effects)
        self._ask()

    def show_view(self, view: ExplanationView) -> None:
        self.tabs.setCurrentIndex(self._views.index(view))

    def _find(self) -> None:
        """Find the row whose ID or number was typed, and explain it."""
        if not (plan := self.project.plan) or not self.finder.text().strip():
            return

        def show(position: int) -> None:
            self.project.selection.select_row(position, plan.table)
            self.show_view(self.row)

        self.project.message_expired.emit()
        self._search.start(Job(partial(find_row, plan, self.finder.text()), show))

"""Why one row gets its prediction, and what would change it."""

from dataclasses import replace
from typing import Any

import pandas as pd
from PySide6.QtCore import QModelIndex, Signal

import glassboost as gb
from glassboost_app import text
from glassboost_app.panels.explain.misses import MissesTable, spell_target
from glassboost_app.panels.explain.values import ValuesTable
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.partial import WhatIfChart
from glassboost_app.plots.progress import ProgressChart
from glassboost_app.plots.waterfall import WaterfallChart, spell_prediction
from glassboost_app.state import explanations
from glassboost_app.state.explanations import ExplanationRequest, Story
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Label, column, row, sidebar
from glassboost_app.widgets.tables import spell

NO_ROW = "Pick a row: from the largest errors on the left, by its ID above, or by its dot under Effects."


class RowView(ExplanationView):
    title = "One row"
    shown = Signal(str, object)  # the column, and the row's waterfall

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.waterfall, self.progress, self.what_if = WaterfallChart(), ProgressChart(), WhatIfChart()
        self.purposes = {
            self.waterfall: "Press Train to see why a row gets its prediction.",
            self.progress: "The row's prediction after each round appears here.",
            self.what_if: "Drag one of the row's values here, and its prediction follows.",
        }
        self.prediction = Label(role="hero")
        self.unit, self.actual = Label(role="caption"), Label(role="caption")
        self.note = Label(role="faint", wrap=True)
        self.undo = Button("", "", self._undo, role="link")
        self.undo.setProperty("state", "small")
        self.values, self.misses = ValuesTable(self), MissesTable(self)
        self.about_misses = Label(role="faint", wrap=True)
        side = column(
            row(self.prediction, column(None, self.unit, self.actual, None, spacing=0), None, spacing=12),
            self.note, 4, row(Label("VALUES", "section"), None, self.undo), self.values, 8,
            Label("LARGEST ERRORS", "section"), self.about_misses, self.misses,
            spacing=4, margins=(14, 10, 10, 8),
        )  # fmt: skip
        side.setStretchFactor(self.values, 3)
        side.setStretchFactor(self.misses, 2)
        self.sidebar = sidebar(side, scrolls=False)
        charts = ChartGrid([self.waterfall, self.what_if], [self.waterfall, self.progress], shares=(5, 4))
        self.setLayout(row(self.sidebar, charts, spacing=0, grow=charts))

        self.answer = LatestExplanation(project, explanations.story, self)
        self.worst = LatestExplanation(project, explanations.largest_errors, self, slow=True)
        self.answer.changed.connect(self._draw)
        self.worst.changed.connect(self._list_misses)
        self.misses.clicked.connect(self._select_miss)
        self.values.edited.connect(self._edit)
        self.values.column_picked.connect(self.column_picked)
        self.waterfall.column_picked.connect(self.column_picked)
        self.what_if.value_picked.connect(self._drag)
        self.progress.round_picked.connect(project.selection.select_round)

    def reset(self, rows: explanations.ExplainedRows) -> None:
        super().reset(rows)
        self._list_misses()

    def ask(self, question: ExplanationRequest, is_live: bool) -> None:
        self.worst.ask(self.rows, replace(question, output=0, column="", picked=None), is_live)
        self._mark_miss()
        if self.answer.key and self.answer.key.picked != question.picked:
            self.values.close_editor()
        edits = len(question.picked.edits) if question.picked else 0
        self.undo.setEnabled(bool(edits))
        words = f"Undo {text.count(edits, 'edit')}" if edits else "Click a value to change it"
        self.undo.relabel(words, "Edits never change your table.")
        if question.picked:
            self.answer.ask(self.rows, question, is_live)
        else:
            self.answer.clear()
            self.say("")
            self.waterfall.show_message(NO_ROW if self.rows.source else explanations.NO_TABLE)

    def say(self, message: str) -> None:
        super().say(message)
        self.prediction.setText("–")
        self.unit.setText("No row is explained yet.")
        self.actual.clear()
        self.note.hide()
        self.values.show_steps((), (), "")

    def _draw(self) -> None:
        story: Story | None = self.answer.result
        if story is None:
            return self.say(self.answer.problem)
        question, fall, before, scale = story.question, story.fall, story.unedited_fall, story.fall.scale
        model, picked, name = question.model, question.picked, story.what_if.column.name
        assert picked
        self.prediction.setText(spell_prediction(fall))
        self.unit.setText(scale.unit)
        facts = [f"was {spell_prediction(before)}"] if before else []
        truth = model.target if story.actual_prediction is None else "actual"
        for words, value in (("model", story.verdict), (truth, story.actual)):
            facts += [] if value is None else [f"{words}: {spell_target(value, scale.is_probability)}"]
        self.actual.setText(" · ".join(facts))
        self.note.setText(model.probability_note)
        self.note.setVisible(bool(model.probability_note))
        steps = {step.column.name: step for step in fall.steps}
        in_order = [steps[each] for each in dict.fromkeys([*question.read, *steps])]
        self.values.show_steps(in_order, picked.edits, name)

        ids = [each for each in picked.table.set_aside if explanations.is_id(picked.table, each)]
        own_id = f" ({spell(picked.table.frame[ids[0]].iat[picked.position])})" if ids else ""
        title = f"{picked.name}{own_id}{', edited,' * bool(picked.edits)} at round {question.round:,}"
        caption = f"{question.name} · effects in {scale.raw_unit}" + f" → {scale.unit}" * scale.is_linked
        self.waterfall.show_waterfall(fall, before, picked.edits, name, title, caption)
        unit = f"Predicted {scale.unit}{' in %' * scale.is_probability}"
        caption = f"{unit} · drag to edit"
        self.what_if.show_what_if(
            story.what_if, steps[name].value, fall.prediction, scale.is_probability, caption
        )
        self.progress.show_progress(
            story.by_round,
            story.unedited_by_round,
            story.actual_prediction,
            question.round,
            scale.is_probability,
            unit,
        )
        self.shown.emit(name, fall)

    def _list_misses(self) -> None:
        if self.worst.result is None:
            self.about_misses.setText(self.worst.problem)
            return self.misses.show_misses(pd.DataFrame(), False)
        question, table = self.worst.result
        rows = text.count(table.attrs["rows"], self.rows.sample.noun)
        self.about_misses.setText(f"Of {rows} at round {question.round:,}, by {table.attrs['error']}")
        self.misses.show_misses(table, question.model.classes is not None)
        if self.project.picked is None and self.isVisible():
            self.project.selection.select_row(self.misses.positions[0], self.rows.sample.table)
        self._mark_miss()

    def _mark_miss(self) -> None:
        picked = self.project.picked
        is_listed = picked and self.worst.result and picked.table is self.rows.sample.table
        self.misses.mark(picked.position if picked and is_listed else None)

    def _select_miss(self, index: QModelIndex) -> None:
        selection, (question, table) = self.project.selection, self.worst.result
        selection.select_row(self.misses.positions[index.row()], self.rows.sample.table)
        if question.model.outputs > 1:  # what needs explaining is the class that the model chose
            selection.select_output(question.model.classes.tolist().index(table["predicted"][index.row()]))

    def _drag(self, value: Any) -> None:
        self.project.selection.edit(self.what_if.column.name, value)

    def _edit(self, name: str, value: Any) -> None:
        picked, run = self.project.picked, self.project.selection.run
        if picked and run and run.model:
            try:
                gb.what_if(run.model, picked.original, {name: value})
            except gb.DataError as error:
                return self.project.problem.emit(str(error))
            self.project.began.emit()
            self.project.selection.edit(name, value)

    def _undo(self) -> None:
        self.values.close_editor()
        self.project.selection.undo_edits()

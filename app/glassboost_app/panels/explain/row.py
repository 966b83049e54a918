"""The "One row" tab of the Explain page."""

from dataclasses import replace
from textwrap import shorten
from typing import Any

import pandas as pd
from PySide6.QtCore import QModelIndex, Signal

import glassboost as gb
from glassboost_app import text
from glassboost_app.panels.explain.largest_errors import LargestErrorsTable, spell_target
from glassboost_app.panels.explain.values import ValuesTable
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.partial import WhatIfChart
from glassboost_app.plots.staged_prediction import StagedPredictionChart
from glassboost_app.plots.waterfall import WaterfallChart, format_prediction
from glassboost_app.plots.words import WordsChart
from glassboost_app.state import explanations
from glassboost_app.state.explanations import ExplanationRequest, RowExplanation
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Button, Label, column, restyle, row, sidebar
from glassboost_app.widgets.tables import format_cell

NO_ROW = "Pick a row: from the largest errors on the left, by its ID above, or by its dot under Effects."
LONGEST_FILTER = 120  # characters


def _quoted(filters: list[str]) -> str:
    """Quote the first of some filters, and say how many more there are."""
    first = "".join(f"“{shorten(each, LONGEST_FILTER, placeholder='…')}”" for each in filters[:1])
    return first + f" and {len(filters) - 1:,} more" * (len(filters) > 1)


class RowView(ExplanationView):
    """Shows why one row gets its prediction, and lets the user edit its values to see what would change."""

    title = "One row"
    shown = Signal(str, object)  # the column, and the row's waterfall

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.waterfall, self.progress, self.what_if = WaterfallChart(), StagedPredictionChart(), WhatIfChart()
        self.placeholders = {
            self.waterfall: "Press Train to see why a row gets its prediction.",
            self.progress: "The row's prediction after each round appears here.",
            self.what_if: "Drag one of the row's values here, and its prediction follows.",
        }
        self.prediction = Label(role="hero")
        self.unit, self.actual = Label(role="caption"), Label(role="caption")
        self.note = Label(role="faint", wrap=True)
        self.outside = Label(role="caption", wrap=True)
        restyle(self.outside, state="warning")
        self.undo = Button("", "", self._undo, role="link")
        self.undo.setProperty("state", "small")
        self.values, self.errors = ValuesTable(self), LargestErrorsTable(self)
        self.about_errors = Label(role="faint", wrap=True)
        side = column(
            row(self.prediction, column(None, self.unit, self.actual, None, spacing=0), None, spacing=12),
            self.note, self.outside, 4, row(Label("VALUES", "section"), None, self.undo), self.values, 8,
            Label("LARGEST ERRORS", "section"), self.about_errors, self.errors,
            spacing=4, margins=(14, 10, 10, 8),
        )  # fmt: skip
        side.setStretchFactor(self.values, 3)
        side.setStretchFactor(self.errors, 2)
        self.sidebar = sidebar(side, scrolls=False)
        charts = ChartGrid([self.waterfall, self.what_if], [self.waterfall, self.progress], shares=(5, 4))
        self.charts, self.words = charts, WordsChart()
        charts.add_alternative(self.words, 0, 1)
        self.setLayout(row(self.sidebar, charts, spacing=0, grow=charts))

        self.answer = LatestExplanation(project, explanations.explain_row, self)
        self.largest_errors = LatestExplanation(project, explanations.largest_errors, self, slow=True)
        self.answer.changed.connect(self._draw)
        self.largest_errors.changed.connect(self._list_errors)
        self.errors.clicked.connect(self._select_error)
        self.values.edited.connect(self._edit)
        self.values.column_picked.connect(self.column_picked)
        self.waterfall.column_picked.connect(self.column_picked)
        self.what_if.value_picked.connect(self._drag)
        self.progress.round_picked.connect(project.selection.select_round)

    def reset(self, rows: explanations.ExplainedRows) -> None:
        super().reset(rows)
        self._list_errors()

    def ask(self, request: ExplanationRequest, is_live: bool) -> None:
        self.largest_errors.ask(
            self.rows, replace(request, output=0, column="", picked=None, scorer=None), is_live
        )
        self._mark_error()
        if self.answer.key and self.answer.key.picked != request.picked:
            self.values.close_editor()
        edits = len(request.picked.edits) if request.picked else 0
        self.undo.setEnabled(bool(edits))
        words = f"Undo {text.count(edits, 'edit')}" if edits else "Click a value to change it"
        self.undo.relabel(words, "Edits never change your table.")
        if request.picked:
            self.answer.ask(self.rows, request, is_live)
        else:
            self.answer.clear()
            self.show_message("")
            self.waterfall.show_message(NO_ROW if self.rows.source else explanations.NO_TABLE)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.prediction.setText("–")
        self.unit.setText("No row is explained yet.")
        self.actual.clear()
        self.note.hide()
        self.outside.hide()
        self.charts.leave_out(self.words)
        self.values.show_values((), (), "")

    def _draw(self) -> None:
        explanation: RowExplanation | None = self.answer.result
        if explanation is None:
            return self.show_message(self.answer.problem)
        request, waterfall, before, scale = (
            explanation.request,
            explanation.waterfall,
            explanation.unedited_waterfall,
            explanation.waterfall.scale,
        )
        model, picked, name = request.model, request.picked, explanation.column
        assert picked
        self.prediction.setText(format_prediction(waterfall))
        self.unit.setText(scale.unit)
        facts = [f"was {format_prediction(before)}"] if before else []
        truth = model.target if explanation.actual_prediction is None else "actual"
        for words, value in (("model", explanation.predicted_class), (truth, explanation.actual)):
            facts += [] if value is None else [f"{words}: {spell_target(value, scale.is_probability)}"]
        self.actual.setText(" · ".join(facts))
        self.note.setText(model.probability_note)
        self.note.setVisible(bool(model.probability_note))
        self.outside.setText(
            f"Outside the model's filter {_quoted(explanation.unmet_filters)}. It learned from no such row."
        )
        self.outside.setVisible(bool(explanation.unmet_filters))
        moved = {each for each in model.formulas if model.schema.shaping.reads(each) & picked.edits.keys()}
        changed = {*picked.edits, *moved}
        self.values.show_values(explanation.values, changed, name)

        ids = [each for each in picked.table.set_aside if explanations.is_id(picked.table, each)]
        own_id = f" ({format_cell(picked.table.frame[ids[0]].iat[picked.position])})" if ids else ""
        title = f"{picked.name}{own_id}{', edited,' * bool(picked.edits)} {request.extent}"
        caption = f"{request.name} · effects in {scale.raw_unit}" + f" → {scale.unit}" * scale.is_linked
        self.waterfall.show_waterfall(waterfall, before, changed, name, title, caption)
        unit = f"Predicted {scale.unit}{' in %' * scale.is_probability}"
        self._draw_column(explanation, unit)
        self.progress.show_progress(
            explanation.by_round,
            explanation.unedited_by_round,
            explanation.actual_prediction,
            request.round,
            scale.is_probability,
            unit,
        )
        self.shown.emit(name, waterfall)

    def _draw_column(self, explanation: RowExplanation, unit: str) -> None:
        """Show the selected column's what-if curve or, for free text, the row's telling words."""
        name, waterfall, model = explanation.column, explanation.waterfall, explanation.request.model
        self.charts.leave_out(self.words if explanation.what_if else self.what_if)
        if explanation.what_if is None:
            return self.words.show_words(explanation.words, name, "this row", is_one_row=True)
        how = "set by its formula" if name in model.formulas else "drag to edit"
        self.what_if.show_what_if(
            explanation.what_if,
            next(step.value for step in waterfall.steps if step.column.name == name),
            waterfall.prediction,
            waterfall.scale.is_probability,
            f"{unit} · {how}",
            is_editable=name not in model.formulas,
        )

    def _list_errors(self) -> None:
        """Show the largest errors, and pick the worst row if none is picked."""
        if self.largest_errors.result is None:
            self.about_errors.setText(self.largest_errors.problem)
            return self.errors.show_errors(pd.DataFrame(), False)
        request, table = self.largest_errors.result
        rows = text.count(table.attrs["rows"], self.rows.sample.noun)
        self.about_errors.setText(f"Of {rows} {request.extent}, by {table.attrs['error']}")
        self.errors.show_errors(table, request.model.classes is not None)
        if self.project.picked is None and self.isVisible():
            self.project.selection.select_row(self.errors.positions[0], self.rows.sample.table)
        self._mark_error()

    def _mark_error(self) -> None:
        picked = self.project.picked
        is_listed = picked and self.largest_errors.result and picked.table is self.rows.sample.table
        self.errors.mark(picked.position if picked and is_listed else None)

    def _select_error(self, index: QModelIndex) -> None:
        selection, (request, table) = self.project.selection, self.largest_errors.result
        selection.select_row(self.errors.positions[index.row()], self.rows.sample.table)
        if request.model.loss.task == "multiclass":  # what needs explaining is the class that the model chose
            selection.select_output(request.model.classes.tolist().index(table["predicted"][index.row()]))

    def _drag(self, value: Any) -> None:
        self.project.selection.edit(self.what_if.column.name, value)

    def _edit(self, name: str, value: Any) -> None:
        picked, run = self.project.picked, self.project.selection.run
        if picked and run and run.model:
            try:
                gb.what_if(run.model, picked.original, {name: value})
            except gb.DataError as error:
                return self.project.problem.emit(str(error))
            self.project.message_expired.emit()
            self.project.selection.edit(name, value)

    def _undo(self) -> None:
        self.values.close_editor()
        self.project.selection.undo_edits()

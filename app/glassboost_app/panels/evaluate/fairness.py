"""The Fairness tab of the Evaluate page."""

from contextlib import suppress
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QSizePolicy

import glassboost as gb
from glassboost.evaluation import telling_columns
from glassboost_app import committee_words, text
from glassboost_app.panels.evaluate.text_table import TextTableView
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.ratios import RatioChart
from glassboost_app.state.fairness_choices import FairnessChoices
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Choice, Label, column, describe, frame, row, whole_label

ROW_HEIGHT, MOST_SHOWN = 38, 6  # pixels; groups before the table scrolls


class FairnessView(EvaluationView):
    """Compares the groups of any column with a reference group: how often they are flagged, and wrongly."""

    changed = Signal()

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project, self._chosen, self._name = project, FairnessChoices(project.notes), ""
        self._shown: Any = None
        self.column = Choice("Groups", "Any column or formula, also one that the model does not read")
        self.reference = Choice("Reference group", "The group that the others are compared with")
        self.bands = QLineEdit(placeholderText="Cut at, as in 25 62")
        describe(self.bands, "Bands", "The numbers at which a new group starts, with spaces between them")
        self.measure = Choice("Chart", "The rate that the chart shows")
        self.measure.offer(committee_words.MEASURES.items(), "flagged")
        for choice in (self.column, self.reference, self.measure):
            choice.prefer_width(180)
        self.bands.setMaximumWidth(150)
        self.column.chosen.connect(self._choose)
        self.reference.chosen.connect(lambda group: self._choose(self._name, reference=group))
        self.bands.editingFinished.connect(self._read_bands)
        self.measure.chosen.connect(self._draw_chart)
        self.table, self.chart = TextTableView(self, "Rates by group", ROW_HEIGHT), RatioChart()
        self.note = Label(role="faint", wrap=True)
        note = row(self.note, margins=(10, 0, 10, 0))
        self._card = frame(column(self.table, note, spacing=4, margins=(4, 6, 4, 8)), "card")
        self._card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        groups = (
            whole_label("Groups of", "muted"),
            self.column,
            self.bands,
            whole_label("against", "muted"),
            self.reference,
        )
        controls = row(*groups, None, whole_label("Chart", "muted"), self.measure)
        self.setLayout(column(controls, self._card, self.chart, spacing=12, margins=12, grow=self.chart))

    @property
    def choices(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self._chosen.column, *self._chosen.of(self._chosen.column)

    @staticmethod
    def work(subject: EvaluatedRun, *choices: Any) -> Any:
        """Compare the groups. A choice that does not suit these rows is replaced by the default."""
        (name, reference, bands), evaluation = choices, subject.evaluation
        model = evaluation.model
        columns = [each for each in model.with_formulas(subject.rows.table.iloc[:1]) if each != model.target]
        if name not in columns:
            telling = [each for each in telling_columns(model) if each in columns]
            dates = [each.name for each in model.schema.columns if each.kind == "date"]
            name = min(telling or columns, key=dates.__contains__)
            reference, bands = None, ()
        about = subject.figures.rows, committee_words.fairness_note(model)
        with suppress(gb.GlassboostError):
            return columns, name, evaluation.fairness(name, reference, bands), *about
        try:
            return columns, name, evaluation.fairness(name, None, bands), *about
        except gb.GlassboostError as error:
            return columns, name, str(error), *about

    def draw(self, found: Any) -> None:
        columns, self._name, table, rows, note = found
        self.note.setText(note)
        is_refused, bands = isinstance(table, str), self._chosen.of(self._name)[1]
        self.column.offer(zip(columns, columns, strict=True), self._name)
        self.bands.setVisible(bool(bands) or (not is_refused and table.attrs["takes_bands"]))
        if not self.bands.isModified():
            self.bands.setText(" ".join(f"{each:.12g}" for each in bands))
        self._card.setVisible(not is_refused)
        self._shown = None if is_refused else (table, rows)
        if is_refused:
            self.reference.offer([], None)
            return self.chart.show_message(table)
        self.reference.offer(zip(table.index, table.index, strict=True), table.attrs["reference"])
        self.table.show_table(committee_words.fairness_table(table))
        self.table.prefer_rows(min(len(table), MOST_SHOWN))
        self._draw_chart()

    def _draw_chart(self) -> None:
        if self._shown:
            measure = list(committee_words.MEASURES)[self.measure.currentIndex()]
            self.chart.show_ratios(self._shown[0], measure, self._shown[1])

    def _read_bands(self) -> None:
        if not self.bands.isModified():
            return
        self.bands.setModified(False)
        typed = [each.rstrip(",;") for each in self.bands.text().split()]
        self._project.message_expired.emit()
        try:
            bands = [text.read_number(each, "The start of a band") for each in typed if each]
            self._choose(self._name, bands=bands, reference=None)
        except ValueError as error:
            self._project.problem.emit(str(error))

    def _choose(self, name: str, **changes: Any) -> None:
        self._chosen.choose(name, **changes)
        self._name = name
        self.changed.emit()

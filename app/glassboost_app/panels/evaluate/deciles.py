"""The Deciles tab of the Evaluate page, which also recalibrates the model."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

import glassboost as gb
from glassboost.explain import Scale
from glassboost_app import committee_words, text
from glassboost_app.jobs import Job
from glassboost_app.panels.evaluate.text_table import TextTableView
from glassboost_app.panels.evaluate.view import EvaluatedRun, EvaluationView
from glassboost_app.plots.curves import CurveChart
from glassboost_app.state.evaluation_rows import EvaluationRows
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import RunState
from glassboost_app.widgets.basics import Button, Label, column, frame, row, table_card

ROW_HEIGHT = 23  # pixels
OFFER = (
    "If the points stray from the dashed diagonal, recalibrate. That scales and shifts the log-odds to fit "
    "the validation rows. The rows keep their order, the same ones are flagged, and the model keeps it."
)
FITTED_HERE = " It was fitted on these rows, so judge it on the test rows."
TWO_CLASSES = "Only a model of two classes can be recalibrated."


class DecilesView(EvaluationView):
    """The decile table of a classifier, its calibration, and the buttons that recalibrate it."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self.table, self.caption = TextTableView(self, "Deciles", ROW_HEIGHT), Label(role="caption")
        self.table.prefer_rows(10)
        self.headline = Label(role="title")
        self.headline.setMinimumWidth(220)
        self.headline.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.chart = CurveChart("Calibration")
        self.about, self.change = Label(role="caption", wrap=True), TextTableView(self, "Change", ROW_HEIGHT)
        self.change.prefer_rows(3)
        tip = "Fit the probabilities to the validation rows"
        self.recalibrate = Button("Recalibrate", tip, self._recalibrate, role="primary")
        self.remove = Button("Remove it", "Go back to the probabilities as trained", self._remove)
        heading = row(Label("Recalibration", "title"), None, self.remove, self.recalibrate)
        card = frame(
            column(heading, self.about, self.change, None, spacing=6, margins=(14, 9, 10, 8)), "card"
        )
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        card.setMaximumWidth(440)
        lower = row(self.chart, card, spacing=12, grow=self.chart)
        lower.setStretchFactor(card, 2)
        deciles = table_card("Deciles", self.caption, self.table, self.headline)
        self.setLayout(column(deciles, lower, spacing=12, margins=12, grow=lower))

    @staticmethod
    def work(subject: EvaluatedRun, *_: Any) -> Any:
        evaluation, model = subject.evaluation, subject.evaluation.model
        table, scores = evaluation.deciles(output=subject.output), evaluation.scores(0)["value"]
        caption = committee_words.deciles_note(table, Scale(model, subject.output).towards)
        headline, about, change = "", TWO_CLASSES, None
        if model.loss.task == "binary":
            headline, about = (
                f"Gini {text.score(scores['gini'])} · KS by row {text.score(scores['ks'])}",
                OFFER,
            )
        if model.recalibration:
            about = committee_words.recalibration_note(model)
            about += FITTED_HERE * (subject.rows.name == "validation")
            before = gb.evaluate(model.with_recalibration(None), subject.rows)
            change = committee_words.recalibration_table(before, evaluation)
        shown = committee_words.decile_table(table)
        return shown, caption, headline, subject.figures.of("calibration"), about, change

    def draw(self, found: Any) -> None:
        table, caption, headline, figure, about, change = found
        run = self._project.selection.run
        assert run and run.model
        self.table.show_table(table)
        self.caption.setText(caption)
        self.headline.setText(headline)
        self.chart.show_spec(figure)
        self.about.setText(about)
        self.change.show_table(change)
        self.change.setVisible(change is not None)
        self.remove.setVisible(change is not None)
        self.recalibrate.setEnabled(run.model.loss.task == "binary" and not self._project.selection.is_live)

    def _recalibrate(self) -> None:
        project, run, plan = self._project, self._project.selection.run, self._project.plan
        assert run and run.model and plan
        model, round = run.model, project.selection.model_round
        sorter = EvaluationRows(plan, bool(run.plan))

        def work() -> "gb.Recalibration | None":
            rows = sorter.rows(model)
            if not (chosen := rows.get("validation") or rows.get("other")):
                raise gb.DataError("A recalibration is fitted on validation rows, and this run has none.")
            return gb.recalibrate(model.up_to(round), chosen).recalibration

        project.message_expired.emit()
        project.jobs.start(Job(work, partial(_apply, run, model), activity="Recalibrating"))

    def _remove(self) -> None:
        if run := self._project.selection.run:
            run.set_recalibration(None)


def _apply(run: RunState, fitted_for: "gb.Model", recalibration: "gb.Recalibration") -> None:
    """Recalibrate a run's model, unless the run has gone or has trained further meanwhile."""
    if not run.is_removed and run.model and run.model.forest is fitted_for.forest:
        run.set_recalibration(recalibration)

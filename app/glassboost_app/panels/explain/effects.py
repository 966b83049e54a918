"""The Effects tab of the Explain page."""

from PySide6.QtCore import Signal

from glassboost_app import text
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.dependence import DependenceChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.partial import PartialChart
from glassboost_app.plots.summary import SummaryChart
from glassboost_app.plots.words import WordsChart
from glassboost_app.state import explanations
from glassboost_app.state.explanations import Effects, ExplanationRequest
from glassboost_app.state.model_steps import formulas_fed_by
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import row


class EffectsView(ExplanationView):
    """Shows the SHAP values of all columns, and one column's dependence plots or telling words."""

    title = "Effects"
    shown = Signal(str, object)  # the column, and the picked row's waterfall

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.summary, self.dependence, self.partial = SummaryChart(), DependenceChart(), PartialChart()
        self.words = WordsChart()
        self.charts = ChartGrid([self.summary, self.dependence], [self.summary, self.partial], shares=(1, 1))
        self.charts.add_alternative(self.words, 0, 1, rows=2)
        self.setLayout(row(self.charts))
        self.placeholders = {
            self.summary: "Press Train to see how each column moves the predictions.",
            self.dependence: "One column's effect, row by row, appears here.",
            self.partial: "What the model predicts as that column changes appears here.",
        }
        self.answer = LatestExplanation(project, explanations.effects, self)
        self.answer.changed.connect(self._draw)
        self.summary.column_picked.connect(self.column_picked)
        self.summary.row_picked.connect(self._select_row)
        self.dependence.row_picked.connect(self._select_row)

    def ask(self, request: ExplanationRequest, is_live: bool) -> None:
        self.answer.ask(self.rows, request, is_live)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self.charts.leave_out(self.words)

    def _draw(self) -> None:
        found: Effects | None = self.answer.result
        if found is None:
            return self.show_message(self.answer.problem)
        request, shap, scale = found.request, found.shap, found.request.scale
        columns = request.model.schema.columns
        column, steps = columns[found.column], found.waterfall.steps if found.waterfall else ()
        caption = f"Effect in {scale.raw_unit} on {text.count(len(shap.values), found.sample.noun)}"
        self.summary.column = column.name
        self.summary.marks = {step.column.name: step.effect for step in steps}
        title = f"{request.name} · SHAP {request.extent}"
        self.summary.show_shap(shap.values, shap.data, columns, caption, title)
        if found.words is None:
            self.charts.leave_out(self.words)
            self._draw_dependence(found, caption)
        else:
            self.charts.leave_out(self.dependence, self.partial)
            self.words.show_words(found.words, column.name, text.count(len(shap.values), found.sample.noun))
        self.shown.emit(column.name, found.waterfall)

    def _draw_dependence(self, found: Effects, caption: str) -> None:
        assert found.curves
        request, shap, scale = found.request, found.shap, found.request.scale
        columns = request.model.schema.columns
        column, steps = columns[found.column], found.waterfall.steps if found.waterfall else ()
        partner = None if found.partner is None else (columns[found.partner], shap.data[:, found.partner])
        mark = next(((step.value, step.effect) for step in steps if step.column is column), None)
        own = column, shap.data[:, found.column]
        self.dependence.show_dependence(own, shap.values[:, found.column], partner, mark, caption)

        rows = text.count(len(found.curves.individual), found.sample.noun)
        caption = (
            f"Predicted {scale.unit}{' in %' * scale.is_probability} if {rows} all had this {column.name}"
        )
        caption += f", per unit of {exposure}" if (exposure := request.model.task.roles.exposure) else ""
        if moved := formulas_fed_by(request.model, column.name):
            caption += f" · {text.count(len(moved), 'formula')} following it"
        self.partial.show_partial(found.curves, found.picked_line, scale.is_probability, caption)

    def _select_row(self, place: int) -> None:
        sample = self.answer.result.sample
        self.project.selection.select_row(int(sample.rows[place]), sample.table)

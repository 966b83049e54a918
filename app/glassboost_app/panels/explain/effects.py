"""The Effects tab of the Explain page."""

from PySide6.QtCore import Signal

from glassboost_app import text
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.dependence import DependenceChart
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.partial import PartialChart
from glassboost_app.plots.summary import SummaryChart
from glassboost_app.state import explanations
from glassboost_app.state.explanations import Effects, ExplanationRequest
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import row


class EffectsView(ExplanationView):
    """Shows the SHAP values of all columns, and the dependence plots of one."""

    title = "Effects"
    shown = Signal(str, object)  # the column, and the picked row's waterfall

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.summary, self.dependence, self.partial = SummaryChart(), DependenceChart(), PartialChart()
        self.setLayout(row(ChartGrid([self.summary, self.dependence], [self.summary, self.partial])))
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
        title = f"{request.name} · SHAP at round {request.round:,}"
        self.summary.show_shap(shap.values, shap.data, columns, caption, title)

        partner = None if found.partner is None else (columns[found.partner], shap.data[:, found.partner])
        mark = next(((step.value, step.effect) for step in steps if step.column is column), None)
        own = column, shap.data[:, found.column]
        self.dependence.show_dependence(own, shap.values[:, found.column], partner, mark, caption)

        rows = text.count(len(found.curves.individual), found.sample.noun)
        caption = (
            f"Predicted {scale.unit}{' in %' * scale.is_probability} if {rows} all had this {column.name}"
        )
        caption += f", per unit of {exposure}" if (exposure := request.model.task.roles.exposure) else ""
        self.partial.show_partial(found.curves, found.picked_line, scale.is_probability, caption)
        self.shown.emit(column.name, found.waterfall)

    def _select_row(self, place: int) -> None:
        sample = self.answer.result.sample
        self.project.selection.select_row(int(sample.rows[place]), sample.table)

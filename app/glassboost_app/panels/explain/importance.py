"""The Importance tab of the Explain page."""

from dataclasses import replace

from glassboost.evaluation import reported_loss
from glassboost.explain import GAIN_BIAS
from glassboost_app import text
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.importance import ImportanceChart, Measure
from glassboost_app.state import explanations
from glassboost_app.state.explanations import ExplanationRequest
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import row


class ImportanceView(ExplanationView):
    """Shows five measures of importance side by side. Permutation is slow, so it arrives last."""

    title = "Importance"

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.chart = ImportanceChart(GAIN_BIAS)
        self.setLayout(row(ChartGrid([self.chart])))
        self.chart.expand_button.hide()
        self.placeholders = {self.chart: "Press Train to see which columns matter, by five measures."}
        self.answer = LatestExplanation(project, explanations.importances, self)
        self.permutation_result = LatestExplanation(project, explanations.permutation, self, slow=True)
        self.answer.changed.connect(self._draw)
        self.permutation_result.changed.connect(self._draw)
        self.chart.column_picked.connect(self.column_picked)

    def ask(self, request: ExplanationRequest, is_live: bool) -> None:
        request = replace(request, column="", picked=None)
        self.answer.ask(self.rows, request, is_live)
        self.permutation_result.ask(self.rows, replace(request, output=0), is_live)

    def _draw(self) -> None:
        if self.answer.result is None:
            return self.show_message(self.answer.problem) if self.answer.problem else None
        request, table, no_shap = self.answer.result
        model, scale = request.model, request.scale
        noun = "row" if no_shap else self.rows.sample.noun
        color = "validation" if noun == "validation row" else "accent"
        permutation = Measure("Permutation", self.permutation_result.problem or "shuffling…", color)
        if self.permutation_result.result:
            earlier, rises = self.permutation_result.result
            loss, is_stale = reported_loss(model.loss), earlier.round != request.round
            table = table.assign(permutation=loss.value(rises["mean"]))
            unit = f"rise in {loss.loss_noun}, {text.count(rises.attrs['rows'], noun)}"
            unit = f"still that of round {earlier.round:,}…" if is_stale else unit
            permutation = Measure(
                "Permutation" + " (all classes)" * (model.loss.task == "multiclass"), unit, color, is_stale
            )
        shap = no_shap or f"mean size, {text.count(len(self.rows.sample.data), noun)}"
        is_weighted = bool(model.task.roles.weight or model.class_weight)
        measures = {
            "gain": Measure("Gain", "summed over its splits", "train"),
            "splits": Measure("Splits", "times that it is split on", "train"),
            "cover": Measure(
                "Cover", f"{'weighted' if is_weighted else 'training'} rows through its splits", "train"
            ),
            "permutation": permutation,
            "shap": Measure("SHAP", shap, color),
        }
        if source := model.source:
            measures["cover"] = Measure("Cover", f"{source.cover}, over its splits", "train")
            if "gain" not in source.statistics:
                del measures["gain"]
        title = f"{request.name} · Importance {request.extent}"
        self.chart.show_importances(table, measures, title, f"SHAP in {scale.raw_unit}")

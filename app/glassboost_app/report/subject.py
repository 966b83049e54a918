"""What a report is about: a model, the rows that judge it, and a way to draw them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import glassboost as gb
from glassboost.data import ROLES, Description, Reading, in_use, match
from glassboost.evaluation import Comparison, Evaluation, KnownRows, simple_comparisons
from glassboost_app.plots.chart_process import ChartProcess
from glassboost_app.plots.specs import EvaluationCharts
from glassboost_app.report.webpage import HALF, Html, figure
from glassboost_app.report_options import ReportOptions
from glassboost_app.state.model_steps import rows_inside_filter

if TYPE_CHECKING:
    from glassboost.tuning import Elimination

SUBSETS = {"test": "Test", "validation": "Validation", "train": "Training", "other": "Other"}
MOST_CLASSES = 3
ROW_HEIGHT = 26  # pixels, in a chart with a row for each column or segment


@dataclass(frozen=True)
class Alternatives:
    """What the user has tried besides the model, and wants in its report."""

    rival: "tuple[str, gb.Model] | None" = None  # another model, after its name
    elimination: "Elimination | None" = None


class ReportSubject:
    """A model with its tables' rows sorted and evaluated, which every section of a report draws on."""

    def __init__(
        self,
        model: "gb.Model",
        readings: Mapping[str, Reading],
        dataset: "gb.Dataset | None",
        charts: ChartProcess,
        options: ReportOptions,
        alternatives: Alternatives | None = None,
    ) -> None:
        self.readings, self._charts, self.options = readings, charts, options
        self.dataset, self.alternatives = dataset, alternatives or Alternatives()
        self.rows = gb.split_rows(model, *(each.frame for each in readings.values()), dataset=dataset)
        self.judged = {name: gb.evaluate(model, rows) for name, rows in self.rows.items()}
        # The charts are of the rows that say most about new data.
        name = next(name for name in ("test", "validation", "other", "train") if name in self.rows)
        self.focus = self.rows[name]
        self.evaluation: Evaluation = self.judged[name]
        # The rows that a final model held out are scored and explained by its judged model.
        self.model, self.final = self.evaluation.model, model if model.is_refitted else None
        self.figures = EvaluationCharts(self.evaluation, self.focus.noun)

    def draw(self, kind: str, *arguments: Any, size: tuple[int, int] = HALF) -> Html:
        """Draw a chart of this kind in the chart process, and return it as an HTML figure."""
        return figure(*self._charts.picture(kind, size, arguments), size)

    @cached_property
    def outputs(self) -> list[int]:
        """The outputs to explain: the only one, the middle quantile or, of many classes, the commonest."""
        if self.model.outputs == 1 or self.model.quantiles:
            return [self.model.loss.main_output]
        return np.argsort(-self.evaluation.confusion().sum(axis=1).to_numpy())[:MOST_CLASSES].tolist()

    @cached_property
    def simple_rivals(self) -> tuple[dict[str, Comparison], str]:
        """The comparisons with the baseline and the challenger; and what that is, or why there is none."""
        if self.focus.name == "train":
            return {}, "No rows were held out, so it is not known whether something simpler would do as well."
        try:
            challenger = gb.train_challenger(self.model, self.rows)
        except gb.DataError as error:
            return simple_comparisons(self.model, self.focus, None), str(error)
        return simple_comparisons(self.model, self.focus, challenger), challenger.about

    def file(self, rows: KnownRows) -> str:
        """Return the name of the file that these rows are from."""
        names = [name for name, reading in self.readings.items() if reading.frame is rows.table]
        return names[0] if names else "the other tables"

    @property
    def described(self) -> KnownRows:
        """The rows whose table the report describes: the training rows, if they were given."""
        return self.rows.get("train", self.focus)

    @cached_property
    def description(self) -> Description:
        """The summary of that table, with the columns that the model does not use marked as ignored.

        It has the formulas too. Of a table that the model knows, it covers the rows that meet the filters.
        """
        frame, roles = self.model.with_formulas(self.described.table), self.model.task.roles
        if self.model.where and self.described.name != "other":
            frame = frame.iloc[rows_inside_filter(self.model, frame)]
        used = in_use(frame, self.model.schema.names, roles).columns
        absent: dict[str, Any] = {role: None for role in ROLES[1:] if getattr(roles, role) not in used}
        places = match(list(frame.columns), list(used))
        ignored = tuple(name for name, at in zip(frame.columns, places, strict=True) if at < 0)
        roles = replace(roles, **absent, ignored=ignored, keep=())
        return gb.describe(frame, roles, loss=self.model.loss.name)

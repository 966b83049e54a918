"""Descriptions of the evaluation charts: their data, titles and captions.

This module loads no Qt, so the report can pass its results to another process. `CurveChart` draws them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from glassboost.evaluation import learning_curves
from glassboost.explain import Scale
from glassboost_app import text

if TYPE_CHECKING:
    import glassboost as gb
    from glassboost.evaluation import Evaluation

Span = tuple[float, float]
UNIT, PERCENT = (0.0, 1.0), (0.0, 100.0)
_RISKS = {"highest": "up", "high": "warning", "low": "run5", "lowest": "down"}


@dataclass(frozen=True)
class Series:
    """One line, set of dots or set of bars in a chart."""

    name: str  # empty for one that the legend leaves out
    x: Any  # for bars, their edges
    y: Any
    style: Literal["line", "dashed", "marked", "dots", "bars"] = "line"
    color: str = "accent"
    rows: Any = None  # where each dot is a row, its position in the table
    intervals: tuple[Any, Any] | None = None  # the low and the high y of a bar through each point
    details: tuple[str, ...] = ()  # a further line for each point's tooltip


@dataclass(frozen=True)
class ChartSpec:
    """A description of a chart with two axes. `table` is what is saved as CSV."""

    title: str
    caption: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_span: Span | None = None  # by default, that of the data
    y_span: Span | None = None
    mark: tuple[float, float, str] | None = None  # a highlighted point: x, y and its label
    rule: float | None = None  # the x of a vertical line
    table: pd.DataFrame | None = None


def _baseline(x: Any, y: Any, name: str = "baseline") -> Series:
    """Return the dashed line of a model that ignores the columns."""
    return Series(name, x, y, "dashed", "train")


def _ideal(x: Any, y: Any, name: str = "perfect") -> Series:
    """Return the dashed line of a perfect model."""
    return Series(name, x, y, "dashed", "validation")


def _ends(values: Any) -> list[float]:
    return [values.min(), values.max()]


def _edges(table: pd.DataFrame) -> np.ndarray:
    """Return a histogram's bin edges."""
    return np.append(table["from"], table["to"].iloc[-1])


def loss_chart(model: "gb.Model", round: int, name: str = "") -> tuple[Any, ...]:
    """Return the arguments of `LossChart.show_losses` for a model's history. `name` is its run's name."""
    history, curves = model.history, learning_curves(model)
    train, validation = curves["train_loss"], curves.get("validation_loss")
    rows = f"{history.train_rows:,} training"
    rows += f" and {history.validation_rows:,} validation" * bool(validation)
    caption = f"{name} · " * bool(name) + f"{train.metric.label} by round, on {rows} rows"
    caption += ", weighted" * bool(model.task.roles.weight)
    return (
        train.values,
        validation and validation.values,
        round,
        None if model.bag else history.best_round,
        caption,
    )


class EvaluationCharts:
    """A builder of the `ChartSpec` for each view of an evaluation.

    The view "roc" is built by the method `_roc` from that view's table, and so on. `noun` is what captions
    call one of the rows, such as "test row". `output` is the class shown, if there are many.
    """

    def __init__(self, evaluation: "Evaluation", noun: str, output: int = 0) -> None:
        self._evaluation, self._output, self._model = evaluation, output, evaluation.model
        self._task, self._class = self._model.loss.task, Scale(self._model, output).towards
        self.rows = text.count(len(evaluation.part), noun) + ", weighted" * (
            evaluation.part.weight is not None
        )

    def of(self, view: str) -> ChartSpec:
        """Return the chart of a view, with a caption that says which rows it is about."""
        table = self._evaluation.view(view, self._output)
        draw: Callable[[pd.DataFrame], ChartSpec] = getattr(self, f"_{view}")
        figure = draw(table)
        against = f"{self._class} against the rest" if self._task == "multiclass" else ""
        caption = " · ".join(filter(None, [against, figure.caption, self.rows]))
        return replace(figure, caption=caption, table=table)

    def confusion(self) -> tuple[pd.DataFrame, str]:
        """Return the confusion matrix and its caption."""
        cutoff = f"At cut-off {text.number(self._model.cutoff)} · " * (self._task == "binary")
        return self._evaluation.confusion(), cutoff + self.rows

    def by_cutoff(self, cheapest: float) -> tuple[ChartSpec, ChartSpec]:
        """Return two charts against the cut-off: the cost, and the precision and recall."""
        whole, costs = self._evaluation.cutoffs(), self._model.costs or (1, 1)
        table = whole[::4]  # it is redrawn at every step of the slider
        x, across = table.cutoff, f"Cut-off: the probability of {self._class} above which a row is flagged"
        least = self._evaluation.cutoffs(cheapest).cost[0]
        trivial = self._evaluation.cutoffs(0 if self._evaluation.baseline_flags else 1).cost[0]
        cost = ChartSpec(
            "Cost",
            f"A false alarm costs {text.number(costs[0])}, a miss {text.number(costs[1])} · {self.rows}",
            across,
            "Cost per row",
            (Series("model", x, table.cost), _baseline(_ends(x), [trivial] * 2)),
            y_span=(0, min(table.cost.max(), 2.5 * trivial) or 1),
            mark=(cheapest, least, f"cheapest: {text.number(cheapest)}"),
        )
        colors = {"precision": "accent", "recall": "validation", "flagged": "train"}
        lines = tuple(Series(name, x, 100 * table[name], color=color) for name, color in colors.items())
        rates = ChartSpec("Precision and recall", self.rows, across, "%", lines, y_span=PERCENT)
        shared: dict[str, Any] = {"rule": self._model.cutoff, "table": whole}
        return replace(cost, **shared), replace(rates, **shared)

    def _at_cutoff(self, x: str, y: str, scale: float = 1) -> tuple[float, float, str] | None:
        """Return the point to mark at a binary model's cut-off. `x` and `y` name two rates."""
        if self._task != "binary":
            return None
        point = self._evaluation.cutoffs(self._model.cutoff).iloc[0]
        return scale * point[x], scale * point[y], f"cut-off {text.number(self._model.cutoff)}"

    def _roc(self, table: pd.DataFrame) -> ChartSpec:
        lines = Series("model", table.false_positive_rate, table.recall), _baseline(UNIT, UNIT)
        mark = self._at_cutoff("false_positive_rate", "recall")
        return ChartSpec(
            "ROC", "", "False positive rate", f"Recall of {self._class}", lines, UNIT, UNIT, mark
        )

    def _precision_recall(self, table: pd.DataFrame) -> ChartSpec:
        # A level's precision holds for all the recall that it adds.
        steps = np.repeat(np.append(0, table.recall), 2)[1:-1], np.repeat(table.precision, 2)
        lines = Series("model", *steps), _baseline(UNIT, [table.base_rate[0]] * 2)
        mark = self._at_cutoff("recall", "precision")
        return ChartSpec(
            "Precision-recall", "", f"Recall of {self._class}", "Precision", lines, UNIT, UNIT, mark
        )

    def _calibration(self, table: pd.DataFrame) -> ChartSpec:
        model, exposure = self._model, self._model.task.roles.exposure
        x, y = f"Predicted probability of {self._class}", f"Actual share of {self._class}"
        if self._task == "survival":
            x, y = "Predicted hazard ratio", "Observed hazard ratio"
        elif model.loss.solves_leaves:
            x, y = (f"{side} {model.loss.statistic} of {model.target}" for side in ("Predicted", "Actual"))
        elif self._class is None:
            unit = model.target + f" per unit of {exposure}" * bool(exposure)
            x, y = f"Mean predicted {unit}", f"Mean actual {unit}"
        ends = _ends(table[["predicted", "actual"]].stack())
        points = Series("model", table.predicted, table.actual, "marked")
        caption = f"{text.count(len(table), 'bin')} of the prediction"
        if "positives" in table:
            counts = (f"{each.positives:,} of {text.count(each.rows, 'row')}" for each in table.itertuples())
            points = replace(points, intervals=(table.low, table.high), details=tuple(counts))
            caption += ", with 95% intervals"
        lines = (
            points,
            _baseline(ends, [table.baseline.mean()] * 2),
            _ideal(ends, ends),
        )
        return ChartSpec("Calibration", caption, x, y, lines)

    def _gains(self, table: pd.DataFrame) -> ChartSpec:
        lines = (
            Series("model", 100 * table.flagged, 100 * table.recall),
            _baseline(PERCENT, PERCENT),
            _ideal([0, 100 * table.base_rate[0], 100], [0, 100, 100]),
        )
        x, y = "% of rows, from the highest probability down", f"% of {self._class} found"
        return ChartSpec(
            "Gains", "", x, y, lines, PERCENT, PERCENT, self._at_cutoff("flagged", "recall", 100)
        )

    def _lift(self, table: pd.DataFrame) -> ChartSpec:
        lines = Series("model", 100 * table.flagged, table.lift), _baseline(PERCENT, (1, 1))
        x, y = "% of rows, from the highest probability down", f"Times as many {self._class} as at random"
        mark = (10, table.lift[9], f"top 10%: {text.number(table.lift[9], 3)}×")
        return ChartSpec("Lift", "", x, y, lines, PERCENT, (0, max(1.2, table.lift.max())), mark)

    def _class_series(self, x: Any, table: pd.DataFrame, style: Any) -> tuple[Series, ...]:
        """Return a series for the negative class and one for the positive, in percent."""
        other = "the rest" if self._task == "multiclass" else str(self._model.task.numbered[0])
        return (
            Series(other, x, 100 * table.negative, style, "down"),
            Series(str(self._class), x, 100 * table.positive, style, "up"),
        )

    def _ks(self, table: pd.DataFrame) -> ChartSpec:
        widest = table.iloc[table.gap.fillna(0).argmax()]
        gap = Series("", [widest.probability] * 2, 100 * widest[["positive", "negative"]], color="muted")
        mark = (widest.probability, gap.y.mean(), f"KS {text.score(widest.gap)}")
        lines = (*self._class_series(table.probability, table, "line"), gap)
        x, y = f"Predicted probability of {self._class}", "% of the class at or below"
        return ChartSpec("KS", "The baseline leaves no gap", x, y, lines, None, PERCENT, mark)

    def _probabilities(self, table: pd.DataFrame) -> ChartSpec:
        x, bars = f"Predicted probability of {self._class}", self._class_series(_edges(table), table, "bars")
        rule = self._model.cutoff if self._task == "binary" else None
        return ChartSpec("Probabilities by class", "", x, "% of the class", bars, rule=rule)

    def _predictions(self, table: pd.DataFrame) -> ChartSpec:
        ends, target = _ends(table.predicted), self._model.target
        lines = [
            Series("row", table.predicted, table.actual, "dots", rows=self._evaluation.dotted_rows),
            self._equality(ends, ends),
        ]
        if self._model.task.roles.exposure is None:
            lines.insert(1, _baseline(ends, [table.baseline[0]] * 2))
        x, y = self._predicted_label, f"Actual {target}"
        return ChartSpec("Predicted against actual", self._sample_note(table), x, y, tuple(lines))

    def _residuals(self, table: pd.DataFrame) -> ChartSpec:
        ends = _ends(table.predicted)
        lines = (
            Series("row", table.predicted, table.residual, "dots", rows=self._evaluation.dotted_rows),
            self._equality(ends, (0, 0)),
        )
        x, y = self._predicted_label, self._residual_label
        return ChartSpec("Residuals", self._sample_note(table), x, y, lines)

    @property
    def _predicted_label(self) -> str:
        return f"Predicted {Scale(self._model, self._model.loss.main_output).unit}"

    def _equality(self, x: Any, y: Any) -> Series:
        """Return the line where target and prediction are equal, which a quantile does not aim at."""
        return _ideal(x, y, "equal" if self._model.loss.name == "quantile" else "perfect")

    def _sample_note(self, table: pd.DataFrame) -> str:
        return f"A sample of {len(table):,}" if len(table) < len(self._evaluation.part) else ""

    @property
    def _residual_label(self) -> str:
        return "Pearson residual" if self._task == "count" else f"Actual less predicted {self._model.target}"

    def _spread(self, table: pd.DataFrame) -> ChartSpec:
        bars = self._both_bars(table)
        return ChartSpec("Spread of the residuals", "", self._residual_label, "% of rows", bars)

    def _both_bars(self, table: pd.DataFrame) -> tuple[Series, ...]:
        colors = {"baseline": "train", "model": "accent"}
        return tuple(Series(name, _edges(table), 100 * table[name], "bars", c) for name, c in colors.items())

    def _lorenz(self, table: pd.DataFrame) -> ChartSpec:
        lines = Series("model", 100 * table.exposure, 100 * table.outcome), _baseline(PERCENT, PERCENT)
        size, is_count = self._model.task.roles.exposure or "rows", self._task == "count"
        x = f"% of {size}, from the highest predicted {'rate' if is_count else 'risk'} down"
        y = f"% of {self._model.target if is_count else 'events'} found"
        return ChartSpec("Gains", "The Lorenz curve" * is_count, x, y, lines, PERCENT, PERCENT)

    def _by_place(self, table: pd.DataFrame) -> tuple[Series, ...]:
        return Series("model", table.place, table.model, "marked"), _baseline(table.place, table.baseline)

    def _ndcg(self, table: pd.DataFrame) -> ChartSpec:
        return ChartSpec("NDCG by depth", "", "Places counted", "NDCG", self._by_place(table), y_span=UNIT)

    def _relevance(self, table: pd.DataFrame) -> ChartSpec:
        lines = (*self._by_place(table), _ideal(table.place, table.ideal))
        return ChartSpec("Relevance by place", "", "Place in its query", f"Mean {self._model.target}", lines)

    def _queries(self, table: pd.DataFrame) -> ChartSpec:
        return ChartSpec("NDCG by query", "", "NDCG@10", "% of queries", self._both_bars(table))

    def _grades(self, table: pd.DataFrame) -> ChartSpec:
        x = table.relevance
        lines = (
            Series("median", x, table["median"], "marked"),
            Series("quartiles", x, table.lower_quartile, "dashed", "heat"),
            Series("", x, table.upper_quartile, "dashed", "heat"),
            _baseline(_ends(x), (0, 0)),
        )
        return ChartSpec("Score by relevance", "", self._model.target, "Score, less its query's mean", lines)

    def _survival(self, table: pd.DataFrame) -> ChartSpec:
        def steps(name: str) -> tuple[Any, Any]:
            return np.repeat(table.time, 2)[1:], np.repeat(100 * table[name], 2)[:-1]

        lines = [Series(name, *steps(name), color=color) for name, color in _RISKS.items() if name in table]
        caption, series = "Kaplan-Meier, in quarters", (*lines, _baseline(*steps("all"), "all"))
        return ChartSpec("Survival by risk", caption, self._model.target, "% with no event yet", series)

    def _auc_by_time(self, table: pd.DataFrame) -> ChartSpec:
        lines = Series("model", table.time, table.auc, "marked"), _baseline(_ends(table.time), (0.5, 0.5))
        span = (min(0.45, table.auc.min()), 1)
        return ChartSpec(
            "AUC over time", "", self._model.target, "AUC for an event by then", lines, y_span=span
        )

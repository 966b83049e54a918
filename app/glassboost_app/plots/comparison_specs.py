"""Descriptions of the charts that set models side by side. Like `specs`, this module loads no Qt."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glassboost.explain import Scale
from glassboost_app import comparison_words, text
from glassboost_app.plots.specs import PERCENT, UNIT, ChartSpec, Series, Span

if TYPE_CHECKING:
    from glassboost.evaluation import Comparison
    from glassboost.tuning import Elimination

COLORS = ("accent", "up")
# For each view: its title, the columns and the titles of its two axes, and their span if that is fixed.
_VIEWS: dict[str, tuple[str, str, str, str, str, Span | None]] = {
    "roc": ("ROC", "false_positive_rate", "recall", "False positive rate", "Recall of {what}", UNIT),
    "precision_recall": ("Precision-recall", "recall", "precision", "Recall of {what}", "Precision", UNIT),
    "calibration": ("Calibration", "predicted", "actual", "Predicted {expected}", "Actual {amount}", None),
    "errors": ("Errors", "error", "share", "Size of the error in {what}", "% of rows within it", None),
    "lorenz": ("Gains", "exposure", "outcome", "% of {size}, highest risk first", "% found", PERCENT),
    "ndcg": ("NDCG by depth", "place", "model", "Places counted", "NDCG", None),
    "relevance": ("Relevance by place", "place", "model", "Place in its query", "Mean {what}", None),
    "auc_by_time": ("AUC over time", "time", "auc", "{what}", "AUC for an event by then", None),
}


def overlays(comparison: "Comparison", output: int = 0, colors: tuple[str, str] = COLORS) -> list[ChartSpec]:
    """Return a chart for each view of a comparison, with both models' curves."""
    return [_overlay(comparison, view, output, colors) for view in comparison.view_names]


def _overlay(comparison: "Comparison", view: str, output: int, colors: tuple[str, str]) -> ChartSpec:
    title, across, up, *labels, span = _VIEWS[view]
    model, tables = comparison.model, comparison.view(view, output)
    what = model.target if model.classes is None else Scale(model, output).towards
    exposure = model.task.roles.exposure if comparison.loss.task == "count" else None
    amount = (
        f"{what}{f' per unit of {exposure}' * bool(exposure)}"
        if model.classes is None
        else f"share of {what}"
    )
    expected = amount if model.classes is None else f"probability of {what}"
    x_label, y_label = (
        str(each).format(what=what, amount=amount, expected=expected, size=exposure or "rows")
        for each in labels
    )
    names = [name.removeprefix("the ").removeprefix("linear ") for name in comparison.names]
    series = []
    for name, table, color in zip(names, tables, colors, strict=True):
        x, y = (
            table[column] * (100 if label[0] == "%" else 1)
            for column, label in zip((across, up), map(str, labels), strict=True)
        )
        if view == "precision_recall":  # a level's precision holds for all the recall that it adds
            x, y = np.repeat(np.append(0, x), 2)[1:-1], np.repeat(y, 2)
        series.append(Series(name, x, y, "marked" if len(table) <= 20 and not span else "line", color))
    if view in ("roc", "lorenz", "calibration"):
        ends: Any = span or pd.concat(tables)[[across, up]].stack().agg(["min", "max"]).to_numpy()
        series.append(Series("", ends, ends, "dashed", "train"))
    caption = f"{what} against the rest · " * (model.loss.task == "multiclass") + comparison_words.rows_of(
        comparison
    )
    both = pd.concat([table[[across, up]].assign(of=name) for name, table in zip(names, tables, strict=True)])
    return ChartSpec(title, caption, x_label, y_label, tuple(series), span, span, table=both)


def elimination_chart(elimination: "Elimination") -> ChartSpec:
    """Return the chart of the score against the number of columns, with a ring at the chosen step."""
    table, chosen = elimination.table(), elimination.chosen
    label, sizes = comparison_words.label_of(elimination.score), table["columns"]
    series = (
        Series("score", sizes, table.score, "marked"),
        Series("best", [sizes.min(), sizes.max()], [elimination.best.score] * 2, "dashed", "train"),
    )
    return ChartSpec(
        f"{label} by number of columns",
        f"On {comparison_words.judged_on(elimination)} · the ring marks the smallest model that is as good",
        "Columns",
        label,
        series,
        mark=(len(chosen.columns), chosen.score, text.count(len(chosen.columns), "column")),
        table=table.assign(dropped=table.dropped.str.join(", ")),
    )

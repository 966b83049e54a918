"""The views that a lesson can name, each with its chart class and the function that prepares it.

A preparing function runs in a job. It returns a `Fill`: the call that fills the chart on the GUI thread.
"""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from glassboost import SettingError
from glassboost.teaching import FACTS, LessonView, Trial, facts, studies
from glassboost.training import SplitOption
from glassboost_app.panels.learn import drawings, view_curves, view_tables
from glassboost_app.panels.learn.algorithm import algorithm
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.importance import Measure
from glassboost_app.plots.learn.points import PointsChart
from glassboost_app.plots.learn.pseudocode import PseudocodeChart
from glassboost_app.plots.learn.scatter import Drawing, ScatterChart
from glassboost_app.plots.learn.table import TableChart, TableSpec
from glassboost_app.plots.learn.thumbnails import Thumbnails
from glassboost_app.plots.learn.variants import (
    BarsChart,
    BriefNodeMathChart,
    CloseCurvesChart,
    Curves,
    CurvesChart,
    MeasuresChart,
    TitledGainChart,
    TitledLossChart,
    TitledWaterfallChart,
)
from glassboost_app.plots.split_candidates import SplitCandidatesChart
from glassboost_app.plots.tree import TreeChart, format_tree
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.state.step_result import ViewInputs

Fill = Callable[[Any], object]
THUMBNAIL_GRID = 32


def _named(inputs: ViewInputs, fill: Fill) -> Fill:
    """Wrap the fill of a chart that sets its own title, so that the title names the model."""

    def fill_and_name(chart: Chart) -> None:
        fill(chart)
        chart.retitle(inputs.titled(chart.title.text()))

    return fill_and_name


def _drawn(draw: Callable[[ViewInputs], Drawing]) -> Callable[[ViewInputs], Fill]:
    """Turn a function from `drawings` into a preparing function."""
    return lambda inputs: methodcaller("show_drawing", draw(inputs))


def _tabled(tabulate: Callable[[ViewInputs], TableSpec]) -> Callable[[ViewInputs], Fill]:
    """Turn a function from `view_tables` into a preparing function."""
    return lambda inputs: methodcaller("show_table", tabulate(inputs))


def _curved(trace: Callable[[ViewInputs], Curves]) -> Callable[[ViewInputs], Fill]:
    """Turn a function from `view_curves` into a preparing function."""
    return lambda inputs: methodcaller("show_named", trace(inputs))


def _with(fill: Fill, **attributes: Any) -> Fill:
    """Wrap a fill, so that it first sets some attributes of the chart."""

    def set_and_fill(chart: Chart) -> None:
        for name, value in attributes.items():
            setattr(chart, name, value)
        fill(chart)

    return set_and_fill


def _fit(inputs: ViewInputs) -> Fill:
    return methodcaller("show_points", inputs.trial.toy, drawings.fit(inputs))


def _additions(trial: Trial) -> np.ndarray:
    """Return what each tree adds to the raw score on a small grid, for the thumbnails."""
    is_square = "plane" in trial.toy.traits
    added = np.diff(trial.staged(studies.grid(trial.toy, THUMBNAIL_GRID * (2 - is_square))), axis=0).round(9)
    return added.reshape(len(added), *[THUMBNAIL_GRID, THUMBNAIL_GRID] if is_square else [-1])


def _sum(inputs: ViewInputs) -> Fill:
    model, added = inputs.trial.model.up_to(inputs.trial.rounds), inputs.trial.keep(_additions)
    return _named(inputs, methodcaller("show_sum", model, inputs.round, added, "what each tree adds to F"))


def _tree(inputs: ViewInputs) -> Fill:
    tree, unit = TreeLayout(inputs.trial.next_tree(inputs.round).nodes), inputs.trial.loss.raw_unit or "y"

    def fill(chart: TreeChart) -> None:
        chart.show_tree(tree, inputs.titled(f"Tree {inputs.round + 1}"), unit, inputs.node or None)
        chart.caption.setText(format_tree(tree, "", unit))

    return fill


def _working(inputs: ViewInputs) -> Fill:
    found, tree = inputs.inspection, inputs.trial.next_tree(inputs.round)
    unit = inputs.trial.loss.raw_unit or "prediction"
    fill = methodcaller("show_node", tree, found.node, found, unit)
    has_missing = bool(inputs.trial.toy.train.isna().any(axis=None))
    return _named(inputs, _with(fill, names_penalties=inputs.has_penalties, names_missing_side=has_missing))


def _option(inputs: ViewInputs) -> SplitOption:
    """Return the best split of the selected column or, by default, of the node."""
    found = inputs.inspection
    option = next(
        (each for each in found.options if each.column == inputs.column), found.chosen or found.rejected_split
    )
    if option is None:
        raise SettingError("No cut of this leaf's rows lowers the loss.")
    return option


def _gains(inputs: ViewInputs) -> Fill:
    found, option = inputs.inspection, _option(inputs)
    fill = methodcaller("show_option", option, found.is_symmetric, found.settings.gamma)
    what = "Threshold on" if option.curve.labels is None else "Categories of"
    return _named(inputs, _with(fill, x_title=f"{what} {option.rule.subject}"))


def _rivals(inputs: ViewInputs) -> Fill:
    return _named(inputs, methodcaller("show_options", inputs.inspection, _option(inputs)))


def _loss(inputs: ViewInputs) -> Fill:
    trial = inputs.trial
    train, fresh = (*trial.curves, None)[:2]
    caption = "Mean over the training rows" if fresh is None else "Validation is on fresh rows"
    fill = methodcaller("show_losses", train, fresh, inputs.round, trial.best_round, caption)
    return _named(inputs, _with(fill, y_title=view_curves.loss_name(trial)))


def _waterfall(inputs: ViewInputs) -> Fill:
    trial, fall = inputs.trial, studies.waterfall(inputs.trial, inputs.round)
    title = inputs.titled(f"Waterfall of row {trial.chosen_row + 1:,}")
    fill = methodcaller(
        "show_waterfall", fall, None, (), "", title, f"SHAP values {drawings.after(inputs.round)}"
    )
    return _with(fill, x_title=f"Raw score F, in {fall.scale.raw_unit}")


def _bars(inputs: ViewInputs) -> Fill:
    bars = [
        (name or "model", float(facts.find(inputs.subject, trial, inputs.wanted_round)), inputs.colors[name])
        for name, trial in inputs.trials.items()
    ]
    if not (known := [bar for bar in bars if np.isfinite(bar[1])]):
        raise SettingError(f"{FACTS[inputs.subject].help}: there is none to show for these rows.")
    when = (
        "over the whole run"
        if inputs.subject in facts.WHOLE_RUN_FACTS
        else drawings.after(inputs.wanted_round)
    )
    return methodcaller("show_bars", FACTS[inputs.subject].help, when.capitalize(), known)


def _importance(is_whole: bool, inputs: ViewInputs) -> Fill:
    measures = {
        "gain": Measure("Gain", "summed", "train"),
        "splits": Measure("Splits", "counted", "train"),
    }
    if is_whole:
        measures["permutation"] = Measure("Permutation", "rise in loss", "validation")
        measures["shap"] = Measure("SHAP", "mean size", "accent")
    values = studies.importance(inputs.trial, inputs.round, is_whole)[list(measures)]
    caption = drawings.after(inputs.round).capitalize()
    return methodcaller("show_importances", values, measures, inputs.titled("Importance"), caption)


CHARTS: dict[str, tuple[Callable[[], Chart], Callable[[ViewInputs], Fill]]] = {
    "fit": (PointsChart, _fit),
    "residuals": (ScatterChart, _drawn(drawings.residuals)),
    "table": (TableChart, _tabled(view_tables.worksheet)),
    "sum": (Thumbnails, _sum),
    "tree": (TreeChart, _tree),
    "working": (BriefNodeMathChart, _working),
    "gains": (TitledGainChart, _gains),
    "rivals": (SplitCandidatesChart, _rivals),
    "parabola": (ScatterChart, _drawn(drawings.parabola)),
    "pull": (ScatterChart, _drawn(drawings.pull)),
    "loss": (TitledLossChart, _loss),
    "train_loss": (CurvesChart, _curved(partial(view_curves.losses, False))),
    "fresh_loss": (CurvesChart, _curved(partial(view_curves.losses, True))),
    "refits": (ScatterChart, _drawn(drawings.refits)),
    "bias_variance": (CloseCurvesChart, _curved(view_curves.bias_variance)),
    "bars": (BarsChart, _bars),
    "bundles": (TableChart, _tabled(view_tables.bundles)),
    "statistics": (TableChart, _tabled(view_tables.statistics)),
    "leak": (ScatterChart, _drawn(drawings.leak)),
    "gain_importance": (MeasuresChart, partial(_importance, False)),
    "importance": (MeasuresChart, partial(_importance, True)),
    "taylor": (ScatterChart, _drawn(drawings.taylor)),
    "leaves": (TableChart, _tabled(view_tables.leaves)),
    "algorithm": (PseudocodeChart, algorithm),
    "samples": (TableChart, _tabled(view_tables.samples)),
    "bag": (ScatterChart, _drawn(drawings.bag)),
    "out_of_bag": (CurvesChart, _curved(view_curves.out_of_bag)),
    "shift": (CurvesChart, _curved(view_curves.shift)),
    "supports": (ScatterChart, _drawn(drawings.supports)),
    "predictions": (TableChart, _tabled(view_tables.predictions)),
    "coalitions": (TableChart, _tabled(view_tables.coalitions)),
    "orders": (TableChart, _tabled(view_tables.orders)),
    "waterfall": (TitledWaterfallChart, _waterfall),
    "holdout": (ScatterChart, _drawn(drawings.holdout)),
    "holdout_loss": (CurvesChart, _curved(view_curves.holdout_losses)),
    "linear": (ScatterChart, _drawn(partial(drawings.baseline, studies.linear_model))),
    "network": (ScatterChart, _drawn(partial(drawings.baseline, studies.network))),
}


def prepare(view: LessonView, inputs: ViewInputs) -> Fill:
    """Compute what a view shows, and return the call that fills its chart."""
    return CHARTS[view.kind][1](inputs)

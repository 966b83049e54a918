"""The views that a lesson can name, each with its chart class and the function that prepares it.

A preparing function runs in a job. It returns a `Fill`: the call that fills the chart on the GUI thread.
"""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from glassboost import SettingError
from glassboost.teaching import CATEGORY, FACTS, LessonView, Trial, facts, studies
from glassboost.training import SplitOption
from glassboost_app import text
from glassboost_app.panels.learn import drawings
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.gain_curve import GainCurveChart
from glassboost_app.plots.importance import Measure
from glassboost_app.plots.learn.points import PointsChart
from glassboost_app.plots.learn.scatter import Drawing, ScatterChart
from glassboost_app.plots.learn.table import TableChart, TableSpec
from glassboost_app.plots.learn.thumbnails import Thumbnails
from glassboost_app.plots.learn.variants import (
    BarsChart,
    BriefNodeMathChart,
    CloseCurvesChart,
    CurvesChart,
    MeasuresChart,
)
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.run_curves import RunCurve
from glassboost_app.plots.split_candidates import SplitCandidatesChart
from glassboost_app.plots.tree import TreeChart, format_tree
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.state.step_result import ViewInputs

Fill = Callable[[Any], object]
THUMBNAIL_GRID = 32
BUNDLED_ROWS = 8


def _named(inputs: ViewInputs, fill: Fill) -> Fill:
    """Wrap the fill of a chart that sets its own title, so that the title names the model."""

    def fill_and_name(chart: Chart) -> None:
        fill(chart)
        chart.retitle(inputs.titled(chart.title.text()))

    return fill_and_name


def _drawn(draw: Callable[[ViewInputs], Drawing]) -> Callable[[ViewInputs], Fill]:
    """Turn a function from `drawings` into a preparing function."""
    return lambda inputs: methodcaller("show_drawing", draw(inputs))


def _fit(inputs: ViewInputs) -> Fill:
    return methodcaller("show_points", inputs.trial.toy, drawings.fit(inputs))


def _table(inputs: ViewInputs) -> Fill:
    rate = text.number(inputs.trial.settings.learning_rate)
    caption = f"new F = F + {rate} × leaf · click an x or a y to change it"
    colors = {"leaf": "sign", "new F": "accent_text"}
    title, worked = inputs.titled(f"Round {inputs.round + 1}, by hand"), inputs.trial.worksheet(inputs.round)
    return methodcaller("show_table", TableSpec(title, caption, worked, colors, inputs.trial.toy))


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
    return _named(inputs, methodcaller("show_node", tree, found.node, found, unit))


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
    found = inputs.inspection
    return _named(
        inputs, methodcaller("show_option", _option(inputs), found.is_symmetric, found.settings.gamma)
    )


def _rivals(inputs: ViewInputs) -> Fill:
    return _named(inputs, methodcaller("show_options", inputs.inspection, _option(inputs)))


def _loss_name(trial: Trial) -> str:
    return "Half squared error" if trial.loss.name == "squared_error" else trial.loss.label


def _loss(inputs: ViewInputs) -> Fill:
    trial = inputs.trial
    train, fresh = (*trial.curves, None)[:2]
    caption = f"{_loss_name(trial)} by round" + " · validation is on fresh rows" * (fresh is not None)
    return _named(inputs, methodcaller("show_losses", train, fresh, inputs.round, trial.best_round, caption))


def _losses(on_fresh_rows: bool, inputs: ViewInputs) -> Fill:
    """Prepare every model's loss curve on the training rows or on fresh rows."""
    curves = [
        RunCurve(
            name or "model",
            inputs.colors[name],
            each.curves[on_fresh_rows],
            each.best_round if on_fresh_rows else None,
            None,
            True,
        )
        for name, each in inputs.trials.items()
    ]
    labels = " or ".join(dict.fromkeys(map(_loss_name, inputs.trials.values())))
    caption = f"{labels} by round" + " · ○ best" * on_fresh_rows
    title = "Loss on fresh rows" if on_fresh_rows else "Training loss"
    return methodcaller("show_named", title, caption, curves, inputs.wanted_round)


def _bias_variance(inputs: ViewInputs) -> Fill:
    found = inputs.trial.keep(studies.refits)
    total = found.bias + found.variance
    curves = [
        RunCurve("sum", "train", total, int(total.argmin()), None, False),
        RunCurve("bias²", "run3", found.bias, None, None, True),
        RunCurve("variance", "run1", found.variance, None, None, True),
    ]
    caption = f"Squared error against the truth by round, over {len(found.fits)} draws"
    return methodcaller("show_named", inputs.titled("Bias and variance"), caption, curves, inputs.round)


def _bars(inputs: ViewInputs) -> Fill:
    bars = [
        (name or "model", float(facts.find(inputs.subject, trial, inputs.wanted_round)), inputs.colors[name])
        for name, trial in inputs.trials.items()
    ]
    if not (known := [bar for bar in bars if np.isfinite(bar[1])]):
        raise SettingError(f"{FACTS[inputs.subject].help}: there is none to show for these rows.")
    return methodcaller(
        "show_bars", FACTS[inputs.subject].help, drawings.after(inputs.wanted_round).capitalize(), known
    )


def _bundles(inputs: ViewInputs) -> Fill:
    found, rows = studies.bundles(inputs.trial), inputs.trial.toy.train.drop(columns="y")
    packed = {f"byte {at + 1}": found.values[:, at] for at, each in enumerate(found.columns) if len(each) > 1}
    colors = dict.fromkeys(rows, "zeros") | dict.fromkeys(packed, "accent_text")
    caption = f"{text.count(rows.shape[1], 'column')} take {text.count(len(found.columns), 'byte')} a row"
    caption += "".join(
        f" · byte {at + 1} holds {len(each)}" for at, each in enumerate(found.columns) if len(each) > 1
    )
    sheet = TableSpec(
        inputs.titled("The first rows"), caption, rows.assign(**packed).head(BUNDLED_ROWS), colors
    )
    return methodcaller("show_table", sheet)


def _statistics(inputs: ViewInputs) -> Fill:
    """Prepare the target statistics of one category: the one whose number of rows is nearest to four."""
    table = inputs.trial.keep(studies.category_statistics)
    shop = (table[CATEGORY].value_counts(sort=False) - 4).abs().idxmin()
    rows, is_leaky = table[table[CATEGORY] == shop], inputs.trial.knobs["leaky"]
    rows = rows.drop(columns="ordered") if is_leaky else rows
    caption = "Its training rows" + ", in the order in which they are met" * (not is_leaky)
    colors = {"leaky" if is_leaky else "ordered": "accent_text"}
    return methodcaller("show_table", TableSpec("One shop", caption, rows, colors))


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
    "table": (TableChart, _table),
    "sum": (Thumbnails, _sum),
    "tree": (TreeChart, _tree),
    "working": (BriefNodeMathChart, _working),
    "gains": (GainCurveChart, _gains),
    "rivals": (SplitCandidatesChart, _rivals),
    "parabola": (ScatterChart, _drawn(drawings.parabola)),
    "pull": (ScatterChart, _drawn(drawings.pull)),
    "loss": (LossChart, _loss),
    "train_loss": (CurvesChart, partial(_losses, False)),
    "fresh_loss": (CurvesChart, partial(_losses, True)),
    "refits": (ScatterChart, _drawn(drawings.refits)),
    "bias_variance": (CloseCurvesChart, _bias_variance),
    "bars": (BarsChart, _bars),
    "bundles": (TableChart, _bundles),
    "statistics": (TableChart, _statistics),
    "leak": (ScatterChart, _drawn(drawings.leak)),
    "gain_importance": (MeasuresChart, partial(_importance, False)),
    "importance": (MeasuresChart, partial(_importance, True)),
}


def prepare(view: LessonView, inputs: ViewInputs) -> Fill:
    """Compute what a view shows, and return the call that fills its chart."""
    return CHARTS[view.kind][1](inputs)

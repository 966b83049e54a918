"""For each view that a lesson can name: its chart, and what to put in it.

A preparer runs in a job. It returns the call that fills the chart, to be made on the GUI thread.
"""

from collections.abc import Callable
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from glassboost import SettingError
from glassboost.teaching import FACTS, Trial, facts, studies
from glassboost.teaching.lesson import LessonView
from glassboost.teaching.statistics import CATEGORY
from glassboost.training.inspection import SplitOption
from glassboost_app import text
from glassboost_app.panels.learn import drawings
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.gain_curve import GainCurveChart
from glassboost_app.plots.importance import Measure
from glassboost_app.plots.learn.compared import (
    BarsChart,
    BriefWorking,
    CloseCurvesChart,
    CurvesChart,
    MeasuresChart,
)
from glassboost_app.plots.learn.points import PointsChart
from glassboost_app.plots.learn.sheet import Sheet, SheetChart
from glassboost_app.plots.learn.sketch import Drawing, Sketch
from glassboost_app.plots.learn.thumbnails import Thumbnails
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.rivals import RivalsChart
from glassboost_app.plots.run_curves import RunCurve
from glassboost_app.plots.tree import TreeChart, spell_tree
from glassboost_app.plots.tree_layout import TreeLayout
from glassboost_app.state.scene import Look

Fill = Callable[[Any], object]
THUMBNAIL_GRID = 32
BUNDLED_ROWS = 8


def _named(look: Look, fill: Fill) -> Fill:
    """For a chart that titles itself: of several models, say whose it is."""

    def fill_and_name(chart: Chart) -> None:
        fill(chart)
        chart.retitle(look.titled(chart.title.text()))

    return fill_and_name


def _drawn(draw: Callable[[Look], Drawing]) -> Callable[[Look], Fill]:
    return lambda look: methodcaller("show_drawing", draw(look))


def _fit(look: Look) -> Fill:
    return methodcaller("show_points", look.trial.toy, drawings.fit(look))


def _table(look: Look) -> Fill:
    rate = text.number(look.trial.settings.learning_rate)
    caption = f"new F = F + {rate} × leaf · click an x or a y to change it"
    colors = {"leaf": "sign", "new F": "accent_text"}
    title, worked = look.titled(f"Round {look.round + 1}, by hand"), look.trial.worksheet(look.round)
    return methodcaller("show_sheet", Sheet(title, caption, worked, colors, look.trial.toy))


def _additions(trial: Trial) -> np.ndarray:
    is_square = "plane" in trial.toy.traits
    added = np.diff(trial.staged(studies.grid(trial.toy, THUMBNAIL_GRID * (2 - is_square))), axis=0).round(9)
    return added.reshape(len(added), *[THUMBNAIL_GRID, THUMBNAIL_GRID] if is_square else [-1])


def _sum(look: Look) -> Fill:
    model, added = look.trial.model.up_to(look.trial.rounds), look.trial.keep(_additions)
    return _named(look, methodcaller("show_sum", model, look.round, added, "what each tree adds to F"))


def _tree(look: Look) -> Fill:
    tree, unit = TreeLayout(look.trial.next_tree(look.round).nodes), look.trial.loss.raw_unit or "y"

    def fill(chart: TreeChart) -> None:
        chart.show_tree(tree, look.titled(f"Tree {look.round + 1}"), unit, look.node or None)
        chart.caption.setText(spell_tree(tree, "", unit))

    return fill


def _working(look: Look) -> Fill:
    found, tree = look.inspection, look.trial.next_tree(look.round)
    unit = look.trial.loss.raw_unit or "prediction"
    return _named(look, methodcaller("show_node", tree, found.node, found, unit))


def _option(look: Look) -> SplitOption:
    found = look.inspection
    option = next((each for each in found.options if each.column == look.column), found.chosen or found.ghost)
    if option is None:
        raise SettingError("No cut of this leaf's rows lowers the loss.")
    return option


def _gains(look: Look) -> Fill:
    found = look.inspection
    return _named(look, methodcaller("show_option", _option(look), found.is_symmetric, found.settings.gamma))


def _rivals(look: Look) -> Fill:
    return _named(look, methodcaller("show_options", look.inspection, _option(look)))


def _loss_name(trial: Trial) -> str:
    return "Half squared error" if trial.loss.name == "squared_error" else trial.loss.label


def _loss(look: Look) -> Fill:
    trial = look.trial
    train, fresh = (*trial.curves, None)[:2]
    caption = f"{_loss_name(trial)} by round" + " · validation is on fresh rows" * (fresh is not None)
    return _named(look, methodcaller("show_losses", train, fresh, look.round, trial.best_round, caption))


def _losses(part: int, look: Look) -> Fill:
    curves = [
        RunCurve(
            name or "model",
            look.colors[name],
            each.curves[part],
            each.best_round if part else None,
            None,
            True,
        )
        for name, each in look.trials.items()
    ]
    labels = " or ".join(dict.fromkeys(map(_loss_name, look.trials.values())))
    caption = f"{labels} by round" + " · ○ best" * part
    title = ("Training loss", "Loss on fresh rows")[part]
    return methodcaller("show_named", title, caption, curves, look.wanted_round)


def _bias_variance(look: Look) -> Fill:
    found = look.trial.keep(studies.refits)
    total = found.bias + found.variance
    curves = [
        RunCurve("sum", "train", total, int(total.argmin()), None, False),
        RunCurve("bias²", "run3", found.bias, None, None, True),
        RunCurve("variance", "run1", found.variance, None, None, True),
    ]
    caption = f"Squared error against the truth by round, over {len(found.fits)} draws"
    return methodcaller("show_named", look.titled("Bias and variance"), caption, curves, look.round)


def _bars(look: Look) -> Fill:
    bars = [
        (name or "model", float(facts.find(look.subject, trial, look.wanted_round)), look.colors[name])
        for name, trial in look.trials.items()
    ]
    if not (known := [bar for bar in bars if np.isfinite(bar[1])]):
        raise SettingError(f"{FACTS[look.subject].help}: there is none to show for these rows.")
    return methodcaller(
        "show_bars", FACTS[look.subject].help, drawings.after(look.wanted_round).capitalize(), known
    )


def _bundles(look: Look) -> Fill:
    found, rows = studies.bundles(look.trial), look.trial.toy.train.drop(columns="y")
    packed = {f"byte {at + 1}": found.values[:, at] for at, each in enumerate(found.columns) if len(each) > 1}
    colors = dict.fromkeys(rows, "zeros") | dict.fromkeys(packed, "accent_text")
    caption = f"{text.count(rows.shape[1], 'column')} take {text.count(len(found.columns), 'byte')} a row"
    caption += "".join(
        f" · byte {at + 1} holds {len(each)}" for at, each in enumerate(found.columns) if len(each) > 1
    )
    sheet = Sheet(look.titled("The first rows"), caption, rows.assign(**packed).head(BUNDLED_ROWS), colors)
    return methodcaller("show_sheet", sheet)


def _statistics(look: Look) -> Fill:
    """Of the first shop that has a handful of rows, or as near to that as any."""
    table = look.trial.keep(studies.category_statistics)
    shop = (table[CATEGORY].value_counts(sort=False) - 4).abs().idxmin()
    rows, is_leaky = table[table[CATEGORY] == shop], look.trial.knobs["leaky"]
    rows = rows.drop(columns="ordered") if is_leaky else rows
    caption = "Its training rows" + ", in the order in which they are met" * (not is_leaky)
    colors = {"leaky" if is_leaky else "ordered": "accent_text"}
    return methodcaller("show_sheet", Sheet("One shop", caption, rows, colors))


def _importance(is_whole: bool, look: Look) -> Fill:
    measures = {
        "gain": Measure("Gain", "summed", "train"),
        "splits": Measure("Splits", "counted", "train"),
    }
    if is_whole:
        measures["permutation"] = Measure("Permutation", "rise in loss", "validation")
        measures["shap"] = Measure("SHAP", "mean size", "accent")
    values = studies.importance(look.trial, look.round, is_whole)[list(measures)]
    caption = drawings.after(look.round).capitalize()
    return methodcaller("show_importances", values, measures, look.titled("Importance"), caption)


CHARTS: dict[str, tuple[Callable[[], Chart], Callable[[Look], Fill]]] = {
    "fit": (PointsChart, _fit),
    "residuals": (Sketch, _drawn(drawings.residuals)),
    "table": (SheetChart, _table),
    "sum": (Thumbnails, _sum),
    "tree": (TreeChart, _tree),
    "working": (BriefWorking, _working),
    "gains": (GainCurveChart, _gains),
    "rivals": (RivalsChart, _rivals),
    "parabola": (Sketch, _drawn(drawings.parabola)),
    "pull": (Sketch, _drawn(drawings.pull)),
    "loss": (LossChart, _loss),
    "train_loss": (CurvesChart, partial(_losses, 0)),
    "fresh_loss": (CurvesChart, partial(_losses, 1)),
    "refits": (Sketch, _drawn(drawings.refits)),
    "bias_variance": (CloseCurvesChart, _bias_variance),
    "bars": (BarsChart, _bars),
    "bundles": (SheetChart, _bundles),
    "statistics": (SheetChart, _statistics),
    "leak": (Sketch, _drawn(drawings.leak)),
    "gain_importance": (MeasuresChart, partial(_importance, False)),
    "importance": (MeasuresChart, partial(_importance, True)),
}


def prepare(view: LessonView, look: Look) -> Fill:
    return CHARTS[view.kind][1](look)

"""Computes the lesson views that are curves by round. This runs in a job, and touches no widget."""

import numpy as np

from glassboost import SettingError
from glassboost.teaching import Trial, studies
from glassboost_app.plots.learn.variants import Curves
from glassboost_app.plots.run_curves import RunCurve
from glassboost_app.state.step_result import ViewInputs


def loss_name(trial: Trial) -> str:
    return "Half squared error" if trial.loss.name == "squared_error" else trial.loss.label


def _curve(name: str, color: str, values: np.ndarray, marks_best: bool = False) -> RunCurve:
    return RunCurve(name, color, values, int(np.nanargmin(values)) if marks_best else None, None, True)


def losses(on_fresh_rows: bool, inputs: ViewInputs) -> Curves:
    """Return every model's loss on the training rows or on fresh rows."""
    curves = [
        _curve(name or "model", inputs.colors[name], each.curves[on_fresh_rows], on_fresh_rows)
        for name, each in inputs.trials.items()
    ]
    unit = " or ".join(dict.fromkeys(map(loss_name, inputs.trials.values())))
    if on_fresh_rows:
        return Curves(
            "Loss on fresh rows", "Mean over rows never seen · ○ best", unit, curves, inputs.wanted_round
        )
    return Curves("Training loss", "Mean over the training rows", unit, curves, inputs.wanted_round)


def bias_variance(inputs: ViewInputs) -> Curves:
    """Return the squared bias, the variance and their sum."""
    found = inputs.trial.keep(studies.refits)
    curves = [
        _curve("sum", "train", found.bias + found.variance, True)._replace(is_selected=False),
        _curve("bias²", "run3", found.bias),
        _curve("variance", "run1", found.variance),
    ]
    caption = f"Against the truth, over {len(found.fits)} draws"
    return Curves(inputs.titled("Bias and variance"), caption, "Squared error", curves, inputs.round)


def out_of_bag(inputs: ViewInputs) -> Curves:
    """Return a bag's loss on the training rows, on the same rows out of the bag, and on any fresh rows."""
    trial, values = inputs.trial, inputs.trial.keep(studies.out_of_bag)
    if np.isnan(values[1:]).all():
        raise SettingError(
            "Every tree sees every row, so none is out of the bag. Set bootstrap or subsample."
        )
    kinds = zip(("training", "fresh"), ("train", "validation"), trial.curves, strict=False)
    curves = [*(_curve(*kind) for kind in kinds), _curve("out-of-bag", "run3", values)]
    caption = "Each row judged by the trees that did not see it"
    return Curves(inputs.titled("Out-of-bag loss"), caption, loss_name(trial), curves, inputs.round)


def shift(inputs: ViewInputs) -> Curves:
    """Return the mean size of the gradients on training and fresh rows, and of any ordered ones."""
    sizes = inputs.trial.keep(studies.gradient_sizes)
    curves = [_curve("training", "train", sizes["train"]), _curve("fresh", "validation", sizes["fresh"])]
    if inputs.trial.settings.ordered_boosting:
        curves.append(_curve("ordered", "run3", sizes["used"]))
    caption = "On rows that the model was fitted to, and on others"
    return Curves(inputs.titled("Size of the gradients"), caption, "Mean |g|", curves, inputs.round)


def holdout_losses(inputs: ViewInputs) -> Curves:
    """Return the loss on fresh rows inside the training rows' range, and on those beyond it."""
    found = inputs.trial.keep(studies.losses_by_range)
    colors = {"inside": "validation", "beyond": "run3"}
    curves = [_curve(name, colors[name], each, True) for name, each in found.items() if not np.isnan(each[0])]
    caption = "Inside the training rows' range of x, and beyond it · ○ best"
    return Curves(inputs.titled("Loss on fresh rows"), caption, loss_name(inputs.trial), curves, inputs.round)

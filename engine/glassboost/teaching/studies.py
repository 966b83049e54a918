"""Longer looks at a trial: the numbers behind one picture each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.explain.importance import importances
from glassboost.teaching import statistics
from glassboost.teaching.shapes import WIDTH
from glassboost.teaching.toys import Toy, make_toy
from glassboost.teaching.trial import Trial, derivatives, mean_losses

REFITS = 12
MOST_REFIT_WORK = 100_000  # rows times rounds


def grid(toy: Toy, size: int) -> pd.DataFrame:
    """Even points across the chart of a toy. On a plane there are size × size, with x1 changing fastest."""
    if "line" in toy.traits:
        return pd.DataFrame({"x": np.linspace(*toy.span("x"), size)})
    middles = (np.linspace(*toy.span(name), 2 * size + 1)[1::2] for name in toy.axes)
    return pd.DataFrame(
        {name: each.ravel() for name, each in zip(toy.axes, np.meshgrid(*middles), strict=True)}
    )


def pull(trial: Trial, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Errors up to `reach` either way, and −g at each. An error is y − F; under log loss, −F with y = 1."""
    margins = np.linspace(-reach, reach, 400)
    y = np.full(len(margins), float(trial.loss.has_classes))
    return margins, -derivatives(trial.loss, y, -margins)[0]


class Parabola(NamedTuple):
    """The change in a node's summed loss as a weight w is added to all its rows."""

    weights: np.ndarray
    true: np.ndarray
    tangent: np.ndarray  # G·w
    parabola: np.ndarray  # G·w + ½·(H + λ)·w²
    steps: dict[str, tuple[float, float]]  # w and the true change, for a gradient step and for Newton's
    rows: int


def parabola(trial: Trial, round: int, node: int) -> Parabola:
    inside = np.array([node in path for path in trial.model.paths(trial.parts[0], round + 1)])
    inside &= trial.factors(round) > 0
    if not inside.any():
        raise SettingError("No row reaches this node.")
    y, raw = trial.toy.y[inside], trial.scores[round][inside]
    G, H = derivatives(trial.loss, y, raw).sum(axis=1) + np.array([0, trial.settings.reg_lambda])
    G = G if abs(G) > 1e-9 else 0.0  # at the first tree's root, it is only rounding
    steps = {"gradient": -G / len(y), "newton": -G / max(H, 1e-12)}
    reach = steps["newton"] or 1.0
    weights = np.sort(reach * np.linspace(-0.4, 2, 121))
    losses = len(y) * mean_losses(trial.loss, y, raw + np.array([0, *steps.values(), *weights])[:, None])
    change = losses[1:] - losses[0]
    marks = {name: (w, change[at]) for at, (name, w) in enumerate(steps.items())}
    return Parabola(weights, change[2:], G * weights, G * weights + H * weights**2 / 2, marks, len(y))


class Refits(NamedTuple):
    """The same settings on other draws of the rows. `bias` is squared; both are means over x, by round."""

    x: np.ndarray
    fits: np.ndarray  # (draws, rounds + 1, x)
    bias: np.ndarray
    variance: np.ndarray


def check_refits(rows: int, rounds: int) -> None:
    if rows * rounds > MOST_REFIT_WORK:
        raise SettingError(
            f"To refit {REFITS} times, rows × n_estimators must be at most {MOST_REFIT_WORK:,}."
        )


def refits(trial: Trial) -> Refits:
    check_refits(trial.knobs["rows"], trial.rounds)
    assert trial.toy.truth
    x, fits = np.linspace(0, WIDTH, 160), []
    for draw in range(REFITS):
        knobs = trial.knobs | {"draw": draw, "n_estimators": trial.rounds, "early_stopping_rounds": None}
        toy = make_toy(**knobs)
        fits.append(Trial(Toy(toy.train, toy.traits), **knobs).staged(pd.DataFrame({"x": x}))[:-1])
    variance = np.var(fits, axis=0, ddof=1).mean(axis=1)
    # The mean of a few fits still has a share of their variance, which is no bias.
    bias = ((np.mean(fits, axis=0) - trial.toy.truth(x)) ** 2).mean(axis=1) - variance / REFITS
    return Refits(x, np.array(fits), np.maximum(bias, 0), variance)


def drag(trial: Trial) -> np.ndarray:
    """By round, how far the outlier or the wrong labels have moved the prediction at their own rows."""
    if not trial.toy.spoiled:
        return np.full(trial.rounds + 1, np.nan)
    honest = {"outlier": 0, "wrong_labels": 0, "n_estimators": trial.rounds, "early_stopping_rounds": None}
    clean, rows = Trial(None, **trial.knobs | honest), trial.toy.train.iloc[list(trial.toy.spoiled)]
    with_them, without = (each.loss.inverse_link(each.staged(rows)[:-1]) for each in (trial, clean))
    return np.abs(with_them - without).mean(axis=1)


def bin_edges(trial: Trial) -> np.ndarray:
    """Where the bins of the first column meet. Exact search has none."""
    edges = trial.run.data.binned.edges
    return edges.values[: edges.counts[0]]


class Bundles(NamedTuple):
    columns: list[list[str]]  # for each byte of a row, the columns that it holds
    values: np.ndarray  # (rows, bytes)


def bundles(trial: Trial) -> Bundles:
    """How the engine has packed the training rows for its histograms."""
    data = trial.run.data
    table, rows = data.binned.table, len(data.part)
    names = np.array([data.schema.names[feature.column] for feature in data.views])
    byte_values = np.take_along_axis(table.byte_values, table.bin_indices[:, :rows].astype(np.intp), axis=1)
    members = [table.byte_of == byte for byte in np.unique(table.byte_of)]
    values = np.stack([byte_values[each].sum(axis=0) for each in members], axis=1)
    return Bundles([names[each].tolist() for each in members], values)


def category_statistics(trial: Trial) -> pd.DataFrame:
    return statistics.compared(trial.toy.train, trial.run.data.order)


def importance(trial: Trial, round: int, on_fresh_rows: bool = True) -> pd.DataFrame:
    """Gain and splits from training; permutation and SHAP on the fresh rows."""
    return importances(trial.model, trial.parts[1] if on_fresh_rows else None, rounds=round)

"""Studies of a fitted trial: on other rows, without its bad rows, and in its bins and columns."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.explain.importance import importances
from glassboost.teaching import statistics
from glassboost.teaching.shapes import WIDTH
from glassboost.teaching.toys import Toy, make_toy
from glassboost.teaching.trial import Trial, mean_losses

REFITS = 12
MOST_REFIT_WORK = 100_000  # rows times rounds


def grid(toy: Toy, size: int) -> pd.DataFrame:
    """Return evenly spaced points across a toy's chart: `size` on a line, and size × size on a plane.

    On a plane, x1 changes fastest.
    """
    if "line" in toy.traits:
        return pd.DataFrame({"x": np.linspace(*toy.span("x"), size)})
    middles = (np.linspace(*toy.span(name), 2 * size + 1)[1::2] for name in toy.axes)
    return pd.DataFrame(
        {name: each.ravel() for name, each in zip(toy.axes, np.meshgrid(*middles), strict=True)}
    )


class Refits(NamedTuple):
    """Models with the same settings, fitted to other draws of the rows, and their bias and variance."""

    x: np.ndarray  # the points at which the models are compared
    fits: np.ndarray  # (draws, rounds + 1, points): the raw scores
    bias: np.ndarray  # (rounds + 1,): the squared bias, averaged over the points
    variance: np.ndarray  # (rounds + 1,): the variance between draws, averaged over the points


def check_refits(rows: int, rounds: int) -> None:
    """Raise a SettingError if a trial of this size would take too long to refit."""
    if rows * rounds > MOST_REFIT_WORK:
        raise SettingError(
            f"To refit {REFITS} times, rows × n_estimators must be at most {MOST_REFIT_WORK:,}."
        )


def refits(trial: Trial) -> Refits:
    """Fit the trial's settings to REFITS draws of its generated rows, to measure bias and variance."""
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


def outlier_shift(trial: Trial) -> np.ndarray:
    """Return, by round, how far the outlier or the wrong labels have moved their own rows' predictions."""
    if not trial.toy.spoiled:  # there are none, or an edit has lost track of them
        return np.full(
            trial.rounds + 1, np.nan if trial.knobs["outlier"] or trial.knobs["wrong_labels"] else 0.0
        )
    honest = {"outlier": 0, "wrong_labels": 0, "n_estimators": trial.rounds, "early_stopping_rounds": None}
    clean, rows = Trial(None, **trial.knobs | honest), trial.toy.train.iloc[list(trial.toy.spoiled)]
    with_them, without = (each.loss.inverse_link(each.staged(rows)[:-1]) for each in (trial, clean))
    return np.abs(with_them - without).mean(axis=1)


def is_beyond(trial: Trial) -> np.ndarray:
    """Return whether each fresh row's x lies past that of every training row."""
    assert trial.toy.fresh is not None
    return (trial.toy.fresh["x"] > trial.toy.train["x"].max()).to_numpy()


def losses_by_range(trial: Trial) -> dict[str, np.ndarray]:
    """Return the loss by round on the fresh rows `inside` the training rows' range of x, and `beyond` it."""
    fresh, beyond = trial.subsets[1], is_beyond(trial)
    raws, unknown = trial.staged(fresh)[:-1], np.full(trial.rounds + 1, np.nan)
    return {
        name: mean_losses(trial.loss, fresh.target[rows], raws[:, rows]) if rows.any() else unknown
        for name, rows in (("inside", ~beyond), ("beyond", beyond))
    }


def bin_edges(trial: Trial) -> np.ndarray:
    """Return the bin edges of the first column. Exact search has none."""
    edges = trial.run.rows.binned.edges
    return edges.values[: edges.counts[0]]


class Bundles(NamedTuple):
    """How the training rows' features are packed into bytes."""

    columns: list[list[str]]  # for each byte of a row, the columns that it holds
    values: np.ndarray  # (rows, bytes): the value of each byte


def bundles(trial: Trial) -> Bundles:
    """Return how the engine has packed the training rows for its histograms."""
    data = trial.run.rows
    table, rows = data.binned.table, len(data.train)
    names = np.array([data.schema.names[feature.column] for feature in data.features])
    byte_values = np.take_along_axis(table.byte_values, table.bin_indices[:, :rows].astype(np.intp), axis=1)
    members = [table.byte_of == byte for byte in np.unique(table.byte_of)]
    values = np.stack([byte_values[each].sum(axis=0) for each in members], axis=1)
    return Bundles([names[each].tolist() for each in members], values)


def category_statistics(trial: Trial) -> pd.DataFrame:
    """Return each training row's category and target, with the three kinds of target statistic."""
    return statistics.compared(trial.toy.train, trial.run.rows.order)


def importance(trial: Trial, round: int, on_fresh_rows: bool = True) -> pd.DataFrame:
    """Return the columns' importances after `round` rounds.

    Gain and splits come from training. Permutation and SHAP are measured only if `on_fresh_rows`.
    """
    return importances(trial.model, trial.subsets[1] if on_fresh_rows else None, rounds=round)

"""One small model, trained to the end, that can be looked at after any round."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.data.schema import Encoded, Schema
from glassboost.errors import SettingError
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.model.task import make_loss
from glassboost.model.tree import Tree
from glassboost.settings import Settings
from glassboost.teaching import statistics
from glassboost.teaching.bootstrap import BootstrapTrees
from glassboost.teaching.knobs import (
    CLASS_LOSSES,
    ENGINE_KNOBS,
    MOST_WORK,
    NUMBER_LOSSES,
    PINNED,
    with_defaults,
)
from glassboost.teaching.toys import Toy, make_toy
from glassboost.training.defaults import changed_settings
from glassboost.training.inspection import Inspection
from glassboost.training.run import Run


def losses_for(traits: frozenset[str]) -> tuple[str, ...]:
    """Return the losses that suit data with these traits, the default first."""
    return CLASS_LOSSES if "classes" in traits else NUMBER_LOSSES


def settle(traits: frozenset[str], given: dict[str, Any]) -> tuple[dict[str, Any], Settings]:
    """Return the value of every lesson setting, and the engine's settings, for data with these traits."""
    knobs = with_defaults({"loss": losses_for(traits)[0]} | given)
    method = knobs["method"]
    if knobs["loss"] not in losses_for(traits):
        raise SettingError(f"For these data, loss must be one of {', '.join(losses_for(traits))}.")
    if knobs["rows"] * knobs["n_estimators"] > MOST_WORK:
        raise SettingError(f"rows × n_estimators must be at most {MOST_WORK:,}.")
    if method == "bagging" and knobs["loss"] != "squared_error":
        raise SettingError("Bagging needs the loss squared_error.")
    if knobs["early_stopping_rounds"] and (method != "boosting" or "generated" not in traits):
        raise SettingError("Early stopping needs generated data, and the method boosting.")
    if knobs["sampling"] == "goss" and knobs["subsample"] < 1:
        raise SettingError("GOSS draws its own rows, so subsample must be 1.")
    if (knobs["leaky"] or knobs["leave_one_out"]) and "category" not in traits:
        raise SettingError("Leaky statistics need the data shops.")
    if knobs["leaky"] and knobs["leave_one_out"]:
        raise SettingError("Choose one statistic: leaky or leave_one_out.")
    if knobs["bootstrap"] and (method != "bagging" or knobs["subsample"] < 1 or knobs["sampling"] == "goss"):
        raise SettingError("The bootstrap needs the method bagging, and no other sampling of rows.")
    chosen = PINNED | {name: knobs[name] for name in ENGINE_KNOBS}
    return knobs, changed_settings(Settings(**chosen), {})  # which checks that they go together


class Trial:
    """A small model that is trained at once, and can be inspected after any round.

    "After round m" means with m trees in the model. One more tree is grown than was asked for, so that there
    is a next tree after the last round too.

    Parameters
    ----------
    toy : Toy, optional
        The table. By default, the one that the settings describe is generated.
    **given
        Any of the settings in `KNOBS`. The defaults are those of the textbook preset.

    Attributes
    ----------
    toy : Toy
        The table.
    rounds : int
        The round at which training ended.
    model : Model
        The model, with the one extra round.
    run : Run
        The run that trained it. With the bootstrap, each tree has a run of its own, which is not kept.
    knobs : dict
        The value of every setting.

    Examples
    --------
    >>> from glassboost.teaching import Toy, Trial
    >>> toy = Toy.of({"x": [1, 2, 3, 4], "y": [1, 2, 6, 7]})
    >>> trial = Trial(toy, max_depth=1, n_estimators=3)
    >>> trial.worksheet(0)["g"].tolist()
    [3.0, 2.0, -2.0, -3.0]
    >>> trial.next_tree(0).nodes[0].condition
    'x ≤ 2.5'
    """

    def __init__(self, toy: Toy | None = None, **given: Any) -> None:
        self.toy = toy = toy or make_toy(**given)
        self.knobs, self.settings = knobs, settings = settle(toy.traits, given)
        self.loss: Loss = make_loss(settings.loss, settings)
        self._is_bagging = knobs["method"] == "bagging"
        self.subsets = [self._subset(rows) for rows in (toy.train, toy.fresh) if rows is not None]
        changes: dict[str, Any] = {"n_estimators": settings.n_estimators + 1}
        if self._is_bagging:
            changes |= {"loss": self._gradients_at_the_mean, "learning_rate": 1.0}
        elif knobs["method"] == "gradient":
            changes["loss"] = self._with_unit_hessian
        validation = self.subsets[1] if len(self.subsets) > 1 and "loss" not in changes else None
        dataset = Dataset(Roles("y"), _with_exact_thresholds(self.subsets[0]), validation)
        self.run = run = Run(dataset, interactive=False, **vars(replace(settings, **changes)))
        self._bootstrap = BootstrapTrees(dataset.train, run.settings) if knobs["bootstrap"] else None
        if self._bootstrap:
            self.rounds = settings.n_estimators
            self.model = self._bootstrap.model(next(run).model(), self.rounds + 1)
        else:
            run.advance(np.inf)
            self.rounds = min(run.rounds, settings.n_estimators)
            if run.rounds == self.rounds:  # it stopped early
                self.run = run = run.fork(run.rounds, n_estimators=run.rounds + 1, early_stopping_rounds=None)
                next(run)
            self.model = run.model(self.rounds + 1)
        if self._is_bagging:  # its loss has no least value, so the engine's F₀ means nothing
            self.model = replace(self.model, base=np.array([toy.y.mean()]))
        self._kept: dict[Any, Any] = {}

    def __repr__(self) -> str:
        return f"Trial(method={self.knobs['method']!r}, loss={self.loss.name!r}, rounds={self.rounds})"

    @property
    def statistic(self) -> str:
        """What stands for a category: "leaky", "leave_one_out" or the engine's "ordered"."""
        return next((name for name in ("leaky", "leave_one_out") if self.knobs[name]), "ordered")

    @property
    def chosen_row(self) -> int:
        """The index of the training row that the setting `row` names."""
        if (row := self.knobs["row"]) > len(self.toy.y):
            raise SettingError(f"There is no row {row:,}: the table has {len(self.toy.y):,}.")
        return row - 1

    def _subset(self, rows: pd.DataFrame) -> Subset:
        if self.knobs["leave_one_out"] and rows is self.toy.train:
            rows = statistics.leave_one_out(rows)
        elif self.statistic != "ordered":
            rows = statistics.leaky(self.toy.train, rows)
        return Subset(rows.drop(columns="y"), rows["y"].to_numpy(), np.arange(len(rows)))

    def _gradients_at_the_mean(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, float]:
        """Return bagging's gradients and Hessian. Each tree fits y less its mean, whatever the others do."""
        return y.mean() - y, 1.0

    def _with_unit_hessian(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the loss's gradients with a Hessian of 1, which makes a leaf a plain gradient step."""
        return derivatives(self.loss, y, raw)[0], 1.0

    def keep(self, work: Callable[["Trial"], Any]) -> Any:
        """Return ``work(self)``, which is computed once and then cached."""
        if work not in self._kept:
            self._kept[work] = work(self)
        return self._kept[work]

    def raw(self, X: Any, round: int) -> np.ndarray:
        """Return the raw score F of each row of `X` after a round."""
        raw = self.model.predict_raw(X, round)
        return self._averaged(raw, round) if self._is_bagging else raw

    def staged(self, X: Any) -> np.ndarray:
        """Return the raw scores after each round, from 0 to one past the last, as (rounds + 2, rows)."""
        raw = self.model.staged_raw(X)
        return self._averaged(raw, np.arange(len(raw))[:, None]) if self._is_bagging else raw

    def _averaged(self, summed: np.ndarray, trees: Any) -> np.ndarray:
        """Return bagging's raw scores, which take the mean of the trees in place of their sum."""
        return self.model.base + (summed - self.model.base) / np.maximum(trees, 1)

    def predict(self, X: Any, round: int) -> np.ndarray:
        """Return the predictions after a round. With log loss, they are the probability of class 1."""
        return self.loss.inverse_link(self.raw(X, round))

    @cached_property
    def scores(self) -> np.ndarray:
        """The raw scores of the training rows after each round, as (rounds + 2, rows)."""
        return self.staged(self.subsets[0])

    @cached_property
    def curves(self) -> list[np.ndarray]:
        """The mean loss after each round on the training rows and, if there are any, on the fresh ones."""
        history = self.model.history
        if self.knobs["method"] == "boosting":
            curves = [each for each in (history.train_loss, history.validation_loss) if each is not None]
        else:
            curves = [mean_losses(self.loss, subset.target, self.staged(subset)) for subset in self.subsets]
        return [curve[: self.rounds + 1] for curve in curves]

    @property
    def best_round(self) -> int:
        """The round with the least loss on the fresh rows or, without any, on the training rows."""
        return int(self.curves[-1].argmin())

    def mean_losses_around(self, round: int) -> np.ndarray:
        """Return the mean training loss after a round, and after the next tree too."""
        return mean_losses(self.loss, self.toy.y, self.scores[round : round + 2])

    def derivatives(self, round: int) -> np.ndarray:
        """Return the gradient and the Hessian of each training row after a round, as (2, rows)."""
        pairs = derivatives(self.loss, self.toy.y, self.scores[round])
        if self.knobs["method"] == "gradient":
            pairs[1] = 1
        return pairs

    def next_tree(self, round: int) -> Tree:
        """Return the tree that is grown after a round."""
        return self.model.tree(round + 1)

    def next_weights(self, X: Any, round: int) -> np.ndarray:
        """Return the weight, before the learning rate, of each row's leaf in the next tree."""
        before, after = (self.model.predict_raw(X, each) for each in (round, round + 1))
        return (after - before) / self.model.settings.learning_rate

    def inspect(self, round: int, node: int = 0) -> Inspection:
        """Return the candidate splits and their gains at one node of the next tree."""
        if self._bootstrap:
            return self._bootstrap.run(round).inspect(1, node)
        return self.run.inspect(round + 1, node)

    def factors(self, round: int) -> np.ndarray:
        """Return how many times each training row counts in the next tree, under any sampling of rows."""
        if self._bootstrap:
            return self._bootstrap.counts(round)
        if self.settings.subsample == 1 and self.settings.sampling != "goss":
            return np.ones(len(self.toy.y))
        return self.run.row_factors(round + 1)

    def worksheet(self, round: int) -> pd.DataFrame:
        """Return the next round as it would be worked by hand.

        Parameters
        ----------
        round : int
            The number of trees that are in the model before it.

        Returns
        -------
        DataFrame
            The training rows with the raw score `F`, the gradient `g`, the Hessian `h`, the `leaf` weight and
            the `new F`.
        """
        (g, h), leaves = self.derivatives(round), self.next_weights(self.subsets[0], round)
        worked = {"F": self.scores[round], "g": g, "h": h, "leaf": leaves, "new F": self.scores[round + 1]}
        rounding = 1e-10 * np.abs(self.toy.y).max()  # by hand, what is smaller would be 0
        for name in ("g", "leaf"):
            worked[name] = np.where(np.abs(worked[name]) < rounding, 0, worked[name])
        return self.toy.train.assign(**worked)


def _with_exact_thresholds(subset: Subset) -> Subset:
    """Return training rows whose rules read x ≤ 2.5 even if x is whole, since a lesson draws the cut."""
    schema, values = Schema.learn_and_encode(subset.features)
    schema = replace(schema, columns=tuple(replace(column, grain="") for column in schema.columns))
    return replace(subset, features=Encoded(schema, values, len(subset.rows)))


def derivatives(loss: Loss, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Return the gradients and the Hessians of a loss at these raw scores, as (2, rows)."""
    objective = Objective(loss, Targets(y), ThreadPool(1))
    objective.raw[:] = raw
    objective.evaluate()
    assert objective.derivatives is not None
    return objective.derivatives[0].T.copy()


def mean_losses(loss: Loss, y: np.ndarray, raws: np.ndarray) -> np.ndarray:
    """Return the mean loss for each set of raw scores in `raws`, which is (sets, rows)."""
    objective, losses = Objective(loss, Targets(y), ThreadPool(1), width=0), np.empty(len(raws))
    for place, raw in enumerate(raws):
        objective.raw[:] = raw
        losses[place] = objective.evaluate()
    return losses

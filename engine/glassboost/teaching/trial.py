"""One small model, trained to the end, that can be looked at after any round."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.errors import SettingError
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import Objective
from glassboost.model.task import make_loss
from glassboost.model.tree import Tree
from glassboost.settings import Settings
from glassboost.teaching import statistics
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
    return CLASS_LOSSES if "classes" in traits else NUMBER_LOSSES


def settle(traits: frozenset[str], given: dict[str, Any]) -> tuple[dict[str, Any], Settings]:
    """Every knob's value, and the engine's settings, for data with these traits."""
    knobs = with_defaults({"loss": losses_for(traits)[0]} | given)
    method = knobs["method"]
    conflicts = {
        f"For these data, loss must be one of {', '.join(losses_for(traits))}.": knobs["loss"]
        not in losses_for(traits),
        f"rows × n_estimators must be at most {MOST_WORK:,}.": knobs["rows"] * knobs["n_estimators"]
        > MOST_WORK,
        "Bagging needs the loss squared_error.": method == "bagging" and knobs["loss"] != "squared_error",
        "Early stopping needs generated data, and the method boosting.": knobs["early_stopping_rounds"]
        and (method != "boosting" or "generated" not in traits),
        "GOSS draws its own rows, so subsample must be 1.": knobs["sampling"] == "goss"
        and knobs["subsample"] < 1,
        "Leaky statistics need the data shops.": knobs["leaky"] and "category" not in traits,
    }
    for message, holds in conflicts.items():
        if holds:
            raise SettingError(message)
    chosen = PINNED | {name: knobs[name] for name in ENGINE_KNOBS}
    return knobs, changed_settings(Settings(**chosen), {})  # which checks that they go together


class Trial:
    """Takes a lesson's settings. Without a toy, it generates the one that they describe.

    "After round m" means with m trees in the model. The next tree is there after the last round too.
    """

    def __init__(self, toy: Toy | None = None, **given: Any) -> None:
        self.toy = toy = toy or make_toy(**given)
        self.knobs, self.settings = knobs, settings = settle(toy.traits, given)
        self.loss: Loss = make_loss(settings.loss, settings)
        self._is_bagging = knobs["method"] == "bagging"
        self.parts = [self._part(rows) for rows in (toy.train, toy.fresh) if rows is not None]
        changes: dict[str, Any] = {"n_estimators": settings.n_estimators + 1}
        if self._is_bagging:
            changes |= {"loss": self._always_from_the_start, "learning_rate": 1.0}
        elif knobs["method"] == "gradient":
            changes["loss"] = self._without_curvature
        held = self.parts[1] if len(self.parts) > 1 and "loss" not in changes else None
        dataset = Dataset(Roles("y"), self.parts[0], held)
        self.run = run = Run(dataset, interactive=False, **vars(replace(settings, **changes)))
        run.advance(np.inf)
        self.rounds = min(run.rounds, settings.n_estimators)
        if run.rounds == self.rounds:  # it stopped early
            self.run = run = run.fork(run.rounds, n_estimators=run.rounds + 1, early_stopping_rounds=None)
            next(run)
        self.model = run.model(self.rounds + 1)
        if self._is_bagging:  # its loss has no least value, so the engine's F₀ means nothing
            self.model = replace(self.model, base=np.array([toy.y.mean()]))
        self._kept: dict[Any, Any] = {}

    def _part(self, rows: pd.DataFrame) -> Subset:
        rows = statistics.leaky(self.toy.train, rows) if self.knobs["leaky"] else rows
        return Subset(rows.drop(columns="y"), rows["y"].to_numpy(), np.arange(len(rows)))

    def _always_from_the_start(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, float]:
        """Bagging's trees do not see each other: each fits what the mean leaves of y."""
        return y.mean() - y, 1.0

    def _without_curvature(self, y: np.ndarray, raw: np.ndarray) -> tuple[np.ndarray, float]:
        return derivatives(self.loss, y, raw)[0], 1.0

    def keep(self, work: Callable[["Trial"], Any]) -> Any:
        """The result of a study of this trial, worked out once."""
        if work not in self._kept:
            self._kept[work] = work(self)
        return self._kept[work]

    def raw(self, X: Any, round: int) -> np.ndarray:
        """F after a round."""
        raw = self.model.predict_raw(X, round)
        return self._averaged(raw, round) if self._is_bagging else raw

    def staged(self, X: Any) -> np.ndarray:
        """F after each round, from 0 to one past the last: (rounds + 2, rows)."""
        raw = self.model.staged_raw(X)
        return self._averaged(raw, np.arange(len(raw))[:, None]) if self._is_bagging else raw

    def _averaged(self, summed: np.ndarray, trees: Any) -> np.ndarray:
        return self.model.base + (summed - self.model.base) / np.maximum(trees, 1)

    def predict(self, X: Any, round: int) -> np.ndarray:
        """On the scale of y: with log loss, the probability of class 1."""
        return self.loss.inverse_link(self.raw(X, round))

    @cached_property
    def scores(self) -> np.ndarray:
        """`staged`, for the training rows."""
        return self.staged(self.parts[0])

    @cached_property
    def curves(self) -> list[np.ndarray]:
        """The mean loss after each round on the training rows and, if there are any, on the fresh ones."""
        history = self.model.history
        if self.knobs["method"] == "boosting":
            curves = [each for each in (history.train_loss, history.validation_loss) if each is not None]
        else:
            curves = [mean_losses(self.loss, part.target, self.staged(part)) for part in self.parts]
        return [curve[: self.rounds + 1] for curve in curves]

    @property
    def best_round(self) -> int:
        return int(self.curves[-1].argmin())

    def derivatives(self, round: int) -> np.ndarray:
        """g and h of each training row after a round: (2, rows)."""
        pairs = derivatives(self.loss, self.toy.y, self.scores[round])
        if self.knobs["method"] == "gradient":
            pairs[1] = 1
        return pairs

    def next_tree(self, round: int) -> Tree:
        return self.model.tree(round + 1)

    def next_weights(self, X: Any, round: int) -> np.ndarray:
        """The weight, before η, of the leaf that each row reaches in the next tree."""
        before, after = (self.model.predict_raw(X, each) for each in (round, round + 1))
        return (after - before) / self.model.settings.learning_rate

    def inspect(self, round: int, node: int = 0) -> Inspection:
        """One node of the next tree."""
        return self.run.inspect(round + 1, node)

    def factors(self, round: int) -> np.ndarray:
        """How many times each training row counts in the next tree."""
        if self.settings.subsample == 1 and self.settings.sampling != "goss":
            return np.ones(len(self.toy.y))
        return self.run.row_factors(round + 1)

    def worksheet(self, round: int) -> pd.DataFrame:
        """The next round as it would be worked by hand."""
        (g, h), leaves = self.derivatives(round), self.next_weights(self.parts[0], round)
        worked = {"F": self.scores[round], "g": g, "h": h, "leaf": leaves, "new F": self.scores[round + 1]}
        rounding = 1e-10 * np.abs(self.toy.y).max()  # by hand, what is smaller would be 0
        for name in ("g", "leaf"):
            worked[name] = np.where(np.abs(worked[name]) < rounding, 0, worked[name])
        return self.toy.train.assign(**worked)


def derivatives(loss: Loss, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """g and h, as (2, rows)."""
    objective = Objective(loss, Targets(y), ThreadPool(1))
    objective.raw[:] = raw
    objective.evaluate()
    assert objective.derivatives is not None
    return objective.derivatives[0].T.copy()


def mean_losses(loss: Loss, y: np.ndarray, raws: np.ndarray) -> np.ndarray:
    """The mean loss of the same rows under each row of `raws`."""
    objective, losses = Objective(loss, Targets(y), ThreadPool(1), derivatives=0), np.empty(len(raws))
    for place, raw in enumerate(raws):
        objective.raw[:] = raw
        losses[place] = objective.evaluate()
    return losses

"""The search for generated features, such as ratios and crosses of categories.

1. A quick pilot model is trained on folds of the training rows. That gives each row's out-of-fold gradient,
   which is what trees on the plain columns fail to explain, and it ranks the columns.
2. The candidates from the most important columns are screened against those gradients. A candidate is chosen
   only if it scores more than the best of so many would by chance.
3. The pilot is trained again with each family of chosen features, which is kept if the loss falls.

The search reads only training rows, and the user's settings do not change the pilot.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.entities import by_entity
from glassboost.data.schema import Encoded
from glassboost.data.splits import SplitAssignment
from glassboost.data.values import is_sparse
from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature, columns_of_splits
from glassboost.features.generated import Arithmetic
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.losses.objective import Objective
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.booster_state import BoosterState
from glassboost.training.candidates import Breadth, Candidates
from glassboost.training.constraints import Constraints
from glassboost.training.defaults import table_defaults
from glassboost.training.group_tables import learn_table
from glassboost.training.inner_splits import inner_folds
from glassboost.training.rows import (
    TrainingRows,
    initial_objective,
    loss_of,
    row_order,
    targets_of,
)
from glassboost.training.screening import SPLITS_A_FEATURE, Screen, bin_candidates
from glassboost.training.store import TreeStore

FEWEST_ROWS = 200  # with fewer, no feature could stand out from chance
_QUICK = Breadth(numbers=40, categories=10)
_MOST_SCORES, _MOST_CELLS = 30_000, 1_000_000  # rows times outputs, and rows times columns, in the sample
_PILOT = {"learning_rate": 0.25, "max_depth": 5, "subsample": 1.0}
_PILOT_FOLDS, _PILOT_STEP, _PILOT_PATIENCE, _MOST_PILOT_ROUNDS = 3, 4, 8, 120
_VALUES_AT_ONCE = 2**19  # of candidates, so that they are binned while still in the cache
_SHORTLIST, _LENGTHENED = 100, 5  # candidates
_LONGER_NEEDS = 1.2  # times the score of its first two numbers
_LENIENCY = 4.0  # below the score that chance would reach, since the last step rejects most false finds
_LEAST_FALL = 0.002  # of the pilot's loss, for a family to be kept


@dataclass(frozen=True)
class Pilot:
    """What a quick model learned on folds of the rows."""

    loss: float  # out of fold
    raw: np.ndarray  # (outputs, rows): each row's out-of-fold raw score, or NaN if it was in no fold
    gains: np.ndarray  # (columns,)


def find_features(
    data: Dataset,
    encoded: Subset,
    settings: Settings,
    task: Task,
    progress: Callable[[], object] = lambda: None,
) -> tuple[Feature, ...]:
    """Return at most `settings.generated_features` features that help, without their tables.

    `encoded` are the training rows of `data`, as from `encode_training_rows`. `progress` is called
    often, and may raise.
    """
    search = FeatureSearch.of(data, encoded, settings, task, _QUICK, progress)
    return search.helpful(settings.generated_features) if search else ()


class FeatureSearch:
    """A sample of the training rows with its folds, on which features can be screened and tried."""

    def __init__(
        self,
        data: Dataset,
        folds: list[SplitAssignment],
        groups: np.ndarray | None,
        settings: Settings,
        task: Task,
        breadth: Breadth,
        progress: Callable[[], object],
    ) -> None:
        self._data, self._folds, self._groups, self._task = data, folds, groups, task
        self._breadth, self._progress, self.seed = breadth, progress, settings.random_state
        self._known_scores: dict[Feature, float] | None = None
        self._helpful: dict[int, tuple[Feature, ...]] = {}
        self._pool = ThreadPool(thread_count(settings.n_jobs))
        kept: tuple[str, ...] = ("loss", task.loss.setting or "loss", "class_weight", "random_state")
        kept += ("monotone_constraints", "interaction_constraints")
        self.constraints = Constraints(data.train.features.schema, settings)
        usual = table_defaults(data.train, task, None)
        usual |= _PILOT | {"reg_lambda": usual["cat_smooth"], "n_jobs": 1}  # λ is one row's Hessian
        self._settings = Settings(**usual | {name: vars(settings)[name] for name in kept})

    @classmethod
    def of(
        cls,
        data: Dataset,
        encoded: Subset,
        settings: Settings,
        task: Task,
        breadth: Breadth,
        progress: Callable[[], object],
    ) -> "FeatureSearch | None":
        """Return the search on a sample of the rows, or None if they are too few or cannot be split."""
        features: Encoded = encoded.features
        if len(encoded) < FEWEST_ROWS or is_sparse(features.source) or len(features.schema.inputs) < 2:
            return None
        size = max(
            min(_MOST_SCORES // task.outputs, _MOST_CELLS // len(features.schema.inputs)), 10 * FEWEST_ROWS
        )
        raw = data.train
        if size < len(raw):
            drawn = _sample(raw, size, settings.random_state)
            raw, encoded = raw.take(drawn), encoded.take(drawn)
            gathered = Encoded(features.schema, encoded.features.values, len(encoded))
            encoded = replace(encoded, features=gathered)
        grouped = by_entity(raw, data.roles)[0]
        folds = inner_folds(grouped, settings, _PILOT_FOLDS)
        sample = replace(data, train=encoded, validation=None, test=None)
        return cls(sample, folds, grouped.group, settings, task, breadth, progress) if folds else None

    @cached_property
    def _columns(self) -> list[Any]:
        values = self._data.train.features.values
        return values if isinstance(values, list) else list(np.ascontiguousarray(values.T))

    @cached_property
    def plain(self) -> Pilot:
        """The pilot without generated features."""
        return self.pilot(())

    @cached_property
    def candidates(self) -> Candidates:
        """The possible features. None reads a column under a monotone constraint, which it could break."""
        schema = self._data.train.features.schema
        is_free = self.constraints.directions == 0
        ranked = [i for i in np.argsort(-self.plain.gains, kind="stable").tolist() if is_free[i]]
        return Candidates(schema, self._columns, ranked, self._task.outputs, self._breadth)

    def helpful(self, most: int) -> tuple[Feature, ...]:
        """Return the screened features of those families that lower the pilot's out-of-fold loss."""
        if most in self._helpful:
            return self._helpful[most]
        chosen, kept, loss = self.screened(most), tuple[Feature, ...](), self.plain.loss
        for kind in dict.fromkeys(isinstance(feature, Arithmetic) for feature in chosen):
            trial = (*kept, *(feature for feature in chosen if isinstance(feature, Arithmetic) == kind))
            if (tried := self.pilot(trial).loss) < loss - _LEAST_FALL * abs(loss):
                kept, loss = trial, tried
        return self._helpful.setdefault(most, kept)

    def screened(self, most: int, leniency: float = _LENIENCY) -> list[Feature]:
        """Return the candidates that explain more of the pilot's gradients than chance would, best first."""
        rows = np.flatnonzero(~np.isnan(self.plain.raw[0]))
        if len(rows) < FEWEST_ROWS / 2:
            return []
        groups = None if self._groups is None else self._groups[rows]
        screen = Screen(self._derivatives_at(self.plain.raw[:, rows], rows), groups, self._pool)
        scores = self._candidate_scores(screen, rows)
        tests = max(len(scores), 1) * SPLITS_A_FEATURE * self._task.outputs
        bar = 2 * math.log(tests) - leniency
        waiting = [
            f for f in sorted(scores, key=scores.__getitem__, reverse=True)[:_SHORTLIST] if scores[f] > bar
        ]
        if not waiting:
            return []
        chosen, bin_indices = list[Feature](), self._binned(waiting, rows)
        while waiting and len(chosen) < most and (now := screen.scores(bin_indices)).max() > bar:
            best = int(now.argmax())
            if screen.choose(bin_indices[best], bar):
                chosen.append(waiting[best])
            stays = (now > bar) & (np.arange(len(now)) != best)
            waiting, bin_indices = (
                [each for each, s in zip(waiting, stays, strict=True) if s],
                bin_indices[stays],
            )
        return chosen

    def _candidate_scores(self, screen: Screen, rows: np.ndarray) -> dict[Feature, float]:
        """Return the score of every candidate. The best pairs of numbers are also tried with a third."""
        if self._known_scores is None:
            lists = self.candidates
            by_group = lists.crosses() + lists.numbers_as_categories() + lists.counts() + lists.deviations()
            scores = self._scores(screen, lists.arithmetic() + by_group, rows)
            pairs = sorted((each for each in scores if isinstance(each, Arithmetic)), key=scores.__getitem__)
            for pair in pairs[-_LENGTHENED:]:
                longer = self._scores(screen, lists.longer(pair), rows)
                # Among many third numbers, some raise the score a little by chance.
                scores |= {
                    each: score * (score > _LONGER_NEEDS * scores[pair]) for each, score in longer.items()
                }
            self._known_scores = scores
        return self._known_scores

    def pilot(self, generated: Sequence[Feature]) -> Pilot:
        """Train the pilot on each fold with these features, until the folds' mean loss stops falling."""
        subset, settings, states = self._data.train, self._settings, []
        for train, held_out in self._folds:
            fold = replace(self._data, train=subset.take(train), validation=subset.take(held_out))
            try:
                state = BoosterState(
                    TrainingRows(fold, settings, task=self._task, generated=generated), settings
                )
            except (DataError, SettingError):
                continue  # a fold can lack any event, say
            state.evaluate()
            states.append((state, TreeStore(state.setup.first_forest, settings), held_out))
        raw = np.full((self._task.outputs, len(subset)), np.nan)
        best, best_round, rounds = math.inf, 0, 0
        while states and rounds < min(best_round + _PILOT_PATIENCE, _MOST_PILOT_ROUNDS):
            rounds += _PILOT_STEP
            losses = self._pool.map(partial(_train, rounds), states)
            if (loss := float(np.mean(losses))) < best:
                best, best_round = loss, rounds
                for state, _, held_out in states:
                    assert state.validation is not None
                    raw[:, held_out] = state.validation.raw
            self._progress()
        gains = np.zeros(subset.features.shape[1])
        for state, store, _ in states:
            nodes = store.forest(best_round).nodes
            nodes = nodes[nodes["left"] > 0]
            splits, columns, shares = columns_of_splits(state.setup.features, nodes["feature"])
            gains += np.bincount(columns, nodes["gain"][splits] * shares, len(gains))
        return Pilot(best, raw, gains)

    def _derivatives_at(self, raw: np.ndarray, rows: np.ndarray) -> np.ndarray:
        objective = Objective(loss_of(self._task, self._settings), self._targets.take(rows), self._pool)
        objective.raw[:] = raw
        objective.evaluate()
        assert objective.derivatives is not None
        return objective.derivatives

    @cached_property
    def _targets(self) -> Any:
        return targets_of(self._task, self._data.train, None, self._settings.class_weight)[0]

    @cached_property
    def _first_derivatives_and_order(self) -> tuple[Any, np.ndarray]:
        loss, targets = loss_of(self._task, self._settings), self._targets
        derivatives = initial_objective(loss, targets, loss.base_score(targets), self._pool).derivatives
        return derivatives, row_order(self._data.train, self._settings.random_state)

    def _binned(self, features: Sequence[Feature], rows: np.ndarray) -> np.ndarray:
        values = [
            learn_table(f, self._columns, lambda: self._first_derivatives_and_order)[1] for f in features
        ]
        is_all = len(rows) == len(self._data.train)
        return bin_candidates(values if is_all else [each[rows] for each in values], self._pool)

    def _scores(self, screen: Screen, features: list[Feature], rows: np.ndarray) -> dict[Feature, float]:
        scores: dict[Feature, float] = {}
        features = self.constraints.allowed(features)
        step = max(_VALUES_AT_ONCE // len(rows), 16)
        for start in range(0, len(features), step):
            some = features[start : start + step]
            scores |= zip(some, screen.scores(self._binned(some, rows)).tolist(), strict=True)
            self._progress()
        return scores


def _train(until: int, fold: tuple[BoosterState, TreeStore, np.ndarray]) -> float:
    """Train up to a round, and return the validation loss there."""
    state, store, _ = fold
    while store.rounds < until:
        losses = state.train(store, until - store.rounds)
    return float(losses[-1, 1])


def _sample(subset: Subset, size: int, seed: int) -> np.ndarray:
    """Return the positions of about `size` random rows, in whole groups if the rows have groups."""
    random = np.random.default_rng([seed, 2])
    if subset.group is None:
        return np.sort(random.choice(len(subset), size, replace=False))
    groups = np.unique(subset.group, return_inverse=True)[1]
    return np.sort(np.argsort(random.permutation(groups.max() + 1)[groups], kind="stable")[:size])

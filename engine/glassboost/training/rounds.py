"""Choosing the number of rounds where no validation rows were given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from glassboost.data.dataset import Dataset, Part
from glassboost.data.schema import Encoded, Schema
from glassboost.data.splits import Sides, folds, hold_out
from glassboost.data.target import distinct_codes
from glassboost.errors import DataError, SettingError
from glassboost.kernels.team import Team, thread_count
from glassboost.losses import LOSSES
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.defaults import FIXED_ROUNDS, weighted_rows

if TYPE_CHECKING:  # a run calls this module to choose its rounds
    from glassboost.training.run import Run

STEP_SECONDS = 0.1  # between reports of progress, and chances for Ctrl-C
_SHARE = 0.2
_MOST_HELD = 30_000  # rows; more would not place the best round any better
_FOLDS_BY_ROWS = ((1500, 4), (8000, 2))  # below so many rows, so many of five folds are trained
# The first round this close to the best score is good enough; closer, where the score barely moves.
_NEGLIGIBLE = 2e-4
_MORE_ROWS_NEED = 1.1  # times the rounds, once the held-out rows join in


def choose_rounds(
    data: Dataset,
    settings: Settings,
    start: Model | None,
    progress: Callable[[Run], Any] | None,
    make_run: Callable[[Dataset, Settings], Run],
) -> tuple[int, Dataset]:
    """The rounds, and the rows to train them on, encoded once for the inner splits and the final run.

    The schema knows nothing of the target. Category statistics do, so each split works out its own.
    `make_run` starts the run on each inner split. For a fork, that run already has the earlier rounds.
    """
    if start:  # it may have seen any row that could be held out
        return min(settings.n_estimators, FIXED_ROUNDS), data
    part = weighted_rows(data.train)
    encoded = Encoded(*Schema.learn_and_encode(part.features), len(part))
    shared = replace(data, train=replace(part, features=encoded))
    rounds = _best_rounds(shared, _inner_splits(part, settings), settings, progress, make_run)
    return rounds, shared if part is data.train else data  # the recipe counts rows of weight 0 too


def _best_rounds(
    data: Dataset,
    splits: list[Sides],
    settings: Settings,
    progress: Callable[[Run], Any] | None,
    make_run: Callable[[Dataset, Settings], Run],
) -> int:
    """Early stopping on the mean curve of one or several inner splits, which are trained side by side."""
    part, threads = data.train, thread_count(settings.n_jobs)
    team = Team(min(threads, len(splits) or 1))
    inner = replace(settings, early_stopping_rounds=None, n_jobs=threads // team.size)
    runs = []
    for kept, held in splits:
        train, validation = part.take(kept), part.take(held)
        dataset = replace(data, train=train, validation=tamed(validation, train, settings))
        try:
            runs.append(make_run(dataset, inner))
        except (DataError, SettingError):
            continue  # a split can lack the second class, or any event
    return best_rounds(runs, settings, team, progress)


def best_rounds(
    runs: Sequence[Run], settings: Settings, team: Team, progress: Callable[[Run], Any] | None
) -> int:
    """Train the runs on inner splits until their mean curve stops falling."""
    if not runs:
        return min(settings.n_estimators, FIXED_ROUNDS)
    best, done, patience = 0, 0, settings.early_stopping_rounds or 1
    forked_at = runs[0].forked_at or 0  # a fork's settings get their full patience
    while done < (goal := min(max(best, forked_at) + patience, settings.n_estimators)):
        while behind := [run for run in runs if run.rounds < goal]:
            team.map(methodcaller("advance", STEP_SECONDS, goal), behind)
            if progress:
                progress(runs[0])
        curve = np.average(
            [run.watched for run in runs], axis=0, weights=[len(run.data.held or ()) for run in runs]
        )
        slack = _NEGLIGIBLE * min(abs(curve.min()), 5 * (curve[0] - curve.min()))
        best, done = int((curve <= curve.min() + slack).argmax()), goal
    return min(max(round(best * _MORE_ROWS_NEED), 1), settings.n_estimators)


def tamed(held: Part, kept: Part, settings: Settings) -> Part:
    """One wild target would decide the rounds alone, so held targets are pulled in to a wide fence."""
    if LOSSES[settings.loss_name].task not in ("regression", "count") or held.target.dtype.kind not in "fiu":
        return held
    with np.errstate(invalid="ignore"):  # a target that is not finite gets its own error later
        low, high = np.quantile(kept.target, [0.002, 0.998])
    return replace(held, target=np.clip(held.target, 2 * low - high, 2 * high - low)) if low < high else held


def held_share(rows: int) -> float:
    return min(_SHARE, _MOST_HELD / rows)


def _inner_splits(part: Part, settings: Settings) -> list[Sides]:
    stratify = LOSSES[settings.loss_name].task in ("binary", "multiclass")
    count = next((count for rows, count in _FOLDS_BY_ROWS if len(part) < rows), 1)
    try:
        if count > 1 and part.time is None:
            splits = folds(part, round(1 / _SHARE), stratify, settings.random_state)[:count]
        else:
            splits = [hold_out(part, held_share(len(part)), stratify, settings.random_state)]
    except DataError:  # too few groups, times or distinct rows
        return []
    if stratify:  # a class that a split never trains on says nothing about the rounds
        codes = distinct_codes(part.target)[0]
        splits = [(kept, held[np.isin(codes[held], codes[kept], kind="table")]) for kept, held in splits]
    return [(kept, held) for kept, held in splits if len(held)]

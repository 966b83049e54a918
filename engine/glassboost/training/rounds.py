"""Taking a run to its end, and choosing the number of rounds where no validation rows were given.

Early stopping runs on inner splits of the training rows, each of which holds some rows out for validation.
The final model is then trained on all the rows, for about as many rounds as were best there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.entities import kept_together
from glassboost.data.splits import SplitAssignment
from glassboost.errors import DataError, SettingError
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.losses import LOSSES
from glassboost.settings import Settings
from glassboost.training.defaults import FIXED_ROUNDS
from glassboost.training.inner_splits import inner_folds, inner_hold_out

if TYPE_CHECKING:  # a run calls this module to choose its rounds
    from glassboost.training.run import Run

STEP_SECONDS = 0.1  # between reports of progress, and chances for Ctrl-C
_FOLDS = 5
_MOST_VALIDATION_ROWS = 30_000  # rows; more would not place the best round any better
_FOLDS_BY_ROWS = ((200, 5), (1500, 4), (8000, 2))  # below so many rows, so many of five folds are trained
_NEGLIGIBLE = 2e-4  # a fraction of the validation score that is not worth more rounds
MORE_ROWS_NEED = 1.3  # times the best rounds, since the final run also trains on the validation rows


class ChosenRounds(NamedTuple):
    """The number of rounds, and what the runs that chose it predict for the rows that they held out."""

    rounds: int
    held_out: list[tuple[np.ndarray, np.ndarray]]  # by split: positions and raw scores, of a numeric target
    group: np.ndarray | None = None  # each row's group or entity, which the splits kept together


def run_to_end(run: Run, progress: Callable[[Run], Any] | None) -> None:
    """Train a run until it is finished, calling `progress` about ten times a second."""
    while not run.finished:
        run.advance(STEP_SECONDS)
        if progress:
            progress(run)


def with_fixed_rounds(settings: Settings, rounds: int) -> Settings:
    """Return the settings with exactly this many rounds, and no early stopping."""
    return replace(settings, n_estimators=rounds, early_stopping_rounds=None)


def choose_rounds(
    data: Dataset,
    encoded: Subset,
    settings: Settings,
    progress: Callable[[Run], Any] | None,
    make_run: Callable[[Dataset, Settings], Run],
) -> ChosenRounds:
    """Return the number of rounds. `encoded` are the training rows, as from `encode_training_rows`.

    `make_run` starts the run on each inner split. For a fork, that run already has the earlier rounds.
    """
    grouped = kept_together(data.train, data)
    splits = _inner_splits(grouped, settings)
    chosen = _best_rounds(replace(data, train=encoded), splits, settings, progress, make_run)
    return chosen._replace(group=grouped.group)


def _best_rounds(
    data: Dataset,
    splits: list[SplitAssignment],
    settings: Settings,
    progress: Callable[[Run], Any] | None,
    make_run: Callable[[Dataset, Settings], Run],
) -> ChosenRounds:
    """Return the rounds that early stopping picks on the inner splits, which are trained side by side."""
    subset, threads = data.train, thread_count(settings.n_jobs)
    pool = ThreadPool(min(threads, len(splits) or 1))
    inner = replace(settings, early_stopping_rounds=None, n_jobs=threads // pool.size)
    runs, positions, is_numeric = [], [], has_numeric_target(subset, settings)
    if is_numeric and splits:
        # Trees that chase a lone value would end the search before the rest is learned.
        subset = clip_targets(subset, *np.partition(subset.target, [1, -2])[[1, -2]])
    for train_rows, validation_rows in splits:
        train, validation = subset.take(train_rows), subset.take(validation_rows)
        if is_numeric:
            validation = clip_targets(validation, train.target.min(), train.target.max())
        dataset = replace(data, train=train, validation=validation)
        try:
            runs.append(make_run(dataset, inner))
        except (DataError, SettingError):
            continue  # a split can lack the second class, or any event
        positions.append(validation_rows)
    rounds = best_rounds(runs, settings, pool, progress)
    raw = (run.model(min(rounds, run.rounds)).raw_scores(run.dataset.validation)[0] for run in runs)
    return ChosenRounds(rounds, list(zip(positions, raw, strict=True)) if is_numeric else [])


def best_rounds(
    runs: Sequence[Run], settings: Settings, pool: ThreadPool, progress: Callable[[Run], Any] | None
) -> int:
    """Train the runs on inner splits until their mean curve stops falling, and return the rounds to use."""
    if not runs:
        return min(settings.n_estimators, FIXED_ROUNDS)
    best, done, patience = 0, 0, settings.early_stopping_rounds or 1
    sizes = [run.setup.validation_rows for run in runs]
    forked_at = runs[0].forked_at or 0  # a fork's settings get their full patience
    while done < (goal := min(max(best, forked_at) + patience, settings.n_estimators)):
        while behind := [run for run in runs if run.rounds < goal]:
            pool.map(methodcaller("advance", STEP_SECONDS, goal), behind)
            if progress:
                progress(runs[0])
        curve = np.average([run.watched for run in runs], axis=0, weights=sizes)
        best, done = first_near_lowest(curve), goal
    return min(max(round(best + max(best - forked_at, 0) * (MORE_ROWS_NEED - 1)), 1), settings.n_estimators)


def first_near_lowest(curve: np.ndarray) -> int:
    """Return the first round at which a validation curve comes negligibly close to its lowest point."""
    slack = _NEGLIGIBLE * min(abs(curve.min()), 5 * (curve[0] - curve.min()))
    return int((curve <= curve.min() + slack).argmax())


def has_numeric_target(subset: Subset, settings: Settings) -> bool:
    """Return whether the target is a number or a count, of which one value may be far from all the others."""
    return LOSSES[settings.loss_name].task in ("regression", "count") and subset.target.dtype.kind in "fiu"


def clip_targets(subset: Subset, low: float, high: float) -> Subset:
    """Return the rows, with their targets clipped to the range `low` to `high`, tripled in width.

    No tree can predict a target that far out, and the error on it would decide the rounds alone. A large
    value that any training row shares is left as it is, so a rare segment that can be learned still counts.
    """
    low, high = float(low), float(high)
    if low < high:
        return replace(subset, target=np.clip(subset.target, 2 * low - high, 2 * high - low))
    return subset


def validation_fraction(rows: int) -> float:
    """Return the fraction of so many rows that a single inner split holds out."""
    return min(1 / _FOLDS, _MOST_VALIDATION_ROWS / rows)


def _inner_splits(subset: Subset, settings: Settings) -> list[SplitAssignment]:
    """Return several folds of a small table, or one split of a large one; none if it cannot be split."""
    count = next((count for rows, count in _FOLDS_BY_ROWS if len(subset) < rows), 1)
    if count > 1 and subset.time is None:
        return inner_folds(subset, settings, _FOLDS)[:count]
    return inner_hold_out(subset, settings, validation_fraction(len(subset)))

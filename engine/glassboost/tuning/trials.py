"""One trial of a tuning: train with some settings until early stopping, or until it is hopeless."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassboost.settings import SETTINGS, Settings
from glassboost.training.defaults import changed_settings
from glassboost.training.rounds import STEP_SECONDS
from glassboost.tuning.splits import Splits, sign_of, stopping

STATES = ("complete", "pruned", "failed")
_LEAST_SHARE, _MOST_SHARE = 0.5, 0.8  # so a trial is granted from 1 to 4 times its last gain


@dataclass(frozen=True)
class TuningTrial:
    """One set of values that `tune` tried, and its result.

    Attributes
    ----------
    number : int
        Its place in the search, from 1. The first trial has the settings that tuning began with.
    values : dict
        The value of each searched setting.
    state : {"complete", "pruned", "failed"}
        A pruned trial was stopped as unlikely to win. A failed one diverged or ran out of memory.
    score : float
        The best value on its validation curve.
    rounds : int
        The round that gave the score.
    trained : int
        The number of rounds that it trained.
    seconds : float
        How long it took.
    block_scores : tuple of float
        Its score on each fold, or on each fifth of the validation rows. Only a complete trial has them.
    """

    number: int
    values: dict[str, Any]
    state: str
    score: float
    rounds: int
    trained: int
    seconds: float
    block_scores: tuple[float, ...] = ()

    @classmethod
    def from_dict(cls, saved: dict[str, Any], names: Iterable[str]) -> "TuningTrial":
        """Rebuild a saved trial whose searched settings have these names."""
        values = {name: SETTINGS[name].check(saved["values"][name]) for name in names}
        number, rounds, trained = (int(saved[name]) for name in ("number", "rounds", "trained"))
        state = STATES[STATES.index(saved["state"])]
        score, seconds = float(saved["score"]), float(saved["seconds"])
        blocks = tuple(map(float, saved.get("block_scores", ())))
        return cls(number, values, state, score, rounds, trained, seconds, blocks)


def rounds_between_checks(learning_rate: float) -> int:
    """Return the fewest rounds that a trial trains between two checks for pruning."""
    return max(math.ceil(1 / learning_rate), 5)


def is_hopeless(curve: np.ndarray, to_beat: float) -> bool:
    """Return whether a falling curve is expected to end above the score to beat.

    The forecast is that each doubling of its rounds gains a fixed share of what the last doubling gained.
    Comparing trials at the same round would instead favour those that start fast over those that end well.
    """
    quarter, half, now = (curve[: -(-len(curve) // parts)].min() for parts in (4, 2, 1))
    gain, earlier = half - now, quarter - half
    share = _MOST_SHARE if gain >= _MOST_SHARE * earlier else max(gain / earlier, _LEAST_SHARE)
    return bool(now - gain * share / (1 - share) > to_beat)


def run_trial(
    splits: Splits, number: int, values: dict[str, Any], settings: Settings, to_beat: float, allowed: float
) -> TuningTrial | None:
    """Train one trial on every split, and prune it if it cannot get below `to_beat`.

    Return None if the search was closed, or the trial took more than the `allowed` seconds.
    """
    began, stride = time.perf_counter(), rounds_between_checks(settings.learning_rate)
    settings = changed_settings(settings, values)
    runs = [splits.start(index, settings) for index in range(len(splits))]
    done, end = 0, settings.early_stopping_rounds or settings.n_estimators
    check = 2 * stride if to_beat < math.inf else math.inf
    while True:
        # Each return to Python costs as much as several rounds on a small table, so no step is tiny.
        done = int(min(max(end, done + stride), check, settings.n_estimators))
        for run in runs:
            while run.rounds < done:
                if splits.closed.is_set() or time.perf_counter() - began > allowed:
                    return None
                run.advance(STEP_SECONDS, done)
        curve, best, end = stopping([run.watched for run in runs], settings)
        if done >= end or (done == check and is_hopeless(curve, to_beat)):
            state = "complete" if done >= end else "pruned"
            errors = splits.block_errors(runs, best) if done >= end else ()
            score, *blocks = (sign_of(settings) * float(each) for each in (curve[best], *errors))
            seconds = time.perf_counter() - began
            return TuningTrial(number, values, state, score, best, len(curve) - 1, seconds, tuple(blocks))
        if done == check:
            check += max(stride, done // 3)

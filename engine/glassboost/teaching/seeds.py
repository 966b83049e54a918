"""Gives each student other numbers for a lesson, which are as easy to work by hand as the lesson's own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from random import Random
from typing import Any

import numpy as np

from glassboost.errors import SettingError
from glassboost.teaching.calculation import candidates
from glassboost.teaching.knobs import KNOBS, data_key
from glassboost.teaching.lesson import Lesson, Step
from glassboost.teaching.questions import HAND_DEPTH, HAND_ROWS
from glassboost.teaching.toys import LARGEST, Toy, make_toy
from glassboost.teaching.trial import Trial

LARGEST_SEED = 10**12 - 1  # so that a student's number will do
MOST_DRAWS = 200
CLEAR = 0.05  # a gain that differs by less, from 0 or from another cut's, could be decided by rounding
_GRAINS = [size * 10.0**power for power in range(8, -7, -1) for size in (5, 1)]


def seeded(lesson: Lesson, seed: int) -> Lesson:
    """Return a lesson with other numbers, which follow from a seed.

    Steps with up to 12 rows of their own get other values of y, and steps that share rows still do.
    Exercises on generated data get another draw. Other steps stay as they are.

    Parameters
    ----------
    lesson : Lesson
        The lesson, as `read_lesson` returns it.
    seed : int
        A whole number of up to 12 digits. With 0, the lesson keeps its own numbers.

    Returns
    -------
    Lesson
        The lesson, whose steps have the new rows as their `edits`.

    Examples
    --------
    >>> from glassboost.teaching import Exercise, read_lesson, seeded
    >>> from glassboost_resources.lessons import COURSE
    >>> step = seeded(read_lesson(COURSE[-1]), 17).steps[0]
    >>> Exercise(step).lines[0].blanks[0].value.is_integer()  # the mean of y
    True
    """
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed <= LARGEST_SEED:
        raise SettingError("A seed must be a whole number of up to 12 digits.")
    return _seeded(lesson, int(seed)) if seed else lesson


def follows_seed(step: Step) -> bool:
    """Return whether `seeded` gives a step other numbers."""
    if step.edits:
        return False
    return len(step.points.train) <= HAND_ROWS if step.points else bool(step.asks)


@lru_cache(4)
def _seeded(lesson: Lesson, seed: int) -> Lesson:
    groups: dict[Toy | None, list[Step]] = {}
    for step in filter(follows_seed, lesson.steps):
        groups.setdefault(step.points, []).append(step)
    # Only `Random.random` promises the same numbers in every version, as teacher and student need.
    drawn = {
        toy: _redrawn(toy, steps, Random(f"{seed} {toy.y.tolist()}").random)
        for toy, steps in groups.items()
        if toy
    }

    def rows(step: Step, knobs: Any) -> Toy:
        draw = (knobs["draw"] + seed) % int(KNOBS["draw"].high + 1)
        return drawn[step.points] if step.points else make_toy(**{**knobs, "draw": draw})

    steps = (
        replace(step, edits={data_key(knobs): rows(step, knobs) for knobs in step.models.values()})
        if follows_seed(step)
        else step
        for step in lesson.steps
    )
    return replace(lesson, steps=tuple(steps))


def _redrawn(toy: Toy, steps: Sequence[Step], random: Callable[[], float]) -> Toy:
    """Return the first draw whose trees make and refuse as many splits as the lesson's, with no close call.

    If there is none, return the draw that does so in the most steps.
    """
    firsts = [(next(iter(step.models.values())), step.rounds[0]) for step in steps]
    worked = {repr(each): each for each in firsts if each[0]["max_depth"] <= HAND_DEPTH}.values()
    wanted = [_shape(toy, *each)[0] for each in worked]
    best, most = toy, -1
    for y in islice(
        _labels(toy.y, random) if "classes" in toy.traits else _numbers(toy.y, random), MOST_DRAWS
    ):
        drawn = toy.with_rows(toy.train.assign(y=y))
        shapes = [_shape(drawn, *each) for each in worked]
        score = sum(
            2 * (shape == like) + is_clear for (shape, is_clear), like in zip(shapes, wanted, strict=True)
        )
        if score == 3 * len(wanted):
            return drawn
        best, most = (drawn, score) if score > most else (best, most)
    return best


def _shape(toy: Toy, knobs: Any, round: int) -> tuple[list[bool], bool]:
    """Return whether each candidate split of the next tree is made, and whether every decision is clear."""
    splits = candidates(Trial(toy, **{**knobs, "n_estimators": max(round, 1)}), round).values()
    margin = CLEAR * min(np.ptp(toy.y), 1) ** 2
    is_clear = all(min(each.lead, abs(each.gain)) > margin for each in splits)
    return sorted(each.is_made for each in splits), is_clear


def _labels(y: np.ndarray, random: Callable[[], float]) -> Iterator[np.ndarray]:
    """Yield random classes, with at least two rows of each if there are enough."""
    least = min(2, len(y) // 2)
    while True:
        labels = np.array([float(random() < 0.5) for _ in y])
        if least <= labels.sum() <= len(y) - least:
            yield labels


def _numbers(y: np.ndarray, random: Callable[[], float]) -> Iterator[np.ndarray]:
    """Yield targets that are like `y` or its reverse, as round as it is, and with a mean as round."""
    grain = next((each for each in _GRAINS if _is_whole(y / each) and each <= (np.ptp(y) or 1)), _GRAINS[-1])
    units = np.rint(y / grain)
    reach = max(np.ptp(units) // 4, 2)
    while True:
        moved = units[:: 1 if random() < 0.5 else -1] + [(random() * (2 * reach + 1)) // 1 - reach for _ in y]
        moved += (random() * (2 * reach + 1)) // 1 - reach
        if units.min() >= 0:
            moved -= min(moved.min(), 0)
        if moved.sum() % len(y) == 0 and np.ptp(moved):
            yield np.clip((moved * grain).round(6), -LARGEST, LARGEST)


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.abs(values - np.rint(values)).max() < 1e-9 and np.abs(values).max() >= 1 - 1e-9)

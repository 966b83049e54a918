"""The lesson that is open on the Learn page, and the user's position in it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from glassboost.teaching import Lesson, LessonView, Step, StepState, Toy, data_key, seeded
from glassboost_app.jobs import Job, Jobs
from glassboost_app.state.attempts import Attempts
from glassboost_app.state.engine import Engine
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.step_result import StepResult, ViewInputs, compute_step
from glassboost_app.state.undo import UndoHistory

PLAYING_SECONDS = 12  # from the first round to the last, roughly
LONGEST_INTERVAL, SHORTEST_INTERVAL = 700, 60  # milliseconds


class LessonPlayer(QObject):
    """Moves through a lesson's steps and rounds, and computes what each shows in a job.

    `step_state` is what the user has asked for, and `result` the last `StepResult` to arrive, which may lag
    behind it. Each step keeps the user's changes, and their history for undo, while the window is open.
    """

    moved = Signal()  # the wish has changed
    computed = Signal()  # its result has arrived
    step_state: StepState

    def __init__(
        self, jobs: Jobs, engine: Engine, prepare: Callable[[LessonView, ViewInputs], Any], parent: QObject
    ) -> None:
        super().__init__(parent)
        self.course: Sequence[Lesson] = ()  # the lessons that Next leads through
        self.lesson: Lesson | None = None
        self.place = 0
        self.seed, self.attempts = 0, Attempts()  # of the exercises
        self.result: StepResult | None = None
        self.jobs, self._engine, self._prepare = jobs, engine, prepare
        self._wishes: dict[Step, StepState] = {}
        self._histories: defaultdict[Step, UndoHistory[StepState]] = defaultdict(UndoHistory)
        self._opened: dict[Path, Lesson] = {}  # the last reading of each file
        self._waiting: Job | None = None
        self._is_ready = False
        self.latest = LatestResult(jobs, self)
        self.latest.changed.connect(self._take_result)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._next_round)

    @property
    def last_round(self) -> int:
        """The step's last round: as trained if the models are there, and otherwise as the settings allow."""
        if self.result and self.result.step is self.step_state.step and self.result.trials:
            return self.result.rounds
        return max(
            knobs["n_estimators"] for knobs in self.step_state.step.settings(self.step_state.changes).values()
        )

    @property
    def round(self) -> int:
        return min(self.step_state.round, self.last_round)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    @property
    def is_changed(self) -> bool:
        return self.step_state.is_changed

    @property
    def history(self) -> UndoHistory[StepState]:
        """The states of this step that undo and redo lead to."""
        return self._histories[self.step_state.step]

    @property
    def wishes(self) -> dict[Step, StepState]:
        """The user's changes to each step visited so far. It is a copy, so a job may read it."""
        return dict(self._wishes)

    @property
    def steps_ahead(self) -> list[Step]:
        """The steps of the open lesson and, if it belongs to the course, of the whole course."""
        lessons = [self.lesson, *(self.course if self.lesson in self.course else ())]
        return [step for lesson in lessons if lesson for step in lesson.steps]

    def open(self, lesson: Lesson, place: int = 0, stop: int = 0) -> None:
        """Open a lesson at the step with index `place`, and at the round `step.rounds[stop]`."""
        before = self._opened.get(lesson.path, lesson)
        self.lesson = self._opened[lesson.path] = lesson
        if before is not lesson:  # the file was read again: a change to its words alone loses nothing
            wishes = [self._wishes.pop(step, None) for step in before.steps]
            for step_state, step in zip(wishes, lesson.steps, strict=False):
                if step_state and step.trains_like(step_state.step):
                    self._wishes[step] = replace(step_state, step=step, node=step.node)
                    self._histories[step] = self._histories.pop(step_state.step, UndoHistory())
        self.go_to(min(place, len(lesson.steps) - 1), stop)

    def go_to(self, place: int, stop: int = 0) -> None:
        """Go to the step with index `place` in the open lesson, at the round `step.rounds[stop]`."""
        assert self.lesson
        self._timer.stop()
        self.place, step = place, self.lesson.steps[place]
        self.step_state = self._wishes.get(step) or StepState(step, 0, step.node)
        self._update(round=step.rounds[stop])

    def destination(self, direction: int) -> tuple[Lesson, int, int | None] | None:
        """Return where Next (1) or Back (−1) leads, or None at the end.

        The result is a lesson, the index of a step, and a round if the move stays within this step.
        """
        assert self.lesson
        stops = [min(stop, self.last_round) for stop in self.step_state.step.rounds[::direction]]
        ahead = [stop for stop in stops if (stop - self.round) * direction > 0]
        if ahead and len(stops) > 1:
            return self.lesson, self.place, ahead[0]
        if 0 <= self.place + direction < len(self.lesson.steps):
            return self.lesson, self.place + direction, None
        at = self.course.index(self.lesson) + direction if self.lesson in self.course else -1
        if 0 <= at < len(self.course):
            return self.course[at], 0 if direction > 0 else len(self.course[at].steps) - 1, None
        return None

    def advance(self, direction: int) -> None:
        """Go on (1) or back (−1) to the next round, step or lesson."""
        if found := self.destination(direction):
            lesson, place, round = found
            if round is not None:
                return self.select_round(round)
            self.open(lesson, place, 0 if direction > 0 else -1)

    def select_round(self, round: int) -> None:
        self._timer.stop()
        self._update(round=min(max(round, 0), self.last_round))

    def select_node(self, node: int | None) -> None:
        self._update(node=node or 0, column="")

    def select_column(self, column: str) -> None:
        self._update(column=column)

    def change(self, name: str, value: Any, gesture: object = None) -> None:
        """Set a control's value. A view of the last round stays on the last if the rounds change.

        Successive changes with the same `gesture` are undone together.
        """
        is_at_end = name == "n_estimators" and self.round == self.last_round
        changes = {**self.step_state.changes, name: value}
        if value == self.lesson_value(name):
            del changes[name]
        if changes != self.step_state.changes:
            self.history.record(self.step_state, gesture)
        self._update(changes=changes, round=value if is_at_end else self.step_state.round)

    def value(self, name: str) -> Any:
        """Return a control's current value."""
        return self.step_state.changes.get(name, self.lesson_value(name))

    def lesson_value(self, name: str) -> Any:
        """Return the value that the lesson gives a control."""
        step = self.step_state.step
        return next(knobs[name] for model, knobs in step.models.items() if name not in step.fixed[model])

    def edit(self, model: str, toy: Toy, gesture: object = None) -> None:
        """Replace a model's data with the user's edited points. An empty name means the first model."""
        settings = self.step_state.step.settings(self.step_state.changes)
        self.history.record(self.step_state, gesture)
        self._update(edits={**self.step_state.edits, data_key(settings[model or next(iter(settings))]): toy})

    def set_seed(self, seed: int) -> None:
        """Give the lessons that have exercises other numbers, or with 0 their own."""
        if seed != self.seed:
            self.seed = seed
            self._update()

    def reset(self) -> None:
        """Drop all of the user's changes to this step."""
        if self.is_changed:
            self.history.record(self.step_state)
        self._wishes.pop(self.step_state.step, None)
        self.go_to(self.place)

    def undo(self) -> None:
        """Take back the last change of this step's points or controls, or the last reset."""
        self._restore(self.history.move(-1, self.step_state))

    def redo(self) -> None:
        self._restore(self.history.move(1, self.step_state))

    def _restore(self, state: StepState | None) -> None:
        """Take another state's points and controls. The round stays, so that the two can be compared."""
        if state:
            is_as_long = state.changes.get("n_estimators") == self.step_state.changes.get("n_estimators")
            round = (self.step_state if is_as_long else state).round
            self._update(changes=state.changes, edits=state.edits, round=round)

    def play(self, plays: bool) -> None:
        """Start or stop stepping through the rounds on a timer."""
        self._timer.stop()
        if plays and not self.step_state.step.asks:
            interval = 1000 * PLAYING_SECONDS // max(self.last_round, 1)
            self._timer.start(min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL))
            self._update(round=self.round * (self.round < self.last_round))
        self.moved.emit()

    def _next_round(self) -> None:
        if self.latest.settled:
            if self.round + 1 >= self.last_round:
                self._timer.stop()
            self._update(round=self.round + 1)

    def _update(self, **parts: Any) -> None:
        """Change fields of `step_state`, and request a new result once the engine is ready."""
        self.step_state = self._wishes[self.step_state.step] = replace(self.step_state, **parts)
        if self._is_ready:
            self.latest.request(partial(self._compute, self.step_state, self.lesson, self.seed))
        elif self._waiting is None:
            self._waiting = self.jobs.start(Job(self._engine.until_ready, self._note_engine_ready))
        self.moved.emit()

    def _compute(self, step_state: StepState, lesson: Lesson | None, seed: int) -> StepResult:
        """Compute a step in a job, reusing the models of the result before it."""
        if seed and lesson and lesson.has_exercises:
            rows = seeded(lesson, seed).steps[lesson.steps.index(step_state.step)].edits
            step_state = replace(step_state, edits={**rows, **step_state.edits})
        return compute_step(step_state, self._prepare, self.result)

    def _note_engine_ready(self, _: None) -> None:
        self._is_ready = True
        self._update()

    def _take_result(self) -> None:
        """Publish the result that has arrived, unless the user has moved to another step."""
        result = self.latest.result or StepResult(
            self.step_state.step, self.step_state.round, problem=self.latest.problem
        )
        if result.step is self.step_state.step:
            self.result = result
            self.computed.emit()

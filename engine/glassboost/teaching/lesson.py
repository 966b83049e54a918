"""A lesson and its steps, each with its text, models and charts. A lesson is data, and holds no code."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from glassboost.teaching.knobs import DataKey, data_key
from glassboost.teaching.toys import Toy
from glassboost.teaching.trial import Trial

QUOTE = re.compile(r"\{([^{}]*)\}")  # {gain}, or {gain: Huber} for one of the compared models


class LessonView(NamedTuple):
    """One chart or table of a step, and its place in the step's grid."""

    kind: str
    subject: str  # a model's name, a fact for bars, or nothing
    cells: tuple[int, int, int, int]  # top, left, height and width, in a grid


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a lesson.

    Attributes
    ----------
    title, text : str
        Its words. The text may quote facts and settings, as in ``{gain}``.
    formulas : tuple of str
        Lines of arithmetic, which may quote them too.
    challenge : str
        What the reader is asked to try.
    views : tuple of LessonView
        The charts and tables that it shows.
    controls : tuple of str
        The settings that the reader can change.
    rounds : tuple of int
        The rounds at which Next stops, before it goes on to the next step.
    node : int
        The node that is picked at first.
    models : mapping of str to mapping
        The settings of each model, by name. A lone model's name is empty.
    fixed : mapping of str to frozenset
        For each model, the settings that set it apart, which no control changes.
    points : Toy or None
        Rows that take the place of generated data.
    edits : mapping
        By `data_key`, the data with training rows moved or added.
    asks : tuple of str
        What the reader is to work out, which makes the step an `Exercise`.
    """

    title: str
    text: str
    formulas: tuple[str, ...]
    challenge: str
    views: tuple[LessonView, ...]
    controls: tuple[str, ...]
    rounds: tuple[int, ...]
    node: int
    models: Mapping[str, Mapping[str, Any]]
    fixed: Mapping[str, frozenset[str]]
    points: Toy | None
    edits: Mapping[DataKey, Toy] = field(default_factory=dict)
    asks: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Step({self.title!r})"

    def quotes(self) -> Iterator[str]:
        """Yield what stands between braces in the step's words."""
        for words in (self.text, *self.formulas, self.challenge):
            yield from QUOTE.findall(words)

    def settings(self, changes: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Return each model's settings, with these changes made by the controls."""
        return {
            name: {**given, **{knob: changes[knob] for knob in changes.keys() - self.fixed[name]}}
            for name, given in self.models.items()
        }

    def train(self, **changes: Any) -> dict[str, Trial]:
        """Train the step's models, with any settings changed, and return a `Trial` for each by name."""
        return {name: Trial(self.toy(knobs), **knobs) for name, knobs in self.settings(changes).items()}

    def toy(self, knobs: Mapping[str, Any]) -> Toy | None:
        """Return the rows that the file gives for a model with these settings, or None if it gives none."""
        return self.edits.get(data_key(knobs)) or self.points

    def trains_like(self, other: "Step") -> bool:
        """Return whether both steps have the same models, controls and rows, whatever they say or show."""
        if (self.models, self.fixed, self.controls) != (other.models, other.fixed, other.controls):
            return False
        pairs = ((self.toy(knobs), other.toy(knobs)) for knobs in self.models.values())
        return all(
            ours.train.equals(theirs.train) if ours and theirs else ours is theirs for ours, theirs in pairs
        )


@dataclass(frozen=True)
class StepState:
    """The state of a step on screen: the round, node and column in view, and the reader's changes."""

    step: Step
    round: int
    node: int
    column: str = ""
    changes: Mapping[str, Any] = field(default_factory=dict)
    edits: Mapping[DataKey, Toy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.step.asks:  # a later round would show the answers to this one
            object.__setattr__(self, "round", self.step.rounds[0])

    @property
    def is_changed(self) -> bool:
        return bool(self.changes or self.edits)


@dataclass(frozen=True, eq=False)
class Lesson:
    """A lesson, as `read_lesson` returns it.

    Attributes
    ----------
    title, summary : str
        Its name, and a line on what it teaches.
    steps : tuple of Step
        Its steps, in order.
    path : Path
        The file that it came from.
    source : str
        The file's text, as it was read.
    tables : tuple of str
        The CSV files that it reads, as it names them.
    """

    title: str
    summary: str
    steps: tuple[Step, ...]
    path: Path
    source: str = ""
    tables: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Lesson({self.title!r}, steps={len(self.steps)})"

    @property
    def has_exercises(self) -> bool:
        """Whether any step asks the reader for answers."""
        return any(step.asks for step in self.steps)


def split_subject(words: str) -> tuple[str, str]:
    """Split words such as "fit: Huber" into the name, "fit", and the subject, "Huber"."""
    name, _, subject = words.partition(":")
    return name.strip(), subject.strip()

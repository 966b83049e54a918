"""The questions of a lesson's step, their answers, and the marking of a student's."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from glassboost.data.display import format_number
from glassboost.errors import DataError, SettingError
from glassboost.teaching.answers import Typed, read_answer
from glassboost.teaching.calculation import Calculation, Formula, Quantity, constant
from glassboost.teaching.facts import FACTS
from glassboost.teaching.lesson import Step, split_subject
from glassboost.teaching.questions import COLUMN_LINES, ORDER, QUESTIONS, check_by_hand, is_given, is_hidden
from glassboost.teaching.quotes import quoted_value
from glassboost.teaching.trial import Trial

DECIMALS = 2  # that an answer needs, unless y is small
Verdict = Literal["right", "carried", "wrong", "unreadable", "empty"]
_FIRST_TO_TELL: tuple[Verdict, ...] = ("wrong", "unreadable", "carried", "empty", "right")


class Blank(NamedTuple):
    """One answer that an exercise asks for.

    Attributes
    ----------
    key : str
        Its name in `Exercise.check`, such as "g3" or "G_L".
    label : str
        Its name for the reader, such as "row 3".
    value : float
        The right answer. Yes is 1, and no is 0.
    answer : str
        The same, as a key would print it.
    """

    key: str
    label: str
    value: float
    answer: str


class ExerciseLine(NamedTuple):
    """One numbered line of an exercise.

    Attributes
    ----------
    number : int
        Its place, from 1.
    prompt : str
        What it asks for.
    blanks : tuple of Blank
        Its answers.
    note : str
        What the reader needs to know from this line on, if anything.
    """

    number: int
    prompt: str
    blanks: tuple[Blank, ...]
    note: str = ""


class Mark(NamedTuple):
    """The verdict on one answer, or on one line.

    Attributes
    ----------
    verdict : {"right", "carried", "wrong", "unreadable", "empty"}
        "carried" means that the answer follows from a wrong one on an earlier line.
    advice : str
        What went wrong, without the right answer.
    """

    verdict: Verdict
    advice: str = ""


class Marking(NamedTuple):
    """The result of `Exercise.check`.

    Attributes
    ----------
    blanks : dict of str to Mark
        The mark of each answer, by its key.
    lines : dict of int to Mark
        The mark of each line, by its number: that of its worst answer.
    summary : str
        A sentence that counts the right lines, and names the first that went wrong.
    """

    blanks: dict[str, Mark]
    lines: dict[int, Mark]
    summary: str

    @property
    def is_all_right(self) -> bool:
        """Whether every answer is right."""
        return all(mark.verdict == "right" for mark in self.lines.values())


class _Working(dict[str, Any]):
    """The results so far of one way of working, which remembers the names that were looked up."""

    def __init__(self) -> None:
        super().__init__()
        self.read: list[str] = []

    def __getitem__(self, key: str) -> Any:
        self.read.append(key)
        return super().__getitem__(key)


def _run(formula: Formula, values: Mapping[str, Any]) -> np.float64:
    """Return a formula's result. It is NaN or infinite if a student's numbers make it so."""
    with np.errstate(all="ignore"):
        return np.float64(formula(values))


class Exercise:
    """The questions that a step asks, which can mark a student's answers.

    Parameters
    ----------
    step : Step
        The step. If it asks nothing, the exercise has no lines, and hides all that the step works out.
    trials : mapping of str to Trial, optional
        Its trained models. By default, they are trained here.
    round : int, optional
        The number of trees before the one that is worked out. By default, the step's first stop.

    Attributes
    ----------
    lines : tuple of ExerciseLine
        The questions, in the order of the calculation.
    decimals : int
        How many decimals an answer needs.
    rows : DataFrame or None
        For a boosted model of points, its `Trial.worksheet` with the rows' numbers.
    hidden_columns : list of str
        The columns of `rows` that would give an answer away.

    Examples
    --------
    >>> from glassboost.teaching import Exercise, read_lesson
    >>> from glassboost_resources.lessons import COURSE
    >>> exercise = Exercise(read_lesson(COURSE[-1]).steps[0])
    >>> marking = exercise.check({"start": "6", "g1": "−4"})
    >>> marking.blanks["start"].verdict, marking.blanks["g1"].advice
    ('right', 'Check the sign: g = F − y, and the residual is −g.')
    """

    def __init__(
        self, step: Step, trials: Mapping[str, Trial] | None = None, round: int | None = None
    ) -> None:
        trials = trials or step.train()
        trial, self._asks = next(iter(trials.values())), step.asks
        round = min(step.rounds[0] if round is None else round, trial.rounds)
        self.rows: pd.DataFrame | None = None
        if "points" in trial.toy.traits and trial.knobs["method"] != "bagging":
            self.rows = trial.worksheet(round)
            self.rows.insert(0, "row", np.arange(len(self.rows)) + 1)
        hidden = (name for name, line in COLUMN_LINES.items() if not is_given(line, step.asks))
        self.hidden_columns = [name for name in hidden if not (name == "F" and round)]  # earlier trees' work
        spread = float(np.ptp(trial.toy.y)) or 1.0
        self.decimals = DECIMALS + 2 * max(-math.floor(math.log10(spread)), 0)  # a gain goes with y²
        prompts = {name: QUESTIONS[name].prompt for name in ORDER if name in step.asks}
        self._quantities: list[Quantity] = []
        layout = ""
        if by_hand := list(prompts):
            check_by_hand(by_hand, trial.knobs, trial.toy)
            calculation = Calculation(trial, round, by_hand)
            self._quantities, layout = calculation.quantities, calculation.layout
        for quote in (each for each in step.asks if each not in QUESTIONS):
            name, model = split_subject(quote)
            if not math.isfinite(value := quoted_value(quote, trials, round)):
                raise SettingError(f"{name} has no value on these rows, so it cannot be asked for.")
            prompts[quote] = FACTS[name].help
            self._quantities.append(Quantity(quote, quote, model, constant(value), slack=1.5))
        self._truth: dict[str, Any] = {}
        for quantity in self._quantities:
            self._truth[quantity.key] = _run(quantity.formula, self._truth)
        about_nodes = next((name for name in by_hand if ORDER.index(name) >= ORDER.index("sums")), None)
        self.lines = tuple(
            ExerciseLine(number, prompt, tuple(self._blanks(name)), layout * (name == about_nodes))
            for number, (name, prompt) in enumerate(prompts.items(), 1)
        )
        self._numbers = {blank.key: line.number for line in self.lines for blank in line.blanks}

    def __repr__(self) -> str:
        return f"Exercise(lines={len(self.lines)}, answers={len(self._numbers)})"

    def _blanks(self, line: str) -> Iterator[Blank]:
        for quantity in (each for each in self._quantities if each.line == line):
            value = float(self._truth[quantity.key])
            answer = format_number(round(value, self.decimals + 1), 12).replace(",", "")
            answer = ("yes" if value else "no") if quantity.kind == "yes or no" else answer
            yield Blank(quantity.key, quantity.label, value, answer)

    def hides(self, quote: str) -> bool:
        """Return whether a value that the step quotes, such as "gain", would give an answer away."""
        return is_hidden(quote, self._asks)

    def check(self, answers: Mapping[str, str]) -> Marking:
        """Mark a student's answers.

        Parameters
        ----------
        answers : mapping of str to str
            What was typed, by each blank's key. Blanks may be left out.

        Returns
        -------
        Marking
            The verdict on each answer and each line.
        """
        if unknown := answers.keys() - self._numbers.keys():
            raise DataError(f"There is no blank named {min(unknown)!r}. They are {', '.join(self._numbers)}.")
        marks = self._marks(answers) if answers else dict.fromkeys(self._numbers, Mark("empty"))
        lines = {line.number: _mark_of_line(line, marks) for line in self.lines}
        return Marking(marks, lines, _summary(lines))

    def _marks(self, answers: Mapping[str, str]) -> dict[str, Mark]:
        """Mark each answer, working through the calculation on the student's own numbers."""
        # A student goes on with a result as the calculator has it, as it was typed, or rounded.
        ways = exact, as_typed, *rounded = [_Working() for _ in range(4)]
        sources: dict[str, int] = {}  # for each result that is off, the line of the mistake behind it
        marks = {}
        for quantity in self._quantities:
            key, exact.read = quantity.key, []
            follows = [_run(quantity.formula, way) for way in ways]
            source = min((sources[name] for name in exact.read if name in sources), default=0)
            mark, typed = self._mark(quantity, answers.get(key, ""), ways, source)
            if typed is None:
                exact[key], as_typed[key] = follows[:2]
                for more, (way, value) in enumerate(zip(rounded, follows[2:], strict=True)):
                    way[key] = value.round(self.decimals + more) if quantity.kind == "number" else value
            else:
                for way in ways:
                    way[key] = np.float64(typed)
                if quantity.kind == "number" and mark.verdict != "wrong":
                    exact[key] = self._truth[key] if mark.verdict == "right" and source else follows[0]
            if mark.verdict == "wrong":
                sources[key] = self._numbers[key]
            elif source and mark.verdict != "right":
                sources[key] = source
            if key in self._numbers:
                marks[key] = mark
        return marks

    def _mark(
        self, quantity: Quantity, words: str, ways: list[_Working], source: int
    ) -> tuple[Mark, float | None]:
        """Return the mark of one answer, and its value if it has one."""
        if not words.strip():
            return Mark("empty"), None
        try:
            readings = read_answer(words, quantity.kind == "yes or no")
        except DataError as error:
            return Mark("unreadable", str(error)), None
        for typed in readings:
            if self._fits(quantity, typed, [self._truth]) or (
                not source and self._fits(quantity, typed, ways)
            ):
                return Mark("right"), typed.value
        for typed in readings:
            if self._fits(quantity, typed, ways):
                advice = f"The method is right, but it carries the mistake in line {source}."
                return Mark("carried", advice), typed.value
        return Mark("wrong", self._diagnosis(quantity, readings[0], ways)), readings[0].value

    def _miss(self, formula: Formula, value: float, ways: list[Any]) -> float:
        """Return how far a value lies outside the results of a formula, in units of the last decimal."""
        results = [result for way in ways if np.isfinite(result := _run(formula, way))]
        distance = max(min(results) - value, value - max(results), 0) if results else math.inf
        return round(float(distance) * 10**self.decimals, 6)

    def _fits(self, quantity: Quantity, typed: Typed, ways: list[Any]) -> bool:
        """Return whether an answer is what the formula gives, allowing for rounding."""
        if quantity.accepts:
            return any(quantity.accepts(typed.value, way) for way in ways)
        miss = self._miss(quantity.formula, typed.value, ways)
        if miss <= 0.5:
            return True
        if any(self._miss(each, typed.value, ways) <= 0.5 for each in quantity.mistakes.values()):
            return False
        has_three_figures = typed.decimals is not None and abs(typed.value) * 10**typed.decimals >= 100
        return miss < quantity.slack or (has_three_figures and self._is_rounded(typed, miss))

    def _is_rounded(self, typed: Typed, miss: float) -> bool:
        """Return whether an answer is right as far as its own digits go."""
        return typed.decimals is not None and miss <= 0.5 * 10 ** (self.decimals - typed.decimals)

    def _diagnosis(self, quantity: Quantity, typed: Typed, ways: list[_Working]) -> str:
        """Return the advice for the known mistake that is nearest to a wrong answer, if any explains it."""
        misses = {
            advice: min(self._miss(formula, typed.value, each) for each in (ways, [self._truth]))
            for advice, formula in quantity.mistakes.items()
        }
        if misses and min(misses.values()) < quantity.slack:
            return min(misses, key=lambda advice: max(misses[advice], 0.5))  # of equals, the commonest
        if quantity.kind == "cut":
            return "Another cut gains more."
        if typed.decimals and self._is_rounded(typed, self._miss(quantity.formula, typed.value, ways)):
            return f"That is rounded too far. Give {self.decimals} decimals."
        if self._miss(quantity.formula, -typed.value, ways) < quantity.slack:
            return "Check the sign."
        return "Check the arithmetic on this line."


def _mark_of_line(line: ExerciseLine, marks: Mapping[str, Mark]) -> Mark:
    """Return the mark of a line's worst answer, with that answer's label unless all have the same mark."""
    worst = min(line.blanks, key=lambda blank: _FIRST_TO_TELL.index(marks[blank.key].verdict))
    mark = marks[worst.key]
    if mark.verdict in ("wrong", "unreadable") and sum(marks[each.key] == mark for each in line.blanks) == 1:
        label = worst.label[:1].upper() + worst.label[1:] if worst.label[:2] in ("ro", "no") else worst.label
        return Mark(mark.verdict, f"{label}: {mark.advice}" if len(line.blanks) > 1 else mark.advice)
    return mark


def _summary(lines: Mapping[int, Mark]) -> str:
    right = sum(mark.verdict == "right" for mark in lines.values())
    if right == len(lines):
        return "Every line is right."
    words = f"{right} of {len(lines)} lines right."
    for verdict, remark in (
        ("wrong", "The first mistake is in line {}."),
        ("unreadable", "Line {} cannot be read."),
    ):
        if found := [number for number, mark in lines.items() if mark.verdict == verdict]:
            return f"{words} {remark.format(found[0])}"
    return f"{words} No mistake so far."

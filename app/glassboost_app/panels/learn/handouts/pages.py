"""Decides what a handout, a worksheet and a key say about each step. This runs in the chart process."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from glassboost import GlassboostError
from glassboost.file_kinds import PDF_HANDOUT_CREATOR
from glassboost.settings import Setting
from glassboost.teaching import (
    HAND_ROWS,
    KNOBS,
    Exercise,
    Lesson,
    LessonView,
    Step,
    StepState,
    parse_lesson,
    seeded,
)
from glassboost_app import text
from glassboost_app.panels.learn import typeset, views
from glassboost_app.panels.learn.concealing import concealed, cover
from glassboost_app.panels.learn.handouts import Paper, figures
from glassboost_app.plots.offscreen import start
from glassboost_app.report.blocks import Block, RichText
from glassboost_app.report.pdf import Document, documents_as_pdf
from glassboost_app.report.webpage import Html, tag
from glassboost_app.state.step_result import StepResult, compute_step

BLANK, APART = "…………………", typeset.NO_BREAK * 4
WORKED_WITH = ("max_depth", "learning_rate", "reg_lambda", "gamma")
KEPT = "kept"  # the kind of a block that stays on one page with the block before it


class Printer:
    """Collects a PDF step by step, so that the process that asks for it can show progress, and cancel."""

    def __init__(self) -> None:
        start()
        self._documents: list[Document] = []

    def add_step(self, source: str, path: Path, paper: Paper, seed: int, place: int) -> None:
        """Add a step of a lesson. The first step begins a document, whose pages are numbered from 1."""
        lesson = seeded(_lesson(source, path), seed)
        if not place:
            footer = " · ".join(filter(None, [lesson.title, _subtitle(paper, seed)]))
            self._documents.append(Document(footer, list(_opening(lesson, paper, seed))))
        try:
            self._documents[-1].blocks.extend(_step(lesson.steps[place], place + 1, paper))
        except GlassboostError as error:
            raise GlassboostError(
                f"Step {place + 1}{f' with the seed {seed}' * bool(seed)}: {error}"
            ) from None

    def finish(self, title: str) -> bytes:
        """Return the PDF of all that has been added, and begin another."""
        documents, self._documents = self._documents, []
        return documents_as_pdf(documents, title, PDF_HANDOUT_CREATOR)


printer = cache(Printer)
_lesson = lru_cache(1)(parse_lesson)


def _subtitle(paper: Paper, seed: int) -> str:
    return " · ".join([paper.capitalize(), *[f"seed {seed}"] * bool(seed)])


def _opening(lesson: Lesson, paper: Paper, seed: int) -> Iterator[Block]:
    yield RichText(tag("h1", lesson.title), "h1")
    summary = f". {lesson.summary}" if lesson.summary and paper != "key" else ""
    yield RichText(tag("p", tag("b", _subtitle(paper, seed)), summary, kind="lead"), "p")
    if paper == "worksheet":
        yield figures.name_line()


def _step(step: Step, number: int, paper: Paper) -> Iterator[Block]:
    # A table is for working by hand, which starts at the first stop. Elsewhere the last makes the point.
    has_table = any(view.kind == "table" for view in step.views)
    state = StepState(step, step.rounds[0 if has_table else -1], step.node)
    result = compute_step(state, views.prepare if paper == "handout" else lambda *_: None, None)
    if result.problem:
        raise GlassboostError(result.problem)
    exercise = result.exercise or Exercise(step, result.trials, result.round)
    rows = (
        exercise.rows if has_table and exercise.rows is not None and len(exercise.rows) <= HAND_ROWS else None
    )
    after = (
        tag("span", f"{APART}after {text.count(result.round, 'tree')}", kind="round") if result.round else ""
    )
    yield RichText(tag("h2", f"{number}. {step.title}", after), "h2")
    if paper != "key" and (settings := _settings(step, result, has_table)):
        yield RichText(tag("p", settings, kind="note"), "p", KEPT)
    if paper == "worksheet":
        yield from _worksheet(concealed(result, exercise, BLANK), exercise, rows)
    elif paper == "key":
        yield from _key(result, exercise, rows)
    else:
        yield from _words(step, result.quoted)
        yield figures.charts(result.pictures)
        yield from figures.answers(exercise, is_filled=True)
        yield from _challenge(step, result.quoted)


def _settings(step: Step, result: StepResult, has_table: bool) -> str:
    """Return the values of the step's controls, which paper lacks, and those needed to work its table."""
    values: dict[str, Any] = {}
    for model, trial in reversed(result.trials.items()):  # the first model has the last word
        needed = [name for name in WORKED_WITH if has_table and trial.knobs[name]]
        values |= {
            name: trial.knobs[name] for name in (*step.controls, *needed) if name not in step.fixed[model]
        }
    return " · ".join(f"{_name(KNOBS[name])}: {_value(value)}" for name, value in values.items())


def _name(knob: Setting) -> str:
    return f"{knob.label} {knob.symbol}".strip()


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return text.number(value) if isinstance(value, int | float) else str(value).lower().replace("_", " ")


def _worksheet(result: StepResult, exercise: Exercise, rows: pd.DataFrame | None) -> Iterator[Block]:
    """Yield a step with blanks. Without questions of its own, its table's worked columns are left empty."""
    step = result.step
    yield from _words(step, result.quoted)
    if rows is not None and exercise.lines:
        yield _table(rows.drop(columns=exercise.hidden_columns).set_index("row").T.reset_index(names="row"))
    elif rows is not None:
        yield _table(rows.assign(**dict.fromkeys(exercise.hidden_columns, "")))
    points = [fill for view, fill in result.pictures.items() if view.kind == "fit" and fill is not cover]
    if points and not (exercise.lines and rows is not None):
        yield figures.charts({LessonView("fit", "", (0, 0, 1, 1)): points[0]}, figures.SKETCH_HEIGHT)
    yield from figures.answers(exercise, is_filled=False)
    yield from _challenge(step, result.quoted)
    yield figures.ruled_lines(6 if exercise.lines else 2)


def _key(result: StepResult, exercise: Exercise, rows: pd.DataFrame | None) -> Iterator[Block]:
    """Yield only what the worksheet leaves open, filled in."""
    step = result.step
    has_blanks = any(map(exercise.hides, step.quotes()))
    if has_blanks:
        yield from _words(step, result.quoted)
        yield from _challenge(step, result.quoted)
    if exercise.lines:
        cells = [
            (f"{line.number}. {line.prompt}", [(blank.label, blank.answer) for blank in line.blanks])
            for line in exercise.lines
        ]
        yield _html_table(
            [tag("tr", _phrase("td", prompt, width="36%"), _answers(it)) for prompt, it in cells]
        )
    elif rows is not None:
        yield _table(rows)
    elif not has_blanks:
        yield RichText(tag("p", "This step has no numbers to fill in.", kind="note"), "p", KEPT)


def _answers(pairs: list[tuple[str, str]]) -> Html:
    if all(label.startswith("row ") for label, _ in pairs):  # in the order of the rows
        return tag("td", tag("b", f"{APART} ".join(answer for _, answer in pairs)))
    joint = {True: " ", False: ": "}
    parts = [f"{label}{joint[label.endswith('≤') or not label]}**{answer}**" for label, answer in pairs]
    return _phrase("td", f"{APART} ".join(part.replace(" ", typeset.NO_BREAK) for part in parts))


def _phrase(element: str, words: str, **attributes: Any) -> Html:
    return tag(element, Html(typeset.phrase(words)), **attributes)


def _words(step: Step, quoted: Mapping[str, Any]) -> Iterator[Block]:
    if step.text:
        yield RichText(Html(typeset.prose(step.text, quoted)), "p", KEPT)
    if step.formulas:
        yield figures.formulas([typeset.equation(line, quoted) for line in step.formulas])


def _challenge(step: Step, quoted: Mapping[str, Any]) -> Iterator[Block]:
    if step.challenge:
        yield _html_table(
            [tag("tr", tag("td", Html(typeset.prose(step.challenge, quoted, "Try it.")), kind="try"))]
        )


def _table(frame: pd.DataFrame) -> RichText:
    def line(element: str, cells: Any) -> Html:
        words = (each if isinstance(each, str) else text.number(each, 6) for each in cells)
        width = f"{100 / frame.shape[1]:.2f}%"
        return tag("tr", *(tag(element, each, kind="cell", align="center", width=width) for each in words))

    return _html_table([line("th", frame.columns), *(line("td", each) for each in frame.to_numpy(object))])


def _html_table(lines: list[Html]) -> RichText:
    return RichText(tag("table", *lines, width="100%", cellspacing=0), "table", KEPT)
